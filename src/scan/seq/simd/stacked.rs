//! Recognising a page whose tuples have one length and lie in item order, as after a bulk load.
//!
//! Each of its pointers is the one before, less a constant. Comparing them with that series
//! replaces decoding, checking and listing them.
//!
//! ```text
//! item      1     2     3     4
//! lp_off  8152  8112  8072  8032      each 40 lower, all with lp_len 40
//! ```

use super::super::{Event, Op, Pass};
use super::offsets::Offsets;
use super::pointers::{WORD, address};
use crate::heap::{ItemNumber, LinePointer, Page};
use crate::machine::lanes::Lanes;
use crate::scan::{Probe, emit_step};

static STACKING: Pass = Pass {
    title: "stacked?",
    purpose: "If every tuple lies just below the one before, comparing the pointers replaces decoding them.",
    code: &[
        (Op::Begin, "for each vector of items"),
        (Op::Pointer, "  evenly spaced pointers?"),
        (Op::Evaluate, "  no: start again, listing"),
        (Op::Store, "all-visible: that is all"),
        (Op::Prefetch, "prefetch later pages"),
    ],
};

/// The tuples' offsets, if the page is stacked with valid tuples of at least `min_length`.
#[inline(always)]
pub(super) fn offsets<L: Lanes, P: Probe<Event> + ?Sized>(
    lanes: L,
    page: Page,
    min_length: usize,
    probe: &mut P,
) -> Option<Offsets<'static>> {
    let (count, top) = (page.lines(), page.pointer(ItemNumber(1))?);
    let stride = top.length().next_multiple_of(WORD);
    // The sizes must add up before any other pointer is worth reading.
    let is_likely = top.is_normal()
        && page.tuple(top).is_ok()
        && top.length() >= min_length
        && top.offset() == page.upper() + (count - 1) * stride;
    if !is_likely {
        return None;
    }
    probe.emit(Event::Begin(&STACKING));
    // Not `array::from_fn`, which the compiler does not inline here, at a cost on every page.
    let mut series = [[0; 4]; 16];
    for (lane, bytes) in series.iter_mut().enumerate() {
        *bytes = top.0.wrapping_sub((lane * stride) as u32).to_le_bytes();
    }
    let mut expected = lanes.load(series.as_flattened());
    let step = lanes.splat((L::WIDTH * stride) as u32);
    let emit_pointers = |items: std::ops::Range<usize>, probe: &mut P| {
        emit_step(probe, items.map(|item| Event::Pointer(ItemNumber(item as u16))))
    };
    let vectors = page.pointer_bytes().as_flattened().chunks_exact(L::WIDTH * LinePointer::SIZE);
    let (mut first, mut differences) = (1, lanes.splat(0));
    for vector in vectors {
        emit_pointers(first..first + L::WIDTH, probe);
        differences = lanes.or(differences, lanes.xor(lanes.load(vector), expected));
        (first, expected) = (first + L::WIDTH, lanes.sub(expected, step));
    }
    emit_pointers(first..count + 1, probe);
    // Lanes past the last pointer load free space, which is always inside the page.
    let last = lanes.equal(lanes.load(&page.bytes()[address(first)..]), expected);
    let is_stacked = lanes.equal(differences, lanes.splat(0)).trailing_ones() as usize == L::WIDTH
        && last.trailing_ones() as usize >= count % L::WIDTH;
    is_stacked.then_some(Offsets::Stacked {
        first: top.offset() / WORD,
        stride: stride / WORD,
        count,
    })
}
