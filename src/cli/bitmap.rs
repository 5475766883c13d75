//! `pgscanviz bitmap`.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::options::{QueryOptions, SourceOptions, WorkerOptions};
use super::output::{FormatOption, caveats, print_result, stdout};
use super::progress_bar::with_progress_bar;
use super::{Status, UsageError};
use crate::progress::Progress;
use crate::query::Select;
use crate::scan::NoProbe;
use crate::scan::bitmap::{Prepass, Report, Settings, SharedScan, run_on_threads};
use crate::text::{columns, counted, duration, grouped, mean};

#[derive(clap::Args)]
pub struct Args {
    /// Print only the result's TIDs, one a line, rising
    #[arg(long)]
    tids: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(args: Args) -> Result<Status> {
    if args.query.filter.is_none() {
        return Err(UsageError(
            "a bitmap needs a condition, such as --where 'a between 1 and 8'".into(),
        )
        .into());
    }
    let subject = args.query.subject(args.source.open()?)?;
    let query = args.query.query(&subject, Select::default())?;
    let settings = args.workers.settings(0, 1, Duration::ZERO);
    let pages = subject.source.relation.pages() as u64;
    let prepass = with_progress_bar("building the bitmap", pages, |progress| {
        Ok(Prepass::run(&subject, &query, progress)?)
    })?;
    let clock = Instant::now();
    let scan =
        SharedScan::new(&subject, &query, &prepass, settings, &clock)?.keeping_tids(args.tids);
    let report =
        run_on_threads(&scan, (0..settings.participants()).map(|_| NoProbe), &Progress::default())?;
    if args.tids {
        let mut out = stdout();
        report.tids.iter().try_for_each(|tid| writeln!(out, "{tid}"))?;
        out.flush()?;
        return Ok(caveats(&report.outcome));
    }

    let statistics = report.statistics;
    let fields = json!({
        "variant": settings.variant.name(),
        "workers": settings.workers,
        "eic": settings.eic,
        "exact_pages": statistics.exact_pages,
        // The bitmap has no memory limit, so it never turns lossy.
        "lossy_pages": 0,
        "removed_by_recheck": statistics.removed_by_recheck,
        "advice_calls": statistics.advice_calls,
        "late_advice_calls": statistics.late_advice_calls,
        "out_of_sync": statistics.out_of_sync,
        "mean_counter": statistics.mean_counter(),
        "mean_lead": statistics.mean_lead(),
        "seconds": report.elapsed.as_secs_f64(),
        "provenance": settings.provenance(),
    });
    print_result(
        args.output.format,
        &query,
        &report.outcome,
        [fields, json!({})],
        &prose(settings, &report),
    )
}

fn prose(settings: Settings, report: &Report) -> String {
    let statistics = report.statistics;
    let rows = [
        ("exact pages", grouped(statistics.exact_pages)),
        ("removed by recheck", grouped(statistics.removed_by_recheck)),
        ("advice calls", grouped(statistics.advice_calls)),
        ("  for a block already claimed", grouped(statistics.late_advice_calls)),
        ("iterators out of sync", grouped(statistics.out_of_sync)),
        ("mean prefetch_pages", mean(statistics.mean_counter())),
        ("mean true lead", mean(statistics.mean_lead())),
        ("time, without building the bitmap", duration(report.elapsed)),
    ];
    format!(
        "{}, by {} with the leader and {}, eic {}\n{}, {}:\n{}",
        counted(report.outcome.totals.rows, "row"),
        settings.variant.name(),
        counted(settings.workers as u64, "worker"),
        settings.eic,
        settings.provenance(),
        settings.storage(),
        columns(&rows.map(|(label, value)| vec![format!("  {label}"), value])).trim_end(),
    )
}
