//! `rs_vistuples`: the visible items of the current page.

use std::ops::Range;

use crate::heap::Geometry;

/// Enough slots for the largest page, and for a vector store that starts at the last slot.
pub(super) const SLOTS: usize = Geometry::MAX.max_items() + 16;

pub struct VisTuples {
    /// Item numbers: Freund's `rs_vistuples_d`.
    pub(super) slots: [u16; SLOTS],
    /// The slots in use. `rs_vistuples` points at the start, and `rs_ntuples` is the length.
    pub(super) filled: Range<usize>,
}

impl VisTuples {
    pub(super) fn new() -> Self {
        Self { slots: [0; SLOTS], filled: 0..0 }
    }

    /// Puts items 1 to `count` in the first slots.
    #[inline(always)]
    pub(super) fn fill_with_first(&mut self, count: usize) {
        for (index, slot) in self.slots[..count].iter_mut().enumerate() {
            *slot = index as u16 + 1;
        }
    }

    pub fn filled(&self) -> Range<usize> {
        self.filled.clone()
    }

    #[inline(always)]
    pub fn items(&self) -> &[u16] {
        &self.slots[self.filled()]
    }
}
