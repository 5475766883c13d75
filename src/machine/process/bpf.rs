//! Attaching probes, and reading their records.
//!
//! All that is made in the kernel belongs to a file descriptor, so it goes when this process does,
//! however that ends. A probed process never waits for the reader: a full buffer loses records.

use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::{fs, io, slice, thread};

use memmap2::{MmapOptions, MmapRaw};

use super::probe::{MAX_VALUES, Probe, SLOTS, Site};
use super::program::{HEAD_BYTES, LOST_KEY, Shared, compile};
use super::system;

const MAX_PROCESSES: u32 = 4096;
/// The helpers that read memory are open only to programs under a licence that the kernel knows.
const LICENCE: &[u8] = b"Dual MIT/GPL\0";

// The commands of bpf(2), and its kinds of map and of program.
const MAP_CREATE: i32 = 0;
const MAP_LOOKUP: i32 = 1;
const MAP_UPDATE: i32 = 2;
const PROGRAM_LOAD: i32 = 5;
const RAW_TRACEPOINT_OPEN: i32 = 17;
const LINK_CREATE: i32 = 28;
const HASH_MAP: u32 = 1;
const RING_BUFFER: u32 = 27;
const UPROBE_PROGRAM: u32 = 2;
const RAW_TRACEPOINT_PROGRAM: u32 = 17;
const UPROBE_LINK: u32 = 48;

/// In the word before a record: it is still being written.
const BUSY: u32 = 1 << 31;
const RECORD_HEADER_BYTES: usize = 8;

pub struct Record<'a> {
    pub nanos: u64,
    pub pid: u32,
    pub tag: u32,
    pub values: [u64; MAX_VALUES],
    pub tail: &'a [u8],
}

pub struct Probes {
    attached: Vec<OwnedFd>,
    /// Whether to try the links of Linux 6.6 first. A perf event does the same on any kernel, but
    /// needs more privileges, and each takes a tenth of a second to close.
    pub tries_links: bool,
    processes: OwnedFd,
    buffer: OwnedFd,
    buffer_bytes: usize,
    /// The page with the reader's position.
    consumer: MmapRaw,
    /// The page with the writers' position, the buffer, and its first page again, so that no record wraps.
    producer: MmapRaw,
}

fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// # Safety
///
/// `attributes` are those of a command that returns a descriptor, and their addresses are valid.
unsafe fn create(command: i32, attributes: &[u64]) -> io::Result<OwnedFd> {
    // SAFETY: by the caller's promise, and nothing else owns a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(system::bpf(command, attributes)?)) }
}

fn map(kind: u32, key_bytes: u32, value_bytes: u32, entries: u32) -> io::Result<OwnedFd> {
    // SAFETY: these attributes hold no address.
    unsafe { create(MAP_CREATE, &[pair(kind, key_bytes), pair(value_bytes, entries)]) }
}

impl Probes {
    /// Makes a buffer, whose size is a power of two and at least a page. Nothing is probed yet.
    pub fn new(buffer_bytes: usize) -> io::Result<Self> {
        let processes = map(HASH_MAP, 4, 8 * SLOTS as u32, MAX_PROCESSES)?;
        let (buffer, page) =
            (map(RING_BUFFER, 0, 0, buffer_bytes as u32)?, rustix::param::page_size());
        let consumer = MmapOptions::new().len(page).map_raw(buffer.as_raw_fd())?;
        let mut options = MmapOptions::new();
        let options = options.offset(page as u64).len(page + buffer_bytes + page);
        let producer = options.map_raw_read_only(buffer.as_raw_fd())?;
        let probes = Self {
            attached: Vec::new(),
            tries_links: true,
            processes,
            buffer,
            buffer_bytes,
            consumer,
            producer,
        };
        probes.follow(LOST_KEY).map(|()| probes)
    }

    fn access(&self, command: i32, key: u32) -> io::Result<[u64; SLOTS]> {
        let mut slots = [0; SLOTS];
        let (key, value) = (&raw const key as u64, &raw mut slots as u64);
        // SAFETY: the key and the value have the map's sizes, and outlive the call.
        unsafe { system::bpf(command, &[self.processes.as_raw_fd() as u64, key, value]) }?;
        Ok(slots)
    }

    pub fn follow(&self, pid: u32) -> io::Result<()> {
        self.access(MAP_UPDATE, pid).map(drop)
    }

    /// How many records have not fitted in the buffer, or have come after one that did not.
    pub fn lost(&self) -> io::Result<u64> {
        Ok(self.access(MAP_LOOKUP, LOST_KEY)?[0])
    }

    /// Attaches a probe. One on a function of `program` is set in the process `only`, or without
    /// that in every process which runs that file.
    pub fn attach(&mut self, probe: &Probe, program: &Path, only: Option<u32>) -> io::Result<()> {
        let namespace = fs::metadata("/proc/self/ns/pid")?;
        let shared = Shared {
            processes: self.processes.as_raw_fd(),
            buffer: self.buffer.as_raw_fd(),
            namespace: [namespace.dev(), namespace.ino()],
        };
        let code = compile(probe, shared);
        let load = |kind, attachment| {
            let [instructions, licence] = [code.as_ptr() as u64, LICENCE.as_ptr() as u64];
            let head = [pair(kind, code.len() as u32), instructions, licence];
            // SAFETY: the count is that of `code`, and the licence ends with a zero byte.
            unsafe { create(PROGRAM_LOAD, &[&head[..], &[0; 5], &[pair(0, attachment)]].concat()) }
        };
        self.attached.push(match probe.site {
            Site::Entry(offset) | Site::Return(offset) => {
                let is_return = probe.site != Site::Entry(offset);
                let path = CString::new(program.as_os_str().as_bytes())?;
                let link = || {
                    let loaded = load(UPROBE_PROGRAM, UPROBE_LINK)?;
                    let head =
                        [loaded.as_raw_fd() as u64, UPROBE_LINK.into(), path.as_ptr() as u64];
                    let rest = [
                        &raw const offset as u64,
                        0,
                        0,
                        pair(1, is_return.into()),
                        only.unwrap_or(0).into(),
                    ];
                    // SAFETY: the path ends with a zero byte, and there is one offset.
                    unsafe { create(LINK_CREATE, &[&head[..], &rest].concat()) }
                };
                match self.tries_links.then(link) {
                    Some(Ok(link)) => link,
                    _ => system::attach_uprobe(
                        &load(UPROBE_PROGRAM, 0)?,
                        &path,
                        offset,
                        is_return,
                        only,
                    )?,
                }
            }
            site => {
                let name = if site == Site::CallEntry { c"sys_enter" } else { c"sys_exit" };
                let loaded = load(RAW_TRACEPOINT_PROGRAM, 0)?;
                let attributes = [name.as_ptr() as u64, loaded.as_raw_fd() as u64];
                // SAFETY: the name ends with a zero byte.
                unsafe { create(RAW_TRACEPOINT_OPEN, &attributes) }?
            }
        });
        Ok(())
    }

    /// Passes on each record that has arrived, in the order in which they were sent.
    pub fn drain(&mut self, mut take: impl FnMut(Record)) {
        // SAFETY: each mapping starts with a position, which the kernel treats as atomic too.
        let [consumer, producer] = [&self.consumer, &self.producer]
            .map(|mapping| unsafe { &*mapping.as_ptr().cast::<AtomicU64>() });
        let (mut position, end) = (consumer.load(Acquire), producer.load(Acquire));
        while position < end {
            let offset = rustix::param::page_size() + position as usize % self.buffer_bytes;
            // SAFETY: a record starts here, on a multiple of 8, and lies whole within the mapping.
            // Once it is not busy, the kernel leaves it alone until the position has passed it.
            let bytes = unsafe {
                let header = self.producer.as_ptr().add(offset);
                let length = (*header.cast::<AtomicU32>()).load(Acquire);
                if length & BUSY != 0 {
                    break;
                }
                slice::from_raw_parts(header.add(RECORD_HEADER_BYTES), length as usize)
            };
            let word = |number: usize| u64::from_le_bytes(bytes.as_chunks().0[number]);
            let (pid, tag) = (word(1) as u32, (word(1) >> 32) as u32);
            let (values, tail) = (std::array::from_fn(|n| word(2 + n)), &bytes[HEAD_BYTES..]);
            take(Record { nanos: word(0), pid, tag, values, tail });
            position += (RECORD_HEADER_BYTES + bytes.len()) as u64;
            consumer.store(position, Release);
        }
    }
}

impl Drop for Probes {
    /// The kernel waits for all CPUs before it frees a probe, and those waits can overlap.
    fn drop(&mut self) {
        thread::scope(|scope| {
            for probe in self.attached.drain(..) {
                let _ = thread::Builder::new().spawn_scoped(scope, || drop(probe));
            }
        });
    }
}
