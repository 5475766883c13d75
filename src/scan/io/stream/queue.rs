//! The blocks that a stream holds, from the iterator to the consumer.
//!
//! ```text
//! consumer ← │ 10 │ 20 21 22 │ 30 │ ← 40 41 ← main iterator
//!            pinned: 3 reads in flight   pending
//! ```

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::reads::Reads;
use crate::scan::Probe;
use crate::scan::io::worker_state::WorkerState;
use crate::scan::io::{Event, Launch, SharedScan};

pub(super) enum Pulled {
    Block(u32),
    /// An all-visible block, whose rows were counted from the bitmap.
    Skipped,
    Nothing,
}

pub(super) struct Queue {
    pub pinned: VecDeque<u32>,
    /// Adjacent entries that have not been started.
    pub pending: Range<u32>,
    /// The entry that the consumer has claimed, until it has been through its rows.
    pub current: Option<u32>,
    pub reads: Reads,
}

impl Queue {
    pub fn new(scan: &SharedScan) -> Result<Self> {
        Ok(Self { pinned: VecDeque::new(), pending: 0..0, current: None, reads: Reads::new(scan)? })
    }

    pub fn pull(worker: &mut WorkerState<impl Probe<Event>>) -> Pulled {
        let scan = worker.scan;
        let event = |entry, _: &mut _| {
            let block = scan.block(entry);
            if scan.skips(entry) { Event::PassOver { block } } else { Event::Pull { block } }
        };
        match worker.next_entry(event) {
            None => Pulled::Nothing,
            Some(entry) if scan.skips(entry) => {
                scan.consumed.fetch_add(1, Relaxed);
                worker.skip(entry);
                Pulled::Skipped
            }
            Some(entry) => Pulled::Block(entry),
        }
    }

    /// Adds `entry` to the pending ones, if there are none or its block follows theirs.
    pub fn join(&mut self, entry: u32, scan: &SharedScan) -> bool {
        if self.pending.is_empty() {
            self.pending = entry..entry;
        }
        let is_next = self.follows_pending(entry, scan);
        self.pending.end += u32::from(is_next);
        is_next
    }

    /// Whether the block of `entry` comes directly after the pending ones.
    pub fn follows_pending(&self, entry: u32, scan: &SharedScan) -> bool {
        scan.block(entry).0 - scan.block(self.pending.start).0 == self.pending.len() as u32
    }

    /// How many of the first `limit` pending blocks are misses that one read can take.
    pub fn leading_misses(&self, limit: usize, scan: &SharedScan) -> usize {
        let first = self.pending.start;
        let is_miss =
            |&entry: &u32| !scan.pool.has_buffer(entry) && scan.share_a_segment([first, entry]);
        self.pending.clone().take(limit).take_while(is_miss).count()
    }

    /// Moves so many pending blocks to the queue, as one read unless they are a hit.
    pub fn start(
        &mut self,
        blocks: usize,
        launch: Launch,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) {
        let (scan, entries) = (worker.scan, self.pending.start..self.pending.start + blocks as u32);
        let is_awaited = self.is_awaited();
        worker.instrument.emit(Event::Start {
            block: scan.block(entries.start),
            blocks: blocks as u16,
            launch,
        });
        self.pending.start = entries.end;
        self.pinned.extend(entries.clone());
        if launch != Launch::Hit {
            entries.clone().for_each(|entry| _ = scan.pool.register(entry));
            self.reads.start(entries, launch, is_awaited, worker);
        }
    }

    /// Whether the consumer is waiting for whatever is started next.
    pub fn is_awaited(&self) -> bool {
        self.current.is_none() && self.pinned.is_empty()
    }

    /// Gives the consumer the oldest block, and has the next steps wait for its read, if any.
    pub fn claim(
        &mut self,
        distance: usize,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) -> Option<u32> {
        let (scan, pinned) = (worker.scan, self.pinned.len());
        let entry = self.pinned.pop_front()?;
        let consumed = scan.consumed.fetch_add(1, Relaxed);
        let lead = i64::from(scan.main.position()) - i64::from(consumed);
        worker.report.statistics.count_claim(distance as i64, lead);
        worker.report.statistics.stream.count_claim(pinned);
        worker.instrument.emit(Event::Claim { block: scan.block(entry) });
        self.reads.await_at(entry);
        self.current = Some(entry);
        self.current
    }
}
