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
    /// 0 while it is not known.
    total: AtomicU64,
    cancelled: Arc<AtomicBool>,
}

impl Progress {
    /// Called by the job between units of work.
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

    /// The job may revise this as it goes.
    pub fn set_total(&self, total: u64) {
        self.total.store(total, Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }

    /// For a part of the job that counts in other units. It is cancelled with the whole.
    pub fn silenced(&self) -> Self {
        Self { cancelled: Arc::clone(&self.cancelled), ..Self::default() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }
}
