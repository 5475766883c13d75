//! A probe that stops the scan after one of its steps, and times one load there.

use super::Event;
use crate::machine::load_clock::LoadClock;
use crate::scan::{Probe, Wants};

pub struct Stop<'a> {
    clock: LoadClock,
    steps_left: usize,
    byte: &'a u8,
    /// How long the load took, once the scan has come to the stop.
    pub ticks: Option<u32>,
}

impl<'a> Stop<'a> {
    /// Times a load of `byte` after `step`, counted from 1. At step 0 the scan never stops.
    pub fn after(step: usize, byte: &'a u8, clock: LoadClock) -> Self {
        Self { clock, steps_left: step, byte, ticks: None }
    }
}

impl Probe<Event> for Stop<'_> {
    #[inline(always)]
    fn emit(&mut self, _: Event) {
        self.steps_left = self.steps_left.wrapping_sub(1);
        if self.steps_left == 0 {
            std::hint::cold_path();
            self.ticks = Some(self.clock.time(self.byte));
        }
    }

    #[inline(always)]
    fn emit_also(&mut self, _: Event) {}

    #[inline(always)]
    fn wants(&self) -> Wants {
        Wants::Steps
    }
}
