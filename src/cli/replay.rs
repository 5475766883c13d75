//! `pgscanviz replay`: a saved trace, on the screens that showed it live.

use std::path::PathBuf;

use anyhow::Result;

use super::live::{self, LiveOptions};
use super::output::print;
use super::{Status, choices};
use crate::lesson::App;
use crate::run::Executor;
use crate::trace_file::{self, Trace};
use crate::ui::{Start, Tab, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// A file that --save-trace wrote
    trace: PathBuf,
    /// The screen to open on [default: the one that shows the trace's latest run]
    #[arg(long, value_parser = choices::of::<Tab>())]
    screen: Option<Tab>,
    /// A second trace of a real server, whose captures are shown beside the first's
    #[arg(long, value_name = "TRACE", conflicts_with = "about")]
    beside: Option<PathBuf>,
    /// Only print where the trace was made and what it holds
    #[arg(long)]
    about: bool,
    #[command(flatten)]
    live: LiveOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let trace = trace_file::read(&args.trace)?;
    if args.about {
        print(&(trace.about() + "\n"))?;
        return Ok(Status::Done);
    }
    let mut start = Start::of_trace(&trace, args.screen);
    if let Some(other) = args.beside.as_deref().map(trace_file::read).transpose()? {
        let has_capture =
            |trace: &Trace| trace.runs.iter().any(|run| run.spec.try_as_capture_ref().is_some());
        if !has_capture(&trace) || !has_capture(&other) {
            bail_usage!(
                "--beside compares two traces of real servers; make each with `pgscanviz capture --save-trace`"
            );
        }
        start.add_captures(&other, args.screen);
    }
    live::require_terminal(false)?;
    let Start { input, setup } = start;
    let mut app = App::new(Ui::new(input, &setup));
    app.notice = Some(Ok(credit(&trace)));
    args.live.show(app, Executor::new(trace), || Ok(()))
}

/// Names the machine that the trace's figures come from.
pub fn credit(trace: &Trace) -> String {
    format!("Saved on {}", trace.machine)
}
