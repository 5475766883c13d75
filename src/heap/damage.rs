//! What can be wrong with a page.

use super::ItemNumber;

/// A page cannot be scanned. Hot loops return only this; [`Page::first_damage`] finds the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damaged;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("pd_upper is 0, as on a new page, but the page is not all zeros")]
    NotNew,
    #[error("pd_pagesize_version is {found:#06x}, not {expected:#06x}")]
    SizeOrVersion { found: u16, expected: u16 },
    #[error("pd_flags is {0:#06x}, with bits that PostgreSQL never sets")]
    Flags(u16),
    #[error("pd_lower {lower}, pd_upper {upper} and pd_special {special} do not fit a heap page")]
    Bounds { lower: usize, upper: usize, special: usize },
    #[error("it has {0} line pointers, more than a heap page can")]
    TooManyPointers(usize),
    #[error("item {item} claims {length} bytes at offset {offset}, where no tuple can be")]
    Pointer { item: ItemNumber, offset: usize, length: usize },
    #[error("item {item} has t_hoff {hoff}, which does not fit its {length} bytes")]
    DataOffset { item: ItemNumber, hoff: usize, length: usize },
    #[error("item {0} does not hold the declared columns (if many pages say so, check --columns)")]
    Columns(ItemNumber),
    #[error("item {0} redirects to an item that has no tuple")]
    Redirect(ItemNumber),
    #[error("the HOT chain from item {0} loops")]
    ChainLoop(ItemNumber),
    #[error("it fails its checksum, which is {stored:#06x} but should be {computed:#06x}")]
    Checksum { stored: u16, computed: u16 },
    #[error("{0}, and {1}")]
    Both(Box<Damage>, Box<Damage>),
    #[error("it changed while it was being read")]
    Changed,
    #[error("the file ends {0} bytes into it")]
    CutOff(usize),
    #[error("it and the blocks up to {0} are missing: their segment file is short or absent")]
    Missing(u32),
}

impl Damage {
    /// Combines up to two kinds of damage on one page.
    pub fn all_of(found: [Option<Self>; 2]) -> Option<Self> {
        found.into_iter().flatten().reduce(|first, second| Self::Both(first.into(), second.into()))
    }

    pub fn is_checksum(&self) -> bool {
        matches!(self, Self::Checksum { .. })
    }
}
