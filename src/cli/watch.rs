//! `pgscanviz` with no command: the visualizer.

use std::sync::Arc;

use anyhow::Result;

use super::live::LiveOptions;
use super::screen_options::ScreenOptions;
use super::tracing::TraceOptions;
use super::{Status, live};
use crate::lesson::Stage;
use crate::ui::Ui;
use crate::work::{Measuring, SharedRunner, Start};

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
    let Start { scene, setup } = args.screens.start()?;
    live::require_terminal(args.screens.source.is_standard_input())?;
    let keeper = args.trace.keeper(&scene, args.live.privacy.discretion()).map(Arc::new);
    let runner = keeper.clone().map_or(Arc::new(Measuring) as SharedRunner, |keeper| keeper);
    let save = || keeper.iter().try_for_each(|keeper| args.trace.save(keeper, setup.strategy));
    args.live.show(Stage::new(Ui::new(scene, &setup)), runner, save)
}
