//! A heap page, and the checks that make its items safe to read.
//!
//! ```text
//! 0        24               pd_lower        pd_upper                      page size
//! | header | lp 1 | lp 2 | … |  free space  | … | tuple 2 | tuple 1 |
//!            pointers grow →                  ← tuples grow
//! ```
//!
//! So rising item numbers usually mean falling addresses.

use super::{
    Damage, Damaged, Geometry, Infomask, ItemNumber, LinePointer, PointerState, Tuple, u16_at,
    u32_at,
};

/// A page whose header has been checked. Its items are checked as they are used.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    bytes: &'a [u8],
    pointers: &'a [[u8; LinePointer::SIZE]],
    upper: usize,
    all_visible: bool,
}

impl<'a> Page<'a> {
    pub const HEADER_SIZE: usize = super::PAGE_HEADER_SIZE;
    pub const LAYOUT_VERSION: u16 = 4;
    pub const PD_CHECKSUM: usize = 8;
    pub const PD_FLAGS: usize = 10;
    pub const PD_LOWER: usize = 12;
    pub(super) const PD_UPPER: usize = 14;
    pub(super) const PD_SPECIAL: usize = 16;
    pub const PD_PAGESIZE_VERSION: usize = 18;
    pub(super) const PD_PRUNE_XID: usize = 20;
    pub const PD_ALL_VISIBLE: u16 = 0x4;
    const VALID_FLAGS: u16 = 0x7;

    /// Checks the header of `bytes`, one whole page. A zero page is valid and has no items.
    #[inline(always)]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Damage> {
        let size = bytes.len();
        let [lower, upper, special] = [Self::PD_LOWER, Self::PD_UPPER, Self::PD_SPECIAL]
            .map(|at| usize::from(u16_at(bytes, at)));
        if upper == 0 {
            let page = Self { bytes, pointers: &[], upper: size, all_visible: false };
            return if is_zero(bytes) { Ok(page) } else { Err(Damage::NotNew) };
        }
        let found = u16_at(bytes, Self::PD_PAGESIZE_VERSION);
        let expected = size as u16 | Self::LAYOUT_VERSION;
        if found != expected {
            return Err(Damage::SizeOrVersion { found, expected });
        }
        let flags = u16_at(bytes, Self::PD_FLAGS);
        if flags & !Self::VALID_FLAGS != 0 {
            return Err(Damage::Flags(flags));
        }
        if lower < Self::HEADER_SIZE || lower > upper || upper > special || special != size {
            return Err(Damage::Bounds { lower, upper, special });
        }
        let (pointers, _) = bytes[Self::HEADER_SIZE..lower].as_chunks();
        if pointers.len() > (Geometry { page_size: size }).max_items() {
            return Err(Damage::TooManyPointers(pointers.len()));
        }
        Ok(Self { bytes, pointers, upper, all_visible: flags & Self::PD_ALL_VISIBLE != 0 })
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// `pd_lsn`: the end of the last WAL record that changed the page. Its high half comes first.
    pub fn lsn(self) -> u64 {
        u64::from(u32_at(self.bytes, 0)) << 32 | u64::from(u32_at(self.bytes, 4))
    }

    /// The number of line pointers, in any state.
    #[inline(always)]
    pub fn lines(self) -> usize {
        self.pointers.len()
    }

    /// Where tuple storage starts.
    #[inline(always)]
    pub fn upper(self) -> usize {
        self.upper
    }

    /// The bytes between the line pointers and the tuples.
    pub fn free_space(self) -> std::ops::Range<usize> {
        Self::HEADER_SIZE + self.lines() * LinePointer::SIZE..self.upper
    }

    #[inline(always)]
    pub fn is_all_visible(self) -> bool {
        self.all_visible
    }

    /// A hint that a row has been updated or deleted since the page was last pruned.
    #[inline(always)]
    pub fn may_have_dead_tuples(self) -> bool {
        u32_at(self.bytes, Self::PD_PRUNE_XID) != 0
    }

    /// Slots in `rs_vistuples` on a server with this page size.
    #[inline(always)]
    pub fn max_items(self) -> usize {
        Geometry { page_size: self.bytes.len() }.max_items()
    }

    /// Every line pointer, first to last.
    #[inline(always)]
    pub fn pointers(self) -> impl Iterator<Item = (ItemNumber, LinePointer)> + 'a {
        (self.pointers.iter().enumerate())
            .map(|(index, word)| (ItemNumber(index as u16 + 1), LinePointer(u32_at(word, 0))))
    }

    /// The line pointers as they are stored.
    #[inline(always)]
    pub fn pointer_bytes(self) -> &'a [[u8; LinePointer::SIZE]] {
        self.pointers
    }

    #[inline(always)]
    pub fn pointer(self, item: ItemNumber) -> Option<LinePointer> {
        let word = self.pointers.get(item.index())?;
        Some(LinePointer(u32_at(word, 0)))
    }

    /// The tuple that a normal pointer points to. None of its bytes is read yet.
    #[inline(always)]
    pub fn tuple(self, pointer: LinePointer) -> Result<Tuple<'a>, Damaged> {
        self.stored_at(pointer).filter(|_| pointer.offset() >= self.upper).ok_or(Damaged)
    }

    /// Like [`Self::tuple`], but also reads the header, and refuses an impossible `t_hoff`.
    #[inline(always)]
    pub fn valid_tuple(self, pointer: LinePointer) -> Result<Tuple<'a>, Damaged> {
        let tuple = self.tuple(pointer)?;
        if tuple.has_valid_header() { Ok(tuple) } else { Err(Damaged) }
    }

    /// Like [`Self::valid_tuple`], but on failure searches the page for the cause.
    #[inline(always)]
    pub fn tuple_or_damage(self, pointer: LinePointer) -> Result<Tuple<'a>, Damage> {
        self.valid_tuple(pointer).map_err(|Damaged| self.first_damage().unwrap_or(Damage::Changed))
    }

    /// The tuple that a pointer in any state points to, if pageinspect would decode one.
    #[inline(always)]
    pub fn stored_at(self, pointer: LinePointer) -> Option<Tuple<'a>> {
        let offset = pointer.offset();
        if !offset.is_multiple_of(Tuple::ALIGNMENT) {
            return None;
        }
        Tuple::new(self.bytes.get(offset..offset + pointer.length())?)
    }

    /// The normal items whose pointers and headers are valid.
    pub fn valid_tuples(self) -> impl Iterator<Item = (ItemNumber, Tuple<'a>)> + 'a {
        self.pointers()
            .filter(|(_, pointer)| pointer.is_normal())
            .filter_map(move |(item, pointer)| Some((item, self.valid_tuple(pointer).ok()?)))
    }

    /// The newer version that a HOT update made of `item`. A slot may have been reused since, so
    /// its tuple must come from the same update, as far as this page can tell.
    fn hot_successor(self, item: ItemNumber) -> Option<ItemNumber> {
        let normal = |item| self.valid_tuple(self.pointer(item).filter(|p| p.is_normal())?).ok();
        let old = normal(item).filter(|old| old.is_hot_updated())?;
        let is_multi = old.infomask().contains(Infomask::XMAX_IS_MULTI);
        (normal(old.ctid().item)?.xmin() == old.xmax() || is_multi).then_some(old.ctid().item)
    }

    /// Like [`Self::first_damage`], but also checks the chains that only an index scan follows.
    pub fn any_damage(self) -> Option<Damage> {
        let chain = |item| std::iter::successors(Some(item), |&item| self.hot_successor(item));
        let damage = |(item, pointer): (ItemNumber, LinePointer)| match pointer.state() {
            PointerState::Normal if self.tuple(pointer).is_ok_and(Tuple::is_hot_updated) => {
                chain(item).nth(self.lines()).map(|_| Damage::ChainLoop(item))
            }
            PointerState::Redirect => {
                let target = self.pointer(ItemNumber(pointer.offset() as u16));
                (!target.is_some_and(LinePointer::is_normal)).then_some(Damage::Redirect(item))
            }
            _ => None,
        };
        self.first_damage().or_else(|| self.pointers().find_map(damage))
    }

    /// The damage of the first normal item that has any.
    pub fn first_damage(self) -> Option<Damage> {
        self.pointers().filter(|(_, pointer)| pointer.is_normal()).find_map(|(item, pointer)| {
            let (offset, length) = (pointer.offset(), pointer.length());
            match self.tuple(pointer) {
                Err(Damaged) => Some(Damage::Pointer { item, offset, length }),
                Ok(tuple) if tuple.has_valid_header() => None,
                Ok(tuple) => Some(Damage::DataOffset { item, hoff: tuple.hoff(), length }),
            }
        })
    }
}

/// Whether every byte is zero. Has no early exit, which lets the compiler vectorize it.
pub(super) fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |seen, byte| seen | byte) == 0
}
