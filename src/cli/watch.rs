//! `pgscanviz` with no command: the visualizer.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;

use super::bitmap_options::{BitmapOptions, WorkerOptions};
use super::options::{PlacedOptions, PlanOptions, QueryOptions, VerifyOption};
use super::scene::{self, Recipe};
use super::source::SourceOptions;
use super::{Status, UsageError, values};
use crate::app;
use crate::bench::bitmap::{Grid, Tables, USUAL_ROWS};
use crate::bench::seq::message;
use crate::machine::host;
use crate::scan::bitmap::{Cache, RecheckFlag, STAND_IN_READ_DELAY, Settings, Variant};
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::source::shelf::Shelf;
use crate::source::table::Table;
use crate::ui::{Ground, LANES, Lineup, MAX_WORKERS, ScanKind, Screen, Setup, Ui};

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
    /// The kind of scan that Workers and Bench open with [default: bitmap on Workers, seq on Bench]
    #[arg(long, value_parser = values::choice::<ScanKind>())]
    scan: Option<ScanKind>,
    /// The bitmap scan's variant, or two to show side by side
    #[arg(
        long,
        alias = "variants",
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "pg16"
    )]
    #[arg(value_parser = values::choice::<Variant>())]
    variant: Vec<Variant>,
    /// With --skip-fetch, whose recheck flag decides whether to advise a page; or both, side by side
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "prefetched")]
    #[arg(value_parser = values::choice::<RecheckFlag>())]
    recheck_flag: Vec<RecheckFlag>,
    /// Where Bench keeps the bitmap grid's tables [default: pgscanviz in your cache folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    verify: VerifyOption,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    bitmap: BitmapOptions,
    #[command(flatten)]
    placed: PlacedOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let (query, placed) = (args.query.clone(), args.placed.clone());
    let recipe =
        Recipe { query, placed, verifies: args.verify.verify, skip_fetch: args.bitmap.skip_fetch };
    let (scene, catalog) = scene::open(&args.source, recipe)?;
    let bitmap = args.lineup(scene.subject.source.is_sample())?;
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
    // With a page on standard input, keys come from the terminal itself.
    let has_keys = io::stdin().is_terminal() || args.source.is_standard_input();
    if !io::stdout().is_terminal() || !has_keys {
        let problem = "the visualizer needs a terminal; tables, inspect, scan, bitmap and bench print text (see --help)";
        return Err(UsageError(problem.into()).into());
    }
    let setup = Setup {
        screen: args.screen,
        plans: args.plan.plans(&Vec::from_iter(STRATEGIES)),
        strategy: args.strategy,
        racers,
        scan: args.scan,
        bitmap,
        grid: (Shelf::new(args.dir.as_deref()))
            .map(|shelf| Grid::usual(Tables::Generated(shelf), USUAL_ROWS))
            .map_err(|error| error.to_string()),
        cores: host::cores(),
        large: Table::large(message::default_rows()),
        huge_pages: args.placed.machine.asks_for_huge_pages(),
        catalog,
    };
    app::run(Ui::new(scene, &setup))?;
    Ok(Status::Done)
}

impl Args {
    fn lineup(&self, is_sample: bool) -> Result<Lineup, UsageError> {
        let mut usual = Settings { workers: 4, eic: 8, ..Settings::default() };
        // A sample lies in the OS cache, where advice would have no wait to hide.
        if is_sample && self.workers.cache == Cache::Warm {
            usual.read_delay = STAND_IN_READ_DELAY;
        }
        let settings = self.workers.apply(&self.bitmap, usual);
        if settings.workers > MAX_WORKERS {
            return Err(UsageError(format!(
                "the Workers screen shows at most {MAX_WORKERS} workers; the scan and bitmap commands run more"
            )));
        }
        let count = self.variant.len().max(self.recheck_flag.len());
        if count > 2 {
            return Err(UsageError(
                "the Workers screen has two sides; `bench bitmap` takes more".into(),
            ));
        }
        let sides = self.variant.iter().cycle().zip(self.recheck_flag.iter().cycle()).take(count);
        let sides =
            sides.map(|(&variant, &recheck_flag)| Settings { variant, recheck_flag, ..settings });
        Ok(Lineup { ground: Ground::Own, work_mem: self.bitmap.work_mem, sides: sides.collect() })
    }
}
