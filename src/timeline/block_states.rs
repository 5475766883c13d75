//! What happens to each of a bitmap's blocks, from which its state at any step follows.

use std::sync::Arc;

use super::run_state::{Activity, Lane, RunState};
use crate::heap::BlockNumber;
use crate::run::Record;
use crate::scan::io::{BlockList, Entry, Event, Fault};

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
    /// Advised, or handed to io_uring or to the I/O workers.
    Advised,
    Reading,
    AdvisedInVain,
    /// It needed advice, which was withheld.
    Unadvised,
    AdvisedLate,
    /// A catch-up passed it, and took it for a sign that the iterators had come apart.
    OutOfSync,
}

#[derive(Clone, Copy)]
struct BlockOutcome {
    /// The steps at which it was handed out for prefetching, and claimed.
    pulled_at: u32,
    claimed_at: u32,
    /// The step at which its advice was given or withheld, and how that left it.
    prefetched_at: u32,
    prefetched: BlockState,
    /// The block's state at the end of the run.
    finished: BlockState,
}

const UNREACHED: BlockOutcome = BlockOutcome {
    pulled_at: u32::MAX,
    claimed_at: u32::MAX,
    prefetched_at: 0,
    prefetched: BlockState::Ahead,
    finished: BlockState::Done,
};

pub(super) struct BlockHistory {
    pub blocks: Arc<BlockList>,
    outcomes: Vec<BlockOutcome>,
}

impl BlockHistory {
    pub fn new(blocks: Arc<BlockList>) -> Self {
        Self { outcomes: vec![UNREACHED; blocks.entries.len()], blocks }
    }

    /// Lists more blocks, or corrects the kinds of listed ones. Returns where each run of new ones
    /// went in, and its length, in the order in which that was done.
    pub fn add(&mut self, mut more: Vec<Entry>) -> Vec<(usize, usize)> {
        let list = Arc::make_mut(&mut self.blocks);
        // The last word on a block holds.
        more.reverse();
        more.sort_by_key(|entry| entry.0);
        more.dedup_by_key(|entry| entry.0);
        list.lossy += more.iter().filter(|entry| entry.1.is_none()).count();
        more.retain(|&(block, tids)| {
            let Some(entry) = list.entry_of(block) else { return true };
            list.lossy -=
                usize::from(std::mem::replace(&mut list.entries[entry as usize].1, tids).is_none());
            false
        });
        let (mut rest, mut places) = (&more[..], Vec::new());
        while let Some(&(first, _)) = rest.first() {
            let place = list.entries.partition_point(|entry| entry.0 < first);
            let next = list.entries.get(place).map(|entry| entry.0);
            let run;
            (run, rest) =
                rest.split_at(rest.partition_point(|entry| next.is_none_or(|next| entry.0 < next)));
            list.entries.splice(place..place, run.iter().copied());
            self.outcomes.splice(place..place, run.iter().map(|_| UNREACHED));
            places.push((place, run.len()));
        }
        places
    }

    /// Notes `record`, which led to `state`. An event of a block that is not listed is ignored.
    pub fn note(&mut self, record: &Record, state: &RunState) -> Option<()> {
        use BlockState::*;
        let held = state.lanes[usize::from(record.worker)].holds.map(|(block, _)| block);
        let step = state.step as u32;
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
            Event::PassOver { block } => {
                return self
                    .of(block)
                    .map(|it| (it.pulled_at, it.claimed_at, it.finished) = (step, step, Skipped));
            }
            Event::Pull { block } => return self.of(block).map(|it| it.pulled_at = step),
            Event::Claim { block } => return self.of(block).map(|it| it.claimed_at = step),
            _ => return None,
        };
        let first = self.blocks.entry_of(block)? as usize;
        for outcome in self.outcomes[first..].iter_mut().take(count.into()) {
            (outcome.prefetched_at, outcome.prefetched) = (step, prefetched);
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
        let [is_pulled, is_claimed] =
            [outcome.pulled_at, outcome.claimed_at].map(|step| step as usize <= state.step);
        if prefetched > BlockState::Reading || !(is_claimed || state.is_stream && is_pulled) {
            return prefetched;
        }
        let block = self.blocks.block(entry);
        if state.lanes.iter().any(|lane| lane.holds == Some((block, false))) {
            return BlockState::Reading;
        }
        let is_reading_it = |lane: &Lane| {
            let offset = lane.holds.map(|(held, _)| block.0.wrapping_sub(held.0));
            lane.activity == Activity::Reading
                && offset.is_some_and(|it| it < lane.read_length.into())
        };
        match is_claimed {
            true => outcome.finished,
            false if state.lanes.iter().any(is_reading_it) => BlockState::Reading,
            false => prefetched.max(BlockState::Queued),
        }
    }
}
