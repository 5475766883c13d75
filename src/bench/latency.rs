//! How long a scan waits for tuple headers, from timed loads.
//!
//! A timed load stands between fences. They stop the CPU from starting it early or overlapping it
//! with others, and give prefetches that are under way more time. So the figure says where the
//! line was when its turn came, not what it cost an undisturbed scan. Few loads are timed, and
//! never in a run whose own time is reported.

use std::time::Instant;

use super::stats::median;
use crate::heap::Page;
use crate::machine::cpu::CACHE_LINE;
use crate::machine::timed_load::LoadClock;
use crate::machine::{host, memory};
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::scan::Subject;
use crate::scan::seq::{HeaderTimer, Plan, Scanner};

pub const DISTURBANCE: &str = "Fences around a timed load stop it from overlapping with others, and \
     give prefetches extra time. So this shows where a header was when its turn came, not what it \
     cost an untimed scan.";

const CALIBRATION_LOADS: usize = 4000;
/// A histogram times one header in this many, or fewer if that would give more than `MOST_LOADS`.
const SMALLEST_GAP: usize = 100;
const MOST_LOADS: usize = 50_000;
/// Pages scanned before the one whose headers are timed, so that prefetchers are up to speed.
const RUN_UP: usize = 6;
const RUNS_A_HEADER: usize = 5;

/// What a load's time resembles. A line that was still on its way counts by the wait that was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Near,
    L3,
    Memory,
    Slower,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Near, Self::L3, Self::Memory, Self::Slower];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Near => "L1/L2",
            Self::L3 => "L3",
            Self::Memory => "memory",
            Self::Slower => "slower",
        }
    }
}

/// This machine's latencies, by the same timed loads. All are nanoseconds beyond an L1 hit.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    clock: LoadClock,
    nanos_a_tick: f64,
    /// The ticks of an L1 hit, nearly all of which are the timing's own.
    l1_ticks: f64,
    pub l2: f64,
    pub l3: f64,
    pub memory: f64,
    /// The upper ends of the first three levels.
    pub edges: [f64; 3],
    /// The share of the calibration's own loads that those edges put at the right level.
    pub accuracy: f64,
}

impl Scale {
    pub fn calibrate() -> Result<Self, String> {
        let clock = LoadClock::new()?;
        let (start, first_tick) = (Instant::now(), clock.ticks());
        let [l1, l2, l3] = host::cache_sizes().map(|size| size.map(|size| size as usize));
        let (l1, l2) = (l1.unwrap_or(32 << 10), l2.unwrap_or(512 << 10));
        // Each is well inside its own cache, and mostly outside the one before.
        let sizes = [l1 / 4, l2 / 2, (l2 * 6).min(l3.map_or(usize::MAX, |l3| l3 / 2)).max(l2 * 2)];
        let mut area = memory::private_area(sizes[2], true).map_err(|error| error.to_string())?;
        area.fill(1);
        let [l1, l2, l3] = sizes.map(|size| loads_from(clock, &area[..size], false));
        let memory = loads_from(clock, &area, true);
        let nanos_a_tick = start.elapsed().as_nanos() as f64 / (clock.ticks() - first_tick) as f64;

        let l1_ticks = typical(&l1);
        let nanos = |ticks: f64| ((ticks - l1_ticks) * nanos_a_tick).max(0.0);
        let [l2_nanos, l3_nanos, memory_nanos] = [&l2, &l3, &memory].map(|t| nanos(typical(t)));
        if memory_nanos <= 2.0 * l3_nanos.max(l2_nanos) {
            return Err(
                "timed loads cannot tell the caches from memory here; try bare metal".into()
            );
        }
        let edges =
            [l2_nanos.midpoint(l3_nanos), l3_nanos.midpoint(memory_nanos), 2.0 * memory_nanos];
        let (l2_loads, l3_loads) = (l2, l3);
        let (l2, l3) = (l2_nanos, l3_nanos);
        let mut scale = Self {
            clock,
            nanos_a_tick,
            l1_ticks,
            l2,
            l3,
            memory: memory_nanos,
            edges,
            accuracy: 0.0,
        };
        let known = [(Level::Near, l2_loads), (Level::L3, l3_loads), (Level::Memory, memory)];
        let right = |(level, loads): &(Level, Vec<u32>)| {
            loads.iter().filter(|&&ticks| scale.level(scale.nanos(ticks)) == *level).count()
        };
        scale.accuracy = known.iter().map(right).sum::<usize>() as f64
            / (known.len() * CALIBRATION_LOADS) as f64;
        Ok(scale)
    }

    /// Slightly negative where the clock's coarse steps fell short.
    fn nanos(&self, ticks: u32) -> f64 {
        (f64::from(ticks) - self.l1_ticks) * self.nanos_a_tick
    }

    pub fn level(&self, nanos: f64) -> Level {
        Level::ALL[self.edges.iter().filter(|&&edge| nanos > edge).count()]
    }

    pub fn text(&self) -> String {
        let Self { l2, l3, memory, .. } = self;
        format!(
            "beyond an L1 hit, L2 takes {l2:.0} ns here, L3 {l3:.0} ns and memory {memory:.0} ns; \
             {:.0}% of such known loads are classed rightly",
            self.accuracy * 100.0
        )
    }

    /// Scans the whole relation once, timing some of its headers.
    pub fn histogram(
        &self,
        subject: &Subject,
        query: &Query,
        plan: Plan,
        progress: &Progress,
    ) -> Result<Histogram, Cancelled> {
        let relation = &subject.source.relation;
        let most_headers = relation.pages() * relation.geometry().max_items();
        let gap = SMALLEST_GAP.max(most_headers / MOST_LOADS);
        let mut timer = HeaderTimer::sampling(self.clock, gap, MOST_LOADS);
        let mut scanner = Scanner::new(subject, query, plan);
        for slice in scanner.slices() {
            progress.check()?;
            scanner.scan_timed(slice, &mut timer);
        }
        let mut histogram = Histogram::default();
        for (_, ticks) in timer.loads {
            let nanos = self.nanos(ticks);
            histogram.counts[self.level(nanos) as usize] += 1;
            // An interrupt between the fences would outweigh thousands of loads.
            histogram.total_nanos += nanos.min(10.0 * self.memory);
        }
        Ok(histogram)
    }

    /// Each header of one page, by its offset: the median of several scans from cold caches, each
    /// of which times that load alone.
    pub fn page(
        &self,
        subject: &Subject,
        query: &Query,
        plan: Plan,
        index: usize,
        progress: &Progress,
    ) -> Result<Vec<(usize, f64)>, Cancelled> {
        let relation = &subject.source.relation;
        let reaches_pages = plan.strategy.distance.is_some_and(|distance| distance.unit == "page");
        let run_up = RUN_UP + usize::from(plan.distance.filter(|_| reaches_pages).unwrap_or(0));
        let (before, after) = (
            index.saturating_sub(run_up)..index,
            index + 1..relation.pages().min(index + 1 + run_up),
        );
        let (earlier, later) = if plan.is_backward { (after, before) } else { (before, after) };
        let mut scanner = Scanner::new(subject, query, plan);
        let mut time = |skipped| {
            for cold in earlier.clone().chain([index]).chain(later.clone()) {
                self.clock.flush(relation.page(cold));
            }
            let mut timer = HeaderTimer::single(self.clock, skipped);
            scanner.scan(earlier.clone());
            scanner.scan_timed(index..index + 1, &mut timer);
            timer.loads.first().map(|&(offset, ticks)| (usize::from(offset), self.nanos(ticks)))
        };
        let mut headers: Vec<(usize, f64)> = Vec::new();
        // A page step that starts again offers some headers twice; only the first time is their first load.
        for skipped in 0..2 * Page::new(relation.page(index)).map_or(0, Page::lines) {
            progress.check()?;
            let runs: Option<Vec<_>> = (0..RUNS_A_HEADER).map(|_| time(skipped)).collect();
            let Some(runs) = runs else { break };
            let (offsets, nanos): (Vec<usize>, Vec<f64>) = runs.into_iter().unzip();
            if headers.iter().all(|&(offset, _)| offset != offsets[0]) {
                headers.push((offsets[0], median(&nanos).max(0.0)));
            }
        }
        Ok(headers)
    }
}

/// The ticks of loads from random lines of `area`, which is first read through, or else flushed.
fn loads_from(clock: LoadClock, area: &[u8], flushed: bool) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..4 {
        std::hint::black_box(area.iter().step_by(CACHE_LINE).fold(0, |seen, byte| seen ^ byte));
    }
    let load = |_| {
        let line = &area[rng.usize(..area.len())..][..1];
        if flushed {
            clock.flush(line);
        }
        clock.time(&line[0])
    };
    (0..CALIBRATION_LOADS).map(load).collect()
}

/// The mean of the middle half. Some clocks move in steps of 10 ns, which a median cannot see between.
fn typical(ticks: &[u32]) -> f64 {
    let mut sorted = ticks.to_vec();
    sorted.sort_unstable();
    let middle = &sorted[sorted.len() / 4..sorted.len() * 3 / 4];
    middle.iter().map(|&ticks| f64::from(ticks)).sum::<f64>() / middle.len() as f64
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Histogram {
    /// For each of [`Level::ALL`].
    pub counts: [u64; 4],
    pub total_nanos: f64,
}

impl Histogram {
    pub fn loads(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// `None` if the scan read no header.
    pub fn mean_nanos(&self) -> Option<f64> {
        (self.loads() > 0).then(|| (self.total_nanos / self.loads() as f64).max(0.0))
    }

    /// How many of `cells` each level takes.
    pub fn portions(&self, cells: u64) -> [u64; 4] {
        let loads = self.loads().max(1);
        let up_to = |level| (self.counts[..level].iter().sum::<u64>() * cells + loads / 2) / loads;
        std::array::from_fn(|level| up_to(level + 1) - up_to(level))
    }
}
