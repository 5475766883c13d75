//! `pgscanviz bitmap`.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::chain;
use serde_json::{Value, json};

use super::answer::InexactOption;
use super::bitmap_options::{BitmapOptions, WorkerOptions};
use super::execute::execute;
use super::options::{QueryOptions, VerifyOption};
use super::output::{FormatOption, stdout, warn};
use super::progress_bar::with_progress_bar;
use super::source::SourceOptions;
use super::tracing::{PrivacyOption, TraceOptions};
use super::{Status, choices};
use crate::machine::host;
use crate::query::Select;
use crate::run::{Bitmap, BitmapSpec, RunSpec};
use crate::scan::bitmap::{
    Account, Finding, RecheckFlag, Report, Settings, Variant, Work, WorkMem,
};
use crate::scan::{ScanInput, worker_name};
use crate::text::{as_sentence, columns, counted, duration, grouped, hanging, mean, with_header};
use crate::warning::{Kind, Warning};

#[derive(clap::Args)]
pub struct Args {
    /// The order of a worker's steps
    #[arg(long, value_parser = choices::of::<Variant>(), default_value = "pg16")]
    variant: Variant,
    /// With --skip-fetch, whose recheck flag decides whether to advise a page [default: prefetched]
    #[arg(long, value_name = "PAGE", value_parser = choices::of::<RecheckFlag>())]
    recheck_flag: Option<RecheckFlag>,
    /// Print only the result's TIDs, one a line, rising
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
    let context = args.verify.apply(args.query.context(args.source.open()?)?);
    let query = args.query.query(&context, Select::default())?;
    let mut settings =
        args.workers.apply(&args.bitmap, Settings { variant: args.variant, ..Settings::default() });
    if let Some(flag) = args.recheck_flag {
        settings.recheck_flag = flag;
        if !settings.uses_recheck_flag() {
            let remedy = "it needs --skip-fetch and a variant with two iterators";
            warn(&Warning::new(Kind::UnusedOption, "--recheck-flag does nothing here", remedy));
        }
    }
    args.trace.check_workers(settings.workers)?;
    let (input, work_mem) = (Arc::new(ScanInput { context, query }), args.bitmap.work_mem);
    let (ScanInput { context, query }, is_traced) = (&*input, args.trace.is_asked_for());
    let build = |progress: &_| Bitmap::build(Arc::clone(&input), work_mem, progress);
    let bitmap = with_progress_bar("building the bitmap", 0, build)?;
    bitmap.skip_fetch_warning().filter(|_| settings.skip_fetch).inspect(warn);

    let (bitmap, keeps_tids) = (Some(Arc::new(bitmap)), args.tids);
    let spec = BitmapSpec { bitmap, is_traced, keeps_tids, ..BitmapSpec::new(work_mem, settings) };
    let run = execute(&input, RunSpec::Bitmap(spec), &Default::default())?;
    let report = run.summary.try_as_bitmap_ref().expect("a summary is of its spec's kind");
    if is_traced && settings.schedule_seed.is_none() {
        warn(&TraceOptions::time_warning());
    }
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

    let copy = settings.copy_warning(&context.source);
    let is_copy = copy.is_some();
    let crowding = settings.oversubscription(host::cores());
    chain!(report.warnings(), copy, crowding).for_each(|it| warn(&it));
    let printed = Printed { settings, work_mem, report, is_traced, is_copy };
    let fields = [printed.fields(), printed.json_only()];
    answer.print(args.output.format, fields, &printed.prose(&answer.rows_text()))?;
    Ok(answer.conclude())
}

struct Printed<'a> {
    settings: Settings,
    work_mem: WorkMem,
    report: &'a Report,
    is_traced: bool,
    /// Whether a cold scan read a temporary copy of a server's pages.
    is_copy: bool,
}

impl Printed<'_> {
    /// `mean_counter` and `mean_distance`, of which a variant has one.
    fn means(&self) -> [Option<f64>; 2] {
        let believed = self.report.statistics.mean_believed();
        if self.settings.variant.is_stream() { [None, believed] } else { [believed, None] }
    }

    fn fields(&self) -> Value {
        let Self { settings, report, .. } = self;
        let statistics = report.statistics;
        json!({
            "variant": settings.variant.name(),
            "workers": settings.workers,
            "eic": settings.eic,
            "exact_pages": statistics.exact_pages,
            "lossy_pages": statistics.lossy_pages,
            "removed_by_recheck": statistics.removed_by_recheck,
            "advice_calls": statistics.advice_calls,
            "late_advice_calls": statistics.late_advice_calls,
            "out_of_sync": statistics.out_of_sync,
            "mean_counter": self.means()[0],
            "mean_lead": statistics.mean_lead(),
            "seconds": report.time().ok().map(|time| time.as_secs_f64()),
            "provenance": settings.provenance().to_string(),
        })
    }

    fn json_only(&self) -> Value {
        let Self { settings, work_mem, report, .. } = *self;
        let statistics = report.statistics;
        let worker = |account: &Account| {
            let mut fields = json!({
                "pages": account.statistics.pages(),
                "advice_calls": account.statistics.advice_calls,
                "late_advice_calls": account.statistics.late_advice_calls,
                "unused_advice_calls": account.statistics.unused_advice_calls,
                "voluntary_switches": account.usage.map(|usage| usage.voluntary),
                "involuntary_switches": account.usage.map(|usage| usage.involuntary),
            });
            for work in Work::ALL {
                let spent = report.spent(account, work, settings);
                fields[format!("{}_seconds", work.name())] =
                    json!(spent.as_ref().map(Duration::as_secs_f64));
            }
            fields
        };
        json!({
            "reconstruction": settings.variant.is_reconstruction(),
            "work_mem": work_mem.to_string(),
            "cache": settings.cache.name(),
            "not_cold": report.not_cold,
            "traced": self.is_traced,
            "temporary_copy": self.is_copy,
            "lacked_advice": report.lacked_advice,
            "schedule_seed": settings.schedule_seed,
            "read_calls": statistics.read_calls,
            "skipped_pages": statistics.skipped_pages,
            "unused_advice_calls": statistics.unused_advice_calls,
            "withheld_advice": statistics.withheld_advice,
            "mean_distance": self.means()[1],
            "finding": self.finding(),
            "by_worker": report.accounts.iter().map(worker).collect::<Vec<_>>(),
        })
    }

    fn finding(&self) -> String {
        as_sentence(&Finding::of(self.settings, &self.report.statistics).text)
    }

    fn prose(&self, rows_text: &str) -> String {
        let Self { settings, work_mem, report, .. } = *self;
        let (statistics, is_stream) = (report.statistics, settings.variant.is_stream());
        let count = |label, count: u64, is_shown: bool| is_shown.then(|| (label, grouped(count)));
        let believed = if is_stream { "mean distance" } else { "mean prefetch_pages" };
        let time = report.time().map_or_else(|why| format!("n/a ({why})"), duration);
        let rows = [
            count("exact pages", statistics.exact_pages, true),
            count("lossy pages", statistics.lossy_pages, true),
            count("pages skipped", statistics.skipped_pages, settings.skip_fetch),
            count("removed by recheck", statistics.removed_by_recheck, true),
            count("read calls", statistics.read_calls, true),
            count("advice calls", statistics.advice_calls, true),
            count("  for a block already claimed", statistics.late_advice_calls, true),
            count("  for a block never read", statistics.unused_advice_calls, settings.skip_fetch),
            count("needed advice withheld", statistics.withheld_advice, settings.skip_fetch),
            count("iterators out of sync", statistics.out_of_sync, !is_stream),
            Some((believed, mean(statistics.mean_believed()))),
            Some(("mean true lead", mean(statistics.mean_lead()))),
            Some(("time, without building the bitmap", time)),
        ];
        let rows =
            rows.into_iter().flatten().map(|(label, value)| vec![format!("  {label}"), value]);
        let heading = format!(
            "{}, by {}{} with the leader and {}, eic {}, work_mem {}",
            rows_text,
            settings.variant.name(),
            if settings.variant.is_reconstruction() { " (a reconstruction)" } else { "" },
            counted(settings.workers as u64, "worker"),
            settings.eic,
            work_mem,
        );
        format!(
            "{}{}{}, {}{}:\n{}\n{}\n{}",
            hanging("", &heading, 80),
            settings.provenance(),
            if self.is_traced && settings.schedule_seed.is_none() { " with tracing" } else { "" },
            if report.not_cold.is_some() { "not cold".into() } else { settings.conditions() },
            if self.is_copy { ", on a temporary copy on this machine" } else { "" },
            columns(&Vec::from_iter(rows)),
            self.accounts(),
            hanging("", &self.finding(), 80).trim_end(),
        )
    }

    fn accounts(&self) -> String {
        let Self { settings, report, .. } = *self;
        let row = |(number, account): (usize, &Account)| {
            let times = Work::ALL.map(|work| report.spent(account, work, settings).map(duration));
            let switches = account.usage.map(|usage| grouped(usage.switches()));
            let figures = chain(times, [switches]).map(|figure| figure.unwrap_or("n/a".into()));
            chain([worker_name(number), grouped(account.statistics.pages())], figures)
        };
        let header = chain!(["", "pages"], Work::ALL.map(Work::name), ["switches"]);
        let table = columns(&with_header(header, report.accounts.iter().enumerate().map(row)));
        let why = settings
            .schedule_seed
            .map(|_| "n/a: under a seeded schedule no lock is contended and no thread waits\n");
        table + why.unwrap_or_default()
    }
}
