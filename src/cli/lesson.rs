//! `pgscanviz lesson`: list the lessons, or open one.

use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use super::live::{self, LiveOptions};
use super::output::{print, warn};
use super::screen_options::ScreenOptions;
use super::script::Script;
use crate::lesson::{self, App, EMBEDDED, Player};
use crate::run::{Executor, ThisMachine};
use crate::text::{aligned_columns, counted, printable};
use crate::trace_file::WithBundledMaps;
use crate::ui::figure_groups;

#[derive(clap::Args)]
pub struct Args {
    /// A lesson's name or number, or your own file [default: list the lessons]
    #[arg(value_name = "NAME|FILE")]
    lesson: Option<PathBuf>,
    /// Print its text, to start your own from
    #[arg(long, requires = "lesson", conflicts_with = "check")]
    print: bool,
    /// Only play it through unseen, and report its first mistake
    #[arg(long, requires = "lesson")]
    check: bool,
    /// List the figures that a caption can quote
    #[arg(long, conflicts_with = "lesson")]
    figures: bool,
    #[command(flatten)]
    screens: ScreenOptions,
    #[command(flatten)]
    live: LiveOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let Some(typed) = &args.lesson else {
        return print(&if args.figures { figures() } else { list()? }).map(|()| Status::Done);
    };
    let script = Script::find(typed)?;
    if args.print {
        let lines = Vec::from_iter(script.text.lines().map(printable));
        return print(&(lines.join("\n") + "\n")).map(|()| Status::Done);
    }
    let lesson = script.parse()?;
    let starts = script.starts(&lesson, &args.screens)?;
    let reasons = match args.check || !script.is_embedded() {
        true => script.dry_run_untimed(&lesson, &starts)?,
        false => Vec::new(),
    };
    if args.check {
        reasons.iter().for_each(warn);
        let steps = counted(lesson.steps.len() as u64, "step");
        let verdict = match reasons.first() {
            None => format!("No mistake was found in its {steps}.\n"),
            Some(reason) => format!(
                "No mistake was found in its {steps}, but its results are not exact, and show as n/a: {}.\n",
                printable(&reason.cause)
            ),
        };
        return print(&verdict).map(|()| Status::Done);
    }
    live::require_terminal(args.screens.source.is_standard_input())?;
    args.live.show(
        App::of_lesson(Player::new(lesson, starts)),
        Executor::new(WithBundledMaps(ThisMachine)),
        || Ok(()),
    )
}

fn list() -> Result<String> {
    let mut rows = Vec::new();
    for (number, embedded) in (1..).zip(&EMBEDDED) {
        rows.push(vec![
            format!("{number:>2}"),
            embedded.name.into(),
            lesson::parse(embedded.text)?.title,
        ]);
    }
    Ok(format!(
        "{}\n\nOpen one with `pgscanviz lesson 1`. Each takes under five minutes.\n\
         To write your own, start from `pgscanviz lesson 1 --print`.\n",
        aligned_columns(&rows, 2, 3).trim_end()
    ))
}

fn figures() -> String {
    let group = |(screens, figures): (&str, Vec<[&str; 2]>)| {
        let lines = figures.iter().map(|[name, meaning]| format!("\n  {name:<14}{meaning}"));
        format!("{screens}{}\n\n", String::from_iter(lines))
    };
    String::from_iter(figure_groups().map(group))
        + "Write {visible} in a caption, or {2.late} for the second lane's or side's.\n"
}
