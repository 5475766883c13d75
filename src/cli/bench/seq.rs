//! `pgscanviz bench seq`.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::table_cache::TableCacheOptions;
use super::{Format, FormatOption, command_line, distinct, print_document, warn_of_scan};
use crate::bench::seq::data::Data;
use crate::bench::seq::{
    BenchSetup, DEFAULT_TIME_LIMIT, Design, Experiment, Method, Results, freund, prose,
};
use crate::bench::stats::{DEFAULT_ROUNDS, MAX_ROUNDS, MIN_ROUNDS};
use crate::cli::execute::execute;
use crate::cli::options::{MachineOptions, PlanOptions, QueryOptions, VerifyOption};
use crate::cli::output::{print_csv, print_json, warn, warnings_so_far};
use crate::cli::progress_bar::with_progress_bar;
use crate::cli::source::SourceOptions;
use crate::cli::tracing::{PrivacyOption, TraceOptions};
use crate::cli::values::Sweep;
use crate::cli::{Status, UsageError, choices, values};
use crate::machine::numa::Policy;
use crate::progress::Cancelled;
use crate::query::Select;
use crate::run::{RunSpec, SeqBenchSpec};
use crate::scan::ScanInput;
use crate::scan::seq::{Plan, STRATEGIES, Strategy};
use crate::source::Placement;
use crate::source::table::{self, Table};

/// What `--sweep` compares when no strategies are named: the baseline, and the untried idea.
const SWEPT_BY_DEFAULT: [&str; 2] = ["forward", "early-prefetch"];

/// The rows of a generated table that a trace keeps for its Page screen.
const ROWS_TO_SHOW: u64 = 3000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Hints {
    /// Set the hint bits in the private copy of the table, as a server's first scan would
    Set,
    /// Leave the hint bits as they are, to time a first scan. The generated table then has none
    AsStored,
}

#[derive(clap::Args)]
pub struct Args {
    /// The strategies to time, with commas between them. Each is compared with the first [default:
    /// all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::strategy())]
    strategies: Vec<&'static Strategy>,
    /// Time several prefetch distances, and plot the results. Write distance=0..64,
    /// distance=0..64:8 for every eighth, or distance=1,2,4
    #[arg(long, value_name = "SWEEP", conflicts_with = "distance")]
    sweep: Option<Sweep>,
    #[command(flatten)]
    plan: PlanOptions,
    /// How many times each strategy is timed [default: 21; on the default table, fewer if they
    /// would take over 45 s]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(MIN_ROUNDS as u64..=MAX_ROUNDS as u64))]
    rounds: Option<usize>,
    /// The number of rows in the generated table [default: 5,000,000, or enough for six times the
    /// CPU's last-level cache if that is more]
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
    machine: MachineOptions,
    /// Where the pages lie in memory while they are scanned. Give a list to compare several
    /// placements
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "in-order")]
    #[arg(value_parser = choices::of::<Placement>())]
    placement: Vec<Placement>,
    /// The NUMA policies under which private copies of the table are made [default: for Freund's
    /// benchmark, local,remote,interleave, or only local on a machine with one node]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = choices::of::<Policy>())]
    memory: Vec<Policy>,
    /// The CPU to pin the scan to [default: the CPU that the program starts on]
    #[arg(long, value_name = "N", value_parser = values::number::<usize>(0..=u16::MAX.into()))]
    cpu: Option<usize>,
    /// What to do about the tuples' hint bits before timing
    #[arg(long, default_value = "set", value_parser = choices::of::<Hints>())]
    hints: Hints,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

pub fn run(args: Args) -> Result<Status> {
    args.table_cache.around(args.rows.is_some() || args.source.is_named(), || measure(&args))
}

fn measure(args: &Args) -> Result<Status> {
    args.trace.check(&args.source)?;
    let experiment = Arc::new(args.experiment()?);
    experiment.early_warnings().iter().for_each(warn);
    let Experiment { context, queries, plans, design, setup, .. } = &*experiment;
    let mut input = Arc::new(ScanInput { context: context.clone(), query: queries[0].clone() });
    let rows = (!args.source.is_named()).then(|| args.rows.unwrap_or_else(freund::default_rows));
    let spec = RunSpec::SeqBench(SeqBenchSpec {
        plans: plans.clone(),
        method: setup.method.clone(),
        design: *design,
        generated: rows.map(Table::large),
        experiment: Some(Arc::clone(&experiment)),
    });
    let run = with_progress_bar("timing", 0, |progress| execute(&input, spec, progress))?;
    let results = run.summary.try_as_seq_bench_ref().expect("a summary is of its spec's kind");
    if let Some(rows) = rows.filter(|_| args.trace.is_asked_for()) {
        // The experiment's own pages may be blank until they are laid out.
        Arc::make_mut(&mut input).context.source =
            Table::large(rows.min(ROWS_TO_SHOW)).in_memory()?;
    }
    args.trace.save_one(&input, &run, &args.privacy)?;
    results.warnings().iter().for_each(warn);
    let status = results.outcome.as_ref().map_or(Ok(Status::Done), |it| warn_of_scan(context, it));
    report(args.output.format, &experiment, results)?;
    let status = status?;
    if results.is_interrupted { Err(Cancelled.into()) } else { Ok(status) }
}

impl Args {
    /// Builds the experiment, and refuses whatever is wrong with it before any table is written.
    fn experiment(&self) -> Result<Experiment> {
        let plans = self.plans()?;
        let named = self.source.open_if_named()?;
        let has_query = self.query.select.is_some() || self.query.filter.is_some();
        let design = match (&self.sweep, &named) {
            (Some(_), _) => Design::Sweep,
            (None, None) if !has_query => Design::Original,
            _ => Design::Other,
        };
        let rows = self.rows.unwrap_or_else(freund::default_rows);
        let bytes =
            named.as_ref().map_or(Table::large(rows).bytes(), |source| source.relation.bytes());
        let setup = BenchSetup::prepare(self.method(design)?, bytes)?;

        let is_first_scan = named.is_none()
            && self.hints == Hints::AsStored
            && !self.placement.contains(&Placement::File);
        let generated = is_first_scan.then_some(Table { kind: table::Kind::LargeUnhinted, rows });
        let default = match (&named, design) {
            (None, Design::Sweep) => "sum(a)".parse()?,
            _ => Select::default(),
        };
        if named.is_none() {
            // A mistake in the query shows on a table of no rows too.
            self.query.query(&self.query.context(Table::large(1).blank()?)?, default.clone())?;
        }
        let source = match (named, generated) {
            (Some(source), _) => source,
            (None, Some(table)) => table.blank()?,
            (None, None) => self.table_cache.open(&Table::large(rows))?,
        };
        super::require_pages(&source)?;
        let context = self.machine.on_cpu(self.verify.apply(self.query.context(source)?));
        let queries = match design {
            Design::Original => freund::queries(&context.source.columns)?,
            _ => vec![self.query.query(&context, default)?],
        };
        Ok(Experiment { context, generated, queries, plans, design, setup })
    }

    fn plans(&self) -> Result<Vec<Plan>, UsageError> {
        let strategies: Vec<&'static Strategy> = match (&self.strategies[..], &self.sweep) {
            ([], None) => STRATEGIES.iter().collect(),
            ([], Some(_)) => SWEPT_BY_DEFAULT.into_iter().filter_map(Strategy::named).collect(),
            (named, _) => named.into(),
        };
        let plans = self.plan.plans(&strategies);
        let Some(Sweep(distances)) = &self.sweep else { return Ok(plans) };
        if plans.iter().all(|plan| plan.distance.is_none()) {
            let names = choices::strategies_with_a_distance();
            bail_usage!("--sweep needs a strategy that has a distance: {names}");
        }
        let swept =
            plans.iter().flat_map(|plan| distances.iter().map(|&d| plan.at_distance(Some(d))));
        Ok(swept.unique_by(|plan| plan.label()).collect())
    }

    fn method(&self, design: Design) -> Result<Method, UsageError> {
        let has_file = self.placement.contains(&Placement::File);
        if has_file && self.memory.iter().any(|&policy| policy != Policy::Default) {
            bail_usage!("--memory places a private copy; use --placement in-order or shuffled");
        }
        let policies = match &self.memory[..] {
            [] if design == Design::Original && !has_file => None,
            [] => Some(vec![Policy::Default]),
            named => Some(distinct(named)),
        };
        let is_default_size =
            self.rounds.is_none() && self.rows.is_none() && !self.source.is_named();
        Ok(Method {
            placements: distinct(&self.placement),
            policies,
            huge_pages: self.machine.asks_for_huge_pages(),
            sets_hints: self.hints == Hints::Set,
            rounds: self.rounds.unwrap_or(DEFAULT_ROUNDS),
            time_limit: is_default_size.then_some(DEFAULT_TIME_LIMIT),
            cpu: self.cpu,
            measures_waits: true,
        })
    }
}

fn report(format: Format, experiment: &Experiment, results: &Results) -> Result<()> {
    let command = &command_line();
    let data = Data { experiment, results, command };
    match format {
        Format::Json => print_json(&data.json(&warnings_so_far())),
        Format::Csv => print_csv(data.csv()),
        _ => print_document(format, prose::report(experiment, results, command, format.style())),
    }
}
