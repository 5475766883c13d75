//! `prefetch_pages` and `prefetch_target`, under one spinlock.
//!
//! As in PostgreSQL, a worker first looks without the lock whether there is anything to do, and
//! looks again once it holds it.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};

use super::{Event, Settings};
use crate::scan::Probe;

/// PostgreSQL's `DEFAULT_SPINS_PER_DELAY`.
const SPINS_BEFORE_YIELDING: u32 = 100;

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

    /// Returns false if `prefetch_pages` was already 0.
    pub fn decrement(&self, probe: &mut impl Probe<Event>) -> bool {
        self.change_pages(|| self.pages() > 0, -1, Event::Decrement, probe)
    }

    /// Returns false if `prefetch_pages` had already reached the target.
    pub fn increment(&self, probe: &mut impl Probe<Event>) -> bool {
        self.change_pages(|| self.is_below_target(), 1, Event::Increment, probe)
    }

    /// For each page with a visible row: -1, 0, 1, 2, 4, and from half the maximum straight to it.
    pub fn ramp(&self, probe: &mut impl Probe<Event>) {
        self.raise_target(probe, |target| match target {
            _ if target >= self.maximum / 2 => self.maximum,
            1.. => target * 2,
            _ => target + 1,
        });
    }

    /// For each row returned, and for each page with no visible row.
    pub fn bump(&self, probe: &mut impl Probe<Event>) {
        self.raise_target(probe, |target| target + 1);
    }

    fn change_pages(
        &self,
        allowed: impl Fn() -> bool,
        by: i32,
        event: Event,
        probe: &mut impl Probe<Event>,
    ) -> bool {
        let _guard = self.lock();
        let allowed = allowed();
        if allowed {
            self.pages.store(self.pages() + by, Relaxed);
            probe.emit(event);
        }
        allowed
    }

    fn raise_target(&self, probe: &mut impl Probe<Event>, raised: impl Fn(i32) -> i32) {
        if self.target() < self.maximum {
            let _guard = self.lock();
            if self.target() < self.maximum {
                self.target.store(raised(self.target()), Relaxed);
                probe.emit(Event::Target(self.target()));
            }
        }
    }

    fn lock(&self) -> Guard<'_> {
        let mut spins = 0;
        while self.locked.load(Relaxed) || self.locked.swap(true, Acquire) {
            if spins < SPINS_BEFORE_YIELDING {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        Guard(&self.locked)
    }
}
