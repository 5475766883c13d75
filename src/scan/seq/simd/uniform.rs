//! The page step for a page whose tuples are all alike, as after a bulk load or a vacuum.
//!
//! The first tuple is checked by the full rules. The others are only compared with it, in the
//! header fields on which that verdict and the offsets of the columns depend.
//!
//! ```text
//! flags   first 0901   0901  0901  0901   all alike: every item is visible
//!         first 0901   0901  0501  …      one differs: `mixed` starts the page again
//! ```

use std::ops::Range;

use super::super::{Event, Op, Pass, ScanState};
use super::offsets::{Offsets, Sweep};
use super::pointers::{Pointers, WORD, address};
use super::{Lookahead, Shape};
use crate::heap::{Infomask, ItemNumber, Page, Tuple, u64_at};
use crate::machine::lanes::Lanes;
use crate::scan::{Probe, emit_step};

/// The number of items whose pointers are listed between two rounds of prefetches.
const BATCH: usize = 32;
/// `HEAP_HASNULL` in the flags word.
const HAS_NULLS: u64 = (Infomask::HASNULL.bits() as u64) << 32;
/// The cost of listing an item, where comparing one costs 1.
pub(super) const LISTING_WORK: usize = 2;

static COLLECTING: Pass = Pass {
    title: "collect",
    purpose: "Vector instructions check several line pointers at once, while later pages are prefetched bit by bit.",
    code: &[
        (Op::Begin, "for each vector of items"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Pointer, "  load and check pointers"),
        (Op::Collect, "  list the normal ones"),
        (Op::Store, "all-visible: that is all"),
    ],
};

static COMPARING: Pass = Pass {
    title: "compare",
    purpose: "The first tuple is visible. If every other header matches it, they all are, with no further test.",
    code: &[
        (Op::Begin, "for each group of 16"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Test, "  all like the first tuple?"),
        (Op::Evaluate, "  no: start again, testing"),
        (Op::Store, "the list is the array"),
    ],
};

/// What every tuple must have in common with the first.
pub(super) struct Model {
    /// The header's first word, `t_xmin` and `t_xmax`, if the verdict depends on them.
    xids: Option<u64>,
    /// The header's last word, and the bits of that word which matter.
    flags: u64,
    flags_mask: u64,
    pub min_length: usize,
    /// 1 if the verdict was a guess.
    pub assumed: u32,
}

impl Model {
    /// `None` where the page is unlikely to be uniform, or its first tuple is not visible.
    #[inline(always)]
    pub fn of(
        state: &mut ScanState,
        page: Page,
        first: Option<Tuple>,
        shape: Option<Shape>,
    ) -> Option<Self> {
        // Within the flags word: `t_hoff`, and the bits of `t_infomask` that are not about the data.
        const VERDICT_BITS: u64 = 0x00FF_FFF8 << 32;

        let mut model =
            Self { xids: None, flags: 0, flags_mask: 0, min_length: Tuple::MIN_SIZE, assumed: 0 };
        match shape {
            // Each tuple's columns must be located, from the headers that `mixed` lists.
            None if state.query.reads_columns() => return None,
            None if page.is_all_visible() => return Some(model),
            _ => {}
        }
        let first = first?;
        model.flags = first.flags_word();
        model.flags_mask = shape.map_or(0, |shape| Tuple::shape_mask(shape.columns));
        model.min_length = shape.map_or(first.hoff(), |shape| shape.min_length);
        if !page.is_all_visible() {
            let infomask = first.infomask();
            if page.may_have_dead_tuples()
                || infomask.intersects(Infomask::MOVED)
                || !state.checker.sees(first, &mut model.assumed)
            {
                return None;
            }
            let hints_suffice = infomask.contains(Infomask::SETTLED)
                && (state.checker.snapshot().is_none() || infomask.contains(Infomask::XMIN_FROZEN));
            model.xids = (!hints_suffice).then(|| u64_at(first.bytes(), Tuple::T_XMIN));
            model.flags_mask |= VERDICT_BITS;
        }
        Some(model)
    }

    /// Whether every tuple is like the model, so that `items` are the visible ones.
    #[inline(always)]
    pub fn fits_all<P: Probe<Event> + ?Sized>(
        &self,
        page: Page,
        (items, offsets): (&[u16], Offsets),
        lookahead: &mut Lookahead,
        probe: &mut P,
    ) -> bool {
        if self.flags_mask == 0 {
            return true;
        }
        probe.emit(Event::Begin(&COMPARING));
        let is_last = self.xids.is_none();
        let (expected, mask) = (self.flags, self.flags_mask);
        let flags_fit = match offsets {
            Offsets::Stacked { .. } => {
                Comparison::<false> { items, offsets, expected, mask, is_last }.fits(
                    page,
                    Tuple::FLAGS_WORD,
                    lookahead,
                    probe,
                )
            }
            // Tuples of several lengths often differ in a later column's NULL, which does not matter.
            Offsets::Listed(_) => {
                let (expected, mask) = (with_bitmap(expected), mask & !HAS_NULLS);
                Comparison::<true> { items, offsets, expected, mask, is_last }.fits(
                    page,
                    Tuple::FLAGS_WORD,
                    lookahead,
                    probe,
                )
            }
        };
        flags_fit
            && self.xids.is_none_or(|expected| {
                let xids =
                    Comparison::<false> { items, offsets, expected, mask: u64::MAX, is_last: true };
                xids.fits(page, Tuple::T_XMIN, lookahead, probe)
            })
    }

    /// The number of loops that [`Self::fits_all`] will run.
    #[inline(always)]
    pub fn sweeps(&self) -> usize {
        usize::from(self.flags_mask != 0) + usize::from(self.xids.is_some())
    }
}

/// A flags word with every column marked as present, if it has no null bitmap.
#[inline(always)]
fn with_bitmap(flags: u64) -> u64 {
    flags | (flags & HAS_NULLS).wrapping_sub(1) & 0xFF << 56
}

/// Compares one word of each header with `expected`, after [`with_bitmap`] if `ADDS_BITMAP`.
struct Comparison<'a, const ADDS_BITMAP: bool> {
    items: &'a [u16],
    offsets: Offsets<'a>,
    expected: u64,
    mask: u64,
    /// Whether this word settles the verdict.
    is_last: bool,
}

impl<const ADDS_BITMAP: bool> Comparison<'_, ADDS_BITMAP> {
    /// Whether the word at byte `at` of every header is as expected.
    #[inline(always)]
    fn fits<P: Probe<Event> + ?Sized>(
        self,
        page: Page,
        at: usize,
        lookahead: &mut Lookahead,
        probe: &mut P,
    ) -> bool {
        let Self { offsets, mask, .. } = self;
        offsets.sweep(page, at / WORD, self, lookahead, probe) & mask == 0
    }
}

impl<P: Probe<Event> + ?Sized, const ADDS_BITMAP: bool> Sweep<P> for Comparison<'_, ADDS_BITMAP> {
    /// The bits in which some word has differed from `expected`.
    type State = u64;

    #[inline(always)]
    fn word(&self, differences: &mut u64, word: u64) {
        *differences |= if ADDS_BITMAP { with_bitmap(word) } else { word } ^ self.expected;
    }

    #[inline(always)]
    fn end(&mut self, differences: &u64, slots: Range<usize>, probe: &mut P) -> bool {
        let fits = differences & self.mask == 0;
        let event = |slot: usize| match (ItemNumber(self.items[slot]), self.offsets.offset(slot)) {
            (item, address) if fits && self.is_last => Event::Test { item, address, visible: true },
            (item, address) => Event::Read { item, address, length: Tuple::MIN_SIZE },
        };
        emit_step(probe, slots.map(event));
        fits
    }
}

/// Lists the normal items in the array, and their words in `state.scratch`. Returns their count,
/// or `None` if a pointer is not valid.
#[inline(always)]
pub(super) fn list<L: Lanes, P: Probe<Event> + ?Sized>(
    lanes: L,
    state: &mut ScanState,
    page: Page,
    model: &Model,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> Option<usize> {
    probe.emit(Event::Begin(&COLLECTING));
    let (mut count, mut faulty) = (0, 0);
    let mut first = 1;
    while first <= page.lines() {
        // These vectors are quick, so one round of prefetches serves a batch of them.
        lookahead.advance(BATCH * LISTING_WORK, address(first), probe);
        let end = page.lines().min(first + BATCH - 1);
        while first <= end {
            let pointers = Pointers::load(lanes, page, first);
            emit_step(
                probe,
                pointers.items(pointers.present).map(|(_, item)| Event::Pointer(item)),
            );
            faulty |= pointers.normal
                & lanes.negative(pointers.faults(page, lanes.splat(model.min_length as u32)));
            let words = lanes.shift_right(pointers.offsets, WORD.ilog2());
            lanes.compress(words, pointers.normal, &mut state.scratch[count..]);
            count = pointers.append(pointers.normal, state, count);
            emit_step(probe, pointers.items(pointers.normal).map(|(_, item)| Event::Collect(item)));
            first += L::WIDTH;
        }
    }
    (faulty == 0).then_some(count)
}
