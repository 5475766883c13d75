//! What watches one worker: its probe, and an account of where its time goes.

use std::time::Duration;

use super::{Event, Lock};
use crate::scan::{Clock, Probe};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Work {
    Reading,
    Advising,
    Spinning,
    Sleeping,
    /// Any other work.
    Processing,
}

impl Work {
    pub const ALL: [Self; 5] =
        [Self::Reading, Self::Advising, Self::Spinning, Self::Sleeping, Self::Processing];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub(super) struct Instrumentation<'a, P> {
    probe: P,
    clock: &'a Clock,
    pub doing: Work,
    since: Duration,
    /// The time spent on each kind of [`Work`].
    pub spent: [Duration; 5],
}

impl<'a, P: Probe<Event>> Instrumentation<'a, P> {
    pub fn new(probe: P, clock: &'a Clock) -> Self {
        let (since, spent) = Default::default();
        Self { probe, clock, doing: Work::Processing, since, spent }
    }

    pub fn start(&mut self, time: Duration) {
        self.since = time;
    }

    #[inline(always)]
    pub fn emit(&mut self, event: Event) {
        self.probe.emit(event);
    }

    /// Charges the time since the last change to what was being done.
    pub fn begin(&mut self, work: Work) {
        let now = self.clock.now();
        self.spent[self.doing as usize] += now - self.since;
        (self.doing, self.since) = (work, now);
    }

    /// Called only once a lock has been found held, so that a free one costs no clock reading.
    pub fn contend(&mut self, lock: Lock) {
        self.emit(Event::Contend(lock));
        self.begin(if lock == Lock::Counters { Work::Spinning } else { Work::Sleeping });
    }

    pub fn resume(&mut self) {
        self.begin(Work::Processing);
        self.emit(Event::Resume);
    }
}
