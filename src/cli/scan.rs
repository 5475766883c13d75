//! `pgscanviz scan`.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use itertools::chain;
use serde_json::{Value, json};

use super::answer::{Answer, InexactOption};
use super::execute::execute;
use super::io_options::{ReadOptions, WorkerOptions, defaults_on};
use super::io_report::IoReport;
use super::options::{
    PlacedOptions, PlanOptions, QueryOptions, VerifyOption, verify_with_progress,
};
use super::output::{FormatOption, warn};
use super::source::SourceOptions;
use super::tracing::{PrivacyOption, TraceOptions};
use super::{Status, UsageError, choices};
use crate::bench::cache::Detail;
use crate::heap::{ItemNumber, Tid};
use crate::progress::Progress;
use crate::query::Select;
use crate::run::{BitmapSpec, CacheSpec, RunSpec, SeqSpec};
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{Settings, Variant};
use crate::scan::seq::parallel::{Report, scan_untraced};
use crate::scan::seq::{Event, Plan, STRATEGIES, Scanner, Strategy};
use crate::scan::{Probe, ScanInput};
use crate::source::{Placement, Relation, Source};
use crate::text::{counted, duration, grouped, hanging};
use crate::timeline::page::most_varied_page;
use crate::trace_file::MAX_PAGES;

#[derive(clap::Args)]
pub struct Args {
    /// The way in which each page is scanned
    #[arg(long, default_value = "simd", value_parser = choices::strategy())]
    strategy: &'static Strategy,
    #[command(flatten)]
    plan: PlanOptions,
    /// Read the pages as this version of PostgreSQL does, instead of mapping the file. Any other
    /// option about reads or I/O also has the pages read [default: with --dsn, the server's;
    /// otherwise stream18]
    #[arg(long, value_parser = choices::sequential_variant())]
    variant: Option<Variant>,
    /// Print only the TIDs of the result's rows, one on each line, in the order in which they are
    /// found
    #[arg(long, conflicts_with = "save_trace")]
    tids: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    verify: VerifyOption,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    machine: PlacedOptions,
    #[command(flatten)]
    workers: WorkerOptions,
    #[command(flatten)]
    reads: ReadOptions,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    inexact: InexactOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

impl Args {
    /// The settings of a scan that reads its pages, if that is asked for.
    fn settings(&self, source: Option<&Source>) -> Result<Option<Settings>, UsageError> {
        if self.variant.is_none()
            && !self.workers.are_of_reads()
            && self.reads == ReadOptions::default()
        {
            return Ok(None);
        } else if self.plan.backward || self.machine.placement != Placement::File {
            bail_usage!(
                "a scan that reads its pages goes forward through the file; leave out --backward and --placement"
            );
        }
        let default =
            Settings { variant: Variant::STREAM18, is_sequential: true, ..Settings::default() };
        let default = source.map_or(default, |source| defaults_on(source, default));
        Ok(Some(self.workers.apply(self.variant.as_slice(), &self.reads, default)?[0].in_effect()))
    }
}

pub fn run(args: Args) -> Result<Status> {
    let workers = args.workers.workers.unwrap_or(0);
    if args.plan.backward && workers > 0 {
        bail_usage!(
            "a parallel scan only runs forward, as in PostgreSQL; drop --backward or --workers"
        );
    }
    // Wrong options are refused before a fetch, which may be long.
    args.settings(None)?;
    args.trace.check_workers(workers)?;
    args.trace.check(&args.source)?;
    let plan = args.plan.plans(&[args.strategy])[0];
    let context = args.verify.apply(args.query.context(args.source.open()?)?);
    let query = args.query.query(&context, Select::default())?;
    verify_with_progress(&context)?;
    let context = args.machine.apply(context)?;
    let input = Arc::new(ScanInput { context, query });
    let (ScanInput { context, query }, progress) = (&*input, &Progress::default());
    let relation = &context.source.relation;
    if let Some(settings) = args.settings(Some(&context.source))?.filter(|_| !args.tids) {
        return run_with_reads(&args, &input, plan, settings);
    }

    let is_traced = args.trace.is_asked_for() && !plan.is_backward;
    let spec = SeqSpec { plan, workers, generated: None, seed: None, is_traced };
    let run = execute(&input, RunSpec::Seq(spec), progress)?;
    let report = run.summary.try_as_seq_ref().expect("a summary is of its spec's kind");
    if is_traced {
        warn(&TraceOptions::time_warning());
    }
    let answer = args.inexact.assess(context, query, &report.outcome)?;
    if args.tids {
        // A second scan, since only the end of the first shows whether any may be printed.
        if answer.is_shown() {
            let print = |scanner: &mut Scanner, indexes| print_tids(scanner, relation, indexes);
            scan_untraced(context, query, plan, workers, print)?;
        }
        return Ok(answer.conclude());
    }
    if args.trace.is_asked_for() {
        let mut plans = Vec::from_iter(
            STRATEGIES.iter().map(|it| Plan { is_backward: plan.is_backward, ..it.into() }),
        );
        plans[plan.strategy.position()] = plan;
        let mut runs = Vec::from_iter(is_traced.then(|| Arc::clone(&run)));
        runs.push(execute(&input, RunSpec::StrategyTimes(plans), progress)?);
        // A serial scan replays on the Page screen, which shows n/a if the page cannot be mapped.
        if workers == 0
            && let Some(index) = most_varied_page(&input, plan, MAX_PAGES)
        {
            let spec = CacheSpec { plans: vec![(plan, Detail::Checkpoints)], index };
            runs.extend(execute(&input, RunSpec::Cache(spec), progress));
        }
        args.trace.save(Arc::clone(&input), runs, plan.strategy, &args.privacy)?;
    }
    let fields = fields(plan, relation, Some(report.elapsed.as_secs_f64()));
    let json_only = json!({
        "distance": plan.distance,
        "backward": plan.is_backward,
        "workers": workers,
        "pages_by_worker": report.shares,
        "traced": is_traced,
    });
    let prose = prose(plan, relation, report, &answer, is_traced);
    answer.print(args.output.format, [fields, json_only], &prose)?;
    Ok(answer.conclude())
}

fn run_with_reads(
    args: &Args,
    input: &Arc<ScanInput>,
    plan: Plan,
    settings: Settings,
) -> Result<Status> {
    let (ScanInput { context, query }, is_traced) = (&**input, args.trace.is_asked_for());
    let spec = BitmapSpec { plan, is_traced, ..BitmapSpec::new(WorkMem::DEFAULT, settings) };
    let run = execute(input, RunSpec::Bitmap(spec), &Progress::default())?;
    let report = run.summary.try_as_bitmap_ref().expect("a summary is of its spec's kind");
    args.trace.save_one(input, &run, &args.privacy)?;
    let answer = args.inexact.assess(context, query, &report.outcome)?;
    let (printed, relation) = (
        IoReport { settings, report, source: &context.source, is_traced },
        &context.source.relation,
    );
    printed.warn();
    let json_only = printed.json(json!({
        "distance": plan.distance,
        "backward": false,
        "workers": settings.workers,
        "pages_by_worker": Vec::from_iter(report.accounts.iter().map(|it| it.statistics.pages())),
        "variant": settings.variant.name(),
        "eic": settings.eic,
        "provenance": settings.provenance().to_string(),
        "advice_calls": report.statistics.advice_calls,
        "mean_lead": report.statistics.mean_lead(),
    }));
    let heading = format!("{}, through {}", heading(plan, relation, &answer), printed.scanner());
    let prose = hanging("", &heading, 80) + &printed.prose(Vec::new(), "time");
    answer.print(
        args.output.format,
        [fields(plan, relation, printed.seconds()), json_only],
        &prose,
    )?;
    Ok(answer.conclude())
}

fn fields(plan: Plan, relation: &Relation, seconds: Option<f64>) -> Value {
    json!({
        "strategy": plan.strategy.name,
        "placement": relation.placement().name(),
        "pages": relation.pages(),
        "seconds": seconds,
    })
}

fn heading(plan: Plan, relation: &Relation, answer: &Answer) -> String {
    let details = Vec::from_iter(chain!(
        plan.strategy.is_reconstruction.then(|| "a reconstruction".into()),
        plan.distance_text().filter(|_| !plan.has_default_distance()),
        plan.is_backward.then(|| "backward".into())
    ));
    let pages = counted(relation.pages() as u64, "page");
    let text = format!("{} from {pages}, by {}", answer.rows_text(), plan.strategy.name);
    if details.is_empty() { text } else { format!("{text} ({})", details.join(", ")) }
}

fn prose(
    plan: Plan,
    relation: &Relation,
    report: &Report,
    answer: &Answer,
    is_traced: bool,
) -> String {
    let mut text = heading(plan, relation, answer);
    if let [leader, workers @ ..] = &report.shares[..]
        && !workers.is_empty()
    {
        let workers: Vec<String> = workers.iter().map(|&pages| grouped(pages)).collect();
        let shares = format!("pages: leader {}; workers {}", grouped(*leader), workers.join(" + "));
        text += &format!("\n{}", textwrap::fill(&shares, 80));
    }
    let (time, placement) = (duration(report.elapsed), relation.placement().name());
    let how = if is_traced { "measured with tracing" } else { "measured" };
    text + &format!("\n{how}: {time} (one run, placement {placement})")
}

struct AcceptedItems(Vec<ItemNumber>);

impl Probe<Event> for AcceptedItems {
    fn emit(&mut self, event: Event) {
        if let Event::Result { item, accepted: true } = event {
            self.0.push(item);
        }
    }
}

/// Writes only whole lines, so that those of parallel workers do not mix.
fn print_tids(scanner: &mut Scanner, relation: &Relation, indexes: Range<usize>) -> Result<()> {
    const BUFFER_SIZE: usize = 1 << 16;
    let mut lines = Vec::new();
    let mut accepted = AcceptedItems(Vec::new());
    for index in scanner.order(indexes) {
        accepted.0.clear();
        if scanner.scan_probed(index, &mut accepted).is_ok() {
            let block = relation.block(index);
            accepted.0.iter().try_for_each(|&item| writeln!(lines, "{}", Tid { block, item }))?;
        }
        if lines.len() >= BUFFER_SIZE {
            io::stdout().write_all(&lines)?;
            lines.clear();
        }
    }
    Ok(io::stdout().write_all(&lines)?)
}
