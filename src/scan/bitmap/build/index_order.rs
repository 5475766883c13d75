//! Putting blocks in the order of a B-tree's entries, in bounded memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use itertools::Itertools;

use crate::heap::{BlockNumber, u16_at, u32_at};
use crate::writing::scratch_file;

/// The bytes of entries that are sorted in memory. Further runs wait in an unlinked file.
const RUN_BYTES: usize = if cfg!(test) { 32_000 } else { 16 << 20 };
/// The start of a key that needs no allocation, which holds an integer and its flag for NULL.
const HEAD: usize = 12;
/// Later bytes of a key are ignored. A B-tree entry is far shorter, unless it is compressed.
const MAX_TAIL: usize = u16::MAX as usize;

/// A sort key, and a block that has it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    head: (u64, u32),
    tail: Box<[u8]>,
    block: BlockNumber,
}

impl Entry {
    /// A short key is padded with zeros, which keeps the order since no key is another's prefix.
    fn new(key: &[u8], block: BlockNumber) -> Self {
        let (start, tail) = key.split_at(key.len().min(HEAD));
        let mut head = [0; 16];
        head[..start.len()].copy_from_slice(start);
        let head = u128::from_be_bytes(head);
        let tail = tail[..tail.len().min(MAX_TAIL)].into();
        Self { head: ((head >> 64) as u64, (head >> 32) as u32), tail, block }
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.head.0.to_be_bytes())?;
        out.write_all(&self.head.1.to_be_bytes())?;
        out.write_all(&self.block.0.to_le_bytes())?;
        out.write_all(&(self.tail.len() as u16).to_le_bytes())?;
        out.write_all(&self.tail)
    }

    fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut fixed = [0; HEAD + 6];
        input.read_exact(&mut fixed)?;
        let mut tail = vec![0; u16_at(&fixed, HEAD + 4).into()];
        input.read_exact(&mut tail)?;
        Ok(Self {
            tail: tail.into(),
            ..Self::new(&fixed[..HEAD], BlockNumber(u32_at(&fixed, HEAD)))
        })
    }
}

#[derive(Default)]
pub(super) struct IndexOrder {
    newest: Vec<Entry>,
    bytes: usize,
    spill: Option<File>,
    /// Each spilled run's offset, and its number of entries.
    runs: Vec<(u64, usize)>,
}

impl IndexOrder {
    pub fn push(&mut self, key: &[u8], block: BlockNumber) -> anyhow::Result<()> {
        let entry = Entry::new(key, block);
        // A repeat changes nothing in the bitmap.
        if self.newest.last() == Some(&entry) {
            return Ok(());
        } else if self.bytes >= RUN_BYTES {
            let file = match &mut self.spill {
                Some(file) => file,
                none => none.insert(scratch_file()?),
            };
            self.runs.push((file.stream_position()?, self.newest.len()));
            let mut out = BufWriter::new(file);
            self.newest.sort_unstable();
            self.newest.drain(..).try_for_each(|entry| entry.write(&mut out))?;
            out.flush()?;
            self.bytes = 0;
        }
        self.bytes += size_of::<Entry>() + entry.tail.len();
        self.newest.push(entry);
        Ok(())
    }

    pub fn blocks(&mut self) -> impl Iterator<Item = io::Result<BlockNumber>> {
        self.newest.sort_unstable();
        let run = |(file, &(offset, entries))| {
            let mut input = BufReader::new(RunReader { file, offset });
            (0..entries).map(move |_: usize| Entry::read(&mut input))
        };
        let spilled = self.spill.iter().cartesian_product(&self.runs).map(run).kmerge_by(is_before);
        spilled.merge_by(self.newest.drain(..).map(Ok), is_before).map_ok(|entry| entry.block)
    }
}

/// The order of the merge, in which an error goes first so as to be reported at once.
fn is_before(first: &io::Result<Entry>, second: &io::Result<Entry>) -> bool {
    first.as_ref().ok() < second.as_ref().ok()
}

/// Reads a file from an offset of its own, since all runs share the file.
struct RunReader<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for RunReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&length| self.offset += length as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_into_the_order_of_one_sort() {
        for count in [0, 700, 1000, 1001, 4321] {
            let mut rng = fastrand::Rng::with_seed(count);
            let entry = |_| {
                let key =
                    Vec::from_iter(std::iter::repeat_n(7, rng.usize(..20)).chain([rng.u8(..7)]));
                (key, BlockNumber(rng.u32(..)))
            };
            let entries = Vec::from_iter((0..count).map(entry));
            let mut order = IndexOrder::default();
            entries.iter().for_each(|(key, block)| order.push(key, *block).unwrap());
            let sorted = entries.into_iter().sorted().map(|(_, block)| block);
            assert!(order.blocks().map(Result::unwrap).eq(sorted));
        }
    }
}
