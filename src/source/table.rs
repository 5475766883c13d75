//! The tables that the program can make for itself.

use anyhow::Result;

use super::{Cleanup, Origin, Relation, Source};
use crate::heap::churn::{Churn, Share};
use crate::heap::dataset::{self, Dataset};
use crate::heap::ordinary::{self, Ordinary};
use crate::heap::{BlockNumber, Xid, large, visibility_map};
use crate::mvcc::{Folder, Segments};
use crate::query::Columns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Large,
    /// `large` as its INSERT leaves it, before any scan has set hint bits. It needs a status
    /// file, so it is only ever made in memory.
    LargeUnhinted,
    Churn(Churn),
    Dataset(Dataset),
    Ordinary(Ordinary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    pub kind: Kind,
    /// The number of live rows.
    pub rows: u64,
}

impl Table {
    /// This many rows take at most 31 TiB, which is within PostgreSQL's limit on a table.
    pub const MAX_ROWS: u64 = 100_000_000_000;

    pub fn large(rows: u64) -> Self {
        Self { kind: Kind::Large, rows }
    }

    pub fn pages(&self) -> u64 {
        match self.kind {
            Kind::Large | Kind::LargeUnhinted => self.rows.div_ceil(large::ROWS_PER_PAGE),
            Kind::Churn(churn) => churn.pages(self.rows),
            Kind::Ordinary(_) => Ordinary::pages(self.rows),
            Kind::Dataset(_) => self.rows.div_ceil(dataset::ROWS_PER_PAGE),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.pages().saturating_mul(large::GEOMETRY.page_size() as u64)
    }

    pub fn write_page(&self, index: usize, bytes: &mut [u8]) {
        let block = BlockNumber(index as u32);
        match self.kind {
            Kind::Large => large::write_page(bytes, block, self.rows, true),
            Kind::LargeUnhinted => large::write_page(bytes, block, self.rows, false),
            Kind::Churn(churn) => churn.write_page(bytes, block, self.rows),
            Kind::Ordinary(ordinary) => ordinary.write_page(bytes, block, self.rows),
            Kind::Dataset(dataset) => dataset.write_page(bytes, block, self.rows),
        }
    }

    /// The pages of the table's visibility map: none, if no page is all-visible.
    pub(super) fn visibility_map(&self) -> impl Iterator<Item = Vec<u8>> {
        let is_all_visible = |block: u64| match self.kind {
            Kind::Large | Kind::LargeUnhinted | Kind::Ordinary(_) => false,
            Kind::Churn(churn) => churn.is_all_visible(block),
            Kind::Dataset(_) => true,
        };
        let covered = visibility_map::blocks_per_page(large::GEOMETRY);
        let end = if (0..self.pages()).any(is_all_visible) { self.pages() } else { 0 };
        (0..).zip((0..end).step_by(covered)).map(move |(number, first)| {
            let flags = (first..end).take(covered).map(is_all_visible);
            visibility_map::page(number, large::GEOMETRY, flags)
        })
    }

    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Large | Kind::LargeUnhinted => "large",
            Kind::Churn(_) => "churn",
            Kind::Ordinary(_) => "ordinary",
            Kind::Dataset(dataset) => dataset.name(),
        }
    }

    pub fn columns(&self) -> &'static str {
        match self.kind {
            Kind::Large | Kind::LargeUnhinted | Kind::Churn(_) => large::COLUMNS,
            Kind::Dataset(_) => dataset::COLUMNS,
            Kind::Ordinary(_) => ordinary::COLUMNS,
        }
    }

    /// The command-line arguments that generate the table.
    pub(super) fn command(&self) -> String {
        let (name, settings) = match self.kind {
            Kind::Churn(Churn { dead, all_visible, disorder, seed }) => (
                self.name(),
                format!(
                    " --dead {dead} --all-visible {all_visible} --disorder {disorder} --seed {seed}"
                ),
            ),
            Kind::Dataset(Dataset { shape, is_fuzzed, seed }) => {
                (shape.name(), format!("{} --seed {seed}", if is_fuzzed { " --fuzz" } else { "" }))
            }
            Kind::Ordinary(Ordinary { seed }) => (self.name(), format!(" --seed {seed}")),
            _ => (self.name(), String::new()),
        };
        format!("gen {name} --rows {}{settings}", self.rows)
    }

    /// The inverse of [`Self::command`].
    pub(super) fn from_command(command: &str) -> Option<Self> {
        let value = |option| command.split(' ').skip_while(|&word| word != option).nth(1);
        let share = |option| {
            let percent: f64 = value(option)?.strip_suffix('%')?.parse().ok()?;
            Some(Share((percent * 100.0).round() as u16)).filter(|share| *share <= Share::WHOLE)
        };
        let rows = value("--rows")?.parse().ok().filter(|&rows| rows <= Self::MAX_ROWS)?;
        let seed = value("--seed").and_then(|seed| seed.parse().ok()).unwrap_or(0);
        let churn = || {
            let dead = share("--dead").filter(|dead| *dead <= Churn::MAX_DEAD)?;
            let (all_visible, disorder) = (share("--all-visible")?, share("--disorder")?);
            Some(Kind::Churn(Churn { dead, all_visible, disorder, seed }))
        };
        let datasets = Dataset::ALL.map(|dataset| Kind::Dataset(Dataset { seed, ..dataset }));
        let kinds = [Kind::Large, Kind::Ordinary(Ordinary { seed })]
            .into_iter()
            .chain(churn())
            .chain(datasets);
        kinds.map(|kind| Self { kind, rows }).find(|table| table.command() == command)
    }

    /// The table with pages of zeros, which take no memory. Its private copies are to be filled
    /// by [`Self::write_page`].
    pub fn blank(&self) -> Result<Source> {
        self.source(|_| {})
    }

    pub fn in_memory(&self) -> Result<Source> {
        let source = self.source(|area| {
            let pages = area.chunks_exact_mut(large::GEOMETRY.page_size());
            pages.enumerate().for_each(|(index, bytes)| self.write_page(index, bytes));
        })?;
        Ok(Source { visibility_map: self.visibility_map().flatten().collect(), ..source })
    }

    fn source(&self, fill: impl FnOnce(&mut [u8])) -> Result<Source> {
        let relation = Relation::in_memory(self.bytes().try_into()?, large::GEOMETRY, fill)?;
        let source = Source::new(self.name().into(), relation, Box::new(InsertCommitted));
        let columns = self.columns().parse::<Columns>()?.built_in();
        Ok(Source { columns, origin: Origin::Generated, cleanup: Cleanup::NONE, ..source })
    }
}

/// A `pg_xact` in which the transaction that inserted `large` has committed.
struct InsertCommitted;

impl Segments for InsertCommitted {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        const COMMITTED: u8 = 1;
        (folder == Folder::Xact && name == "0000")
            .then(|| vec![COMMITTED << (2 * Xid::FIRST_NORMAL.0)])
    }
}
