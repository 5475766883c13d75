//! How a scan gets its blocks.

use std::fmt;
use std::time::Duration;

use clap::ValueEnum;

use super::{IoMethod, Variant};
use crate::heap::BlockNumber;
use crate::heap::churn::Share;
use crate::scan::{Clock, Provenance};
use crate::source::{Origin, ServerSettings, Source};
use crate::text::{counted, duration};
use crate::warning::Warning;

/// PostgreSQL's own limit on `effective_io_concurrency`.
pub const MAX_EIC: u16 = 1000;
/// PostgreSQL 18's limit on `io_combine_limit`, in blocks.
pub const MAX_IO_COMBINE_LIMIT: u16 = 128;
/// The most blocks that a stream can hold.
pub const MAX_PINS: u16 = i16::MAX as u16;
/// PostgreSQL's limit on `io_workers`.
pub const MAX_IO_WORKERS: u8 = 32;
/// The read delay that stands in for a disk where none is waited for.
pub const SIMULATED_READ_DELAY: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cache {
    /// Each block is in the OS cache, and is read from there
    Warm,
    /// The file is dropped from the OS cache first, so each block comes from the disk
    #[value(alias = "uncached")]
    Cold,
    /// Every block is in shared_buffers. A real server holds only as many as it has room for
    Resident,
}

impl Cache {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Which blocks start in `shared_buffers`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hits {
    /// Those whose number is a multiple of this, which is not 0.
    Every(u32),
    /// So many of them, scattered the same way each time.
    Share(Share),
}

impl Hits {
    fn includes(self, BlockNumber(block): BlockNumber) -> bool {
        match self {
            Self::Every(step) => block.is_multiple_of(step),
            Self::Share(share) => {
                let draw = fastrand::Rng::with_seed(block.into()).u64(..);
                draw % u64::from(Share::WHOLE.0) < share.0.into()
            }
        }
    }
}

/// Writes it as `--hits` takes it.
impl fmt::Display for Hits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Every(step) => write!(f, "every:{step}"),
            Self::Share(share) => share.fmt(f),
        }
    }
}

/// Whose `recheck` flag decides that a page to be prefetched will be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum RecheckFlag {
    /// Use the flag of the page being scanned, which is PostgreSQL 16.2's mistake
    Current,
    /// Use the flag of the page being prefetched, as Plageman's patch 0004 does
    Prefetched,
}

impl RecheckFlag {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub variant: Variant,
    /// Whether the scan visits every block, and not a bitmap's.
    pub is_sequential: bool,
    /// The method that is asked for. [`Self::method`] is the one that the variant then uses.
    pub io_method: IoMethod,
    /// The fewest and the most I/O workers, if not the default of the variant's PostgreSQL.
    pub io_workers: Option<[u8; 2]>,
    /// The workers besides the leader.
    pub workers: usize,
    /// `effective_io_concurrency`.
    pub eic: u16,
    /// The most blocks in one of a stream's reads.
    pub io_combine_limit: u16,
    /// A process's share of `shared_buffers`, which bounds the blocks that its stream holds.
    pub max_pins: u16,
    pub skip_fetch: bool,
    pub recheck_flag: RecheckFlag,
    pub cache: Cache,
    pub hits: Option<Hits>,
    /// A delay for each read, which stands in for slower storage. Zero means none.
    pub read_delay: Duration,
    /// With a seed, the workers take seeded turns on a virtual clock, and not real threads.
    pub schedule_seed: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::PG16,
            is_sequential: false,
            io_method: IoMethod::Sync,
            io_workers: None,
            hits: None,
            workers: 0,
            eic: 1,
            io_combine_limit: 16,
            max_pins: MAX_PINS,
            skip_fetch: false,
            recheck_flag: RecheckFlag::Prefetched,
            cache: Cache::Warm,
            read_delay: Duration::ZERO,
            schedule_seed: None,
        }
    }
}

impl Settings {
    /// These settings, with all that a server decides taken from it.
    pub fn as_on(self, server: &ServerSettings) -> Self {
        let io_method =
            server.io_method.as_ref().and_then(|name| IoMethod::from_str(name, true).ok());
        let workers = |count: u8| count.clamp(1, MAX_IO_WORKERS);
        let combine_limit = server.io_combine_limit.unwrap_or(self.io_combine_limit);
        Self {
            variant: Variant::of_major(server.major, self.is_sequential),
            io_method: io_method.unwrap_or(IoMethod::Sync),
            io_workers: server
                .io_workers
                .map(|[fewest, most]| [fewest.min(most), most].map(workers)),
            eic: server.eic.min(MAX_EIC),
            io_combine_limit: combine_limit.clamp(1, MAX_IO_COMBINE_LIMIT),
            max_pins: server.pin_limit.clamp(1, MAX_PINS.into()) as u16,
            ..self
        }
    }

    /// The settings that a scan then runs by. Before 17, a sequential scan prefetched nothing.
    pub fn in_effect(self) -> Self {
        match self.is_sequential && !(self.variant.scans_sequentially() && self.variant.is_stream())
        {
            true => Self { variant: Variant::PG16, eic: 0, ..self },
            false => self,
        }
    }

    /// Whether every number is within its limits, which those of a saved run may not be.
    pub fn is_within_limits(self) -> bool {
        let are_workers =
            |[fewest, most]: [u8; 2]| 1 <= fewest && fewest <= most && most <= MAX_IO_WORKERS;
        self.eic <= MAX_EIC
            && (1..=MAX_IO_COMBINE_LIMIT).contains(&self.io_combine_limit)
            && (1..=MAX_PINS).contains(&self.max_pins)
            && self.io_workers.is_none_or(are_workers)
            && self.hits != Some(Hits::Every(0))
    }

    pub fn participants(self) -> usize {
        self.workers + 1
    }

    pub fn method(self) -> IoMethod {
        self.variant.io_method(self.io_method)
    }

    /// The I/O workers that the scan starts with, and the most that it may come to have.
    pub fn io_workers(self) -> [usize; 2] {
        let default = if self.variant.major >= 19 { [2, 8] } else { [3, 3] };
        let counts = self.io_workers.unwrap_or(default).map(usize::from);
        if self.method() == IoMethod::Worker { counts } else { [0, 0] }
    }

    /// The participants, and then the I/O workers.
    pub fn lanes(self) -> usize {
        self.participants() + self.io_workers()[1]
    }

    pub fn starts_resident(self, block: BlockNumber) -> bool {
        self.cache == Cache::Resident || self.hits.is_some_and(|hits| hits.includes(block))
    }

    /// The variant's label, and its `io_method` where that is a choice and is not `sync`.
    pub fn label(self) -> String {
        match self.variant.takes_io_method() && self.io_method != IoMethod::Sync {
            true => format!("{}, {}", self.variant.label(), self.io_method.name()),
            false => self.variant.label(),
        }
    }

    /// Whether `recheck_flag` matters: only a prefetch iterator that may skip blocks uses it.
    pub fn uses_recheck_flag(self) -> bool {
        self.skip_fetch && !self.variant.is_stream() && !self.is_sequential
    }

    pub fn clock(self) -> Clock {
        Clock::for_seed(self.schedule_seed)
    }

    pub fn provenance(self) -> Provenance {
        if self.is_simulated() { Provenance::Simulated } else { Provenance::Measured }
    }

    pub(super) fn is_simulated(self) -> bool {
        self.has_delay() || self.schedule_seed.is_some()
    }

    fn has_delay(self) -> bool {
        !self.read_delay.is_zero() && self.cache != Cache::Resident
    }

    /// What the reads wait for, and who decides the workers' turns.
    pub fn conditions(self) -> String {
        let cache = match self.cache {
            Cache::Warm if self.has_delay() => None,
            Cache::Warm => Some("via the OS cache".into()),
            Cache::Cold => Some("cold".into()),
            Cache::Resident => Some("all in shared_buffers".into()),
        };
        let hits =
            self.hits.filter(|_| self.cache != Cache::Resident).map(|it| format!("hits {it}"));
        let delay = self.has_delay().then(|| format!("{} read delay", duration(self.read_delay)));
        let seed = self.schedule_seed.map(|seed| format!("schedule seed {seed}"));
        itertools::join([cache, hits, delay, seed].into_iter().flatten(), ", ")
    }

    /// A warning, if real threads will have to take turns on so few cores.
    pub fn oversubscription(self, cores: Option<usize>) -> Option<Warning> {
        let cores =
            cores.filter(|&cores| cores < self.participants() && self.schedule_seed.is_none())?;
        let cause = format!(
            "the leader and {} outnumber the {}",
            counted(self.workers as u64, "worker"),
            counted(cores as u64, "core")
        );
        Some(Warning::timing(
            cause,
            "their times include waits for a core, which fewer --workers would avoid",
        ))
    }

    /// A warning, if a cold scan would time another disk than the table's own.
    pub fn copy_warning(self, source: &Source) -> Option<Warning> {
        (self.cache == Cache::Cold && matches!(source.origin, Origin::Server(_))).then(|| {
            Warning::timing(
                "a cold scan reads a temporary copy on this machine's disk, not the server's",
                "to time that disk, open the data directory there",
            )
        })
    }

    /// `prefetch_target` before the first block. It starts below 0 so that a scan which needs
    /// only its first row advises nothing.
    pub fn initial_target(self) -> i32 {
        if self.eic > 0 { -1 } else { 0 }
    }
}
