//! What the events of a scan that reads its blocks, ours or a real server's, add up to.

use crate::capture::run::Subject;
use crate::heap::BlockNumber;
use crate::run::Record;
use crate::scan::io::{BlockList, Cause, Event, Launch, Lock, MAX_EIC, Settings};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::VariantArray)]
pub enum Activity {
    #[default]
    Idle,
    /// At an iterator or the counters.
    Claiming,
    Advising,
    Reading,
    Processing,
    Spinning,
    Sleeping,
    Finished,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub activity: Activity,
    /// The claimed block, and whether the worker has its rows.
    pub holds: Option<(BlockNumber, bool)>,
    /// The block that the worker last pulled for prefetching.
    pub advises: BlockNumber,
    /// The blocks in the read that it last waited for.
    pub read_length: u16,
    /// The look-ahead distance of the worker's stream, if it has one.
    pub distance: u16,
    /// The distance before it was last set, and why that was.
    pub last_change: Option<(u16, Cause)>,
    pub queued: u16,
    pub in_flight: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunState {
    /// Events applied so far, and the time from the first of them to the last.
    pub step: usize,
    pub nanos: u64,
    pub is_stream: bool,
    /// How many entries have been claimed for reading, and how many handed out for prefetching.
    pub claimed: u32,
    pub pulled: u32,
    pub prefetch_pages: i32,
    pub prefetch_target: i32,
    /// The leader's and its workers', and then those of any I/O workers.
    pub lanes: Vec<Lane>,
    pub participants: usize,
    /// The participants' lanes, and the I/O workers' up to the last that has had an event.
    pub lanes_in_use: usize,
    /// Whether the events are a real server's, whose probes show no change of the counters.
    pub is_captured: bool,
}

impl RunState {
    pub fn new(settings: Settings) -> Self {
        Self {
            is_stream: settings.variant.is_stream(),
            prefetch_target: settings.initial_target(),
            lanes: vec![Lane { distance: 1, ..Lane::default() }; settings.lanes()],
            participants: settings.participants(),
            lanes_in_use: settings.participants(),
            ..Self::default()
        }
    }

    pub fn captured(subject: &Subject) -> Self {
        let lanes = vec![Lane::default(); subject.model.participants() + subject.io_lanes];
        Self { lanes, is_captured: true, ..Self::new(subject.model) }
    }

    /// How far prefetching really is ahead; negative when it is behind.
    pub fn lead(&self) -> i64 {
        i64::from(self.pulled) - i64::from(self.claimed)
    }

    /// The main iterator's position. Streams are fed by it.
    pub fn main_position(&self) -> u32 {
        if self.is_stream { self.pulled } else { self.claimed }
    }

    /// Whether a scan of these blocks could do this next. A run that was read from a file may not.
    pub fn admits(&self, record: &Record, blocks: &BlockList) -> bool {
        let entries = blocks.count();
        let Some(lane) = self.lanes.get(usize::from(record.worker)) else { return false };
        let exist = |first, count: u16| {
            blocks.entry_of(first).is_some_and(|first| u32::from(count) <= entries - first)
        };
        let (can_claim, can_pull) = (self.claimed < entries, self.pulled < entries);
        match record.event {
            Event::Claim { block } => {
                exist(block, 1) && can_claim && lane.queued >= self.is_stream.into()
            }
            Event::Pull { block } | Event::CatchUp { block } => exist(block, 1) && can_pull,
            Event::PassOver { block } => exist(block, 1) && can_claim && can_pull,
            Event::Resident { block } | Event::Withheld { block, .. } => exist(block, 1),
            Event::Advised { block, blocks, .. }
            | Event::Submitted { block, blocks }
            | Event::Returned { block, blocks } => exist(block, blocks),
            Event::Start { block, blocks, .. } => {
                exist(block, blocks)
                    && lane.queued.checked_add(blocks).is_some()
                    && lane.in_flight < u16::MAX
            }
            Event::Read { .. } | Event::Found { .. } | Event::Skip { .. } | Event::Opened => {
                lane.holds.is_some()
            }
            Event::Arrived => lane.in_flight > 0,
            Event::OutOfSync => self.pulled > 0,
            Event::Chunk { .. } => false,
            Event::Contend(_) | Event::Resume | Event::Exit => true,
            Event::Decrement
            | Event::Increment
            | Event::Target(_)
            | Event::Distance(_)
            | Event::Adjust { .. } => true,
            Event::Fallback { .. } | Event::BeginRead | Event::BeginAdvice => true,
            Event::Counters { pages, target } => {
                pages.unsigned_abs().max(target.unsigned_abs()) <= MAX_EIC.into()
            }
        }
    }

    /// A live capture's events have not been admitted, so a lane's counts stop at their limits.
    pub fn apply(&mut self, record: &Record) {
        (self.step, self.nanos) = (self.step + 1, record.nanos);
        self.lanes_in_use = self.lanes_in_use.max(usize::from(record.worker) + 1);
        let lane = &mut self.lanes[usize::from(record.worker)];
        lane.activity = match record.event {
            Event::Claim { block } => {
                self.claimed += 1;
                lane.holds = Some((block, false));
                lane.queued = lane.queued.saturating_sub(self.is_stream.into());
                Activity::Claiming
            }
            Event::Read { blocks } => {
                lane.read_length = blocks;
                Activity::Reading
            }
            Event::Found { .. } | Event::Skip { .. } | Event::Opened => {
                lane.holds = lane.holds.map(|(block, _)| (block, true));
                Activity::Processing
            }
            Event::Pull { block } => {
                self.pulled += 1;
                lane.advises = block;
                match self.is_stream {
                    true => Activity::Claiming,
                    // A server's advice, if any follows, has an event of its own.
                    false if self.is_captured => lane.activity,
                    false => Activity::Advising,
                }
            }
            Event::Contend(Lock::Counters) => Activity::Spinning,
            Event::Contend(_) => Activity::Sleeping,
            Event::Exit => {
                lane.holds = None;
                Activity::Finished
            }
            Event::Decrement => {
                self.prefetch_pages -= 1;
                Activity::Claiming
            }
            Event::Increment => {
                self.prefetch_pages += 1;
                lane.activity
            }
            Event::Target(target) => {
                self.prefetch_target = target;
                lane.activity
            }
            Event::CatchUp { .. } => {
                self.pulled += 1;
                Activity::Claiming
            }
            Event::Start { blocks, launch, .. } => {
                lane.queued = lane.queued.saturating_add(blocks);
                lane.in_flight = lane.in_flight.saturating_add((launch != Launch::Hit).into());
                match launch {
                    Launch::Advice | Launch::Async => Activity::Advising,
                    Launch::Hit | Launch::Deferred | Launch::Immediate => Activity::Processing,
                }
            }
            Event::Arrived => {
                lane.in_flight = lane.in_flight.saturating_sub(1);
                Activity::Processing
            }
            Event::Distance(distance) => {
                lane.distance = distance;
                lane.activity
            }
            Event::Adjust { distance, cause } => {
                lane.last_change = Some((std::mem::replace(&mut lane.distance, distance), cause));
                lane.activity
            }
            Event::PassOver { .. } => {
                (self.pulled, self.claimed) = (self.pulled + 1, self.claimed + 1);
                Activity::Claiming
            }
            Event::Counters { pages, target } => {
                (self.prefetch_pages, self.prefetch_target) = (pages, target);
                lane.activity
            }
            Event::BeginRead => Activity::Reading,
            Event::BeginAdvice => Activity::Advising,
            Event::Returned { .. } if usize::from(record.worker) >= self.participants => {
                Activity::Idle
            }
            Event::OutOfSync | Event::Fallback { .. } => lane.activity,
            Event::Chunk { .. } => Activity::Claiming,
            Event::Resume
            | Event::Returned { .. }
            | Event::Advised { .. }
            | Event::Resident { .. }
            | Event::Withheld { .. }
            | Event::Submitted { .. } => Activity::Processing,
        };
    }
}
