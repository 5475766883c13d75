//! A probe that times some of a scan's first loads of tuple headers, and ignores all events.

use super::Event;
use crate::heap::{Page, Tuple};
use crate::machine::timed_load::LoadClock;
use crate::scan::Probe;

pub struct HeaderTimer {
    clock: LoadClock,
    /// The number of headers to skip before the next one is timed.
    countdown: usize,
    /// The mean of later countdowns. They vary, so as not to alias with the rows per page.
    gap: usize,
    rng: fastrand::Rng,
    pub loads: Vec<TimedLoad>,
}

#[derive(Clone, Copy, Debug)]
pub struct TimedLoad {
    /// The tuple's offset in its page.
    pub offset: u16,
    pub ticks: u32,
    /// The ticks of the same load repeated, an L1 hit: the cost of the timing at that moment.
    pub hit_ticks: u32,
}

impl HeaderTimer {
    /// Times one header in `gap`, on average, and reserves space for `expected` loads.
    pub fn sampling(clock: LoadClock, gap: usize, expected: usize) -> Self {
        let rng = fastrand::Rng::with_seed(0);
        Self { clock, countdown: 0, gap, rng, loads: Vec::with_capacity(expected) }
    }

    /// Times only the header that comes after `skipped` others.
    pub fn single(clock: LoadClock, skipped: usize) -> Self {
        Self { countdown: skipped, ..Self::sampling(clock, usize::MAX / 2, 1) }
    }
}

impl Probe<Event> for HeaderTimer {
    #[inline(always)]
    fn emit(&mut self, _: Event) {}

    #[inline(always)]
    fn is_listening(&self) -> bool {
        false
    }

    #[inline(always)]
    fn pick_header(&mut self, count: usize) -> Option<usize> {
        let picked = (self.countdown < count).then_some(self.countdown);
        self.countdown = self.countdown.saturating_sub(count);
        picked
    }

    #[inline(never)]
    fn load_header(&mut self, page: Page, offset: usize) {
        if let Some(flags) = page.bytes().get(offset + Tuple::T_INFOMASK) {
            let (ticks, hit_ticks) = (self.clock.time(flags), self.clock.time(flags));
            self.loads.push(TimedLoad { offset: offset as u16, ticks, hit_ticks });
        }
        self.countdown = self.rng.usize(self.gap / 2..=self.gap + self.gap / 2);
    }
}
