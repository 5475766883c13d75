//! `pgscanviz bench`.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::generate::{MAX_ROWS, write_large_table};
use super::options::{MachineOptions, QueryOptions, SourceOptions};
use super::output::{Format, FormatOption, caveats, print, print_csv, print_json, warn};
use super::progress_bar::with_progress_bar;
use super::{Status, values};
use crate::bench::report::SeqReport;
use crate::bench::seq::{MESSAGE_QUERIES, compare};
use crate::machine::{host::Host, os};
use crate::query::{Query, Select};
use crate::scan::Subject;
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::source::generate::large_pages;
use crate::source::{Placement, Source};
use crate::text::shown;

#[derive(clap::Subcommand)]
pub enum Kind {
    /// Time sequential strategies in turns, beside a plain read of the same bytes
    ///
    /// With no SOURCE, runs the three queries of Freund's message on a generated `large`.
    Seq(SeqArgs),
}

#[derive(clap::Args)]
pub struct SeqArgs {
    /// Separated by commas; the first is the baseline [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = values::strategy())]
    strategies: Vec<&'static Strategy>,
    /// Timed runs of each strategy
    #[arg(long, value_name = "N", default_value = "11", value_parser = values::number::<usize>(3..=1000))]
    rounds: usize,
    /// The size of the generated table
    #[arg(long, value_name = "N", default_value = "10000000")]
    #[arg(value_parser = values::number::<u64>(1..=MAX_ROWS))]
    #[arg(conflicts_with_all = ["source", "sample"])]
    rows: u64,
    /// Where the generated table is kept for reuse [default: pgscanviz in your cache folder]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    machine: MachineOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(Kind::Seq(args): Kind) -> Result<Status> {
    let named = args.source.open_if_named()?;
    let runs_message =
        named.is_none() && args.query.select.is_none() && args.query.filter.is_none();
    let mut subject = args.query.subject(named.map_or_else(|| generated_table(&args), Ok)?)?;
    ensure!(
        subject.source.relation.pages() > 0,
        "{} has no pages to time; name another table",
        subject.source.name
    );
    let queries = if runs_message {
        message_queries(&subject)?
    } else {
        vec![args.query.query(&subject, Select::default())?]
    };
    args.machine.apply(&mut subject, Placement::InOrder)?;
    let strategies = if args.strategies.is_empty() {
        STRATEGIES.iter().collect()
    } else {
        args.strategies.clone()
    };

    let host = Host::describe();
    if cfg!(debug_assertions) {
        warn("this is a debug build, whose times mean little; use cargo run --release");
    }
    if host.last_level_cache_bytes.is_some_and(|cache| subject.source.relation.bytes() < 2 * cache)
    {
        warn(
            "much of this table fits in the CPU's cache, where order hardly matters; use a larger one",
        );
    }
    let (is_pinned, comparisons) =
        with_progress_bar("timing", (queries.len() * args.rounds) as u64, |progress| {
            let is_pinned = os::pin_this_thread();
            let comparisons = queries
                .iter()
                .map(|query| compare(&subject, query, &strategies, args.rounds, progress));
            Ok((is_pinned, comparisons.collect::<Result<Vec<_>>>()?))
        })?;

    let run = SeqReport {
        subject: &subject,
        host,
        rounds: args.rounds,
        is_pinned,
        asked_for_huge_pages: args.machine.asks_for_huge_pages(),
        results: queries.iter().zip(&comparisons).collect(),
    };
    match args.output.format {
        Format::Json => print_json(&run.json())?,
        Format::Csv => print_csv(run.csv())?,
        Format::Table => print(&run.table())?,
    }
    Ok(caveats(&comparisons[0].outcome))
}

fn generated_table(args: &SeqArgs) -> Result<Source> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let folder = args.dir.clone().or_else(|| Some(cache?.join("pgscanviz")));
    let folder = folder.context("there is no cache folder; name one with --dir")?;
    fs::create_dir_all(&folder).with_context(|| {
        format!("cannot create {} (--dir names another folder)", shown(&folder))
    })?;
    let path = folder.join(format!("large-{}.heap", args.rows));
    if !path.exists() {
        write_large_table(&path, args.rows, false)?;
    }
    let source = Source::open(&path, None, None)?;
    let is_whole = source.relation.pages() as u64 == large_pages(args.rows);
    ensure!(
        is_whole,
        "{} is not the table that was generated; remove it, or use another --dir",
        shown(&path)
    );
    Ok(source)
}

fn message_queries(subject: &Subject) -> Result<Vec<Query>> {
    let query = |(select, filter): &(&str, Option<&str>)| {
        let filter = filter.map(str::parse).transpose()?.unwrap_or_default();
        Ok(Query::new(&subject.source.columns, &select.parse()?, &filter)?)
    };
    MESSAGE_QUERIES.iter().map(query).collect()
}
