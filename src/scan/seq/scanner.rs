//! Taking a strategy from page to page, and keeping damaged pages out of the result.

use std::ops::Range;

use super::array::SLOTS;
use super::{Event, Plan, Stop, Strategy, VisTuples};
use crate::heap::{Damage, Damaged, LinePointer, Page};
use crate::machine::lanes::Kernel;
use crate::mvcc::VisibilityChecker;
use crate::query::{Batch, Guesses, Query, Row, Totals};
use crate::scan::{DamageReport, Outcome, Probe, ScanContext};
use crate::source::Relation;

/// The state that a strategy works with. Its results count only once the page is done.
pub(super) struct ScanState<'a> {
    pub query: &'a Query,
    pub checker: VisibilityChecker<'a>,
    pub kernel: Kernel,
    /// The size of a cache line, in bytes.
    pub cache_line: usize,
    /// The prefetch distance, in the unit that the strategy declares. 0 means no prefetch.
    pub distance: u16,
    pub is_backward: bool,
    pub array: VisTuples,
    /// Scratch space for a strategy's own use within one page.
    pub scratch: [u16; SLOTS],
    pub batch: [LinePointer; SLOTS],
    pub row: Row,
    pub rows: Batch,
    pub totals: Totals,
    pub assumed: u32,
    relation: &'a Relation,
    /// How many of the relation's pages may be prefetched: none, if they are read into buffers.
    mapped_pages: usize,
    index: usize,
}

impl<'a> ScanState<'a> {
    /// The bytes of a page that the scan will reach later, for prefetching. Empty at distance 0
    /// and beyond the relation's end.
    #[inline(always)]
    pub fn page_ahead(&self, distance: usize) -> &'a [u8] {
        let index = if self.is_backward {
            self.index.wrapping_sub(distance)
        } else {
            self.index + distance
        };
        if distance > 0 && index < self.mapped_pages { self.relation.page(index) } else { &[] }
    }
}

pub struct Scanner<'a> {
    context: &'a ScanContext,
    strategy: &'static Strategy,
    state: ScanState<'a>,
    outcome: Outcome,
}

impl<'a> Scanner<'a> {
    pub fn new(context: &'a ScanContext, query: &'a Query, plan: impl Into<Plan>) -> Self {
        let Plan { strategy, distance, is_backward } = plan.into();
        let state = ScanState {
            query,
            checker: context.checker(),
            kernel: context.kernel,
            cache_line: context.cache_line.bytes(),
            distance: distance.unwrap_or(0),
            is_backward,
            batch: [LinePointer(0); SLOTS],
            array: VisTuples::new(),
            scratch: [0; SLOTS],
            row: Row::new(query),
            rows: Batch::new(query),
            totals: Totals::new(query),
            assumed: 0,
            relation: &context.source.relation,
            mapped_pages: context.source.relation.pages(),
            index: 0,
        };
        Self { context, strategy, state, outcome: Outcome::new(query) }
    }

    /// The page `indexes`, in the order in which the scan visits them.
    pub fn order(&self, indexes: Range<usize>) -> impl Iterator<Item = usize> + use<> {
        let (Range { start, end }, is_backward) = (indexes, self.state.is_backward);
        (start..end).map(move |index| if is_backward { start + end - 1 - index } else { index })
    }

    /// Scans these pages with no probe.
    pub fn scan(&mut self, indexes: Range<usize>) {
        for index in self.order(indexes) {
            // `visit` records any damage in the outcome.
            let _ = self.visit(index, self.context.page(index), self.strategy.bare);
        }
    }

    /// Scans the page at `index` from a buffer that holds it, with no probe.
    pub fn scan_buffer(&mut self, index: usize, bytes: &[u8]) {
        self.state.mapped_pages = 0;
        let _ = self.visit(index, self.context.page_in(index, bytes), self.strategy.bare);
    }

    /// Scans one page, with a probe that only counts its steps up to a stop.
    pub fn scan_stopped(&mut self, index: usize, stop: &mut Stop) {
        let stopped = self.strategy.stopped;
        let _ =
            self.visit(index, self.context.page(index), |state, page| stopped(state, page, stop));
    }

    /// Scans one page. After an error, the events so far do not count towards the result.
    pub fn scan_probed(
        &mut self,
        index: usize,
        probe: &mut dyn Probe<Event>,
    ) -> Result<(), Damage> {
        let probed = self.strategy.probed;
        self.visit(index, self.context.page(index), |state, page| probed(state, page, probe))
    }

    /// The array as the last page left it.
    #[cfg(feature = "internals")]
    pub fn array(&self) -> &VisTuples {
        &self.state.array
    }

    /// The result so far, with the relation's missing blocks among its damage.
    pub fn finish(mut self) -> Outcome {
        self.outcome.damage.merge(DamageReport::of(self.state.relation.faults()));
        self.outcome
    }

    /// The result of the scanned pages alone, without the relation's missing blocks.
    pub fn into_part(self) -> Outcome {
        self.outcome
    }

    #[inline(always)]
    fn visit(
        &mut self,
        index: usize,
        page: Result<Page, Damage>,
        scan_page: impl FnOnce(&mut ScanState, Page) -> Result<(), Damaged>,
    ) -> Result<(), Damage> {
        let state = &mut self.state;
        state.totals.continue_from(&self.outcome.totals);
        (state.assumed, state.row.guesses) = (0, Guesses::default());
        state.index = index;
        let scanned =
            page.and_then(|page| scan_page(state, page).map_err(|Damaged| diagnose(state, page)));
        match &scanned {
            Ok(()) => {
                std::mem::swap(&mut self.outcome.totals, &mut state.totals);
                self.outcome.assumed += u64::from(state.assumed);
                self.outcome.guesses.add(state.row.guesses);
            }
            Err(damage) => self.outcome.damage.add(state.relation.block(index), damage.clone()),
        }
        scanned
    }
}

/// Finds the damage afresh, so that every strategy reports the same one, whichever it met first.
#[cold]
fn diagnose(state: &mut ScanState, page: Page) -> Damage {
    let misfit = || {
        let mut tuples = page.valid_tuples();
        let (item, _) = tuples.find(|&(_, tuple)| {
            (page.is_all_visible() || state.checker.verdict(tuple).is_visible())
                && state.row.take(state.query, tuple, &mut state.totals).is_err()
        })?;
        Some(Damage::Columns(item))
    };
    page.first_damage().or_else(misfit).unwrap_or(Damage::Changed)
}
