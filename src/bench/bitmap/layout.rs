//! A grid laid out as Vondra's tables: a row for each table, workers and eic, and a column for each
//! cache state and width of range.

use itertools::Itertools;

use super::{Cell, Grid, Results};
use crate::bench::stats::Verdict;
use crate::text::{grouped, seconds};

pub const LABELS: [&str; 3] = ["data set", "workers", "eic"];
pub const KEY: &str = "+ slower, - faster, ~ same, ? inconclusive";

pub struct GridLayout {
    /// Each column's heading: the cache state, and `matches` if the table was generated.
    pub columns: Vec<String>,
    /// The text under [`LABELS`], and for each column a position among the grid's cells.
    pub rows: Vec<([String; 3], Vec<usize>)>,
}

/// Lays a grid out. Tables that were run at the same widths share a layout.
pub fn layouts(grid: &Grid) -> Vec<GridLayout> {
    let eic = |cell: &Cell| grid.candidates[0].eic.map_or(cell.eic.to_string(), |_| "all".into());
    let row_of = |cell: &Cell| [grid.name_of(cell).into(), cell.workers.to_string(), eic(cell)];
    let heading = |&number: &usize| {
        let cell = grid.cells[number];
        [cell.cache.name().into()].into_iter().chain(cell.workload.matches().map(grouped)).join(" ")
    };
    let caches = Vec::from_iter(grid.cells.iter().map(|cell| cell.cache).unique());
    let mut layouts: Vec<GridLayout> = Vec::new();
    for label in grid.cells.iter().map(row_of).unique() {
        let mut cells = Vec::from_iter(grid.cells.iter().positions(|cell| row_of(cell) == label));
        cells.sort_by_key(|&number| {
            caches.iter().position(|&cache| cache == grid.cells[number].cache)
        });
        let columns = cells.iter().map(heading).collect();
        match layouts.last_mut().filter(|layout| layout.columns == columns) {
            Some(layout) => layout.rows.push((label, cells)),
            None => layouts.push(GridLayout { columns, rows: vec![(label, cells)] }),
        }
    }
    layouts
}

/// What a cell says of one variant: the first's time, or another's change, with its sign.
pub fn entry(
    grid: &Grid,
    results: &Results,
    cell: usize,
    variant: usize,
) -> (String, Option<Verdict>) {
    let Some(comparison) = results.comparison(cell) else { return ("n/a".into(), None) };
    if variant == 0 {
        return (seconds(comparison.timings[0].seconds), None);
    }
    let ratio = grid.change(comparison, variant);
    let percent = ((ratio.value - 1.0) * 100.0).round() as i64;
    let sign = if percent > 0 { "+" } else { "" };
    (format!("{}{sign}{percent}%", ratio.verdict().mark()), Some(ratio.verdict()))
}
