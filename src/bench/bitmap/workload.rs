//! The table and the condition of a cell.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::Tables;
use crate::heap::dataset::{Dataset, ROWS_PER_PAGE, Shape};
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::{ScanContext, ScanInput};
use crate::source::table::{Kind, Table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Workload {
    /// `a` lies in a range that is `matches` wide.
    Generated { dataset: Dataset, rows: u64, matches: u64 },
    /// The user's own table and condition.
    Named,
}

/// The widths that Vondra's script tries: doubling, then by fifths until all rows match.
pub fn plageman_matches(dataset: Dataset, rows: u64) -> impl Iterator<Item = u64> {
    let distinct = dataset.distinct(rows);
    let fifth = (distinct / 5).max(1);
    std::iter::successors(Some(2), move |&matches| {
        (matches < distinct).then(|| if matches < fifth { matches * 2 } else { matches + fifth })
    })
}

impl Workload {
    pub fn table(self) -> Option<Table> {
        let Self::Generated { dataset, rows, .. } = self else { return None };
        Some(Table { kind: Kind::Dataset(dataset), rows })
    }

    pub fn matches(self) -> Option<u64> {
        if let Self::Generated { matches, .. } = self { Some(matches) } else { None }
    }

    /// The condition, whose range starts at a random place that is the same each time.
    pub(super) fn condition(self) -> Option<String> {
        let Self::Generated { dataset, rows, matches } = self else { return None };
        let from = fastrand::Rng::with_seed(matches)
            .u64(..=dataset.distinct(rows).saturating_sub(matches));
        Some(format!("a between {from} and {}", from + matches))
    }

    /// Roughly how many blocks the bitmap has, for telling how long a grid has left to run.
    pub(super) fn expected_blocks(self) -> f64 {
        let Self::Generated { dataset, rows, matches } = self else { return 1.0 };
        let share = ((matches + 1) as f64 / (dataset.distinct(rows) + 1) as f64).min(1.0);
        let of_pages = match dataset.shape {
            Shape::Uniform => 1.0 - (1.0 - share).powi(ROWS_PER_PAGE as i32),
            _ => share,
        };
        of_pages * rows.div_ceil(ROWS_PER_PAGE) as f64
    }

    /// Opens the table, and writes it first if need be. The query reads every column, as Vondra's
    /// does, unless pages are to be skipped.
    pub fn open(
        self,
        tables: Option<&Tables>,
        skip_fetch: bool,
        progress: &Progress,
    ) -> Result<Arc<ScanInput>> {
        let table_cache = match tables.context("a saved grid has no tables")? {
            Tables::Named(input) => return Ok(Arc::clone(input)),
            Tables::Generated(table_cache) => table_cache,
        };
        let (table, condition) =
            self.table().zip(self.condition()).context("no table was named")?;
        let source = table_cache.open(&table, progress)?;
        let select = if skip_fetch { "count(*)" } else { "count(*), sum(b), count(c)" };
        let query = Query::new(&source.columns, &select.parse()?, &condition.parse()?)?;
        Ok(Arc::new(ScanInput { context: ScanContext::new(source), query }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widths_for_a_hundred_values_are_the_scripts() {
        let widths = plageman_matches(Dataset::plain(Shape::Cyclic), 1_000_000);
        assert!(widths.eq([2, 4, 8, 16, 32, 52, 72, 92, 112]));
    }
}
