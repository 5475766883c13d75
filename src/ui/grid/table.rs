//! The red and green tables, side by side as far as they fit.

use itertools::iproduct;
use ratatui::prelude::{Line, Rect, Span};

use super::GridScreen;
use crate::bench::bitmap::Grid;
use crate::bench::bitmap::layout::{self, GridLayout, KEY, LABELS};
use crate::bench::stats::Verdict;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme, window};

const LABEL_WIDTH: usize = 20;
const CELL_WIDTH: usize = 7;
/// The width of a cell that has its ratio's interval and its verdict in words.
const SPELLED_WIDTH: usize = 32;
const MAX_TITLE: usize = 30;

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
    let (selected, selected_variant) = screen.selected(layout);
    let (count, room) = (grid.candidates.len(), usize::from(inside.width) - LABEL_WIDTH);
    let is_spelled_out = count * (layout.columns.len() * SPELLED_WIDTH + 1) <= room;
    // A variant with few columns has wider ones, so that its name fits above them.
    let cell_width = |variant: usize| match grid.candidates[variant].label().len().min(MAX_TITLE) {
        _ if is_spelled_out => SPELLED_WIDTH,
        title => CELL_WIDTH.max((title + 1).div_ceil(layout.columns.len())),
    };
    let table_width = |variant: usize| layout.columns.len() * cell_width(variant) + 1;
    let fitting = match (0..count).map(table_width) {
        widths if widths.clone().sum::<usize>() <= room => count,
        widths => (room / widths.max().unwrap_or(1)).max(1),
    };
    let variants = window(count, fitting, selected_variant);
    let label = |[name, workers, eic]: [&str; 3]| format!("{name:<8} {workers:>7} {eic:>3}");

    let title = |position: usize| {
        let (name, width) = (grid.candidates[position].label(), table_width(position) - 1);
        let text = match position {
            0 => format!("{name}: median time"),
            _ => format!("{name} vs {}", grid.candidates[grid.baseline_of(position)].name()),
        };
        let text = if text.len() <= width { text } else { name };
        Span::styled(format!(" {text:>width$.width$}"), theme::STRONG)
    };
    let rows = window(layout.rows.len(), usize::from(inside.height - 2), screen.row);
    let is_whole = (variants.len(), rows.len()) == (grid.candidates.len(), layout.rows.len());
    let more = if is_whole || !canvas.framing.names_keys() { "" } else { "←→↑↓ for more" };
    let titles = [Span::styled(format!("{more:LABEL_WIDTH$}"), theme::FAINT)]
        .into_iter()
        .chain(variants.clone().map(title));
    // A cache state is named only above the first of its columns.
    let heading = |variant: usize, (column, text): (usize, &String)| {
        let (cache, matches) = text.split_once(' ').unwrap_or_default();
        let is_repeat = column > 0 && layout.columns[column - 1].starts_with(cache);
        format!("{:>1$}", if is_repeat { matches } else { text }, cell_width(variant))
    };
    let columns = |variant| {
        format!(
            " {}",
            String::from_iter(layout.columns.iter().enumerate().map(|it| heading(variant, it)))
        )
    };
    let header = Line::styled(
        label(LABELS) + &String::from_iter(variants.clone().map(columns)),
        theme::FAINT,
    );

    for ((y, row), variant, column) in
        iproduct!((2..).zip(rows.clone()), variants.clone(), 0..layout.columns.len())
    {
        let before: usize = (variants.start..variant).map(table_width).sum();
        let x = LABEL_WIDTH + before + 1 + column * cell_width(variant);
        let target = Target::Cell(row, variant * layout.columns.len() + column);
        canvas.target_within(inside, [x, y, cell_width(variant)], target);
    }
    let shows_missing = canvas.framing.shows_missing_times();
    let row = |(words, cells): &([String; 3], Vec<usize>)| {
        let mut line = Line::from(label(words.each_ref().map(String::as_str)));
        for variant in variants.clone() {
            line.push_span(" ");
            for &cell in cells {
                let (text, style) = match layout::entry(grid, &screen.results, cell, variant) {
                    _ if screen.results.cells.get(cell).is_none_or(Option::is_none) => {
                        ("·".into(), theme::FAINT)
                    }
                    _ if !shows_missing && screen.results.comparison(cell).is_none() => {
                        (String::new(), theme::PLAIN)
                    }
                    (text, Some(Verdict::Slower)) => (text, theme::BAD),
                    (text, Some(Verdict::Faster)) => (text, theme::DONE),
                    (text, _) => (text, theme::PLAIN),
                };
                let text = match screen.results.comparison(cell).map(|it| grid.change(it, variant))
                {
                    Some(ratio) if is_spelled_out && variant > 0 => {
                        format!("×{ratio} {:<12}", ratio.verdict().name())
                    }
                    _ if is_spelled_out => text,
                    _ => text.replace(' ', ""),
                };
                let is_selected = (cell, variant) == (selected, selected_variant);
                let (marker, style) =
                    if is_selected { ("▸", style.patch(theme::SELECTED)) } else { ("", style) };
                line.push_span(Span::styled(
                    format!("{:>1$}", marker.to_owned() + &text, cell_width(variant)),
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
