//! A scan with a read stream: sequential from 17, and bitmap from 18.
//!
//! A stream's depth is the blocks that it has started less those that it has handed over. Its reads
//! in flight are those that it has started and not yet waited for.

use super::Run;
use crate::capture::plan::ScanKind;
use crate::capture::run::process::{Call, Operation, Process, Scan, Starting};
use crate::heap::BlockNumber;
use crate::scan::io::{BlockList, Event, Launch};

/// A stream holds its read operations, within so many bytes of its start. Others are on the stack.
const OPERATIONS_WITHIN: u64 = 1 << 22;

impl Run {
    pub(super) fn next_buffer(&mut self, process: &mut Process, stream: u64, kind: ScanKind) {
        // A reset empties its stream through this function too, as if the scan were sequential, and
        // the same address can then serve a bitmap scan.
        process.scans.entry(stream).or_insert_with(|| Scan::new(kind)).kind = kind;
        process.current = Some((stream, None));
        self.claim_from_stream(process);
    }

    /// Has the stream in use claim its oldest block, unless it has claimed one or has none.
    fn claim_from_stream(&mut self, process: &mut Process) -> Option<()> {
        let (id, _) = process.current.filter(|(_, claimed)| claimed.is_none())?;
        let block = process.scans.get_mut(&id)?.queue.pop_front()?;
        process.current = Some((id, Some(block)));
        self.totals.blocks += 1;
        self.recording.claim(self.at(process, id)?, (block, BlockList::UNKNOWN_TIDS), None);
        self.open_sequential(process)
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
        // Only a misread count can pass the last block number.
        let blocks = u32::from(blocks).min(u32::MAX - block.0) as u16;
        if is_miss {
            self.started.insert((table, block), BlockNumber(block.0.saturating_add(blocks.into())));
            process.operations.insert(operation, Operation { table, block, blocks, scan });
        } else {
            self.started.remove(&(table, block));
        }
        let stream = process.scans.get_mut(&scan?)?;
        stream.has_stream = true;
        stream.queue.extend((0..blocks.into()).map(|offset: u32| BlockNumber(block.0 + offset)));
        self.draw_start(process, scan?, (block, blocks), is_miss, call);
        // A stream that was empty hands over the first block that it starts.
        self.claim_from_stream(process).or_else(|| self.open_sequential(process))
    }

    fn draw_start(
        &mut self,
        process: &Process,
        stream: u64,
        (block, blocks): (BlockNumber, u16),
        is_miss: bool,
        call: Option<(Call, u16)>,
    ) -> Option<()> {
        let at = self.at(process, stream)?;
        let launch = match call {
            _ if !is_miss => Launch::Hit,
            Some((call, _)) if call.advice.is_some() => Launch::Advice,
            None if self.is_asynchronous => Launch::Async,
            _ => Launch::Deferred,
        };
        self.recording.start(at, block, blocks, launch);
        match call {
            Some((call, blocks)) => self.draw_call(at, call, blocks),
            None if launch == Launch::Async => {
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
        self.recording.emit(self.at(process, scan?)?, Event::Read { blocks });
        Some(())
    }

    pub(super) fn waited(&mut self, process: &mut Process) -> Option<()> {
        let Operation { table, block, scan, .. } =
            process.operations.remove(&process.waiting.take()?)?;
        self.started.remove(&(table, block));
        self.recording.arrive(self.at(process, scan?)?);
        self.open_sequential(process)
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
