//! A lesson's `open`. A lesson may come from anyone, so it takes only the options listed here:
//! none of them writes, evicts, starts a program or names a server.

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;

use super::look_options::LookOptions;
use super::screen_options::ScreenOptions;
use super::secrets;
use crate::scan::io::Cache;

/// The options that `open` takes besides a file or a folder to read, by what they are for.
#[rustfmt::skip]
const ALLOWED: [(&str, &[&str]); 4] = [
    ("the table", &[
        "sample", "captured", "table", "db", "blocks", "first-block", "pgdata", "encoding", "verify",
        "columns", "snapshot", "select", "where", "since", "compare-snapshot",
    ]),
    ("the screen", &[
        "screen", "example", "scan", "strategy", "strategies", "distance", "backward",
        "placement", "huge-pages", "kernel", "cache-line",
    ]),
    ("Workers", &[
        "variant", "recheck-flag", "workers", "eic", "cache", "schedule-seed",
        "work-mem", "io-combine-limit", "max-pins", "skip-fetch", "read-delay",
        "io-method", "io-workers", "hits", "indexes",
    ]),
    ("looks", &["presenter", "theme", "colours", "ascii", "no-mouse"]),
];
const ALLOWED_CACHES: [Cache; 2] = [Cache::Warm, Cache::Resident];
const RULE: &str =
    "a lesson writes nothing, evicts nothing, starts no program and reaches no server of its own";

#[derive(Parser)]
#[command(name = "open", no_binary_name = true, disable_help_flag = true)]
pub struct Open {
    #[command(flatten)]
    pub screens: ScreenOptions,
    #[command(flatten)]
    pub look: LookOptions,
}

/// Parses the words of an `open`. An error ends with what to do.
pub fn parse(words: &[String]) -> Result<Open, String> {
    let words =
        words.iter().skip(usize::from(words.first().is_some_and(|word| word == "pgscanviz")));
    let matches = Open::command().try_get_matches_from(words).map_err(|error| explained(&error))?;
    let command = Open::command();
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let given = command.get_arguments().filter(|option| is_given(option.get_id().as_str()));
    let is_allowed = |name: &&str| ALLOWED.iter().any(|(_, names)| names.contains(name));
    if let Some(other) = given.filter_map(clap::Arg::get_long).find(|name| !is_allowed(name)) {
        return Err(format!(
            "open does not take --{other}, since {RULE}; give it on the command line. {}",
            what_it_takes()
        ));
    }
    let open = Open::from_arg_matches(&matches).map_err(|error| explained(&error))?;
    let ScreenOptions { source, workers, .. } = &open.screens;
    if source.is_server() || source.is_standard_input() || open.screens.is_since_standard_input() {
        Err("open takes no server or standard input; give those on the command line".into())
    } else if workers.cache.is_some_and(|cache| !ALLOWED_CACHES.contains(&cache)) {
        Err(format!(
            "open takes --cache warm or resident, since {RULE}; --read-delay simulates a disk"
        ))
    } else {
        Ok(open)
    }
}

fn what_it_takes() -> String {
    let group = |(purpose, names): &(&str, &[&str])| {
        format!("For {purpose}: {}.", names.iter().map(|name| format!("--{name}")).join(", "))
    };
    format!(
        "It takes a file or a folder, and these options. {}",
        ALLOWED.iter().map(group).join(" ")
    )
}

fn explained(error: &clap::Error) -> String {
    let told = secrets::hidden_in(error);
    let lines = told.lines().map(str::trim);
    let lines =
        lines.take_while(|line| !line.starts_with("Usage") && !line.starts_with("For more"));
    // Clap's advice to put `--` before an unknown option would make a file's name of it.
    let told = lines.filter(|line| !line.is_empty() && !line.contains("use '-- ")).join("; ");
    let told = told.trim_start_matches("error: ");
    match error.kind() {
        ErrorKind::UnknownArgument => {
            format!("{told}; open has no such option. {}", what_it_takes())
        }
        _ => format!("{told}; `pgscanviz --help` explains each option"),
    }
}
