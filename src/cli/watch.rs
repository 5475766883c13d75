//! `pgscanviz` with no command: the visualizer.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;

use super::options::{PlacedOptions, PlanOptions, QueryOptions, SourceOptions, WorkerOptions};
use super::{Status, UsageError, values};
use crate::app;
use crate::bench::seq::message;
use crate::query::Select;
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::source::samples::SAMPLES;
use crate::source::table::Table;
use crate::ui::{LANES, MAX_WORKERS, ParallelScan, Scene, Screen, Setup, Ui};

/// A sample lies in the OS cache, where advice would have no wait to hide.
const SAMPLE_READ_DELAY: Duration = Duration::from_micros(500);

#[derive(clap::Args)]
pub struct Args {
    /// The screen to open on
    #[arg(long, default_value = "page", value_parser = values::choice::<Screen>())]
    screen: Screen,
    /// The strategy that the Page screen opens with
    #[arg(long, default_value = "reverse", value_parser = values::strategy())]
    strategy: &'static Strategy,
    /// The two to four that the Race screen opens with [default: forward, --strategy and simd]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::strategy())]
    #[arg(hide_possible_values = true)]
    strategies: Vec<&'static Strategy>,
    #[command(flatten)]
    plan: PlanOptions,
    /// The parallel scan that the Workers screen opens with
    #[arg(long, default_value = "bitmap", value_parser = values::choice::<ParallelScan>())]
    scan: ParallelScan,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    placed: PlacedOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let source = args.source.open_if_named()?.map_or_else(|| SAMPLES[0].open(), Ok)?;
    let settings = args.workers.settings(
        4,
        8,
        if source.is_sample { SAMPLE_READ_DELAY } else { Duration::ZERO },
    );
    if settings.workers > MAX_WORKERS {
        let problem = format!(
            "the Workers screen shows at most {MAX_WORKERS} workers; the scan and bitmap commands run more"
        );
        return Err(UsageError(problem).into());
    }
    let mut racers = args.strategies;
    if racers.is_empty() {
        racers.extend(
            ["forward", args.strategy.name, "simd"].into_iter().filter_map(Strategy::named),
        );
        racers.dedup_by_key(|strategy| strategy.name);
    } else if !LANES.contains(&racers.len()) {
        return Err(UsageError(
            "a race has two to four --strategies; `bench seq` takes more".into(),
        )
        .into());
    }
    let subject = args.query.subject(source)?;
    // A sum gives the consumer something to read; count(*) alone never touches a tuple.
    let query = args.query.query(&subject, Select::count_and_sum(&subject.source.columns))?;
    if !io::stdout().is_terminal() || !io::stdin().is_terminal() {
        let problem = "the visualizer needs a terminal; inspect, scan, bitmap and bench print text (see --help)";
        return Err(UsageError(problem.into()).into());
    }
    let subject = args.placed.apply(subject)?;
    let setup = Setup {
        screen: args.screen,
        plans: args.plan.plans(&Vec::from_iter(STRATEGIES)),
        strategy: args.strategy,
        racers,
        parallel_scan: args.scan,
        bitmap: settings,
        large: Table::large(message::default_rows()),
        huge_pages: args.placed.machine.asks_for_huge_pages(),
    };
    app::run(Ui::new(Scene { subject, query }, &setup))?;
    Ok(Status::Done)
}
