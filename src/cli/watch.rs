//! `pgscanviz` with no command: the visualizer.

use std::sync::Arc;

use anyhow::Result;

use super::live::LiveOptions;
use super::screen_options::ScreenOptions;
use super::script::Script;
use super::tracing::TraceOptions;
use super::{Status, lesson_open, live};
use crate::capture::require_platform;
use crate::lesson::{App, Player};
use crate::run::{Executor, ThisMachine};
use crate::trace_file::WithBundledMaps;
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

/// What a newcomer sees first: PostgreSQL's own order, on a table in which every row is visible.
fn welcome() -> Result<ScreenOptions> {
    let words = "--sample large --strategy forward --strategies forward,reverse,simd";
    let words = Vec::from_iter(words.split(' ').map(String::from));
    Ok(lesson_open::parse(&words).map_err(anyhow::Error::msg)?.screens)
}

pub fn run(args: Args) -> Result<Status> {
    args.trace.check(&args.screens.source)?;
    let has_no_arguments = std::env::args_os().len() == 1;
    let screens = if has_no_arguments { &welcome()? } else { &args.screens };
    if screens.servers.is_given() {
        // Loading a cluster takes a while, so it is not done in vain.
        require_platform().and_then(|()| screens.servers.builds())?;
        live::require_terminal(false)?;
    }
    let Start { input, mut setup } = screens.start()?;
    setup.welcomes = has_no_arguments || !setup.steppers.is_empty();
    live::require_terminal(args.screens.source.is_standard_input())?;
    let mut executor = Executor::new(WithBundledMaps(ThisMachine));
    if args.trace.is_asked_for() {
        executor = executor.with_history(Arc::new(input.clone()));
    }
    let mut app = App::new(Ui::new(input, &setup));
    if has_no_arguments {
        let script = Script::find("1".as_ref())?;
        let lesson = script.parse()?;
        let starts = script.starts(&lesson, &args.screens, &mut args.live.look.clone())?;
        app = app.offering(Player::new(lesson, starts));
        app.course = script.course(&args.screens, &args.live.look);
    }
    args.live.show(app, executor.clone(), || {
        let Some((table, runs)) = executor.history().map(|it| it.clone()) else { return Ok(()) };
        args.trace.save(table, runs, setup.strategy, &args.live.privacy)
    })
}
