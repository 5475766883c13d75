//! How a finished bitmap is scanned.

use std::time::Duration;

use super::Variant;
use crate::scan::{Clock, Provenance};
use crate::source::{Origin, Source};
use crate::text::{counted, duration};
use crate::warning::Warning;

/// PostgreSQL's own limit on `effective_io_concurrency`.
pub const MAX_EIC: u16 = 1000;
/// PostgreSQL 18's limit on `io_combine_limit`, in blocks.
pub const MAX_IO_COMBINE_LIMIT: u16 = 128;
/// The read delay that stands in for a disk where none is waited for.
pub const SIMULATED_READ_DELAY: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Cache {
    /// Each block is in the OS cache, and is read from there
    Warm,
    /// Drop the file from the OS cache first
    #[value(alias = "uncached")]
    Cold,
    /// Every block is in shared_buffers, as far as a real server has room
    Resident,
}

impl Cache {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whose `recheck` flag decides that a page to be prefetched will be skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum RecheckFlag {
    /// That of the page being scanned, which is PostgreSQL 16.2's mistake
    Current,
    /// That of the page being prefetched, as patch 0004 has it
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
    /// The workers besides the leader.
    pub workers: usize,
    /// `effective_io_concurrency`.
    pub eic: u16,
    /// The most blocks in one of a stream's reads.
    pub io_combine_limit: u16,
    /// The most blocks that a stream may hold.
    pub max_pins: u16,
    pub skip_fetch: bool,
    pub recheck_flag: RecheckFlag,
    pub cache: Cache,
    /// A delay for each read, which stands in for slower storage. Zero means none.
    pub read_delay: Duration,
    /// With a seed, the workers take seeded turns on a virtual clock, and not real threads.
    pub schedule_seed: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Pg16,
            workers: 0,
            eic: 1,
            io_combine_limit: 16,
            max_pins: i16::MAX as u16,
            skip_fetch: false,
            recheck_flag: RecheckFlag::Prefetched,
            cache: Cache::Warm,
            read_delay: Duration::ZERO,
            schedule_seed: None,
        }
    }
}

impl Settings {
    pub fn participants(self) -> usize {
        self.workers + 1
    }

    /// Whether `recheck_flag` matters: only a prefetch iterator that may skip blocks uses it.
    pub fn uses_recheck_flag(self) -> bool {
        self.skip_fetch && !self.variant.is_stream()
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
        let delay = self.has_delay().then(|| format!("{} read delay", duration(self.read_delay)));
        let seed = self.schedule_seed.map(|seed| format!("schedule seed {seed}"));
        itertools::join([cache, delay, seed].into_iter().flatten(), ", ")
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
