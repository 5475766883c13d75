//! What happens to each of a bitmap's blocks, from which its state at any step follows.

use std::sync::Arc;

use super::run_state::{Activity, RunState};
use crate::heap::BlockNumber;
use crate::run::{BlockList, Record};
use crate::scan::bitmap::{Event, Fault};

/// A block's state. States that matter more to a viewer sort higher.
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
    /// Advised, or handed to io_uring.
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
struct BlockOutcome {
    /// The step at which its advice was given or withheld, and how that left it.
    prefetched_at: u32,
    prefetched: BlockState,
    /// The block's state at the end of the run.
    finished: BlockState,
    /// The worker whose stream took it.
    owner: u8,
}

pub(super) struct BlockHistory {
    pub blocks: Arc<BlockList>,
    outcomes: Vec<BlockOutcome>,
}

impl BlockHistory {
    pub fn new(blocks: Arc<BlockList>) -> Self {
        let unread = BlockOutcome { finished: BlockState::Done, ..BlockOutcome::default() };
        Self { outcomes: vec![unread; blocks.entries.len()], blocks }
    }

    /// Notes `record`, which led to `state`. An event of a block that is not listed is ignored.
    pub fn note(&mut self, record: &Record, state: &RunState) -> Option<()> {
        use BlockState::*;
        let held = state.lanes[usize::from(record.worker)].holds.map(|(block, _)| block);
        let (block, count, prefetched) = match record.event {
            Event::Advised { block, blocks, fault: None } | Event::Submitted { block, blocks } => {
                (block, blocks, Advised)
            }
            Event::Advised { block, blocks, fault: Some(Fault::Late) } => {
                (block, blocks, AdvisedLate)
            }
            Event::Advised { block, blocks, .. } => (block, blocks, AdvisedInVain),
            Event::Withheld { block, is_needed: true } => (block, 1, Unadvised),
            Event::OutOfSync => (self.blocks.block(state.pulled - 1), 1, OutOfSync),
            Event::Found { visible: 0 } => return self.of(held?).map(|it| it.finished = Empty),
            Event::Skip { .. } => return self.of(held?).map(|it| it.finished = Skipped),
            Event::PassOver { block } => return self.of(block).map(|it| it.finished = Skipped),
            Event::Pull { block } => return self.of(block).map(|it| it.owner = record.worker),
            _ => return None,
        };
        let first = self.blocks.entry_of(block)? as usize;
        for outcome in self.outcomes[first..].iter_mut().take(count.into()) {
            (outcome.prefetched_at, outcome.prefetched) = (state.step as u32, prefetched);
        }
        Some(())
    }

    fn of(&mut self, block: BlockNumber) -> Option<&mut BlockOutcome> {
        Some(&mut self.outcomes[self.blocks.entry_of(block)? as usize])
    }

    fn prefetched(&self, state: &RunState, entry: u32) -> BlockState {
        let outcome = self.outcomes[entry as usize];
        if outcome.prefetched_at as usize <= state.step {
            outcome.prefetched
        } else {
            BlockState::Ahead
        }
    }

    pub fn was_advised(&self, state: &RunState, block: BlockNumber) -> bool {
        use BlockState::*;
        let prefetched = self.blocks.entry_of(block).map(|entry| self.prefetched(state, entry));
        matches!(prefetched, Some(Advised | AdvisedInVain | AdvisedLate))
    }

    /// An entry's state at the step of `state`. A fault stays in view once it has happened.
    pub fn state(&self, state: &RunState, entry: u32) -> BlockState {
        let (outcome, prefetched) = (self.outcomes[entry as usize], self.prefetched(state, entry));
        if prefetched > BlockState::Reading || entry >= state.main_position() {
            return prefetched;
        }
        let block = self.blocks.block(entry);
        if state.lanes.iter().any(|lane| lane.holds == Some((block, false))) {
            return BlockState::Reading;
        }
        // A stream returns its blocks in rising order.
        let lane = state.lanes[usize::from(outcome.owner)];
        let held = lane.holds.map(|(held, _)| held);
        let is_queued = state.is_stream
            && outcome.finished != BlockState::Skipped
            && lane.activity != Activity::Finished
            && held < Some(block);
        let is_in_the_read =
            held.is_some_and(|held| block.0.wrapping_sub(held.0) < lane.read_length.into());
        match is_queued {
            true if lane.activity == Activity::Reading && is_in_the_read => BlockState::Reading,
            true => prefetched.max(BlockState::Queued),
            false => outcome.finished,
        }
    }
}
