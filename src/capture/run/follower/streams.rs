//! A scan with a read stream: sequential from 17, and bitmap from 18.
//!
//! A stream's depth is the blocks that it has started less those that it has handed over. Its reads
//! in flight are those that it has started and not yet waited for.

use super::Run;
use crate::capture::plan::ScanKind;
use crate::capture::run::process::{Operation, Process, Scan, Starting};
use crate::heap::BlockNumber;
use crate::scan::bitmap::{BlockList, Event, Launch};

/// A stream holds its read operations, within so many bytes of its start. Others are on the stack.
const OPERATIONS_WITHIN: u64 = 1 << 22;

impl Run {
    pub(super) fn next_buffer(&mut self, process: &mut Process, stream: u64, kind: ScanKind) {
        // A reset empties its stream through this function too, as if the scan were sequential, and
        // the same address can then serve a bitmap scan.
        process.scans.entry(stream).or_insert_with(|| Scan::new(kind)).kind = kind;
        (process.current, process.extracted) = (Some((stream, None)), None);
        self.claim_from_stream(process);
    }

    /// Makes sure that the stream in use has claimed its oldest block, if it has one.
    pub(super) fn claim_from_stream(&mut self, process: &mut Process) -> Option<()> {
        let (id, claimed) = process.current?;
        let scan = process.scans.get_mut(&id).filter(|scan| scan.has_stream)?;
        if claimed.is_none() {
            let block = scan.queue.pop_front()?;
            process.current = Some((id, Some(block)));
            let entry = (block, BlockList::UNKNOWN_TIDS);
            self.at(process, id).into_iter().for_each(|at| self.recording.claim(at, entry, None));
        }
        Some(())
    }

    pub(super) fn starting(
        &mut self,
        process: &mut Process,
        operation: u64,
        filenode: u32,
        block: BlockNumber,
        at_most: u16,
    ) -> Option<()> {
        process.starting = None;
        let table = self.tables.with_filenode(filenode)?;
        // An I/O worker can begin the read before this call returns.
        self.started.insert((table, block), BlockNumber(block.0.saturating_add(at_most.into())));
        let stream = process
            .current
            .map(|it| it.0)
            .filter(|&it| operation.wrapping_sub(it) < OPERATIONS_WITHIN);
        let scan = stream.filter(|&id| self.place(process, id, table).is_some());
        process.starting = Some(Starting { operation, scan, table, block, call: None });
        Some(())
    }

    pub(super) fn started(
        &mut self,
        process: &mut Process,
        is_miss: bool,
        blocks: u16,
    ) -> Option<()> {
        let Starting { operation, scan, table, block, call } = process.starting.take()?;
        if is_miss {
            self.started.insert((table, block), BlockNumber(block.0.saturating_add(blocks.into())));
            process.operations.insert(operation, Operation { table, block, blocks, scan });
        } else {
            self.started.remove(&(table, block));
        }
        let stream = process.scans.get_mut(&scan?)?;
        stream.has_stream = true;
        stream.queue.extend((0..blocks.into()).map(|offset: u32| BlockNumber(block.0 + offset)));
        let at = self.at(process, scan?)?;
        let launch = match call {
            _ if !is_miss => Launch::Hit,
            Some((call, _)) if call.advice.is_some() => Launch::Advice,
            None if self.is_asynchronous => Launch::Ring,
            _ => Launch::Deferred,
        };
        self.recording.start(at, block, blocks, launch);
        match call {
            Some((call, blocks)) => self.draw_call(at, call, blocks),
            None if launch == Launch::Ring => {
                self.recording.submit(at, block, blocks, process.ring_read.is_some())
            }
            None => {}
        }
        Some(())
    }

    pub(super) fn waiting(&mut self, process: &mut Process, operation: u64) -> Option<()> {
        process.ring_read = None;
        let Operation { blocks, scan, .. } = *process.operations.get(&operation)?;
        process.waiting = Some(operation);
        self.claim_from_stream(process)?;
        self.recording.emit(self.at(process, scan?)?, Event::Read { blocks });
        Some(())
    }

    pub(super) fn waited(&mut self, process: &mut Process) -> Option<()> {
        let Operation { table, block, scan, .. } =
            process.operations.remove(&process.waiting.take()?)?;
        self.started.remove(&(table, block));
        self.recording.arrive(self.at(process, scan?)?);
        Some(())
    }

    pub(super) fn ring_read(
        &mut self,
        process: &mut Process,
        filenode: u32,
        block: BlockNumber,
    ) -> Option<()> {
        self.tables.with_filenode(filenode)?;
        process.ring_read = Some(block);
        self.totals.read_calls += 1;
        self.totals.ring_reads += 1;
        Some(())
    }
}
