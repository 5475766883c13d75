//! What the workers of one scan share, and the running of it.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use anyhow::Result;

use super::counters::Counters;
use super::iterator::SharedIterator;
use super::pool::{Pool, ReadDelay};
use super::worker::Worker;
use super::{Cache, Event, Prepass, Report, Settings, schedule, threads};
use crate::heap::BlockNumber;
use crate::machine::os;
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::{Clock, NoProbe, Probe, Subject};
use crate::source::RelationFiles;
use crate::text::size;

/// A scan is still cold, or warm, if one part in this many of its blocks is the other.
const TOLERANCE: u64 = 100;

pub struct SharedScan<'a> {
    pub(super) subject: &'a Subject,
    pub(super) query: &'a Query,
    pub(super) prepass: &'a Prepass,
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
        subject: &'a Subject,
        query: &'a Query,
        prepass: &'a Prepass,
        settings: Settings,
        clock: &'a Clock,
    ) -> Result<Self> {
        let entries = prepass.bitmap.entries();
        Ok(Self {
            subject,
            query,
            prepass,
            settings,
            clock,
            main: SharedIterator::new(entries),
            prefetch: SharedIterator::new(entries),
            counters: Counters::new(settings),
            consumed: AtomicU32::new(0),
            pool: Pool::new(entries, settings.cache == Cache::Resident),
            delay: ReadDelay::new(entries, settings.read_delay),
            files: RelationFiles::of(&subject.source.relation)?,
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
        self.can_skip_fetch && !recheck && self.prepass.bitmap.is_all_visible(entry)
    }

    pub(super) fn skips(&self, entry: u32) -> bool {
        self.can_skip_fetch && self.would_skip(entry, self.prepass.bitmap.needs_recheck(entry))
    }

    pub(super) fn block(&self, entry: u32) -> BlockNumber {
        self.subject.source.relation.block(self.prepass.bitmap.page(entry))
    }

    /// The indexes of the pages of adjacent entries.
    pub(super) fn pages(&self, entries: &Range<u32>) -> Range<usize> {
        let first = self.prepass.bitmap.page(entries.start);
        first..first + entries.len()
    }

    pub fn run_untraced(self, progress: &Progress) -> Result<Report> {
        let probes = (0..self.settings.participants()).map(|_| NoProbe);
        self.run(probes, progress)
    }

    /// Runs a worker for each probe; the first is the leader. One worker's failure stops them all.
    pub fn run<P: Probe<Event> + Send>(
        self,
        probes: impl IntoIterator<Item = P>,
        progress: &Progress,
    ) -> Result<Report> {
        let workers = probes.into_iter().map(|probe| Worker::new(&self, probe));
        let workers = workers.collect::<Result<Vec<_>>>()?;
        let not_cold = self.prepare_cache().err();
        let (parts, elapsed) = match self.settings.schedule_seed {
            Some(seed) => schedule::run(&self, workers, seed, progress)?,
            None => threads::run(&self, workers, progress)?,
        };
        let mut whole = Report { elapsed, not_cold, ..Report::new(self.query) };
        (whole.outcome.damage, whole.outcome.guesses) =
            (self.prepass.damage.clone(), self.prepass.guesses);
        parts.into_iter().for_each(|part| whole.absorb(part));
        whole.tids.sort_unstable();
        whole.lacked_advice =
            !os::TAKES_ADVICE && whole.statistics.advice_calls > 0 && !self.settings.is_simulated();
        let usages = whole.accounts.iter().filter_map(|account| account.usage);
        let from_disk: u64 = usages.map(|usage| usage.disk_bytes).sum();
        whole.not_warm = (self.settings.cache == Cache::Warm && from_disk > self.tolerated_bytes())
            .then(|| {
                format!(
                    "a warm scan had to read {} from the disk; run it again, or free some memory",
                    size(from_disk)
                )
            });
        Ok(whole)
    }

    fn tolerated_bytes(&self) -> u64 {
        let page_size = self.subject.source.relation.geometry().page_size();
        u64::from(self.prepass.bitmap.entries()) * page_size as u64 / TOLERANCE
    }

    fn prepare_cache(&self) -> Result<(), String> {
        let (relation, bitmap) = (&self.subject.source.relation, &self.prepass.bitmap);
        match self.settings.cache {
            Cache::Warm => {}
            Cache::Cold => self.files.evict(self.tolerated_bytes())?,
            // The mapping stands in for the pool, so its faults are taken before the clock starts.
            Cache::Resident => {
                for page in (0..bitmap.entries()).map(|entry| relation.page(bitmap.page(entry))) {
                    std::hint::black_box(page.iter().step_by(4096).max());
                }
            }
        }
        Ok(())
    }
}
