//! A bitmap scan's events, and its state after any number of them.
//!
//! A million blocks make seven million events, so they are packed, at about six bytes each, in
//! stretches. Each stretch keeps the state at its start, from which scrubbing replays it.

use std::time::Duration;

use super::fates::{BlockState, Fates};
use super::recorder::Record;
use super::run_state::RunState;
use crate::scan::bitmap::{Event, Settings};

const EVENTS_A_STRETCH: usize = 512;

/// The nanoseconds since the event before, the worker, and the event.
type Packed = (u64, u8, Event);

struct Stretch {
    start: RunState,
    events: Vec<u8>,
}

pub struct Timeline {
    settings: Settings,
    /// The last is never full.
    stretches: Vec<Stretch>,
    head: RunState,
    /// The first event's time by the run's clock.
    origin: Option<u64>,
    fates: Fates,
    /// The steps at which something went wrong, rising.
    faults: Vec<u32>,
}

impl Timeline {
    pub fn new(settings: Settings, entries: u32) -> Self {
        let head = RunState::new(settings);
        let stretches = vec![Stretch { start: head.clone(), events: Vec::new() }];
        Self {
            settings,
            stretches,
            head,
            origin: None,
            fates: Fates::new(entries),
            faults: Vec::new(),
        }
    }

    pub fn extend(&mut self, records: &[Record]) {
        for &Record { nanos, worker, event } in records {
            // A worker can be preempted between taking its number and reading the clock.
            let nanos =
                nanos.saturating_sub(*self.origin.get_or_insert(nanos)).max(self.head.nanos);
            let packed: Packed = (nanos - self.head.nanos, worker, event);
            let record = Record { nanos, worker, event };
            self.head.apply(&record);
            self.fates.note(&record, &self.head);
            if event.is_fault(self.settings) {
                self.faults.push(self.head.step as u32);
            }
            let last = self.stretches.len() - 1;
            let events = &mut self.stretches[last].events;
            let mut room = [0; 32];
            events.extend(&*postcard::to_slice(&packed, &mut room).expect("an event is smaller"));
            if self.head.step.is_multiple_of(EVENTS_A_STRETCH) {
                // The full stretch keeps a copy of just its size, and the buffer serves the next.
                let mut buffer = std::mem::replace(events, events.clone());
                buffer.clear();
                self.stretches.push(Stretch { start: self.head.clone(), events: buffer });
            }
        }
    }

    /// The state after all events so far.
    pub fn head(&self) -> &RunState {
        &self.head
    }

    pub fn steps(&self) -> usize {
        self.head.step
    }

    pub fn faults(&self) -> &[u32] {
        &self.faults
    }

    pub fn cursor_at(&self, step: usize) -> Cursor<'_> {
        let mut cursor = self.start_of(step / EVENTS_A_STRETCH);
        while cursor.state.step < step && cursor.next().is_some() {}
        cursor
    }

    fn start_of(&self, stretch: usize) -> Cursor<'_> {
        let Stretch { start, events } = &self.stretches[stretch];
        Cursor { timeline: self, state: start.clone(), rest: events }
    }

    pub fn state_at(&self, step: usize) -> RunState {
        self.cursor_at(step).state
    }

    /// The time from the first event to the end of `step`.
    pub fn time_at(&self, step: usize) -> Duration {
        Duration::from_nanos(self.state_at(step).nanos)
    }

    /// How many events came before this time.
    pub fn steps_before(&self, nanos: u64) -> usize {
        let mut cursor = self.start_of(0);
        cursor.leap_toward(nanos, self.steps());
        while cursor.next_before(nanos).is_some() {}
        cursor.state.step
    }

    pub fn block_state(&self, state: &RunState, entry: u32) -> BlockState {
        self.fates.state(state, entry)
    }

    pub fn was_advised(&self, state: &RunState, entry: u32) -> bool {
        self.fates.was_advised(state, entry)
    }
}

/// Yields the events after `state`, and keeps that in step. Their times never fall.
pub struct Cursor<'a> {
    timeline: &'a Timeline,
    pub state: RunState,
    rest: &'a [u8],
}

impl Cursor<'_> {
    pub fn next_before(&mut self, limit: u64) -> Option<Record> {
        let ((gap, worker, event), rest): (Packed, _) =
            postcard::take_from_bytes(self.rest).ok()?;
        let record = Some(Record { nanos: self.state.nanos + gap, worker, event });
        let record = record.filter(|record| record.nanos < limit)?;
        self.state.apply(&record);
        self.rest = match self.state.step % EVENTS_A_STRETCH {
            0 => &self.timeline.stretches[self.state.step / EVENTS_A_STRETCH].events,
            _ => rest,
        };
        Some(record)
    }

    /// Passes over events until at most two stretches of them lie before the time or the step,
    /// whichever comes first. This bounds the work of drawing a long span of time.
    pub fn leap_toward(&mut self, nanos: u64, step: usize) {
        let is_before =
            |stretch: &Stretch| stretch.start.nanos < nanos && stretch.start.step <= step;
        let stretch = self.timeline.stretches.partition_point(is_before).saturating_sub(2);
        if stretch * EVENTS_A_STRETCH > self.state.step {
            *self = self.timeline.start_of(stretch);
        }
    }
}

impl Iterator for Cursor<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        self.next_before(u64::MAX)
    }
}
