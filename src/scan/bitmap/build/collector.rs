//! One index's bitmap, worked out from the heap.
//!
//! Like an index, it ignores visibility and lists the roots of HOT chains. The order of the keys
//! matters only to which pages turn lossy.

use anyhow::{Context, Result};

use super::index_order::IndexOrder;
use super::indexes::IndexScan;
use super::lossy::PageTable;
use super::{Selection, TidBitmap, WorkMem};
use crate::heap::{BlockNumber, Damage, ItemNumber, Page, Tid, Tuple};
use crate::mvcc::VisibilityChecker;
use crate::progress::Progress;
use crate::query::{Query, Row};
use crate::scan::ScanContext;
use crate::scan::bitmap::hot::HotChain;
use crate::source::Relation;

const CANNOT_SORT: &str = "cannot sort the TIDs in a temporary file (TMPDIR names another folder)";

pub(super) struct Collector<'a> {
    pub scan: &'a IndexScan,
    query: Query,
    selection: Selection,
    work_mem: WorkMem,
    checker: VisibilityChecker<'a>,
    pub row: Row,
    /// The current page's matching roots, and whether it needs a recheck.
    roots: Vec<ItemNumber>,
    recheck: bool,
    /// Those roots' sort keys, and where each ends.
    keys: Vec<u8>,
    key_ends: Vec<usize>,
    /// `None` if the whole table fits `work_mem`.
    order: Option<IndexOrder>,
    pub bitmap: TidBitmap,
    pub tids: u64,
}

impl<'a> Collector<'a> {
    pub fn new(
        context: &'a ScanContext,
        query: &Query,
        scan: &'a IndexScan,
        selection: Selection,
        work_mem: WorkMem,
    ) -> Self {
        let (relation, columns) = (&context.source.relation, &context.source.columns);
        let may_overflow = relation.pages() > work_mem.max_entries(relation.geometry());
        let keys = scan.keys.iter().filter(|_| may_overflow).map(|key| key.column);
        let query = query.sorting_by(columns, keys);
        let (row, checker, order) =
            (Row::new(&query), context.checker(), may_overflow.then(IndexOrder::default));
        let (roots, recheck, keys, key_ends, bitmap, tids) = Default::default();
        Self {
            scan,
            query,
            selection,
            work_mem,
            checker,
            row,
            roots,
            recheck,
            keys,
            key_ends,
            order,
            bitmap,
            tids,
        }
    }

    /// Picks each chain in which any version matches. If one of those also has a version that does
    /// not, which no real index allows, the page needs a recheck.
    pub fn pick(&mut self, page: Page, block: BlockNumber) -> Result<(), Damage> {
        self.roots.clear();
        self.keys.clear();
        self.key_ends.clear();
        self.recheck = false;
        for (root, _) in page.pointers() {
            let (mut any_match, mut all_match) = (false, true);
            let mut chain = HotChain::new(page, root);
            while let Some((item, tuple)) = chain.next(&mut self.checker)? {
                let (query, tid) = (&self.query, Tid { block, item });
                if query.reads_columns() && self.row.check(query, tuple).is_err() {
                    // An unreadable row is left for the scan, which minds only if it is visible.
                    (any_match, all_match) = (true, false);
                } else if !self.selection.accepts(&self.scan.conditions, &mut self.row, tid, tuple)
                {
                    all_match = false;
                } else if !std::mem::replace(&mut any_match, true) && self.order.is_some() {
                    self.append_key(tuple);
                }
            }
            if any_match {
                self.roots.push(root);
                self.key_ends.push(self.keys.len());
                self.recheck |= !all_match;
            }
        }
        Ok(())
    }

    fn append_key(&mut self, tuple: Tuple) {
        for key in &self.scan.keys {
            if self.row.is_null(key.column) {
                self.keys.push(if key.has_nulls_first { 0 } else { 2 });
                continue;
            }
            self.keys.push(1);
            let start = self.keys.len();
            self.row.append_sort_key(&self.query, tuple, key.column, &mut self.keys);
            if key.is_descending {
                self.keys[start..].iter_mut().for_each(|byte| *byte = !*byte);
            }
        }
    }

    /// Adds what was picked from the page at this index.
    pub fn keep(&mut self, index: usize, block: BlockNumber, is_all_visible: bool) -> Result<()> {
        if !self.roots.is_empty() {
            self.bitmap.push(index, &self.roots, self.recheck, is_all_visible);
            self.tids += self.roots.len() as u64;
        }
        let (Some(order), mut start) = (&mut self.order, 0) else { return Ok(()) };
        for &end in &self.key_ends {
            let key = &self.keys[std::mem::replace(&mut start, end)..end];
            order.push(key, block).context(CANNOT_SORT)?;
        }
        Ok(())
    }

    /// Makes those pages lossy that would be, had the TIDs come in the index's order. Returns
    /// whether there are any.
    pub fn fit(&mut self, relation: &Relation, progress: &Progress) -> Result<bool> {
        let overflows =
            self.bitmap.entries() as usize > self.work_mem.max_entries(relation.geometry());
        let Some(mut order) = self.order.take().filter(|_| overflows) else { return Ok(false) };
        let mut table = PageTable::new(self.work_mem, relation.geometry());
        for block in order.blocks() {
            progress.check()?;
            table.add(block.context(CANNOT_SORT)?);
        }
        self.bitmap.make_lossy(|index| table.is_lossy(relation.block(index)));
        Ok(true)
    }
}
