//! The streaming read of February 2024, as in that series' `streaming_read.c`.
//!
//! It has no distance and no ramp. Before it hands over a block it fills up at once, to eic advised
//! reads or to its capacity, unless it has no room for a whole read. It advises every jump, and takes
//! eic 0 for 1. The blocks that are pending when it stops are started too, even beyond that limit.

use anyhow::Result;

use super::pins::ARRAY_SLOTS;
use super::queue::{Pulled, Queue};
use crate::scan::Probe;
use crate::scan::io::worker_state::{Flow, WorkerState};
use crate::scan::io::{Cause, Event, Launch, Settings, SharedScan};

#[derive(Clone, Copy)]
enum Step {
    Begin,
    /// `pg_streaming_read_look_ahead`: its first tests, its loop, and its end.
    LookAhead,
    Pull,
    Join(u32),
    StartPending,
    Claim,
    Consume,
}

pub struct Draft {
    /// False under the fix, which is a reconstruction: with no read ahead of it, a read gets no
    /// advice but counts as if it had, and the limit on reads is never passed.
    advises_next_read: bool,
    queue: Queue,
    next: Step,
    max_reads: usize,
    combine_limit: usize,
    capacity: usize,
    /// The first entries of the reads that count toward `max_reads`.
    counted: std::collections::VecDeque<u32>,
    /// The page after the last blocks that were started. The draft expects block 0 at first.
    expected_block: u32,
    is_finished: bool,
}

impl Draft {
    pub fn new(advises_next_read: bool, scan: &SharedScan) -> Result<Self> {
        let Settings { eic, io_combine_limit, max_pins, .. } = scan.settings;
        let [eic, combine_limit, share] = [eic, io_combine_limit, max_pins].map(usize::from);
        let (counted, expected_block, is_finished) = Default::default();
        Ok(Self {
            advises_next_read,
            queue: Queue::new(scan)?,
            next: Step::Begin,
            max_reads: eic.max(1),
            combine_limit,
            capacity: (4 * eic).max(combine_limit).min(share.saturating_sub(ARRAY_SLOTS)).max(1),
            counted,
            expected_block,
            is_finished,
        })
    }

    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Flow> {
        if let Some(flow) = self.queue.reads.step(worker)? {
            return Ok(flow);
        }
        let scan = worker.scan;
        self.next = match self.next {
            Step::Begin => {
                worker.report.statistics.stream.capacity = self.capacity as u64;
                worker
                    .instrument
                    .emit(Event::Adjust { distance: self.capacity as u16, cause: Cause::Fixed });
                Step::LookAhead
            }
            Step::LookAhead if self.is_finished || self.is_full() => Step::StartPending,
            Step::LookAhead | Step::Pull if self.queue.pending.len() == self.combine_limit => {
                self.start(worker);
                if self.is_full() { Step::StartPending } else { Step::Pull }
            }
            Step::LookAhead | Step::Pull => match Queue::pull(worker) {
                Pulled::Nothing => {
                    self.is_finished = true;
                    Step::StartPending
                }
                Pulled::Skipped => Step::Pull,
                Pulled::Block(entry) => {
                    if !self.queue.pending.is_empty() && !self.can_join(entry, scan) {
                        self.start(worker);
                    }
                    Step::Join(entry)
                }
            },
            Step::Join(entry) => {
                self.queue.join(entry, scan);
                let has_room = self.held() < self.capacity && self.counted.len() < self.max_reads;
                if has_room { Step::Pull } else { Step::StartPending }
            }
            Step::StartPending => {
                let may_start = self.advises_next_read || self.counted.len() < self.max_reads;
                if may_start && !self.queue.pending.is_empty() {
                    self.start(worker);
                }
                Step::Claim
            }
            Step::Claim => match self.queue.claim(self.capacity, worker) {
                Some(_) => Step::Consume,
                None => return Ok(worker.exit()),
            },
            Step::Consume => {
                if let Some(entry) = self.queue.current.take() {
                    self.counted.pop_front_if(|first| *first == entry);
                    (0..worker.open(entry)).for_each(|_| _ = worker.fetch());
                }
                Step::LookAhead
            }
        };
        Ok(Flow::Continue)
    }

    /// The draft pins a block as it takes it.
    fn held(&self) -> usize {
        self.queue.pinned.len() + self.queue.pending.len()
    }

    fn is_full(&self) -> bool {
        let held = if self.advises_next_read { self.held() } else { self.queue.pinned.len() };
        self.counted.len() == self.max_reads
            || held >= self.capacity.saturating_sub(self.combine_limit).max(1)
    }

    fn can_join(&self, entry: u32, scan: &SharedScan) -> bool {
        let first = self.queue.pending.start;
        self.queue.follows_pending(entry, scan)
            && scan.share_a_segment([first, entry])
            && ![first, entry].into_iter().any(|entry| scan.pool.has_buffer(entry))
    }

    fn start(&mut self, worker: &mut WorkerState<impl Probe<Event>>) {
        let (scan, first, blocks) =
            (worker.scan, self.queue.pending.start, self.queue.pending.len());
        let block = scan.block(first).0;
        let is_jump = std::mem::replace(&mut self.expected_block, block + blocks as u32) != block;
        let launch = match is_jump {
            _ if scan.pool.has_buffer(first) => Launch::Hit,
            true if self.advises_next_read || !self.counted.is_empty() => Launch::Advice,
            _ => Launch::Deferred,
        };
        self.counted.extend((is_jump && launch != Launch::Hit).then_some(first));
        self.queue.start(blocks, launch, worker);
    }
}
