//! The settings of a bitmap scan, which three commands share.

use std::time::Duration;

use super::{choices, values};
use crate::scan::MAX_WORKERS;
use crate::scan::bitmap::{Cache, MAX_EIC, SIMULATED_READ_DELAY, Settings, WorkMem};

/// The settings that stay the same throughout a benchmark's grid.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Bitmap scan")]
pub struct BitmapOptions {
    /// The bitmap's memory, beyond which pages turn lossy
    #[arg(long, value_name = "SIZE", default_value = "4MB", value_parser = values::work_mem)]
    pub work_mem: WorkMem,
    /// The most that a stream reads at once, in blocks or as a size
    #[arg(long, value_name = "SIZE", default_value = "16", value_parser = values::io_combine_limit)]
    io_combine_limit: u16,
    /// The most blocks that a stream may hold; a default PostgreSQL 18 allows 94
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(1..=i16::MAX as u64))]
    max_pins: Option<u16>,
    /// For count(*): do not read exact pages that the visibility map calls all-visible
    #[arg(long)]
    pub skip_fetch: bool,
    /// Simulate slower storage: a block is ready this long after it is first advised or requested
    #[arg(long, value_name = "TIME", value_parser = values::delay)]
    read_delay: Option<Duration>,
}

impl BitmapOptions {
    pub fn apply(&self, default: Settings) -> Settings {
        Settings {
            io_combine_limit: self.io_combine_limit,
            max_pins: self.max_pins.unwrap_or(default.max_pins),
            skip_fetch: self.skip_fetch,
            read_delay: self.read_delay.unwrap_or(default.read_delay),
            ..default
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Parallel scan")]
pub struct WorkerOptions {
    /// Workers besides the leader [default: 0; on the Workers screen, 4]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(0..=MAX_WORKERS as u64))]
    workers: Option<usize>,
    /// effective_io_concurrency [default: 1; on the Workers screen, 8]
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(0..=MAX_EIC.into()))]
    eic: Option<u16>,
    /// Where the blocks are when the scan starts [default: warm]
    #[arg(long, value_parser = choices::of::<Cache>())]
    pub cache: Option<Cache>,
    /// Simulate the workers' turns, the same way each time. --read-delay then defaults to 500us
    #[arg(long, value_name = "N", value_parser = values::number::<u64>(0..=u64::MAX))]
    schedule_seed: Option<u64>,
}

impl WorkerOptions {
    /// Whether any is given that only our own scans take.
    pub fn are_of_model(&self) -> bool {
        self.workers.is_some() || self.eic.is_some() || self.schedule_seed.is_some()
    }

    pub fn apply(&self, bitmap: &BitmapOptions, default: Settings) -> Settings {
        bitmap.apply(Settings {
            workers: self.workers.unwrap_or(default.workers),
            eic: self.eic.unwrap_or(default.eic),
            cache: self.cache.unwrap_or(default.cache),
            schedule_seed: self.schedule_seed,
            // A virtual clock does not see how long a real read takes.
            read_delay: self.schedule_seed.map_or(default.read_delay, |_| SIMULATED_READ_DELAY),
            ..default
        })
    }
}
