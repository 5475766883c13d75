//! A lesson's `open`. A lesson may come from anyone, so it takes only the options listed here:
//! none of them writes, evicts, starts a program or names a server.

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};
use itertools::Itertools;

use super::screen_options::ScreenOptions;
use super::secrets;
use crate::scan::io::Cache;

/// The options that `open` takes, besides a file or a folder to read.
#[rustfmt::skip]
const ALLOWED: [&str; 39] = [
    "sample", "captured", "table", "db", "blocks", "first-block", "pgdata", "encoding", "verify",
    "columns", "snapshot", "select", "where",
    "screen", "example", "scan", "strategy", "strategies", "distance", "backward",
    "variant", "recheck-flag", "workers", "eic", "cache", "schedule-seed",
    "work-mem", "io-combine-limit", "max-pins", "skip-fetch", "read-delay",
    "io-method", "io-workers", "hits", "indexes",
    "placement", "huge-pages", "kernel", "cache-line",
];
const ALLOWED_CACHES: [Cache; 2] = [Cache::Warm, Cache::Resident];
const RULE: &str =
    "a lesson writes nothing, evicts nothing, starts no program and reaches no server of its own";

#[derive(Parser)]
#[command(name = "open", no_binary_name = true, disable_help_flag = true)]
struct Open {
    #[command(flatten)]
    screens: ScreenOptions,
}

/// Parses the words of an `open`. An error ends with what to do.
pub fn parse(words: &[String]) -> Result<ScreenOptions, String> {
    let words =
        words.iter().skip(usize::from(words.first().is_some_and(|word| word == "pgscanviz")));
    let matches = Open::command().try_get_matches_from(words).map_err(|error| explained(&error))?;
    let command = Open::command();
    let is_given = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let given = command.get_arguments().filter(|option| is_given(option.get_id().as_str()));
    if let Some(other) = given.filter_map(clap::Arg::get_long).find(|name| !ALLOWED.contains(name))
    {
        return Err(format!(
            "open does not take --{other}, since {RULE}; give it on the command line"
        ));
    }
    let options = Open::from_arg_matches(&matches).map_err(|error| explained(&error))?.screens;
    if options.source.is_server() || options.source.is_standard_input() {
        Err("open takes no server or standard input; give those on the command line".into())
    } else if options.workers.cache.is_some_and(|cache| !ALLOWED_CACHES.contains(&cache)) {
        Err(format!(
            "open takes --cache warm or resident, since {RULE}; --read-delay simulates a disk"
        ))
    } else {
        Ok(options)
    }
}

fn explained(error: &clap::Error) -> String {
    let told = secrets::hidden_in(error);
    let lines = told.lines().map(str::trim);
    let lines =
        lines.take_while(|line| !line.starts_with("Usage") && !line.starts_with("For more"));
    let told = lines.filter(|line| !line.is_empty()).join("; ");
    format!("{}; open takes the options of `pgscanviz --help`", told.trim_start_matches("error: "))
}
