//! Capturing a parallel run without making the workers wait.
//!
//! Each worker has its own bounded buffer, allocated beforehand. Events are numbered from one
//! shared counter, which lets the buffers be merged in their true order. When a buffer is full
//! or the limit is reached, recording ends: a trace with holes would draw states that never were.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use rtrb::{Consumer, Producer, RingBuffer};

use crate::machine::{host, os};
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::bitmap::{Event, Prepass, Report, Settings, SharedScan};
use crate::scan::seq::Plan;
use crate::scan::seq::parallel::{self, Chunk, scan_in_parallel};
use crate::scan::{Clock, Probe, Subject};

/// The most events kept of one run: packed, about 60 MB.
pub const MAX_EVENTS: u64 = 10_000_000;
/// Shared out among the workers.
const BUFFERED_EVENTS: usize = 1 << 19;
/// Between drains. Long pauses disturb the workers least, and short ones keep up with a quick run.
const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<E = Event> {
    pub nanos: u64,
    /// 0 is the leader.
    pub worker: u8,
    pub event: E,
}

pub struct RecordedRun<R> {
    pub report: R,
    /// Events that happened after recording ended.
    pub dropped: u64,
}

struct Numbering<'a> {
    next: AtomicU64,
    /// The first number that is not recorded.
    end: AtomicU64,
    clock: &'a Clock,
}

struct BufferProbe<'a, E> {
    worker: u8,
    numbering: &'a Numbering<'a>,
    buffer: Producer<(u64, Record<E>)>,
}

impl<E> Probe<E> for BufferProbe<'_, E> {
    fn emit(&mut self, event: E) {
        let number = self.numbering.next.fetch_add(1, Relaxed);
        if number < self.numbering.end.load(Relaxed) {
            let clock = self.numbering.clock;
            // Waiting costs no simulated time, and keeps such a recording the same each time.
            while matches!(clock, Clock::Simulated(_))
                && self.buffer.is_full()
                && !self.buffer.is_abandoned()
            {
                thread::sleep(SHORTEST_PAUSE);
            }
            let nanos = clock.now().as_nanos() as u64;
            if self.buffer.push((number, Record { nanos, worker: self.worker, event })).is_err() {
                self.numbering.end.fetch_min(number, Relaxed);
            }
        }
    }
}

/// Runs a bitmap scan, passing its events to `deliver`, in order, as they come.
pub fn record(
    subject: &Subject,
    query: &Query,
    prepass: &Prepass,
    settings: Settings,
    max_events: u64,
    progress: &Progress,
    deliver: impl FnMut(Vec<Record>),
) -> Result<RecordedRun<Report>> {
    let clock = settings.clock();
    let scan = SharedScan::new(subject, query, prepass, settings, &clock)?;
    capture(settings.participants(), max_events, &clock, deliver, |probes| {
        scan.run(probes, progress)
    })
}

/// Likewise for a parallel sequential scan, whose events are its claims.
pub fn record_chunks(
    subject: &Subject,
    query: &Query,
    plan: Plan,
    workers: usize,
    progress: &Progress,
    deliver: impl FnMut(Vec<Record<Chunk>>),
) -> Result<RecordedRun<parallel::Report>> {
    capture(workers + 1, MAX_EVENTS, &Clock::real(), deliver, |probes| {
        scan_in_parallel(subject, query, plan, probes, progress, |scanner, indexes| {
            scanner.scan(indexes);
            Ok(())
        })
    })
}

fn capture<E: Send, R: Send>(
    participants: usize,
    max_events: u64,
    clock: &Clock,
    mut deliver: impl FnMut(Vec<Record<E>>),
    run: impl FnOnce(Vec<BufferProbe<E>>) -> Result<R> + Send,
) -> Result<RecordedRun<R>> {
    let numbering = Numbering { next: AtomicU64::new(0), end: AtomicU64::new(max_events), clock };
    let (probes, buffers): (Vec<_>, Vec<_>) = (0..participants)
        .map(|worker| {
            let (buffer, drain) = RingBuffer::new(BUFFERED_EVENTS / participants);
            (BufferProbe { worker: worker as u8, numbering: &numbering, buffer }, drain)
        })
        .unzip();
    let mut merge = Merge { buffers, waiting: Vec::new(), delivered: 0 };
    let report = thread::scope(|scope| {
        let run = scope.spawn(|| {
            // Busy workers that fill every core would leave this thread too little time to drain.
            if matches!(clock, Clock::Real(_))
                && host::cores().is_some_and(|cores| participants >= cores)
            {
                os::lower_priority();
            }
            run(probes)
        });
        let mut pause = SHORTEST_PAUSE;
        while !run.is_finished() {
            thread::sleep(pause);
            let records = merge.drain();
            // All of them could be one worker's, and the next drain may come late.
            let is_close = records.len() > BUFFERED_EVENTS / participants / 8;
            pause =
                if is_close { pause / 2 } else { pause * 2 }.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            deliver(records);
        }
        run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    deliver(merge.drain());
    Ok(RecordedRun { report, dropped: numbering.next.load(Relaxed) - merge.delivered })
}

struct Merge<E> {
    buffers: Vec<Consumer<(u64, Record<E>)>>,
    /// Events that came after one which has not arrived yet.
    waiting: Vec<(u64, Record<E>)>,
    delivered: u64,
}

impl<E> Merge<E> {
    fn drain(&mut self) -> Vec<Record<E>> {
        for buffer in &mut self.buffers {
            self.waiting.extend(buffer.read_chunk(buffer.slots()).into_iter().flatten());
        }
        self.waiting.sort_by_key(|&(number, _)| number);
        let unbroken = (self.delivered..)
            .zip(&self.waiting)
            .take_while(|(due, (number, _))| due == number)
            .count();
        self.delivered += unbroken as u64;
        self.waiting.drain(..unbroken).map(|(_, record)| record).collect()
    }
}
