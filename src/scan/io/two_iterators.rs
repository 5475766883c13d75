//! PostgreSQL 16's `BitmapHeapNext`, and the three reorderings of it in Plageman's message.
//!
//! A *prefetch* iterator runs ahead of the main one, and hands out blocks to advise.
//!
//! ```text
//!            main ▼          ▼ prefetch
//! blocks  3  7  8  12 15 21  22 30 31
//!         claimed  advised   untouched
//! ```
//!
//! No worker looks at the gap between the two. They go by a counter, `prefetch_pages`, and top it
//! up to `prefetch_target`. For each block a worker takes the four [`Stage`]s, in its variant's
//! order. Then it ramps the target up, and for each row bumps it and tops up.
//!
//! The order matters because a block stays in the counter until `Decrement`. If `Read` comes
//! first, every worker that waits for the disk keeps one block in it, and the true lead is that
//! much shorter than the counter says.
//!
//! The final fix decrements first, but catches up whenever it finds the counter at 0 after the read.
//! At eic 1 it nearly always does. The prefetch iterator then moves twice for each block, and runs away.
//!
//! Alone, with one row a page and eic 8, 16 reads (R) and advises (A) blocks 10 to 80 thus:
//! `R10 A20 R20 A30 A40 A50 R30 A60 A70 A80 R40 R50 R60 R70 R80`.

use anyhow::Result;

use super::variant::Stage;
use super::worker_state::{Flow, WorkerState};
use super::{Event, RecheckFlag, Settings, Variant, Work};
use crate::scan::Probe;

#[derive(Clone, Copy, Debug)]
enum Step {
    Stage(Stage),
    FinishRead,
    Open,
    /// `BitmapAdjustPrefetchTarget`.
    Ramp,
    Fetch,
    Bump,
    /// `BitmapPrefetch` loops over these three.
    Reserve,
    Pull,
    Advise(u32),
}

pub(super) struct TwoIterators {
    is_pg16: bool,
    order: [Stage; 4],
    /// How many stages have been begun for this block.
    stages_begun: usize,
    next: Step,
    /// False at eic 0, and once this worker has found the prefetch iterator empty.
    prefetches: bool,
    has_decremented: bool,
    /// The entry last claimed.
    entry: Option<u32>,
    rows_left: usize,
    is_skipped: bool,
}

impl TwoIterators {
    pub fn new(order: [Stage; 4], settings: Settings) -> Self {
        Self {
            is_pg16: settings.variant == Variant::PG16,
            order,
            stages_begun: 1,
            next: Step::Stage(order[0]),
            prefetches: settings.eic > 0,
            has_decremented: false,
            entry: None,
            rows_left: 0,
            is_skipped: false,
        }
    }

    #[inline]
    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Flow> {
        let (scan, entry) = (worker.scan, self.entry.unwrap_or_default());
        self.next = match self.next {
            Step::Stage(Stage::Claim) => match self.claim(worker) {
                Some(()) => self.next_stage(),
                None => return Ok(worker.exit()),
            },
            Step::Stage(Stage::Decrement) => {
                self.has_decremented =
                    scan.settings.eic > 0 && scan.counters.decrement(&mut worker.instrument);
                self.next_stage()
            }
            Step::Stage(stage @ (Stage::CatchUp | Stage::CatchUpAtZero)) => {
                let is_behind = match stage {
                    Stage::CatchUp => !self.has_decremented,
                    _ => scan.counters.pages() == 0,
                };
                if self.prefetches && is_behind {
                    self.catch_up(worker);
                }
                self.next_stage()
            }
            Step::Stage(Stage::Read) if self.is_skipped => {
                let rows = worker.skip(entry);
                worker.instrument.emit(Event::Skip { rows });
                self.rows_left = rows.into();
                self.next_stage()
            }
            Step::Stage(Stage::Read) if scan.pool.register(entry) => {
                self.next = Step::FinishRead;
                worker.begin_wait(&(entry..entry + 1));
                return Ok(worker.delay_of(&(entry..entry + 1)));
            }
            Step::FinishRead => {
                worker.read(&(entry..entry + 1))?;
                worker.end_wait(entry..entry + 1);
                Step::Open
            }
            Step::Stage(Stage::Read) | Step::Open => {
                self.rows_left = worker.open(entry);
                self.next_stage()
            }
            Step::Ramp => {
                scan.counters.ramp(&mut worker.instrument);
                // After patch 0010 only a row leads to a top-up, so an empty page gets none.
                if self.is_pg16 { self.top_up(worker) } else { Step::Fetch }
            }
            Step::Fetch => self.fetch(worker),
            Step::Bump => {
                scan.counters.bump(&mut worker.instrument);
                self.top_up(worker)
            }
            Step::Reserve => self.reserve(worker),
            Step::Pull => self.pull(worker),
            Step::Advise(pulled) => {
                worker.advise(pulled..pulled + 1, pulled < scan.main.position())?;
                Step::Reserve
            }
        };
        Ok(Flow::Continue)
    }

    fn next_stage(&mut self) -> Step {
        self.stages_begun += 1;
        match self.order.get(self.stages_begun - 1) {
            Some(&stage) => Step::Stage(stage),
            // 16 goes round its loop with an empty block still current, as if after a row.
            None if self.is_pg16 && self.rows_left == 0 => Step::Bump,
            None => Step::Ramp,
        }
    }

    fn claim(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Option<()> {
        let scan = worker.scan;
        let entry = worker.next_entry(|entry, statistics| {
            let lead = i64::from(scan.prefetch.position()) - i64::from(entry);
            let lead = if scan.settings.eic > 0 { lead } else { 0 };
            let counter = scan.counters.pages().into();
            statistics.count_claim(counter, lead);
            if counter > 0 && scan.prefetch.position() < scan.entries() {
                statistics.overstated_sum += counter - lead;
            }
            Event::Claim { block: scan.block(entry) }
        })?;
        (self.entry, self.is_skipped) = (Some(entry), scan.skips(entry));
        Some(())
    }

    /// If nothing was advised ahead, the prefetch iterator must not fall behind the main one.
    fn catch_up(&mut self, worker: &mut WorkerState<impl Probe<Event>>) {
        let event = |entry| Event::CatchUp { block: worker.scan.block(entry) };
        let pulled = worker.scan.prefetch.next(&mut worker.instrument, event);
        // In a parallel scan another worker may have claimed the block that comes up.
        if worker.scan.settings.workers == 0 && pulled != self.entry {
            worker.report.statistics.out_of_sync += 1;
            worker.instrument.emit(Event::OutOfSync);
        }
    }

    /// Returns rows until one leaves something to do under a lock.
    #[inline]
    fn fetch(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Step {
        while self.rows_left > 0 {
            self.rows_left -= 1;
            if !self.is_skipped {
                worker.fetch();
            }
            if worker.scan.counters.can_raise_target() {
                return Step::Bump;
            }
            if let Step::Reserve = self.top_up(worker) {
                return Step::Reserve;
            }
        }
        self.stages_begun = 1;
        Step::Stage(self.order[0])
    }

    #[inline]
    fn top_up(&self, worker: &WorkerState<impl Probe<Event>>) -> Step {
        if self.prefetches && worker.scan.counters.is_below_target() {
            Step::Reserve
        } else {
            Step::Fetch
        }
    }

    /// A parallel worker counts a block before it pulls one, and does not undo that if there is
    /// none. A serial scan counts it afterwards.
    fn reserve(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Step {
        let counters = &worker.scan.counters;
        let has_room = match worker.scan.settings.workers {
            0 => counters.is_below_target(),
            _ => counters.increment(&mut worker.instrument),
        };
        if has_room { Step::Pull } else { Step::Fetch }
    }

    fn pull(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Step {
        let WorkerState { scan, instrument, report, .. } = worker;
        let event = |entry| Event::Pull { block: scan.block(entry) };
        let Some(entry) = scan.prefetch.next(instrument, event) else {
            self.prefetches = false;
            return Step::Fetch;
        };
        if scan.settings.workers == 0 {
            scan.counters.increment(instrument);
        }
        let flagged = match scan.settings.recheck_flag {
            RecheckFlag::Current => self.entry.unwrap_or(entry),
            RecheckFlag::Prefetched => entry,
        };
        if scan.pool.has_buffer(entry) {
            instrument.emit(Event::Resident { block: scan.block(entry) });
        } else if scan.would_skip(entry, flagged) {
            let is_needed = !scan.skips(entry);
            report.statistics.withheld_advice += u64::from(is_needed);
            instrument.emit(Event::Withheld { block: scan.block(entry), is_needed });
        } else {
            instrument.begin(Work::Advising);
            return Step::Advise(entry);
        }
        Step::Reserve
    }
}
