//! `pgscanviz bench bitmap`.

use std::hash::Hash;
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::builder::PossibleValue;

use super::table_cache::TableCacheOptions;
use super::{Format, FormatOption, command_line, distinct, print_document, warn_of_scan};
use crate::bench::bitmap::{
    Against, Cell, DEFAULT_CACHES, DEFAULT_DATASETS, DEFAULT_EICS, DEFAULT_MATCHES, DEFAULT_ROWS,
    DEFAULT_VARIANTS, DEFAULT_WORKERS, Grid, Tables, Workload, data, plageman_matches, prose,
};
use crate::bench::stats::{DEFAULT_ROUNDS, MIN_ROUNDS};
use crate::cli::bitmap_options::BitmapOptions;
use crate::cli::execute::execute;
use crate::cli::options::{QueryOptions, VerifyOption};
use crate::cli::output::{name_damage, notify, print_csv, print_json, warn, warnings_so_far};
use crate::cli::progress_bar::with_progress_bar;
use crate::cli::source::SourceOptions;
use crate::cli::tracing::{PrivacyOption, TraceOptions};
use crate::cli::{Status, choices, values};
use crate::heap::checksum::Checksums;
use crate::heap::dataset::Dataset;
use crate::machine::host::Host;
use crate::machine::os::Ring;
use crate::progress::Cancelled;
use crate::query::Select;
use crate::run::RunSpec;
use crate::scan::bitmap::{Cache, MAX_EIC, Settings, Variant};
use crate::scan::{MAX_WORKERS, ScanInput};
use crate::source::samples::SAMPLES;
use crate::source::table::Table;

/// The most cells in a grid, which is several times as many as Vondra ran.
const MAX_CELLS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Matches {
    Width(u64),
    All,
}

#[derive(clap::Args)]
pub struct Args {
    /// Lists are separated by commas [default: pg16,late-decrement,early-decrement,stream18]
    #[arg(long, alias = "variant", value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<Variant>())]
    variants: Vec<Variant>,
    /// What each variant's time is compared with
    #[arg(long, default_value = "first", value_name = "WHICH", value_parser = choices::of::<Against>())]
    against: Against,
    /// The tables to generate [default: uniform,linear,cyclic]
    #[arg(long, alias = "dataset", value_name = "LIST", value_delimiter = ',', value_parser = dataset())]
    #[arg(conflicts_with_all = ["source", "sample"])]
    datasets: Vec<Dataset>,
    /// Widths of the range of a, or `all` for the thread's series [default: 4,16]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = matches)]
    #[arg(conflicts_with_all = ["source", "sample"])]
    matches: Vec<Matches>,
    /// Workers besides the leader [default: 0,4]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::number::<usize>(0..=MAX_WORKERS as u64))]
    workers: Vec<usize>,
    /// effective_io_concurrency [default: 0,1,8]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::number::<u16>(0..=MAX_EIC.into()))]
    eic: Vec<u16>,
    /// Where the blocks are when a scan starts [default: cold,warm; for a file of yours, warm]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<Cache>())]
    cache: Vec<Cache>,
    /// Timed runs of each variant in each cell [default: 11, or in the default grid as many as fit]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(MIN_ROUNDS as u64..=1000))]
    rounds: Option<usize>,
    /// The size of each generated table; Plageman used 100,000,000 [default: 1,000,000]
    #[arg(long, value_name = "N", value_parser = values::number::<u64>(1..=Table::MAX_ROWS))]
    #[arg(conflicts_with_all = ["source", "sample"])]
    rows: Option<u64>,
    #[command(flatten)]
    table_cache: TableCacheOptions,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    verify: VerifyOption,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    bitmap: BitmapOptions,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

fn dataset() -> choices::Choice<Dataset> {
    choices::Choice(
        Dataset::ALL.map(|dataset| (PossibleValue::new(dataset.name()), dataset)).into(),
    )
}

fn matches(text: &str) -> Result<Matches, String> {
    match values::tidy(text).as_str() {
        "all" => Ok(Matches::All),
        text => values::number(0..=Table::MAX_ROWS)(text)
            .map(Matches::Width)
            .map_err(|why| why + ", or all"),
    }
}

pub fn run(args: Args) -> Result<Status> {
    args.table_cache.around(args.rows.is_some() || args.source.is_named(), || measure(&args))
}

fn measure(args: &Args) -> Result<Status> {
    args.trace.check(&args.source)?;
    let (began, mut grid, host) = (Instant::now(), args.grid()?, &Host::describe());
    grid.early_warnings().iter().for_each(warn);
    args.table_cache.generate_missing(&grid.generated_tables())?;
    // Writing the tables counts toward the time limit.
    grid.time_limit = grid.time_limit.map(|limit| limit.saturating_sub(began.elapsed()));
    let input = match &grid.tables {
        Some(Tables::Named(input)) => Arc::clone(input),
        _ => Arc::new(ScanInput::counting(SAMPLES[0].open()?)?),
    };
    let spec = RunSpec::BitmapBench(Box::new(grid.clone()));
    let run = with_progress_bar("timing", 0, |progress| execute(&input, spec, progress))?;
    let results = run.summary.try_as_bitmap_bench_ref().expect("a summary is of its spec's kind");
    args.trace.save_one(&input, &run, &args.privacy)?;
    results.warnings().iter().for_each(warn);
    let status = match (&results.outcome, &grid.named) {
        (Some(outcome), Some(_)) => warn_of_scan(&input.context, outcome),
        (Some(outcome), None) => Ok(name_damage(&outcome.damage, Checksums::On)),
        (None, _) => Ok(Status::Done),
    };
    let command = &command_line();
    match args.output.format {
        Format::Json => print_json(&data::json(&grid, results, host, command, &warnings_so_far()))?,
        Format::Csv => print_csv(data::csv(&grid, results, host, command))?,
        format => {
            let has_colour = format == Format::Table && io::stdout().is_terminal();
            print_document(format, prose::report(&grid, results, host, command, has_colour))?;
        }
    }
    let status = status?;
    if results.is_interrupted { Err(Cancelled.into()) } else { Ok(status) }
}

fn or_default<T: Copy + Eq + Hash>(named: &[T], default: &[T]) -> Vec<T> {
    distinct(if named.is_empty() { default } else { named })
}

impl Args {
    /// Builds the grid, and refuses whatever is wrong with it before any table is written.
    fn grid(&self) -> Result<Grid> {
        let rows = self.rows.unwrap_or(DEFAULT_ROWS);
        let (tables, workloads) = match self.source.open_if_named()? {
            Some(source) => {
                let context = self.verify.apply(self.query.context(source)?);
                let query = self.query.query(&context, Select::default())?;
                super::require_pages(&context.source)?;
                (Tables::Named(Arc::new(ScanInput { context, query })), vec![Workload::Named])
            }
            None if self.query.is_given() => {
                bail_usage!(
                    "a query needs a SOURCE; on the generated tables, --matches sets the condition"
                )
            }
            None => (Tables::Generated(self.table_cache.table_cache()?), self.workloads(rows)),
        };
        let is_users_file = self.source.is_users_own();
        if is_users_file && self.cache.is_empty() {
            notify(
                "only warm scans are timed; --cache cold,warm also drops your file from the OS cache",
            );
        }
        let caches =
            or_default(&self.cache, if is_users_file { &[Cache::Warm] } else { &DEFAULT_CACHES });
        let (workers, eics) =
            (or_default(&self.workers, &DEFAULT_WORKERS), or_default(&self.eic, &DEFAULT_EICS));
        let cells = workloads.len() * workers.len() * eics.len() * caches.len();
        if cells > MAX_CELLS {
            bail_usage!("the grid has {cells} cells, and the limit is {MAX_CELLS}; shorten a list");
        }

        let (mut variants, mut refused) =
            (or_default(&self.variants, &DEFAULT_VARIANTS), Vec::new());
        if let Some(position) = variants.iter().position(|&variant| variant == Variant::StreamUring)
            && let Err(why) = Ring::new(1)
        {
            ensure!(position > 0, why);
            refused.push((variants.remove(position), why));
        }
        let default = Grid::with_defaults(tables, rows);
        let grid = Grid {
            cells: Cell::all(&workloads, &workers, &eics, &caches),
            variants,
            refused,
            against: self.against,
            settings: self.bitmap.apply(Settings::default()),
            work_mem: self.bitmap.work_mem,
            rounds: self.rounds.unwrap_or(DEFAULT_ROUNDS),
            ..default.clone()
        };
        let is_default = self.rounds.is_none()
            && self.rows.is_none()
            && (&grid.cells, &grid.variants, grid.settings)
                == (&default.cells, &default.variants, default.settings);
        Ok(Grid { time_limit: default.time_limit.filter(|_| is_default), ..grid })
    }

    fn workloads(&self, rows: u64) -> Vec<Workload> {
        let named = or_default(&self.matches, &DEFAULT_MATCHES.map(Matches::Width));
        let of_dataset = |dataset: Dataset| {
            let widths = named.iter().flat_map(move |&matches| match matches {
                Matches::Width(width) => vec![width],
                Matches::All => plageman_matches(dataset, rows).collect(),
            });
            widths.map(move |matches| Workload::Generated { dataset, rows, matches })
        };
        distinct(&Vec::from_iter(
            or_default(&self.datasets, &DEFAULT_DATASETS).into_iter().flat_map(of_dataset),
        ))
    }
}
