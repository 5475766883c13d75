//! Which pages PostgreSQL's `tidbitmap.c` makes lossy.
//!
//! Its hash table has an entry for each exact page, and one for each *chunk* of blocks in
//! which some page is lossy. When `work_mem` is full it walks the buckets, making pages lossy until
//! half is free. So the outcome depends on the order of the TIDs and on where each key lies, and
//! the table is rebuilt here bucket for bucket, though with keys only.
//!
//! With 8 KiB pages a chunk has 256 blocks:
//!
//! ```text
//! before  3: items 1, 7    9: item 2    40: item 5    300: item 4      4 entries
//! after   0: pages 3, 9, 40, all lossy                300: item 4      2 entries
//! ```

use std::collections::HashMap;
use std::fmt;

use super::simplehash::RobinHood;
use crate::heap::{BlockNumber, Geometry};

/// `PAGES_PER_CHUNK`.
fn chunk_blocks(geometry: Geometry) -> u32 {
    geometry.page_size() as u32 / 32
}

/// An entry has a header, two pointers, and a bit for each of a page's items or a chunk's blocks,
/// which comes to 64 bytes with 8 KiB pages.
fn entry_bytes(geometry: Geometry) -> usize {
    8 * (3 + geometry.max_items().max(chunk_blocks(geometry) as usize).div_ceil(64))
}

/// `work_mem`, in kilobytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkMem(pub u32);

impl WorkMem {
    pub const MIN: Self = Self(64);
    pub const DEFAULT: Self = Self(4096);
    pub const MAX: Self = Self(1 << 31);

    /// `tbm_calculate_entries`.
    pub(super) fn max_entries(self, geometry: Geometry) -> usize {
        self.0 as usize * 1024 / entry_bytes(geometry)
    }

    /// The least that has room for so many exact pages.
    pub(super) fn for_entries(entries: u32, geometry: Geometry) -> Self {
        Self((entries as usize * entry_bytes(geometry)).div_ceil(1024) as u32).max(Self::MIN)
    }
}

/// Writes the size as `SHOW` prints it.
impl fmt::Display for WorkMem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = (self.0.trailing_zeros() / 10).min(3);
        write!(f, "{}{}", self.0 >> (10 * steps), ["kB", "MB", "GB", "TB"][steps as usize])
    }
}

pub(super) struct PageTable {
    keys: RobinHood,
    /// By first block, a bit for each lossy page.
    chunks: HashMap<u32, Box<[u64]>>,
    chunk_blocks: u32,
    max_entries: usize,
    lossify_start: usize,
}

impl PageTable {
    pub fn new(work_mem: WorkMem, geometry: Geometry) -> Self {
        let keys = RobinHood::new();
        Self {
            keys,
            chunks: HashMap::new(),
            chunk_blocks: chunk_blocks(geometry),
            max_entries: work_mem.max_entries(geometry),
            lossify_start: 0,
        }
    }

    pub fn is_lossy(&self, BlockNumber(block): BlockNumber) -> bool {
        let bit = block % self.chunk_blocks;
        (self.chunks.get(&(block - bit)))
            .is_some_and(|bits| bits[bit as usize / 64] >> (bit % 64) & 1 == 1)
    }

    /// `tbm_add_tuples`, for one TID.
    pub fn add(&mut self, block: BlockNumber) {
        if self.is_lossy(block) {
            return;
        }
        self.keys.insert(block.0);
        // A chunk is keyed by its first block, which therefore cannot also be an exact page.
        if let Some(bits) = self.chunks.get_mut(&block.0) {
            bits[0] |= 1;
        }
        if self.keys.members > self.max_entries {
            self.lossify();
        }
    }

    /// `tbm_lossify`, which walks downward over a table that changes beneath it.
    fn lossify(&mut self) {
        let stop = self.lossify_start % self.keys.buckets.len();
        let mut cursor = stop;
        loop {
            let key = self.keys.buckets[cursor];
            cursor = self.keys.wrap(cursor.wrapping_sub(1));
            if let Some(block) = key.filter(|block| block % self.chunk_blocks != 0) {
                self.mark_lossy(block);
                if self.keys.members <= self.max_entries / 2 {
                    self.lossify_start = cursor;
                    return;
                }
            }
            if cursor == stop {
                self.max_entries = self.keys.members * 2;
                return;
            }
        }
    }

    fn mark_lossy(&mut self, block: u32) {
        let bit = block % self.chunk_blocks;
        self.keys.delete(block);
        let was_exact_page = self.keys.insert(block - bit);
        let bits = self.chunks.entry(block - bit).or_insert_with(|| {
            let mut bits = vec![0; self.chunk_blocks.div_ceil(64) as usize];
            bits[0] = was_exact_page.into();
            bits.into()
        });
        bits[bit as usize / 64] |= 1 << (bit % 64);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn an_entrys_size_follows_the_page_size() {
        let entries = |size| WorkMem::DEFAULT.max_entries(Geometry::new(size).unwrap());
        assert_eq!([1024, 8192, 32768].map(entries), [131_072, 65_536, 23_831]);
    }

    #[test]
    fn the_table_stays_within_its_limit_and_a_block_is_exact_or_lossy_but_not_both() {
        for seed in 0..20 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let geometry = Geometry::new(1024 << (seed % 6)).unwrap();
            let (mut table, mut added) = (PageTable::new(WorkMem::MIN, geometry), BTreeSet::new());
            // The widest spread leaves a chunk for each page, so the limit itself has to rise.
            let blocks = 2000 << rng.u32(..12);
            for block in (0..5000).map(|_| rng.u32(..blocks)) {
                table.add(BlockNumber(block));
                added.insert(block);
                assert!(table.keys.members <= table.max_entries, "seed {seed}");
            }
            let keys = table.keys.buckets.iter().flatten().copied();
            let exact = keys.filter(|key| !table.chunks.contains_key(key));
            let covered = table.chunks.keys().flat_map(|&first| first..first + table.chunk_blocks);
            let lossy = covered.filter(|&block| table.is_lossy(BlockNumber(block)));
            assert!(itertools::sorted(exact.chain(lossy)).eq(added), "seed {seed}");
        }
    }
}
