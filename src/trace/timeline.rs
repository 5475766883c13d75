//! A parallel run's events, and its state after any number of them.

use std::time::Duration;

use crate::scan::bitmap::{Event, Settings};

/// Scrubbing replays at most this many events, from the nearest saved state.
const CHECKPOINT_EVERY: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<E = Event> {
    pub nanos: u64,
    /// 0 is the leader.
    pub worker: u8,
    pub event: E,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    /// Not started, or finished.
    #[default]
    Idle,
    /// At an iterator or the counters.
    Locking,
    Advising,
    Reading,
    Processing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub activity: Activity,
    /// The claimed entry, and whether its block has arrived.
    pub holds: Option<(u32, bool)>,
    /// The entry that it last took from the prefetch iterator.
    pub pulled: u32,
    pub claims: u32,
    pub advice_calls: u32,
    pub late_advice_calls: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunState {
    /// Events applied so far.
    pub step: usize,
    /// The positions of the main and the prefetch iterator.
    pub claimed: u32,
    pub pulled: u32,
    pub prefetch_pages: i32,
    pub prefetch_target: i32,
    pub lanes: Vec<Lane>,
}

impl RunState {
    /// How far the prefetch iterator really is ahead; negative when it is behind.
    pub fn lead(&self) -> i64 {
        i64::from(self.pulled) - i64::from(self.claimed)
    }

    pub fn apply(&mut self, record: &Record) {
        self.step += 1;
        let lane = &mut self.lanes[usize::from(record.worker)];
        lane.activity = match record.event {
            Event::Claim { entry } => {
                self.claimed = entry + 1;
                lane.holds = Some((entry, false));
                lane.claims += 1;
                Activity::Locking
            }
            Event::Decrement => {
                self.prefetch_pages -= 1;
                Activity::Locking
            }
            Event::CatchUp { entry } => {
                self.pulled = entry + 1;
                Activity::Locking
            }
            Event::Read => Activity::Reading,
            Event::Found { .. } => {
                lane.holds = lane.holds.map(|(entry, _)| (entry, true));
                Activity::Processing
            }
            Event::Target(target) => {
                self.prefetch_target = target;
                lane.activity
            }
            Event::Increment => {
                self.prefetch_pages += 1;
                lane.activity
            }
            Event::Pull { entry } => {
                self.pulled = entry + 1;
                lane.pulled = entry;
                Activity::Advising
            }
            Event::Advised { late, .. } => {
                lane.advice_calls += 1;
                lane.late_advice_calls += u32::from(late);
                Activity::Processing
            }
            Event::Resident { .. } => Activity::Processing,
            Event::Exit => {
                lane.holds = None;
                Activity::Idle
            }
        };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockState {
    Ahead,
    Advised,
    Reading,
    Done,
    /// Done, and it had no visible row.
    Empty,
    AdvisedLate,
}

/// What will have happened to an entry by the end of the recording.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// The step that advised it, or 0.
    advised_at: u32,
    late: bool,
    empty: bool,
}

pub struct Timeline {
    records: Vec<Record>,
    marks: Vec<Marks>,
    checkpoints: Vec<RunState>,
    head: RunState,
}

impl Timeline {
    pub fn new(settings: Settings, entries: u32) -> Self {
        let head = RunState {
            step: 0,
            claimed: 0,
            pulled: 0,
            prefetch_pages: 0,
            prefetch_target: settings.initial_target(),
            lanes: vec![Lane::default(); settings.participants()],
        };
        Self {
            records: Vec::new(),
            marks: vec![Marks::default(); entries as usize],
            checkpoints: vec![head.clone()],
            head,
        }
    }

    pub fn extend(&mut self, records: &[Record]) {
        for record in records {
            self.head.apply(record);
            match (record.event, self.head.lanes[usize::from(record.worker)].holds) {
                (Event::Advised { entry, late }, _) => {
                    let marks = &mut self.marks[entry as usize];
                    (marks.advised_at, marks.late) = (self.head.step as u32, late);
                }
                (Event::Found { visible: 0 }, Some((entry, _))) => {
                    self.marks[entry as usize].empty = true
                }
                _ => {}
            }
            // A worker can be preempted between taking its number and reading the clock.
            let nanos =
                self.records.last().map_or(record.nanos, |last| last.nanos.max(record.nanos));
            self.records.push(Record { nanos, ..*record });
            if self.head.step.is_multiple_of(CHECKPOINT_EVERY) {
                self.checkpoints.push(self.head.clone());
            }
        }
    }

    /// In order, with times that never fall.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn head(&self) -> &RunState {
        &self.head
    }

    /// The time from the first event to the end of `step`.
    pub fn time_at(&self, step: usize) -> Duration {
        match &self.records[..step] {
            [first, .., last] => Duration::from_nanos(last.nanos - first.nanos),
            _ => Duration::ZERO,
        }
    }

    pub fn state_at(&self, step: usize) -> RunState {
        let mut state = self.checkpoints[step / CHECKPOINT_EVERY].clone();
        self.records[state.step..step].iter().for_each(|record| state.apply(record));
        state
    }

    pub fn was_advised(&self, state: &RunState, entry: u32) -> bool {
        (1..=state.step).contains(&(self.marks[entry as usize].advised_at as usize))
    }

    pub fn block_state(&self, state: &RunState, entry: u32) -> BlockState {
        let marks = self.marks[entry as usize];
        let advised = self.was_advised(state, entry);
        match entry < state.claimed {
            _ if advised && marks.late => BlockState::AdvisedLate,
            true if state.lanes.iter().any(|lane| lane.holds == Some((entry, false))) => {
                BlockState::Reading
            }
            true if marks.empty => BlockState::Empty,
            true => BlockState::Done,
            false if advised => BlockState::Advised,
            false => BlockState::Ahead,
        }
    }
}
