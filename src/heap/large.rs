//! The table of Freund's benchmark: `a` counts from 1, `b` is 0 and `c` is NULL.
//!
//! Its rows are as a server leaves them after one read: hinted, but not frozen or all-visible.

use super::writer::{NewTuple, PageWriter};
use super::{BlockNumber, Geometry, Infomask, ItemNumber, LinePointer, Page, Tuple, Xid};

pub const COLUMNS: &str = "a int8 not null, b int8 not null, c int8";
pub const GEOMETRY: Geometry = Geometry::DEFAULT;
/// The size of `a` and `b`; the NULL in `c` takes no space.
const DATA_SIZE: usize = 16;
pub const ROWS_PER_PAGE: u64 = rows_in(GEOMETRY.page_size());

const fn rows_in(page_size: usize) -> u64 {
    ((page_size - Page::HEADER_SIZE) / (LinePointer::SIZE + Tuple::MIN_SIZE + DATA_SIZE)) as u64
}

pub(super) fn data(a: u64) -> [u8; DATA_SIZE] {
    u128::from(a).to_le_bytes()
}

pub(super) fn tuple(data: &[u8; DATA_SIZE]) -> NewTuple<'_> {
    NewTuple {
        // The first id that a cluster uses, so that any server's snapshot sees the rows.
        xmin: Xid::FIRST_NORMAL,
        xmax: Xid::INVALID,
        infomask: Infomask::SETTLED,
        natts: 3,
        present: 0b011,
        data,
    }
}

/// Writes page `block` of a table with `rows` rows.
pub fn write_page(bytes: &mut [u8], block: BlockNumber, rows: u64, is_hinted: bool) {
    let per_page = rows_in(bytes.len());
    let mut page = PageWriter::new(bytes, block);
    let infomask = if is_hinted { Infomask::SETTLED } else { Infomask::XMAX_INVALID };
    let earlier = u64::from(block.0) * per_page;
    for (item, a) in (1..).zip(earlier + 1..=rows.min(earlier + per_page)) {
        page.add_tuple(ItemNumber(item), &NewTuple { infomask, ..tuple(&data(a)) });
    }
    page.finish();
}
