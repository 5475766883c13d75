//! What the workers of one scan share.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use anyhow::Result;

use super::counters::Counters;
use super::iterator::SharedIterator;
use super::pool::{Pool, ReadDelay};
use super::{BuiltBitmap, Cache, ListedBlocks, Settings};
use crate::heap::BlockNumber;
use crate::query::Query;
use crate::scan::{Clock, ScanContext, ScanInput};
use crate::source::RelationFiles;

/// What a scan reads.
pub(super) enum Pages<'a> {
    Table(RelationFiles<'a>),
    /// Nothing: only its blocks are known. A page's index is then its block, each of its TIDs is a
    /// visible row, and no system call is made.
    Listed {
        segment_blocks: usize,
    },
}

pub struct SharedScan<'a> {
    pub(super) context: &'a ScanContext,
    pub(super) query: &'a Query,
    pub(super) built: &'a BuiltBitmap,
    pub(super) settings: Settings,
    pub(super) clock: &'a Clock,
    pub(super) main: SharedIterator,
    pub(super) prefetch: SharedIterator,
    pub(super) counters: Counters,
    /// The entries that have left the streams' queues. Only for measuring the lead.
    pub(super) consumed: AtomicU32,
    pub(super) pool: Pool,
    pub(super) delay: ReadDelay,
    pub(super) source: Pages<'a>,
    pub(super) keeps_tids: bool,
    can_skip_fetch: bool,
}

impl<'a> SharedScan<'a> {
    /// `clock` comes from [`Settings::clock`].
    pub fn new(
        context: &'a ScanContext,
        query: &'a Query,
        built: &'a BuiltBitmap,
        settings: Settings,
        clock: &'a Clock,
    ) -> Result<Self> {
        let files = Pages::Table(RelationFiles::of(&context.source.relation)?);
        let pool =
            Pool::new((0..built.bitmap.entries()).map(|_| settings.cache == Cache::Resident));
        Ok(Self::over(files, pool, context, query, built, settings, clock))
    }

    /// A scan of `listed`, from which `built` was made. It never touches the `context`'s table.
    pub fn of_blocks(
        listed: &ListedBlocks,
        ScanInput { context, query }: &'a ScanInput,
        built: &'a BuiltBitmap,
        settings: Settings,
        clock: &'a Clock,
    ) -> Self {
        let source = Pages::Listed { segment_blocks: listed.segment_blocks as usize };
        let pool = Pool::new(listed.are_resident.iter().copied());
        Self::over(source, pool, context, query, built, settings, clock)
    }

    fn over(
        source: Pages<'a>,
        pool: Pool,
        context: &'a ScanContext,
        query: &'a Query,
        built: &'a BuiltBitmap,
        settings: Settings,
        clock: &'a Clock,
    ) -> Self {
        let entries = built.bitmap.entries();
        Self {
            context,
            query,
            built,
            settings,
            clock,
            main: SharedIterator::new(entries),
            prefetch: SharedIterator::new(entries),
            counters: Counters::new(settings),
            consumed: AtomicU32::new(0),
            pool,
            delay: ReadDelay::new(entries, settings.read_delay),
            source,
            keeps_tids: false,
            can_skip_fetch: settings.skip_fetch && query.only_counts_rows(),
        }
    }

    /// Makes the report list the result's TIDs, for which every page has to be read.
    pub fn keeping_tids(self, keeps_tids: bool) -> Self {
        Self { keeps_tids, can_skip_fetch: self.can_skip_fetch && !keeps_tids, ..self }
    }

    /// Whether a worker that goes by this `recheck` flag expects the entry not to be read.
    pub(super) fn would_skip(&self, entry: u32, recheck: bool) -> bool {
        self.can_skip_fetch && !recheck && self.built.bitmap.is_all_visible(entry)
    }

    pub(super) fn skips(&self, entry: u32) -> bool {
        self.can_skip_fetch && self.would_skip(entry, self.built.bitmap.needs_recheck(entry))
    }

    pub(super) fn block(&self, entry: u32) -> BlockNumber {
        let page = self.built.bitmap.page(entry);
        match self.source {
            Pages::Table(_) => self.context.source.relation.block(page),
            Pages::Listed { .. } => BlockNumber(page as u32),
        }
    }

    pub(super) fn files(&self) -> Option<&RelationFiles<'a>> {
        if let Pages::Table(files) = &self.source { Some(files) } else { None }
    }

    /// Whether one system call can reach both entries' blocks.
    pub(super) fn share_a_segment(&self, entries: [u32; 2]) -> bool {
        let [first, second] = entries.map(|entry| self.built.bitmap.page(entry));
        match self.source {
            Pages::Table(_) => self.context.source.relation.share_a_segment(first, second),
            Pages::Listed { segment_blocks } => first / segment_blocks == second / segment_blocks,
        }
    }

    /// The indexes of the pages of adjacent entries.
    pub(super) fn pages(&self, entries: &Range<u32>) -> Range<usize> {
        let first = self.built.bitmap.page(entries.start);
        first..first + entries.len()
    }
}
