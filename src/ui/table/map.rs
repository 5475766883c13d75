//! One measure, block by block: as numbered tiles if they fit, and otherwise as one bar a cell.

use std::ops::Range;

use ratatui::prelude::{Line, Rect, Span};

use super::TableScreen;
use super::measures::{bar, percent, words};
use crate::survey::{Fraction, Measure};
use crate::text::counted;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme};

/// Percentages that a full bar may stand for, so that small shares show.
const SCALES: [f64; 5] = [2.0, 5.0, 10.0, 25.0, 50.0];
/// A tile looks best when it is about this many columns wide for each row of its height.
const ASPECT: usize = 3;
/// The most rows of a tile, so that a table of a few pages does not become a wall.
const TALLEST: usize = 16;

#[derive(Clone, Copy)]
pub struct Shape {
    pub pages_per_cell: usize,
    pub columns: usize,
    /// A tile's columns and rows, with its gaps. `None` if each cell is one character.
    tile: Option<[usize; 2]>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { pages_per_cell: 1, columns: 1, tile: None }
    }
}

impl Shape {
    /// The largest tiles that show every page with a number of so many `digits`, if any do.
    fn of_tiles(pages: usize, digits: usize, [width, height]: [usize; 2]) -> Option<Self> {
        let tile = |columns: usize| {
            (columns, [width / columns, (height / pages.div_ceil(columns)).min(TALLEST)])
        };
        // The narrowest tile has a cursor, the number, one bar and a gap.
        let fitting = (1..=width / (digits + 3)).map(tile).filter(|(_, [_, rows])| *rows > 0);
        let (columns, tile) =
            fitting.max_by_key(|(_, [width, rows])| ((*width).min(rows * ASPECT), width * rows))?;
        Some(Self { pages_per_cell: 1, columns, tile: Some(tile) })
    }

    fn of_cells(pages: usize, region_size: usize, [width, height]: [usize; 2]) -> Self {
        // Rows of whole fives are easy to count along.
        let columns = (width / 5 * 5).max(1);
        let pages_per_cell = pages.div_ceil(columns * height.max(1)).next_multiple_of(region_size);
        Self { pages_per_cell, columns, tile: None }
    }
}

struct Map<'a> {
    screen: &'a TableScreen,
    /// The percentage that fills a bar.
    top: f64,
    is_share: bool,
    digits: usize,
}

fn is_damaged(screen: &TableScreen, indexes: Range<usize>) -> bool {
    screen.survey.fraction(Measure::Damage, indexes).is_some_and(|damage| damage.part > 0)
}

pub fn render(screen: &TableScreen, area: Rect, canvas: &mut Canvas) {
    let (relation, survey, measure) = (screen.relation(), &screen.survey, screen.measure);
    let (pages, inside) = (relation.pages(), canvas.density.inside(area));
    let digits = relation.block(pages - 1).to_string().len();
    let [width, height] = [inside.width, inside.height].map(usize::from);
    let tiles =
        Shape::of_tiles(pages, digits, [width + 1, height]).filter(|_| survey.region_size == 1);
    let shape = tiles.unwrap_or_else(|| {
        Shape::of_cells(pages, survey.region_size, [width - digits - 1, height])
    });
    screen.shape.set(shape);
    let Shape { pages_per_cell, columns, tile } = shape;
    let cells =
        (0..pages).step_by(pages_per_cell).map(|first| first..pages.min(first + pages_per_cell));
    let shares = cells.clone().filter_map(|indexes| survey.fraction(measure, indexes));
    let highest = shares.map(Fraction::share).fold(0.0, f64::max);
    let is_share = !matches!(measure, Measure::AllVisible | Measure::Damage | Measure::Changed);
    // A box that fills from the left reads as a share of its whole width.
    let is_scaled = is_share && tile.is_none_or(|[_, rows]| rows == 1);
    let top = SCALES.into_iter().find(|top| is_scaled && highest * 150.0 <= *top).unwrap_or(100.0);
    let scale = if is_scaled { format!(", full at {top}%") } else { String::new() };
    let unit = if tile.is_some() {
        "a tile is a block".into()
    } else {
        format!("{} a cell", counted(pages_per_cell as u64, "block"))
    };
    let key = if is_damaged(screen, 0..pages) { "! damaged" } else { "● selected" };
    let detail = format!("{}{scale} · {unit} · {key}", words(measure).name);
    canvas.panel(Panel::Map, area, "Map", detail);

    let map = Map { screen, top, is_share, digits };
    let ([cell_width, cell_height], left) = tile.map_or(([1, 1], digits + 1), |tile| (tile, 0));
    for (number, indexes) in cells.enumerate() {
        let [x, y] = [left + number % columns * cell_width, number / columns * cell_height];
        let cell = Rect::new(
            inside.x + x as u16,
            inside.y + y as u16,
            cell_width as u16,
            cell_height as u16,
        );
        let cell = cell.intersection(inside.outer(ratatui::layout::Margin::new(1, 0)));
        canvas.target(cell, Target::Nth(indexes.start));
        if tile.is_some() {
            map.render_tile(indexes, cell, canvas);
            continue;
        } else if x == left {
            let label = format!("{:>digits$}", relation.block(indexes.start));
            draw(
                [Line::styled(label, theme::FAINT)],
                Rect { x: inside.x, width: digits as u16, ..cell },
                canvas,
            );
        }
        let glyph =
            if indexes.contains(&screen.index) { theme::CURRENT.span() } else { map.bar(indexes) };
        draw([glyph.into()], cell, canvas);
    }
}

impl Map<'_> {
    /// These pages' bar, one row high.
    fn bar(&self, indexes: Range<usize>) -> Span<'static> {
        let TableScreen { survey, measure, .. } = self.screen;
        if is_damaged(self.screen, indexes.clone()) {
            return Span::styled("!", theme::BAD);
        }
        let height = survey.fraction(*measure, indexes).map(|it| it.share() * 100.0 / self.top);
        bar(*measure, height, 0, 1)
    }

    /// The block's number and figure, over a box that fills from the left, or before a low bar.
    fn render_tile(&self, indexes: Range<usize>, area: Rect, canvas: &mut Canvas) {
        let (screen, width) = (self.screen, usize::from(area.width) - 1);
        let is_selected = indexes.start == screen.index;
        let (cursor, style) =
            if is_selected { (theme::CURRENT.glyph, theme::NOW) } else { ("", theme::STRONG) };
        let block = screen.relation().block(indexes.start);
        if area.height == 1 {
            let number =
                Span::styled(format!("{:>1$}", format!("{cursor}{block}"), self.digits + 1), style);
            let bars = vec![self.bar(indexes); width - self.digits - 1];
            return draw([Line::from_iter([number].into_iter().chain(bars))], area, canvas);
        }
        let fraction =
            screen.survey.fraction(screen.measure, indexes.clone()).filter(|it| it.part > 0);
        let figure = fraction.map(|it| if self.is_share { percent(it) } else { "yes".into() });
        let noun = if width >= "●block  100%".len() + self.digits { "block " } else { "#" };
        let noun = if width > self.digits + 1 { noun } else { "" };
        let mut title = Line::from(Span::styled(format!("{cursor}{noun}{block}"), style));
        let figure =
            figure.map(|figure| Span::styled(format!(" {figure}"), words(screen.measure).style));
        let fits = |figure: &Span| title.width() + figure.width() <= width;
        let figure = figure.filter(fits);
        title.extend(figure);

        let share = fraction.map_or(0.0, |it| it.share() * 100.0 / self.top);
        let solid = Span::styled("█", words(screen.measure).style);
        let (bar, filled) = match is_damaged(screen, indexes.clone()) {
            true => (self.bar(indexes), width),
            false if !self.is_share && share > 0.0 => (solid, width),
            false => (solid, ((share * width as f64).ceil() as usize).min(width)),
        };
        let empty = Span::styled(
            "░".repeat(width - filled),
            if is_selected { theme::NOW } else { theme::FAINT },
        );
        let row = Line::from_iter([Span::styled(bar.content.repeat(filled), bar.style), empty]);
        let rows = usize::from(area.height) - 1 - usize::from(area.height > 3);
        draw([title].into_iter().chain(vec![row; rows]), area, canvas);
    }
}
