//! Two models around the real reads: a `shared_buffers` that never evicts, and an optional delay
//! that stands in for slower storage.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::scan::Clock;

const ABSENT: u8 = 0;
const BEING_READ: u8 = 1;
const RESIDENT: u8 = 2;

/// The modelled `shared_buffers`. A finished read adds a block to it; advice does not.
pub(super) struct Pool {
    /// Each entry's state.
    states: Vec<AtomicU8>,
    sleepers: AtomicU32,
    lock: Mutex<()>,
    arrival: Condvar,
}

impl Pool {
    /// Takes, for each entry, whether its block starts in the pool.
    pub fn new(are_resident: impl IntoIterator<Item = bool>) -> Self {
        let state = |is_resident| AtomicU8::new(if is_resident { RESIDENT } else { ABSENT });
        let states = are_resident.into_iter().map(state).collect();
        Self { states, sleepers: 0.into(), lock: Mutex::new(()), arrival: Condvar::new() }
    }

    pub fn is_resident(&self, entry: u32) -> bool {
        self.states[entry as usize].load(SeqCst) == RESIDENT
    }

    /// Returns whether it falls to the caller to read the block. If not, the block is there, or
    /// will be when another worker's read ends.
    pub fn begin_read(&self, entry: u32) -> bool {
        self.states[entry as usize].compare_exchange(ABSENT, BEING_READ, SeqCst, SeqCst).is_ok()
    }

    pub fn end_read(&self, entry: u32) {
        self.states[entry as usize].store(RESIDENT, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            drop(self.lock.lock());
            self.arrival.notify_all();
        }
    }

    /// Sleeps until the block is there, as `WaitIO` does, but for no longer than `limit`.
    pub fn wait_for(&self, entry: u32, limit: Duration) {
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        drop(self.arrival.wait_timeout_while(guard, limit, |()| !self.is_resident(entry)));
        self.sleepers.fetch_sub(1, SeqCst);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_worker_reads_a_block_and_another_sleeps_until_it_is_there() {
        let pool = Pool::new([false]);
        assert!(pool.begin_read(0) && !pool.begin_read(0) && !pool.is_resident(0));
        std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| {
                pool.wait_for(0, Duration::from_secs(60));
                pool.is_resident(0)
            });
            while pool.sleepers.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            pool.end_read(0);
            assert!(sleeper.join().unwrap());
        });
    }
}
