//! `pgscanviz bench`, and what its kinds share.

mod bitmap;
mod seq;
mod server;
mod table_cache;

use std::hash::Hash;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::answer::check_settled;
use super::output::{name_damage, print, warn, warnings_so_far};
use super::{Status, choices, examples, secrets};
use crate::bench::document::{self, Block, Style};
use crate::scan::{Outcome, ScanContext};
use crate::source::Source;
use crate::text::printable;
use crate::warning::Kind as WarningKind;

#[derive(clap::Subcommand)]
pub enum Kind {
    /// Time the strategies of a sequential scan against each other, and against a plain read
    ///
    /// A strategy is one way to scan a page. With no SOURCE and no query, this runs the benchmark
    /// from Andres Freund's 2022 pgsql-hackers message on sequential scans. It times his three
    /// queries on a generated `large` table, under the NUMA policies of --memory, and prints his
    /// figures beside the results.
    #[command(after_help = examples::BENCH_SEQ)]
    Seq(seq::Args),
    /// Time the variants of a bitmap scan against each other, over a grid of settings
    ///
    /// A variant is one way to prefetch blocks. With no SOURCE, this generates tables and runs part
    /// of the benchmark that Melanie Plageman discusses in her 2024 pgsql-hackers message on bitmap
    /// scans. By default that takes under three minutes, and writes 650 MiB to --dir.
    #[command(after_help = examples::BENCH_BITMAP)]
    Bitmap(bitmap::Args),
    /// Time one query on several real builds of PostgreSQL, or under several settings
    ///
    /// Each build gets a private cluster, and its server is started afresh for each timed run. With
    /// no --sql, the query and its table come from Andres Freund's 2022 pgsql-hackers message on
    /// sequential scans, or with --scan bitmap from the benchmark in Melanie Plageman's 2024
    /// message on bitmap scans.
    #[command(after_help = examples::BENCH_SERVER)]
    Server(server::Args),
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
    #[value(alias = "md")]
    Markdown,
    /// Plain text in 72 columns, for a mailing list
    #[value(aliases = ["text", "plain"])]
    Email,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct FormatOption {
    /// How to print the results
    #[arg(long, default_value = "table", value_parser = choices::of::<Format>())]
    format: Format,
}

pub fn run(kind: Kind) -> Result<Status> {
    match kind {
        Kind::Seq(args) => seq::run(args),
        Kind::Bitmap(args) => bitmap::run(args),
        Kind::Server(args) => server::run(args),
    }
}

fn require_pages(source: &Source) -> Result<()> {
    ensure!(
        source.relation.pages() > 0,
        "{} has no pages to time; name another table",
        source.name
    );
    Ok(())
}

/// Prints a scan's warnings. Times hold even for an inexact answer, so only damage sets the status.
fn warn_of_scan(context: &ScanContext, outcome: &Outcome) -> Result<Status> {
    check_settled(outcome)?;
    context
        .scan_warnings(outcome)
        .filter(|warning| warning.kind != WarningKind::DamagedPages)
        .for_each(|warning| warn(&warning));
    Ok(name_damage(&outcome.damage, context.source.checksums))
}

impl Format {
    fn style(self) -> Style {
        match self {
            Self::Markdown => Style::Markdown,
            Self::Email => Style::Email,
            _ => Style::Terminal,
        }
    }
}

fn print_document(format: Format, mut blocks: Vec<Block>) -> Result<()> {
    let style = format.style();
    // Markdown and email are made to be pasted elsewhere, where stderr does not follow.
    if style != Style::Terminal {
        let facts =
            Vec::from_iter(warnings_so_far().iter().map(|text| ("Warning", printable(text))));
        blocks.extend((!facts.is_empty()).then_some(Block::Facts(facts)));
    }
    print(&document::set(&blocks, style))
}

fn distinct<T: Copy + Eq + Hash>(list: &[T]) -> Vec<T> {
    list.iter().copied().unique().collect()
}

/// The command as a shell would take it again, but for any DSN.
fn command_line() -> String {
    let quoted = |argument: String| {
        let text = printable(&argument);
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c));
        match shlex::try_quote(&text) {
            Ok(quoted) if !is_plain || text.is_empty() => quoted.into_owned(),
            _ => text,
        }
    };
    ["pgscanviz".into()].into_iter().chain(secrets::arguments_without_dsn().map(quoted)).join(" ")
}
