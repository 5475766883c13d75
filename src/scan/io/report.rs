//! What a scan found, and what each of its workers did.

use std::time::Duration;

use itertools::chain;

use super::{Settings, Work};
use crate::heap::Tid;
use crate::machine::os::ThreadUsage;
use crate::query::Query;
use crate::scan::Outcome;
use crate::warning::Warning;

pub const NO_ADVICE: &str = "this system takes no advice; a read delay can stand in for the disk";

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub statistics: Statistics,
    /// Each worker's account, the leader's first.
    pub accounts: Vec<Account>,
    /// Each I/O worker's. A saved run has none.
    pub io_accounts: Vec<Account>,
    /// The result's TIDs in rising order, if they were asked for.
    pub tids: Vec<Tid>,
    pub elapsed: Duration,
    /// Why a scan that should have been cold was not. Its times must then not be shown.
    pub not_cold: Option<String>,
    /// Why a scan that should have been warm was slower than that.
    pub not_warm: Option<String>,
    /// True if the scan's advice reached neither a kernel nor a read delay. It then has no time.
    pub lacked_advice: bool,
}

impl Report {
    pub(super) fn new(query: &Query) -> Self {
        let (statistics, accounts, io_accounts, tids, elapsed, not_cold, not_warm, lacked_advice) =
            Default::default();
        let outcome = Outcome::new(query);
        Self {
            outcome,
            statistics,
            accounts,
            io_accounts,
            tids,
            elapsed,
            not_cold,
            not_warm,
            lacked_advice,
        }
    }

    pub(super) fn merge(&mut self, part: Self) {
        self.outcome.merge(part.outcome);
        self.statistics += part.statistics;
        self.accounts.extend(part.accounts);
        self.io_accounts.extend(part.io_accounts);
        self.tids.extend(part.tids);
    }

    /// The scan's time, or in two words why it has none.
    pub fn time(&self) -> Result<Duration, &'static str> {
        match self {
            Self { not_cold: Some(_), .. } => Err("not cold"),
            Self { lacked_advice: true, .. } => Err("no advice"),
            _ => Ok(self.elapsed),
        }
    }

    /// Warnings that the scan has no time, or one that is too long.
    pub fn warnings(&self) -> impl Iterator<Item = Warning> + use<> {
        let not_cold = |why| format!("the scan was not cold, so it has no time: {why}");
        let not_advised =
            || format!("the scan has no time: {NO_ADVICE}, as with --read-delay 500us");
        let no_time =
            chain(self.not_cold.as_ref().map(not_cold), self.lacked_advice.then(not_advised));
        no_time.chain(self.not_warm.clone()).map(|why| Warning::timing(why, ""))
    }

    /// A worker's time on a kind of work. Locks have none under a seeded schedule.
    pub fn spent(&self, account: &Account, work: Work, settings: Settings) -> Option<Duration> {
        let is_lock = matches!(work, Work::Spinning | Work::Sleeping);
        self.time().ok().filter(|_| !is_lock || settings.schedule_seed.is_none())?;
        Some(account.spent[work as usize])
    }
}

#[derive(Clone, Debug)]
pub struct Account {
    pub statistics: Statistics,
    /// The wall time of each kind of work. A wait for a core counts to what it interrupted.
    pub spent: [Duration; 5],
    /// The thread's resource usage. A seeded schedule has none.
    pub usage: Option<ThreadUsage>,
}

/// A scan's counts. The workers keep them, so they are whole even if a trace is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::AddAssign)]
pub struct Statistics {
    /// As in `EXPLAIN`, these two include pages that are skipped or have no visible row. A
    /// sequential scan counts all of its pages as exact.
    pub exact_pages: u64,
    pub lossy_pages: u64,
    pub skipped_pages: u64,
    pub removed_by_recheck: u64,
    pub removed_by_filter: u64,
    /// With those that went to io_uring or to I/O workers.
    pub read_calls: u64,
    pub advice_calls: u64,
    /// Calls for a block that had already been claimed for reading.
    pub late_advice_calls: u64,
    /// Calls for a block that was then skipped.
    pub unused_advice_calls: u64,
    /// Blocks that had to be read, but were expected to be skipped and so not advised.
    pub withheld_advice: u64,
    /// Times that a serial scan's catch-up pulled a block other than the one last claimed.
    pub out_of_sync: u64,
    pub claims: u64,
    /// As each claim found them, added up: `prefetch_pages` or the stream's distance, and the lead.
    pub believed_sum: i64,
    pub lead_sum: i64,
    /// The sum of the counter less the lead, over claims while the counter is above 0 and blocks
    /// are left to prefetch. After that it holds reservations that found nothing, which is
    /// harmless.
    pub overstated_sum: i64,
    pub stream: StreamStatistics,
}

impl Statistics {
    pub fn pages(&self) -> u64 {
        self.exact_pages + self.lossy_pages
    }

    /// The mean of `prefetch_pages`, or for a stream of its worker's distance.
    pub fn mean_believed(&self) -> Option<f64> {
        self.per_claim(self.believed_sum)
    }

    pub fn mean_lead(&self) -> Option<f64> {
        self.per_claim(self.lead_sum)
    }

    pub fn per_claim(&self, sum: i64) -> Option<f64> {
        (self.claims > 0).then(|| sum as f64 / self.claims as f64)
    }

    pub fn count_claim(&mut self, believed: i64, lead: i64) {
        self.claims += 1;
        self.believed_sum += believed;
        self.lead_sum += lead;
    }
}

/// What PostgreSQL 19's `EXPLAIN (ANALYZE, IO)` counts of a read stream, here over all workers'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamStatistics {
    /// The blocks handed to the consumer, and the sum and the most of those pinned at such times.
    pub prefetch_count: u64,
    pub prefetch_sum: u64,
    pub prefetch_max: u64,
    /// The most that one stream may pin.
    pub capacity: u64,
    pub io_count: u64,
    pub io_waits: u64,
    pub io_blocks: u64,
    /// The sum of the reads in flight as each was started, itself included.
    pub in_progress_sum: u64,
    /// The reads that the I/O workers' queue did not take.
    pub fallback_reads: u64,
}

impl StreamStatistics {
    pub fn prefetch_avg(&self) -> f64 {
        self.prefetch_sum as f64 / self.prefetch_count.max(1) as f64
    }

    /// The mean blocks in a read.
    pub fn io_size(&self) -> f64 {
        self.io_blocks as f64 / self.io_count.max(1) as f64
    }

    pub fn io_in_progress(&self) -> f64 {
        self.in_progress_sum as f64 / self.io_count.max(1) as f64
    }

    pub(super) fn count_claim(&mut self, pinned: usize) {
        self.prefetch_count += 1;
        self.prefetch_sum += pinned as u64;
        self.prefetch_max = self.prefetch_max.max(pinned as u64);
    }

    /// Takes back the last claim, which found one block pinned.
    pub(super) fn uncount_claim(&mut self) {
        self.prefetch_count -= 1;
        self.prefetch_sum -= 1;
    }

    pub(super) fn count_read(&mut self, blocks: usize, in_flight: usize) {
        self.io_count += 1;
        self.io_blocks += blocks as u64;
        self.in_progress_sum += in_flight as u64;
    }
}

impl std::ops::AddAssign for StreamStatistics {
    fn add_assign(&mut self, other: Self) {
        self.prefetch_count += other.prefetch_count;
        self.prefetch_sum += other.prefetch_sum;
        self.prefetch_max = self.prefetch_max.max(other.prefetch_max);
        self.capacity = self.capacity.max(other.capacity);
        self.io_count += other.io_count;
        self.io_waits += other.io_waits;
        self.io_blocks += other.io_blocks;
        self.in_progress_sum += other.in_progress_sum;
        self.fallback_reads += other.fallback_reads;
    }
}
