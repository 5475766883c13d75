//! Putting blocks in the order of a B-tree's entries, in bounded memory.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use itertools::Itertools;

use crate::heap::{BlockNumber, u32_at, u64_at};
use crate::writing::scratch_file;

/// The entries that are sorted in memory, in 16 MiB. Further runs wait in an unlinked file.
const RUN_LENGTH: usize = if cfg!(test) { 1000 } else { 1 << 20 };
const ENTRIES_PER_READ: usize = 512;
const STORED_SIZE: usize = 12;

/// An index key, and a block that has it.
type Entry = (i64, BlockNumber);

#[derive(Default)]
pub(super) struct IndexOrder {
    newest: Vec<Entry>,
    spill: Option<File>,
    spilled_runs: usize,
}

impl IndexOrder {
    pub fn push(&mut self, entry: Entry) -> anyhow::Result<()> {
        if self.newest.len() == RUN_LENGTH {
            let file = match &mut self.spill {
                Some(file) => file,
                none => none.insert(scratch_file()?),
            };
            let mut out = BufWriter::new(file);
            self.newest.sort_unstable();
            for (key, block) in self.newest.drain(..) {
                out.write_all(&key.to_le_bytes())?;
                out.write_all(&block.0.to_le_bytes())?;
            }
            out.flush()?;
            self.spilled_runs += 1;
        }
        self.newest.push(entry);
        Ok(())
    }

    pub fn blocks(&mut self) -> impl Iterator<Item = io::Result<BlockNumber>> {
        self.newest.sort_unstable();
        let runs = self.spill.iter().cartesian_product(0..self.spilled_runs);
        let spilled = runs.map(|(file, run)| read_run(file, run)).kmerge_by(is_before);
        let merged = spilled.merge_by(self.newest.iter().copied().map(Ok), is_before);
        merged.map_ok(|(_, block)| block)
    }
}

/// The order of the merge, in which an error goes first so as to be reported at once.
fn is_before(first: &io::Result<Entry>, second: &io::Result<Entry>) -> bool {
    first.as_ref().ok() < second.as_ref().ok()
}

fn read_run(file: &File, run: usize) -> impl Iterator<Item = io::Result<Entry>> {
    let read = move |first: usize| {
        let mut bytes = vec![0; ENTRIES_PER_READ.min(RUN_LENGTH - first) * STORED_SIZE];
        file.read_exact_at(&mut bytes, ((run * RUN_LENGTH + first) * STORED_SIZE) as u64)?;
        let entry =
            |stored: &[u8]| (u64_at(stored, 0).cast_signed(), BlockNumber(u32_at(stored, 8)));
        Ok(Vec::from_iter(bytes.chunks(STORED_SIZE).map(entry)))
    };
    (0..RUN_LENGTH).step_by(ENTRIES_PER_READ).map(read).flatten_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_into_the_order_of_one_sort() {
        for count in [0, 999, 1000, 1001, 4321] {
            let mut rng = fastrand::Rng::with_seed(count);
            let entries =
                Vec::from_iter((0..count).map(|_| (rng.i64(-50..50), BlockNumber(rng.u32(..)))));
            let mut order = IndexOrder::default();
            entries.iter().for_each(|&entry| order.push(entry).unwrap());
            let sorted = entries.into_iter().sorted().map(|(_, block)| block);
            assert!(order.blocks().map(Result::unwrap).eq(sorted));
        }
    }
}
