//! Building the bitmap from the heap itself, in place of an index scan.
//!
//! Like an index, it ignores visibility and lists the roots of HOT chains. They enter the bitmap in
//! the order of a B-tree on the first column that the condition names.

mod index_order;
mod lossy;
mod simplehash;
mod tidbitmap;

use anyhow::{Context, Result};

use self::index_order::IndexOrder;
use self::lossy::PageTable;
pub use self::lossy::WorkMem;
pub use self::tidbitmap::TidBitmap;
use super::blocks::BlockList;
use super::hot::HotChain;
use crate::heap::value::Value;
use crate::heap::{BlockNumber, Damage, ItemNumber, Page, Tid, Tuple, visibility_map};
use crate::mvcc::VisibilityChecker;
use crate::progress::Progress;
use crate::query::{Guesses, Query, Row, Test};
use crate::scan::{DamageReport, ScanContext};
use crate::source::Relation;
use crate::text::counted;
use crate::warning::{Kind, Warning};

const CANNOT_SORT: &str = "cannot sort the TIDs in a temporary file (TMPDIR names another folder)";

/// Which rows are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Those that meet the query's conditions.
    Matching,
    /// For a query without conditions: a fixed, scattered one TID in this many.
    OneIn(u64),
}

impl Selection {
    /// Whether a tuple is wanted. `row` must have located it.
    #[inline]
    pub(super) fn accepts(self, query: &Query, row: &Row, tid: Tid, tuple: Tuple) -> bool {
        match self {
            Self::Matching => query.accepts(row, tuple),
            Self::OneIn(share) => {
                let seed = u64::from(tid.block.0) << 16 | u64::from(tid.item.0);
                fastrand::Rng::with_seed(seed).u64(..) <= u64::MAX / share
            }
        }
    }
}

pub struct BuiltBitmap {
    pub bitmap: TidBitmap,
    pub selection: Selection,
    pub work_mem: WorkMem,
    /// The damaged pages, which were left out of the bitmap.
    pub damage: DamageReport,
    /// What the condition was tested on, which may have left rows out of the bitmap.
    pub guesses: Guesses,
    /// Entries that the visibility map calls all-visible while their page does not. The map is
    /// not believed for those.
    stale_map_bits: u64,
}

impl BuiltBitmap {
    /// Builds the bitmap, and reports its progress in pages.
    pub fn run(
        context: &ScanContext,
        query: &Query,
        work_mem: WorkMem,
        progress: &Progress,
    ) -> Result<Self> {
        let relation = &context.source.relation;
        let selection = if query.conditions.is_empty() {
            Selection::OneIn(scatter_for(relation))
        } else {
            Selection::Matching
        };
        let (checker, row) = (context.checker(), Row::new(query));
        let mut collector =
            TidCollector { query, selection, checker, row, roots: Vec::new(), keys: Vec::new() };
        let (bitmap, damage) = (TidBitmap::default(), DamageReport::of(relation.faults()));
        let (guesses, stale_map_bits) = Default::default();
        let mut built = Self { bitmap, selection, work_mem, damage, guesses, stale_map_bits };
        let max_entries = work_mem.max_entries(relation.geometry());
        let mut order = (relation.pages() > max_entries).then(IndexOrder::default);
        for index in relation.pass_from(0) {
            progress.report(index as u64)?;
            let block = relation.block(index);
            match context.page(index).and_then(|page| Ok((page, collector.pick(page, block)?))) {
                Ok(_) if collector.roots.is_empty() => {}
                Ok((page, recheck)) => {
                    let map = &context.source.visibility_map;
                    let is_marked = visibility_map::is_all_visible(map, block, relation.geometry());
                    built.stale_map_bits += u64::from(is_marked && !page.is_all_visible());
                    let is_all_visible = is_marked && page.is_all_visible();
                    built.bitmap.push(index, &collector.roots, recheck, is_all_visible);
                    if let Some(order) = &mut order {
                        for &key in &collector.keys {
                            order.push((key, block)).context(CANNOT_SORT)?;
                        }
                    }
                }
                Err(fault) => built.damage.add(block, fault),
            }
        }
        built.guesses = collector.row.guesses;
        if let Some(mut order) = order.filter(|_| built.bitmap.entries() as usize > max_entries) {
            let mut table = PageTable::new(work_mem, relation.geometry());
            for block in order.blocks() {
                progress.check()?;
                table.add(block.context(CANNOT_SORT)?);
            }
            built.bitmap.make_lossy(|index| table.is_lossy(relation.block(index)));
        }
        Ok(built)
    }

    /// A bitmap of these blocks, for a scan that reads no page. A block whose TIDs are not known
    /// gets enough to raise `prefetch_target` to its usual limits.
    pub fn of_blocks(blocks: &BlockList) -> Self {
        const ASSUMED_TIDS: u16 = 32;
        let (mut bitmap, mut items) = (TidBitmap::default(), Vec::new());
        for &(block, tids) in &blocks.entries {
            items.clear();
            items.extend(
                (1..=tids.filter(|&tids| tids > 0).unwrap_or(ASSUMED_TIDS)).map(ItemNumber),
            );
            bitmap.push(block.0 as usize, &items, false, false);
        }
        let (damage, guesses, stale_map_bits) = Default::default();
        let (selection, work_mem) = (Selection::Matching, WorkMem::DEFAULT);
        Self { bitmap, selection, work_mem, damage, guesses, stale_map_bits }
    }

    /// Why `--skip-fetch` will skip less than might be expected.
    pub fn skip_fetch_warning(&self, context: &ScanContext, query: &Query) -> Option<Warning> {
        let warning = |cause: &str, remedy| Some(Warning::new(Kind::UnusedOption, cause, remedy));
        if !query.only_counts_rows() {
            warning(
                "no page can be skipped, since the result needs its rows",
                "ask for count(*) alone",
            )
        } else if context.source.visibility_map.is_empty() {
            warning(
                "no page can be skipped without a visibility map",
                "VACUUM writes one, as FILE_vm",
            )
        } else if self.stale_map_bits > 0 {
            let pages = counted(self.stale_map_bits, "page");
            let cause = format!("the visibility map disagrees with {pages}, which will be read");
            warning(&cause, "copy it together with its table")
        } else {
            None
        }
    }
}

/// A share that gives a small table enough blocks to watch, and a large one not too many.
fn scatter_for(relation: &Relation) -> u64 {
    const SAMPLED_PAGES: usize = 16;
    const WANTED_TIDS: std::ops::RangeInclusive<u64> = 60..=20_000;
    let lines = |index| Page::new(relation.page(index)).map_or(0, |page| page.lines() as u64);
    let sampled: Vec<u64> = relation.spread(SAMPLED_PAGES).map(lines).collect();
    let pages = relation.pages() as u64;
    let items = sampled.iter().sum::<u64>() * pages / sampled.len().max(1) as u64;
    (items / pages.clamp(*WANTED_TIDS.start(), *WANTED_TIDS.end())).max(1)
}

struct TidCollector<'a> {
    query: &'a Query,
    selection: Selection,
    checker: VisibilityChecker<'a>,
    row: Row,
    roots: Vec<ItemNumber>,
    /// The roots' index keys, less repeats in a row, which change nothing in the bitmap.
    keys: Vec<i64>,
}

impl TidCollector<'_> {
    /// Picks each chain in which any version matches. Returns whether one of those chains also
    /// has a version that does not. No real index allows that, so the page needs a recheck.
    fn pick(&mut self, page: Page, block: BlockNumber) -> Result<bool, Damage> {
        self.roots.clear();
        self.keys.clear();
        let mut recheck = false;
        for (root, _) in page.pointers() {
            let (mut key, mut all_match) = (None, true);
            let mut chain = HotChain::new(page, root);
            while let Some((item, tuple)) = chain.next(&mut self.checker)? {
                if self.query.reads_columns() && self.row.locate(self.query, tuple).is_err() {
                    // An unreadable row is left for the scan, which minds only if it is visible.
                    (key, all_match) = (key.or(Some(0)), false);
                } else if self.selection.accepts(self.query, &self.row, Tid { block, item }, tuple)
                {
                    key = key.or_else(|| Some(self.key(tuple)));
                } else {
                    all_match = false;
                }
            }
            if let Some(key) = key {
                self.roots.push(root);
                self.keys.push(key);
                recheck |= !all_match;
            }
        }
        self.keys.dedup();
        Ok(recheck)
    }

    /// A tuple's index key. It is 0 if the first condition compares no value, which keeps TID
    /// order.
    fn key(&self, tuple: Tuple) -> i64 {
        let key = self.query.conditions.first().and_then(|condition| match condition.test {
            Test::Range { width, .. } => {
                self.row.integer(self.query, tuple, condition.column, width)
            }
            Test::Compare(..) | Test::List { .. } => {
                self.row.value(condition.column).map(Value::sort_key)
            }
            _ => None,
        });
        key.unwrap_or(0)
    }
}
