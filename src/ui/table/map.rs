//! One measure, block by block: as tiles with figures if they fit, and otherwise as bars.

use ratatui::prelude::{Line, Rect, Span};

use super::TableScreen;
use super::measures::{bar, percent, words};
use crate::survey::{Fraction, Measure};
use crate::text::counted;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme};

/// The columns of a tile: a bar, a figure and a gap.
const TILE_WIDTH: usize = 7;
/// Percentages that a full bar may stand for, so that small shares show.
const SCALES: [f64; 5] = [2.0, 5.0, 10.0, 25.0, 50.0];

#[derive(Clone, Copy)]
pub struct Shape {
    pub pages_per_cell: usize,
    pub columns: usize,
    cell_width: usize,
    /// A cell's rows, which include a blank line where there is room for one.
    cell_height: usize,
}

impl Default for Shape {
    fn default() -> Self {
        Self { pages_per_cell: 1, columns: 1, cell_width: 1, cell_height: 1 }
    }
}

impl Shape {
    /// The largest cells that show every page.
    fn fitting(pages: usize, region_size: usize, width: usize, height: usize) -> Self {
        let shape = |(cell_width, cell_height): (usize, usize)| {
            // Rows of whole fives are easy to count along.
            let columns = (width / cell_width / 5 * 5).max(1);
            let cells = columns * (height / cell_height).max(1);
            let pages_per_cell = pages.div_ceil(cells).next_multiple_of(region_size);
            Self { pages_per_cell, columns, cell_width, cell_height }
        };
        let tiles = [9, 5, 3, 2, 1].map(|height| (TILE_WIDTH, height));
        let mut larger = tiles.into_iter().chain([(3, 1), (2, 1)]).map(shape);
        larger.find(|shape| shape.pages_per_cell == 1).unwrap_or_else(|| shape((1, 1)))
    }
}

pub fn render(screen: &TableScreen, area: Rect, canvas: &mut Canvas) {
    let (relation, survey, measure) = (screen.relation(), &screen.survey, screen.measure);
    let (pages, inside) = (relation.pages(), canvas.density.inside(area));
    let label_width = relation.block(pages - 1).to_string().len().max(4);
    let width = usize::from(inside.width) - label_width - 1;
    let shape = Shape::fitting(pages, survey.region_size, width, inside.height.into());
    screen.shape.set(shape);
    let Shape { pages_per_cell, columns, cell_width, cell_height } = shape;
    let indexes_from = |first: usize| first..pages.min(first + pages_per_cell);
    let cells = (0..pages)
        .step_by(pages_per_cell)
        .filter_map(|first| survey.fraction(measure, indexes_from(first)));
    let highest = cells.map(Fraction::share).fold(0.0, f64::max);
    let is_share = !matches!(measure, Measure::AllVisible | Measure::Damage | Measure::Changed);
    let top = SCALES.into_iter().find(|top| is_share && highest * 150.0 <= *top).unwrap_or(100.0);
    let scale = if is_share { format!(", █ {top}%") } else { String::new() };
    let detail = format!(
        "{}{scale} · {} a cell · ● selected  ! damaged",
        words(measure).name,
        counted(pages_per_cell as u64, "block")
    );
    canvas.panel(Panel::Map, area, "Map", detail);

    let bar_rows = cell_height.saturating_sub(1).max(1);
    let cell = |first: usize, row: usize| {
        let indexes = indexes_from(first);
        let fraction = survey.fraction(measure, indexes.clone());
        let is_damaged =
            survey.fraction(Measure::Damage, indexes.clone()).is_some_and(|it| it.part > 0);
        let is_selected = indexes.contains(&screen.index) && row == 0;
        let glyph = match is_damaged {
            true => Span::styled("!", theme::BAD),
            false => bar(measure, fraction.map(|it| it.share() * 100.0 / top), row, bar_rows),
        };
        let cursor = if is_selected { theme::CURRENT.span() } else { " ".into() };
        match cell_width {
            1 if is_selected => vec![cursor],
            1 => vec![glyph],
            TILE_WIDTH => {
                let figure = fraction
                    .filter(|it| row == 0 && it.part > 0)
                    .map(|it| if is_share { percent(it) } else { "yes".into() });
                let style = if is_selected { theme::NOW } else { theme::PLAIN };
                vec![
                    cursor,
                    glyph,
                    Span::styled(format!(" {:<4}", figure.unwrap_or_default()), style),
                ]
            }
            _ => [cursor].into_iter().chain(vec![glyph; cell_width - 1]).collect(),
        }
    };
    let line = |start: usize, row: usize| {
        let label = if row == 0 { relation.block(start).to_string() } else { String::new() };
        let label = Span::styled(format!("{label:>label_width$} "), theme::FAINT);
        let firsts =
            (start..pages).step_by(pages_per_cell).take(columns).filter(|_| row < bar_rows);
        Line::from_iter([label].into_iter().chain(firsts.flat_map(|first| cell(first, row))))
    };
    for (cell, first) in (0..pages).step_by(pages_per_cell).enumerate() {
        for row in 0..bar_rows {
            let x = label_width + 1 + cell % columns * cell_width;
            let y = cell / columns * cell_height + cell_height - 1 - row;
            canvas.target_within(inside, [x, y, cell_width], Target::Nth(first));
        }
    }
    let starts = (0..pages).step_by(pages_per_cell * columns);
    let places = itertools::iproduct!(starts, (0..cell_height).rev());
    draw(places.map(|(start, row)| line(start, row)), inside, canvas);
}
