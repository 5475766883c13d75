//! How long a scan waits for tuple headers, from timed loads.
//!
//! A timed load stands between fences. They stop the CPU from starting it early or overlapping it
//! with others, and give prefetches that are under way more time. So the figure says where the
//! line was when its turn came, not what it cost an undisturbed scan. Few loads are timed, and
//! never in a run whose own time is reported.

mod scans;

use std::time::Instant;

pub use scans::Histogram;

use crate::machine::cpu::CacheLine;
use crate::machine::timed_load::LoadClock;
use crate::machine::{host, memory};
use crate::scan::seq::TimedLoad;

pub const DISTURBANCE: &str = "Fences around a timed load stop it from overlapping with others, and \
     give prefetches extra time. So this shows where a header was when its turn came, not what it \
     cost an untimed scan.";

/// A neighbour that shares the core can only slow a load, so the quickest of the tries is kept.
const CALIBRATION_TRIES: usize = 16;
const CALIBRATION_LOADS: usize = 400;

/// What a load's time resembles. A line that was still on its way counts by the wait that was left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    #[strum(serialize = "L1/L2")]
    Near,
    #[strum(serialize = "L3")]
    L3,
    Memory,
    Slower,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::Near, Self::L3, Self::Memory, Self::Slower];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// This machine's latencies, by the same timed loads. All are nanoseconds beyond an L1 hit.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub nanos_per_tick: f64,
    pub l2: f64,
    pub l3: f64,
    pub memory: f64,
    /// The upper ends of the first three levels.
    pub edges: [f64; 3],
    /// The share of the calibration's loads from L2, L3 and memory that those edges class rightly.
    pub recognized: [f64; 3],
}

impl Scale {
    /// Measures the latencies. It also returns the clock, which later loads must be timed with.
    pub fn calibrate() -> Result<(Self, LoadClock), String> {
        let clock = LoadClock::new()?;
        let (start, first_tick) = (Instant::now(), clock.ticks());
        let [_, l2, l3] = host::cache_sizes().map(|size| size.map(|size| size as usize));
        let l2 = l2.unwrap_or(512 << 10);
        // Each is well inside its own cache, and mostly outside the one before.
        let (in_l2, in_l3) = (l2 / 3, (l2 * 6).min(l3.map_or(usize::MAX, |l3| l3 / 2)).max(l2 * 2));
        let mut area = memory::private_area(in_l3, true).map_err(|error| error.to_string())?;
        area.fill(1);
        let mut tries: [Vec<_>; 3] = Default::default();
        for _ in 0..CALIBRATION_TRIES {
            for (tries, (size, flushed)) in
                tries.iter_mut().zip([(in_l2, false), (in_l3, false), (in_l3, true)])
            {
                tries.push(loads_from(clock, &area[..size], flushed));
            }
        }
        let nanos_per_tick =
            start.elapsed().as_nanos() as f64 / (clock.ticks() - first_tick) as f64;

        let all = tries.concat().concat();
        let known = tries.map(|tries| {
            let tries = tries.iter().map(|loads| nanos(loads, nanos_per_tick));
            tries
                .min_by(|a, b| typical(a.clone()).total_cmp(&typical(b.clone())))
                .unwrap_or_default()
        });
        let [l2, l3, memory] = known.each_ref().map(|loads| typical(loads.clone()).max(0.0));
        if memory <= 2.0 * l3.max(l2) {
            return Err(
                "timed loads cannot tell the caches from memory here; try bare metal".into()
            );
        }
        let edges = [l2.midpoint(l3), l3.midpoint(memory), 2.0 * memory];
        let mut scale =
            Self { nanos_per_tick, l2, l3, memory, edges, recognized: [0.0; 3] }.allowing_for(&all);
        scale.recognized = std::array::from_fn(|level| {
            let right =
                known[level].iter().filter(|&&nanos| scale.level(nanos) == Level::ALL[level]);
            right.count() as f64 / CALIBRATION_LOADS as f64
        });
        Ok((scale, clock))
    }

    /// Raises the first edge above what the timing's own jitter added to these loads.
    fn allowing_for(mut self, loads: &[TimedLoad]) -> Self {
        let hits: Vec<_> =
            loads.iter().map(|&load| TimedLoad { ticks: load.hit_ticks, ..load }).collect();
        let mut jitter = nanos(&hits, self.nanos_per_tick);
        jitter.sort_by(f64::total_cmp);
        // Half a tick more, so that rounding cannot put an equal time on the other side.
        let max = jitter.get(jitter.len() * 99 / 100).unwrap_or(&0.0) + self.nanos_per_tick / 2.0;
        self.edges[0] = self.edges[0].max(self.l2 + max).min(self.edges[1]);
        self
    }

    pub fn level(&self, nanos: f64) -> Level {
        Level::ALL[self.edges.iter().filter(|&&edge| nanos > edge).count()]
    }

    pub fn text(&self) -> String {
        let Self { l2, l3, memory, .. } = self;
        let [first, second, third] = self.recognized.map(|share| (share * 100.0).round());
        format!(
            "beyond an L1 hit, L2 takes {l2:.0} ns here, L3 {l3:.0} ns and memory {memory:.0} ns; \
             {first}%, {second}% and {third}% of known loads from those are classed rightly"
        )
    }
}

/// Each load's time beyond an L1 hit. Slightly negative where the clock's coarse steps fell short.
fn nanos(loads: &[TimedLoad], nanos_per_tick: f64) -> Vec<f64> {
    let hit = typical(loads.iter().map(|load| load.hit_ticks.into()).collect());
    loads.iter().map(|load| (f64::from(load.ticks) - hit) * nanos_per_tick).collect()
}

/// Loads from random lines of `area`, which is first read through, or else flushed.
fn loads_from(clock: LoadClock, area: &[u8], flushed: bool) -> Vec<TimedLoad> {
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..4 {
        std::hint::black_box(
            area.iter().step_by(CacheLine::Standard.bytes()).fold(0, |seen, byte| seen ^ byte),
        );
    }
    let load = |_| {
        let at = rng.usize(..area.len() / 4096 * 4096);
        // A scan has just used the same 4 KiB, so its address needs no translating. Nor does this one.
        clock.time(&area[at ^ 2048]);
        if flushed {
            clock.flush(&area[at..=at]);
        }
        TimedLoad { offset: 0, ticks: clock.time(&area[at]), hit_ticks: clock.time(&area[at]) }
    };
    (0..CALIBRATION_LOADS).map(load).collect()
}

/// The mean of all but the extremes. Some clocks move in steps of 10 ns, which a median cannot
/// see between.
fn typical(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let middle = &values[values.len() / 20..values.len() - values.len() / 20];
    middle.iter().sum::<f64>() / middle.len() as f64
}
