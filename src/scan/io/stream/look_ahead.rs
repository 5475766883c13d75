//! The read stream of PostgreSQL 17 and later, as in `read_stream.c`.
//!
//! Each time that the consumer takes a block, the stream looks ahead until it holds *distance* of
//! them. The variant's [`Rules`] decide that distance, and when a read is started or advised.

use anyhow::Result;

use super::pins::{ARRAY_SLOTS, Pins};
use super::queue::{Pulled, Queue};
use crate::scan::Probe;
use crate::scan::io::variant::{NewRead, Rules, StreamState};
use crate::scan::io::worker_state::{Flow, WorkerState};
use crate::scan::io::{Cause, Event, IoMethod, Launch, Settings, SharedScan};

#[derive(Clone, Copy, Debug)]
enum Step {
    /// `read_stream_next_buffer`.
    Next,
    /// Lets the rules see the claimed block's read, if it had one.
    Adjust,
    /// `read_stream_look_ahead`, with its inner loop and its last test.
    LookAhead,
    StartAllPending,
    StartIfReady,
    /// Goes through the claimed block's rows, if there is one, and back to `Next`.
    Consume,
}

pub struct Stream {
    rules: Box<dyn Rules>,
    settings: Settings,
    queue: Queue,
    pins: Pins,
    next: Step,
    /// It is 0 once the iterator is empty.
    distance: usize,
    /// The distance before that 0, which would drag down the mean of a short scan.
    last_distance: usize,
    capacity: usize,
    /// An entry that was taken and could not join the pending ones.
    put_back: Option<u32>,
    /// A hit that ended a read, and so is pinned although it is still pending.
    forwarded: Option<u32>,
    /// The page after the last read that was started.
    expected_page: Option<usize>,
    /// The entry after the last jump, until its read has been waited for.
    jump: Option<u32>,
    /// Whether it takes the shortcut of a sequential scan that finds every block cached.
    is_on_fast_path: bool,
}

impl Stream {
    pub fn new(rules: Box<dyn Rules>, scan: &SharedScan) -> Result<Self> {
        let settings @ Settings { eic, io_combine_limit, max_pins, variant, .. } = scan.settings;
        // 17 applies the pin limit once, and later versions at each read.
        let share =
            usize::from(max_pins).saturating_sub(if variant.major < 18 { ARRAY_SLOTS } else { 0 });
        let (put_back, forwarded, expected_page, jump, is_on_fast_path) = Default::default();
        Ok(Self {
            capacity: rules.capacity(eic.into(), io_combine_limit.into()).min(share).max(1),
            rules,
            settings,
            queue: Queue::new(scan)?,
            pins: Pins::new(variant.major),
            next: Step::Next,
            distance: 1,
            last_distance: 1,
            put_back,
            forwarded,
            expected_page,
            jump,
            is_on_fast_path,
        })
    }

    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Flow> {
        if let Some(flow) = self.queue.reads.step(worker)? {
            return Ok(flow);
        }
        self.next = match self.next {
            Step::Next => match self.queue.claim(self.last_distance, worker) {
                Some(_) => Step::Adjust,
                None if self.distance == 0 => {
                    worker.report.statistics.stream.capacity = self.capacity as u64;
                    return Ok(worker.exit());
                }
                None => Step::LookAhead,
            },
            Step::Adjust => {
                if let Some(read) = self.queue.reads.take_finished() {
                    self.adjust(worker, |rules, state| rules.after_read(state, read));
                    self.jump.take_if(|jump| Some(*jump) == self.queue.current);
                }
                self.look_ahead(worker)
            }
            Step::LookAhead => self.look_ahead(worker),
            Step::StartAllPending => match self.start(worker) && self.has_room_for_a_read() {
                false => Step::Consume,
                true if self.queue.pending.is_empty() => {
                    self.queue.pending =
                        self.put_back.take().map_or(0..0, |entry| entry..entry + 1);
                    Step::LookAhead
                }
                true => Step::StartAllPending,
            },
            Step::StartIfReady => {
                if self.is_ready_to_start() {
                    self.start(worker);
                }
                Step::Consume
            }
            Step::Consume => {
                self.consume(worker);
                Step::Next
            }
        };
        Ok(Flow::Continue)
    }

    fn state(&self) -> StreamState {
        StreamState {
            distance: self.distance,
            pinned: self.queue.pinned.len(),
            pending: self.queue.pending.len(),
            in_flight: self.queue.reads.in_flight(),
            capacity: self.capacity,
            combine_limit: self.settings.io_combine_limit.into(),
        }
    }

    fn has_room_for_a_read(&self) -> bool {
        self.queue.reads.in_flight() < self.settings.eic.max(1).into()
    }

    /// With nothing pinned and no room to gather more, a read starts whatever the rules say.
    fn is_ready_to_start(&self) -> bool {
        let state = self.state();
        let must_start = self.distance == 0
            || state.pending >= state.combine_limit
            || state.pinned == 0 && !self.looks_ahead();
        state.pending > 0
            && self.has_room_for_a_read()
            && (must_start || self.rules.starts_now(&state))
    }

    fn looks_ahead(&self) -> bool {
        let state = self.state();
        let held = state.pinned + state.pending;
        self.distance > 0
            && self.has_room_for_a_read()
            && held < self.capacity
            && (held == 0 || self.rules.looks_ahead(&state))
    }

    /// Applies a rule to the distance. That it stays at a limit is not worth an event.
    fn adjust(
        &mut self,
        worker: &mut WorkerState<impl Probe<Event>>,
        rule: impl FnOnce(&mut dyn Rules, &mut StreamState) -> Cause,
    ) {
        if self.distance > 0 {
            let mut state = self.state();
            let cause = rule(&mut *self.rules, &mut state);
            let distance = state.distance.clamp(1, self.capacity);
            let is_held =
                matches!(cause, Cause::NoWait | Cause::HitDuringRead | Cause::HitAfterRead);
            if distance != self.distance || is_held {
                self.set_distance(distance, cause, worker);
            }
        }
    }

    fn set_distance(
        &mut self,
        distance: usize,
        cause: Cause,
        worker: &mut WorkerState<impl Probe<Event>>,
    ) {
        self.distance = distance;
        if distance > 0 {
            self.last_distance = distance;
        }
        worker.instrument.emit(Event::Adjust { distance: distance as u16, cause });
    }

    fn look_ahead(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Step {
        if !self.looks_ahead() {
            return Step::StartIfReady;
        } else if self.is_ready_to_start() {
            return if self.start(worker) { Step::LookAhead } else { Step::Consume };
        }
        match self.put_back.take().map_or_else(|| Queue::pull(worker), Pulled::Block) {
            Pulled::Nothing => {
                // The fast path leaves its last block out of EXPLAIN's mean.
                if self.is_on_fast_path {
                    worker.report.statistics.stream.uncount_claim();
                }
                self.set_distance(0, Cause::End, worker);
                Step::StartIfReady
            }
            Pulled::Block(entry) if !self.queue.join(entry, worker.scan) => {
                self.put_back = Some(entry);
                Step::StartAllPending
            }
            Pulled::Block(_) | Pulled::Skipped => Step::LookAhead,
        }
    }

    /// How many of the pending blocks may be pinned now. `None` if the consumer must go first.
    fn pinnable(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Option<usize> {
        let StreamState { pinned, pending, .. } = self.state();
        let room =
            self.pins.room(self.settings.max_pins.into()) + usize::from(self.forwarded.is_some());
        let room = room.max((pinned == 0).into());
        if room >= pending || self.settings.variant.major < 18 {
            return Some(pending);
        } else if self.distance > pinned + room {
            self.set_distance(pinned + room, Cause::PinLimit, worker);
        }
        (pinned == 0).then_some(room)
    }

    /// `read_stream_start_pending_read`: queues the leading misses, or else the first block.
    /// Returns false if it could not, for want of pins.
    fn start(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> bool {
        let (scan, entry) = (worker.scan, self.queue.pending.start);
        let is_jump = self.expected_page != Some(scan.page(entry));
        if is_jump {
            self.jump = Some(entry);
        }
        let Some(limit) = self.pinnable(worker) else { return false };
        let misses = self.queue.leading_misses(limit, scan);
        let after = entry + misses as u32;
        let ends_at_hit = misses < limit && scan.pool.has_buffer(after);
        let forwarded = self.forwarded.take();
        let to_pin = (entry..after + u32::from(ends_at_hit)).filter(|&it| Some(it) != forwarded);
        to_pin.for_each(|entry| self.pins.pin(entry));
        if misses == 0 {
            self.queue.start(1, Launch::Hit, worker);
            if !self.is_on_fast_path {
                self.adjust(worker, |rules, state| rules.after_hit(state));
            }
            return true;
        }
        let read = NewRead {
            is_jump,
            follows_unread_jump: self.jump.is_some(),
            is_awaited: self.queue.is_awaited(),
        };
        self.queue.start(misses, self.launch(read), worker);
        self.expected_page = Some(scan.page(entry) + misses);
        if ends_at_hit && self.settings.variant.major < 18 {
            // 17 takes that hit as a part of the read, so no rule sees it.
            self.queue.start(1, Launch::Hit, worker);
            self.expected_page = Some(scan.page(after) + 1);
        } else if ends_at_hit {
            self.forwarded = Some(after);
        }
        true
    }

    fn launch(&self, read: NewRead) -> Launch {
        let Settings { eic, is_sequential, variant, .. } = self.settings;
        match self.settings.method() {
            IoMethod::Sync
                if eic > 0 && !is_sequential && self.rules.advises(&self.state(), read) =>
            {
                Launch::Advice
            }
            IoMethod::Sync => Launch::Deferred,
            _ if eic == 0 || self.is_on_fast_path && variant.major >= 19 => Launch::Immediate,
            _ => Launch::Async,
        }
    }

    fn consume(&mut self, worker: &mut WorkerState<impl Probe<Event>>) {
        let Some(entry) = self.queue.current.take() else { return };
        let rows = worker.open(entry);
        let fills_slot = (0..rows).fold(false, |_, _| worker.fetch());
        self.pins.consume(entry, rows > 0, fills_slot);
        let state = self.state();
        self.is_on_fast_path = self.settings.is_sequential
            && (state.in_flight, state.pinned, state.pending) == (0, 1, 0)
            && self.rules.is_at_rest(&state);
    }
}
