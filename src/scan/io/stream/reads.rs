//! A stream's reads in flight, under each `io_method`.
//!
//! | Launch | When the read is started | When the consumer comes to it |
//! | --- | --- | --- |
//! | `Deferred` | Nothing | `pread` |
//! | `Advice` | `posix_fadvise` | `pread` |
//! | `Async` | It goes to io_uring, or to the I/O workers | A wait, unless it is over |
//! | `Immediate` | `pread` | Nothing |

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::{Result, anyhow};

use crate::machine::os::Ring;
use crate::scan::Probe;
use crate::scan::io::io_queue::Request;
use crate::scan::io::variant::FinishedRead;
use crate::scan::io::worker_state::{Flow, WorkerState};
use crate::scan::io::{Event, IoMethod, Launch, SharedScan, Work};

/// The most that `io_max_concurrency` is by default. With so many under way, a process waits.
const MAX_UNDER_WAY: usize = 64;

struct Read {
    entries: Range<u32>,
    launch: Launch,
    /// Its bytes, if the stream has read them already.
    bytes: Option<Vec<u8>>,
}

/// What has to be done before the stream goes on, for the newest read or else for the oldest.
enum Duty {
    Advise {
        is_late: bool,
    },
    Submit,
    ReadNow,
    /// Holds whether the wait has begun.
    Await(bool),
}

pub(super) struct Reads {
    in_flight: VecDeque<Read>,
    duty: Option<Duty>,
    /// The oldest read, from its end until the stream has asked for it.
    finished: Option<FinishedRead>,
    has_io_workers: bool,
    /// `None` under another method, or if there are no pages to read.
    ring: Option<Ring>,
    spare_buffers: Vec<Vec<u8>>,
}

impl Reads {
    pub fn new(scan: &SharedScan) -> Result<Self> {
        let (method, eic) = (scan.settings.method(), scan.settings.eic);
        let ring = scan.files().filter(|_| method == IoMethod::IoUring);
        let ring = ring.map(|_| Ring::new(eic.into())).transpose().map_err(|why| anyhow!(why))?;
        let (in_flight, duty, finished, spare_buffers) = Default::default();
        let has_io_workers = method == IoMethod::Worker;
        Ok(Self { in_flight, duty, finished, has_io_workers, ring, spare_buffers })
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Starts a read of blocks that have their buffers. Advice `is_late` if the read follows at once.
    pub fn start(
        &mut self,
        entries: Range<u32>,
        launch: Launch,
        is_late: bool,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) {
        worker.report.statistics.stream.count_read(entries.len(), self.in_flight.len() + 1);
        self.in_flight.push_back(Read { entries, launch, bytes: None });
        let (duty, work) = match launch {
            Launch::Hit | Launch::Deferred => return,
            Launch::Advice => (Duty::Advise { is_late }, Work::Advising),
            Launch::Async | Launch::Immediate => (Duty::Submit, Work::Reading),
        };
        self.duty = Some(duty);
        worker.instrument.begin(work);
    }

    /// Has the next steps wait for the read that begins at `entry`, if there is one.
    pub fn await_at(&mut self, entry: u32) {
        let is_next = self.in_flight.front().is_some_and(|read| read.entries.start == entry);
        self.duty = is_next.then_some(Duty::Await(false));
    }

    pub fn take_finished(&mut self) -> Option<FinishedRead> {
        self.finished.take()
    }

    /// Takes a step of what is left to do for a read. Returns `None` if nothing is.
    #[inline]
    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Option<Flow>> {
        let (Some(duty), Some(newest)) = (self.duty.take(), self.in_flight.back_mut()) else {
            return Ok(None);
        };
        Ok(Some(match duty {
            Duty::Advise { is_late } => {
                worker.advise(newest.entries.clone(), is_late).map(|()| Flow::Continue)?
            }
            Duty::Submit => {
                let (entries, launch) = (newest.entries.clone(), newest.launch);
                self.submit(entries, launch, worker)?
            }
            Duty::ReadNow => {
                let buffer = newest.bytes.insert(self.spare_buffers.pop().unwrap_or_default());
                worker.finish_own_read(&newest.entries, buffer).map(|()| Flow::Continue)?
            }
            Duty::Await(has_begun) => self.await_oldest(has_begun, worker)?,
        }))
    }

    fn submit(
        &mut self,
        entries: Range<u32>,
        launch: Launch,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) -> Result<Flow> {
        let (scan, owner) = (worker.scan, worker.number);
        let submitted =
            Event::Submitted { block: scan.block(entries.start), blocks: entries.len() as u16 };
        if launch == Launch::Immediate {
            return Ok(self.read_now(&entries, worker));
        } else if !self.has_io_workers {
            scan.delay.ask_for(entries.start, scan.clock);
            if let Some((ring, reader)) = self.ring.as_mut().zip(worker.reader.as_mut()) {
                reader.submit(scan.pages(&entries), ring)?;
            }
            worker.report.statistics.read_calls += 1;
            worker.instrument.emit(submitted);
        } else if !scan.io_queue.has_room(owner, MAX_UNDER_WAY.min(scan.settings.max_pins.into())) {
            self.duty = Some(Duty::Submit);
            return Ok(Flow::Sleep);
        } else {
            let request =
                Request { entries, owner, buffer: self.spare_buffers.pop().unwrap_or_default() };
            let queued = scan.io_queue.submit(request, || worker.instrument.emit(submitted));
            if let Err((Request { entries, buffer, .. }, is_full)) = queued {
                self.spare_buffers.push(buffer);
                worker.report.statistics.stream.fallback_reads += 1;
                worker.instrument.emit(Event::Fallback { is_full });
                return Ok(self.read_now(&entries, worker));
            }
        }
        worker.instrument.begin(Work::Processing);
        Ok(Flow::Continue)
    }

    fn read_now(
        &mut self,
        entries: &Range<u32>,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) -> Flow {
        self.duty = Some(Duty::ReadNow);
        worker.begin_own_read(entries)
    }

    fn await_oldest(
        &mut self,
        has_begun: bool,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) -> Result<Flow> {
        let (scan, Some(read)) = (worker.scan, self.in_flight.front_mut()) else {
            return Ok(Flow::Continue);
        };
        let (entries, launch) = (read.entries.clone(), read.launch);
        let from_worker = launch == Launch::Async && self.has_io_workers;
        if from_worker && read.bytes.is_none() {
            read.bytes = scan.io_queue.collect(worker.number, entries.start);
        }
        let is_ready = match launch {
            _ if read.bytes.is_some() => true,
            _ if from_worker => false,
            _ if has_begun => true,
            // A seeded schedule must not depend on what the kernel has really done.
            Launch::Async => {
                scan.delay
                    .ask_for(entries.start, scan.clock)
                    .is_none_or(|at| at <= scan.clock.now())
                    && (scan.settings.schedule_seed.is_some()
                        || self.ring.as_mut().is_none_or(Ring::is_ready))
            }
            _ => false,
        };
        if !is_ready {
            self.duty = Some(Duty::Await(true));
            if !has_begun {
                worker.begin_wait(&entries);
            }
            return Ok(if from_worker { Flow::Sleep } else { worker.delay_of(&entries) });
        }
        match (read.bytes.take(), self.ring.as_mut().zip(worker.reader.as_ref())) {
            (Some(bytes), _) => {
                self.spare_buffers.push(std::mem::replace(&mut worker.buffer, bytes))
            }
            (None, Some((ring, reader))) => {
                reader.collect(scan.pages(&entries), ring, &mut worker.buffer)?
            }
            (None, None) if launch == Launch::Async => {}
            (None, None) => worker.read(&entries)?,
        }
        worker.end_wait(entries);
        self.in_flight.pop_front();
        let was_waited_for = has_begun || launch == Launch::Immediate;
        worker.report.statistics.stream.io_waits += u64::from(was_waited_for);
        worker.instrument.emit(Event::Arrived);
        self.finished =
            Some(FinishedRead { was_advised: launch == Launch::Advice, was_waited_for });
        Ok(Flow::Continue)
    }
}
