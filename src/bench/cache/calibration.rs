//! Telling a cached line from an absent one by a load's time, and the controls that check it.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::LINE_BYTES;
use crate::bench::stats::median;
use crate::machine::load_clock::LoadClock;

const LOADS: usize = 1024;
/// The least share of read lines that must seem cached, and the most of flushed ones that may.
const MIN_READ_CACHED: f64 = 0.9;
const MAX_FALSE_CACHED: f64 = 0.05;

/// What one run of measurements rests on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Calibration {
    /// How much longer a load from memory takes than a hit.
    pub memory_nanos: f64,
    /// A load that takes this much longer than a hit, or more, found its line absent.
    pub edge_nanos: f64,
    /// The share of lines that seemed cached after the scan had read them.
    pub read_cached: f64,
    /// The share of lines that seemed cached when flushed and not scanned.
    pub false_cached: f64,
}

impl Calibration {
    pub(super) fn checked(self) -> Result<Self> {
        ensure!(
            self.read_cached >= MIN_READ_CACHED && self.false_cached <= MAX_FALSE_CACHED,
            "this clock cannot tell the caches from memory: {}; try a quieter machine",
            self.controls()
        );
        Ok(self)
    }

    pub fn controls(&self) -> String {
        let [read, flushed] = [self.read_cached, self.false_cached].map(|share| share * 100.0);
        format!("{read:.0}% of read lines seemed cached, and {flushed:.0}% of flushed ones")
    }

    pub fn text(&self) -> String {
        format!(
            "memory takes {:.0} ns longer than a hit, and a line counts as absent from {:.0} ns; {}",
            self.memory_nanos,
            self.edge_nanos,
            self.controls()
        )
    }
}

/// What the clock's ticks mean on this machine now.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub nanos_per_tick: f64,
    hit_ticks: f64,
    memory_ticks: f64,
}

impl Scale {
    /// Times loads from random lines of `page`: once flushed, and once more at once.
    pub fn measure(clock: LoadClock, page: &[u8]) -> Self {
        let (start, first_tick) = (Instant::now(), clock.ticks());
        let mut rng = fastrand::Rng::with_seed(0);
        let pair = |_| {
            let at = rng.usize(..page.len() / LINE_BYTES) * LINE_BYTES;
            clock.flush([page]);
            (f64::from(clock.time(&page[at])), f64::from(clock.time(&page[at])))
        };
        let (misses, hits): (Vec<f64>, Vec<f64>) = (0..LOADS).map(pair).unzip();
        let ticks = clock.ticks().wrapping_sub(first_tick).max(1);
        let nanos_per_tick = start.elapsed().as_nanos() as f64 / ticks as f64;
        Self { nanos_per_tick, hit_ticks: median(&hits), memory_ticks: median(&misses) }
    }

    /// How much longer than a hit a load took.
    pub fn nanos(&self, ticks: f64) -> f64 {
        ((ticks - self.hit_ticks) * self.nanos_per_tick).max(0.0)
    }

    /// Halfway to memory lies above a hit in the last-level cache, and below the quickest miss.
    fn edge_ticks(&self) -> f64 {
        self.hit_ticks.midpoint(self.memory_ticks)
    }

    /// The longest that a load is believed to have waited for memory.
    pub fn longest_miss_nanos(&self) -> f64 {
        4.0 * self.nanos(self.memory_ticks)
    }

    pub fn is_absent(&self, ticks: f64) -> bool {
        ticks > self.edge_ticks()
    }

    pub fn calibration(&self, read_cached: f64, false_cached: f64) -> Calibration {
        let [memory_nanos, edge_nanos] =
            [self.memory_ticks, self.edge_ticks()].map(|ticks| self.nanos(ticks));
        Calibration { memory_nanos, edge_nanos, read_cached, false_cached }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_needs_both_controls() {
        let passes = |read_cached, false_cached| {
            Calibration { read_cached, false_cached, ..Calibration::default() }.checked().is_ok()
        };
        assert!(passes(0.9, 0.05) && passes(1.0, 0.0));
        assert!(!passes(0.89, 0.0) && !passes(1.0, 0.06) && !passes(f64::NAN, 0.0));
    }
}
