//! From what the user named to a relation, its row layout and its status files.

mod datadir;
mod description;
mod files;
pub mod generate;
mod placement;
mod reader;
mod relation;
pub mod samples;
pub mod shelf;
pub mod table;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use placement::{Landing, Layout, Placement, check_room};
pub use reader::{RelationFiles, RelationReader};
pub use relation::Relation;

use crate::heap::{BlockNumber, Page};
use crate::mvcc::{NoSegments, Segments, StatusFiles};
use crate::query::Columns;
use crate::text::shown;

/// Pages from which [`Source::declare_columns`] takes its rows.
const PAGES_TO_TRY: usize = 4;

#[derive(Clone)]
pub struct Source {
    /// Safe to show.
    pub name: String,
    pub relation: Relation,
    pub status: Arc<StatusFiles>,
    /// Empty if neither a description nor the user has given them.
    pub columns: Columns,
    /// Empty if the table has none that can be read.
    pub visibility_map: Arc<[u8]>,
    pub is_sample: bool,
    /// What the user should know before trusting a result.
    pub warnings: Vec<String>,
}

impl Source {
    /// Opens a heap file, with its later segments and whatever lies around it.
    pub fn open(
        path: &Path,
        first_block: Option<BlockNumber>,
        pgdata: Option<&Path>,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        let relation = files::open(path, first_block, &mut warnings)?;
        let segments: Box<dyn Segments> = match datadir::locate(path, pgdata)? {
            Some(directory) => {
                warnings.extend(directory.staleness());
                Box::new(directory)
            }
            None => Box::new(NoSegments),
        };
        let name = shown(path.file_name().map_or(path, Path::new));
        let first = files::first_segment(path);
        let columns = description::read_beside(&first)?.unwrap_or_default();
        let visibility_map = files::visibility_map(&first).unwrap_or_default().into();
        Ok(Self { columns, visibility_map, warnings, ..Self::new(name, relation, segments) })
    }

    pub fn new(name: String, relation: Relation, segments: Box<dyn Segments>) -> Self {
        let status = Arc::new(StatusFiles::new(segments, relation.geometry()));
        Self {
            name,
            relation,
            status,
            columns: Columns::default(),
            visibility_map: Arc::default(),
            is_sample: false,
            warnings: Vec::new(),
        }
    }

    /// Adopts the user's row layout, unless most of the rows tried contradict it.
    pub fn declare_columns(&mut self, columns: Columns) -> Result<()> {
        let indexes = self.relation.spread(PAGES_TO_TRY);
        let pages = indexes.filter_map(|index| Page::new(self.relation.page(index)).ok());
        let fits: Vec<bool> =
            pages.flat_map(Page::sound_tuples).map(|(_, row)| columns.fit(row)).collect();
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
