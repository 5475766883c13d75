//! What is known of a captured run: before it starts, and once it has ended.

use std::sync::Arc;
use std::time::Duration;

use super::probes::Prefetcher;
use crate::capture::plan::ScanKind;
use crate::scan::io::{BlockList, Cache, ListedBlocks, Settings, Statistics};
use crate::text::counted;
use crate::warning::{Kind, Warning};

/// The scan that is drawn. A plan may have others, which count toward the totals.
#[derive(Clone)]
pub struct Subject {
    pub table: String,
    pub kind: ScanKind,
    pub prefetcher: Prefetcher,
    /// The variant that is nearest to this server, with the server's settings.
    pub model: Settings,
    /// `None` before 18.
    pub io_method: Option<String>,
    /// The lanes for I/O workers, which follow those of the leader and its workers.
    pub io_lanes: usize,
    /// `None` on a server that this program did not start.
    pub cache: Option<Cache>,
    pub segment_blocks: u32,
    pub scans_in_plan: usize,
    /// `None` in a trace that was saved without values.
    pub sql: Option<String>,
    /// Whether the query is this program's own, and so holds nothing private.
    pub is_built_in: bool,
}

/// The counts of all of a plan's heap scans. Calls are those on their tables' own files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub blocks: u64,
    /// With the reads that I/O workers made for the query, and those that io_uring took.
    pub read_calls: u64,
    pub ring_reads: u64,
    pub advice_calls: u64,
}

pub struct RunCapture {
    pub subject: Arc<Subject>,
    /// The leader and its parallel workers.
    pub processes: usize,
    /// The I/O workers that read for them.
    pub io_workers: usize,
    /// `None` if events were lost.
    pub totals: Option<Totals>,
    pub lost_events: u64,
    /// The query's time, with the probes' cost in it.
    pub elapsed: Duration,
    /// From here on, all is of the subject alone.
    pub statistics: Statistics,
    pub in_flight_sum: u64,
    /// Why `prefetch_pages` is not known.
    pub counter_gap: Option<String>,
    pub blocks: Arc<BlockList>,
    /// For each block, whether the scan had it without reading it.
    pub were_resident: Arc<[bool]>,
}

impl RunCapture {
    fn per_claim(&self, prefetcher: Prefetcher, sum: i64) -> Option<f64> {
        let is_known = self.subject.prefetcher == prefetcher && self.lost_events == 0;
        self.statistics.per_claim(sum).filter(|_| is_known)
    }

    /// The mean of `prefetch_pages`, as each claim found it.
    pub fn mean_counter(&self) -> Option<f64> {
        self.per_claim(Prefetcher::Iterator, self.statistics.believed_sum)
            .filter(|_| self.counter_gap.is_none())
    }

    /// The mean of how far the prefetch iterator really was ahead.
    pub fn mean_lead(&self) -> Option<f64> {
        self.per_claim(Prefetcher::Iterator, self.statistics.lead_sum)
            .filter(|_| self.subject.model.eic > 0)
    }

    /// The mean of the blocks that the streams had started and not yet handed over.
    pub fn mean_depth(&self) -> Option<f64> {
        self.per_claim(Prefetcher::Stream, self.statistics.lead_sum)
    }

    pub fn mean_in_flight(&self) -> Option<f64> {
        self.per_claim(Prefetcher::Stream, self.in_flight_sum.cast_signed())
    }

    pub fn listed_blocks(&self) -> ListedBlocks {
        let (blocks, are_resident) = (Arc::clone(&self.blocks), Arc::clone(&self.were_resident));
        ListedBlocks { blocks, are_resident, segment_blocks: self.subject.segment_blocks }
    }

    /// The settings under which our model is laid beside this run. Its read delay is the mean time
    /// that a block took from being handed out to being done, by Little's law.
    pub fn model(&self) -> Settings {
        let (figures, model) = (&self.statistics, self.subject.model);
        let held = figures.mean_lead().unwrap_or(0.0).clamp(0.0, model.eic.into())
            + model.participants() as f64;
        // I/O workers make one read at a time each, however many are queued.
        let held = if self.io_workers > 0 { held.min(self.io_workers as f64) } else { held };
        let reads = figures.read_calls.max(1) as f64;
        let micros = (self.elapsed.as_secs_f64() * 1e6 * held / reads).clamp(1.0, 1e6);
        Settings {
            read_delay: Duration::from_micros(micros as u64),
            schedule_seed: Some(1),
            ..model
        }
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |cause: String, remedy: &str| Warning::new(Kind::Source, cause, remedy);
        let lost = (self.lost_events > 0).then(|| {
            let cause = format!(
                "{} could not be read in time, so the counts are n/a",
                counted(self.lost_events, "event")
            );
            warning(cause, "stop other programs, or use fewer workers")
        });
        let nothing = self.totals.filter(|totals| totals.blocks == 0).map(|_| {
            let remedy = "if it should have, link the build without -flto, which inlines the probed functions";
            warning("no heap scan visited a block".into(), remedy)
        });
        let has_counter =
            self.subject.prefetcher == Prefetcher::Iterator && self.subject.model.eic > 0;
        let counter = self.counter_gap.as_ref().filter(|_| has_counter);
        let counter = counter
            .map(|why| warning(format!("prefetch_pages and prefetch_target are n/a: {why}"), ""));
        [lost, nothing, counter].into_iter().flatten().collect()
    }
}
