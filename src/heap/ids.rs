//! The integers that name things, kept apart so that mixing them up does not compile.

use std::fmt;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($integer:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $integer);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id! {
    /// A page's position in its relation, from 0, counted across segments.
    BlockNumber(u32)
}
id! {
    /// A line pointer's position on its page, from 1: PostgreSQL's `OffsetNumber`.
    ItemNumber(u16)
}
id! {
    /// A 32-bit transaction id. Ids wrap around, so compare ages with [`Xid::precedes`], not `<`.
    Xid(u32)
}
id! {
    /// The id of a set of transactions, which `t_xmax` can hold instead of a single one.
    MultiXactId(u32)
}

impl ItemNumber {
    /// The item's position from 0. The invalid item 0 gives an index beyond any array.
    #[inline(always)]
    pub fn index(self) -> usize {
        usize::from(self.0).wrapping_sub(1)
    }
}

impl Xid {
    pub const INVALID: Self = Self(0);
    pub const FIRST_NORMAL: Self = Self(3);

    /// Whether the id is not reserved: 0 (invalid), 1 (bootstrap) or 2 (frozen).
    #[inline(always)]
    pub fn is_normal(self) -> bool {
        self.0 >= Self::FIRST_NORMAL.0
    }

    /// The next id, skipping the reserved ones at wraparound.
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1).max(Self::FIRST_NORMAL.0))
    }

    /// Whether this id is older than `other`. Normal ids compare modulo 2^32.
    #[inline(always)]
    pub fn precedes(self, other: Self) -> bool {
        if self.is_normal() && other.is_normal() {
            self.0.wrapping_sub(other.0).cast_signed() < 0
        } else {
            self.0 < other.0
        }
    }
}

/// A tuple's address, printed as `(block,item)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Tid {
    pub block: BlockNumber,
    pub item: ItemNumber,
}

impl Tid {
    /// Reads `(3,10)`, with or without its brackets, spaces or quotes.
    pub fn parse(text: &str) -> Option<Self> {
        let (block, item) = text.trim_matches([' ', '(', ')', '\'']).split_once(',')?;
        let (block, item) = (block.trim().parse().ok()?, item.trim().parse().ok()?);
        Some(Self { block: BlockNumber(block), item: ItemNumber(item) })
    }
}

impl fmt::Display for Tid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.block, self.item)
    }
}
