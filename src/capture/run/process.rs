//! What one process of the query is in the middle of.

use std::collections::{HashMap, VecDeque};

use super::tables::Segment;
use crate::capture::plan::ScanKind;
use crate::heap::BlockNumber;
use crate::scan::io::Entry;

/// A block that an iterator returned, before it was known which table its bitmap is of.
pub struct Iteration {
    pub nanos: u64,
    pub is_main: bool,
    pub entry: Option<Entry>,
    pub counters: Option<[i32; 2]>,
}

/// One pass over a table by one process. It is known by the address of its main iterator, its
/// stream or its descriptor.
pub struct Scan {
    pub kind: ScanKind,
    pub table: Option<usize>,
    pub unplaced: Vec<Iteration>,
    pub has_stream: bool,
    /// The blocks that its stream has started and not yet handed over.
    pub queue: VecDeque<BlockNumber>,
}

/// A system call on one of the plan's tables.
#[derive(Clone, Copy)]
pub struct Call {
    pub table: usize,
    pub block: BlockNumber,
    /// The blocks that it advises, or `None` for a read.
    pub advice: Option<u16>,
}

/// A call of `StartReadBuffers` that has not returned.
pub struct Starting {
    pub operation: u64,
    /// Its stream, unless the read is for something else, such as an index scan.
    pub scan: Option<u64>,
    pub table: usize,
    pub block: BlockNumber,
    /// A system call that it has made, with its blocks.
    pub call: Option<(Call, u16)>,
}

/// A read that has been started, and not yet waited for.
#[derive(Clone, Copy)]
pub struct Operation {
    pub table: usize,
    pub block: BlockNumber,
    pub blocks: u16,
    pub scan: Option<u64>,
}

#[derive(Default)]
pub struct Process {
    pub is_io_worker: bool,
    /// Its lane, once it has had a part in the scan that is drawn.
    pub lane: Option<u8>,
    /// Its own pass of that scan, until that ends.
    pub drawn: Option<u64>,
    pub scans: HashMap<u64, Scan>,
    /// The scan that it is getting a block for, and that block once it has been claimed.
    pub current: Option<(u64, Option<BlockNumber>)>,

    pub files: HashMap<u32, Segment>,
    pub opening: Option<Segment>,
    pub call: Option<Call>,

    pub is_in_index_scan: bool,
    /// Each prefetch iterator's main one.
    pub mains: HashMap<u64, u64>,
    /// An iterator that has been begun, with nothing iterated since. One more is its prefetcher.
    pub new_iterator: Option<u64>,
    pub iterating: u64,

    pub starting: Option<Starting>,
    pub operations: HashMap<u64, Operation>,
    pub waiting: Option<u64>,
    /// The first block of the read that it has just prepared, which io_uring takes unless a system
    /// call for it follows.
    pub ring_read: Option<BlockNumber>,
}

impl Process {
    /// Whether it is starting a read of this stream's, or waiting for one.
    pub fn is_reading_for(&self, stream: u64) -> bool {
        let awaited = self.waiting.and_then(|it| self.operations.get(&it)?.scan);
        self.starting.as_ref().and_then(|it| it.scan).or(awaited) == Some(stream)
    }
}

impl Scan {
    pub fn new(kind: ScanKind) -> Self {
        Self { kind, table: None, unplaced: Vec::new(), has_stream: false, queue: VecDeque::new() }
    }
}
