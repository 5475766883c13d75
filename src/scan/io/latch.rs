//! How one worker wakes another, on real threads and under a seeded schedule alike.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

#[derive(Default)]
#[repr(align(128))]
pub(super) struct Latch {
    is_set: AtomicBool,
    owner: OnceLock<Thread>,
}

impl Latch {
    /// Makes this thread the one that [`Self::set`] wakes.
    pub fn own(&self) {
        let _ = self.owner.set(thread::current());
    }

    pub fn set(&self) {
        self.is_set.store(true, SeqCst);
        self.owner.get().into_iter().for_each(Thread::unpark);
    }

    /// Resets the latch, and returns whether it was set.
    pub fn take(&self) -> bool {
        self.is_set.swap(false, SeqCst)
    }

    /// As [`Self::take`], but first sleeps for up to `limit` if it is not set.
    pub fn wait(&self, limit: Duration) -> bool {
        self.take() || {
            thread::park_timeout(limit);
            self.take()
        }
    }
}
