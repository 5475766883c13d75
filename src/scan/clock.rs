//! The time since a run began.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub enum Clock {
    Real(Instant),
    /// In nanoseconds. It moves only when it is told to.
    Simulated(AtomicU64),
}

impl Clock {
    pub fn real() -> Self {
        Self::Real(Instant::now())
    }

    pub fn simulated() -> Self {
        Self::Simulated(AtomicU64::new(0))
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
