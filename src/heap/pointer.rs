//! A line pointer: PostgreSQL's `ItemIdData`.

use super::{ItemNumber, PAGE_HEADER_SIZE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum PointerState {
    Unused = 0,
    Normal = 1,
    /// The head of a pruned HOT chain; `lp_off` holds an item number.
    Redirect = 2,
    Dead = 3,
}

impl PointerState {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// `lp_off` in the low 15 bits, `lp_flags` in the next 2, `lp_len` in the top 15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LinePointer(pub u32);

impl LinePointer {
    pub const SIZE: usize = 4;
    pub const OFFSET_MASK: u32 = 0x7FFF;
    pub const STATE_SHIFT: u32 = 15;
    pub const LENGTH_SHIFT: u32 = 17;

    pub fn new(state: PointerState, offset: usize, length: usize) -> Self {
        let (state, length) = (state as u32, length as u32);
        Self(offset as u32 | state << Self::STATE_SHIFT | length << Self::LENGTH_SHIFT)
    }

    /// Where on its page the pointer for `item` sits, or would sit.
    #[inline(always)]
    pub fn address(item: ItemNumber) -> usize {
        PAGE_HEADER_SIZE - Self::SIZE + usize::from(item.0) * Self::SIZE
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        (self.0 & Self::OFFSET_MASK) as usize
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        (self.0 >> Self::LENGTH_SHIFT) as usize
    }

    #[inline(always)]
    pub fn state(self) -> PointerState {
        match (self.0 >> Self::STATE_SHIFT) & 3 {
            0 => PointerState::Unused,
            1 => PointerState::Normal,
            2 => PointerState::Redirect,
            _ => PointerState::Dead,
        }
    }

    #[inline(always)]
    pub fn is_normal(self) -> bool {
        self.state() == PointerState::Normal
    }
}
