//! The events and the figures of the one scan that is drawn.

use std::collections::{BTreeMap, HashMap};

use super::counters::Counters;
use super::report::Subject;
use crate::heap::BlockNumber;
use crate::scan::io::{BlockList, Entry, Event, Fault, Launch, Statistics};

/// An event, after its time and its lane.
pub type Timed = (u64, u8, Event);

/// The lane of a worker for which the screen has none. Its first event ends the recording.
pub const NO_LANE: u8 = u8::MAX;

/// When something happened, and in which lane.
#[derive(Clone, Copy)]
pub struct At {
    pub nanos: u64,
    pub lane: u8,
}

#[derive(Clone, Copy)]
struct Known {
    tids: Option<u16>,
    is_pulled: bool,
    is_claimed: bool,
    was_read: bool,
}

pub struct Recording {
    blocks: BTreeMap<BlockNumber, Known>,
    /// What has not been sent yet.
    new_blocks: Vec<Entry>,
    /// An event that was taken back is `None`.
    events: Vec<Option<Timed>>,
    /// How many of them had come when the last were sent.
    settled: usize,
    /// For each lane whose latest event may still be taken back, that event's position.
    provisional: HashMap<u8, usize>,
    /// How many more events are kept.
    room: u64,
    pub dropped: u64,
    /// Whether a block has come round again, which begins another scan.
    is_over: bool,
    is_stream: bool,
    pub statistics: Statistics,
    pub counters: Counters,
    last_counters: [i32; 2],
    pulled: u64,
    highest_claim: Option<BlockNumber>,
    has_more_to_pull: bool,
    in_flight: u64,
    /// The reads in flight, added up over the claims.
    pub in_flight_sum: u64,
}

impl Recording {
    pub fn new(subject: &Subject, counters: Counters, max_events: u64) -> Self {
        Self {
            blocks: BTreeMap::new(),
            new_blocks: Vec::new(),
            events: Vec::new(),
            settled: 0,
            provisional: HashMap::new(),
            room: max_events,
            dropped: 0,
            is_over: false,
            is_stream: subject.model.variant.is_stream(),
            statistics: Statistics::default(),
            counters,
            last_counters: [0, subject.model.initial_target()],
            pulled: 0,
            highest_claim: None,
            has_more_to_pull: subject.model.eic > 0,
            in_flight: 0,
            in_flight_sum: 0,
        }
    }

    /// The events that have come since the last call are held back once, unless this `is_last`, so
    /// that what follows a provisional one can take it back.
    pub fn take_news(&mut self, is_last: bool) -> (Vec<Entry>, Vec<Timed>) {
        let count = if is_last { self.events.len() } else { self.settled };
        let events = self.events.drain(..count).flatten().collect();
        self.provisional.retain(|_, at| at.checked_sub(count).map(|left| *at = left).is_some());
        self.settled = self.events.len();
        (std::mem::take(&mut self.new_blocks), events)
    }

    /// The blocks, and for each whether the scan had it without reading it.
    pub fn finish(self) -> (BlockList, Vec<bool>) {
        let entry = |(block, known): (_, Known)| ((block, known.tids), !known.was_read);
        let (entries, were_resident) = self.blocks.into_iter().map(entry).unzip();
        (BlockList::new(entries), were_resident)
    }

    pub fn emit(&mut self, at: At, event: Event) {
        if let Some(position) = self.provisional.remove(&at.lane)
            && !matches!(event, Event::Claim { .. } | Event::Exit)
            && self.room > 0
            && !self.is_over
        {
            (self.events[position], self.room) = (None, self.room + 1);
        }
        self.room *= u64::from(at.lane != NO_LANE);
        match self.room {
            _ if self.is_over => {}
            0 => self.dropped += 1,
            _ => {
                self.room -= 1;
                self.events.push(Some((at.nanos, at.lane, event)));
            }
        }
    }

    /// Lists the block, and sets one of its flags. Returns false once the scan is over.
    fn mark(&mut self, (block, tids): Entry, flag: fn(&mut Known) -> &mut bool) -> bool {
        if self.room > 0 && !self.is_over {
            let known = self.blocks.entry(block).or_insert_with(|| {
                self.new_blocks.push((block, tids));
                Known { tids, is_pulled: false, is_claimed: false, was_read: false }
            });
            self.is_over = std::mem::replace(flag(known), true);
        }
        !self.is_over
    }

    fn lead(&self) -> i64 {
        self.pulled.cast_signed() - self.statistics.claims.cast_signed()
    }

    fn sample(&mut self, at: At, counters: Option<[i32; 2]>) {
        let (pulled, lead) = (self.pulled, self.lead());
        if let Some(now @ [pages, target]) =
            counters.filter(|&it| self.counters.check(it, pulled, lead))
            && std::mem::replace(&mut self.last_counters, now) != now
        {
            self.emit(at, Event::Counters { pages, target });
        }
    }

    pub fn claim(&mut self, at: At, entry @ (block, _): Entry, counters: Option<[i32; 2]>) {
        if !self.mark(entry, |known| &mut known.is_claimed) {
            return;
        }
        self.sample(at, counters);
        let (lead, believed) = (self.lead(), counters.map_or(0, |[pages, _]| pages.into()));
        self.statistics.count_claim(believed, lead);
        if believed > 0 && self.has_more_to_pull {
            self.statistics.overstated_sum += believed - lead;
        }
        self.in_flight_sum += self.in_flight;
        self.highest_claim = self.highest_claim.max(Some(block));
        self.emit(at, Event::Claim { block });
    }

    /// `entry` is `None` once the prefetch iterator has no more blocks of the table.
    pub fn pull(&mut self, at: At, entry: Option<Entry>, counters: Option<[i32; 2]>) {
        self.has_more_to_pull &= entry.is_some();
        if let Some(entry) = entry.filter(|&it| self.mark(it, |known| &mut known.is_pulled)) {
            self.pulled += 1;
            self.emit(at, Event::Pull { block: entry.0 });
            self.sample(at, counters);
        }
    }

    pub fn start(&mut self, at: At, block: BlockNumber, blocks: u16, launch: Launch) {
        for offset in 0..u32::from(blocks) {
            self.pull(at, Some((BlockNumber(block.0 + offset), BlockList::UNKNOWN_TIDS)), None);
        }
        self.in_flight += u64::from(launch != Launch::Hit);
        self.emit(at, Event::Start { block, blocks, launch });
        if launch != Launch::Hit {
            self.note_read(block, blocks);
        }
    }

    /// The read has gone to io_uring, or else to an I/O worker, whose own call is counted.
    pub fn submit(&mut self, at: At, block: BlockNumber, blocks: u16, is_to_ring: bool) {
        self.statistics.read_calls += u64::from(is_to_ring && !self.is_over);
        self.emit(at, Event::Submitted { block, blocks });
    }

    pub fn arrive(&mut self, at: At) {
        self.in_flight = self.in_flight.saturating_sub(1);
        self.emit(at, Event::Arrived);
    }

    /// A stream tells what kind a block is only when it is opened.
    pub fn open(&mut self, at: At, block: BlockNumber, tids: Option<Option<u16>>) {
        let known = self.blocks.get_mut(&block).filter(|_| !self.is_over);
        if let Some((known, tids)) = known.zip(tids) {
            known.tids = tids;
            self.new_blocks.push((block, tids));
        }
        self.emit(at, Event::Opened);
    }

    /// Says that the lane has its page, and takes that back if it then does more to get it.
    pub fn open_unless_more_follows(&mut self, at: At) {
        if self.room > 0 && !self.is_over {
            self.emit(at, Event::Opened);
            self.provisional.insert(at.lane, self.events.len() - 1);
        }
    }

    fn note_read(&mut self, first: BlockNumber, count: u16) {
        let read = self.blocks.range_mut(first..BlockNumber(first.0.saturating_add(count.into())));
        read.filter(|_| !self.is_over).for_each(|(_, known)| known.was_read = true);
    }

    /// Whether these blocks are all of the scan's, or would be if the list had not filled up.
    pub fn has(&self, first: BlockNumber, count: u16) -> bool {
        let listed = self.blocks.range(first..BlockNumber(first.0.saturating_add(count.into())));
        !self.is_over && (self.room == 0 || count > 0 && listed.count() == usize::from(count))
    }

    pub fn end_read(&mut self, at: At, block: BlockNumber, blocks: u16) {
        if self.has(block, blocks) {
            self.statistics.read_calls += 1;
            self.note_read(block, blocks);
            self.emit(at, Event::Returned { block, blocks });
        }
    }

    pub fn end_advice(&mut self, at: At, block: BlockNumber, blocks: u16) {
        if self.has(block, blocks) {
            let is_late = !self.is_stream && Some(block) <= self.highest_claim;
            self.statistics.advice_calls += 1;
            self.statistics.late_advice_calls += u64::from(is_late);
            self.emit(at, Event::Advised { block, blocks, fault: is_late.then_some(Fault::Late) });
        }
    }
}
