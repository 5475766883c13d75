//! A pass over a whole table that measures each page, to find those worth watching.
//!
//! Pages are summed into regions, so that memory and drawing do not grow with the table. Each
//! region remembers its most interesting page by every measure.

pub mod changes;
pub mod history;
pub mod versions;

use std::ops::Range;

use itertools::Itertools;
use strum::{EnumCount, VariantArray};

use self::changes::Comparer;
use crate::heap::checksum::Check;
use crate::heap::{BlockNumber, Damage, Page, PointerState, u16_at};
use crate::mvcc::VisibilityChecker;
use crate::progress::{Cancelled, Progress};
use crate::scan::ScanContext;

const MAX_REGIONS: usize = 1 << 14;
/// The pages between two deliveries, which take about 20 ms.
const PAGES_PER_REPORT: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount, VariantArray)]
pub enum Measure {
    Dead,
    Fill,
    Disorder,
    Hot,
    AllVisible,
    Damage,
    Changed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, derive_more::Add, derive_more::AddAssign)]
pub struct Fraction {
    pub part: u64,
    pub whole: u64,
}

impl Fraction {
    pub fn share(self) -> f64 {
        self.part as f64 / self.whole.max(1) as f64
    }
}

#[derive(Clone, Debug)]
pub struct PageFacts {
    pub block: BlockNumber,
    /// The number of line pointers in each [`PointerState`].
    pub pointers: [u64; 4],
    /// Tuples that are sure to be visible, and those that may be.
    pub visible: u64,
    pub unknown: u64,
    pub checksum: Check,
    /// The page's damage, which includes a failed checksum.
    pub damage: Option<Damage>,
    pub changes: u64,
    fractions: [Fraction; Measure::COUNT],
}

impl PageFacts {
    pub fn fraction(&self, measure: Measure) -> Fraction {
        self.fractions[measure as usize]
    }

    /// The page's score in a measure's ranking. A page that scores 0 is left out.
    fn interest(&self, measure: Measure) -> f64 {
        match (measure, self.fraction(measure)) {
            (Measure::Fill, Fraction { whole: 0, .. }) => 0.0,
            (Measure::Fill, fill) => 1.0 - fill.share(),
            (Measure::Changed, _) => self.changes as f64,
            (_, fraction) => fraction.share(),
        }
    }
}

pub struct Surveyor<'a> {
    context: &'a ScanContext,
    earlier: Option<&'a ScanContext>,
    checker: VisibilityChecker<'a>,
    comparer: Option<Comparer<'a>>,
}

impl<'a> Surveyor<'a> {
    pub fn new(context: &'a ScanContext, earlier: Option<&'a ScanContext>) -> Self {
        let comparer = earlier.map(|earlier| Comparer::new(earlier, context));
        Self { context, earlier, checker: context.checker(), comparer }
    }

    pub fn page(&mut self, index: usize) -> PageFacts {
        let source = &self.context.source;
        let (block, bytes) = (source.relation.block(index), source.relation.page(index));
        let (page, checksum) = (Page::new(bytes), source.checksum(index));
        let damage = Damage::all_of([
            page.clone().map_or_else(Some, Page::any_damage),
            checksum.clone().failure(),
        ]);
        let page = page.ok();

        let mut pointers = [0; 4];
        let [mut visible, mut unknown, mut dead_tuples, mut hot, mut rises] = [0; 5];
        let mut previous = usize::MAX;
        for (page, (_, pointer)) in
            page.into_iter().flat_map(|page| page.pointers().map(move |p| (page, p)))
        {
            pointers[pointer.state() as usize] += 1;
            let Some(Ok(tuple)) = pointer.is_normal().then(|| page.valid_tuple(pointer)) else {
                continue;
            };
            let verdict = self.checker.verdict(tuple);
            visible += u32::from(verdict.visibility() == Some(true));
            unknown += u32::from(verdict.is_assumed());
            dead_tuples += u32::from(verdict.is_dead());
            hot += u32::from(tuple.is_heap_only());
            rises += u32::from(pointer.offset() > previous);
            previous = pointer.offset();
        }
        let [tuples, dead] =
            [PointerState::Normal, PointerState::Dead].map(|state| pointers[state as usize]);
        let free = page
            .map(|page| page.upper().saturating_sub(u16_at(bytes, Page::PD_LOWER).into()) as u64);
        let changes =
            self.comparer.as_mut().map_or(0, |comparer| comparer.changes(block).count() as u64);
        let size = if page.is_some() { bytes.len() as u64 } else { 0 };
        let fractions = std::array::from_fn(|measure| {
            let (part, whole) = match Measure::VARIANTS[measure] {
                Measure::Dead => (u64::from(dead_tuples) + dead, tuples + dead),
                Measure::Fill => (size - free.unwrap_or(0), size),
                Measure::Disorder => (rises.into(), tuples.saturating_sub(1)),
                Measure::Hot => (hot.into(), tuples),
                Measure::AllVisible => (page.is_some_and(Page::is_all_visible).into(), 1),
                Measure::Damage => (damage.is_some().into(), 1),
                Measure::Changed => ((changes > 0).into(), 1),
            };
            Fraction { part, whole }
        });
        let (visible, unknown) = (visible.into(), unknown.into());
        PageFacts { block, pointers, visible, unknown, checksum, damage, changes, fractions }
    }

    /// Goes on from region `first`, and delivers the regions in order, a few at a time.
    pub fn run(
        mut self,
        first: usize,
        progress: &Progress,
        mut deliver: impl FnMut(Vec<Region>),
    ) -> Result<(), Cancelled> {
        let relation = &self.context.source.relation;
        let size = Survey::new(relation.pages()).region_size;
        let mut done = Vec::new();
        // The earlier table is passed over in step, so that its pages are unmapped too.
        let mut earlier =
            self.earlier.map(|earlier| earlier.source.relation.pass_from(first * size));
        for indexes in &relation.pass_from(first * size).chunks(size) {
            let mut region = Region::default();
            for index in indexes {
                progress.check()?;
                earlier.as_mut().map(Iterator::next);
                region.add(index, &self.page(index));
            }
            done.push(region);
            if done.len() * size >= PAGES_PER_REPORT {
                deliver(std::mem::take(&mut done));
            }
        }
        deliver(done);
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Region {
    sums: [Fraction; Measure::COUNT],
    /// Each measure's highest interest, and the index of the first page that has it.
    best: [(f64, usize); Measure::COUNT],
    visible: u64,
    unknown: u64,
    verified: u64,
}

impl Region {
    fn add(&mut self, index: usize, facts: &PageFacts) {
        for &measure in Measure::VARIANTS {
            self.sums[measure as usize] += facts.fraction(measure);
            if facts.interest(measure) > self.best[measure as usize].0 {
                self.best[measure as usize] = (facts.interest(measure), index);
            }
        }
        self.visible += facts.visible;
        self.unknown += facts.unknown;
        self.verified += u64::from(facts.checksum == Check::Verified);
    }
}

/// A survey's results so far.
pub struct Survey {
    pages: usize,
    pub region_size: usize,
    pub regions: Vec<Region>,
}

impl Survey {
    pub fn new(pages: usize) -> Self {
        Self { pages, region_size: pages.div_ceil(MAX_REGIONS).max(1), regions: Vec::new() }
    }

    pub fn pages_done(&self) -> usize {
        self.pages.min(self.regions.len() * self.region_size)
    }

    pub fn is_complete(&self) -> bool {
        self.pages_done() == self.pages
    }

    /// The regions that hold any of these pages, and have been surveyed.
    fn covering(&self, indexes: Range<usize>) -> &[Region] {
        let end = indexes.end.div_ceil(self.region_size).min(self.regions.len());
        &self.regions[end.min(indexes.start / self.region_size)..end]
    }

    /// A measure over some pages, once any of them has been surveyed.
    pub fn fraction(&self, measure: Measure, indexes: Range<usize>) -> Option<Fraction> {
        let fractions = self.covering(indexes).iter().map(|region| region.sums[measure as usize]);
        fractions.reduce(std::ops::Add::add)
    }

    /// Visible tuples, tuples whose visibility is unknown, and pages whose checksum is right.
    pub fn counts(&self) -> [u64; 3] {
        let sum = |count: fn(&Region) -> u64| self.regions.iter().map(count).sum();
        [sum(|region| region.visible), sum(|region| region.unknown), sum(|region| region.verified)]
    }

    /// The indexes of up to `count` pages, the most interesting first; at most one from a region.
    pub fn ranking(&self, measure: Measure, indexes: Range<usize>, count: usize) -> Vec<usize> {
        let candidates = self.covering(indexes).iter().map(|region| region.best[measure as usize]);
        let ranked = candidates
            .filter(|&(interest, _)| interest > 0.0)
            .k_smallest_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        ranked.map(|(_, index)| index).collect()
    }
}
