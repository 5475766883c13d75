//! Timing the header loads of real scans: a sample of a whole table's, or all of one page's.

use super::{Level, Scale, nanos};
use crate::bench::stats::median;
use crate::heap::Page;
use crate::machine::timed_load::LoadClock;
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::scan::ScanContext;
use crate::scan::seq::{HeaderTimer, Plan, Scanner};

/// A histogram times one header in this many, or fewer if that would give more than `MAX_LOADS`.
const SMALLEST_GAP: usize = 100;
const MAX_LOADS: usize = 50_000;
/// Pages scanned before the one whose headers are timed, so that prefetchers are up to speed.
const RUN_UP: usize = 6;
const RUNS_PER_HEADER: usize = 5;

impl Scale {
    /// Scans the whole relation once, timing some of its headers.
    pub fn histogram(
        &self,
        clock: LoadClock,
        context: &ScanContext,
        query: &Query,
        plan: Plan,
        progress: &Progress,
    ) -> Result<Histogram, Cancelled> {
        let relation = &context.source.relation;
        let max_headers = relation.pages() * relation.geometry().max_items();
        let gap = SMALLEST_GAP.max(max_headers / MAX_LOADS);
        let mut timer = HeaderTimer::sampling(clock, gap, MAX_LOADS);
        let mut scanner = Scanner::new(context, query, plan);
        for index in scanner.order(0..relation.pages()) {
            progress.check()?;
            scanner.scan_timed(index..index + 1, &mut timer);
        }
        let scale = self.allowing_for(&timer.loads);
        let mut histogram = Histogram::default();
        for nanos in nanos(&timer.loads, self.nanos_per_tick) {
            histogram.counts[scale.level(nanos) as usize] += 1;
            // An interrupt between the fences would outweigh thousands of loads.
            histogram.total_nanos += nanos.min(10.0 * self.memory);
        }
        Ok(histogram)
    }

    /// Each header of one page, by its offset: the median of several scans from cold caches, each
    /// of which times that load alone.
    pub fn page(
        &self,
        clock: LoadClock,
        context: &ScanContext,
        query: &Query,
        plan: Plan,
        index: usize,
        progress: &Progress,
    ) -> Result<Vec<(usize, f64)>, Cancelled> {
        let relation = &context.source.relation;
        let run_up = RUN_UP + plan.pages_ahead();
        let (before, after) = (
            index.saturating_sub(run_up)..index,
            index + 1..relation.pages().min(index + 1 + run_up),
        );
        let (earlier, later) = if plan.is_backward { (after, before) } else { (before, after) };
        let mut scanner = Scanner::new(context, query, plan);
        let mut time = |skipped| {
            for cold in earlier.clone().chain([index]).chain(later.clone()) {
                clock.flush(relation.page(cold));
            }
            let mut timer = HeaderTimer::single(clock, skipped);
            scanner.scan(earlier.clone());
            scanner.scan_timed(index..index + 1, &mut timer);
            timer.loads.pop()
        };
        let mut headers: Vec<(usize, f64)> = Vec::new();
        // A page step that starts again offers some headers twice; only the first time is their first load.
        for skipped in 0..2 * Page::new(relation.page(index)).map_or(0, Page::lines) {
            progress.check()?;
            let runs: Option<Vec<_>> = (0..RUNS_PER_HEADER).map(|_| time(skipped)).collect();
            let Some(runs) = runs else { break };
            let offset = usize::from(runs[0].offset);
            if headers.iter().all(|&(known, _)| known != offset) {
                headers.push((offset, median(&nanos(&runs, self.nanos_per_tick)).max(0.0)));
            }
        }
        Ok(headers)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Histogram {
    /// The number of loads at each [`Level`].
    pub counts: [u64; 4],
    pub total_nanos: f64,
}

impl Histogram {
    pub fn loads(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The mean load time, unless the scan read no header.
    pub fn mean_nanos(&self) -> Option<f64> {
        (self.loads() > 0).then(|| (self.total_nanos / self.loads() as f64).max(0.0))
    }

    /// The share of loads at a level, from 0 to 1.
    pub fn share(&self, level: Level) -> f64 {
        self.counts[level as usize] as f64 / self.loads().max(1) as f64
    }
}
