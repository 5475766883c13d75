//! An iterator over the bitmap that all workers share.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

pub(super) struct SharedIterator {
    /// A sleeping lock, like the lightweight lock in `tbm_shared_iterate`.
    lock: Mutex<()>,
    /// Written under the lock. Atomic so that the lead can be measured without it.
    handed_out: AtomicU32,
    entries: u32,
}

impl SharedIterator {
    pub fn new(entries: u32) -> Self {
        Self { lock: Mutex::new(()), handed_out: AtomicU32::new(0), entries }
    }

    /// Hands out the next entry, and calls `locked` with it before releasing the lock.
    pub fn next(&self, locked: impl FnOnce(u32)) -> Option<u32> {
        let _guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = Some(self.position()).filter(|&entry| entry < self.entries)?;
        self.handed_out.store(entry + 1, SeqCst);
        locked(entry);
        Some(entry)
    }

    /// How many entries have been handed out.
    pub fn position(&self) -> u32 {
        self.handed_out.load(SeqCst)
    }
}
