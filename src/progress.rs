//! A long job's link to whoever waits for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The job was asked to stop, and did.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Cancelled;

/// How far a job has come, and whether it is still wanted.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    /// The units of work in the whole job, or 0 while that is not known.
    total: AtomicU64,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// Records the units `done`, and fails if the job is cancelled. The job calls it between units.
    pub fn report(&self, done: u64) -> Result<(), Cancelled> {
        self.done.store(done, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Sets the total, which the job may revise as it goes.
    pub fn set_total(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    /// A separate counter for a part of the job that has other units. It shares the cancellation.
    pub fn subtask(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), ..Self::default() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
