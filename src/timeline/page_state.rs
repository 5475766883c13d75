//! What a page's events add up to.

use std::ops::Range;

use crate::heap::{Geometry, ItemNumber, LinePointer, Tuple};
use crate::machine::cpu::CacheLine;
use crate::scan::seq::{Event, Prefetch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemState {
    Unread,
    /// Its pointer has been read, and nothing decided.
    Seen,
    Visible,
    Invisible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineState {
    Untouched,
    Prefetched,
    /// Read by this page's scan, or being read now.
    InUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    PageStep,
    Query,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: usize,
    pub reader: Reader,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IssuedPrefetch {
    pub prefetch: Prefetch,
    /// The state that its cache line was in beforehand.
    pub found: LineState,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PageState {
    /// Each item's state, from item 1.
    pub items: Vec<ItemState>,
    /// Each cache line's state: this page's lines, then those of later pages that were prefetched.
    pub lines: Vec<LineState>,
    /// The bytes in a cache line.
    pub cache_line: usize,
    /// Reads of line pointers and tuples, in order.
    pub accesses: Vec<Access>,
    pub prefetches: Vec<IssuedPrefetch>,
    /// `rs_vistuples_d`.
    pub slots: Vec<Option<ItemNumber>>,
    /// The slot that the consumer took last, and for each whether it has taken it.
    pub fetched: Option<usize>,
    pub are_taken: Vec<bool>,
    /// Rows that have met the conditions.
    pub rows: u64,
}

impl PageState {
    pub(super) fn fold(geometry: Geometry, cache_line: CacheLine, events: &[Event]) -> Self {
        let mut state = Self {
            items: vec![ItemState::Unread; geometry.max_items()],
            lines: vec![LineState::Untouched; geometry.page_size() / cache_line.bytes()],
            cache_line: cache_line.bytes(),
            slots: vec![None; geometry.max_items()],
            are_taken: vec![false; geometry.max_items()],
            ..Self::default()
        };
        events.iter().for_each(|&event| state.apply(event));
        state
    }

    /// The slots that `rs_vistuples` and `rs_ntuples` cover.
    pub fn filled(&self) -> Range<usize> {
        let start = self.slots.iter().position(Option::is_some).unwrap_or(0);
        start..self.slots.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
    }

    /// The slots whose items the query has yet to take.
    pub fn waiting(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&slot| self.is_waiting(slot))
    }

    pub fn is_waiting(&self, slot: usize) -> bool {
        self.slots[slot].is_some() && !self.are_taken[slot]
    }

    fn apply(&mut self, event: Event) {
        match event {
            // No pass begins before the page header has been read.
            Event::Begin(_) => self.lines[0] = LineState::InUse,
            Event::Collect(_) | Event::Hop { .. } | Event::Hint(_) => {}
            Event::Prune(item) => {
                self.read(LinePointer::address(item), LinePointer::SIZE, Reader::PageStep)
            }
            Event::Pointer(item) => {
                // A real server may read a pointer again, after its verdict.
                if self.items[item.index()] == ItemState::Unread {
                    self.items[item.index()] = ItemState::Seen;
                }
                self.read(LinePointer::address(item), LinePointer::SIZE, Reader::PageStep);
            }
            Event::Prefetch(prefetch) => {
                let index = prefetch.address / self.cache_line;
                self.lines.resize(self.lines.len().max(index + 1), LineState::Untouched);
                let line = &mut self.lines[index];
                self.prefetches.push(IssuedPrefetch { prefetch, found: *line });
                *line = LineState::Prefetched.max(*line);
            }
            Event::Test { item, address, visible } => {
                self.items[item.index()] =
                    if visible { ItemState::Visible } else { ItemState::Invisible };
                self.read(address, Tuple::MIN_SIZE, Reader::PageStep);
            }
            Event::Store { item, slot } => {
                self.items[item.index()] = ItemState::Visible;
                self.slots[slot] = Some(item);
            }
            Event::Fetch { slot, .. } => (self.fetched, self.are_taken[slot]) = (Some(slot), true),
            Event::Read { address, length, .. } => self.read(address, length, Reader::Query),
            Event::Result { accepted, .. } => self.rows += u64::from(accepted),
        }
    }

    fn read(&mut self, address: usize, length: usize, reader: Reader) {
        self.accesses.push(Access { address, reader });
        self.lines[address / self.cache_line..(address + length).div_ceil(self.cache_line)]
            .fill(LineState::InUse);
    }
}
