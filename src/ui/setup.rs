//! How the screens open: as the command line says, or on the runs of a trace.

use std::sync::Arc;

use itertools::Itertools;

use crate::bench::bitmap::Grid;
use crate::bench::cache::Detail;
use crate::capture::ScanKind;
use crate::machine::cpu::CacheLine;
use crate::machine::lanes::Kernel;
use crate::mvcc::Snapshot;
use crate::run::{
    BitmapTable, CacheSpec, Captures, Catalog, NOT_TIMED, RunSpec, SeqBenchSpec, SeqSpec, ServerRef,
};
use crate::scan::ScanInput;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{SIMULATED_READ_DELAY, Settings};
use crate::scan::seq::{Plan, STRATEGIES, Strategy};
use crate::source::table::Table;
use crate::trace_file::Trace;
use crate::ui::Tab;
use crate::ui::widgets::changes::Baseline;

/// How many strategies can race.
pub const LANES: std::ops::RangeInclusive<usize> = 2..=4;
/// How many servers the screens show at once, as Workers has two sides.
pub const MAX_SERVERS: usize = 2;
/// The rows of a seeded run's generated table, which are enough for chunks of four blocks.
const SEEDED_LARGE_ROWS: u64 = 1_500_000;

/// All that the screens open on.
#[derive(Clone)]
pub struct Start {
    pub input: ScanInput,
    pub setup: Setup,
}

#[derive(Clone)]
pub struct Setup {
    pub tab: Tab,
    /// A plan for each strategy, in the order of [`STRATEGIES`].
    pub plans: Vec<Plan>,
    pub strategy: &'static Strategy,
    /// The index of the page that Page and Race open on. By default they pick a varied one.
    pub page: Option<usize>,
    /// Whether Page opens playing. One of our strategies then has words for a newcomer.
    pub welcomes: bool,
    /// The servers whose page steps are shown. Page opens on the first, and each has a lane.
    pub steppers: Vec<ServerRef>,
    /// The strategies that race after those, as many as [`LANES`] allows.
    pub lanes: Vec<&'static Strategy>,
    /// The scan on Workers and Bench. By default Workers has a bitmap scan, and Bench sequential.
    pub scan: Option<ScanKind>,
    pub bitmap: BitmapSetup,
    /// The bytes that the grid's tables would add to the disk, and the grid; or why there is none.
    pub grid: Result<(u64, Grid), String>,
    pub cores: Option<usize>,
    /// What the screens generate when they need a table that outgrows the CPU's cache.
    pub large: Table,
    pub huge_pages: bool,
    /// The tables to choose from. With no current table, the list opens over an empty stand-in.
    pub catalog: Option<Catalog>,
    /// The example that the Workers screen opens on, counted from 0.
    pub example: Option<usize>,
    /// The specs of a trace's runs, so that the screens ask for just those.
    pub saved: Vec<RunSpec>,
    /// An earlier stage of the table. The changes since then are marked.
    pub earlier: Option<Arc<ScanInput>>,
    /// Snapshot A of the Rows screen, if it was chosen.
    pub compared_snapshot: Option<Snapshot>,
    /// Whether the screens open in presenter mode.
    pub presents: bool,
}

/// What the Workers screen runs: a table, and one or two sets of settings.
#[derive(Clone)]
pub struct BitmapSetup {
    pub table: BitmapTable,
    pub work_mem: WorkMem,
    /// One or two sides, which differ only in the variant, its `io_method` and the recheck flag.
    pub sides: Vec<Settings>,
}

impl Setup {
    /// Adds servers whose pages are stepped, and servers whose runs are traced, up to two of each.
    pub fn add_servers(&mut self, steppers: Vec<ServerRef>, mut traced: Vec<ServerRef>) {
        self.steppers.extend(steppers);
        if let BitmapTable::Captured(earlier) = &self.bitmap.table {
            traced.splice(..0, earlier.iter().cloned());
        }
        for servers in [&mut self.steppers, &mut traced] {
            servers.truncate(MAX_SERVERS);
            ServerRef::tell_apart(servers);
        }
        // One build races our version of the page step that has stood since PostgreSQL 16.
        match self.steppers.len() {
            0 => {}
            1 => self.lanes = vec![&STRATEGIES[0]],
            _ => self.lanes.clear(),
        }
        if !traced.is_empty() {
            self.bitmap.table = BitmapTable::Captured(traced);
        }
    }

    pub(super) fn baseline(&self) -> Option<Baseline> {
        self.earlier.clone().map(|input| Baseline { input, is_earlier_fetch: true })
    }

    pub fn has_captured_runs(&self) -> bool {
        matches!(self.bitmap.table, BitmapTable::Captured(_))
    }

    /// The saved comparison of strategies, if it belongs on this tab.
    pub fn saved_benchmark(&self, tab: Tab) -> Option<&SeqBenchSpec> {
        self.saved.iter().find_map(RunSpec::try_as_seq_bench_ref).filter(|it| tab_of(it) == tab)
    }
}

fn is_known(plan: &Plan) -> bool {
    Strategy::named(plan.strategy.name).is_some()
}

/// The tab for a saved benchmark. Race cannot show two plans that differ only in distance.
fn tab_of(SeqBenchSpec { plans, method, .. }: &SeqBenchSpec) -> Tab {
    let are_distinct = plans.iter().map(|plan| plan.strategy.name).all_unique();
    let fits_lanes = LANES.contains(&plans.len()) && are_distinct && plans.iter().all(is_known);
    if fits_lanes && !method.measures_waits { Tab::Race } else { Tab::Bench }
}

impl Start {
    /// Opens on the tab that is `asked` for, or else on that of the trace's latest run.
    pub fn of_trace(trace: &Trace, asked: Option<Tab>) -> Self {
        let saved = Vec::from_iter(trace.runs.iter().map(|run| run.spec.clone()));
        let sides = Vec::from_iter(saved.iter().filter_map(RunSpec::try_as_bitmap_ref));
        let seq = saved.iter().find_map(RunSpec::try_as_seq_ref);
        let bench = saved.iter().find_map(RunSpec::try_as_seq_bench_ref);
        let grid = saved.iter().find_map(RunSpec::try_as_bitmap_bench_ref);
        let timed = saved.iter().filter_map(RunSpec::try_as_strategy_times_ref).flatten();
        let raced = bench.filter(|it| tab_of(it) == Tab::Race).map(|it| &it.plans);
        let scanned = seq.map(|it| it.plan).filter(is_known);
        let maps = || saved.iter().filter_map(RunSpec::try_as_cache_ref).rev();
        // A full map is one that the Page screen showed, and the others are Race's.
        let is_full = |spec: &&CacheSpec| spec.plans.iter().any(|it| it.1 == Detail::Checkpoints);
        let map = maps().find(is_full).or(maps().next());
        let mapped = map.and_then(|it| it.plans.first()).map(|it| it.0).filter(is_known);
        let mut plans = Vec::from_iter(STRATEGIES.iter().map(Plan::from));
        let used = timed.chain(&mapped).chain(&scanned).chain(raced.into_iter().flatten());
        for &plan in used.filter(|it| is_known(it)) {
            plans[plan.strategy.position()] = plan;
        }
        let strategy = scanned.or(mapped).map_or(trace.strategy, |plan| plan.strategy);
        let latest =
            saved.iter().rfind(|it| !matches!(it, RunSpec::StrategyTimes(_) | RunSpec::Cache(_)));
        let tab = asked.unwrap_or(match latest {
            Some(RunSpec::Bitmap(_) | RunSpec::Seq(SeqSpec { workers: 1.., .. })) => Tab::Workers,
            Some(RunSpec::SeqBench(spec)) => tab_of(spec),
            Some(RunSpec::BitmapBench(_)) => Tab::Bench,
            _ => Tab::Page,
        });
        let scan = match (tab, latest) {
            (Tab::Bench, Some(RunSpec::BitmapBench(_))) => Some(ScanKind::Bitmap),
            (Tab::Bench, _) => grid.filter(|_| bench.is_none()).map(|_| ScanKind::Bitmap),
            (_, Some(RunSpec::Seq(_))) => Some(ScanKind::Seq),
            _ => seq.filter(|_| sides.is_empty()).map(|_| ScanKind::Seq),
        };
        let generated = [bench.and_then(|it| it.generated), seq.and_then(|it| it.generated)];
        let settings = sides.iter().map(|side| side.settings).pad_using(1, |_| Settings::default());
        let lanes = raced.map(|plans| plans.iter().map(|plan| plan.strategy).collect());
        let work_mem = sides.first().map_or(WorkMem::DEFAULT, |side| side.work_mem);
        let setup = Setup {
            tab,
            plans,
            strategy,
            page: map.map(|it| it.index),
            welcomes: false,
            steppers: Vec::new(),
            lanes: lanes.unwrap_or_else(|| Strategy::default_lanes(strategy)),
            scan,
            bitmap: BitmapSetup { table: BitmapTable::Own, work_mem, sides: settings.collect() },
            grid: grid.map(|grid| (0, Grid::clone(grid))).ok_or("the trace holds no grid".into()),
            cores: trace.cores,
            large: Table::large(generated.iter().flatten().map(|it| it.rows).max().unwrap_or(1)),
            huge_pages: true,
            catalog: None,
            example: None,
            saved,
            earlier: None,
            compared_snapshot: None,
            presents: false,
        };
        let mut start = Self { input: ScanInput::clone(&trace.table), setup };
        start.add_captures(trace, asked);
        start
    }

    /// Adds the servers of a trace's captures, and opens on the latest unless a tab is `asked` for.
    pub fn add_captures(&mut self, trace: &Trace, asked: Option<Tab>) {
        let specs =
            Vec::from_iter(trace.runs.iter().filter_map(|run| run.spec.try_as_capture_ref()));
        let Some(latest) = specs.last() else { return };
        let servers = |is_of_page: bool| {
            let servers =
                specs.iter().filter(|it| it.block.is_some() == is_of_page).map(|it| &it.server);
            let servers = servers.unique_by(|it| it.number).sorted_by_key(|it| it.number);
            Vec::from_iter(servers.map(|it| ServerRef {
                captures: Captures::Saved(trace.runs.clone()),
                ..it.clone()
            }))
        };
        let (setup, relation) = (&mut self.setup, &self.input.context.source.relation);
        if setup.steppers.is_empty() {
            setup.page =
                specs.iter().rev().find_map(|it| relation.index_of(it.block?)).or(setup.page);
        }
        setup.add_servers(servers(true), servers(false));
        setup.tab = asked.unwrap_or(if latest.block.is_some() { Tab::Page } else { Tab::Workers });
    }

    pub fn all_seeded(starts: &[Option<Self>]) -> Vec<Option<Self>> {
        starts.iter().map(|start| start.clone().map(Self::seeded)).collect()
    }

    /// Leaves out all that depends on the machine, or on its threads' timing.
    pub fn seeded(mut self) -> Self {
        self.input.context.kernel = Kernel::Portable;
        self.input.context.cache_line = CacheLine::Standard;
        for side in self.setup.bitmap.sides.iter_mut().filter(|side| side.schedule_seed.is_none()) {
            side.schedule_seed = Some(1);
            if side.read_delay.is_zero() {
                side.read_delay = SIMULATED_READ_DELAY;
            }
        }
        (self.setup.cores, self.setup.large) = (None, Table::large(SEEDED_LARGE_ROWS));
        self.setup.grid = Err(NOT_TIMED.into());
        self
    }
}
