//! The plan's tables, as the probes meet them: by a file's number, or by its path.

use itertools::Itertools;

use crate::capture::plan::{Plan, ScanKind};
use crate::capture::session::Table;
use crate::heap::BlockNumber;

/// A table, as a position among the plan's, and one of its segment files.
#[derive(Clone, Copy)]
pub struct Segment {
    pub table: usize,
    number: u64,
}

pub struct Tables {
    pub all: Vec<Table>,
    scans: Vec<(usize, ScanKind)>,
    page_size: u64,
    segment_blocks: u64,
}

/// The last two parts of a path: a database and a file. A tablespace's link changes the rest.
fn ending(path: &str) -> &str {
    path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..])
}

impl Tables {
    pub fn new(plan: &Plan, all: Vec<Table>, page_size: usize, segment_blocks: u32) -> Self {
        let scans = plan.scans.iter().map(|scan| (scan.table, scan.kind)).collect();
        Self { all, scans, page_size: page_size as u64, segment_blocks: segment_blocks.into() }
    }

    pub fn with_filenode(&self, filenode: u32) -> Option<usize> {
        self.all.iter().position(|table| table.filenode == filenode)
    }

    pub fn has_scan(&self, table: usize, kind: ScanKind) -> bool {
        self.scans.contains(&(table, kind))
    }

    /// The table of every bitmap scan in the plan, if that is one and the same.
    pub fn only_bitmap_table(&self) -> Option<usize> {
        self.scans
            .iter()
            .filter(|it| it.1 == ScanKind::Bitmap)
            .map(|it| it.0)
            .all_equal_value()
            .ok()
    }

    pub fn segment_at(&self, path: &str) -> Option<Segment> {
        let (file, number) = ending(path).split_once('.').unwrap_or((ending(path), "0"));
        let table = self.all.iter().position(|table| ending(&table.path) == file)?;
        Some(Segment { table, number: number.parse::<u32>().ok()?.into() })
    }

    pub fn block_at(&self, segment: Segment, offset: u64) -> BlockNumber {
        BlockNumber(
            (segment.number * self.segment_blocks).wrapping_add(offset / self.page_size) as u32
        )
    }

    pub fn blocks_in(&self, bytes: u64) -> u16 {
        bytes.div_ceil(self.page_size).min(u16::MAX.into()) as u16
    }
}
