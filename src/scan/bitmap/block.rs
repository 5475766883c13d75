//! The block that a worker is on: finding its visible tuples, and handing them to the query.
//!
//! An *exact* entry lists items, each the root of a HOT chain with at most one visible version. A
//! *lossy* one lists none, so every tuple is tested, and the condition is checked again.
//!
//! ```text
//! exact, items 3 and 8    3 → 40 → 52 ✓      8 ✓
//! lossy                   1 ✓  2 ✗  3 skipped  4 ✓  …   then recheck
//! ```
//!
//! Unlike a sequential scan, neither has a shortcut for an all-visible page.

use std::ops::Range;

use super::hot::HotChain;
use super::{BuiltBitmap, Selection};
use crate::heap::{Damage, ItemNumber, Page, Tid, Tuple};
use crate::mvcc::VisibilityChecker;
use crate::query::{Query, Row, Totals};
use crate::scan::page_event::{Event, Op, Pass};
use crate::scan::{Outcome, Probe, ScanContext};

static CHAIN_SEARCH: Pass = Pass {
    title: "HOT search",
    purpose: "The page is exact: the bitmap lists its items. Each leads to a chain of row versions, of which at most one is visible.",
    code: &[
        (Op::Begin, "for each item in the bitmap"),
        (Op::Pointer, "  read its pointer"),
        (Op::Test, "  until a tuple is visible:"),
        (Op::Hop, "    go to the next version"),
        (Op::Store, "  store that one"),
    ],
};

static LOSSY_PASS: Pass = Pass {
    title: "lossy pass",
    purpose: "The page is lossy: to save memory the bitmap forgot which items match, so every tuple on it is tested.",
    code: &[
        (Op::Begin, "for every line pointer"),
        (Op::Pointer, "  is it normal?"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    store it"),
    ],
};

static CONSUME: Pass = Pass {
    title: "consume",
    purpose: "The query takes the visible tuples. The bitmap vouches for them, so the condition is not tested again.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Evaluate, "  add it up"),
    ],
};

static FILTER: Pass = Pass {
    title: "filter",
    purpose: "The query takes the visible tuples. No index took part of the condition, so each is tested against that filter.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Evaluate, "  filter it, add it up"),
    ],
};

static RECHECK: Pass = Pass {
    title: "recheck",
    purpose: "The query takes the visible tuples. The bitmap cannot vouch for them, so each is rechecked against the condition.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Evaluate, "  recheck it, add it up"),
    ],
};

/// Does to one entry's block what a worker does, for a probe to watch.
pub fn replay_block(
    context: &ScanContext,
    query: &Query,
    built: &BuiltBitmap,
    entry: u32,
    probe: &mut impl Probe<Event>,
) -> Outcome {
    let page = context.source.relation.page(built.bitmap.page(entry));
    let (mut block, mut outcome) = (CurrentBlock::new(context, query, built), Outcome::new(query));
    for _ in 0..block.load(entry, page, &mut outcome, probe) {
        let _ = block.fetch(page, &mut outcome.totals, probe);
    }
    outcome
}

/// What kept a visible row out of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Removal {
    Recheck,
    Filter,
}

pub struct CurrentBlock<'a> {
    context: &'a ScanContext,
    query: &'a Query,
    built: &'a BuiltBitmap,
    checker: VisibilityChecker<'a>,
    row: Row,
    tid: Tid,
    /// What a row must satisfy, if the bitmap does not vouch for it.
    recheck: Option<Selection>,
    /// `rs_vistuples`, with each tuple's bytes. It follows the chains' roots, so need not rise.
    visible: Vec<(ItemNumber, Range<usize>)>,
    /// `rs_cindex`: the next position to return.
    position: usize,
}

impl<'a> CurrentBlock<'a> {
    pub fn new(context: &'a ScanContext, query: &'a Query, built: &'a BuiltBitmap) -> Self {
        Self {
            context,
            query,
            built,
            checker: context.checker(),
            row: Row::new(query),
            tid: Tid::default(),
            recheck: None,
            visible: Vec::with_capacity(context.source.relation.geometry().max_items()),
            position: 0,
        }
    }

    /// Fills the array, and returns how many tuples are visible: none, if the page is damaged.
    pub fn load(
        &mut self,
        entry: u32,
        bytes: &[u8],
        outcome: &mut Outcome,
        probe: &mut impl Probe<Event>,
    ) -> usize {
        let BuiltBitmap { bitmap, selection, .. } = self.built;
        self.tid.block = self.context.source.relation.block(bitmap.page(entry));
        self.recheck = bitmap.needs_recheck(entry).then_some(*selection);
        self.visible.clear();
        self.position = 0;
        let mut assumed = 0;
        let filled = Page::new(bytes).and_then(|page| match bitmap.is_lossy(entry) {
            true => self.test_every_tuple(page, &mut assumed, probe),
            false => self.search_chains(page, bitmap.items(entry), &mut assumed, probe),
        });
        match filled {
            Ok(()) => {
                outcome.assumed += u64::from(assumed);
                outcome.guesses.add(self.row.guesses);
                probe.emit(Event::Begin(match self.recheck {
                    Some(_) => &RECHECK,
                    None if self.built.filter.is_empty() => &CONSUME,
                    None => &FILTER,
                }));
            }
            Err(damage) => {
                self.visible.clear();
                outcome.damage.add(self.tid.block, damage);
            }
        }
        self.visible.len()
    }

    fn search_chains(
        &mut self,
        page: Page,
        roots: impl Iterator<Item = ItemNumber>,
        assumed: &mut u32,
        probe: &mut impl Probe<Event>,
    ) -> Result<(), Damage> {
        probe.emit(Event::Begin(&CHAIN_SEARCH));
        for root in roots {
            probe.emit(Event::Pointer(root));
            let (mut chain, mut from) = (HotChain::new(page, root), root);
            while let Some((item, tuple)) = chain.next(&mut self.checker)? {
                if item != from {
                    probe.emit(Event::Hop { from, to: item });
                    probe.emit_also(Event::Pointer(item));
                }
                if self.keep_if_visible(page, item, tuple, assumed, probe)? {
                    break;
                }
                from = item;
            }
        }
        Ok(())
    }

    fn test_every_tuple(
        &mut self,
        page: Page,
        assumed: &mut u32,
        probe: &mut impl Probe<Event>,
    ) -> Result<(), Damage> {
        probe.emit(Event::Begin(&LOSSY_PASS));
        for (item, pointer) in page.pointers() {
            probe.emit(Event::Pointer(item));
            if pointer.is_normal() {
                self.keep_if_visible(page, item, page.tuple_or_damage(pointer)?, assumed, probe)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn keep_if_visible(
        &mut self,
        page: Page,
        item: ItemNumber,
        tuple: Tuple,
        assumed: &mut u32,
        probe: &mut impl Probe<Event>,
    ) -> Result<bool, Damage> {
        let address = page.pointer(item).ok_or(Damage::Changed)?.offset();
        let visible = self.checker.sees(tuple, assumed);
        probe.emit(Event::Test { item, address, visible });
        if visible {
            // Checked now, so that a page counts whole or not at all.
            if self.query.reads_columns() && self.row.check(self.query, tuple).is_err() {
                return Err(Damage::Columns(item));
            }
            probe.emit(Event::Store { item, slot: self.visible.len() });
            self.visible.push((item, address..address + tuple.bytes().len()));
        }
        Ok(visible)
    }

    /// Hands the next of the visible tuples to the query, and returns its TID.
    #[inline]
    pub fn fetch(
        &mut self,
        page: &[u8],
        totals: &mut Totals,
        probe: &mut impl Probe<Event>,
    ) -> Result<Tid, Removal> {
        let (query, (item, bytes)) = (self.query, self.visible[self.position].clone());
        probe.emit(Event::Fetch { item, slot: self.position });
        self.position += 1;
        let (tid, address) = (Tid { item, ..self.tid }, bytes.start);
        let BuiltBitmap { rechecked: conditions, filter, .. } = self.built;
        let rechecked = Tuple::new(&page[bytes]).filter(|&tuple| {
            (!query.reads_columns() || self.row.locate(query, tuple).is_ok())
                && (self.recheck).is_none_or(|it| it.accepts(conditions, &mut self.row, tid, tuple))
        });
        let accepted = rechecked.ok_or(Removal::Recheck).and_then(|tuple| {
            (self.row.meets(filter, tuple) == Ok(true)).then_some(tuple).ok_or(Removal::Filter)
        });
        probe.emit(Event::Result { item, accepted: accepted.is_ok() });
        if query.reads_columns() {
            probe.emit_also(Event::Read { item, address, length: self.row.end() });
        }
        // A checked tuple fails only if its page has just changed.
        self.row.add(query, accepted?, totals).map_err(|_| Removal::Recheck)?;
        Ok(tid)
    }
}
