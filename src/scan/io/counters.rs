//! `prefetch_pages` and `prefetch_target`, under one spinlock.
//!
//! As in PostgreSQL, a worker first looks without the lock whether there is anything to do, and
//! looks again once it holds it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::time::Duration;

use super::instrument::Instrumentation;
use super::{Event, Lock, Settings};
use crate::scan::Probe;

/// `MAX_SPINS_PER_DELAY`, on which a server with several cores settles.
const SPINS_BEFORE_SLEEPING: u32 = 1000;
/// `MIN_DELAY_USEC`. So long a wait means that the holder has lost its core.
const SLEEP: Duration = Duration::from_millis(1);

#[repr(align(128))]
pub(super) struct Counters {
    locked: AtomicBool,
    pages: AtomicI32,
    target: AtomicI32,
    maximum: i32,
}

/// Unlocks when dropped, so that a panic leaves nobody spinning.
struct Guard<'a>(&'a AtomicBool);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.store(false, Release);
    }
}

impl Counters {
    pub fn new(settings: Settings) -> Self {
        Self {
            locked: AtomicBool::new(false),
            pages: AtomicI32::new(0),
            target: AtomicI32::new(settings.initial_target()),
            maximum: settings.eic.into(),
        }
    }

    pub fn pages(&self) -> i32 {
        self.pages.load(Relaxed)
    }

    pub fn target(&self) -> i32 {
        self.target.load(Relaxed)
    }

    pub fn is_below_target(&self) -> bool {
        self.pages() < self.target()
    }

    pub fn can_raise_target(&self) -> bool {
        self.target() < self.maximum
    }

    /// Returns false if `prefetch_pages` was already 0.
    pub fn decrement(&self, instrument: &mut Instrumentation<impl Probe<Event>>) -> bool {
        self.change_pages(|| self.pages() > 0, -1, Event::Decrement, instrument)
    }

    /// Returns false if `prefetch_pages` had already reached the target.
    pub fn increment(&self, instrument: &mut Instrumentation<impl Probe<Event>>) -> bool {
        self.change_pages(|| self.is_below_target(), 1, Event::Increment, instrument)
    }

    /// Raises the target for a page: -1, 0, 1, 2, 4, and from half the maximum straight to it.
    pub fn ramp(&self, instrument: &mut Instrumentation<impl Probe<Event>>) {
        self.raise_target(instrument, |target| match target {
            _ if target >= self.maximum / 2 => self.maximum,
            1.. => target * 2,
            _ => target + 1,
        });
    }

    /// Raises the target by one, for a row.
    pub fn bump(&self, instrument: &mut Instrumentation<impl Probe<Event>>) {
        self.raise_target(instrument, |target| target + 1);
    }

    fn change_pages(
        &self,
        allowed: impl Fn() -> bool,
        by: i32,
        event: Event,
        instrument: &mut Instrumentation<impl Probe<Event>>,
    ) -> bool {
        let _guard = self.lock(instrument);
        let allowed = allowed();
        if allowed {
            self.pages.store(self.pages() + by, Relaxed);
            instrument.emit(event);
        }
        allowed
    }

    fn raise_target(
        &self,
        instrument: &mut Instrumentation<impl Probe<Event>>,
        raised: impl Fn(i32) -> i32,
    ) {
        if self.can_raise_target() {
            let _guard = self.lock(instrument);
            if self.can_raise_target() {
                self.target.store(raised(self.target()), Relaxed);
                instrument.emit(Event::Target(self.target()));
            }
        }
    }

    fn lock(&self, instrument: &mut Instrumentation<impl Probe<Event>>) -> Guard<'_> {
        let is_held = || self.locked.load(Relaxed) || self.locked.swap(true, Acquire);
        if is_held() {
            instrument.contend(Lock::Counters);
            for spin in (1..=SPINS_BEFORE_SLEEPING).cycle().take_while(|_| is_held()) {
                std::hint::spin_loop();
                if spin == SPINS_BEFORE_SLEEPING {
                    std::thread::sleep(SLEEP);
                }
            }
            let guard = Guard(&self.locked);
            instrument.resume();
            return guard;
        }
        Guard(&self.locked)
    }
}
