//! The page step for a page whose tuples are all alike, as after a bulk load or a vacuum.
//!
//! The first tuple is judged by the full rules. The others are only compared with it, in the
//! header fields on which that verdict and the places of the columns depend.

use super::super::{Event, Op, Pass, ScanState};
use super::pointers::{Pointers, WORD, address};
use super::{BATCH, Lookahead, Shape};
use crate::heap::{Infomask, ItemNumber, Page, Tuple, u64_at};
use crate::machine::lanes::Lanes;
use crate::scan::{Probe, emit_step};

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
        (Op::Begin, "for each batch of 32"),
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
    /// Its last word, and the bits of that which matter.
    flags: u64,
    flags_mask: u64,
    least_length: usize,
    /// 1 if the verdict was a guess.
    assumed: u32,
}

impl Model {
    /// `None` where the page is unlikely to be uniform, or its first tuple is not visible.
    #[inline(always)]
    pub fn of(state: &mut ScanState, page: Page, shape: Option<Shape>) -> Option<Self> {
        // Within the flags word: `t_infomask` and `t_hoff`, and all that bears on the shape.
        const VERDICT_BITS: u64 = 0x00FF_FFFF << 32;
        const SHAPE_BITS: u64 = 0xFFFF_0001 << 32 | (Tuple::NATTS_MASK as u64) << 16;
        let mut model =
            Self { xids: None, flags: 0, flags_mask: 0, least_length: Tuple::MIN_SIZE, assumed: 0 };
        if page.is_all_visible() && shape.is_none() {
            return Some(model);
        }
        let (_, first) = page.sound_tuples().next()?;
        model.flags = u64_at(first.bytes(), Tuple::FLAGS_WORD);
        model.flags_mask = shape.map_or(0, |_| SHAPE_BITS);
        model.least_length = shape.map_or(first.hoff(), |shape| shape.least_length);
        if !page.is_all_visible() {
            let infomask = first.infomask();
            if page.may_have_dead_tuples()
                || infomask.intersects(Infomask::MOVED)
                || !state.judge.sees(first, &mut model.assumed)
            {
                return None;
            }
            let hints_suffice = infomask.contains(Infomask::SETTLED)
                && (state.judge.snapshot().is_none() || infomask.contains(Infomask::XMIN_FROZEN));
            model.xids = (!hints_suffice).then(|| u64_at(first.bytes(), Tuple::T_XMIN));
            model.flags_mask |= VERDICT_BITS;
        }
        Some(model)
    }

    #[inline(always)]
    fn fits(&self, page: Page, words: &[u16]) -> bool {
        let (page_words, _) = page.bytes().as_chunks();
        differences(&page_words[Tuple::FLAGS_WORD / WORD..], words, self.flags) & self.flags_mask
            == 0
            && self.xids.is_none_or(|xids| differences(page_words, words, xids) == 0)
    }
}

/// The bits in which any of the chosen words differs from `expected`.
#[inline(always)]
fn differences(page_words: &[[u8; WORD]], chosen: &[u16], expected: u64) -> u64 {
    let mut differences = 0;
    super::for_each_word(page_words, chosen, |_, word| differences |= word ^ expected);
    differences
}

/// Fills the array and `state.scratch`, or returns false if some tuple is not like the model.
#[inline(always)]
pub(super) fn fill<L: Lanes, P: Probe<Event> + ?Sized>(
    lanes: L,
    state: &mut ScanState,
    page: Page,
    model: &Model,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> bool {
    probe.emit(Event::Begin(&COLLECTING));
    let (mut count, mut faulty) = (0, 0);
    let mut first = 1;
    while first <= page.lines() {
        // These vectors are quick, so one share of prefetches serves a batch of them.
        lookahead.advance(BATCH, address(first), probe);
        let end = page.lines().min(first + BATCH - 1);
        while first <= end {
            let pointers = Pointers::load(lanes, page, first);
            emit_step(
                probe,
                pointers.items(pointers.present).map(|(_, item)| Event::Pointer(item)),
            );
            faulty |= pointers.normal
                & lanes.negative(pointers.faults(page, lanes.splat(model.least_length as u32)));
            count = pointers.append(pointers.normal, state, count);
            emit_step(probe, pointers.items(pointers.normal).map(|(_, item)| Event::Collect(item)));
            first += L::WIDTH;
        }
    }
    if faulty != 0 {
        return false;
    }

    let items = || state.array.slots[..count].iter().map(|&item| ItemNumber(item));
    if model.flags_mask != 0 {
        probe.emit(Event::Begin(&COMPARING));
        for (number, words) in state.scratch[..count].chunks(BATCH).enumerate() {
            lookahead.advance(BATCH, usize::from(words[0]) * WORD, probe);
            let fits = model.fits(page, words);
            let event = |(item, &word)| match usize::from(word) * WORD {
                address if fits => Event::Test { item, address, visible: true },
                address => Event::Read { item, address, length: Tuple::MIN_SIZE },
            };
            emit_step(probe, items().skip(number * BATCH).zip(words).map(event));
            if !fits {
                return false;
            }
        }
    }
    emit_step(probe, items().enumerate().map(|(slot, item)| Event::Store { item, slot }));
    state.array.filled = 0..count;
    state.assumed += model.assumed * count as u32;
    true
}
