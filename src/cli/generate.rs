//! `pgscanviz gen`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::notify;
use super::progress_bar::with_progress_bar;
use super::{Status, choices, values};
use crate::heap::churn::{Churn, Share};
use crate::heap::dataset::{Dataset, Shape};
use crate::heap::ordinary::Ordinary;
use crate::source::generate::write;
use crate::source::table::{self, Table};
use crate::text::{counted, shown, size};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// The table of Andres Freund's benchmark of sequential scans. Column a counts from 1, b is 0
    /// and c is NULL
    Large,
    /// The rows of large among dead rows. Some pages are all-visible, and some tuples are out of
    /// order
    Churn,
    /// A table like an application's, with seven columns, NULLs, and rows that were updated or
    /// deleted
    Ordinary,
    /// A table for bitmap scans. Column a is random, so the rows of a range are scattered
    Uniform,
    /// A table for bitmap scans. Column a rises once, so the rows of a range lie together
    Linear,
    /// A table for bitmap scans. Column a rises from 0 to 100 a hundred times, so the rows of a
    /// range lie in a hundred runs of blocks
    Cyclic,
}

#[derive(clap::Args)]
pub struct Args {
    /// The kind of table to write
    #[arg(value_parser = choices::of::<Kind>())]
    kind: Kind,
    /// The number of live rows. Freund's benchmark had 50,000,000, and Melanie Plageman's benchmark
    /// of bitmap scans had 100,000,000
    #[arg(long, value_name = "N", value_parser = values::number::<u64>(0..=Table::MAX_ROWS))]
    rows: u64,
    /// The file to write. A table of over 1 GiB continues in FILE.1, FILE.2 and so on
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The seed for random choices. It makes no difference to large, which has none
    #[arg(long, value_name = "N", default_value = "0", value_parser = values::number::<u64>(0..=u64::MAX))]
    seed: u64,
    /// Replace FILE if it exists, along with the later segments, visibility map and description
    /// file that gen wrote with it
    #[arg(long)]
    force: bool,
    /// Add a random amount to each value of column a, of up to 1% of the column's range. This blurs
    /// the runs of blocks
    #[arg(long, help_heading = "Uniform, linear and cyclic")]
    fuzz: bool,
    /// The share of tuples that are dead, on the pages that are not all-visible [default: 20%]
    #[arg(long, value_name = "SHARE", help_heading = "Churn", value_parser = values::share(Churn::MAX_DEAD))]
    dead: Option<Share>,
    /// The share of pages that are all-visible [default: 25%]
    #[arg(long, value_name = "SHARE", help_heading = "Churn", value_parser = values::share(Share::WHOLE))]
    all_visible: Option<Share>,
    /// The share of tuples that are out of line-pointer order. 0% leaves them as inserted, and 100%
    /// shuffles them all [default: 50%]
    #[arg(long, value_name = "SHARE", help_heading = "Churn", value_parser = values::share(Share::WHOLE))]
    disorder: Option<Share>,
}

pub fn run(args: Args) -> Result<Status> {
    let dataset =
        |shape| table::Kind::Dataset(Dataset { shape, is_fuzzed: args.fuzz, seed: args.seed });
    let kind = match args.kind {
        Kind::Large | Kind::Churn | Kind::Ordinary if args.fuzz => {
            bail_usage!("--fuzz belongs to `gen uniform`, `gen linear` and `gen cyclic`");
        }
        Kind::Churn => table::Kind::Churn(Churn {
            dead: args.dead.unwrap_or(Share(2000)),
            all_visible: args.all_visible.unwrap_or(Share(2500)),
            disorder: args.disorder.unwrap_or(Share(5000)),
            seed: args.seed,
        }),
        _ if args.dead.or(args.all_visible).or(args.disorder).is_some() => {
            bail_usage!("--dead, --all-visible and --disorder belong to `gen churn`");
        }
        Kind::Large => table::Kind::Large,
        Kind::Ordinary => table::Kind::Ordinary(Ordinary { seed: args.seed }),
        Kind::Uniform => dataset(Shape::Uniform),
        Kind::Linear => dataset(Shape::Linear),
        Kind::Cyclic => dataset(Shape::Cyclic),
    };
    let table = Table { kind, rows: args.rows };
    with_progress_bar("writing", table.pages(), |progress| {
        write(&table, &args.out, args.force, progress)
    })?;
    notify_written(&table, &args.out);
    Ok(Status::Done)
}

pub fn notify_written(table: &Table, out: &Path) {
    notify(&format!(
        "wrote {} in {} ({}) to {}",
        counted(table.rows, "row"),
        counted(table.pages(), "page"),
        size(table.bytes()),
        shown(out)
    ));
}
