//! What the workers of one scan share.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use anyhow::Result;

use super::counters::Counters;
use super::iterator::SharedIterator;
use super::pool::{Pool, ReadDelay};
use super::{BuiltBitmap, Cache, Settings};
use crate::heap::BlockNumber;
use crate::query::Query;
use crate::scan::{Clock, ScanContext};
use crate::source::RelationFiles;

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
    pub(super) files: RelationFiles<'a>,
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
        let entries = built.bitmap.entries();
        Ok(Self {
            context,
            query,
            built,
            settings,
            clock,
            main: SharedIterator::new(entries),
            prefetch: SharedIterator::new(entries),
            counters: Counters::new(settings),
            consumed: AtomicU32::new(0),
            pool: Pool::new(entries, settings.cache == Cache::Resident),
            delay: ReadDelay::new(entries, settings.read_delay),
            files: RelationFiles::of(&context.source.relation)?,
            keeps_tids: false,
            can_skip_fetch: settings.skip_fetch && query.only_counts_rows(),
        })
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
        self.context.source.relation.block(self.built.bitmap.page(entry))
    }

    /// The indexes of the pages of adjacent entries.
    pub(super) fn pages(&self, entries: &Range<u32>) -> Range<usize> {
        let first = self.built.bitmap.page(entries.start);
        first..first + entries.len()
    }
}
