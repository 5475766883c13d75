//! What a worker has and does alike under every variant.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::instrument::Instrumentation;
use super::{Access, Event, Fault, Report, SharedScan, Statistics, Work};
use crate::scan::bitmap::{CurrentBlock, Removal};
use crate::scan::seq::Scanner;
use crate::scan::seq::parallel::Claimer;
use crate::scan::{NoProbe, Probe};
use crate::source::{RelationFiles, RelationReader};

/// What whoever drives a worker should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Continue,
    /// Step again once the scan's clock shows this time.
    WaitUntil(Duration),
    /// Step again once the worker's latch is set.
    Sleep,
    Done,
}

/// Where the current block's bytes are.
enum PageIn<'a> {
    Buffer(Range<usize>),
    Pool(&'a [u8]),
}

impl PageIn<'_> {
    #[inline]
    fn bytes<'b>(&'b self, buffer: &'b [u8]) -> &'b [u8] {
        match self {
            Self::Buffer(range) => &buffer[range.clone()],
            Self::Pool(bytes) => bytes,
        }
    }
}

/// What finds a page's rows.
enum Consumer<'a> {
    Bitmap(Box<CurrentBlock<'a>>),
    Sequential(Box<Scanner<'a>>),
    /// There are no pages.
    Nothing,
}

/// All that a worker has, apart from its place among the steps.
pub(super) struct WorkerState<'a, P> {
    pub scan: &'a SharedScan<'a>,
    pub number: usize,
    pub instrument: Instrumentation<'a, P>,
    /// `None` if the scan has no pages to read.
    pub reader: Option<RelationReader<'a>>,
    /// What the last read brought, and its entries.
    pub buffer: Vec<u8>,
    buffered: Range<u32>,
    /// In a sequential scan, the worker's claims, and what is left of its chunk.
    claimer: Claimer,
    chunk: Range<usize>,
    page: PageIn<'a>,
    consumer: Consumer<'a>,
    pub report: Report,
}

impl<'a, P: Probe<Event>> WorkerState<'a, P> {
    pub fn new(scan: &'a SharedScan<'a>, number: usize, probe: P) -> Self {
        let SharedScan { context, query, .. } = *scan;
        Self {
            scan,
            number,
            instrument: Instrumentation::new(probe, scan.clock),
            reader: scan.files().map(RelationFiles::reader),
            buffer: Vec::new(),
            buffered: 0..0,
            claimer: Claimer::new(scan.entries() as usize),
            chunk: 0..0,
            page: PageIn::Pool(&[]),
            consumer: match scan.access {
                Access::Bitmap(built) => {
                    Consumer::Bitmap(Box::new(CurrentBlock::new(context, query, built)))
                }
                Access::Sequential(plan) => {
                    Consumer::Sequential(Box::new(Scanner::new(context, query, plan)))
                }
                Access::Listed(_) => Consumer::Nothing,
            },
            report: Report::new(query),
        }
    }

    /// Takes the next entry from the main iterator, or in a sequential scan from the worker's chunk.
    pub fn next_entry(&mut self, event: impl FnOnce(u32, &mut Statistics) -> Event) -> Option<u32> {
        let (scan, statistics) = (self.scan, &mut self.report.statistics);
        let entry = if scan.settings.is_sequential {
            if self.chunk.is_empty() {
                self.chunk = self.claimer.claim(&scan.allocated).within(scan.entries() as usize);
            }
            let entry = self.chunk.next()? as u32;
            self.instrument.emit(event(entry, statistics));
            scan.main.count_one();
            entry
        } else {
            scan.main.next(&mut self.instrument, |entry| event(entry, statistics))?
        };
        let is_lossy = scan.built().is_some_and(|built| built.bitmap.is_lossy(entry));
        statistics.lossy_pages += u64::from(is_lossy);
        statistics.exact_pages += u64::from(!is_lossy);
        Some(entry)
    }

    /// The caller began [`Work::Advising`] a step earlier, so that a virtual clock charges it too.
    pub fn advise(&mut self, entries: Range<u32>, is_late: bool) -> Result<()> {
        let (entry, is_unused) = (entries.start, self.scan.skips(entries.start));
        self.scan.delay.ask_for(entry, self.scan.clock);
        self.reader.iter_mut().try_for_each(|it| it.advise(self.scan.pages(&entries)))?;
        self.instrument.begin(Work::Processing);
        let fault = if is_unused { Some(Fault::Unused) } else { is_late.then_some(Fault::Late) };
        let statistics = &mut self.report.statistics;
        statistics.advice_calls += 1;
        statistics.late_advice_calls += u64::from(fault == Some(Fault::Late));
        statistics.unused_advice_calls += u64::from(is_unused);
        let (block, blocks) = (self.scan.block(entry), entries.len() as u16);
        self.instrument.emit(Event::Advised { block, blocks, fault });
        Ok(())
    }

    /// Begins to wait for a read of these entries, the first of which it has claimed.
    pub fn begin_wait(&mut self, entries: &Range<u32>) {
        self.instrument.emit(Event::Read { blocks: entries.len() as u16 });
        self.instrument.begin(Work::Reading);
    }

    /// The wait for whatever is left of the read's simulated delay.
    pub fn delay_of(&self, entries: &Range<u32>) -> Flow {
        self.scan
            .delay
            .ask_for(entries.start, self.scan.clock)
            .map_or(Flow::Continue, Flow::WaitUntil)
    }

    /// Reads the entries into the worker's buffer.
    pub fn read(&mut self, entries: &Range<u32>) -> Result<()> {
        self.report.statistics.read_calls += 1;
        self.reader
            .iter_mut()
            .try_for_each(|it| it.read(self.scan.pages(entries), &mut self.buffer))
    }

    /// The buffer now holds these entries' blocks.
    pub fn end_wait(&mut self, entries: Range<u32>) {
        self.instrument.begin(Work::Processing);
        self.buffered = entries;
    }

    /// Begins a read of blocks that the worker has not claimed.
    pub fn begin_own_read(&mut self, entries: &Range<u32>) -> Flow {
        self.instrument.emit(Event::BeginRead);
        self.instrument.begin(Work::Reading);
        self.delay_of(entries)
    }

    pub fn finish_own_read(&mut self, entries: &Range<u32>, buffer: &mut Vec<u8>) -> Result<()> {
        self.report.statistics.read_calls += 1;
        self.reader.iter_mut().try_for_each(|it| it.read(self.scan.pages(entries), buffer))?;
        self.instrument.begin(Work::Processing);
        let (block, blocks) = (self.scan.block(entries.start), entries.len() as u16);
        self.instrument.emit(Event::Returned { block, blocks });
        Ok(())
    }

    /// Makes the entry's block the current one, and returns how many rows there are to fetch. A
    /// sequential scan goes through its page at once, which counts as one.
    pub fn open(&mut self, entry: u32) -> usize {
        let scan = self.scan;
        if let Access::Listed(listed) = scan.access {
            self.instrument.emit(Event::Opened);
            return listed.rows(entry);
        }
        self.page = if self.buffered.contains(&entry) {
            let page_size = scan.context.source.relation.geometry().page_size();
            let start = (entry - self.buffered.start) as usize * page_size;
            PageIn::Buffer(start..start + page_size)
        } else {
            PageIn::Pool(scan.resident_page(entry))
        };
        let page = self.page.bytes(&self.buffer);
        match &mut self.consumer {
            Consumer::Bitmap(block) => {
                let visible = block.load(entry, page, &mut self.report.outcome, &mut NoProbe);
                self.instrument.emit(Event::Found { visible: visible as u16 });
                return visible;
            }
            Consumer::Sequential(scanner) => {
                self.instrument.emit(Event::Opened);
                scanner.scan_buffer(entry as usize, page);
            }
            Consumer::Nothing => {}
        }
        1
    }

    /// Counts the entry's rows without reading them, and returns how many there are.
    pub fn skip(&mut self, entry: u32) -> u16 {
        let rows = self.scan.built().map_or(0, |built| built.bitmap.items(entry).count() as u16);
        self.report.statistics.skipped_pages += 1;
        self.report.outcome.totals.rows += u64::from(rows);
        rows
    }

    /// Hands the current block's next visible tuple to the query. Returns false if the recheck
    /// removed it.
    #[inline]
    pub fn fetch(&mut self) -> bool {
        let Consumer::Bitmap(block) = &mut self.consumer else { return true };
        let Report { outcome, statistics, tids, .. } = &mut self.report;
        let fetched = block.fetch(self.page.bytes(&self.buffer), &mut outcome.totals, &mut NoProbe);
        match fetched {
            Ok(tid) => tids.extend(self.scan.keeps_tids.then_some(tid)),
            Err(Removal::Recheck) => statistics.removed_by_recheck += 1,
            Err(Removal::Filter) => statistics.removed_by_filter += 1,
        }
        fetched != Err(Removal::Recheck)
    }

    pub fn exit(&mut self) -> Flow {
        self.instrument.begin(Work::Processing);
        self.instrument.emit(Event::Exit);
        self.scan.io_queue.leave();
        Flow::Done
    }

    /// The worker's part of the result, and its time on each kind of work.
    pub fn finish(mut self) -> (Report, [Duration; 5]) {
        if let Consumer::Sequential(scanner) = self.consumer {
            self.report.outcome = scanner.into_part();
        }
        (self.report, self.instrument.spent)
    }
}
