//! The tables that the program can make for itself.

use anyhow::Result;

use super::{Relation, Source};
use crate::heap::churn::Churn;
use crate::heap::{BlockNumber, Xid, large};
use crate::mvcc::{Folder, Segments};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Large,
    /// `large` as its INSERT leaves it, before any scan has set hint bits. It needs a status
    /// file, so it is only ever made in memory.
    LargeUnhinted,
    Churn(Churn),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    pub kind: Kind,
    /// The live ones.
    pub rows: u64,
}

impl Table {
    pub fn large(rows: u64) -> Self {
        Self { kind: Kind::Large, rows }
    }

    pub fn pages(&self) -> u64 {
        match self.kind {
            Kind::Large | Kind::LargeUnhinted => self.rows.div_ceil(large::ROWS_PER_PAGE),
            Kind::Churn(churn) => churn.pages(self.rows),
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
        }
    }

    pub fn name(&self) -> &'static str {
        if let Kind::Churn(_) = self.kind { "churn" } else { "large" }
    }

    /// The arguments that make it.
    pub(super) fn command(&self) -> String {
        let settings = match self.kind {
            Kind::Churn(Churn { dead, all_visible, disorder, seed }) => format!(
                " --dead {dead} --all-visible {all_visible} --disorder {disorder} --seed {seed}"
            ),
            _ => String::new(),
        };
        format!("gen {} --rows {}{settings}", self.name(), self.rows)
    }

    /// The table with pages of zeros, which take no memory. Its private copies are to be filled
    /// by [`Self::write_page`].
    pub fn blank(&self) -> Result<Source> {
        let relation = Relation::blank(self.pages().try_into()?, large::GEOMETRY)?;
        let source = Source::new(self.name().into(), relation, Box::new(InsertCommitted));
        Ok(Source { columns: large::COLUMNS.parse()?, ..source })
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
