//! The TIDs to fetch: for each block, one bit an item.

use crate::heap::{Geometry, ItemNumber};

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// The page's index in its relation.
    page: u32,
    recheck: bool,
}

/// Its entries are exact pages, in rising order.
#[derive(Debug)]
pub struct TidBitmap {
    entries: Vec<Entry>,
    words: Vec<u64>,
    words_per_entry: usize,
}

impl TidBitmap {
    pub(super) fn new(geometry: Geometry) -> Self {
        Self {
            entries: Vec::new(),
            words: Vec::new(),
            words_per_entry: geometry.max_items() / 64 + 1,
        }
    }

    /// Adds a page beyond all earlier ones.
    pub(super) fn push(&mut self, page: usize, items: &[ItemNumber], recheck: bool) {
        self.entries.push(Entry { page: page as u32, recheck });
        let start = self.words.len();
        self.words.resize(start + self.words_per_entry, 0);
        for item in items {
            self.words[start + usize::from(item.0 / 64)] |= 1 << (item.0 % 64);
        }
    }

    pub fn entries(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn page(&self, entry: u32) -> usize {
        self.entries[entry as usize].page as usize
    }

    /// Whether the entry's rows may fail the condition that it was built from.
    pub(super) fn needs_recheck(&self, entry: u32) -> bool {
        self.entries[entry as usize].recheck
    }

    pub(super) fn items(&self, entry: u32) -> impl Iterator<Item = ItemNumber> {
        let words = &self.words[entry as usize * self.words_per_entry..][..self.words_per_entry];
        (0..).step_by(64).zip(words).flat_map(|(base, &word)| {
            let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
            std::iter::successors(Some(word), without_lowest)
                .take_while(|&rest| rest != 0)
                .map(move |rest| ItemNumber(base + rest.trailing_zeros() as u16))
        })
    }
}
