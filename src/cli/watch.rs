//! `pgscanviz` with no command: the visualizer.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;

use super::options::{PlacedOptions, QueryOptions, SourceOptions, WorkerOptions};
use super::{Status, UsageError, values};
use crate::app;
use crate::query::Select;
use crate::scan::seq::Strategy;
use crate::source::samples::SAMPLES;
use crate::ui::{MAX_WORKERS, Scene, Screen, Ui};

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
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    machine: PlacedOptions,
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
            "the Workers screen shows at most {MAX_WORKERS} workers; the bitmap command runs more"
        );
        return Err(UsageError(problem).into());
    }
    let subject = args.query.subject(source)?;
    // A sum gives the consumer something to read; count(*) alone never touches a tuple.
    let query = args.query.query(&subject, Select::count_and_sum(&subject.source.columns))?;
    if !io::stdout().is_terminal() || !io::stdin().is_terminal() {
        let problem = "the visualizer needs a terminal; inspect, scan, bitmap and bench print text (see --help)";
        return Err(UsageError(problem.into()).into());
    }
    let subject = args.machine.apply(subject)?;
    app::run(Ui::new(Scene { subject, query }, args.screen, args.strategy, settings))?;
    Ok(Status::Done)
}
