//! Following the query's processes through their probes' hits, to count and record their scans.
//!
//! This file has what all scans share: processes, system calls, and the scan that is drawn.
//! `iterators` and `streams` add the two ways in which a scan gets its blocks.

mod iterators;
mod streams;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::probes::Hit;
use super::process::{Call, Process, Scan};
use super::recording::{At, NO_LANE, Recording};
use super::report::{Subject, Totals};
use super::tables::Tables;
use crate::capture::plan::{HeapScan, ScanKind};
use crate::heap::BlockNumber;
use crate::scan::io::{BlockList, Entry, Event};

pub struct Follower {
    processes: HashMap<u32, Process>,
    pub run: Run,
}

/// All that is not one process's own.
pub struct Run {
    tables: Tables,
    scan: HeapScan,
    /// Whether a stream's reads go to I/O workers or to io_uring.
    is_asynchronous: bool,
    /// The lanes that are left, for the leader's workers and for I/O workers.
    lanes: [std::ops::Range<u8>; 2],
    leader: u32,
    /// The process and the time of the hit that is being taken.
    pid: u32,
    nanos: u64,
    has_drawn: bool,
    /// The reads that the query's streams have started, by table and first block, with their ends.
    started: BTreeMap<(usize, BlockNumber), BlockNumber>,
    pub totals: Totals,
    pub workers: usize,
    pub io_workers: HashSet<u32>,
    /// Whether an iterator has returned something that is not its own result.
    pub has_misread: bool,
    pub recording: Recording,
}

impl Follower {
    pub fn new(
        leader: u32,
        tables: Tables,
        scan: HeapScan,
        subject: &Subject,
        recording: Recording,
    ) -> Self {
        let participants = subject.model.participants() as u8;
        let run = Run {
            tables,
            scan,
            is_asynchronous: subject.io_method.as_ref().is_some_and(|method| method != "sync"),
            lanes: [1..participants, participants..participants + subject.io_lanes as u8],
            leader,
            pid: 0,
            nanos: 0,
            has_drawn: false,
            started: BTreeMap::new(),
            totals: Totals::default(),
            workers: 0,
            io_workers: HashSet::new(),
            has_misread: false,
            recording,
        };
        Self { processes: HashMap::new(), run }
    }

    /// Adds a process that was there before the probes, with the files that it has open.
    pub fn add(&mut self, pid: u32, is_io_worker: bool, files: Vec<(u32, std::path::PathBuf)>) {
        let segment = |(descriptor, path): (u32, std::path::PathBuf)| {
            Some((descriptor, self.run.tables.segment_at(path.to_str()?)?))
        };
        let files = files.into_iter().filter_map(segment).collect();
        self.processes.insert(pid, Process { is_io_worker, files, ..Process::default() });
    }

    pub fn take(&mut self, nanos: u64, pid: u32, hit: Hit) {
        let (run, process) = (&mut self.run, self.processes.entry(pid).or_default());
        (run.pid, run.nanos) = (pid, nanos);
        match hit {
            Hit::Worker => run.workers += 1,
            Hit::IoWorker => process.is_io_worker = true,
            Hit::Exit => {
                run.end_all(process);
                self.processes.remove(&pid);
            }
            Hit::Opening { path } => {
                process.opening = run.tables.segment_at(&String::from_utf8_lossy(path))
            }
            Hit::Opened { descriptor } => match process.opening.take() {
                Some(segment) => _ = process.files.insert(descriptor, segment),
                None => _ = process.files.remove(&descriptor),
            },
            Hit::Call { descriptor, offset, advice } => {
                _ = run.begin_call(process, descriptor, offset, advice)
            }
            Hit::Returned { result } => _ = run.end_call(process, result),
            Hit::Prune { filenode, block, tids } => _ = run.open(process, filenode, (block, tids)),
            Hit::GetPage { scan, filenode, block } => {
                _ = run.get_page(process, scan, filenode, block)
            }
            Hit::IndexScan { has_begun } => process.is_in_index_scan = has_begun,
            Hit::NewIterator(_) | Hit::Iterated { .. } if process.is_in_index_scan => {}
            Hit::NewIterator(iterator) => run.new_iterator(process, iterator),
            Hit::Iterating(iterator) => process.iterating = iterator,
            Hit::Iterated { result, block, tids, state } => {
                _ = run.iterated(process, result, (block, tids), state)
            }
            Hit::NextBuffer { stream, kind } => run.next_buffer(process, stream, kind),
            Hit::Reset(stream) => run.end(process, stream),
            Hit::Starting { operation, filenode, block, at_most } => {
                _ = run.starting(process, operation, filenode, block, at_most)
            }
            Hit::Started { is_miss, blocks } => _ = run.started(process, is_miss, blocks),
            Hit::Waiting(operation) => _ = run.waiting(process, operation),
            Hit::Waited => _ = run.waited(process),
            Hit::RingRead { filenode, block } => _ = run.ring_read(process, filenode, block),
        }
    }

    /// Ends the scans that the query left unfinished, as under a LIMIT.
    pub fn finish(&mut self) {
        self.processes.values_mut().for_each(|process| self.run.end_all(process));
    }
}

/// The methods that return an `Option` give up on a hit that is no part of the plan's heap scans.
impl Run {
    /// Now, in the process's lane, if this is its pass of the scan that is drawn.
    fn at(&self, process: &Process, scan: u64) -> Option<At> {
        Some(At { nanos: self.nanos, lane: process.lane.filter(|_| process.drawn == Some(scan))? })
    }

    /// Notes which table a scan is of. The first such scan of the subject's table is the one that is
    /// drawn: in each process if they share its blocks, and otherwise in one.
    fn place(&mut self, process: &mut Process, id: u64, table: usize) -> Option<()> {
        let scan = process.scans.get_mut(&id).filter(|it| self.tables.has_scan(table, it.kind))?;
        if scan.table.replace(table).is_none()
            && (table, scan.kind) == (self.scan.table, self.scan.kind)
            && process.lane.is_none()
            && (self.scan.workers > 0 || !self.has_drawn)
        {
            let is_first_lane = self.pid == self.leader || self.scan.workers == 0;
            process.lane =
                Some(if is_first_lane { 0 } else { self.lanes[0].next().unwrap_or(NO_LANE) });
            (process.drawn, self.has_drawn) = (Some(id), true);
        }
        Some(())
    }

    fn end(&mut self, process: &mut Process, id: u64) {
        self.place_by_plan(process, id);
        self.at(process, id).into_iter().for_each(|at| self.recording.emit(at, Event::Exit));
        process.scans.remove(&id);
        process.drawn.take_if(|drawn| *drawn == id);
        process.current.take_if(|current| current.0 == id);
    }

    fn end_all(&mut self, process: &mut Process) {
        Vec::from_iter(process.scans.keys().copied())
            .into_iter()
            .for_each(|id| self.end(process, id));
    }

    /// A sequential scan up to 16, which has no prefetcher.
    fn get_page(
        &mut self,
        process: &mut Process,
        id: u64,
        filenode: u32,
        block: BlockNumber,
    ) -> Option<()> {
        let table = self.tables.with_filenode(filenode)?;
        process.scans.entry(id).or_insert_with(|| Scan::new(ScanKind::Seq));
        self.place(process, id, table)?;
        self.totals.blocks += 1;
        process.current = Some((id, Some(block)));
        self.recording.claim(self.at(process, id)?, (block, BlockList::UNKNOWN_TIDS), None);
        self.open_sequential(process)
    }

    /// No probe says when a sequential scan has its page. It has once the last call for it returns.
    fn open_sequential(&mut self, process: &Process) -> Option<()> {
        let (id, _) =
            process.current.filter(|it| it.1.is_some() && self.scan.kind == ScanKind::Seq)?;
        self.recording.open_unless_more_follows(self.at(process, id)?);
        Some(())
    }

    /// Index scans and the planner open pages too, but they have claimed none.
    fn open(&mut self, process: &mut Process, filenode: u32, (block, tids): Entry) -> Option<()> {
        let table = self.tables.with_filenode(filenode)?;
        let scan =
            process.scans.get(&process.current?.0).filter(|it| it.kind == ScanKind::Bitmap)?;
        let tids = scan.has_stream.then_some(tids);
        let (id, _) = process.current.take_if(|current| current.1 == Some(block))?;
        self.place_iterator(process, id, table);
        self.recording.open(self.at(process, id)?, block, tids);
        Some(())
    }

    fn begin_call(
        &mut self,
        process: &mut Process,
        descriptor: u32,
        offset: u64,
        advice: Option<u64>,
    ) -> Option<()> {
        process.call = None;
        let segment = *process.files.get(&descriptor)?;
        let (table, block) = (segment.table, self.tables.block_at(segment, offset));
        if process.is_io_worker {
            // An I/O worker reads for every session.
            self.started
                .range((table, BlockNumber(0))..=(table, block))
                .next_back()
                .filter(|it| block < *it.1)?;
            self.io_workers.insert(self.pid);
        } else if let Some((id, _)) = process.current.filter(|current| current.1 == Some(block)) {
            self.place_iterator(process, id, table);
        }
        let call = Call { table, block, advice: advice.map(|bytes| self.tables.blocks_in(bytes)) };
        process.call = Some(call);
        match advice {
            Some(_) => self.totals.advice_calls += 1,
            None if process.ring_read.take() == Some(block) => self.totals.ring_reads -= 1,
            None => self.totals.read_calls += 1,
        }
        let at = self.at_call(process, call)?;
        let event = match advice {
            Some(_) => Event::BeginAdvice,
            None if process.waiting.is_some() => return Some(()),
            None if process.current == process.drawn.zip(Some(Some(block)))
                && process.starting.is_none()
                && !process.is_io_worker =>
            {
                Event::Read { blocks: 1 }
            }
            None => Event::BeginRead,
        };
        self.recording.emit(at, event);
        Some(())
    }

    /// Now, in the process's lane, if the call is for the scan that is drawn.
    fn at_call(&mut self, process: &mut Process, call: Call) -> Option<At> {
        (call.table == self.scan.table).then_some(())?;
        if process.is_io_worker {
            process.lane = process.lane.or_else(|| self.lanes[1].next());
            return process
                .lane
                .filter(|_| self.has_drawn)
                .map(|lane| At { nanos: self.nanos, lane });
        }
        // An index scan may read the same table meanwhile, but it gives no advice.
        let drawn = process.drawn?;
        let is_for_it = process.is_reading_for(drawn)
            || process.current == Some((drawn, Some(call.block)))
            || call.advice.is_some() && process.current.is_none_or(|current| current.0 == drawn);
        self.at(process, drawn).filter(|_| {
            is_for_it && (process.starting.is_some() || self.recording.has(call.block, 1))
        })
    }

    fn end_call(&mut self, process: &mut Process, result: i64) -> Option<()> {
        let call = process.call.take()?;
        let blocks = call.advice.unwrap_or(self.tables.blocks_in(result.max(0) as u64));
        if let Some(starting) = &mut process.starting {
            // Its blocks are drawn only once it is known how many the stream has started.
            starting.call = Some((call, blocks));
            return Some(());
        }
        let at = self.at_call(process, call)?;
        self.draw_call(at, call, blocks);
        self.open_sequential(process)
    }

    fn draw_call(&mut self, at: At, call: Call, blocks: u16) {
        match call.advice {
            Some(_) => self.recording.end_advice(at, call.block, blocks),
            None => self.recording.end_read(at, call.block, blocks),
        }
    }
}
