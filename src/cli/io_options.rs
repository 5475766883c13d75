//! The settings of the scans that read with system calls, which four commands share.

use std::time::Duration;

use super::{UsageError, choices, values};
use crate::scan::MAX_WORKERS;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{
    Cache, Hits, IoMethod, MAX_EIC, MAX_IO_WORKERS, MAX_PINS, SIMULATED_READ_DELAY, Settings,
    Variant,
};
use crate::source::Source;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Bitmap scan")]
pub struct BitmapOptions {
    /// The B-tree indexes that build the bitmap, in the order of a plan's BitmapAnd [default: every
    /// index that applies]
    #[arg(long, alias = "index", value_name = "LIST", value_parser = values::index_names)]
    indexes: Vec<Vec<String>>,
    /// For a bare count(*), count an exact page's rows without reading the page, if the visibility
    /// map says that it is all-visible
    #[arg(long)]
    pub skip_fetch: bool,
}

impl BitmapOptions {
    pub fn indexes(&self) -> Vec<String> {
        itertools::Itertools::unique(self.indexes.iter().flatten().cloned()).collect()
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Bitmap scan")]
pub struct WorkMemOption {
    /// The memory for each index's bitmap. Once it is full, pages turn lossy [default: with --dsn,
    /// the server's; otherwise 4MB]
    #[arg(long, value_name = "SIZE", value_parser = values::work_mem)]
    work_mem: Option<WorkMem>,
}

impl WorkMemOption {
    pub fn on(&self, source: &Source) -> WorkMem {
        self.work_mem.unwrap_or(default_work_mem(source))
    }
}

pub fn default_work_mem(source: &Source) -> WorkMem {
    source
        .server_settings
        .as_ref()
        .map_or(WorkMem::DEFAULT, |it| WorkMem(it.work_mem).max(WorkMem::MIN))
}

/// The `default` settings, with those of the server in their place if the source is one.
pub fn defaults_on(source: &Source, default: Settings) -> Settings {
    source.server_settings.as_ref().map_or(default, |server| default.as_on(server))
}

/// The variant to run when none is named: the `default`, unless it cannot read by all the `methods`.
pub fn implied_variant(default: Variant, methods: &[IoMethod]) -> Variant {
    if methods.iter().all(|&it| default.can_read_by(it)) { default } else { Variant::STREAM18 }
}

/// Refuses an `io_method` that none of the variants can use.
pub fn check_io_method(variants: &[Variant], method: IoMethod) -> Result<(), UsageError> {
    if !variants.iter().any(|variant| variant.can_read_by(method)) {
        let (name, method) = (variants[0].name(), method.name());
        bail_usage!("{name} cannot read by {method}; --io-method is for stream18 and stream19");
    }
    Ok(())
}

/// The settings that stay the same throughout a benchmark's grid.
#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Reads")]
pub struct ReadOptions {
    /// The blocks that are already in shared_buffers when the scan starts. Write every:N for each
    /// Nth block, or a share such as 30% for scattered blocks
    #[arg(long, value_name = "every:N|SHARE%", value_parser = values::hits)]
    pub hits: Option<Hits>,
    /// The most that a read stream reads at once, in blocks or as a size [default: with --dsn, the
    /// server's; otherwise 16]
    #[arg(long, value_name = "SIZE", value_parser = values::io_combine_limit)]
    io_combine_limit: Option<u16>,
    /// How many blocks of shared_buffers one process may pin. A default PostgreSQL 18 allows 94
    /// [default: with --dsn, the server's; otherwise no limit]
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(1..=MAX_PINS.into()))]
    max_pins: Option<u16>,
    /// The number of I/O workers. This option implies --io-method worker [default: with --dsn, the
    /// server's; otherwise 3, or 2 to 8 for stream19]
    #[arg(long, value_name = "N", value_parser = values::number::<u8>(1..=MAX_IO_WORKERS.into()))]
    io_workers: Option<u8>,
    /// Simulate a slower disk, on which a block is ready this long after it is first prefetched or
    /// requested
    #[arg(long, value_name = "TIME", value_parser = values::delay)]
    read_delay: Option<Duration>,
}

impl ReadOptions {
    /// Only one method has I/O workers, so giving their number asks for it.
    pub fn implied_io_method(&self) -> Option<IoMethod> {
        self.io_workers.map(|_| IoMethod::Worker)
    }

    pub fn apply(&self, default: Settings) -> Settings {
        Settings {
            hits: self.hits,
            io_combine_limit: self.io_combine_limit.unwrap_or(default.io_combine_limit),
            max_pins: self.max_pins.unwrap_or(default.max_pins),
            io_workers: self.io_workers.map(|count| [count; 2]).or(default.io_workers),
            read_delay: self.read_delay.unwrap_or(default.read_delay),
            ..default
        }
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Workers and I/O")]
pub struct WorkerOptions {
    /// The number of parallel workers, besides the leader [default: 0; on the Workers screen, 4]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(0..=MAX_WORKERS as u64))]
    pub workers: Option<usize>,
    /// The value of effective_io_concurrency, which limits how far ahead the scan prefetches
    /// [default: with --dsn, the server's; otherwise 1, or 8 on the Workers screen]
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(0..=MAX_EIC.into()))]
    eic: Option<u16>,
    /// Who makes the reads under the variants stream18 and stream19 [default: with --dsn, the
    /// server's; otherwise sync]
    #[arg(long, value_name = "METHOD", value_parser = choices::of::<IoMethod>())]
    pub io_method: Option<IoMethod>,
    /// Where the blocks are when the scan starts [default: warm]
    #[arg(long, value_parser = choices::of::<Cache>())]
    pub cache: Option<Cache>,
    /// Simulate the workers' turns from this seed, so that they are the same in every run.
    /// --read-delay then defaults to 500us
    #[arg(long, value_name = "N", value_parser = values::number::<u64>(0..=u64::MAX))]
    schedule_seed: Option<u64>,
}

impl WorkerOptions {
    /// Whether any is given that only our own scans take.
    pub fn are_of_model(&self) -> bool {
        self.workers.is_some()
            || self.eic.is_some()
            || self.io_method.is_some()
            || self.schedule_seed.is_some()
    }

    /// Whether any is given that says how to read.
    pub fn are_of_reads(&self) -> bool {
        self.eic.is_some()
            || self.io_method.is_some()
            || self.cache.is_some()
            || self.schedule_seed.is_some()
    }

    /// The settings for each of the `named` variants, or else for the [`implied_variant`].
    pub fn apply(
        &self,
        named: &[Variant],
        reads: &ReadOptions,
        default: Settings,
    ) -> Result<Vec<Settings>, UsageError> {
        let io_method = self.io_method.or(reads.implied_io_method());
        let settings = reads.apply(Settings {
            workers: self.workers.unwrap_or(default.workers),
            eic: self.eic.unwrap_or(default.eic),
            io_method: io_method.unwrap_or(default.io_method),
            cache: self.cache.unwrap_or(default.cache),
            schedule_seed: self.schedule_seed,
            // A virtual clock does not see how long a real read takes.
            read_delay: self.schedule_seed.map_or(default.read_delay, |_| SIMULATED_READ_DELAY),
            ..default
        });
        let implied = [implied_variant(settings.variant, &[settings.io_method])];
        let variants = if named.is_empty() { &implied } else { named };
        io_method.into_iter().try_for_each(|method| check_io_method(variants, method))?;
        if settings.cache == Cache::Resident && settings.hits.is_some() {
            bail_usage!("--cache resident makes every block a hit; leave out that or --hits");
        } else if let Some(patch) =
            variants.iter().find(|it| settings.is_sequential && !it.scans_sequentially())
        {
            bail_usage!(
                "{} changes only bitmap scans; a sequential scan takes pg16, stream, stream18 or stream19",
                patch.name()
            );
        }
        Ok(variants.iter().map(|&variant| Settings { variant, ..settings }).collect())
    }
}
