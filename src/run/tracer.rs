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

use super::{EventLog, Record};
use crate::machine::{host, os};
use crate::scan::io::Event;
use crate::scan::{Clock, Probe};

/// The room in all of the workers' buffers together.
const BUFFERED_EVENTS: usize = 1 << 19;
/// The bounds of the pause between drains. A long pause disturbs the workers least.
const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(8);

struct Numbering<'a> {
    next: AtomicU64,
    /// The first number that is not recorded.
    end: AtomicU64,
    clock: &'a Clock,
}

pub struct BufferProbe<'a> {
    worker: u8,
    numbering: &'a Numbering<'a>,
    buffer: Producer<(u64, Record)>,
}

impl<E: Into<Event>> Probe<E> for BufferProbe<'_> {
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
            let record = Record { nanos, worker: self.worker, event: event.into() };
            if self.buffer.push((number, record)).is_err() {
                self.numbering.end.fetch_min(number, Relaxed);
            }
        }
    }
}

/// Gives `run` a probe for each participant, and passes their events to `deliver` as they come.
pub fn trace<R: Send>(
    participants: usize,
    max_events: u64,
    clock: &Clock,
    mut deliver: impl FnMut(EventLog),
    run: impl FnOnce(Vec<BufferProbe>) -> Result<R> + Send,
) -> Result<R> {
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
            // All of these records could be one worker's, and the next drain may come late.
            let is_close = records.len() > BUFFERED_EVENTS / participants / 8;
            pause =
                if is_close { pause / 2 } else { pause * 2 }.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            deliver(EventLog::of(&records));
        }
        run.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    let mut last = EventLog::of(&merge.drain());
    last.dropped = numbering.next.load(Relaxed) - merge.delivered;
    deliver(last);
    Ok(report)
}

struct Merge {
    buffers: Vec<Consumer<(u64, Record)>>,
    /// Events that came after one which has not arrived yet.
    waiting: Vec<(u64, Record)>,
    delivered: u64,
}

impl Merge {
    fn drain(&mut self) -> Vec<Record> {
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
