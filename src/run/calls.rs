//! The reads and advice that a scan asked for, and where two scans first differ.

use std::collections::HashSet;

use itertools::{EitherOrBoth, Itertools};

use super::{EventLog, Record};
use crate::heap::BlockNumber;
use crate::scan::io::Event;

/// A read counts when it is handed to io_uring or to an I/O worker, or else when it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub is_advice: bool,
    pub block: BlockNumber,
    pub blocks: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Divergence {
    /// Both made the same calls, and this many.
    None(usize),
    /// After so many alike, each side's next call with its step, if it has one.
    After(usize, [Option<(usize, Call)>; 2]),
}

impl EventLog {
    /// The calls of the first `lanes`, each with its step. A capture has an event for each read's
    /// return. Our own scans have one for its wait, which names no block, so they must be serial.
    pub fn calls(&self, lanes: usize, is_captured: bool) -> impl Iterator<Item = (usize, Call)> {
        let (mut claimed, mut submitted) = (BlockNumber(0), HashSet::new());
        let own =
            (1..).zip(self.records()).filter(move |(_, record)| usize::from(record.worker) < lanes);
        own.filter_map(move |(step, Record { event, .. })| {
            let (is_advice, block, blocks) = match event {
                Event::Claim { block } => {
                    submitted.remove(&std::mem::replace(&mut claimed, block));
                    return None;
                }
                Event::Advised { block, blocks, .. } => (true, block, blocks),
                Event::Submitted { block, blocks } if submitted.insert(block) => {
                    (false, block, blocks)
                }
                Event::Returned { block, blocks } if submitted.insert(block) => {
                    (false, block, blocks)
                }
                Event::Read { blocks } if !is_captured && !submitted.contains(&claimed) => {
                    (false, claimed, blocks)
                }
                _ => return None,
            };
            Some((step, Call { is_advice, block, blocks }))
        })
    }
}

impl Divergence {
    pub fn of(
        left: impl Iterator<Item = (usize, Call)>,
        right: impl Iterator<Item = (usize, Call)>,
    ) -> Self {
        let mut alike = 0;
        for pair in left.zip_longest(right) {
            match pair {
                EitherOrBoth::Both(left, right) if left.1 == right.1 => alike += 1,
                _ => return Self::After(alike, pair.left_and_right().into()),
            }
        }
        Self::None(alike)
    }
}
