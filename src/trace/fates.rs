//! What happens to each of a bitmap's blocks, from which its state at any step follows.

use super::recorder::Record;
use super::run_state::{Activity, RunState};
use crate::scan::bitmap::{Event, Fault};

/// Those that matter more come later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockState {
    #[default]
    Ahead,
    /// Counted from the bitmap, and never read.
    Skipped,
    /// Read, and it had no visible row.
    Empty,
    Done,
    /// Held by a stream, with nothing said to the kernel.
    Queued,
    /// Or handed to io_uring.
    Advised,
    Reading,
    AdvisedInVain,
    /// It needed advice, which was withheld.
    Unadvised,
    AdvisedLate,
    /// A catch-up passed it, and took it for a sign that the iterators had come apart.
    OutOfSync,
}

#[derive(Clone, Copy, Default)]
struct Fate {
    /// The step at which its advice was given or withheld, and how that left it.
    prefetched_at: u32,
    prefetched: BlockState,
    /// What it comes to in the end.
    finished: BlockState,
    /// The worker whose stream took it.
    owner: u8,
}

pub(super) struct Fates(Vec<Fate>);

impl Fates {
    pub fn new(entries: u32) -> Self {
        Self(vec![Fate { finished: BlockState::Done, ..Fate::default() }; entries as usize])
    }

    /// `state` is the one that `record` led to.
    pub fn note(&mut self, record: &Record, state: &RunState) {
        let held = state.lanes[usize::from(record.worker)].holds.map_or(0, |(entry, _)| entry);
        let mut prefetch = |entry: u32, blocks: u16, prefetched: BlockState| {
            for fate in &mut self.0[entry as usize..][..blocks.into()] {
                (fate.prefetched_at, fate.prefetched) = (state.step as u32, prefetched);
            }
        };
        match record.event {
            Event::Advised { entry, blocks, fault: None } | Event::Submitted { entry, blocks } => {
                prefetch(entry, blocks, BlockState::Advised)
            }
            Event::Advised { entry, blocks, fault: Some(Fault::Late) } => {
                prefetch(entry, blocks, BlockState::AdvisedLate)
            }
            Event::Advised { entry, blocks, .. } => {
                prefetch(entry, blocks, BlockState::AdvisedInVain)
            }
            Event::Withheld { entry, is_needed: true } => prefetch(entry, 1, BlockState::Unadvised),
            Event::OutOfSync => prefetch(state.pulled - 1, 1, BlockState::OutOfSync),
            Event::Found { visible: 0 } => self.0[held as usize].finished = BlockState::Empty,
            Event::Skip { .. } => self.0[held as usize].finished = BlockState::Skipped,
            Event::PassOver { entry } => self.0[entry as usize].finished = BlockState::Skipped,
            Event::Pull { entry } => self.0[entry as usize].owner = record.worker,
            _ => {}
        }
    }

    fn prefetched(&self, state: &RunState, entry: u32) -> BlockState {
        let fate = self.0[entry as usize];
        if fate.prefetched_at as usize <= state.step { fate.prefetched } else { BlockState::Ahead }
    }

    pub fn was_advised(&self, state: &RunState, entry: u32) -> bool {
        use BlockState::*;
        matches!(self.prefetched(state, entry), Advised | AdvisedInVain | AdvisedLate)
    }

    /// A fault stays in view once it has happened.
    pub fn state(&self, state: &RunState, entry: u32) -> BlockState {
        let (fate, prefetched) = (self.0[entry as usize], self.prefetched(state, entry));
        if prefetched > BlockState::Reading || entry >= state.main_position() {
            return prefetched;
        }
        if state.lanes.iter().any(|lane| lane.holds == Some((entry, false))) {
            return BlockState::Reading;
        }
        // A stream returns its blocks in rising order.
        let lane = state.lanes[usize::from(fate.owner)];
        let held = lane.holds.map(|(held, _)| held);
        let is_queued = state.is_stream
            && fate.finished != BlockState::Skipped
            && lane.activity != Activity::Finished
            && held < Some(entry);
        let is_in_the_read = held.is_some_and(|held| entry < held + u32::from(lane.read_length));
        match is_queued {
            true if lane.activity == Activity::Reading && is_in_the_read => BlockState::Reading,
            true => prefetched.max(BlockState::Queued),
            false => fate.finished,
        }
    }
}
