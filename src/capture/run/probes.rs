//! Where the probes go, and what each one's record means.
//!
//! They are on exported functions and on system calls, and are chosen by the symbols that the build
//! has, so that a development tree between two releases works too.

use anyhow::{Context, Result};
use strum::FromRepr;

use crate::capture::backend::{BLOCK_OFFSET, Backend, DESCRIPTOR_BYTES, FILENODE_OFFSET, missing};
use crate::capture::plan::{Plan, ScanKind};
use crate::heap::{BlockNumber, Geometry};
use crate::machine::process::Record;
use crate::machine::process::probe::{Action, Probe, Rule, Site, Tail, Value, arguments_read};
use crate::scan::io::BlockList;

/// The slots: where the counters may lie, where `StartReadBuffers` leaves its count, and where a
/// stream leaves the address of a bitmap's result.
const COUNTERS: usize = 0;
const BLOCK_COUNT: usize = 1;
const BITMAP_RESULT: usize = 2;
/// The offset of `internal_page` in that result, and of the bits in the entry that it points to.
const ENTRY_OFFSET: u64 = 8;
const BITS_OFFSET: usize = 8;
/// In the first slot: the next chunk of shared memory is the scan's.
const AWAITS_SHARED_STATE: u64 = 1;
/// A `BitmapHeapScanState` has the fields of any scan before this offset.
const OWN_FIELDS_OFFSET: u64 = 224;

// x86-64's system calls.
const OPEN: u64 = 2;
const PREAD: u64 = 17;
const FADVISE: u64 = 221;
const EXIT: u64 = 231;
const OPEN_AT: u64 = 257;
const PREADV: u64 = 295;

/// How a scan gets its blocks before it needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefetcher {
    None,
    Iterator,
    Stream,
}

impl Prefetcher {
    pub(super) fn of(kind: ScanKind, backend: &Backend) -> Self {
        match kind {
            ScanKind::Seq if backend.has("heapgetpage") => Self::None,
            ScanKind::Bitmap if !backend.has("tbm_private_iterate") => Self::Iterator,
            _ => Self::Stream,
        }
    }
}

#[derive(Clone, Copy, FromRepr)]
#[repr(u32)]
pub enum Tag {
    Worker,
    IoWorker,
    Exit,
    Opening,
    Opened,
    Call,
    Returned,
    Prune,
    GetPage,
    IndexScan,
    NewIterator,
    Iterating,
    Iterated,
    NextBuffer,
    Reset,
    Starting,
    Started,
    Waiting,
    Waited,
    RingRead,
}

/// One firing of a probe. An iterator, a stream or a read operation is known by its address.
pub enum Hit<'a> {
    Worker,
    IoWorker,
    Exit,
    Opening {
        path: &'a [u8],
    },
    Opened {
        descriptor: u32,
    },
    /// A read has begun, or advice of this length.
    Call {
        descriptor: u32,
        offset: u64,
        advice: Option<u64>,
    },
    Returned {
        result: i64,
    },
    /// The process has a heap page in hand, and is about to search it.
    Prune {
        filenode: u32,
        block: BlockNumber,
        /// What the bitmap has for it, if it came from a stream.
        tids: Option<u16>,
    },
    GetPage {
        scan: u64,
        filenode: u32,
        block: BlockNumber,
    },
    IndexScan {
        has_begun: bool,
    },
    NewIterator(u64),
    Iterating(u64),
    /// `result` is 0 at the end. `tids` is `None` for a lossy block.
    Iterated {
        result: u64,
        block: BlockNumber,
        tids: Option<u16>,
        state: &'a [u8],
    },
    NextBuffer {
        stream: u64,
        kind: ScanKind,
    },
    Reset(u64),
    Starting {
        operation: u64,
        filenode: u32,
        block: BlockNumber,
        at_most: u16,
    },
    Started {
        is_miss: bool,
        blocks: u16,
    },
    Waiting(u64),
    Waited,
    RingRead {
        filenode: u32,
        block: BlockNumber,
    },
}

impl<'a> Hit<'a> {
    pub fn of(
        &Record { tag, values: [a, b, c, d], tail, .. }: &Record<'a>,
        geometry: Geometry,
    ) -> Option<Self> {
        let block = |value: u64| BlockNumber(value as u32);
        Some(match Tag::from_repr(tag)? {
            Tag::Worker => Self::Worker,
            Tag::IoWorker => Self::IoWorker,
            Tag::Exit => Self::Exit,
            Tag::Opening => Self::Opening { path: tail.split(|&byte| byte == 0).next()? },
            Tag::Opened => Self::Opened { descriptor: a.try_into().ok()? },
            Tag::Call => {
                Self::Call { descriptor: b as u32, offset: c, advice: (a == FADVISE).then_some(d) }
            }
            Tag::Returned => Self::Returned { result: a.cast_signed() },
            Tag::Prune => {
                let tids = match tail.split_first_chunk() {
                    Some(_) if c == b && d == 0 => None,
                    Some((&first, _)) if u32::from_le_bytes(first) == b as u32 => {
                        Some(bits_set(tail, geometry))
                    }
                    _ => BlockList::UNKNOWN_TIDS,
                };
                Self::Prune { filenode: a as u32, block: block(b), tids }
            }
            Tag::GetPage => Self::GetPage { scan: a, filenode: b as u32, block: block(c) },
            Tag::IndexScan => Self::IndexScan { has_begun: a != 0 },
            Tag::NewIterator => Self::NewIterator(a),
            Tag::Iterating => Self::Iterating(a),
            Tag::Iterated => {
                Self::Iterated { result: a, block: block(b), tids: c.try_into().ok(), state: tail }
            }
            // Only a bitmap scan asks for data with each buffer.
            Tag::NextBuffer => Self::NextBuffer {
                stream: a,
                kind: if b == 0 { ScanKind::Seq } else { ScanKind::Bitmap },
            },
            Tag::Reset => Self::Reset(a),
            Tag::Starting => Self::Starting {
                operation: a,
                filenode: b as u32,
                block: block(c),
                at_most: d as u16,
            },
            Tag::Started => Self::Started { is_miss: a as u8 != 0, blocks: b as u16 },
            Tag::Waiting => Self::Waiting(a),
            Tag::Waited => Self::Waited,
            Tag::RingRead => Self::RingRead { filenode: a as u32, block: block(b) },
        })
    }
}

/// The TIDs in a bitmap's entry for an exact block.
fn bits_set(entry: &[u8], geometry: Geometry) -> u16 {
    let bits = entry.iter().skip(BITS_OFFSET).take(geometry.max_items().div_ceil(8));
    bits.map(|byte| byte.count_ones() as u16).sum()
}

/// What a capture has to see.
pub struct Needs<'a> {
    pub plan: &'a Plan,
    pub leader: u32,
    pub has_counters: bool,
    pub has_ring: bool,
    /// The postmaster's id, if it may start more I/O workers.
    pub postmaster: Option<u32>,
}

fn record(tag: Tag, values: impl Into<Vec<Value>>) -> Rule {
    (None, Action::Record(tag as u32, values.into(), None))
}

fn keep(slot: usize, value: Value) -> Rule {
    (None, Action::Keep(slot, value))
}

fn when(value: Value, number: u64, (_, action): Rule) -> Rule {
    (Some((value, number)), action)
}

fn filenode_of(relation: Value) -> Value {
    relation.plus(FILENODE_OFFSET).load_32()
}

struct Builder<'a> {
    backend: &'a Backend,
    probes: Vec<Probe>,
}

pub fn probes(backend: &Backend, needs: &Needs) -> Result<Vec<Probe>> {
    let mut builder = Builder { backend, probes: system_calls().into() };
    let uses = |prefetcher| {
        needs.plan.scans.iter().any(|it| Prefetcher::of(it.kind, backend) == prefetcher)
    };
    let argument = Value::argument;
    // Each probe costs a trap for each block, so a sequential scan makes do with one.
    if needs.plan.scans.iter().any(|scan| scan.kind == ScanKind::Bitmap) {
        builder.opening()?;
    }
    if uses(Prefetcher::None) {
        let values = [argument(0), filenode_of(argument(0).load_64()), argument(1)];
        builder.entry("heapgetpage", [record(Tag::GetPage, values)])?;
    }
    if uses(Prefetcher::Iterator) {
        builder.iterators(needs)?;
    }
    if uses(Prefetcher::Stream) {
        builder.streams(needs)?;
    }
    let follow = |value: Value, id: u32, tag| {
        [(None, Action::Follow), record(tag, [])].map(|rule| when(value.clone(), id.into(), rule))
    };
    if needs.plan.has_workers {
        builder.entry(
            "BecomeLockGroupMember",
            follow(argument(1).low_32(), needs.leader, Tag::Worker),
        )?;
    }
    if let Some(postmaster) = needs.postmaster {
        let parent = Value::constant(backend.address_of("PostmasterPid")?).load_32();
        builder.entry("IoWorkerMain", follow(parent, postmaster, Tag::IoWorker))?;
    }
    Ok(builder.probes)
}

fn system_calls() -> [Probe; 2] {
    let argument = Value::call_argument;
    let on = |number, rule| when(Value::call_number(), number, rule);
    let call = |offset| {
        record(Tag::Call, [Value::call_number(), argument(0), argument(offset), argument(2)])
    };
    let opening = |path| {
        (None, Action::Record(Tag::Opening as u32, Vec::new(), Some(Tail::Text(argument(path)))))
    };
    let entry = vec![
        on(PREAD, call(3)),
        on(PREADV, call(3)),
        on(FADVISE, call(1)),
        on(OPEN, opening(0)),
        on(OPEN_AT, opening(1)),
        on(EXIT, record(Tag::Exit, [])),
    ];
    let results = [PREAD, PREADV, FADVISE].map(|it| (it, Tag::Returned)).into_iter();
    let results = results.chain([OPEN, OPEN_AT].map(|it| (it, Tag::Opened)));
    let results = results.map(|(number, tag)| on(number, record(tag, [Value::result()])));
    [
        Probe { site: Site::CallEntry, rules: entry },
        Probe { site: Site::CallReturn, rules: results.collect() },
    ]
}

impl Builder<'_> {
    fn add(&mut self, name: &str, site: fn(u64) -> Site, rules: Vec<Rule>) -> Result<()> {
        let offset = self.backend.image.probe_offset(name, arguments_read(&rules));
        self.probes.push(Probe { site: site(offset.with_context(|| missing(name))?), rules });
        Ok(())
    }

    fn entry(&mut self, name: &str, rules: impl Into<Vec<Rule>>) -> Result<()> {
        self.add(name, Site::Entry, rules.into())
    }

    fn exit(&mut self, name: &str, rules: impl Into<Vec<Rule>>) -> Result<()> {
        self.add(name, Site::Return, rules.into())
    }

    /// For bitmap scans, which try to prune each page before they search it.
    fn opening(&mut self) -> Result<()> {
        // A buffer counts from 1.
        let descriptor = Value::argument(1).low_32().times(DESCRIPTOR_BYTES as i32);
        let block = descriptor.plus(self.backend.descriptors - DESCRIPTOR_BYTES + BLOCK_OFFSET);
        let (mut values, mut tail) = (vec![filenode_of(Value::argument(0)), block.load_32()], None);
        if Prefetcher::of(ScanKind::Bitmap, self.backend) == Prefetcher::Stream {
            // The result and its entry each begin with their block. A lossy block has no entry.
            let result = Value::slot(BITMAP_RESULT).load_64();
            let entry = result.clone().plus(ENTRY_OFFSET).load_64();
            values.extend([result.load_32(), entry.clone()]);
            tail = Some(Tail::Bytes(entry));
        }
        self.entry("heap_page_prune_opt", [(None, Action::Record(Tag::Prune as u32, values, tail))])
    }

    /// For bitmap scans up to 17, where an iterator returns a block and its count of TIDs.
    fn iterators(&mut self, needs: &Needs) -> Result<()> {
        let (argument, result) = (Value::argument, Value::result);
        // GIN iterates over bitmaps of its own.
        self.entry("index_getbitmap", [record(Tag::IndexScan, [Value::constant(1)])])?;
        self.exit("index_getbitmap", [record(Tag::IndexScan, [])])?;
        let shared =
            needs.plan.has_workers.then_some(["tbm_attach_shared_iterate", "tbm_shared_iterate"]);
        for [begin, iterate] in [["tbm_begin_iterate", "tbm_iterate"]].into_iter().chain(shared) {
            self.exit(begin, [record(Tag::NewIterator, [result()])])?;
            self.entry(iterate, [record(Tag::Iterating, [argument(0)])])?;
            let values = vec![result(), result().load_32(), result().plus(4).load_32()];
            let state = needs.has_counters.then(|| Tail::Bytes(Value::slot(COUNTERS)));
            self.exit(iterate, [(None, Action::Record(Tag::Iterated as u32, values, state))])?;
        }
        if !needs.has_counters {
            return Ok(());
        }
        let if_slot_is =
            |number, value| [when(Value::slot(COUNTERS), number, keep(COUNTERS, value))];
        self.exit("ExecInitBitmapHeapScan", if_slot_is(0, result().plus(OWN_FIELDS_OFFSET)))?;
        let shared = [
            ["ExecBitmapHeapInitializeDSM", "shm_toc_allocate"],
            ["ExecBitmapHeapInitializeWorker", "shm_toc_lookup"],
        ];
        for [initialize, find] in shared.into_iter().filter(|_| needs.plan.has_workers) {
            self.entry(initialize, [keep(COUNTERS, Value::constant(AWAITS_SHARED_STATE))])?;
            self.exit(find, if_slot_is(AWAITS_SHARED_STATE, result()))?;
        }
        Ok(())
    }

    /// A stream's own struct is private to one file, so only its calls are watched.
    fn streams(&mut self, needs: &Needs) -> Result<()> {
        let (argument, result) = (Value::argument, Value::result);
        self.entry(
            "read_stream_next_buffer",
            [record(Tag::NextBuffer, [argument(0), argument(1)]), keep(BITMAP_RESULT, argument(1))],
        )?;
        for name in ["read_stream_reset", "read_stream_end"] {
            self.entry(name, [record(Tag::Reset, [argument(0)])])?;
        }
        // A read operation starts with its relation.
        let starting = |count| {
            record(
                Tag::Starting,
                [argument(0), filenode_of(argument(0).load_64()), argument(2), count],
            )
        };
        let started = |count| [record(Tag::Started, [result(), count])];
        self.entry("StartReadBuffer", [starting(Value::constant(1))])?;
        self.exit("StartReadBuffer", started(Value::constant(1)))?;
        self.entry(
            "StartReadBuffers",
            [starting(argument(3).load_32()), keep(BLOCK_COUNT, argument(3))],
        )?;
        self.exit("StartReadBuffers", started(Value::slot(BLOCK_COUNT).load_32()))?;
        self.entry("WaitReadBuffers", [record(Tag::Waiting, [argument(0)])])?;
        self.exit("WaitReadBuffers", [record(Tag::Waited, [])])?;
        if needs.has_ring {
            self.entry(
                "smgrstartreadv",
                [record(Tag::RingRead, [filenode_of(argument(1)), argument(3)])],
            )?;
        }
        Ok(())
    }
}
