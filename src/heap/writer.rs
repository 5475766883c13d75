//! Building heap pages as a server's inserts would.

use super::checksum::checksum;
use super::{
    BlockNumber, Infomask, ItemNumber, LinePointer, Page, PointerState, Tuple, Xid, u32_at,
};

pub(super) struct NewTuple<'a> {
    pub xmin: Xid,
    pub xmax: Xid,
    pub infomask: Infomask,
    /// The number of columns: up to 8, so that the null bitmap is one byte and data starts at 24.
    pub natts: u8,
    /// Bit `i` is set if column `i` is not null.
    pub present: u8,
    /// The columns, already aligned.
    pub data: &'a [u8],
}

pub(super) struct PageWriter<'a> {
    bytes: &'a mut [u8],
    block: BlockNumber,
    lower: usize,
    upper: usize,
}

impl<'a> PageWriter<'a> {
    /// Starts an empty page in `bytes`.
    pub fn new(bytes: &'a mut [u8], block: BlockNumber) -> Self {
        bytes.fill(0);
        let upper = bytes.len();
        Self { bytes, block, lower: Page::HEADER_SIZE, upper }
    }

    /// Adds a tuple below the last one, under any item number. Panics if the page has no room.
    #[inline]
    pub fn add_tuple(&mut self, item: ItemNumber, tuple: &NewTuple) {
        let length = Tuple::MIN_SIZE + tuple.data.len();
        self.upper -= length.next_multiple_of(Tuple::ALIGNMENT);
        let at = self.upper;
        self.add_pointer(item, LinePointer::new(PointerState::Normal, at, length));

        let has_nulls = tuple.present.count_ones() < tuple.natts.into();
        let mut infomask = tuple.infomask;
        infomask.set(Infomask::HASNULL, has_nulls);
        self.put(at + Tuple::T_XMIN, tuple.xmin.0.to_le_bytes());
        self.put(at + Tuple::T_XMAX, tuple.xmax.0.to_le_bytes());
        self.put_u16(at + Tuple::T_CTID, (self.block.0 >> 16) as u16);
        self.put_u16(at + Tuple::T_CTID + 2, self.block.0 as u16);
        self.put_u16(at + Tuple::T_CTID + 4, item.0);
        self.put_u16(at + Tuple::T_INFOMASK2, tuple.natts.into());
        self.put_u16(at + Tuple::T_INFOMASK, infomask.bits());
        self.put(
            at + Tuple::T_HOFF,
            [Tuple::MIN_SIZE as u8, if has_nulls { tuple.present } else { 0 }],
        );
        self.bytes[at + Tuple::MIN_SIZE..at + length].copy_from_slice(tuple.data);
    }

    /// Adds the pointer that pruning leaves of a row.
    pub fn add_dead_pointer(&mut self, item: ItemNumber) {
        self.add_pointer(item, LinePointer::new(PointerState::Dead, 0, 0));
    }

    #[inline]
    fn add_pointer(&mut self, item: ItemNumber, pointer: LinePointer) {
        self.lower = self.lower.max(LinePointer::address(item) + LinePointer::SIZE);
        assert!(self.lower <= self.upper, "the page is full");
        self.put(LinePointer::address(item), pointer.0.to_le_bytes());
    }

    /// A random number generator that depends only on the seed and this page's number.
    pub fn rng(&self, seed: u64) -> fastrand::Rng {
        fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ u64::from(self.block.0))
    }

    /// Sets bits in the byte at `at`, for a page that holds flags instead of tuples.
    pub fn set_bits(&mut self, at: usize, bits: u8) {
        self.bytes[at] |= bits;
    }

    pub fn mark_all_visible(&mut self) {
        self.put_u16(Page::PD_FLAGS, Page::PD_ALL_VISIBLE);
    }

    /// Updates `pd_prune_xid`, which holds the oldest transaction that deleted a row on the page.
    pub fn mark_prunable(&mut self, deleter: Xid) {
        let oldest = Xid(u32_at(self.bytes, Page::PD_PRUNE_XID));
        if oldest == Xid::INVALID || deleter.precedes(oldest) {
            self.put(Page::PD_PRUNE_XID, deleter.0.to_le_bytes());
        }
    }

    /// Writes the header and the checksum.
    pub fn finish(mut self) {
        let size = self.bytes.len() as u16;
        self.put_u16(Page::PD_LOWER, self.lower as u16);
        self.put_u16(Page::PD_UPPER, self.upper as u16);
        self.put_u16(Page::PD_SPECIAL, size);
        self.put_u16(Page::PD_PAGESIZE_VERSION, size | Page::LAYOUT_VERSION);
        self.put_u16(Page::PD_CHECKSUM, checksum(self.bytes, self.block));
    }

    #[inline(always)]
    fn put_u16(&mut self, at: usize, value: u16) {
        self.put(at, value.to_le_bytes());
    }

    #[inline(always)]
    fn put<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.bytes[at..at + N].copy_from_slice(&bytes);
    }
}
