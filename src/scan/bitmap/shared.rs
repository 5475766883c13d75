//! What the workers of one scan share, and what they report together.

use std::time::Duration;

use anyhow::Result;

use super::counters::Counters;
use super::iterator::SharedIterator;
use super::storage::Storage;
use super::{Prepass, Settings};
use crate::heap::Tid;
use crate::query::Query;
use crate::scan::Clock;
use crate::scan::{Outcome, Subject};

pub struct SharedScan<'a> {
    pub(super) subject: &'a Subject,
    pub(super) query: &'a Query,
    pub(super) prepass: &'a Prepass,
    pub(super) settings: Settings,
    pub(super) main: SharedIterator,
    pub(super) prefetch: SharedIterator,
    pub(super) counters: Counters,
    pub(super) storage: Storage<'a>,
    pub(super) keeps_tids: bool,
}

impl<'a> SharedScan<'a> {
    pub fn new(
        subject: &'a Subject,
        query: &'a Query,
        prepass: &'a Prepass,
        settings: Settings,
        clock: &'a dyn Clock,
    ) -> Result<Self> {
        let bitmap = &prepass.bitmap;
        Ok(Self {
            subject,
            query,
            prepass,
            settings,
            main: SharedIterator::new(bitmap.entries()),
            prefetch: SharedIterator::new(bitmap.entries()),
            counters: Counters::new(settings),
            storage: Storage::new(
                subject.source.relation.reader()?,
                bitmap,
                settings.read_delay,
                clock,
            ),
            keeps_tids: false,
        })
    }

    /// Makes the report list the result's TIDs.
    pub fn keeping_tids(self, keeps_tids: bool) -> Self {
        Self { keeps_tids, ..self }
    }

    /// Joins the workers' parts into the whole scan's report.
    pub fn report(&self, parts: impl IntoIterator<Item = Report>, elapsed: Duration) -> Report {
        let mut whole = Report { elapsed, ..Report::new(self.query) };
        whole.outcome.damage = self.prepass.damage.clone();
        for part in parts {
            whole.outcome.absorb(part.outcome);
            whole.statistics.absorb(part.statistics);
            whole.tids.extend(part.tids);
        }
        whole.tids.sort_unstable();
        whole
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub statistics: Statistics,
    /// Rising. Empty unless they were asked for.
    pub tids: Vec<Tid>,
    pub elapsed: Duration,
}

impl Report {
    pub(super) fn new(query: &Query) -> Self {
        Self {
            outcome: Outcome::new(query),
            statistics: Statistics::default(),
            tids: Vec::new(),
            elapsed: Duration::ZERO,
        }
    }
}

/// Counted by the workers themselves, so they are whole even if a trace is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Blocks claimed, with or without a visible row.
    pub exact_pages: u64,
    pub removed_by_recheck: u64,
    pub advice_calls: u64,
    /// Calls for a block that had already been claimed for reading.
    pub late_advice_calls: u64,
    /// Times that a serial scan's catch-up pulled a block other than the one it had claimed.
    pub out_of_sync: u64,
    /// `prefetch_pages` and the lead as each claim found them, added up.
    pub(super) counter_sum: i64,
    pub(super) lead_sum: i64,
}

impl Statistics {
    pub fn mean_counter(&self) -> Option<f64> {
        self.per_claim(self.counter_sum)
    }

    pub fn mean_lead(&self) -> Option<f64> {
        self.per_claim(self.lead_sum)
    }

    fn per_claim(&self, sum: i64) -> Option<f64> {
        (self.exact_pages > 0).then(|| sum as f64 / self.exact_pages as f64)
    }

    fn absorb(&mut self, other: Self) {
        self.exact_pages += other.exact_pages;
        self.removed_by_recheck += other.removed_by_recheck;
        self.advice_calls += other.advice_calls;
        self.late_advice_calls += other.late_advice_calls;
        self.out_of_sync += other.out_of_sync;
        self.counter_sum += other.counter_sum;
        self.lead_sum += other.lead_sum;
    }
}
