//! What a worker has and does alike under every variant.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::block::CurrentBlock;
use super::instrument::Instrumentation;
use super::{Event, Fault, Lock, Report, SharedScan, Work};
use crate::scan::{NoProbe, Probe};
use crate::source::{RelationFiles, RelationReader};

/// What whoever drives a worker should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Continue,
    /// Step again once the scan's clock shows this time.
    WaitUntil(Duration),
    /// Step again once another worker has read this entry's block.
    WaitForBlock(u32),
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

/// All that a worker has, apart from its place among the steps.
pub(super) struct WorkerState<'a, P> {
    pub scan: &'a SharedScan<'a>,
    pub instrument: Instrumentation<'a, P>,
    /// `None` if the scan has no pages to read.
    pub reader: Option<RelationReader<'a>>,
    /// What the last read brought, and its entries.
    pub buffer: Vec<u8>,
    buffered: Range<u32>,
    is_sleeping: bool,
    page: PageIn<'a>,
    block: CurrentBlock<'a>,
    pub report: Report,
}

impl<'a, P: Probe<Event>> WorkerState<'a, P> {
    pub fn new(scan: &'a SharedScan<'a>, probe: P) -> Self {
        Self {
            scan,
            instrument: Instrumentation::new(probe, scan.clock),
            reader: scan.files().map(RelationFiles::reader),
            buffer: Vec::new(),
            buffered: 0..0,
            is_sleeping: false,
            page: PageIn::Pool(&[]),
            block: CurrentBlock::new(scan.context, scan.query, scan.built),
            report: Report::new(scan.query),
        }
    }

    pub fn count_page(&mut self, entry: u32) {
        let is_lossy = self.scan.built.bitmap.is_lossy(entry);
        self.report.statistics.lossy_pages += u64::from(is_lossy);
        self.report.statistics.exact_pages += u64::from(!is_lossy);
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

    pub fn begin_wait(&mut self, entries: &Range<u32>) -> Flow {
        self.instrument.emit(Event::Read { blocks: entries.len() as u16 });
        self.instrument.begin(Work::Reading);
        let ready_at = self.scan.delay.ask_for(entries.start, self.scan.clock);
        ready_at.map_or(Flow::Continue, Flow::WaitUntil)
    }

    pub fn read(&mut self, entries: Range<u32>) -> Result<()> {
        self.reader
            .iter_mut()
            .try_for_each(|it| it.read(self.scan.pages(&entries), &mut self.buffer))?;
        self.end_wait(entries);
        Ok(())
    }

    /// The buffer now holds these entries' blocks.
    pub fn end_wait(&mut self, entries: Range<u32>) {
        self.instrument.begin(Work::Processing);
        self.report.statistics.read_calls += 1;
        entries.clone().for_each(|entry| self.scan.pool.end_read(entry));
        self.buffered = entries;
    }

    /// Makes the entry's block the current one, and returns how many of its tuples are visible.
    /// Returns `None` while another worker is still reading it.
    pub fn open(&mut self, entry: u32) -> Option<usize> {
        let relation = &self.scan.context.source.relation;
        let page_size = relation.geometry().page_size();
        if !self.buffered.contains(&entry) && !self.scan.pool.is_resident(entry) {
            if !std::mem::replace(&mut self.is_sleeping, true) {
                self.instrument.contend(Lock::Block);
            }
            return None;
        }
        if std::mem::take(&mut self.is_sleeping) {
            self.instrument.resume();
        }
        if self.reader.is_none() {
            self.instrument.emit(Event::Opened);
            return Some(self.scan.built.bitmap.items(entry).count());
        }
        self.page = if self.buffered.contains(&entry) {
            let start = (entry - self.buffered.start) as usize * page_size;
            PageIn::Buffer(start..start + page_size)
        } else {
            PageIn::Pool(relation.page(self.scan.built.bitmap.page(entry)))
        };
        let page = self.page.bytes(&self.buffer);
        let visible = self.block.load(entry, page, &mut self.report.outcome, &mut NoProbe);
        self.instrument.emit(Event::Found { visible: visible as u16 });
        Some(visible)
    }

    /// Counts the entry's rows without reading them, and returns how many there are.
    pub fn skip(&mut self, entry: u32) -> u16 {
        let rows = self.scan.built.bitmap.items(entry).count() as u16;
        self.report.statistics.skipped_pages += 1;
        self.report.outcome.totals.rows += u64::from(rows);
        rows
    }

    /// Hands the current block's next visible tuple to the query.
    #[inline]
    pub fn fetch(&mut self) {
        if self.reader.is_none() {
            return;
        }
        let Report { outcome, statistics, tids, .. } = &mut self.report;
        match self.block.fetch(self.page.bytes(&self.buffer), &mut outcome.totals, &mut NoProbe) {
            Some(tid) if self.scan.keeps_tids => tids.push(tid),
            Some(_) => {}
            None => statistics.removed_by_recheck += 1,
        }
    }

    pub fn exit(&mut self) -> Flow {
        self.instrument.begin(Work::Processing);
        self.instrument.emit(Event::Exit);
        Flow::Done
    }
}
