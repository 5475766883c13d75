//! Decoding a vector of line pointers.

use super::super::ScanState;
use crate::heap::{ItemNumber, LinePointer, Page, PointerState, Tuple};
use crate::machine::lanes::{Lanes, Mask};

/// Tuples are aligned, so their offsets are kept in words of this many bytes. Indexing an array
/// of words needs less checking than reading at a byte offset.
pub(super) const WORD: usize = Tuple::ALIGNMENT;

pub(super) struct Pointers<L: Lanes> {
    lanes: L,
    /// The item in lane 0.
    first: usize,
    /// The lanes that hold a pointer, and those that hold a normal one.
    pub present: Mask,
    pub normal: Mask,
    pub offsets: L::Vector,
    pub lengths: L::Vector,
}

impl<L: Lanes> Pointers<L> {
    /// Loads the pointers from item `first`. Lanes past the last load free space, inside the page.
    #[inline(always)]
    pub fn load(lanes: L, page: Page, first: usize) -> Self {
        let words = lanes.load(&page.bytes()[address(first)..]);
        let present = (1 << (page.lines() + 1 - first).min(L::WIDTH)) - 1;
        let normal = (PointerState::Normal as u32) << LinePointer::STATE_SHIFT;
        Self {
            lanes,
            first,
            present,
            normal: present & lanes.has(words, 3 << LinePointer::STATE_SHIFT, normal),
            offsets: lanes.and(words, lanes.splat(LinePointer::OFFSET_MASK)),
            lengths: lanes.shift_right(words, LinePointer::LENGTH_SHIFT),
        }
    }

    /// A vector that is negative where a tuple is unaligned, out of place, or shorter than `min`.
    /// Each bound is a difference that goes negative when the bound is broken.
    #[inline(always)]
    pub fn faults(&self, page: Page, min: L::Vector) -> L::Vector {
        let Self { lanes, offsets, lengths, .. } = *self;
        let above_upper = lanes.sub(offsets, lanes.splat(page.upper() as u32));
        let inside_page =
            lanes.sub(lanes.splat(page.bytes().len() as u32), lanes.add(offsets, lengths));
        let long_enough = lanes.sub(lengths, min);
        lanes.or(
            lanes.or(above_upper, inside_page),
            lanes.or(long_enough, unaligned(lanes, offsets)),
        )
    }

    /// Lists the chosen items in the array from `slot`, and returns the next free slot.
    #[inline(always)]
    pub fn append(&self, chosen: Mask, state: &mut ScanState, slot: usize) -> usize {
        let lanes = self.lanes;
        let numbers = lanes.add(lanes.indexes(), lanes.splat(self.first as u32));
        lanes.compress(numbers, chosen, &mut state.array.slots[slot..]);
        slot + chosen.count_ones() as usize
    }

    pub fn item(&self, lane: u32) -> ItemNumber {
        ItemNumber(self.first as u16 + lane as u16)
    }

    /// The chosen lanes and their items.
    pub fn items(&self, chosen: Mask) -> impl Iterator<Item = (u32, ItemNumber)> {
        (0..L::WIDTH as u32)
            .filter(move |lane| chosen >> lane & 1 == 1)
            .map(|lane| (lane, self.item(lane)))
    }
}

/// The byte offset of the line pointer of item `first`.
#[inline(always)]
pub(super) fn address(first: usize) -> usize {
    LinePointer::address(ItemNumber(first as u16))
}

/// A vector that is negative in each lane where `bytes` is not a whole number of words.
#[inline(always)]
pub(super) fn unaligned<L: Lanes>(lanes: L, bytes: L::Vector) -> L::Vector {
    lanes.sub(lanes.splat(0), lanes.and(bytes, lanes.splat(WORD as u32 - 1)))
}
