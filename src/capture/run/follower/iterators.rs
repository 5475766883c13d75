//! A bitmap scan up to 17, which has a main iterator and perhaps a prefetch iterator.
//!
//! An iterator does not say which table its bitmap is of. That shows when the process reads or opens
//! the block that it has just claimed, so what comes before is held back until then.

use super::Run;
use crate::capture::plan::ScanKind;
use crate::capture::run::process::{Iteration, Process, Scan};
use crate::capture::run::recording::At;
use crate::scan::io::Entry;

/// An iterator holds its own result, within so many bytes of its start.
const RESULT_WITHIN: u64 = 256;
/// The most blocks that are held back. A scan that counts rows from its bitmap may open none.
const MAX_UNPLACED: usize = 4096;

impl Run {
    /// A scan begins its main iterator, and at once its prefetch iterator if it has one.
    pub(super) fn new_iterator(&mut self, process: &mut Process, iterator: u64) {
        // The address may be that of an iterator which was given up.
        self.end(process, iterator);
        process.mains.remove(&iterator);
        match process.new_iterator.take() {
            Some(main) => _ = process.mains.insert(iterator, main),
            None => {
                process.new_iterator = Some(iterator);
                process.scans.insert(iterator, Scan::new(ScanKind::Bitmap));
            }
        }
    }

    pub(super) fn iterated(
        &mut self,
        process: &mut Process,
        result: u64,
        entry: Entry,
        state: &[u8],
    ) -> Option<()> {
        process.new_iterator = None;
        let iterator = process.iterating;
        self.has_misread |= result != 0 && result.wrapping_sub(iterator) >= RESULT_WITHIN;
        let id = process.mains.get(&iterator).copied().unwrap_or(iterator);
        let (scan, is_main) = (process.scans.get_mut(&id)?, id == iterator);
        let (entry, counters) =
            ((result != 0).then_some(entry), self.recording.counters.read(state));
        let iteration = Iteration { nanos: self.nanos, is_main, entry, counters };
        match scan.table {
            Some(table) => _ = self.count(process, id, table, iteration),
            None if scan.unplaced.len() < MAX_UNPLACED => scan.unplaced.push(iteration),
            None => {
                scan.unplaced.push(iteration);
                self.place_by_plan(process, id);
            }
        }
        match entry {
            Some((block, _)) if is_main => process.current = Some((id, Some(block))),
            None if is_main => self.end(process, id),
            _ => {}
        }
        Some(())
    }

    fn count(&mut self, process: &Process, id: u64, table: usize, it: Iteration) -> Option<()> {
        // A BRIN index lists whole ranges, of which the last may pass the table's end.
        let entry = it.entry.filter(|(block, _)| block.0 < self.tables.all[table].blocks);
        self.totals.blocks += u64::from(it.is_main && entry.is_some());
        let at = At { nanos: it.nanos, ..self.at(process, id)? };
        match it.is_main {
            true => self.recording.claim(at, entry?, it.counters),
            false => self.recording.pull(at, entry, it.counters),
        }
        Some(())
    }

    /// Takes the scan to be of `table`, and counts what was held back.
    pub(super) fn place_iterator(
        &mut self,
        process: &mut Process,
        id: u64,
        table: usize,
    ) -> Option<()> {
        let held = std::mem::take(&mut process.scans.get_mut(&id)?.unplaced);
        self.place(process, id, table)?;
        held.into_iter().for_each(|iteration| _ = self.count(process, id, table, iteration));
        Some(())
    }

    /// For a scan that has opened no block. Among several tables, its blocks can only be counted.
    pub(super) fn place_by_plan(&mut self, process: &mut Process, id: u64) -> Option<()> {
        let held = &mut process.scans.get_mut(&id)?.unplaced;
        let claims = held.iter().filter(|it| it.is_main && it.entry.is_some()).count() as u64;
        match self.tables.only_bitmap_table().filter(|_| claims > 0) {
            Some(table) => return self.place_iterator(process, id, table),
            None => held.clear(),
        }
        self.totals.blocks += claims;
        Some(())
    }
}
