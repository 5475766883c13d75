//! `pgscanviz bitmap`.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use itertools::{Itertools, chain};
use serde_json::json;

use super::answer::InexactOption;
use super::execute::execute;
use super::io_options::{BitmapOptions, ReadOptions, WorkMemOption, WorkerOptions, defaults_on};
use super::io_report::IoReport;
use super::options::{QueryOptions, VerifyOption};
use super::output::{FormatOption, stdout, warn};
use super::progress_bar::with_progress_bar;
use super::source::SourceOptions;
use super::tracing::{PrivacyOption, TraceOptions};
use super::{Status, choices};
use crate::query::{Condition, Select};
use crate::run::{Bitmap, BitmapSpec, RunSpec};
use crate::scan::bitmap::BuiltBitmap;
use crate::scan::io::{RecheckFlag, Settings, Variant};
use crate::scan::{ScanContext, ScanInput};
use crate::text::{as_sentence, hanging};
use crate::warning::{Kind, Warning};

#[derive(clap::Args)]
pub struct Args {
    /// The way in which the scan prefetches blocks. The patches are those of Melanie Plageman's
    /// 2024 pgsql-hackers message on bitmap scans [default: with --dsn, the server's; otherwise
    /// pg16]
    #[arg(long, value_parser = choices::of::<Variant>())]
    variant: Option<Variant>,
    /// With --skip-fetch, the page whose recheck flag decides whether a block is prefetched
    /// [default: prefetched]
    #[arg(long, value_name = "PAGE", value_parser = choices::of::<RecheckFlag>())]
    recheck_flag: Option<RecheckFlag>,
    /// Print only the TIDs of the result's rows, one on each line, in rising order
    #[arg(long, conflicts_with = "save_trace")]
    tids: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    verify: VerifyOption,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    reads: ReadOptions,
    #[command(flatten)]
    work_mem: WorkMemOption,
    #[command(flatten)]
    bitmap: BitmapOptions,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    inexact: InexactOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

pub fn run(args: Args) -> Result<Status> {
    if args.query.filter.is_none() {
        bail_usage!("a bitmap needs a condition, such as --where 'a between 1 and 8'");
    }
    args.trace.check(&args.source)?;
    let resolve = |default| args.workers.apply(args.variant.as_slice(), &args.reads, default);
    // Wrong options are refused before a fetch, which may be long.
    args.trace.check_workers(resolve(Settings::default())?[0].workers)?;
    let context = args.verify.apply(args.query.context(args.source.open()?)?);
    let context = ScanContext { chosen_indexes: args.bitmap.indexes(), ..context };
    let query = args.query.query(&context, Select::default())?;
    let default = Settings { skip_fetch: args.bitmap.skip_fetch, ..Settings::default() };
    let mut settings = resolve(defaults_on(&context.source, default))?[0];
    if let Some(flag) = args.recheck_flag {
        settings.recheck_flag = flag;
        if !settings.uses_recheck_flag() {
            let remedy = "it needs --skip-fetch and a variant with two iterators";
            warn(&Warning::new(Kind::UnusedOption, "--recheck-flag does nothing here", remedy));
        }
    }
    let work_mem = args.work_mem.on(&context.source);
    let input = Arc::new(ScanInput { context, query });
    let (ScanInput { context, query }, is_traced) = (&*input, args.trace.is_asked_for());
    let build = |progress: &_| Bitmap::build(Arc::clone(&input), work_mem, progress);
    let bitmap = with_progress_bar("building the bitmap", 0, build)?;
    bitmap.skip_fetch_warning().filter(|_| settings.skip_fetch).inspect(warn);

    let built = bitmap.built.clone().expect("a bitmap that was just built has its TIDs");
    let (bitmap, keeps_tids) = (Some(Arc::new(bitmap)), args.tids);
    let spec = BitmapSpec { bitmap, is_traced, keeps_tids, ..BitmapSpec::new(work_mem, settings) };
    let run = execute(&input, RunSpec::Bitmap(spec), &Default::default())?;
    let report = run.summary.try_as_bitmap_ref().expect("a summary is of its spec's kind");
    args.trace.save_one(&input, &run, &args.privacy)?;
    let answer = args.inexact.assess(context, query, &report.outcome)?;
    if args.tids {
        let mut out = stdout();
        for tid in report.tids.iter().filter(|_| answer.is_shown()) {
            writeln!(out, "{tid}")?;
        }
        out.flush()?;
        return Ok(answer.conclude());
    }

    let printed = IoReport { settings, report, source: &context.source, is_traced };
    printed.warn();
    let statistics = report.statistics;
    let fields = json!({
        "variant": settings.variant.name(),
        "workers": settings.workers,
        "eic": settings.eic,
        "exact_pages": statistics.exact_pages,
        "lossy_pages": statistics.lossy_pages,
        "removed_by_recheck": statistics.removed_by_recheck,
        "advice_calls": statistics.advice_calls,
        "late_advice_calls": statistics.late_advice_calls,
        "out_of_sync": statistics.out_of_sync,
        "mean_counter": printed.means()[0],
        "mean_lead": statistics.mean_lead(),
        "seconds": printed.seconds(),
        "provenance": settings.provenance().to_string(),
    });
    let json_only = printed.json(json!({
        "removed_by_filter": statistics.removed_by_filter,
        "indexes": built.indexes.names,
        "imagined_index": built.indexes.imagined,
        "index_notes": Vec::from_iter(built.indexes.notes.iter().map(|note| as_sentence(note))),
        "index_condition": joined(&built.index_conditions),
        "filter": joined(&built.filter),
        "work_mem": work_mem.to_string(),
        "exact_work_mem": built.indexes.exact_work_mem.to_string(),
        "skipped_pages": statistics.skipped_pages,
        "unused_advice_calls": statistics.unused_advice_calls,
        "withheld_advice": statistics.withheld_advice,
    }));
    answer.print(
        args.output.format,
        [fields, json_only],
        &prose(&printed, &built, &answer.rows_text()),
    )?;
    Ok(answer.conclude())
}

fn joined(conditions: &[Condition]) -> Option<String> {
    (!conditions.is_empty()).then(|| conditions.iter().map(|it| &it.text).dedup().join(" and "))
}

fn prose(printed: &IoReport, built: &BuiltBitmap, rows_text: &str) -> String {
    let (statistics, indexes) = (printed.report.statistics, &built.indexes);
    let memory = match indexes.exact_work_mem {
        needed if needed > built.work_mem => {
            format!("{}; {needed} would keep the bitmap exact", built.work_mem)
        }
        needed => format!("{}; the bitmap is exact from {needed} on", built.work_mem),
    };
    let plan = [
        (
            if indexes.names.len() > 1 { "  Indexes:     " } else { "  Index:       " },
            Some(indexes.text()),
        ),
        ("  Index Cond:  ", joined(&built.index_conditions)),
        ("  Filter:      ", joined(&built.filter)),
        ("  work_mem:    ", Some(memory)),
    ];
    let plan = plan.into_iter().filter_map(|(label, text)| Some(hanging(label, &text?, 80)));
    let notes = indexes.notes.iter().map(|note| hanging("  ", &as_sentence(note), 80));
    let counts = chain!(
        [("exact pages", statistics.exact_pages), ("lossy pages", statistics.lossy_pages)],
        printed.settings.skip_fetch.then_some(("pages skipped", statistics.skipped_pages)),
        [("removed by recheck", statistics.removed_by_recheck)],
        (!built.filter.is_empty()).then_some(("removed by filter", statistics.removed_by_filter))
    );
    let heading = hanging("", &format!("{rows_text}, by {}", printed.scanner()), 80);
    let figures = printed.prose(counts.collect(), "time, without building the bitmap");
    format!("{heading}{}\n{figures}", String::from_iter(plan.chain(notes)))
}
