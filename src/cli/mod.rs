//! The command line: a file for each command, which parses, calls and prints.

/// Returns a [`UsageError`] with a formatted message.
macro_rules! bail_usage {
    ($($message:tt)*) => { return Err($crate::cli::UsageError(format!($($message)*)).into()) };
}

mod answer;
mod bench;
mod bitmap;
mod cache;
mod capture;
mod choices;
mod completions;
mod doctor;
mod examples;
mod execute;
mod generate;
mod input;
mod inspect;
mod io_options;
mod io_report;
mod lesson;
mod lesson_open;
mod licences;
mod live;
mod look_options;
mod man;
mod options;
mod output;
mod paste;
mod picture_options;
mod progress_bar;
mod record;
mod replay;
mod samples;
mod scan;
mod screen_options;
mod script;
mod secrets;
mod server_options;
mod source;
mod tables;
mod tracing;
pub mod values;
mod watch;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::output::notify;
use crate::machine::{bus_error, signals};
use crate::progress::Cancelled;
use crate::query::QueryError;

/// Watch PostgreSQL's heap scans run, on real heap files.
///
/// With no command, pgscanviz opens its screens on the table in SOURCE, on a real server's query, or on
/// a table that comes with the program. If scans are new to you, start with `pgscanviz lesson 1`.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, max_term_width = 100)]
#[command(after_help = examples::WATCH)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    watch: watch::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Take the course, or play a lesson of your own
    #[command(alias = "lessons")]
    #[command(after_help = examples::LESSON)]
    Lesson(Box<lesson::Args>),
    /// Record a screen, a lesson, a script or a trace as a picture, a video or a web page
    #[command(after_help = examples::RECORD)]
    Record(Box<record::Args>),
    /// Play a run that was saved with --save-trace
    #[command(after_help = examples::REPLAY)]
    Replay(replay::Args),
    /// List line pointers and tuple headers, as pageinspect does
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Args),
    /// Run a sequential scan and print its result
    #[command(after_help = examples::SCAN)]
    Scan(scan::Args),
    /// Run a bitmap heap scan and print its result and counters
    #[command(after_help = examples::BITMAP)]
    Bitmap(bitmap::Args),
    /// Measure which lines of a page are in the CPU's cache at each stage of its scan
    #[command(after_help = examples::CACHE)]
    Cache(cache::Args),
    /// Capture what a real server does with a query: on one page, or in a whole run
    #[command(after_help = examples::CAPTURE)]
    Capture(Box<capture::Args>),
    /// Time several ways to scan, or several builds of PostgreSQL, side by side
    #[command(subcommand)]
    #[command(after_help = examples::BENCH)]
    Bench(Box<bench::Kind>),
    /// List the tables in a data directory or on a server
    #[command(after_help = examples::TABLES)]
    Tables(tables::Args),
    /// Generate a table, as a heap file
    #[command(after_help = examples::GEN)]
    Gen(generate::Args),
    /// Say what this machine can measure, and how to enable the rest
    #[command(after_help = examples::DOCTOR)]
    Doctor(output::FormatOption),
    /// Print a shell's completion script
    #[command(after_help = examples::COMPLETIONS, alias = "completion")]
    Completions(completions::Args),
    /// Print the manual page, or write one for each command
    #[command(after_help = examples::MAN)]
    Man(man::Args),
    /// Print the licences of the program and of what it embeds
    #[command(after_help = examples::LICENCES, aliases = ["licenses", "licence", "license"])]
    Licences,
}

/// The exit statuses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Done = 0,
    Error = 1,
    Usage = 2,
    DoneWithDamage = 3,
    /// The scan ran, but its answer cannot be known for certain.
    Withheld = 4,
    /// What a shell reports for a program that Ctrl-C ended.
    Interrupted = 130,
}

/// A request that makes no sense, as opposed to one that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

pub fn main() -> ExitCode {
    server_options::isolate_environment();
    bus_error::install_handler();
    signals::ignore_sigxfsz();
    let status = match Cli::try_parse() {
        Ok(cli) => run(cli).unwrap_or_else(|error| report(&error)),
        // Clap's message repeats what was typed, so it is not printed raw.
        Err(error) if error.use_stderr() => {
            notify(secrets::hidden_in(&error).trim_end());
            Status::Usage
        }
        Err(help) => help.print().map_or_else(|error| report(&error.into()), |()| Status::Done),
    };
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> anyhow::Result<Status> {
    match cli.command {
        None => watch::run(cli.watch),
        Some(Command::Lesson(args)) => lesson::run(*args),
        Some(Command::Record(args)) => record::run(*args),
        Some(Command::Replay(args)) => replay::run(args),
        Some(Command::Inspect(args)) => inspect::run(args),
        Some(Command::Scan(args)) => scan::run(args),
        Some(Command::Bitmap(args)) => bitmap::run(args),
        Some(Command::Cache(args)) => cache::run(args),
        Some(Command::Capture(args)) => capture::run(*args),
        Some(Command::Bench(kind)) => bench::run(*kind),
        Some(Command::Tables(args)) => tables::run(args),
        Some(Command::Gen(args)) => generate::run(args),
        Some(Command::Doctor(output)) => doctor::run(output),
        Some(Command::Completions(args)) => completions::run(args),
        Some(Command::Man(args)) => man::run(args),
        Some(Command::Licences) => licences::run(),
    }
}

fn report(error: &anyhow::Error) -> Status {
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return Status::Done;
    }
    notify(&format!("error: {error:#}"));
    if error.is::<Cancelled>() {
        Status::Interrupted
    } else if error.is::<UsageError>() {
        Status::Usage
    } else {
        Status::Error
    }
}

impl From<QueryError> for UsageError {
    fn from(error: QueryError) -> Self {
        Self(error.to_string())
    }
}
