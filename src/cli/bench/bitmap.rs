//! `pgscanviz bench bitmap`.

use std::hash::Hash;
use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValue;
use itertools::Itertools;

use super::table_cache::TableCacheOptions;
use super::{Format, FormatOption, command_line, distinct, print_document, warn_of_scan};
use crate::bench::bitmap::{
    Against, Candidate, Cell, DEFAULT_CACHE, DEFAULT_DATASETS, DEFAULT_EICS, DEFAULT_MATCHES,
    DEFAULT_ROWS, DEFAULT_VARIANTS, DEFAULT_WORKERS, Grid, Tables, Workload, data,
    plageman_matches, prose,
};
use crate::bench::stats::{DEFAULT_ROUNDS, MAX_ROUNDS, MIN_ROUNDS};
use crate::cli::execute::execute;
use crate::cli::io_options::{
    BitmapOptions, ReadOptions, check_io_method, default_work_mem, defaults_on, implied_variant,
};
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
use crate::scan::bitmap::{IndexPlan, WorkMem};
use crate::scan::io::{Cache, IoMethod, MAX_EIC, Settings, Variant};
use crate::scan::{MAX_WORKERS, ScanContext, ScanInput};
use crate::source::samples::SAMPLES;
use crate::source::table::Table;

/// The most cells in a grid, which is several times as many as Vondra ran.
const MAX_CELLS: usize = 10_000;
const MAX_CANDIDATES: usize = 200;

/// The values that one `--sweep` gives, of which two lists are empty.
#[derive(Clone, Default)]
struct Sweep {
    eics: Vec<u16>,
    io_methods: Vec<IoMethod>,
    work_mems: Vec<WorkMem>,
}

fn sweep(text: &str) -> Result<Sweep, String> {
    let (text, mut sweep) = (values::tidy(text), Sweep::default());
    let (name, list) = text.split_once('=').unwrap_or_default();
    let list = list.split(',').map(str::trim);
    match &*name.trim().replace('-', "_") {
        "eic" | "effective_io_concurrency" => {
            sweep.eics = list.map(values::number(0..=MAX_EIC.into())).try_collect()?
        }
        "io_method" => {
            let method =
                |name| IoMethod::from_str(name, true).or(Err("give sync, worker or io_uring"));
            sweep.io_methods = list.map(method).try_collect()?
        }
        "work_mem" => sweep.work_mems = list.map(values::work_mem).try_collect()?,
        _ => return Err("give eic=1,8,32, io_method=sync,worker or work_mem=64kB,4MB".into()),
    }
    let count = distinct(&sweep.eics).len()
        + distinct(&sweep.io_methods).len()
        + distinct(&sweep.work_mems).len();
    if count > 1 { Ok(sweep) } else { Err("give two or more values to compare".into()) }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Matches {
    Width(u64),
    All,
}

#[derive(clap::Args)]
pub struct Args {
    /// The ways of prefetching to compare. Every LIST has commas between its values [default: with
    /// --dsn, the server's; in a sweep, stream18; otherwise
    /// pg16,late-decrement,early-decrement,stream18]
    #[arg(long, alias = "variant", value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<Variant>())]
    variants: Vec<Variant>,
    /// Time several values of a setting against each other, and say which won. Write eic=1,8,32,
    /// io_method=sync,worker or work_mem=64kB,4MB. If you repeat the option, every combination is
    /// timed
    #[arg(long, value_name = "NAME=LIST", value_parser = sweep)]
    sweep: Vec<Sweep>,
    /// Who makes the reads under the variants stream18 and stream19. Two or more values are timed
    /// as a sweep [default: with --dsn, the server's; otherwise sync]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<IoMethod>())]
    io_method: Vec<IoMethod>,
    /// The memory for each index's bitmap. Two or more values are timed as a sweep [default: with
    /// --dsn, the server's; otherwise 4MB]
    #[arg(long, value_name = "LIST", value_parser = work_mems)]
    work_mem: Vec<Vec<WorkMem>>,
    /// The variant that each variant's time is compared with
    #[arg(long, default_value = "first", value_name = "WHICH", value_parser = choices::of::<Against>())]
    against: Against,
    /// The tables to generate [default: uniform,cyclic]
    #[arg(long, alias = "dataset", value_name = "LIST", value_delimiter = ',', value_parser = dataset())]
    #[arg(conflicts_with_all = ["source", "sample"])]
    datasets: Vec<Dataset>,
    /// How wide a range of column a the query matches. `all` gives the series of widths in Tomas
    /// Vondra's benchmark scripts [default: 16]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = matches)]
    #[arg(conflicts_with_all = ["source", "sample"])]
    matches: Vec<Matches>,
    /// The numbers of parallel workers to try, besides the leader [default: 0,4; in a sweep, 0]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::number::<usize>(0..=MAX_WORKERS as u64))]
    workers: Vec<usize>,
    /// The values of effective_io_concurrency to try [default: with --dsn, the server's; otherwise
    /// 1,8, or 16 in a sweep]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::number::<u16>(0..=MAX_EIC.into()))]
    eic: Vec<u16>,
    /// Where the blocks are when a scan starts [default: cold; for a table of your own, warm]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<Cache>())]
    cache: Vec<Cache>,
    /// How many times each variant is timed in each cell of the grid [default: 21; in the default
    /// grid, as many as fit its time limit]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(MIN_ROUNDS as u64..=MAX_ROUNDS as u64))]
    rounds: Option<usize>,
    /// The number of rows in each generated table. Plageman's benchmark had 100,000,000 [default:
    /// 1,000,000]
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
    reads: ReadOptions,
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

/// A size may have commas between its thousands, so a list is split only if it is no size.
fn work_mems(text: &str) -> Result<Vec<WorkMem>, String> {
    values::work_mem(text)
        .map(|size| vec![size])
        .or_else(|_| text.split(',').map(values::work_mem).collect())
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

/// Sets aside the candidates that need io_uring, if this machine refuses that. Fails if the first,
/// which the others are compared with, is one.
fn without_refused(grid: Grid) -> Result<Grid> {
    let needs_ring =
        |it: &Candidate| grid.settings_of(&grid.cells[0], *it).method() == IoMethod::IoUring;
    let refusal = grid.candidates.iter().any(needs_ring).then(|| Ring::new(1).err()).flatten();
    let Some(why) = refusal else { return Ok(grid) };
    ensure!(!needs_ring(&grid.candidates[0]), why);
    let (refused, candidates): (Vec<_>, _) = grid.candidates.iter().copied().partition(needs_ring);
    Ok(Grid {
        candidates,
        refused: refused.into_iter().map(|it| (it, why.clone())).collect(),
        ..grid
    })
}

impl Args {
    fn is_sweep(&self) -> bool {
        !self.sweep.is_empty() || self.io_method.len() > 1 || self.work_mem.concat().len() > 1
    }

    /// The values of an option, and those that `--sweep` gives for the same setting.
    fn swept<T: Copy + Eq + Hash>(
        &self,
        own: &[T],
        pick: fn(&Sweep) -> &Vec<T>,
        default: &[T],
    ) -> Vec<T> {
        or_default(
            &Vec::from_iter(own.iter().chain(self.sweep.iter().flat_map(pick)).copied()),
            default,
        )
    }

    fn tables(&self, rows: u64) -> Result<(Tables, Vec<Workload>)> {
        let chosen_indexes = self.bitmap.indexes();
        Ok(match self.source.open_if_named()? {
            Some(source) => {
                let context = ScanContext {
                    chosen_indexes,
                    ..self.verify.apply(self.query.context(source)?)
                };
                let query = self.query.query(&context, Select::default())?;
                super::require_pages(&context.source)?;
                IndexPlan::new(&context, &query)?;
                (Tables::Named(Arc::new(ScanInput { context, query })), vec![Workload::Named])
            }
            None if self.query.is_given() || !chosen_indexes.is_empty() => {
                bail_usage!(
                    "a query needs a SOURCE; on the generated tables, --matches sets the condition"
                )
            }
            None => (Tables::Generated(self.table_cache.table_cache()?), self.workloads(rows)),
        })
    }

    fn caches(&self) -> Vec<Cache> {
        let is_users_file = self.source.is_users_own();
        if is_users_file && self.cache.is_empty() {
            notify(
                "only warm scans are timed; --cache cold,warm also drops your file from the OS cache",
            );
        }
        or_default(&self.cache, &[if is_users_file { Cache::Warm } else { DEFAULT_CACHE }])
    }

    /// Builds the grid, and refuses whatever is wrong with it before any table is written.
    fn grid(&self) -> Result<Grid> {
        let (rows, is_sweep) = (self.rows.unwrap_or(DEFAULT_ROWS), self.is_sweep());
        let (tables, workloads) = self.tables(rows)?;
        let source =
            if let Tables::Named(input) = &tables { Some(&input.context.source) } else { None };
        // With no server, a sweep is of PostgreSQL 18 at its own eic.
        let own = Settings { variant: Variant::STREAM18, eic: 16, ..Settings::default() };
        let own = source.map_or(own, |source| defaults_on(source, own));
        let has_one = is_sweep || source.is_some_and(|source| source.server_settings.is_some());

        let method = self.reads.implied_io_method().unwrap_or(own.io_method);
        let methods = self.swept(&self.io_method, |it| &it.io_methods, &[method]);
        let implied = [implied_variant(own.variant, &methods)];
        let variants =
            or_default(&self.variants, if has_one { &implied } else { &DEFAULT_VARIANTS });
        if methods != [own.io_method] {
            methods.iter().try_for_each(|&method| check_io_method(&variants, method))?;
        }
        let eics = self.swept(
            &self.eic,
            |it| &it.eics,
            if has_one { std::slice::from_ref(&own.eic) } else { &DEFAULT_EICS },
        );
        let sizes = self.swept(
            &self.work_mem.concat(),
            |it| &it.work_mems,
            &[source.map_or(WorkMem::DEFAULT, default_work_mem)],
        );
        let (of_cells, of_candidates) =
            if is_sweep { (&eics[..1], &eics[..]) } else { (&eics[..], &[][..]) };
        let workers = or_default(&self.workers, if is_sweep { &[0] } else { &DEFAULT_WORKERS });
        let caches = self.caches();
        let cells = workloads.len() * workers.len() * of_cells.len() * caches.len();
        let count = variants.len() * methods.len() * of_candidates.len().max(1) * sizes.len();
        if cells > MAX_CELLS {
            bail_usage!("the grid has {cells} cells, and the limit is {MAX_CELLS}; shorten a list");
        } else if count > MAX_CANDIDATES {
            bail_usage!(
                "the sweep has {count} combinations, and the limit is {MAX_CANDIDATES}; shorten a list"
            );
        }

        let (default, Settings { variant, eic, .. }) =
            (Grid::with_defaults(tables, rows), Settings::default());
        let settings = Settings {
            variant,
            eic,
            io_method: methods[0],
            skip_fetch: self.bitmap.skip_fetch,
            ..own
        };
        let mut grid = Grid {
            cells: Cell::all(&workloads, &workers, of_cells, &caches),
            candidates: Candidate::all(&variants, &methods, of_candidates, &sizes),
            against: self.against,
            settings: self.reads.apply(settings),
            work_mem: sizes[0],
            ..default.clone()
        };
        let is_default = self.rounds.is_none()
            && self.rows.is_none()
            && (&grid.cells, &grid.candidates, grid.settings)
                == (&default.cells, &default.candidates, default.settings);
        (grid.rounds, grid.time_limit) = match is_default {
            true => (default.rounds, default.time_limit),
            false => (self.rounds.unwrap_or(DEFAULT_ROUNDS), None),
        };
        without_refused(grid)
    }

    fn workloads(&self, rows: u64) -> Vec<Workload> {
        let named = or_default(&self.matches, &[Matches::Width(DEFAULT_MATCHES)]);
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
