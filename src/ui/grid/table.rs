//! The red and green tables, side by side as far as they fit.

use itertools::iproduct;
use ratatui::prelude::{Line, Rect, Span};

use super::GridScreen;
use crate::bench::bitmap::Grid;
use crate::bench::bitmap::layout::{self, GridLayout, KEY, LABELS};
use crate::bench::stats::Difference;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme, window};

const LABEL_WIDTH: usize = 20;
const CELL_WIDTH: usize = 7;

pub fn render(
    screen: &GridScreen,
    grid: &Grid,
    layout: &GridLayout,
    area: Rect,
    canvas: &mut Canvas,
) {
    let has_star = grid.candidates.iter().any(|it| it.variant.is_reconstruction());
    let key = format!("{KEY}{}", if has_star { ", * reconstructed" } else { "" });
    let inside = canvas.panel(Panel::Results, area, "Cache, matches", key);
    let table_width = layout.columns.len() * CELL_WIDTH + 1;
    let (selected, selected_variant) = screen.selected(layout);
    let fitting = ((usize::from(inside.width) - LABEL_WIDTH) / table_width).max(1);
    let variants = window(grid.candidates.len(), fitting, selected_variant);
    let label = |[name, workers, eic]: [&str; 3]| format!("{name:<8} {workers:>7} {eic:>3}");

    let title = |position: usize| {
        let text = match position {
            0 => format!("{}: median time", grid.candidates[0].label()),
            _ => format!(
                "{} vs {}",
                grid.candidates[position].label(),
                grid.candidates[grid.baseline_of(position)].name()
            ),
        };
        Span::styled(format!("  {text:<0$.0$}", table_width - 2), theme::STRONG)
    };
    let rows = window(layout.rows.len(), usize::from(inside.height - 2), screen.row);
    let is_whole = (variants.len(), rows.len()) == (grid.candidates.len(), layout.rows.len());
    let more = if is_whole { "" } else { "←→↑↓ for more" };
    let titles = [Span::styled(format!("{more:LABEL_WIDTH$}"), theme::FAINT)]
        .into_iter()
        .chain(variants.clone().map(title));
    // A cache state is named only above the first of its columns.
    let heading = |(column, text): (usize, &String)| {
        let (cache, matches) = text.split_once(' ').unwrap_or_default();
        let is_repeat = column > 0 && layout.columns[column - 1].starts_with(cache);
        format!("{:>CELL_WIDTH$}", if is_repeat { matches } else { text })
    };
    let columns: String = layout.columns.iter().enumerate().map(heading).collect();
    let header =
        Line::styled(label(LABELS) + &format!(" {columns}").repeat(variants.len()), theme::FAINT);

    for ((y, row), (table, variant), column) in
        iproduct!((2..).zip(rows.clone()), variants.clone().enumerate(), 0..layout.columns.len())
    {
        let x = LABEL_WIDTH + table * table_width + 1 + column * CELL_WIDTH;
        let target = Target::Cell(row, variant * layout.columns.len() + column);
        canvas.target_within(inside, [x, y, CELL_WIDTH], target);
    }
    let row = |(words, cells): &([String; 3], Vec<usize>)| {
        let mut line = Line::from(label(words.each_ref().map(String::as_str)));
        for variant in variants.clone() {
            line.push_span(" ");
            for &cell in cells {
                let (text, style) = match layout::entry(grid, &screen.results, cell, variant) {
                    _ if screen.results.cells.get(cell).is_none_or(Option::is_none) => {
                        ("·".into(), theme::FAINT)
                    }
                    (text, Some(Difference::Slower)) => (text, theme::BAD),
                    (text, Some(Difference::Faster)) => (text, theme::DONE),
                    (text, _) => (text, theme::PLAIN),
                };
                let is_selected = (cell, variant) == (selected, selected_variant);
                let (marker, style) =
                    if is_selected { ("▸", style.patch(theme::SELECTED)) } else { ("", style) };
                line.push_span(Span::styled(
                    format!("{:>CELL_WIDTH$}", marker.to_owned() + &text.replace(' ', "")),
                    style,
                ));
            }
        }
        line
    };
    draw(
        [titles.collect(), header].into_iter().chain(layout.rows[rows].iter().map(row)),
        inside,
        canvas,
    );
}
