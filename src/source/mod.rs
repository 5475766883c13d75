//! From what the user named to a relation, its row layout and its status files.

mod attribute;
mod cleanup;
mod cluster;
mod description;
mod files;
pub mod generate;
mod index;
mod instance;
pub mod listing;
mod open;
pub mod pasted;
mod placement;
mod reader;
mod relation;
pub mod samples;
pub mod server;
mod server_settings;
pub mod table;
pub mod table_cache;

use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

pub use cleanup::Cleanup;
pub use index::{Index, Key};
pub use instance::Instance;
pub use placement::{ActualPlacement, Layout, Placement, check_memory, check_room};
pub use reader::{RelationFiles, RelationReader};
pub use relation::Relation;
pub use server_settings::{SETTING_NAMES, ServerSettings, TABLESPACE_EIC};

use crate::heap::checksum::{Check, Checksums};
use crate::heap::{BlockNumber, Page};
use crate::mvcc::{Segments, Snapshot, StatusFiles, VisibilityChecker};
use crate::query::Columns;
use crate::warning::{Kind, Warning};

/// The number of pages on which [`Source::declare_columns`] tries a row layout.
const PAGES_TO_TRY: usize = 64;

pub type Blocks = RangeInclusive<BlockNumber>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user's files, or pasted pages.
    Given,
    /// One of the embedded [`samples`].
    Sample,
    /// Made in memory by this program.
    Generated,
    /// Fetched from a server under this snapshot.
    Server(Snapshot),
    /// Some of a table's pages, from a saved trace.
    Trace(Saved),
}

/// What a trace says about the table whose pages it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Saved {
    pub whole_pages: usize,
    pub has_values: bool,
    pub was_built_in: bool,
    /// The snapshot that the table was read under, and why the pages may not show what it saw.
    pub snapshot: Option<Snapshot>,
    pub snapshot_warning: Option<Warning>,
}

#[derive(Clone)]
pub struct Source {
    /// The table's name, safe to show.
    pub name: String,
    pub relation: Relation,
    pub status: Arc<StatusFiles>,
    /// Empty if no catalog, description or user has given the columns.
    pub columns: Columns,
    /// The table's indexes, or why they are not known.
    pub indexes: Result<Arc<[Index]>, &'static str>,
    /// The settings of the server that the pages were fetched from.
    pub server_settings: Option<ServerSettings>,
    /// Empty if the table has no readable visibility map.
    pub visibility_map: Arc<[u8]>,
    pub checksums: Checksums,
    pub origin: Origin,
    pub cleanup: Cleanup,
    pub warnings: Vec<Warning>,
}

impl Source {
    pub fn new(name: String, relation: Relation, segments: Box<dyn Segments>) -> Self {
        let status = Arc::new(StatusFiles::new(segments, relation.geometry()));
        Self {
            name,
            relation,
            status,
            columns: Columns::default(),
            indexes: Err("no catalog lists this table's indexes"),
            server_settings: None,
            visibility_map: Arc::default(),
            checksums: Checksums::Unknown,
            origin: Origin::Given,
            cleanup: Cleanup::default(),
            warnings: Vec::new(),
        }
    }

    pub fn is_sample(&self) -> bool {
        self.origin == Origin::Sample
    }

    pub fn is_built_in(&self) -> bool {
        matches!(
            self.origin,
            Origin::Sample | Origin::Generated | Origin::Trace(Saved { was_built_in: true, .. })
        )
    }

    /// False for the pages of a trace that was saved without its rows' values.
    pub fn has_values(&self) -> bool {
        !matches!(self.origin, Origin::Trace(Saved { has_values: false, .. }))
    }

    /// The page count of the whole table that was scanned. A trace holds only some of its pages.
    pub fn whole_pages(&self) -> usize {
        match self.origin {
            Origin::Trace(Saved { whole_pages, .. }) => whole_pages,
            _ => self.relation.pages(),
        }
    }

    /// Restricts the source to `blocks`, if they are given.
    pub fn within(mut self, blocks: Option<&Blocks>) -> Result<Self> {
        if let Some(blocks) = blocks {
            let extent = self.relation.extent();
            if self.relation.index_of(*blocks.end()).is_some() {
                self.warnings.retain(|warning| warning.kind != Kind::MissingSegment);
            }
            self.relation.keep_only(blocks);
            if let Origin::Trace(saved) = &mut self.origin
                && self
                    .relation
                    .index_of(*blocks.start())
                    .and(self.relation.index_of(*blocks.end()))
                    .is_some()
            {
                saved.whole_pages = self.relation.pages();
            }
            let has_any = self.relation.pages() > 0 || !self.relation.faults().is_empty();
            ensure!(has_any, "--blocks names nothing in {}, which has {extent}", self.name);
        }
        Ok(self)
    }

    /// The snapshot that came with the pages, from a server or a trace, with any warning about it.
    pub fn own_snapshot(&self) -> (Option<Snapshot>, Option<Warning>) {
        match &self.origin {
            Origin::Server(snapshot) => (Some(snapshot.clone()), None),
            Origin::Trace(saved) => (saved.snapshot.clone(), saved.snapshot_warning.clone()),
            _ => (None, None),
        }
    }

    pub fn checksum(&self, index: usize) -> Check {
        let check =
            || self.checksums.check(self.relation.stored_page(index), self.relation.block(index));
        match check() {
            // A running server may have been writing the page at that moment.
            Check::Failed(_) => check(),
            first => first,
        }
    }

    pub fn require_values(&self) -> Result<()> {
        ensure!(
            self.has_values(),
            "this trace was saved without its rows' values, so no column can be read; save it again with --with-values"
        );
        Ok(())
    }

    /// Adopts the user's row layout, unless the rows tried contradict it.
    pub fn declare_columns(&mut self, mut columns: Columns) -> Result<()> {
        self.require_values()?;
        columns.learn_from(&self.columns)?;
        let indexes =
            self.relation.spread(PAGES_TO_TRY).chain(self.relation.pages().checked_sub(1));
        let pages = indexes.filter_map(|index| Page::new(self.relation.page(index)).ok());
        let rows = Vec::from_iter(pages.flat_map(Page::valid_tuples).map(|(_, row)| row));
        // A row that was rolled back may have had a column that was rolled back with it.
        let mut checker = VisibilityChecker::new(None, &self.status);
        let mut wider = rows.iter().filter(|&&row| columns.omits_column_of(row));
        if let Some(row) = wider.find(|&&row| checker.verdict(row).insertion.took_effect()) {
            bail!(
                "the rows of {} have {} columns, and --columns has {}; if one was dropped, list it \
                 in its place, with its type",
                self.name,
                row.natts(),
                columns.list.len()
            );
        }
        let fits = Vec::from_iter(rows.iter().map(|&row| columns.fit(row)));
        let misfits = fits.iter().filter(|fits| !**fits).count();
        ensure!(
            misfits * 2 <= fits.len(),
            "--columns does not fit {misfits} of the {} rows tried in {}; \
             list the table's columns in their order, with their true types",
            fits.len(),
            self.name
        );
        self.columns = columns;
        Ok(())
    }
}
