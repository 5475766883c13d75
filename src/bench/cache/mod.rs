//! Cache maps: which lines of a page, and of the next, the CPU's cache holds as a scan goes on.
//!
//! One *trial* flushes some pages, scans up to a step of the page, and times one load there. A
//! quick load means that its line was in some cache. That load disturbs the cache, so each line at
//! each step takes trials of its own. Lines are numbered from 0 at the page's start, and on through
//! the pages that the scan takes later, wherever those lie.

mod accesses;
mod calibration;
pub mod findings;
mod lead;
mod measure;
pub mod report;
mod samples;
mod trial;
mod waits;

use std::collections::BTreeSet;

pub use self::accesses::{Access, Accesses};
pub use self::calibration::Calibration;
pub use self::lead::Lead;
pub use self::measure::measure;
pub use self::samples::Detail;
pub use self::waits::{Waits, measure_waits};
use crate::machine::load_clock::LoadClock;
use crate::scan::seq::Plan;
use crate::source::Placement;

pub const LINE_BYTES: usize = LoadClock::LINE;

pub const BIAS_OF_STOPPING: &str = "Stopping the scan takes some tens of nanoseconds, and lets the loads \
     under way finish. So a line that was on its way may count as cached: the map overstates how \
     far ahead the CPU is, and understates the waits.";

/// The maps of one page, which were measured in turns, so that their times can be compared.
#[derive(Clone, Debug)]
pub struct CacheMaps {
    /// The page's index.
    pub index: usize,
    pub placement: Placement,
    pub cpu: String,
    /// Whether the maps came with the program, and so are of another machine.
    pub is_bundled: bool,
    pub is_debug_build: bool,
    pub calibration: Calibration,
    pub maps: Vec<CacheMap>,
}

/// One plan's scan of the page.
#[derive(Clone, Debug)]
pub struct CacheMap {
    pub plan: Plan,
    pub steps: usize,
    /// [`Accesses::digest`] of the scan that was measured.
    pub digest: u32,
    pub lines_per_page: usize,
    /// The first line that holds a tuple.
    pub first_tuple_line: usize,
    /// The trials of each line at each checkpoint.
    pub trials: usize,
    /// In the order of their steps. A map that is not full has only the page's start.
    pub checkpoints: Vec<Checkpoint>,
    /// The first read of each line, in order.
    pub reads: Vec<Lookup>,
    /// The first prefetch of each line that the scan had not read, in order.
    pub prefetches: Vec<Lookup>,
    /// The lines of this page and the next that the scan of earlier pages had prefetched.
    pub prefetched_earlier: BTreeSet<usize>,
    /// The time that the page takes when nothing stops its scan.
    pub page_nanos: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub step: usize,
    pub cached: BTreeSet<usize>,
}

/// A read or a prefetch, and where its line was just before it.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    pub step: usize,
    pub line: usize,
    /// How much longer a load of the line took than a hit.
    pub nanos: f64,
    pub was_absent: bool,
}

impl CacheMaps {
    pub fn of(&self, plan: Plan) -> Option<&CacheMap> {
        self.maps.iter().find(|map| map.plan == plan)
    }
}

impl CacheMap {
    /// Whether every line was measured all through the scan.
    pub fn is_full(&self) -> bool {
        self.checkpoints.len() > 1
    }

    /// The latest checkpoint at or before `step`.
    pub fn checkpoint_at(&self, step: usize) -> Option<&Checkpoint> {
        self.checkpoints.iter().rfind(|checkpoint| checkpoint.step <= step)
    }

    /// The reads that found their line absent from every cache.
    pub fn waits(&self) -> impl Iterator<Item = &Lookup> {
        self.reads.iter().filter(|read| read.was_absent)
    }

    /// The prefetches that found their line absent, and so fetched it from memory.
    pub fn fetches(&self) -> impl Iterator<Item = &Lookup> {
        self.prefetches.iter().filter(|prefetch| prefetch.was_absent)
    }

    pub fn read_by(&self, step: usize) -> BTreeSet<usize> {
        self.reads.iter().filter(|read| read.step <= step).map(|read| read.line).collect()
    }

    /// The lines that a prefetch instruction has named by `step`, on this page or an earlier one.
    pub fn prefetched_by(&self, step: usize) -> BTreeSet<usize> {
        let own = self.prefetches.iter().filter(|it| it.step <= step).map(|it| it.line);
        own.chain(self.prefetched_earlier.iter().copied()).collect()
    }
}
