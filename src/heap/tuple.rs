//! A tuple's header.
//!
//! ```text
//! 0        4        8          12       18            20           22       23       t_hoff
//! | t_xmin | t_xmax | t_field3 | t_ctid | t_infomask2 | t_infomask | t_hoff | t_bits | data
//! ```

use bitflags::bitflags;

use super::{BlockNumber, ItemNumber, Tid, Xid, u16_at, u32_at, u64_at};

bitflags! {
    /// `t_infomask`, with PostgreSQL's names less their `HEAP_` prefix.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Infomask: u16 {
        const HASNULL = 0x0001;
        const HASVARWIDTH = 0x0002;
        const HASEXTERNAL = 0x0004;
        const HASOID_OLD = 0x0008;
        const XMAX_KEYSHR_LOCK = 0x0010;
        const COMBOCID = 0x0020;
        const XMAX_EXCL_LOCK = 0x0040;
        const XMAX_LOCK_ONLY = 0x0080;
        // `XMIN_FROZEN` is listed before its two bits, so that its name replaces theirs.
        const XMIN_FROZEN = 0x0300;
        const XMIN_COMMITTED = 0x0100;
        const XMIN_INVALID = 0x0200;
        const XMAX_COMMITTED = 0x0400;
        const XMAX_INVALID = 0x0800;
        const XMAX_IS_MULTI = 0x1000;
        const UPDATED = 0x2000;
        const MOVED_OFF = 0x4000;
        const MOVED_IN = 0x8000;
    }

    /// `t_infomask2`, whose low bits count the stored columns.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Infomask2: u16 {
        const KEYS_UPDATED = 0x2000;
        const HOT_UPDATED = 0x4000;
        const ONLY_TUPLE = 0x8000;
    }
}

impl Infomask {
    /// Hinted as inserted and never deleted: visible to all but snapshots older than the insert.
    pub const SETTLED: Self = Self::XMIN_COMMITTED.union(Self::XMAX_INVALID);
    /// The bits that `VACUUM FULL` left before 9.0. With either, `t_field3` affects visibility.
    pub const MOVED: Self = Self::MOVED_OFF.union(Self::MOVED_IN);

    /// Whether `t_xmax` only locked the row. Before 9.3, `XMAX_EXCL_LOCK` alone meant that.
    #[inline(always)]
    pub fn xmax_only_locks(self) -> bool {
        let lock_bits = Self::XMAX_IS_MULTI | Self::XMAX_EXCL_LOCK | Self::XMAX_KEYSHR_LOCK;
        self.contains(Self::XMAX_LOCK_ONLY) || self & lock_bits == Self::XMAX_EXCL_LOCK
    }
}

/// A tuple's bytes: at least a header's worth.
#[derive(Clone, Copy, Debug)]
pub struct Tuple<'a>(&'a [u8]);

impl<'a> Tuple<'a> {
    pub const MIN_SIZE: usize = 24;
    pub const ALIGNMENT: usize = 8;
    pub const T_XMIN: usize = 0;
    pub const T_XMAX: usize = 4;
    pub const T_FIELD3: usize = 8;
    pub const T_CTID: usize = 12;
    pub const T_INFOMASK2: usize = 18;
    pub const T_INFOMASK: usize = 20;
    pub const T_HOFF: usize = 22;
    pub const T_BITS: usize = 23;
    pub const NATTS_MASK: u16 = 0x07FF;
    /// The header's last eight bytes hold all of its flags and sizes.
    pub const FLAGS_WORD: usize = 16;

    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        (bytes.len() >= Self::MIN_SIZE).then_some(Self(bytes))
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    pub fn xmin(self) -> Xid {
        Xid(u32_at(self.0, Self::T_XMIN))
    }

    /// `t_xmax`, which is a multixact id if `XMAX_IS_MULTI` is set.
    #[inline(always)]
    pub fn xmax(self) -> Xid {
        Xid(u32_at(self.0, Self::T_XMAX))
    }

    /// A command id, or under a `MOVED` bit the id of the vacuum that moved the tuple.
    pub fn field3(self) -> u32 {
        u32_at(self.0, Self::T_FIELD3)
    }

    pub fn ctid(self) -> Tid {
        let [high, low, item] = [0, 2, 4].map(|part| u16_at(self.0, Self::T_CTID + part));
        Tid { block: BlockNumber(u32::from(high) << 16 | u32::from(low)), item: ItemNumber(item) }
    }

    #[inline(always)]
    pub fn infomask2(self) -> Infomask2 {
        Infomask2::from_bits_retain(u16_at(self.0, Self::T_INFOMASK2))
    }

    #[inline(always)]
    pub fn infomask(self) -> Infomask {
        Infomask::from_bits_retain(u16_at(self.0, Self::T_INFOMASK))
    }

    #[inline(always)]
    pub fn hoff(self) -> usize {
        usize::from(self.0[Self::T_HOFF])
    }

    /// How many columns are stored; later ones were added to the table afterwards.
    #[inline(always)]
    pub fn natts(self) -> usize {
        usize::from(self.infomask2().bits() & Self::NATTS_MASK)
    }

    #[inline(always)]
    pub fn flags_word(self) -> u64 {
        u64_at(self.0, Self::FLAGS_WORD)
    }

    /// The bits of the flags word from which [`Self::shape`] follows.
    pub const fn shape_mask(columns: u8) -> u64 {
        (columns as u64) << 56
            | 0xFF << 48
            | (Infomask::HASNULL.bits() as u64) << 32
            | (Self::NATTS_MASK as u64) << 16
    }

    /// A key that fixes the offsets of some leading fixed-width columns, whose bits in the null
    /// bitmap are `columns`. From the top: a bit for each NULL, `t_hoff`, and the column count.
    #[inline(always)]
    pub fn shape(self, columns: u8) -> u32 {
        let has_nulls = u8::from(self.infomask().contains(Infomask::HASNULL)).wrapping_neg();
        let nulls = !self.0[Self::T_BITS] & has_nulls & columns;
        u32::from(nulls) << 24 | (self.hoff() as u32) << 16 | self.natts() as u32
    }

    /// Whether `t_hoff` is an offset at which the data could start.
    #[inline(always)]
    pub fn has_valid_header(self) -> bool {
        let hoff = self.hoff();
        hoff >= Self::MIN_SIZE && hoff <= self.0.len() && hoff.is_multiple_of(Self::ALIGNMENT)
    }

    /// `t_bits`, in which 1 means not null. `None` if it is absent, or would extend past `t_hoff`.
    pub fn null_bitmap(self) -> Option<&'a [u8]> {
        if !self.infomask().contains(Infomask::HASNULL) || !self.has_valid_header() {
            return None;
        }
        self.0.get(..self.hoff())?.get(Self::T_BITS..Self::T_BITS + self.natts().div_ceil(8))
    }

    /// A byte of `t_bits` as pageinspect prints it: the first column first.
    #[inline(always)]
    pub fn bit_digits(byte: u8) -> [u8; 8] {
        std::array::from_fn(|bit| b'0' + (byte >> bit & 1))
    }

    pub fn bits_text(bitmap: &[u8]) -> String {
        bitmap.iter().copied().flat_map(Self::bit_digits).map(char::from).collect()
    }

    /// PostgreSQL's names for the flags that are set, less their `HEAP_` prefix.
    pub fn flag_names(self) -> impl Iterator<Item = &'static str> {
        let first = self.infomask().iter_names().map(|(name, _)| name);
        first.chain(self.infomask2().iter_names().map(|(name, _)| name))
    }

    pub fn is_frozen(self) -> bool {
        self.infomask().contains(Infomask::XMIN_FROZEN)
    }

    /// Whether `t_xmax` updated or deleted the tuple, as far as the header shows.
    pub fn was_updated(self) -> bool {
        let mask = self.infomask();
        self.xmax() != Xid::INVALID
            && !mask.contains(Infomask::XMAX_INVALID)
            && !mask.xmax_only_locks()
    }

    /// Whether an UPDATE wrote the tuple, as opposed to an INSERT.
    pub fn came_from_update(self) -> bool {
        self.infomask().contains(Infomask::UPDATED)
    }

    /// Whether no index entry points to the tuple, so that it is reached through its HOT chain.
    pub fn is_heap_only(self) -> bool {
        self.infomask2().contains(Infomask2::ONLY_TUPLE)
    }

    /// Whether `t_ctid` leads on to a heap-only successor.
    pub fn is_hot_updated(self) -> bool {
        let mask = self.infomask();
        self.infomask2().contains(Infomask2::HOT_UPDATED)
            && !mask.contains(Infomask::XMAX_INVALID)
            && mask & Infomask::XMIN_FROZEN != Infomask::XMIN_INVALID
    }
}
