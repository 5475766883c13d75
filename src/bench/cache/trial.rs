//! One trial: flush the pages around one, scan up to it, and time something there.

use std::collections::BTreeSet;

use super::{Access, Accesses, LINE_BYTES};
use crate::machine::load_clock::LoadClock;
use crate::scan::ScanInput;
use crate::scan::seq::{Plan, Scanner, Stop};
use crate::source::Relation;

/// Pages scanned before the one that is mapped, so that the CPU's prefetchers are up to speed.
const PRECEDING_PAGES: isize = 4;

pub(super) struct Trials<'a> {
    clock: LoadClock,
    relation: &'a Relation,
    scanner: Scanner<'a>,
    index: usize,
    plan: Plan,
    /// The pages that are scanned first, in order.
    preceding: Vec<usize>,
    flushed: Vec<&'a [u8]>,
    pub lines_per_page: usize,
    /// The lines of this page and the next that the preceding pages prefetch.
    pub prefetched_earlier: BTreeSet<usize>,
}

impl<'a> Trials<'a> {
    pub fn new(clock: LoadClock, input: &'a ScanInput, plan: Plan, index: usize) -> Self {
        let relation = &input.context.source.relation;
        let lines_per_page = relation.geometry().page_size() / LINE_BYTES;
        let mut trials = Self {
            clock,
            relation,
            scanner: Scanner::new(&input.context, &input.query, plan),
            index,
            plan,
            preceding: Vec::new(),
            flushed: Vec::new(),
            lines_per_page,
            prefetched_earlier: BTreeSet::new(),
        };
        let accesses_of = |place| Accesses::of(input, plan, trials.page_at(place)?).ok();
        // A long prefetch distance would need many preceding pages. Beyond the usual few, only
        // those are scanned that prefetch from this page or the next.
        let farthest = accesses_of(-plan.pages_ahead().cast_signed());
        let reaches = farthest.into_iter().chain(accesses_of(0));
        let reaches = reaches.flat_map(|accesses| accesses.pages_ahead(lines_per_page));
        let distant = reaches.flat_map(|reach| [0, 1].map(|page| page - reach.cast_signed()));
        let preceding =
            BTreeSet::from_iter(distant.chain(-PRECEDING_PAGES..0).filter(|&place| place < 0));

        let (mut flushed, mut earlier) = (preceding.clone(), BTreeSet::new());
        flushed.extend(0..=2);
        for &place in preceding.iter().chain(&[0]) {
            for prefetch in accesses_of(place).into_iter().flat_map(|it| it.prefetches) {
                let target = place + (prefetch.line / lines_per_page).cast_signed();
                flushed.insert(target);
                if place < 0 && (0..=1).contains(&target) {
                    earlier
                        .insert(target as usize * lines_per_page + prefetch.line % lines_per_page);
                }
            }
        }
        let indexes =
            |places: BTreeSet<isize>| places.into_iter().flat_map(|it| trials.page_at(it));
        let flushed = indexes(flushed).map(|index| relation.page(index)).collect();
        (trials.preceding, trials.flushed) = (indexes(preceding).collect(), flushed);
        Self { prefetched_earlier: earlier, ..trials }
    }

    /// The index of the page that lies `place` pages on in the scan, if there is one.
    fn page_at(&self, place: isize) -> Option<usize> {
        self.plan.page_after(self.index, place, self.relation.pages())
    }

    /// The lines of this page, and of the next if there is one.
    pub fn lines(&self) -> usize {
        self.lines_per_page * if self.page_at(1).is_some() { 2 } else { 1 }
    }

    fn byte(&self, line: usize) -> Option<&'a u8> {
        let page = self.relation.page(self.page_at((line / self.lines_per_page).cast_signed())?);
        page.get(line % self.lines_per_page * LINE_BYTES)
    }

    fn flush(&self) {
        self.clock.flush(self.flushed.iter().copied());
    }

    /// The ticks of a load of a line, just after a step. `None` if the page has changed since its
    /// steps were counted, so that the scan never came there.
    pub fn after_step(&mut self, Access { step, line }: Access) -> Option<u32> {
        let (byte, clock) = (self.byte(line)?, self.clock);
        self.flush();
        // These run the same machine code, since prefetchers learn by instruction address.
        for &index in &self.preceding {
            self.scanner.scan_stopped(index, &mut Stop::after(0, byte, clock));
        }
        if step == 0 {
            return Some(clock.time(byte));
        }
        let mut stop = Stop::after(step, byte, clock);
        self.scanner.scan_stopped(self.index, &mut stop);
        stop.ticks
    }

    /// The ticks of a load of a line that has been flushed, with no scan.
    pub fn without_scan(&mut self, line: usize) -> Option<u32> {
        let byte = self.byte(line)?;
        self.flush();
        Some(self.clock.time(byte))
    }

    /// The ticks that the page's scan takes, with no probe.
    pub fn whole_page(&mut self) -> u32 {
        self.flush();
        for &index in &self.preceding {
            self.scanner.scan(index..index + 1);
        }
        let start = self.clock.ticks();
        self.scanner.scan(self.index..self.index + 1);
        self.clock.ticks().wrapping_sub(start) as u32
    }
}
