//! `large` after deletes and vacuums: the table on which a reversed test should stop winning.
//!
//! It has the same columns, and its live rows have the same values. Dead tuples lie among them,
//! some pages are all-visible, and a tuple's place need not follow its line pointer's. Every tuple
//! is hinted, so no status file is needed. Any page can be written without those before it.

use std::fmt;
use std::ops::Range;

use super::large::{self, ROWS_PER_PAGE};
use super::writer::{NewTuple, PageWriter};
use super::{BlockNumber, Infomask, ItemNumber, Xid};

/// Ids that `initdb` has used and committed on every server, so that any server reads the rows.
const INSERTERS: Range<u32> = 3..200;
const DELETERS: Range<u32> = 200..400;

/// A part of a whole, in hundredths of a percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(pub u16);

impl Share {
    pub const WHOLE: Self = Self(10_000);

    /// This share of `count`, rounded down.
    fn of(self, count: u64) -> u64 {
        count * u64::from(self.0) / u64::from(Self::WHOLE.0)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", f64::from(self.0) / 100.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Churn {
    /// The share of dead tuples on pages that are not all-visible, up to [`Self::MAX_DEAD`].
    pub dead: Share,
    /// The share of pages that are all-visible.
    pub all_visible: Share,
    /// The share of each page's tuples that are shuffled among themselves.
    pub disorder: Share,
    pub seed: u64,
}

impl Churn {
    /// The maximum dead share. It leaves a live row on every page, so that the table is finite.
    pub const MAX_DEAD: Share = Share(9900);

    fn dead_before(&self, block: u64) -> u64 {
        self.dead.of((block - self.all_visible.of(block)) * ROWS_PER_PAGE)
    }

    fn live_before(&self, block: u64) -> u64 {
        block * ROWS_PER_PAGE - self.dead_before(block)
    }

    pub fn is_all_visible(&self, block: u64) -> bool {
        self.all_visible.of(block + 1) > self.all_visible.of(block)
    }

    /// The minimum number of pages that hold `rows` live rows.
    pub fn pages(&self, rows: u64) -> u64 {
        let (mut too_few, mut enough) = (0, rows);
        while too_few + 1 < enough {
            let middle = too_few.midpoint(enough);
            *(if self.live_before(middle) < rows { &mut too_few } else { &mut enough }) = middle;
        }
        enough
    }

    /// Writes page `block` of a table with `rows` live rows.
    pub fn write_page(&self, bytes: &mut [u8], block: BlockNumber, rows: u64) {
        let number = u64::from(block.0);
        let mut a = self.live_before(number);
        let live = self.live_before(number + 1).min(rows) - a;
        let mut dead = self.dead_before(number + 1) - self.dead_before(number);
        let count = live + dead;

        let mut page = PageWriter::new(bytes, block);
        let mut rng = page.rng(self.seed);
        if self.is_all_visible(number) {
            page.mark_all_visible();
        }
        let rows_by_item: Vec<(u64, bool)> = (0..count)
            .map(|earlier| {
                let is_dead = rng.u64(..count - earlier) < dead;
                dead -= u64::from(is_dead);
                a += u64::from(!is_dead);
                // A dead row repeats a live value, so a scan that returned it would give a wrong sum.
                (a.max(1), is_dead)
            })
            .collect();
        for index in self.storage_order(count, &mut rng) {
            let (a, is_dead) = rows_by_item[usize::from(index)];
            let data = large::data(a);
            let mut tuple = NewTuple { xmin: Xid(rng.u32(INSERTERS)), ..large::tuple(&data) };
            if is_dead {
                tuple.xmax = Xid(rng.u32(DELETERS));
                tuple.infomask = Infomask::XMIN_COMMITTED | Infomask::XMAX_COMMITTED;
                page.mark_prunable(tuple.xmax);
            }
            page.add_tuple(ItemNumber(index + 1), &tuple);
        }
        page.finish();
    }

    /// The items' indexes, from the page's end downward.
    fn storage_order(&self, count: u64, rng: &mut fastrand::Rng) -> Vec<u16> {
        let mut order: Vec<u16> = (0..count as u16).collect();
        let mut moved = order.clone();
        rng.shuffle(&mut moved);
        moved.truncate(self.disorder.of(count) as usize);
        for (&place, &index) in itertools::sorted(&moved).zip(&moved) {
            order[usize::from(place)] = index;
        }
        order
    }
}
