//! `pgscanviz` with no command: the visualizer.

use std::sync::Arc;

use anyhow::Result;

use super::live::LiveOptions;
use super::screen_options::ScreenOptions;
use super::tracing::TraceOptions;
use super::{Status, live};
use crate::lesson::App;
use crate::run::{Executor, ThisMachine};
use crate::ui::{Start, Ui};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    screens: ScreenOptions,
    #[command(flatten)]
    live: LiveOptions,
    #[command(flatten)]
    trace: TraceOptions,
}

pub fn run(args: Args) -> Result<Status> {
    args.trace.check(&args.screens.source)?;
    let Start { input, setup } = args.screens.start()?;
    live::require_terminal(args.screens.source.is_standard_input())?;
    let mut executor = Executor::new(ThisMachine);
    if args.trace.is_asked_for() {
        executor = executor.with_history(Arc::new(input.clone()));
    }
    args.live.show(App::new(Ui::new(input, &setup)), executor.clone(), || {
        let Some((table, runs)) = executor.history().map(|it| it.clone()) else { return Ok(()) };
        args.trace.save(table, runs, setup.strategy, &args.live.privacy)
    })
}
