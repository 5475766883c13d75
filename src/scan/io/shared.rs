//! What the workers of one scan share.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64};

use anyhow::Result;

use super::counters::Counters;
use super::io_queue::IoQueue;
use super::iterator::SharedIterator;
use super::pool::{Pool, ReadDelay};
use super::{Cache, ListedBlocks, Settings};
use crate::heap::BlockNumber;
use crate::query::Query;
use crate::scan::bitmap::BuiltBitmap;
use crate::scan::seq::Plan;
use crate::scan::{Clock, ScanContext};
use crate::source::{RelationFiles, check_memory};

/// Which blocks a scan visits. An *entry* is a position among them.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Bitmap(&'a BuiltBitmap),
    /// All of the table's, each with this page step.
    Sequential(Plan),
    /// Those of a real server's scan. No page is touched, and no system call is made.
    Listed(&'a ListedBlocks),
}

pub struct SharedScan<'a> {
    pub(super) context: &'a ScanContext,
    pub(super) query: &'a Query,
    pub(super) access: Access<'a>,
    pub(super) settings: Settings,
    pub(super) clock: &'a Clock,
    pub(super) main: SharedIterator,
    pub(super) prefetch: SharedIterator,
    pub(super) counters: Counters,
    /// `phs_nallocated`, from which the workers of a sequential scan take their chunks.
    pub(super) allocated: AtomicU64,
    /// The entries that have left the streams' queues. Only for measuring the lead.
    pub(super) consumed: AtomicU32,
    pub(super) pool: Pool,
    pub(super) delay: ReadDelay,
    pub(super) io_queue: IoQueue,
    pub(super) keeps_tids: bool,
    files: Option<RelationFiles<'a>>,
    /// In a cold scan, the entries that start in the pool and a copy of their pages. The mapping
    /// cannot stand in for the pool then, since it leaves the OS cache too.
    copied: (Vec<u32>, Vec<u8>),
    can_skip_fetch: bool,
}

impl<'a> SharedScan<'a> {
    /// `clock` comes from [`Settings::clock`].
    pub fn new(
        context: &'a ScanContext,
        query: &'a Query,
        access: Access<'a>,
        settings: Settings,
        clock: &'a Clock,
    ) -> Result<Self> {
        let relation = &context.source.relation;
        let (entries, is_sequential) = match access {
            Access::Bitmap(built) => (built.bitmap.entries(), false),
            Access::Sequential(_) => (relation.pages() as u32, true),
            Access::Listed(listed) => (listed.blocks.count(), settings.is_sequential),
        };
        let settings = Settings { is_sequential, ..settings }.in_effect();
        let has_pages = !matches!(access, Access::Listed(_));
        let needs_no_row = matches!(access, Access::Bitmap(built) if built.filter.is_empty());
        let mut scan = Self {
            context,
            query,
            access,
            settings,
            clock,
            main: SharedIterator::new(entries),
            prefetch: SharedIterator::new(entries),
            counters: Counters::new(settings),
            allocated: AtomicU64::new(0),
            consumed: AtomicU32::new(0),
            pool: Pool::new([]),
            delay: ReadDelay::new(entries, settings.read_delay),
            io_queue: IoQueue::new(settings),
            keeps_tids: false,
            files: has_pages.then(|| RelationFiles::of(relation)).transpose()?,
            copied: Default::default(),
            can_skip_fetch: settings.skip_fetch && query.only_counts_rows() && needs_no_row,
        };
        scan.pool = Pool::new((0..entries).map(|entry| match access {
            Access::Listed(listed) if settings.hits.is_none() => {
                listed.are_resident[entry as usize]
            }
            _ => settings.starts_resident(scan.block(entry)),
        }));
        if has_pages && settings.cache == Cache::Cold && settings.hits.is_some() {
            let hits = Vec::from_iter((0..entries).filter(|&entry| scan.pool.has_buffer(entry)));
            let bytes = hits.len() * relation.geometry().page_size();
            check_memory(
                bytes as u64,
                "a copy of the hits needs",
                "give fewer --hits, or use --cache warm",
            )?;
            let mut copy = Vec::with_capacity(bytes);
            hits.iter().for_each(|&entry| copy.extend(relation.page(scan.page(entry))));
            scan.copied = (hits, copy);
        }
        Ok(scan)
    }

    /// Makes the report list a bitmap scan's TIDs, for which every page has to be read.
    pub fn keeping_tids(self, keeps_tids: bool) -> Self {
        Self { keeps_tids, can_skip_fetch: self.can_skip_fetch && !keeps_tids, ..self }
    }

    pub(super) fn entries(&self) -> u32 {
        self.main.entries
    }

    pub(super) fn built(&self) -> Option<&'a BuiltBitmap> {
        if let Access::Bitmap(built) = self.access { Some(built) } else { None }
    }

    /// Whether a worker that goes by the `recheck` flag of `flagged` expects `entry` not to be read.
    pub(super) fn would_skip(&self, entry: u32, flagged: u32) -> bool {
        let bitmap = self.built().filter(|_| self.can_skip_fetch).map(|built| &built.bitmap);
        bitmap.is_some_and(|bitmap| !bitmap.needs_recheck(flagged) && bitmap.is_all_visible(entry))
    }

    pub(super) fn skips(&self, entry: u32) -> bool {
        self.would_skip(entry, entry)
    }

    /// The index of the entry's page. Among listed blocks, that is the block's number.
    pub(super) fn page(&self, entry: u32) -> usize {
        match self.access {
            Access::Bitmap(built) => built.bitmap.page(entry),
            Access::Sequential(_) => entry as usize,
            Access::Listed(listed) => listed.blocks.block(entry).0 as usize,
        }
    }

    pub(super) fn block(&self, entry: u32) -> BlockNumber {
        match self.access {
            Access::Listed(listed) => listed.blocks.block(entry),
            _ => self.context.source.relation.block(self.page(entry)),
        }
    }

    /// The page of an entry that started in the pool.
    pub(super) fn resident_page(&self, entry: u32) -> &[u8] {
        let (relation, (hits, copy)) = (&self.context.source.relation, &self.copied);
        let page_size = relation.geometry().page_size();
        match hits.binary_search(&entry) {
            Ok(place) => &copy[place * page_size..][..page_size],
            Err(_) => relation.page(self.page(entry)),
        }
    }

    pub(super) fn files(&self) -> Option<&RelationFiles<'a>> {
        self.files.as_ref()
    }

    /// Whether one system call can reach both entries' blocks.
    pub(super) fn share_a_segment(&self, entries: [u32; 2]) -> bool {
        let [first, second] = entries.map(|entry| self.page(entry));
        match self.access {
            Access::Listed(&ListedBlocks { segment_blocks, .. }) => {
                first / segment_blocks as usize == second / segment_blocks as usize
            }
            _ => self.context.source.relation.share_a_segment(first, second),
        }
    }

    /// The indexes of the pages of adjacent entries.
    pub(super) fn pages(&self, entries: &Range<u32>) -> Range<usize> {
        let first = self.page(entries.start);
        first..first + entries.len()
    }
}
