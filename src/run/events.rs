//! A run's events, which are kept packed, since a million blocks make seven million events.

use std::sync::Arc;

use super::packing::{Pack, tags};
use crate::scan::io::{Cause, Event, Fault, Launch, Lock};

/// The most events kept of one run, which take about 60 MB.
pub const MAX_EVENTS: u64 = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<E = Event> {
    pub nanos: u64,
    /// The leader is worker 0.
    pub worker: u8,
    pub event: E,
}

impl<E> Record<E> {
    /// `latest` is the time of the record before, and becomes this one's.
    pub fn pack<Format>(self, latest: &mut u64, out: &mut Vec<u8>) -> Option<()>
    where
        E: Pack<Format>,
    {
        // A worker can be preempted before it reads the clock, so the gap may be negative.
        let gap = self.nanos.wrapping_sub(std::mem::replace(latest, self.nanos)).cast_signed();
        Pack::<Format>::pack(gap, out)?;
        out.push(self.worker);
        self.event.pack(out)
    }

    pub fn unpack<Format>(latest: &mut u64, input: &mut &[u8]) -> Option<Self>
    where
        E: Pack<Format>,
    {
        *latest = latest.wrapping_add_signed(Pack::<Format>::unpack(input)?);
        Some(Self { nanos: *latest, worker: *input.split_off_first()?, event: E::unpack(input)? })
    }
}

/// The format of an [`EventLog`]. It is never stored, so its tags may change.
enum InMemory {}

tags! { InMemory;
    Event {
        0 => Claim { block }, 1 => Read { blocks }, 2 => Found { visible }, 3 => Skip { rows },
        4 => Contend(lock), 5 => Resume, 6 => Exit, 7 => Chunk { first, size },
        8 => Pull { block }, 9 => Advised { block, blocks, fault }, 10 => CatchUp { block },
        11 => Decrement, 12 => Increment, 13 => Target(target), 14 => OutOfSync,
        15 => Resident { block }, 16 => Withheld { block, is_needed }, 17 => PassOver { block },
        18 => Start { block, blocks, launch }, 19 => Submitted { block, blocks }, 20 => Arrived,
        21 => Distance(distance), 22 => Opened, 23 => Counters { pages, target }, 24 => BeginRead,
        25 => BeginAdvice, 26 => Returned { block, blocks }, 27 => Fallback { is_full },
        28 => Adjust { distance, cause },
    }
    Fault { 0 => Late, 1 => Unused }
    Launch { 0 => Hit, 1 => Deferred, 2 => Advice, 3 => Async, 4 => Immediate }
    Cause {
        0 => Miss, 1 => Wait, 2 => NoWait, 3 => Unadvised, 4 => Hit, 5 => HitDuringRead,
        6 => HitAfterRead, 7 => PinLimit, 8 => Fixed, 9 => End,
    }
    Lock { 0 => Counters, 1 => Iterator, 2 => Block }
}

/// Events in their true order. A run and the screen that shows it share the packed bytes.
#[derive(Clone, Default)]
pub struct EventLog {
    batches: Vec<Arc<[u8]>>,
    /// The events that happened after recording had ended.
    pub dropped: u64,
}

/// A place between two events. It stays valid as its log grows.
#[derive(Clone, Copy, Default)]
pub struct LogPosition {
    batch: usize,
    offset: usize,
    latest: u64,
}

impl EventLog {
    pub fn of(records: &[Record]) -> Self {
        let (mut bytes, mut latest) = (Vec::new(), 0);
        for record in records {
            record.pack::<InMemory>(&mut latest, &mut bytes).expect("every event has a tag");
        }
        Self {
            batches: (!bytes.is_empty()).then(|| bytes.into()).into_iter().collect(),
            dropped: 0,
        }
    }

    pub fn of_dropped(dropped: u64) -> Self {
        Self { dropped, ..Self::default() }
    }

    pub fn append(&mut self, more: &Self) {
        self.batches.extend_from_slice(&more.batches);
        self.dropped += more.dropped;
    }

    /// The same events in the parts that they arrived in, less the count of those dropped.
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        self.batches.iter().map(|batch| Self { batches: vec![Arc::clone(batch)], dropped: 0 })
    }

    /// Returns the event at `position`, and moves `position` past it.
    pub fn read(&self, position: &mut LogPosition) -> Option<Record> {
        let batch = self.batches.get(position.batch)?;
        let mut rest = &batch[position.offset..];
        let record = Record::unpack::<InMemory>(&mut position.latest, &mut rest);
        position.offset = batch.len() - rest.len();
        if rest.is_empty() {
            *position = LogPosition { batch: position.batch + 1, offset: 0, latest: 0 };
        }
        record
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        let mut position = LogPosition::default();
        std::iter::from_fn(move || self.read(&mut position))
    }
}
