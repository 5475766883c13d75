//! The finished bitmap: its blocks in rising order, and for each exact one a bit an item.

use crate::heap::ItemNumber;

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Where its bits end. They start where those of the entry before it end.
    end: usize,
    /// The page's index in its relation.
    page: u32,
    recheck: bool,
    is_lossy: bool,
    is_all_visible: bool,
}

#[derive(Debug, Default)]
pub struct TidBitmap {
    entries: Vec<Entry>,
    bits: Vec<u8>,
}

impl TidBitmap {
    /// Adds an exact page beyond all earlier ones. Its items rise.
    pub(super) fn push(
        &mut self,
        page: usize,
        items: &[ItemNumber],
        recheck: bool,
        is_all_visible: bool,
    ) {
        let start = self.bits.len();
        for item in items {
            let byte = start + item.index() / 8;
            self.bits.resize(byte + 1, 0);
            self.bits[byte] |= 1 << (item.index() % 8);
        }
        let (end, page) = (self.bits.len(), page as u32);
        self.entries.push(Entry { end, page, recheck, is_lossy: false, is_all_visible });
    }

    /// Forgets the items of each page whose index passes the test.
    pub(super) fn make_lossy(&mut self, is_lossy: impl Fn(usize) -> bool) {
        let (mut kept, mut start) = (Vec::new(), 0);
        for entry in &mut self.entries {
            entry.is_lossy = is_lossy(entry.page as usize);

            if !entry.is_lossy {
                kept.extend(&self.bits[start..entry.end]);
            }
            start = std::mem::replace(&mut entry.end, kept.len());
        }
        self.bits = kept;
    }

    /// `tbm_intersect`, which only ever removes from the first bitmap. So a lossy page of this one
    /// stays lossy, and an exact one keeps all its items, to be rechecked, where `other` is lossy.
    pub(super) fn and(&self, other: &Self) -> Self {
        let mut both = Self::default();
        for (number, &entry) in (0..).zip(&self.entries) {
            let Ok(found) = other.entries.binary_search_by_key(&entry.page, |it| it.page) else {
                continue;
            };
            let (start, others) = (both.bits.len(), other.bits(found as u32));
            match other.entries[found].is_lossy {
                true => both.bits.extend(self.bits(number)),
                false => both.bits.extend(self.bits(number).iter().zip(others).map(|(a, b)| a & b)),
            }
            if entry.is_lossy || both.bits[start..].iter().any(|&byte| byte != 0) {
                let recheck = entry.recheck || other.needs_recheck(found as u32);
                both.entries.push(Entry { end: both.bits.len(), recheck, ..entry });
            } else {
                both.bits.truncate(start);
            }
        }
        both
    }

    fn bits(&self, entry: u32) -> &[u8] {
        let start = entry.checked_sub(1).map_or(0, |before| self.entries[before as usize].end);
        &self.bits[start..self.entries[entry as usize].end]
    }

    pub fn entries(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn page(&self, entry: u32) -> usize {
        self.entries[entry as usize].page as usize
    }

    pub fn is_lossy(&self, entry: u32) -> bool {
        self.entries[entry as usize].is_lossy
    }

    /// Whether the entry's rows may fail the condition that it was built from.
    pub fn needs_recheck(&self, entry: u32) -> bool {
        self.is_lossy(entry) || self.entries[entry as usize].recheck
    }

    /// Whether the visibility map calls the entry's page all-visible.
    pub fn is_all_visible(&self, entry: u32) -> bool {
        self.entries[entry as usize].is_all_visible
    }

    /// An entry's items, in rising order. A lossy entry has none.
    pub fn items(&self, entry: u32) -> impl Iterator<Item = ItemNumber> {
        (1..).step_by(8).zip(self.bits(entry)).flat_map(|(base, &byte)| {
            let without_lowest = |&rest: &u8| Some(rest & rest.wrapping_sub(1));
            std::iter::successors(Some(byte), without_lowest)
                .take_while(|&rest| rest != 0)
                .map(move |rest| ItemNumber(base + rest.trailing_zeros() as u16))
        })
    }
}
