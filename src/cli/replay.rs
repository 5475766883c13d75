//! `pgscanviz replay`: a saved trace, on the screens that showed it live.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::live::{self, LiveOptions};
use super::output::print;
use super::{Status, choices};
use crate::lesson::Stage;
use crate::saved::{self, Replay};
use crate::ui::{Screen, Ui};
use crate::work::Start;

#[derive(clap::Args)]
pub struct Args {
    /// A file that --save-trace wrote
    trace: PathBuf,
    /// The screen to open on [default: that of the latest run]
    #[arg(long, value_parser = choices::of::<Screen>())]
    screen: Option<Screen>,
    /// Only print where it was made, and what it holds
    #[arg(long)]
    about: bool,
    #[command(flatten)]
    live: LiveOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let replay = saved::read(&args.trace)?;
    if args.about {
        print(&(replay.about() + "\n"))?;
        return Ok(Status::Done);
    }
    live::require_terminal(false)?;
    let Start { scene, setup } = replay.start(args.screen);
    let mut stage = Stage::new(Ui::new(scene, &setup));
    stage.notice = Some(Ok(credit(&replay)));
    args.live.show(stage, Arc::new(replay), || Ok(()))
}

/// Whose figures these are.
pub fn credit(replay: &Replay) -> String {
    format!("Saved on {}", replay.trace.machine)
}
