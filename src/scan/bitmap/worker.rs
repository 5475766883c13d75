//! One worker of PostgreSQL 16's `BitmapHeapNext`, as resumable steps.
//!
//! ```text
//! claim → settle → read → ramp → top up → fetch ─ no row left ─→ claim
//!                    │             ↑        │
//!     no visible row └──────────→ bump ←────┘ a row
//! ```
//!
//! In a parallel scan a step takes at most one lock or makes one system call, and other workers
//! can cut in between any two. Threads and a scheduler can therefore drive the same code.
//!
//! Alone, with one row a page and eic 8, blocks 10 to 80 are read (R) and advised (A) thus:
//! `R10 A20 R20 A30 A40 A50 R30 A60 A70 A80 R40 R50 R60 R70 R80`.

use std::time::Duration;

use anyhow::Result;

use super::block::CurrentBlock;
use super::{Event, Report, SharedScan};
use crate::scan::Probe;

/// What whoever drives a worker should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Step again once the scan's clock shows this time.
    WaitUntil(Duration),
    Done,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Claim,
    /// `BitmapAdjustPrefetchIterator`, with `CatchUp` as its second half.
    Settle,
    CatchUp,
    StartRead,
    FinishRead,
    /// `BitmapAdjustPrefetchTarget`.
    Ramp,
    /// `BitmapPrefetch`, which loops over `Reserve`, `Pull` and `Advise`.
    TopUp,
    Reserve,
    Pull,
    Advise(u32),
    Fetch,
    Bump,
    Done,
}

pub struct Worker<'a> {
    scan: &'a SharedScan<'a>,
    next: Step,
    /// False at eic 0, and once this worker has found the prefetch iterator empty.
    prefetches: bool,
    /// The entry last claimed.
    entry: u32,
    block: CurrentBlock<'a>,
    report: Report,
}

impl<'a> Worker<'a> {
    pub fn new(scan: &'a SharedScan<'a>) -> Self {
        Self {
            scan,
            next: Step::Claim,
            prefetches: scan.settings.eic > 0,
            entry: 0,
            block: CurrentBlock::new(scan),
            report: Report::new(scan.query),
        }
    }

    /// This worker's part of the result.
    pub fn finish(self) -> Report {
        self.report
    }

    #[inline]
    pub fn step(&mut self, probe: &mut impl Probe<Event>) -> Result<Flow> {
        let SharedScan { counters, storage, settings, .. } = self.scan;
        self.next = match self.next {
            Step::Claim => self.claim(probe),
            Step::Settle if settings.eic == 0 || counters.decrement(probe) => Step::StartRead,
            Step::Settle => Step::CatchUp,
            Step::CatchUp => self.catch_up(probe),
            Step::StartRead => {
                probe.emit(Event::Read);
                self.next = Step::FinishRead;
                return Ok(storage.ask_for(self.entry).map_or(Flow::Continue, Flow::WaitUntil));
            }
            Step::FinishRead => self.read(probe)?,
            Step::Ramp => {
                counters.ramp(probe);
                Step::TopUp
            }
            Step::TopUp if self.prefetches && counters.is_below_target() => Step::Reserve,
            Step::TopUp => Step::Fetch,
            Step::Reserve => self.reserve(probe),
            Step::Pull => self.pull(probe),
            Step::Advise(entry) => self.advise(entry, probe)?,
            Step::Fetch if self.block.fetch(&mut self.report) => Step::Bump,
            Step::Fetch => Step::Claim,
            Step::Bump => {
                counters.bump(probe);
                Step::TopUp
            }
            Step::Done => return Ok(Flow::Done),
        };
        Ok(Flow::Continue)
    }

    fn is_serial(&self) -> bool {
        self.scan.settings.workers == 0
    }

    fn claim(&mut self, probe: &mut impl Probe<Event>) -> Step {
        let (scan, statistics) = (self.scan, &mut self.report.statistics);
        let claimed = scan.main.next(|entry| {
            statistics.exact_pages += 1;
            statistics.counter_sum += i64::from(scan.counters.pages());
            if scan.settings.eic > 0 {
                statistics.lead_sum += i64::from(scan.prefetch.position()) - i64::from(entry);
            }
            probe.emit(Event::Claim { entry });
        });
        let Some(entry) = claimed else {
            probe.emit(Event::Exit);
            return Step::Done;
        };
        self.entry = entry;
        Step::Settle
    }

    /// Nothing was advised ahead, so the prefetch iterator must not fall behind the main one.
    fn catch_up(&mut self, probe: &mut impl Probe<Event>) -> Step {
        if self.prefetches {
            let pulled = self.scan.prefetch.next(|entry| probe.emit(Event::CatchUp { entry }));
            // In a parallel scan another worker may have claimed the block that comes up.
            self.report.statistics.out_of_sync +=
                u64::from(self.is_serial() && pulled != Some(self.entry));
        }
        Step::StartRead
    }

    /// A parallel worker counts a block before it pulls one, and does not undo that if there is
    /// none. A serial scan counts it afterwards.
    fn reserve(&mut self, probe: &mut impl Probe<Event>) -> Step {
        let counters = &self.scan.counters;
        let has_room =
            if self.is_serial() { counters.is_below_target() } else { counters.increment(probe) };
        if has_room { Step::Pull } else { Step::Fetch }
    }

    fn pull(&mut self, probe: &mut impl Probe<Event>) -> Step {
        let Some(entry) = self.scan.prefetch.next(|entry| probe.emit(Event::Pull { entry })) else {
            self.prefetches = false;
            return Step::Fetch;
        };
        if self.is_serial() {
            self.scan.counters.increment(probe);
        }
        Step::Advise(entry)
    }

    fn advise(&mut self, entry: u32, probe: &mut impl Probe<Event>) -> Result<Step> {
        if self.scan.storage.is_resident(entry) {
            probe.emit(Event::Resident { entry });
        } else {
            let late = entry < self.scan.main.position();
            self.scan.storage.advise(entry)?;
            self.report.statistics.advice_calls += 1;
            self.report.statistics.late_advice_calls += u64::from(late);
            probe.emit(Event::Advised { entry, late });
        }
        Ok(Step::Reserve)
    }

    fn read(&mut self, probe: &mut impl Probe<Event>) -> Result<Step> {
        let visible = self.block.load(self.entry, &mut self.report)?;
        probe.emit(Event::Found { visible: visible as u16 });
        // The server goes round its loop with the empty block still current, as if after a row.
        Ok(if visible == 0 { Step::Bump } else { Step::Ramp })
    }
}
