//! A bitmap scan's events, and its state after any number of them.
//!
//! The state is kept at every 512th event, so that finding the one at any step replays few.

use std::sync::Arc;
use std::time::Duration;

use super::block_states::{BlockHistory, BlockState};
use super::reads::{ReadSpan, Reads};
use super::run_state::RunState;
use crate::capture::run::Subject;
use crate::heap::BlockNumber;
use crate::run::{EventLog, LogPosition, Record};
use crate::scan::io::{BlockList, Entry, Settings};

const EVENTS_PER_CHECKPOINT: usize = 512;

#[derive(Clone)]
struct Checkpoint {
    state: RunState,
    /// Where the next event lies.
    position: LogPosition,
}

pub struct Timeline {
    eic: u16,
    events: EventLog,
    checkpoints: Vec<Checkpoint>,
    head: Checkpoint,
    /// The first event's time by the run's clock.
    origin: u64,
    blocks: BlockHistory,
    reads: Reads,
    /// The steps at which something went wrong, rising.
    faults: Vec<u32>,
}

impl Timeline {
    pub fn new(settings: Settings, blocks: Arc<BlockList>) -> Self {
        Self::starting_at(RunState::new(settings), settings.eic, blocks)
    }

    /// A real server's scan, whose blocks become known as it goes.
    pub fn captured(subject: &Subject) -> Self {
        Self::starting_at(RunState::captured(subject), subject.model.eic, Arc::default())
    }

    fn starting_at(state: RunState, eic: u16, blocks: Arc<BlockList>) -> Self {
        let head = Checkpoint { state, position: LogPosition::default() };
        let reads = Reads::new(&blocks);
        let (checkpoints, blocks) = (vec![head.clone()], BlockHistory::new(blocks));
        let (events, faults) = (EventLog::default(), Vec::new());
        Self { eic, events, checkpoints, head, origin: 0, blocks, reads, faults }
    }

    pub fn blocks(&self) -> &BlockList {
        &self.blocks.blocks
    }

    /// Lists more blocks, which must come before any event names them.
    pub fn add_blocks(&mut self, more: Vec<Entry>) {
        self.blocks.add(more).into_iter().for_each(|run| self.reads.insert(run));
    }

    pub fn extend(&mut self, events: &EventLog) {
        self.events.append(events);
        while let Some(record) = self.events.read(&mut self.head.position) {
            if self.steps() == 0 {
                self.origin = record.nanos;
            }
            let record = self.retimed(record, self.head());
            let state = &mut self.head.state;
            state.apply(&record);
            self.blocks.note(&record, state);
            self.reads.note(&record, state, &self.blocks.blocks);
            self.faults.extend(record.event.is_fault(self.eic).then_some(state.step as u32));
            if state.step.is_multiple_of(EVENTS_PER_CHECKPOINT) {
                self.checkpoints.push(self.head.clone());
            }
        }
    }

    /// Counts the record's time from the first event, and from no earlier than the state `before`
    /// it: a worker can be preempted between taking its number and reading the clock.
    fn retimed(&self, record: Record, before: &RunState) -> Record {
        Record { nanos: record.nanos.saturating_sub(self.origin).max(before.nanos), ..record }
    }

    /// The state after all events so far.
    pub fn head(&self) -> &RunState {
        &self.head.state
    }

    pub fn steps(&self) -> usize {
        self.head().step
    }

    pub fn faults(&self) -> &[u32] {
        &self.faults
    }

    pub fn cursor_at(&self, step: usize) -> Cursor<'_> {
        let mut cursor = self.start_of(step / EVENTS_PER_CHECKPOINT);
        while cursor.state.step < step && cursor.next().is_some() {}
        cursor
    }

    fn start_of(&self, checkpoint: usize) -> Cursor<'_> {
        let Checkpoint { state, position } = self.checkpoints[checkpoint].clone();
        Cursor { timeline: self, state, position }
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
        self.blocks.state(state, entry)
    }

    /// The reads that may have been under way between two steps, after the first one's number.
    pub fn reads_between(&self, first: usize, last: usize) -> (usize, &[ReadSpan]) {
        self.reads.between(first, last)
    }

    pub fn was_advised(&self, state: &RunState, block: BlockNumber) -> bool {
        self.blocks.was_advised(state, block)
    }
}

/// Yields the events after `state`, and keeps that in step. Their times never fall.
pub struct Cursor<'a> {
    timeline: &'a Timeline,
    pub state: RunState,
    position: LogPosition,
}

impl Cursor<'_> {
    pub fn next_before(&mut self, limit: u64) -> Option<Record> {
        let mut position = self.position;
        let record = self.timeline.retimed(self.timeline.events.read(&mut position)?, &self.state);
        let record = Some(record).filter(|record| record.nanos < limit)?;
        self.state.apply(&record);
        self.position = position;
        Some(record)
    }

    /// Passes over events until at most two checkpoints lie before the time or the step,
    /// whichever comes first. This bounds the work of drawing a long span of time.
    pub fn leap_toward(&mut self, nanos: u64, step: usize) {
        let is_before = |it: &Checkpoint| it.state.nanos < nanos && it.state.step <= step;
        let checkpoint = self.timeline.checkpoints.partition_point(is_before).saturating_sub(2);
        if checkpoint * EVENTS_PER_CHECKPOINT > self.state.step {
            *self = self.timeline.start_of(checkpoint);
        }
    }
}

impl Iterator for Cursor<'_> {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        self.next_before(u64::MAX)
    }
}
