//! How far the CPU runs ahead of the scan by itself.

use itertools::Itertools;

use super::{CacheMap, Lookup};

/// The CPU skips a line now and then. This many in a row end its lead.
const GAP: usize = 3;
/// The moves around a read that say which way the scan is going.
const MOVES: usize = 3;

/// The unread lines that the CPU has cached beyond the scan, with no prefetch instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lead {
    /// The line that the scan came to last.
    pub from: usize,
    /// The farthest cached line. It equals `from` if the CPU is not ahead.
    pub to: usize,
    pub is_rising: bool,
}

impl Lead {
    pub fn lines(self) -> usize {
        self.from.abs_diff(self.to)
    }
}

impl CacheMap {
    /// The first reads of the lines that hold tuples.
    pub fn tuple_reads(&self) -> impl Iterator<Item = &Lookup> {
        self.reads.iter().filter(|read| read.line >= self.first_tuple_line)
    }

    /// The lead at `step`, by the latest checkpoint. `None` unless the scan is among the tuples
    /// and still has new lines to read.
    pub fn lead_at(&self, step: usize) -> Option<Lead> {
        let reads = Vec::from_iter(self.tuple_reads());
        let last = reads.iter().rposition(|read| read.step <= step)?;
        (step <= reads.last()?.step).then_some(())?;
        let around = &reads[last.saturating_sub(MOVES)..reads.len().min(last + MOVES + 1)];
        let rises =
            around.iter().tuple_windows().filter(|(one, next)| one.line < next.line).count();
        let (from, is_rising) = (reads[last].line, 2 * rises + 1 >= around.len());

        let cached = &self.checkpoint_at(step)?.cached;
        let (read, prefetched) = (self.read_by(step), self.prefetched_by(step));
        let (mut to, mut gap) = (from, 0);
        let next = |line: &usize| line.checked_add_signed(if is_rising { 1 } else { -1 });
        for line in std::iter::successors(next(&from), next) {
            let is_ahead = cached.contains(&line) && !read.contains(&line);
            gap = if is_ahead { 0 } else { gap + 1 };
            if gap == GAP {
                break;
            } else if is_ahead && !prefetched.contains(&line) {
                to = line;
            }
        }
        Some(Lead { from, to, is_rising })
    }
}
