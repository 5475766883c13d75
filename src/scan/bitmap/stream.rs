//! A worker's read stream, as in PostgreSQL's `read_stream.c`.
//!
//! A stream has no second iterator and no shared counter. It takes blocks from the main iterator
//! until it holds `distance` of them, and joins neighbours into one read:
//!
//! ```text
//! consumer ← │ 10 │ 20 21 22 │ 30 │ ← 40 41 ← main iterator
//!            queue: 3 reads in flight   pending
//! ```
//!
//! The distance starts at 1, grows after each wait for a read, and shrinks with each block that
//! is found in the pool. To *start* a read is to advise it, or to hand it to io_uring, or only to
//! note it; without io_uring the bytes are read when the consumer gets there.
//!
//! Under 18's rules at eic 8, blocks 10 to 80 are read (R) and advised (A) thus:
//! `R10 R20 A40 A50 R30 A60 A70 A80 R40 R50 R60 R70 R80`.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow};

use super::variant::Rules;
use super::worker_state::{Flow, WorkerState};
use super::{Event, Launch, SharedScan, Work};
use crate::machine::os::Ring;
use crate::scan::Probe;

#[derive(Clone, Copy, Debug)]
enum Step {
    /// `read_stream_next_buffer`.
    Next,
    FinishRead,
    /// `read_stream_look_ahead`, with its inner loop and its last test.
    LookAhead,
    StartAllPending,
    StartIfReady,
    /// Opens the claimed block, if there is one, and goes back to `Next`.
    Open,
}

struct Io {
    entries: Range<u32>,
    is_advised: bool,
}

pub(super) struct Stream {
    rules: Rules,
    eic: u16,
    combine_limit: usize,
    max_distance: usize,
    /// The io_uring, unless reads are synchronous or there are no pages to read.
    ring: Option<Ring>,
    next: Step,
    /// How many blocks to hold. It is 0 once the iterator is empty.
    distance: usize,
    queue: VecDeque<u32>,
    in_flight: VecDeque<Io>,
    /// Adjacent entries that have not been started.
    pending: Range<u32>,
    /// An entry that was taken and could not join the pending ones.
    put_back: Option<u32>,
    /// The entry claimed by the consumer. `None` while it waits for the queue to fill.
    current: Option<u32>,
    /// The page after the last read that was started.
    expected_page: Option<usize>,
    /// For 18: the entry that began a sequential region, until its read has been waited for.
    region_start: Option<u32>,
    /// Whether the next step is the newest read's system call.
    owes_call: bool,
}

impl Stream {
    pub fn new(rules: Rules, scan: &SharedScan) -> Result<Self> {
        let settings = scan.settings;
        let (eic, combine_limit) = (usize::from(settings.eic), settings.io_combine_limit.into());
        let max_distance = match rules {
            Rules::Pg18Sync | Rules::Pg18Uring => (eic + 1) * combine_limit,
            _ => (4 * eic).max(combine_limit),
        };
        let ring = scan
            .files()
            .filter(|_| rules == Rules::Pg18Uring)
            .map(|_| Ring::new(settings.eic.into()));
        Ok(Self {
            rules,
            eic: settings.eic,
            combine_limit,
            max_distance: max_distance.min(settings.max_pins.into()),
            ring: ring.transpose().map_err(|reason| anyhow!(reason))?.filter(|_| eic > 0),
            next: Step::Next,
            distance: 1,
            queue: VecDeque::new(),
            in_flight: VecDeque::new(),
            pending: 0..0,
            put_back: None,
            current: None,
            expected_page: None,
            region_start: None,
            owes_call: false,
        })
    }

    /// Whether the pending run, whose first page is this, is advised when it starts.
    fn advises(&mut self, page: usize) -> bool {
        let is_jump = self.expected_page != Some(page);
        match self.rules {
            Rules::Draft => is_jump,
            Rules::SkipLast => is_jump && !self.in_flight.is_empty(),
            _ if self.eic == 0 => false,
            Rules::Pg17 => is_jump && !self.is_awaited(),
            Rules::Pg18Sync if is_jump => {
                self.region_start = Some(self.pending.start);
                !self.queue.is_empty()
            }
            Rules::Pg18Sync => self.region_start.is_some(),
            Rules::Pg18Uring => false,
        }
    }

    fn distance_after(&self, io: &Io) -> usize {
        let doubled = (self.distance * 2).min(self.max_distance);
        match self.rules {
            Rules::Pg18Sync | Rules::Pg18Uring => doubled,
            _ if io.is_advised => doubled,
            // Without advice, looking further ahead than one whole read gains nothing.
            _ if self.distance > self.combine_limit => self.distance - 1,
            _ => doubled.min(self.combine_limit),
        }
    }

    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Flow> {
        if std::mem::take(&mut self.owes_call) {
            return self.call_kernel(worker).map(|()| Flow::Continue);
        }
        self.next = match self.next {
            Step::Next => match self.queue.pop_front() {
                None if self.distance == 0 => return Ok(worker.exit()),
                None => Step::LookAhead,
                Some(entry) => {
                    self.claim(entry, worker);
                    if let Some(io) = self.in_flight.front().filter(|io| io.entries.start == entry)
                    {
                        self.next = Step::FinishRead;
                        return Ok(worker.begin_wait(&io.entries));
                    }
                    Step::LookAhead
                }
            },
            Step::FinishRead => {
                self.finish_read(worker)?;
                Step::LookAhead
            }
            Step::LookAhead => self.look_ahead(worker),
            Step::StartAllPending => {
                self.start(worker);
                match (self.has_room_for_a_read(), self.pending.is_empty()) {
                    (false, _) => Step::Open,
                    (true, false) => Step::StartAllPending,
                    (true, true) => Step::LookAhead,
                }
            }
            Step::StartIfReady => {
                let blocks = self.pending.len();
                let is_ready = blocks == self.combine_limit
                    || blocks >= self.distance && self.queue.is_empty()
                    || self.distance == 0;
                if blocks > 0 && is_ready && self.has_room_for_a_read() {
                    self.start(worker);
                }
                Step::Open
            }
            Step::Open => {
                if let Some(entry) = self.current {
                    let Some(visible) = worker.open(entry) else {
                        return Ok(Flow::WaitForBlock(entry));
                    };
                    (0..visible).for_each(|_| worker.fetch());
                    self.current = None;
                }
                Step::Next
            }
        };
        Ok(Flow::Continue)
    }

    /// Whether reads go to io_uring.
    fn submits(&self) -> bool {
        self.rules == Rules::Pg18Uring && self.eic > 0
    }

    fn has_room_for_a_read(&self) -> bool {
        self.in_flight.len() < self.eic.max(1).into()
    }

    /// Whether the consumer is waiting for whatever is started next.
    fn is_awaited(&self) -> bool {
        self.current.is_none() && self.queue.is_empty()
    }

    fn set_distance(&mut self, distance: usize, worker: &mut WorkerState<impl Probe<Event>>) {
        if std::mem::replace(&mut self.distance, distance) != distance {
            worker.instrument.emit(Event::Distance(distance as u16));
        }
    }

    fn claim(&mut self, entry: u32, worker: &mut WorkerState<impl Probe<Event>>) {
        let consumed = worker.scan.consumed.fetch_add(1, Relaxed);
        let lead = i64::from(worker.scan.main.position()) - i64::from(consumed);
        worker.report.statistics.count_claim(self.distance as i64, lead);
        worker.instrument.emit(Event::Claim { block: worker.scan.block(entry) });
        self.current = Some(entry);
    }

    fn finish_read(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<()> {
        let Some(io) = self.in_flight.pop_front() else { return Ok(()) };
        if let Some((ring, reader)) = self.ring.as_mut().zip(worker.reader.as_ref()) {
            reader.collect(worker.scan.pages(&io.entries), ring, &mut worker.buffer)?;
            worker.end_wait(io.entries.clone());
        } else {
            worker.read(io.entries.clone())?;
        }
        worker.instrument.emit(Event::Arrived);
        self.set_distance(self.distance_after(&io), worker);
        self.region_start.take_if(|start| *start == io.entries.start);
        Ok(())
    }

    fn look_ahead(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Step {
        if !self.has_room_for_a_read() || self.queue.len() + self.pending.len() >= self.distance {
            return Step::StartIfReady;
        }
        if self.pending.len() == self.combine_limit {
            self.start(worker);
            return Step::LookAhead;
        }
        let scan = worker.scan;
        let event = |entry| {
            let block = scan.block(entry);
            if scan.skips(entry) { Event::PassOver { block } } else { Event::Pull { block } }
        };
        let take = || {
            scan.main.next(&mut worker.instrument, event).inspect(|&entry| worker.count_page(entry))
        };
        match self.put_back.take().or_else(take) {
            None => {
                self.set_distance(0, worker);
                return Step::StartIfReady;
            }
            Some(entry) if scan.skips(entry) => {
                scan.consumed.fetch_add(1, Relaxed);
                worker.skip(entry);
            }
            Some(entry) if self.pending.is_empty() => self.pending = entry..entry + 1,
            Some(entry) if is_next_block(scan, &self.pending, entry) => self.pending.end += 1,
            Some(entry) => {
                self.put_back = Some(entry);
                return Step::StartAllPending;
            }
        }
        Step::LookAhead
    }

    /// `read_stream_start_pending_read`: queues the run's leading misses, or else its first block.
    fn start(&mut self, worker: &mut WorkerState<impl Probe<Event>>) {
        let (scan, entry) = (worker.scan, self.pending.start);
        let page = scan.built.bitmap.page(entry);
        let is_advised = self.advises(page);
        let is_ours =
            |&other: &u32| scan.share_a_segment([entry, other]) && scan.pool.begin_read(other);
        let misses = self.pending.clone().take_while(is_ours).count();
        let entries = entry..entry + misses.max(1) as u32;
        let launch = match misses {
            0 => Launch::Hit,
            _ if self.submits() => Launch::Ring,
            _ if is_advised => Launch::Advice,
            _ => Launch::Deferred,
        };
        let (block, blocks) = (scan.block(entry), entries.len() as u16);
        worker.instrument.emit(Event::Start { block, blocks, launch });
        self.pending.start = entries.end;
        self.queue.extend(entries.clone());
        if misses == 0 {
            return self.set_distance(self.distance - usize::from(self.distance > 1), worker);
        }
        self.expected_page = Some(page + misses);
        self.in_flight.push_back(Io { entries, is_advised });
        self.owes_call = launch != Launch::Deferred;
        if self.owes_call {
            worker.instrument.begin(if is_advised { Work::Advising } else { Work::Reading });
        }
    }

    fn call_kernel(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<()> {
        let Some(Io { entries, .. }) = self.in_flight.back() else { return Ok(()) };
        if !self.submits() {
            let is_late = self.current.is_none() && self.queue.front() == Some(&entries.start);
            return worker.advise(entries.clone(), is_late);
        }
        worker.scan.delay.ask_for(entries.start, worker.scan.clock);
        if let Some((ring, reader)) = self.ring.as_mut().zip(worker.reader.as_mut()) {
            reader.submit(worker.scan.pages(entries), ring)?;
        }
        worker.instrument.begin(Work::Processing);
        let (block, blocks) = (worker.scan.block(entries.start), entries.len() as u16);
        worker.instrument.emit(Event::Submitted { block, blocks });
        Ok(())
    }
}

fn is_next_block(scan: &SharedScan, run: &Range<u32>, entry: u32) -> bool {
    scan.block(entry).0 - scan.block(run.start).0 == run.len() as u32
}
