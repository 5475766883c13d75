//! Two models around the real reads: a `shared_buffers` that never evicts, and an optional delay
//! that stands in for slower storage.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use crate::scan::Clock;

/// The modelled `shared_buffers`. As in a server, a block gets its buffer before it is read, and
/// advice gives it none. Each block is handed to one worker, so none waits for another's read.
pub(super) struct Pool {
    has_buffer: Vec<AtomicBool>,
}

impl Pool {
    /// Takes, for each entry, whether its block starts in the pool.
    pub fn new(are_resident: impl IntoIterator<Item = bool>) -> Self {
        Self { has_buffer: are_resident.into_iter().map(AtomicBool::new).collect() }
    }

    pub fn has_buffer(&self, entry: u32) -> bool {
        self.has_buffer[entry as usize].load(Relaxed)
    }

    /// Gives the block a buffer. Returns whether it had none, and so has to be read.
    pub fn register(&self, entry: u32) -> bool {
        !self.has_buffer[entry as usize].swap(true, Relaxed)
    }
}

pub(super) struct ReadDelay {
    delay: Duration,
    /// When each entry is ready, in nanoseconds, once it is asked for. Empty without a delay.
    ready_at: Vec<AtomicU64>,
}

impl ReadDelay {
    pub fn new(entries: u32, delay: Duration) -> Self {
        let length = if delay.is_zero() { 0 } else { entries as usize };
        Self { delay, ready_at: (0..length).map(|_| u64::MAX.into()).collect() }
    }

    /// Starts the entry's delay if nothing has yet, and returns when it ends.
    pub fn ask_for(&self, entry: u32, clock: &Clock) -> Option<Duration> {
        let ready_at = self.ready_at.get(entry as usize)?;
        let if_first = (clock.now() + self.delay).as_nanos() as u64;
        Some(Duration::from_nanos(ready_at.fetch_min(if_first, Relaxed).min(if_first)))
    }
}
