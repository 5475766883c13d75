//! `pgscanviz gen`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::tell;
use super::progress_bar::with_progress_bar;
use super::{Status, values};
use crate::heap::large;
use crate::source::generate::{large_pages, write_large};
use crate::text::{counted, shown, size};

/// About 4 TiB, which is well inside PostgreSQL's limit on a table.
pub const MAX_ROWS: u64 = 100_000_000_000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// The table of Freund's benchmark: a counts from 1, b is 0, c is NULL
    Large,
}

#[derive(clap::Args)]
pub struct Args {
    /// Which table
    #[arg(value_parser = values::choice::<Kind>())]
    kind: Kind,
    /// How many rows; Freund used 50,000,000
    #[arg(long, value_name = "N", value_parser = values::number::<u64>(0..=MAX_ROWS))]
    rows: u64,
    /// The file to write. Past 1 GiB it goes on in FILE.1, FILE.2 and so on
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Seeds random values, of which large has none
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::number::<u64>(0..=u64::MAX))]
    seed: u64,
    /// Replace FILE and its segments if they exist
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Large => write_large_table(&args.out, args.rows, args.force)?,
    }
    Ok(Status::Done)
}

pub fn write_large_table(out: &Path, rows: u64, replace: bool) -> Result<()> {
    let pages = large_pages(rows);
    with_progress_bar("writing", pages, |progress| write_large(out, rows, replace, progress))?;
    let bytes = size(pages * large::GEOMETRY.page_size() as u64);
    tell(&format!(
        "wrote {} in {} ({bytes}) to {}",
        counted(rows, "row"),
        counted(pages, "page"),
        shown(out)
    ));
    Ok(())
}
