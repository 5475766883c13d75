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
use crate::text::{aligned_columns, counted, hanging, printable};
use crate::trace_file::WithBundledMaps;
use crate::ui::{GLOSSARY, figure_groups};

#[derive(clap::Args)]
pub struct Args {
    /// The name or the number of a lesson, or the file of your own [default: list the lessons]
    #[arg(value_name = "NAME|FILE")]
    lesson: Option<PathBuf>,
    /// Print the lesson's file, as a starting point for your own
    #[arg(long, requires = "lesson", conflicts_with = "check")]
    print: bool,
    /// Play the lesson through without showing it, and report its first mistake
    #[arg(long, requires = "lesson")]
    check: bool,
    /// List the figures that a caption can quote
    #[arg(long, conflicts_with = "lesson")]
    figures: bool,
    /// Print the glossary of the terms that the lessons and the screens use
    #[arg(long, conflicts_with_all = ["lesson", "figures"])]
    glossary: bool,
    #[command(flatten)]
    screens: ScreenOptions,
    #[command(flatten)]
    live: LiveOptions,
}

pub fn run(mut args: Args) -> Result<Status> {
    let Some(typed) = &args.lesson else {
        let text = match (args.figures, args.glossary) {
            (true, _) => figures(),
            (_, true) => glossary(),
            _ => list()?,
        };
        return print(&text).map(|()| Status::Done);
    };
    let script = Script::find(typed)?;
    if args.print {
        let lines = Vec::from_iter(script.text.lines().map(printable));
        return print(&(lines.join("\n") + "\n")).map(|()| Status::Done);
    }
    let lesson = script.parse()?;
    let starts = script.starts(&lesson, &args.screens, &mut args.live.look)?;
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
    let mut app = App::of_lesson(Player::new(lesson, starts));
    app.course = script.course(&args.screens, &args.live.look);
    args.live.show(app, Executor::new(WithBundledMaps(ThisMachine)), || Ok(()))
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
        "{}\n\nThe lessons are one course, which needs nothing but SQL. Start with\n\
         `pgscanviz lesson 1`. Each takes about five minutes, and n opens the next.\n\
         To write your own, start from `pgscanviz lesson 1 --print`.\n",
        aligned_columns(&rows, 2, 3).trim_end()
    ))
}

fn glossary() -> String {
    let entry =
        |(term, meaning): &(&str, &str)| hanging(&format!("{term:<17}"), meaning, 80) + "\n";
    GLOSSARY.iter().map(entry).collect()
}

fn figures() -> String {
    let group = |(screens, figures): (&str, Vec<[&str; 2]>)| {
        let lines = figures.iter().map(|[name, meaning]| format!("\n  {name:<14}{meaning}"));
        format!("{screens}{}\n\n", String::from_iter(lines))
    };
    String::from_iter(figure_groups().map(group))
        + "Write {visible} in a caption, or {2.late} for the second lane's or side's.\n"
}
