//! The time since a run began.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub enum Clock {
    Real(Instant),
    /// A virtual clock in nanoseconds, which moves only when it is told to.
    Simulated(AtomicU64),
}

impl Clock {
    /// A seeded schedule runs on a virtual clock, and real threads on the real one.
    pub fn for_seed(seed: Option<u64>) -> Self {
        seed.map_or_else(|| Self::Real(Instant::now()), |_| Self::Simulated(AtomicU64::new(0)))
    }

    pub fn now(&self) -> Duration {
        match self {
            Self::Real(start) => start.elapsed(),
            Self::Simulated(nanos) => Duration::from_nanos(nanos.load(Relaxed)),
        }
    }

    pub(super) fn advance_to(&self, time: Duration) {
        if let Self::Simulated(nanos) = self {
            nanos.store(time.as_nanos() as u64, Relaxed);
        }
    }
}

/// Where a run's times, and the order of its workers' steps, come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Provenance {
    Measured,
    Simulated,
    /// Observed in a real server.
    Captured,
}
