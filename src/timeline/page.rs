//! One page, scanned by a strategy or a bitmap worker with a recording probe, or by a real server.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::page_state::PageState;
use crate::capture::page::PageCapture;
use crate::heap::checksum::Check;
use crate::heap::{BlockNumber, Damage, Geometry, ItemNumber, LinePointer, Page, Tuple};
use crate::machine::cpu::CacheLine;
use crate::mvcc::Verdict;
use crate::query::Query;
use crate::scan::bitmap::{BuiltBitmap, replay_block};
use crate::scan::seq::{Event, Pass, Plan, Scanner};
use crate::scan::{Outcome, Probe, ScanContext, ScanInput};

/// How many pages before the one in view an address plot shows.
pub const EARLIER_PAGES: usize = 2;
/// The pages that are tried for the opening view. On a cold disk each delays the first frame.
const CANDIDATE_PAGES: usize = 12;

/// Among the first `max_pages`, a valid page with many kinds of item, and enough pages before it to plot.
pub fn most_varied_page(input: &ScanInput, plan: Plan, max_pages: usize) -> Option<usize> {
    let worth = |&index: &usize| {
        let trace = PageTrace::record(&input.context, &input.query, plan, index);
        let kind = |(item, pointer): (ItemNumber, LinePointer)| {
            (pointer.state() as u8, trace.tuple(item).map(|(_, verdict)| verdict.is_visible()))
        };
        let kinds: HashSet<_> =
            trace.page().into_iter().flat_map(|page| page.pointers()).map(kind).collect();
        (trace.damage.is_none(), kinds.len(), index.min(EARLIER_PAGES), Reverse(index))
    };
    input.context.source.relation.spread_within(max_pages, CANDIDATE_PAGES).max_by_key(worth)
}

#[derive(Default)]
struct Recording {
    events: Vec<Event>,
    /// For each step, the number of events up to its end.
    step_ends: Vec<usize>,
}

impl Probe<Event> for Recording {
    fn emit(&mut self, event: Event) {
        self.step_ends.push(0);
        self.emit_also(event);
    }

    fn emit_also(&mut self, event: Event) {
        self.events.push(event);
        if let Some(end) = self.step_ends.last_mut() {
            *end = self.events.len();
        }
    }
}

pub struct PageTrace {
    pub block: BlockNumber,
    pub geometry: Geometry,
    cache_line: CacheLine,
    /// Why the scan stopped, if it did not reach the end.
    pub damage: Option<Damage>,
    pub checksum: Check,
    /// The result of this page alone.
    pub outcome: Outcome,
    /// The state after the last step.
    pub end: PageState,
    /// A copy of the page, so that drawing never touches the file.
    bytes: Vec<u8>,
    /// Each item's verdict, from item 1. It is `None` where there is no valid tuple.
    verdicts: Vec<Option<Verdict>>,
    recording: Recording,
    /// What a real server did, if these are its steps.
    pub capture: Option<Arc<PageCapture>>,
}

impl PageTrace {
    pub fn record(
        context: &ScanContext,
        query: &Query,
        plan: impl Into<Plan>,
        index: usize,
    ) -> Self {
        let mut scanner = Scanner::new(context, query, plan);
        let mut recording = Recording::default();
        let damage = scanner.scan_probed(index, &mut recording).err();
        Self::new(context, index, damage, scanner.finish(), recording)
    }

    pub fn of_bitmap(input: &ScanInput, built: &BuiltBitmap, entry: u32) -> Self {
        let (ScanInput { context, query }, mut recording) = (input, Recording::default());
        let outcome = replay_block(context, query, built, entry, &mut recording);
        let damage = outcome.damage.named.first().map(|(_, damage)| damage.clone());
        Self::new(context, built.bitmap.page(entry), damage, outcome, recording)
    }

    /// A page on which nothing has run yet.
    pub fn unscanned(ScanInput { context, query }: &ScanInput, index: usize) -> Self {
        Self::new(context, index, None, Outcome::new(query), Recording::default())
    }

    pub fn of_capture(capture: &Arc<PageCapture>) -> Self {
        let (ScanInput { context, query }, mut recording) = (&*capture.table, Recording::default());
        for step in &capture.steps {
            recording.events.extend(&step.events);
            recording.step_ends.push(recording.events.len());
        }
        let trace = Self::new(context, 0, None, Outcome::new(query), recording);
        Self { capture: Some(Arc::clone(capture)), ..trace }
    }

    fn new(
        context: &ScanContext,
        index: usize,
        damage: Option<Damage>,
        outcome: Outcome,
        recording: Recording,
    ) -> Self {
        let relation = &context.source.relation;
        let bytes = relation.page(index).to_vec();
        let mut verdicts = Vec::new();
        if let Ok(page) = Page::new(&bytes) {
            let mut checker = context.checker();
            verdicts.resize(page.lines(), None);
            for (item, tuple) in page.valid_tuples() {
                verdicts[item.index()] = Some(checker.verdict(tuple));
            }
        }
        let (block, geometry) = (relation.block(index), relation.geometry());
        let cache_line = context.cache_line;
        let end = PageState::fold(geometry, cache_line, &recording.events);
        let checksum = context.source.checksums.check(&bytes, block);
        Self {
            block,
            geometry,
            cache_line,
            damage,
            checksum,
            outcome,
            end,
            bytes,
            verdicts,
            recording,
            capture: None,
        }
    }

    /// The page, unless its header is damaged.
    pub fn page(&self) -> Option<Page<'_>> {
        Page::new(&self.bytes).ok()
    }

    pub fn is_all_visible(&self) -> bool {
        self.page().is_some_and(Page::is_all_visible)
    }

    pub fn lines(&self) -> usize {
        self.verdicts.len()
    }

    pub fn pointer(&self, item: ItemNumber) -> Option<LinePointer> {
        self.page()?.pointer(item)
    }

    /// A normal item's tuple, and its verdict under the full visibility rules.
    pub fn tuple(&self, item: ItemNumber) -> Option<(Tuple<'_>, Verdict)> {
        let verdict = (*self.verdicts.get(item.index())?)?;
        Some((self.page()?.tuple(self.pointer(item)?).ok()?, verdict))
    }

    pub fn has_unknown_verdicts(&self) -> bool {
        self.verdicts.iter().flatten().any(|verdict| verdict.is_assumed())
    }

    pub fn steps(&self) -> usize {
        self.recording.step_ends.len()
    }

    /// The events of step `step`, counted from 1. Step 0 is the start, and has none.
    pub fn step(&self, step: usize) -> &[Event] {
        &self.through(step)[self.through(step.saturating_sub(1)).len()..]
    }

    /// The item that was last worked on by the end of `step`.
    pub fn item_at(&self, step: usize) -> Option<ItemNumber> {
        self.through(step).iter().rev().find_map(Event::item)
    }

    /// The slot that was filled last by the end of `step`.
    pub fn last_stored(&self, step: usize) -> Option<usize> {
        self.through(step).iter().rev().find_map(Event::stored_slot)
    }

    /// Each pass, with the step at which it begins.
    pub fn passes(&self) -> impl Iterator<Item = (usize, &'static Pass)> {
        (1..=self.steps()).filter_map(|step| match self.step(step) {
            [Event::Begin(pass)] => Some((step, *pass)),
            _ => None,
        })
    }

    pub fn state_at(&self, step: usize) -> PageState {
        PageState::fold(self.geometry, self.cache_line, self.through(step))
    }

    fn through(&self, step: usize) -> &[Event] {
        let end = step.checked_sub(1).map_or(0, |last| self.recording.step_ends[last]);
        &self.recording.events[..end]
    }
}
