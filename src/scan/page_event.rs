//! What a scan tells its probe about one page. Addresses are byte offsets from the page's start.

use crate::heap::ItemNumber;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A pass began.
    Begin(&'static Pass),
    /// A line pointer was read.
    Pointer(ItemNumber),
    /// A real server read this pointer while it pruned the page.
    Prune(ItemNumber),
    /// A real server set a hint bit in this item's header.
    Hint(ItemNumber),
    /// A normal item was noted for a later pass.
    Collect(ItemNumber),
    /// A prefetch instruction was issued.
    Prefetch(Prefetch),
    /// A redirect or a `t_ctid` was followed along a HOT chain.
    Hop { from: ItemNumber, to: ItemNumber },
    /// The tuple header at `address` was read and judged.
    Test { item: ItemNumber, address: usize, visible: bool },
    /// A visible item entered the array.
    Store { item: ItemNumber, slot: usize },
    /// The consumer took an entry from the array.
    Fetch { item: ItemNumber, slot: usize },
    /// These bytes of the tuple were read for the query.
    Read { item: ItemNumber, address: usize, length: usize },
    /// The row met the conditions, or did not.
    Result { item: ItemNumber, accepted: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefetch {
    pub aim: Aim,
    /// The byte named. Pages that the scan takes later count on from this one, wherever they lie.
    pub address: usize,
    /// The byte being worked on at the time.
    pub from: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// A line pointer, which may lie beyond the last one.
    Pointer { item: ItemNumber, items_ahead: u16 },
    /// A tuple of this page.
    Tuple { item: ItemNumber, items_ahead: u16 },
    /// A page that the scan takes later.
    LaterPage,
}

/// One loop of an algorithm, as it is shown.
#[derive(Debug, PartialEq, Eq)]
pub struct Pass {
    pub title: &'static str,
    /// One sentence on what the loop does and why.
    pub purpose: &'static str,
    /// Pseudo-code of at most five lines of 28 characters, each with what it stands for.
    pub code: &'static [(Op, &'static str)],
}

/// Links an event to its line of pseudo-code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Begin,
    Pointer,
    Collect,
    Prefetch,
    Hop,
    Test,
    Store,
    Fetch,
    Evaluate,
}

impl Event {
    /// The item being worked on. A prefetch only aims at one.
    pub fn item(&self) -> Option<ItemNumber> {
        match *self {
            Self::Begin(_) | Self::Prefetch(_) => None,
            Self::Pointer(item)
            | Self::Prune(item)
            | Self::Hint(item)
            | Self::Collect(item)
            | Self::Hop { to: item, .. }
            | Self::Test { item, .. }
            | Self::Store { item, .. }
            | Self::Fetch { item, .. }
            | Self::Read { item, .. }
            | Self::Result { item, .. } => Some(item),
        }
    }

    /// Where the event reads a tuple, if it does.
    pub fn tuple_address(&self) -> Option<usize> {
        match *self {
            Self::Test { address, .. } | Self::Read { address, .. } => Some(address),
            _ => None,
        }
    }

    pub fn stored_slot(&self) -> Option<usize> {
        if let Self::Store { slot, .. } = *self { Some(slot) } else { None }
    }

    pub fn op(&self) -> Op {
        match self {
            Self::Begin(_) => Op::Begin,
            Self::Pointer(_) | Self::Prune(_) => Op::Pointer,
            Self::Collect(_) => Op::Collect,
            Self::Prefetch(_) => Op::Prefetch,
            Self::Hop { .. } => Op::Hop,
            Self::Test { .. } | Self::Hint(_) => Op::Test,
            Self::Store { .. } => Op::Store,
            Self::Fetch { .. } => Op::Fetch,
            Self::Read { .. } | Self::Result { .. } => Op::Evaluate,
        }
    }
}
