//! The bitmap that a run went over, as far as its producer knows it. That of a sequential scan is
//! just a list of all the table's blocks.

use std::sync::Arc;

use anyhow::Result;

use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::bitmap::{BuiltBitmap, IndexUse, Selection, WorkMem};
use crate::scan::io::BlockList;
use crate::warning::Warning;

pub struct Bitmap {
    pub table: Arc<ScanInput>,
    pub condition: Option<String>,
    pub selection: Selection,
    pub work_mem: WorkMem,
    /// `None` for a sequential scan, and in a trace of release 1.0.
    pub indexes: Option<IndexUse>,
    pub blocks: Arc<BlockList>,
    /// The TIDs, which a scan needs. A trace has only the list of blocks.
    pub built: Option<Arc<BuiltBitmap>>,
}

impl Bitmap {
    /// Reads the whole table. Its progress is in pages.
    pub fn build(table: Arc<ScanInput>, work_mem: WorkMem, progress: &Progress) -> Result<Self> {
        let relation = &table.context.source.relation;
        progress.set_total(relation.pages() as u64);
        let built = BuiltBitmap::run(&table.context, &table.query, work_mem, progress)?;
        let BuiltBitmap { bitmap, selection, .. } = &built;
        let entry = |entry| {
            let tids = (!bitmap.is_lossy(entry)).then(|| bitmap.items(entry).count() as u16);
            (relation.block(bitmap.page(entry)), tids)
        };
        let blocks = Arc::new(BlockList::new((0..bitmap.entries()).map(entry).collect()));
        let (condition, selection) = (table.query.filter_text.clone(), *selection);
        let (indexes, built) = (Some(built.indexes.clone()), Some(Arc::new(built)));
        Ok(Self { table, condition, selection, work_mem, indexes, blocks, built })
    }

    pub fn of_all_blocks(table: Arc<ScanInput>, work_mem: WorkMem) -> Self {
        let relation = &table.context.source.relation;
        let entry = |index| (relation.block(index), BlockList::UNKNOWN_TIDS);
        let blocks = Arc::new(BlockList::new((0..relation.pages()).map(entry).collect()));
        let (condition, selection) = (table.query.filter_text.clone(), Selection::Matching);
        Self { table, condition, selection, work_mem, indexes: None, blocks, built: None }
    }

    /// Why `--skip-fetch` skips less than might be expected, if that is known.
    pub fn skip_fetch_warning(&self) -> Option<Warning> {
        self.built.as_ref()?.skip_fetch_warning(&self.table.context, &self.table.query)
    }
}
