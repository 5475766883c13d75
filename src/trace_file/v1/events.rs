//! Format 1's events. Their tags are in users' files, so none may change.

use anyhow::{Context, Result, ensure};

use crate::heap::BlockNumber;
use crate::run::packing::{Pack, tags};
use crate::run::{EventLog, MAX_EVENTS, Record};
use crate::scan::io::{Cause, Event, Fault, Launch, Lock};
use crate::scan::seq::parallel::Chunk;

/// About 50 days, which keeps every sum of times in range.
pub const MAX_NANOS: u64 = 1 << 52;
/// A replay passes this many events to its screen at a time.
const EVENTS_PER_BATCH: usize = 1 << 14;

pub const NO_TAG: &str = "the run has an event that trace format 1 lacks";

pub enum Format1 {}

// In a file, `block` holds the block's position in the bitmap.
tags! { Format1;
    Event {
        0 => Claim { block },
        1 => Read { blocks },
        2 => Found { visible },
        3 => Skip { rows },
        4 => Pull { block },
        5 => Advised { block, blocks, fault },
        6 => Contend(lock),
        7 => Resume,
        8 => Exit,
        9 => Decrement,
        10 => Increment,
        11 => Target(target),
        12 => CatchUp { block },
        13 => OutOfSync,
        14 => Resident { block },
        15 => Withheld { block, is_needed },
        16 => Start { block, blocks, launch },
        17 => Submitted { block, blocks },
        18 => Arrived,
        19 => Distance(distance),
        20 => PassOver { block },
        21 => Opened,
        22 => Counters { pages, target },
        23 => BeginRead,
        24 => BeginAdvice,
        25 => Returned { block, blocks },
        26 => Adjust { distance, cause },
        27 => Fallback { is_full },
        _ => None
    }
    Fault { 0 => Late, 1 => Unused }
    Launch { 0 => Hit, 1 => Deferred, 2 => Advice, 3 => Async, 4 => Immediate }
    Cause {
        0 => Miss, 1 => Wait, 2 => NoWait, 3 => Unadvised, 4 => Hit, 5 => HitDuringRead,
        6 => HitAfterRead, 7 => PinLimit, 8 => Fixed, 9 => End,
    }
    Lock { 0 => Counters, 1 => Iterator, 2 => Block }
}

/// A sequential scan has only claims, so they have no tag.
impl Pack<Format1> for Chunk {
    fn pack(self, out: &mut Vec<u8>) -> Option<()> {
        [self.first, self.size].into_iter().try_for_each(|it| Pack::<Format1>::pack(it, out))
    }

    fn unpack(input: &mut &[u8]) -> Option<Self> {
        Some(Self { first: Pack::<Format1>::unpack(input)?, size: Pack::<Format1>::unpack(input)? })
    }
}

/// Replaces the event's block, if it names one, by what `change` makes of it.
pub fn renumbered(mut event: Event, change: impl Fn(u32) -> Option<u32>) -> Option<Event> {
    use Event::*;
    if let Claim { block }
    | Pull { block }
    | Advised { block, .. }
    | CatchUp { block }
    | Resident { block }
    | Withheld { block, .. }
    | Start { block, .. }
    | Submitted { block, .. }
    | Returned { block, .. }
    | PassOver { block } = &mut event
    {
        *block = BlockNumber(change(block.0)?);
    }
    Some(event)
}

pub fn store<E: Pack<Format1>>(
    log: &EventLog,
    convert: impl Fn(Event) -> Option<E>,
) -> Result<Vec<u8>> {
    let (mut bytes, mut latest) = (Vec::new(), 0);
    let packed = log.records().try_for_each(|Record { nanos, worker, event }| {
        Record { nanos, worker, event: convert(event)? }.pack(&mut latest, &mut bytes)
    });
    packed.map(|()| bytes).context(NO_TAG)
}

/// `convert` refuses an event that the run could not have made next.
pub fn restore<E: Pack<Format1>>(
    mut bytes: &[u8],
    dropped: u64,
    mut convert: impl FnMut(Record<E>) -> Option<Event>,
) -> Result<EventLog> {
    let (mut log, mut batch, mut latest, mut count) = (EventLog::default(), Vec::new(), 0, 0);
    while !bytes.is_empty() {
        count += 1;
        let impossible = || format!("its event {count} is impossible");
        let record = Record::unpack(&mut latest, &mut bytes).with_context(impossible)?;
        ensure!(count <= MAX_EVENTS && latest <= MAX_NANOS, "its events pass their limits");
        let (nanos, worker) = (record.nanos, record.worker);
        batch.push(Record { nanos, worker, event: convert(record).with_context(impossible)? });
        if batch.len() == EVENTS_PER_BATCH || bytes.is_empty() {
            log.append(&EventLog::of(&std::mem::take(&mut batch)));
        }
    }
    log.dropped = dropped;
    Ok(log)
}
