//! Single-stepping a backend through one page, and noting the memory that each instruction touched.
//!
//! Nothing here knows the order of a scan, nor where the scan descriptor keeps its array.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::Function;
use crate::capture::backend::{Backend, FILENODE_OFFSET, missing};
use crate::heap::{BlockNumber, Geometry};
use crate::machine::process::{Access, Registers, Tracee, Walk};
use crate::progress::Progress;
use crate::scan::seq::MAX_DISTANCE;

/// The most instructions of one page. `sum(a)` takes about 100,000.
pub const MAX_INSTRUCTIONS: usize = 2_000_000;
/// The page step up to 16, which is also given the block, and from 17.
const PAGE_STEPS: [&str; 2] = ["heapgetpage", "heap_prepare_pagescan"];
const PRUNING: &str = "heap_page_prune_opt";
/// These read a whole page to verify it or to log it, which is no part of the scan's order.
const COPYING: [&str; 6] = [
    "ReadBufferExtended",
    "ReleaseAndReadBuffer",
    "read_stream_next_buffer",
    "MarkBufferDirtyHint",
    "XLogSaveBufferForHint",
    "XLogInsert",
];
const SCAN_ENDS: [&str; 2] = ["heap_endscan", "heap_rescan"];
/// A query that stops early calls this, and keeps its scans open until its transaction ends.
const QUERY_END: &str = "EndCommand";
/// How much of a scan descriptor is searched for its current block and buffer.
const DESCRIPTOR_BYTES: usize = 256;
/// An address this near the stack pointer is on the stack.
const STACK_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Target {
    pub filenode: u32,
    pub block: BlockNumber,
    pub geometry: Geometry,
    /// False to stop the process after every instruction, which is many times slower.
    pub predicts: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Pruning,
    PageStep,
    /// All that follows the page step's return.
    Query,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A byte of the page. A prefetch may name one of a later page, which counts on from this one.
    Page(usize),
    /// Memory that may be the array: the page step wrote it, or the query read two bytes of it.
    Private(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    /// The instruction's number, from 0.
    pub instruction: usize,
    pub phase: Phase,
    pub access: Access,
    pub place: Place,
    pub bytes: usize,
}

#[derive(Default)]
pub struct Stepped {
    /// The page as it was first touched, and as the page step left it.
    pub(super) before: Vec<u8>,
    pub(super) after: Vec<u8>,
    pub(super) touches: Vec<Touch>,
    /// What the page step left in each two bytes of private memory that it wrote.
    pub(super) written: HashMap<u64, u16>,
    /// Each instruction's function, as a position in `names`.
    ran_in: Vec<u16>,
    names: Vec<String>,
    page_step_instructions: usize,
    pub(super) other_prefetches: usize,
    /// Whether the scan went on to another page, and so had taken every row of this one.
    pub(super) is_whole: bool,
    pub(super) is_cut_short: bool,
}

impl Stepped {
    /// The functions, the busiest first; and a way from an instruction's number to its function's
    /// position among them.
    pub(super) fn functions(&self) -> (Vec<Function>, impl Fn(usize) -> usize) {
        let mut counts = vec![[0; 2]; self.names.len()];
        for (number, &function) in self.ran_in.iter().enumerate() {
            counts[usize::from(function)][usize::from(number >= self.page_step_instructions)] += 1;
        }
        let order = (0..counts.len()).sorted_by_key(|&it| Reverse(counts[it][0] + counts[it][1]));
        let order = Vec::from_iter(order);
        let function = |&it: &usize| {
            let [in_page_step, in_query] = counts[it];
            Function { name: self.names[it].clone(), in_page_step, in_query }
        };
        let functions = order.iter().map(function).collect();
        let position = move |number: usize| {
            order.iter().position(|&it| it == usize::from(self.ran_in[number])).unwrap_or(0)
        };
        (functions, position)
    }
}

/// Lets the stopped process run to the page step of the target's block, and steps it to the end of
/// that page. Returns `None` if the process ended first. This pins the calling thread.
pub fn step_through(
    backend: &Backend,
    mut tracee: Tracee,
    target: Target,
    progress: &Progress,
) -> Result<Option<Stepped>> {
    let name = PAGE_STEPS.into_iter().find(|name| backend.has(name));
    let name = name.with_context(|| missing(&PAGE_STEPS.join(" or ")))?;
    let entry = backend.address_of(name)?;
    tracee.share_this_cpu();
    let mut next = tracee.run_to(entry)?;
    while let Some(registers) = next {
        progress.check()?;
        let [descriptor, block] = registers.arguments();
        let block = (name == PAGE_STEPS[0]).then_some(BlockNumber(block as u32));
        if is_on_target(backend, target, descriptor, block) {
            let mut stepper = Stepper::new(backend, target, entry)?;
            // No other session uses a private server, so nobody else changes the page.
            let pool = backend.buffers
                ..backend.buffers
                    + u64::from(backend.buffer_count) * target.geometry.page_size() as u64;
            let walk =
                Walk::new(&mut tracee, &backend.image, registers, target.predicts.then_some(pool));
            let Some(last) = stepper.run(walk, progress)? else { break };
            if !stepper.stepped.after.is_empty() {
                // The query is cancelled at once, so that it leaves the later pages as they are.
                tracee.interrupt();
                return Ok(Some(stepper.stepped));
            } else if last.ip == entry {
                next = Some(last);
                continue;
            }
        }
        next = tracee.step()?.map(|_| tracee.run_to(entry)).transpose()?.flatten();
    }
    Ok(None)
}

/// Whether a page step seems to be the target's. The step itself then shows which page it read.
fn is_on_target(
    backend: &Backend,
    target: Target,
    descriptor: u64,
    block: Option<BlockNumber>,
) -> bool {
    let image = &backend.image;
    // A scan descriptor starts with its relation.
    let filenode = image.read_u64(descriptor).and_then(|it| image.read_u32(it + FILENODE_OFFSET));
    let holds_target = || buffer_field(backend, target, descriptor).is_some();
    filenode.is_ok_and(|it| it == target.filenode)
        && block.map_or_else(holds_target, |it| it == target.block)
}

/// Where a scan descriptor holds the target's buffer, which is right after its block.
fn buffer_field(backend: &Backend, target: Target, descriptor: u64) -> Option<u64> {
    let bytes = backend.image.read::<DESCRIPTOR_BYTES>(descriptor).ok()?;
    let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let position = words.tuple_windows().position(|(block, buffer)| {
        block == target.block.0
            && backend.block_in(buffer, target.filenode).is_ok_and(|it| it == Some(target.block))
    });
    Some(descriptor + 4 * (position? as u64 + 1))
}

struct Stepper<'a> {
    backend: &'a Backend,
    target: Target,
    entry: u64,
    pruning: u64,
    copying: Vec<u64>,
    scan_ends: Vec<u64>,
    query_end: Option<u64>,
    /// Where the scan descriptor holds the page's buffer. The page ends when the scan writes there.
    buffer_field: Option<u64>,
    /// The function of each instruction that has been seen.
    functions: HashMap<u64, u16>,
    /// The page's addresses, once it has been touched.
    page: Option<Range<u64>>,
    stepped: Stepped,
}

impl<'a> Stepper<'a> {
    fn new(backend: &'a Backend, target: Target, entry: u64) -> Result<Self> {
        let known =
            |names: &[&str]| names.iter().filter_map(|it| backend.image.address_of(it)).collect();
        Ok(Self {
            backend,
            target,
            entry,
            pruning: backend.address_of(PRUNING)?,
            copying: known(&COPYING),
            scan_ends: known(&SCAN_ENDS),
            query_end: backend.image.address_of(QUERY_END),
            buffer_field: None,
            functions: HashMap::new(),
            page: None,
            stepped: Stepped::default(),
        })
    }

    /// Steps from the page step's first instruction. Returns where it stopped, or `None` if the
    /// process ended.
    fn run(&mut self, mut walk: Walk, progress: &Progress) -> Result<Option<Registers>> {
        let (start, mut is_in_page_step) = (walk.now, true);
        let descriptor = start.arguments()[0];
        // A function has returned once the stack is above where it was on entry.
        let (mut pruning_from, mut copying_from) = (None, None);
        loop {
            progress.check()?;
            let now = walk.now;
            for from in [&mut pruning_from, &mut copying_from] {
                from.take_if(|stack| now.stack() > *stack);
            }
            if is_in_page_step && now.stack() > start.stack() {
                is_in_page_step = false;
                walk.catch_up()?;
                self.end_page_step(descriptor)?;
            }
            let is_too_long = self.stepped.ran_in.len() >= MAX_INSTRUCTIONS;
            ensure!(
                !(is_too_long && is_in_page_step),
                "the page step took over {MAX_INSTRUCTIONS} instructions; try another block"
            );
            let is_abandoned = self.scan_ends.contains(&now.ip) && now.arguments()[0] == descriptor
                || self.query_end == Some(now.ip);
            self.stepped.is_whole = !is_in_page_step && self.is_leaving(&mut walk, descriptor)?;
            if !is_in_page_step
                && (self.page.is_none() || self.stepped.is_whole || is_abandoned || is_too_long)
            {
                self.stepped.is_cut_short = is_too_long;
                // In the middle of a long loop, catching up would take a stop for each round.
                if !is_too_long {
                    walk.catch_up()?;
                }
                return Ok(Some(now));
            }
            pruning_from = pruning_from.or((now.ip == self.pruning).then(|| now.stack()));
            copying_from = copying_from.or(self.copying.contains(&now.ip).then(|| now.stack()));
            let phase = match (is_in_page_step, pruning_from) {
                (false, _) => Phase::Query,
                (true, Some(_)) => Phase::Pruning,
                (true, None) => Phase::PageStep,
            };
            self.note(&mut walk, phase, copying_from.is_some())?;
            if !walk.advance()? {
                return Ok(None);
            }
        }
    }

    /// Whether the scan is about to leave the page, having taken all its rows.
    fn is_leaving(&self, walk: &mut Walk, descriptor: u64) -> Result<bool> {
        let now = walk.now;
        let lets_go = |(access, address, bytes): (Access, u64, usize)| {
            access == Access::Write
                && self.buffer_field.is_some_and(|it| it.wrapping_sub(address) < bytes as u64)
        };
        Ok(now.ip == self.entry && now.arguments()[0] == descriptor
            || walk.instruction()?.accesses(&now).any(lets_go))
    }

    fn read_page(&self, start: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.target.geometry.page_size()];
        self.backend.image.read_into(start, &mut bytes)?;
        Ok(bytes)
    }

    fn end_page_step(&mut self, descriptor: u64) -> Result<()> {
        self.buffer_field = buffer_field(self.backend, self.target, descriptor);
        self.stepped.page_step_instructions = self.stepped.ran_in.len();
        if let Some(addresses) = &self.page {
            self.stepped.after = self.read_page(addresses.start)?;
        }
        for (&address, value) in &mut self.stepped.written {
            *value = self.backend.image.read(address).map_or(0, u16::from_le_bytes);
        }
        Ok(())
    }

    /// Notes the instruction that is about to run.
    fn note(&mut self, walk: &mut Walk, phase: Phase, is_copying: bool) -> Result<()> {
        let (now, instruction) = (walk.now, walk.instruction()?);
        ensure!(
            !instruction.is_gather() || phase == Phase::Query || is_copying,
            "the page step uses a gather instruction, whose addresses cannot be followed; capture its run instead"
        );
        let function = self.functions.entry(now.ip).or_insert_with(|| {
            let (name, names) = (self.backend.image.function_at(now.ip), &mut self.stepped.names);
            let function = names.iter().position(|it| *it == name).unwrap_or(names.len());
            names.extend((function == names.len()).then_some(name));
            function as u16
        });
        self.stepped.ran_in.push(*function);
        for (access, address, bytes) in instruction.accesses(&now) {
            let place = match access {
                Access::Prefetch => self.prefetched(address)?,
                _ if is_copying || address.abs_diff(now.stack()) < STACK_BYTES => None,
                _ => self.touched(phase, access, address, bytes)?,
            };
            let instruction = self.stepped.ran_in.len() - 1;
            self.stepped.touches.extend(place.map(|place| Touch {
                instruction,
                phase,
                access,
                place,
                bytes,
            }));
        }
        Ok(())
    }

    /// The buffer that holds an address, counted from 1, and the offset within it.
    fn buffer_at(&self, address: u64) -> Option<(u32, usize)> {
        let page_size = self.target.geometry.page_size() as u64;
        let offset = address.checked_sub(self.backend.buffers)?;
        let buffer = u32::try_from(offset / page_size + 1).ok();
        Some((buffer.filter(|&it| it <= self.backend.buffer_count)?, (offset % page_size) as usize))
    }

    fn prefetched(&mut self, address: u64) -> Result<Option<Place>> {
        let Target { filenode, block, geometry, .. } = self.target;
        let (buffer, offset) = self.buffer_at(address).unwrap_or_default();
        let ahead =
            self.backend.block_in(buffer, filenode)?.and_then(|it| it.0.checked_sub(block.0));
        let ahead = ahead.filter(|&pages| pages <= MAX_DISTANCE.into());
        self.stepped.other_prefetches += usize::from(ahead.is_none());
        Ok(ahead.map(|pages| Place::Page(pages as usize * geometry.page_size() + offset)))
    }

    fn touched(
        &mut self,
        phase: Phase,
        access: Access,
        address: u64,
        bytes: usize,
    ) -> Result<Option<Place>> {
        if let Some((buffer, offset)) = self.buffer_at(address) {
            let Target { filenode, block, geometry, .. } = self.target;
            if self.page.is_none() && self.backend.block_in(buffer, filenode)? == Some(block) {
                let start = address - offset as u64;
                self.page = Some(start..start + geometry.page_size() as u64);
                self.stepped.before = self.read_page(start)?;
            }
            return Ok(self
                .page
                .as_ref()
                .filter(|it| it.contains(&address))
                .map(|_| Place::Page(offset)));
        }
        let written = &mut self.stepped.written;
        let is_of_array = match (phase, access) {
            (Phase::PageStep, Access::Write) if bytes >= 2 => {
                written.extend((address..address + bytes as u64).step_by(2).map(|cell| (cell, 0)));
                true
            }
            (Phase::Query, Access::Read) => bytes == 2 && written.contains_key(&address),
            _ => false,
        };
        Ok(is_of_array.then_some(Place::Private(address)))
    }
}
