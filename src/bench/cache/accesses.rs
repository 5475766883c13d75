//! The lines that a page's scan reads and prefetches, and at which steps, from its events.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::LINE_BYTES;
use crate::heap::{Damage, ItemNumber, LinePointer, Page, Tuple};
use crate::scan::seq::{Aim, Event, Plan, Scanner};
use crate::scan::{Probe, ScanInput};

/// A possible read is ignored if a certain read of its line follows within this many steps.
const SOON: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub step: usize,
    pub line: usize,
}

#[derive(Default)]
pub struct Accesses {
    pub steps: usize,
    pub first_tuple_line: usize,
    /// The first step at which each line is certainly read, in order.
    pub reads: Vec<Access>,
    /// Earlier steps at which a line may be read. An event names a whole header or a run of
    /// columns, of which the scan need not load every part.
    pub possible_reads: Vec<Access>,
    /// The first prefetch of each line that the scan had not read, in order.
    pub prefetches: Vec<Access>,
    /// How many prefetch instructions the scan runs.
    pub prefetches_issued: usize,
    /// The first read of each tuple's header, by the tuple's offset.
    pub headers: BTreeMap<usize, Access>,
}

struct Recorder<'a> {
    page: Page<'a>,
    accesses: Accesses,
    read: BTreeSet<usize>,
    possibly_read: BTreeSet<usize>,
    prefetched: BTreeSet<usize>,
}

impl Accesses {
    pub fn of(
        ScanInput { context, query }: &ScanInput,
        plan: Plan,
        index: usize,
    ) -> Result<Self, Damage> {
        let page = context.page(index)?;
        let accesses = Self { first_tuple_line: page.upper() / LINE_BYTES, ..Self::default() };
        let (read, possibly_read, prefetched) = Default::default();
        let mut recorder = Recorder { page, accesses, read, possibly_read, prefetched };
        Scanner::new(context, query, plan).scan_probed(index, &mut recorder)?;
        let mut accesses = recorder.accesses;
        accesses.possible_reads.retain(|possible| {
            let is_soon = |read: &Access| read.step <= possible.step + SOON;
            !accesses.reads.iter().any(|read| read.line == possible.line && is_soon(read))
        });
        Ok(accesses)
    }

    /// A checksum of the steps, reads and prefetches, which tells whether a map is of this scan.
    pub fn digest(&self) -> u32 {
        let all = self.reads.iter().chain(&self.possible_reads).chain(&self.prefetches);
        let numbers = all.flat_map(|access| [access.step, access.line]).chain([self.steps]);
        let bytes = Vec::from_iter(numbers.flat_map(|number| (number as u32).to_le_bytes()));
        crc::Crc::<u32>::new(&crc::CRC_32_ISCSI).checksum(&bytes)
    }

    /// How far ahead each later page lies that the scan prefetches from.
    pub fn pages_ahead(&self, lines_per_page: usize) -> Vec<usize> {
        let pages = self.prefetches.iter().map(|prefetch| prefetch.line / lines_per_page);
        pages.filter(|&pages| pages > 0).unique().collect()
    }
}

fn lines(address: usize, length: usize) -> RangeInclusive<usize> {
    address / LINE_BYTES..=(address + length.max(1) - 1) / LINE_BYTES
}

impl Recorder<'_> {
    fn here(&self, line: usize) -> Access {
        Access { step: self.accesses.steps, line }
    }

    /// Notes a read of the byte at `certain`, and a possible read of the other `lines`.
    fn read(&mut self, certain: usize, lines: RangeInclusive<usize>) {
        if self.read.insert(certain / LINE_BYTES) {
            self.accesses.reads.push(self.here(certain / LINE_BYTES));
        }
        for line in lines.filter(|line| !self.read.contains(line)) {
            if self.possibly_read.insert(line) {
                self.accesses.possible_reads.push(Access { step: self.accesses.steps, line });
            }
        }
    }

    /// Notes a read within a tuple. Of a header, only the word with the flags is always loaded.
    fn read_tuple(&mut self, item: ItemNumber, address: usize, length: usize) {
        let offset = self.page.pointer(item).map_or(address, LinePointer::offset);
        let flags = offset + Tuple::FLAGS_WORD;
        if address <= flags {
            let access = self.here(flags / LINE_BYTES);
            self.accesses.headers.entry(offset).or_insert(access);
        }
        self.read(address.max(flags), lines(address, length));
    }
}

impl Probe<Event> for Recorder<'_> {
    fn emit(&mut self, event: Event) {
        self.accesses.steps += 1;
        self.emit_also(event);
    }

    fn emit_also(&mut self, event: Event) {
        match event {
            // No pass begins before the page header has been read.
            Event::Begin(_) => self.read(0, 0..=0),
            Event::Pointer(item) => {
                let address = LinePointer::address(item);
                self.read(address, lines(address, LinePointer::SIZE));
            }
            Event::Test { item, address, .. } => self.read_tuple(item, address, Tuple::MIN_SIZE),
            Event::Read { item, address, length } => self.read_tuple(item, address, length),
            Event::Prefetch(prefetch) => {
                self.accesses.prefetches_issued += 1;
                let line = prefetch.address / LINE_BYTES;
                // A pointer's prefetch can aim past a small page's end, at no page of the scan.
                let has_target =
                    prefetch.aim == Aim::LaterPage || prefetch.address < self.page.bytes().len();
                if has_target && !self.read.contains(&line) && self.prefetched.insert(line) {
                    self.accesses.prefetches.push(self.here(line));
                }
            }
            _ => {}
        }
    }
}
