//! The options that say what the screens open on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::input::{self, InputOptions};
use super::io_options::{BitmapOptions, ReadOptions, WorkMemOption, WorkerOptions, defaults_on};
use super::options::{PlacedOptions, PlanOptions, QueryOptions, VerifyOption};
use super::progress_bar::with_progress_bar;
use super::server_options::ServerOptions;
use super::source::SourceOptions;
use super::{UsageError, choices, values};
use crate::bench::bitmap::{DEFAULT_ROWS, Grid, Tables};
use crate::bench::seq::freund;
use crate::capture::ScanKind;
use crate::machine::{host, os};
use crate::mvcc::Snapshot;
use crate::run::{BitmapTable, Catalog, EXAMPLES};
use crate::scan::io::{Cache, RecheckFlag, SIMULATED_READ_DELAY, Settings, Variant};
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::scan::{MAX_TRACED_WORKERS, ScanInput};
use crate::source::table::Table;
use crate::source::table_cache::TableCache;
use crate::source::{Origin, Source};
use crate::text::shown;
use crate::trace_file::bundled_captures;
use crate::ui::{BitmapSetup, LANES, MAX_SERVERS, Setup, Start, Tab};

#[derive(Clone, clap::Args)]
pub struct ScreenOptions {
    /// The screen to open on [default: page; rows for the planets samples]
    #[arg(long, value_parser = choices::of::<Tab>())]
    pub screen: Option<Tab>,
    /// Open the Workers screen on one of its six examples of a prefetching fault beside its fix
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(1..=EXAMPLES.len() as u64))]
    example: Option<usize>,
    /// The strategy that the Page screen opens with
    #[arg(long, default_value = Strategy::initial().name, value_parser = choices::strategy())]
    strategy: &'static Strategy,
    /// The two to four strategies that the Race screen opens with [default: forward, --strategy and simd]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::strategy())]
    #[arg(hide_possible_values = true)]
    strategies: Vec<&'static Strategy>,
    #[command(flatten)]
    plan: PlanOptions,
    /// The kind of scan that the Workers and Bench screens open with [default: bitmap on Workers, seq on
    /// Bench]. Workers shows how a sequential scan is divided into chunks, or its reads if you also give
    /// --variant, --io-method or --hits
    #[arg(long, value_parser = choices::of::<ScanKind>())]
    scan: Option<ScanKind>,
    /// How the Workers screen prefetches. Two variants are shown side by side [default: the server's, or pg16]
    #[arg(long, alias = "variants", value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = choices::of::<Variant>())]
    variant: Vec<Variant>,
    /// With --skip-fetch, the page whose recheck flag decides whether a page is advised. Give both
    /// values to see them side by side
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "prefetched")]
    #[arg(value_parser = choices::of::<RecheckFlag>())]
    recheck_flag: Vec<RecheckFlag>,
    /// The folder in which the Bench screen keeps its generated tables [default: pgscanviz in your cache folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Mark what has changed since this earlier trace or heap file of the same table
    #[arg(long, value_name = "FILE", conflicts_with_all = ["captured", "server", "sql"])]
    pub since: Option<PathBuf>,
    /// Snapshot A of the Rows screen, as pg_current_snapshot() prints it [default: that of the earlier
    /// stage, or one from before the page's first update or delete]
    #[arg(long, value_name = "XMIN:XMAX:XIP")]
    pub compare_snapshot: Option<Snapshot>,
    /// Open the bundled captures of two real servers, PostgreSQL 16 and 18
    #[arg(long, conflicts_with_all = ["source", "sample", "dsn", "table", "db", "blocks", "server", "sql", "set", "select", "filter"])]
    pub captured: bool,
    #[command(flatten)]
    pub servers: ServerOptions,
    #[command(flatten)]
    pub source: SourceOptions,
    #[command(flatten)]
    pub verify: VerifyOption,
    #[command(flatten)]
    pub query: QueryOptions,
    #[command(flatten)]
    pub workers: WorkerOptions,
    #[command(flatten)]
    reads: ReadOptions,
    #[command(flatten)]
    work_mem: WorkMemOption,
    #[command(flatten)]
    bitmap: BitmapOptions,
    #[command(flatten)]
    pub placed: PlacedOptions,
}

impl ScreenOptions {
    pub fn start(&self) -> Result<Start> {
        let (query, placed) = (self.query.clone(), self.placed.clone());
        let options = InputOptions {
            query,
            placed,
            verifies: self.verify.is_on(),
            skip_fetch: self.bitmap.skip_fetch,
            indexes: self.bitmap.indexes(),
        };
        // Wrong options are refused before a fetch, which may be long.
        self.lanes().and(self.sides(Settings::default()))?;
        let mut start = if self.servers.is_given() {
            self.on_servers(&options)?
        } else if self.captured {
            let trace = bundled_captures()?;
            let mut start = self.on(ScanInput::clone(&trace.table), None)?;
            start.add_captures(&trace, Some(start.setup.tab));
            start
        } else {
            let (input, catalog) = input::open(&self.source, options)?;
            self.on(input, catalog)?
        };
        if let Some(path) = &self.since {
            let earlier = self.earlier_stage(path, &start.input.context.source);
            start.setup.earlier =
                Some(earlier.with_context(|| format!("--since {}", shown(path)))?);
        }
        if !self.strategies.is_empty() {
            start.setup.lanes.clone_from(&self.strategies);
        }
        start.setup.lanes.truncate(LANES.end() - start.setup.steppers.len());
        Ok(start)
    }

    pub fn is_since_standard_input(&self) -> bool {
        self.since.as_ref().is_some_and(|path| self.source.with_path(path).is_standard_input())
    }

    /// Takes the options' paths as relative to `folder`.
    pub fn resolve_in(&mut self, folder: &Path) {
        self.source.resolve_in(folder);
        self.since.iter_mut().for_each(|path| *path = folder.join(&path));
    }

    fn earlier_stage(&self, path: &Path, later: &Source) -> Result<Arc<ScanInput>> {
        let earlier = self.source.with_path(path).open()?;
        ensure!(
            earlier.relation.geometry() == later.relation.geometry(),
            "its pages have another size; name an earlier copy of the same table"
        );
        Ok(Arc::new(ScanInput::counting(earlier)?))
    }

    /// The number of real servers that have lanes of their own in a race, at most.
    fn server_lanes(&self) -> usize {
        if self.captured { MAX_SERVERS } else { self.servers.server.len() }
    }

    fn on_servers(&self, options: &InputOptions) -> Result<Start> {
        if self.servers.server.len() > MAX_SERVERS {
            bail_usage!(
                "the screens show at most {MAX_SERVERS} servers; `bench server` times more"
            );
        } else if self.source.has_pages_of_its_own()
            || self.query.is_given()
            || !options.indexes.is_empty()
        {
            bail_usage!(
                "a real server scans what --sql says; leave out SOURCE, --sample, --blocks, --select, --where and --indexes"
            );
        } else if self.workers.are_of_model() || self.reads.hits.is_some() {
            bail_usage!(
                "--workers, --eic, --io-method, --hits and --schedule-seed are for our own scans; give a real \
                 server its settings with --set, as in --set effective_io_concurrency=8"
            );
        }
        let (servers, references): (Vec<_>, Vec<_>) =
            self.servers.open(&self.source.target(self.workers.cache))?.into_iter().unzip();
        let table =
            with_progress_bar("opening the table", 0, |progress| servers[0].table(progress))?;
        let can_step = table.as_ref().is_some_and(|(_, can_step)| *can_step);
        let mut start = self
            .on(table.map_or_else(input::no_table, |(source, _)| options.input(source))?, None)?;
        start.setup.add_servers(if can_step { references.clone() } else { Vec::new() }, references);
        start.setup.tab =
            self.screen.unwrap_or(if can_step { start.setup.tab } else { Tab::Workers });
        Ok(start)
    }

    fn on(&self, input: ScanInput, catalog: Option<Catalog>) -> Result<Start> {
        let default_tab = match self.example {
            Some(_) => Tab::Workers,
            None if self.source.is_planets() => Tab::Rows,
            None => Tab::Page,
        };
        let setup = Setup {
            tab: self.screen.unwrap_or(default_tab),
            plans: self.plan.plans(&Vec::from_iter(STRATEGIES)),
            strategy: self.strategy,
            page: None,
            welcomes: false,
            bitmap: self.bitmap_setup(&input.context.source)?,
            steppers: Vec::new(),
            lanes: self.lanes()?,
            scan: self.scan.filter(|_| !self.reads_sequentially()),
            grid: (TableCache::new(self.dir.as_deref()))
                .map(|table_cache| {
                    Grid::with_defaults(Tables::Generated(table_cache), DEFAULT_ROWS)
                })
                .map(|grid| (grid.missing_bytes(), grid))
                .map_err(|error| error.to_string()),
            cores: host::cores(),
            large: Table::large(freund::default_rows()),
            huge_pages: self.placed.machine.asks_for_huge_pages(),
            catalog,
            example: self.example.map(|number| number - 1),
            saved: Vec::new(),
            earlier: None,
            compared_snapshot: self.compare_snapshot.clone(),
            presents: false,
        };
        Ok(Start { input, setup })
    }

    fn lanes(&self) -> Result<Vec<&'static Strategy>, UsageError> {
        match self.strategies.len() {
            0 => Ok(Strategy::default_lanes(self.strategy)),
            count if LANES.contains(&(count + self.server_lanes())) => Ok(self.strategies.clone()),
            _ => bail_usage!(
                "a race has two to four --strategies, counting any servers; `bench seq` takes more"
            ),
        }
    }

    fn reads_sequentially(&self) -> bool {
        let is_of_reads = !self.variant.is_empty()
            || self.workers.io_method.is_some()
            || self.reads.hits.is_some();
        self.scan == Some(ScanKind::Seq) && is_of_reads
    }

    fn bitmap_setup(&self, source: &Source) -> Result<BitmapSetup, UsageError> {
        let is_sequential = self.reads_sequentially();
        let variant = if is_sequential { Variant::STREAM18 } else { Variant::PG16 };
        let mut default = defaults_on(
            source,
            Settings { variant, is_sequential, workers: 4, eic: 8, ..Settings::default() },
        );
        // A sample or a trace lies in memory, where advice would have no wait to hide.
        if matches!(source.origin, Origin::Sample | Origin::Trace(_))
            && self.workers.cache.is_none_or(|cache| cache == Cache::Warm)
            || !os::TAKES_ADVICE
        {
            default.read_delay = SIMULATED_READ_DELAY;
        }
        let (work_mem, sides) = (self.work_mem.on(source), self.sides(default)?);
        Ok(BitmapSetup { table: BitmapTable::Own, work_mem, sides })
    }

    fn sides(&self, default: Settings) -> Result<Vec<Settings>, UsageError> {
        let default = Settings { skip_fetch: self.bitmap.skip_fetch, ..default };
        let variants = self.workers.apply(&self.variant, &self.reads, default)?;
        let count = variants.len().max(self.recheck_flag.len());
        if variants[0].workers > MAX_TRACED_WORKERS {
            bail_usage!(
                "the Workers screen shows at most {MAX_TRACED_WORKERS} workers; the scan and bitmap commands run more"
            );
        } else if count > 2 {
            bail_usage!("the Workers screen has two sides; `bench bitmap` takes more");
        }
        let sides = variants.iter().cycle().zip(self.recheck_flag.iter().cycle()).take(count);
        Ok(sides.map(|(&settings, &recheck_flag)| Settings { recheck_flag, ..settings }).collect())
    }
}
