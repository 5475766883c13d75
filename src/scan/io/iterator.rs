//! An iterator over the blocks that all workers share.

use std::sync::atomic::{AtomicU32, Ordering::Acquire, Ordering::Release};
use std::sync::{Mutex, PoisonError, TryLockError};

use super::instrument::Instrumentation;
use super::{Event, Lock};
use crate::scan::Probe;

/// A shared iterator, aligned so that it shares no cache line with the other or the counters.
#[repr(align(128))]
pub(super) struct SharedIterator {
    /// A sleeping lock, like the lightweight lock in `tbm_shared_iterate`.
    lock: Mutex<()>,
    /// The entries handed out. It is written under the lock, and read without it for the lead.
    handed_out: AtomicU32,
    pub entries: u32,
}

impl SharedIterator {
    pub fn new(entries: u32) -> Self {
        Self { lock: Mutex::new(()), handed_out: AtomicU32::new(0), entries }
    }

    /// Hands out the next entry. Its event is made and emitted before the lock is released.
    pub fn next(
        &self,
        instrument: &mut Instrumentation<impl Probe<Event>>,
        event: impl FnOnce(u32) -> Event,
    ) -> Option<u32> {
        let _guard = match self.lock.try_lock() {
            Ok(guard) => guard,
            // The lock's last holder panicked, and all workers are about to stop.
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => {
                instrument.contend(Lock::Iterator);
                let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
                instrument.resume();
                guard
            }
        };
        let entry = Some(self.position()).filter(|&entry| entry < self.entries)?;
        instrument.emit(event(entry));
        self.handed_out.store(entry + 1, Release);
        Some(entry)
    }

    /// Counts an entry that a sequential scan took from its chunk.
    pub fn count_one(&self) {
        self.handed_out.fetch_add(1, Release);
    }

    /// How many entries have been handed out.
    pub fn position(&self) -> u32 {
        self.handed_out.load(Acquire)
    }
}
