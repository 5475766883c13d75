//! A scan's blocks without their pages or their TIDs, which is all that a trace or a capture has.

use std::sync::Arc;

use crate::heap::BlockNumber;

/// A block with the number of its TIDs, or `None` if it is lossy.
pub type Entry = (BlockNumber, Option<u16>);

/// A scan's blocks in rising order. An *entry* is a position among them.
#[derive(Clone, Default)]
pub struct BlockList {
    pub entries: Vec<Entry>,
    pub lossy: usize,
}

impl BlockList {
    /// Stands for a count that is not known. An exact block of a bitmap has at least one TID.
    pub const UNKNOWN_TIDS: Option<u16> = Some(0);

    pub fn new(entries: Vec<Entry>) -> Self {
        Self { lossy: entries.iter().filter(|(_, tids)| tids.is_none()).count(), entries }
    }

    pub fn count(&self) -> u32 {
        self.entries.len() as u32
    }

    pub fn block(&self, entry: u32) -> BlockNumber {
        self.entries[entry as usize].0
    }

    /// `None` for a lossy entry.
    pub fn tids(&self, entry: u32) -> Option<u16> {
        self.entries[entry as usize].1
    }

    pub fn entry_of(&self, block: BlockNumber) -> Option<u32> {
        Some(self.entries.binary_search_by_key(&block, |entry| entry.0).ok()? as u32)
    }
}

/// The blocks of a real server's scan, for our variants to run on with no table.
#[derive(Clone)]
pub struct ListedBlocks {
    pub blocks: Arc<BlockList>,
    /// For each block, whether it starts in `shared_buffers`.
    pub are_resident: Arc<[bool]>,
    pub segment_blocks: u32,
}

impl ListedBlocks {
    /// An entry's visible rows, taken to be its TIDs. If those are not known, it gets enough to raise
    /// `prefetch_target` to its usual limits.
    pub(super) fn rows(&self, entry: u32) -> usize {
        const ASSUMED_ROWS: u16 = 32;
        self.blocks.tids(entry).filter(|&tids| tids > 0).unwrap_or(ASSUMED_ROWS).into()
    }
}
