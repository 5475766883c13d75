//! When each of a bitmap scan's reads was asked for, and when its block was in a worker's hands.

use super::run_state::RunState;
use crate::heap::BlockNumber;
use crate::run::Record;
use crate::scan::io::{BlockList, Event, Fault};

/// More reads than can be under way at once, with the most workers at the highest eic.
const MAX_UNDER_WAY: usize = 20_000;

#[derive(Clone, Copy)]
pub struct ReadSpan {
    pub asked_at: u32,
    /// `u32::MAX` until the block has arrived.
    pub arrived_at: u32,
    pub was_advised: bool,
}

pub(super) struct Reads {
    /// In the order in which they were asked for.
    spans: Vec<ReadSpan>,
    /// For each entry of the bitmap, its read's position in `spans`, plus one.
    of_entry: Vec<u32>,
}

impl Reads {
    pub fn new(blocks: &BlockList) -> Self {
        Self { spans: Vec::new(), of_entry: vec![0; blocks.entries.len()] }
    }

    /// Makes room for so many new entries at a place in the list.
    pub fn insert(&mut self, (place, count): (usize, usize)) {
        self.of_entry.splice(place..place, std::iter::repeat_n(0, count));
    }

    /// Notes `record`, which led to `state`. An event of a block that is not listed is ignored.
    pub fn note(&mut self, record: &Record, state: &RunState, list: &BlockList) -> Option<()> {
        let held = state.lanes[usize::from(record.worker)].holds.map(|(block, _)| block);
        let entry_of = |block: BlockNumber| Some(list.entry_of(block)? as usize);
        let (first, count, was_advised) = match record.event {
            // Late advice names a read that has begun or is over, and unused advice names none.
            Event::Advised { fault: Some(Fault::Late | Fault::Unused), .. } => return None,
            Event::Advised { block, blocks, .. } | Event::Submitted { block, blocks } => {
                (entry_of(block)?, blocks, true)
            }
            Event::Read { blocks } => (entry_of(held?)?, blocks, false),
            Event::Returned { block, blocks } => (entry_of(block)?, blocks, false),
            Event::Found { .. } | Event::Skip { .. } | Event::Opened => {
                let span =
                    &mut self.spans[self.of_entry[entry_of(held?)?].checked_sub(1)? as usize];
                span.arrived_at = span.arrived_at.min(state.step as u32);
                return Some(());
            }
            _ => return None,
        };
        (self.of_entry[first] == 0).then_some(())?;
        self.spans.push(ReadSpan {
            asked_at: state.step as u32,
            arrived_at: u32::MAX,
            was_advised,
        });
        let number = self.spans.len() as u32;
        self.of_entry[first..].iter_mut().take(count.into()).for_each(|read| *read = number);
        Some(())
    }

    /// The reads that may have been under way between two steps, after the first one's number.
    pub fn between(&self, first: usize, last: usize) -> (usize, &[ReadSpan]) {
        let asked_by = |step: usize| self.spans.partition_point(|it| it.asked_at as usize <= step);
        let earlier = asked_by(first).saturating_sub(MAX_UNDER_WAY)..asked_by(first);
        let is_under_way = |&number: &usize| self.spans[number].arrived_at as usize >= first;
        let start = earlier.clone().find(is_under_way).unwrap_or(earlier.end);
        (start, &self.spans[start..asked_by(last)])
    }
}
