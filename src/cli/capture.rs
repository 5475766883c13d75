//! `pgscanviz capture`: what a real server does on one page or in a whole run, with no terminal.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::execute::execute;
use super::output::{
    Format, FormatOption, notify, print, print_csv, print_json, warn, warnings_so_far,
};
use super::progress_bar::with_progress_bar;
use super::server_options::{ServerOptions, Target};
use super::tracing::{PrivacyOption, TraceOptions};
use super::{Status, choices, input, values};
use crate::bench::document::{self, Block, Style};
use crate::capture::page::{Function, PageCapture};
use crate::capture::run::{RunCapture, require_privileges};
use crate::capture::{ONLY_PRIVATE, require_platform};
use crate::heap::{BlockNumber, ItemNumber};
use crate::machine::host::Host;
use crate::redaction::Redaction;
use crate::run::{CaptureSpec, RunSpec, Summary};
use crate::scan::ScanInput;
use crate::scan::io::Cache;
use crate::text::{JSON_FORMAT, VERSION, counted, csv_text, duration, field, grouped, with_header};
use crate::writing::ClusterFolder;

/// How many functions the table format lists.
const LISTED_FUNCTIONS: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// Step through this one block of the query's sequential scan. Without this option, the whole
    /// run is traced
    #[arg(long, value_name = "N", value_parser = values::block, alias = "block")]
    page: Option<BlockNumber>,
    #[command(flatten)]
    servers: ServerOptions,
    /// A server that is running on this machine, as a connection string that psql would take. With
    /// no value, the PG* variables are used
    #[arg(long, value_name = "DSN", num_args = 0..=1, default_missing_value = "")]
    dsn: Option<String>,
    /// The database to connect to [default: the one in --dsn, or postgres]
    #[arg(long, value_name = "NAME", alias = "dbname", alias = "database")]
    db: Option<String>,
    /// The table to watch, if the plan scans several [default: the table with the most blocks to
    /// visit]
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Where a private server's blocks are when the query starts [default: warm]
    #[arg(long, value_parser = choices::of::<Cache>())]
    cache: Option<Cache>,
    /// Remove the private clusters that are not in use, and capture nothing
    #[arg(long, conflicts_with_all = ["server", "dsn", "sql", "page"])]
    clean: bool,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

/// What is printed of a capture: its table and query, its JSON under its key, and its report.
struct Printed {
    table: String,
    sql: Option<String>,
    key: &'static str,
    json: Value,
    facts: Vec<(&'static str, String)>,
    more: Vec<Block>,
}

pub fn run(args: Args) -> Result<Status> {
    require_platform()?;
    if args.clean {
        let removed = ClusterFolder::clean(&args.servers.folder())?;
        notify(&format!("removed {}", counted(removed as u64, "cluster")));
        return Ok(Status::Done);
    }
    let target = Target {
        dsn: args.dsn.as_deref(),
        database: args.db.as_deref(),
        table: args.table.as_deref(),
        cache: args.cache,
    };
    args.servers.check(&target)?;
    if args.servers.server.len() > 1 {
        bail_usage!(
            "capture takes one --server; the visualizer shows two, and `bench server` times more"
        );
    } else if args.page.is_some() && args.dsn.is_some() {
        bail_usage!("{ONLY_PRIVATE}");
    }
    args.trace.check_path()?;
    if args.page.is_none() && args.dsn.is_none() {
        // Loading a cluster takes a while, so it is not done in vain.
        args.servers.builds().and_then(|_| require_privileges())?;
    }
    let (server, reference) = args.servers.open(&target)?.remove(0);
    let spec = RunSpec::Capture(CaptureSpec { server: reference, block: args.page });
    let mut table = Arc::new(input::no_table()?);
    let label = if args.page.is_some() { "stepping" } else { "tracing" };
    let run = with_progress_bar(label, 0, |progress| {
        let run = execute(&table, spec, progress)?;
        if args.page.is_some()
            && args.trace.is_asked_for()
            && let Some((source, _)) = server.table(progress)?
        {
            table = Arc::new(ScanInput::counting(source)?);
        }
        Ok(run)
    })?;
    run.warnings.iter().for_each(warn);
    args.trace.save_one(&table, &run, &args.privacy)?;
    let printed = match &run.summary {
        Summary::PageCapture(page) => of_page(page),
        summary => {
            of_run(summary.try_as_run_capture_ref().expect("a summary is of its spec's kind"))
        }
    };
    print_as(args.output.format, printed, &server.version).map(|()| Status::Done)
}

fn print_as(
    format: Format,
    Printed { table, sql, key, json, facts, more }: Printed,
    version: &str,
) -> Result<()> {
    let all = json!({ "server_version": version, "provenance": "captured", "query": sql, "table": table });
    match format {
        Format::Json => {
            let mut whole =
                json!({ "format": JSON_FORMAT, "version": VERSION, "machine": Host::describe() });
            all.as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| whole[name] = value.clone());
            (whole["page"], whole["run"], whole["warnings"]) =
                (Value::Null, Value::Null, json!(warnings_so_far()));
            whole[key] = json;
            print_json(&whole)
        }
        Format::Csv => {
            let cell = |value: &Value| match value {
                Value::String(text) => csv_text(text),
                Value::Array(numbers) => numbers.iter().join(" "),
                other => field(other),
            };
            let fields = [&all, &json].into_iter().flat_map(Value::as_object).flatten();
            let (names, cells) = fields
                .filter(|it| it.0 != "functions")
                .map(|(name, it)| (name.clone(), cell(it)))
                .unzip();
            print_csv([names, cells])
        }
        Format::Table => {
            let query = Redaction::Off.sql(sql.as_deref(), false).unwrap_or_default();
            let first = [("captured", format!("from PostgreSQL {version}")), ("query", query)];
            let facts = Block::Facts(first.into_iter().chain(facts).collect());
            print(&document::set(&Vec::from_iter([facts].into_iter().chain(more)), Style::Terminal))
        }
    }
}

/// Items with each rising or falling run as its ends: `1-40 42 60-50`.
fn in_runs(items: &[ItemNumber]) -> String {
    let mut runs = Vec::<(u16, u16)>::new();
    for &ItemNumber(item) in items {
        match runs.last_mut() {
            Some((first, last))
                if item.abs_diff(*last) == 1 && item.abs_diff(*first) > last.abs_diff(*first) =>
            {
                *last = item
            }
            _ => runs.push((item, item)),
        }
    }
    let run = |&(first, last): &(u16, u16)| {
        if first == last { first.to_string() } else { format!("{first}-{last}") }
    };
    let count = counted(items.len() as u64, "item");
    if runs.is_empty() {
        "none".into()
    } else {
        format!("{count}: {}", runs.iter().map(run).join(" "))
    }
}

fn of_page(page: &PageCapture) -> Printed {
    let table = page.table.context.source.name.clone();
    let [tested, vistuples, hinted] =
        [page.tested().collect(), page.vistuples(), page.hinted().collect()];
    let numbers = |items: &[ItemNumber]| Vec::from_iter(items.iter().map(|item| item.0));
    let function = |it: &Function| json!({ "name": it.name, "page_step": it.in_page_step, "query": it.in_query });
    let json = json!({
        "block": page.block().0,
        "tested": numbers(&tested),
        "vistuples": numbers(&vistuples),
        "prefetches": Vec::from_iter(page.prefetches()),
        "instructions": page.instructions(),
        "page_step_instructions": page.page_step_instructions(),
        "pruned": page.pruned,
        "hinted": numbers(&hinted),
        "other_prefetches": page.other_prefetches,
        "cut_short": page.is_cut_short,
        "functions": Vec::from_iter(page.functions.iter().map(function)),
    });
    let [all, in_step] = [page.instructions(), page.page_step_instructions()].map(grouped);
    let end =
        if page.is_cut_short { ", which is the limit: the page was not finished" } else { "" };
    let facts = vec![
        ("page", format!("block {} of {table}", page.block())),
        (
            "pruned",
            if page.pruned == 0 { "none".into() } else { counted(page.pruned as u64, "item") },
        ),
        ("tested", in_runs(&tested)),
        ("hint bits", in_runs(&hinted)),
        ("rs_vistuples", in_runs(&vistuples)),
        ("prefetches", grouped(page.prefetches().count() as u64)),
        ("instructions", format!("{in_step} in the page step, and {all} with the query{end}")),
    ];
    let functions = page.functions.iter().take(LISTED_FUNCTIONS);
    let rows = functions
        .map(|it| [it.name.clone(), grouped(it.in_page_step.into()), grouped(it.in_query.into())]);
    let more = vec![Block::Table(with_header(["function", "page step", "query"], rows))];
    Printed { table, sql: page.sql.clone(), key: "page", json, facts, more }
}

fn of_run(run: &RunCapture) -> Printed {
    let (subject, totals) = (&run.subject, run.totals);
    let means = [
        ("mean_counter", "prefetch_pages", run.mean_counter()),
        ("mean_lead", "true lead", run.mean_lead()),
        ("mean_depth", "depth", run.mean_depth()),
        ("mean_in_flight", "reads in flight", run.mean_in_flight()),
    ];
    let mut json = json!({
        "scan": subject.kind.name(),
        "heap_scans": subject.scans_in_plan,
        "cache": subject.cache.map(Cache::name),
        "io_method": subject.io_method,
        "processes": run.processes,
        "io_workers": run.io_workers,
        "blocks": totals.map(|it| it.blocks),
        "read_calls": totals.map(|it| it.read_calls),
        "ring_reads": totals.map(|it| it.ring_reads),
        "advice_calls": totals.map(|it| it.advice_calls),
    });
    means.iter().for_each(|(name, _, mean)| json[name] = json!(mean));
    (json["lost_events"], json["seconds"]) =
        (json!(run.lost_events), json!(run.elapsed.as_secs_f64()));

    let others = (subject.scans_in_plan > 1).then(|| {
        format!("; the counts are of all {} heap scans in the plan", subject.scans_in_plan)
    });
    let conditions = [
        subject.cache.map(|it| it.name().into()),
        subject.io_method.as_ref().map(|it| format!("io_method {it}")),
    ];
    let scan = [format!("{} scan of {}", subject.kind.name(), subject.table)]
        .into_iter()
        .chain(conditions.into_iter().flatten());
    let io_workers = (run.io_workers > 0)
        .then(|| format!(", and {} read for them", counted(run.io_workers as u64, "I/O worker")));
    let count = |count: Option<u64>| count.map_or("n/a".into(), grouped);
    let ring = totals
        .filter(|it| it.ring_reads > 0)
        .map(|it| format!(", of which {} went to io_uring", grouped(it.ring_reads)));
    let known = means
        .iter()
        .filter_map(|(_, words, mean)| Some(format!("{words} {:.1}", (*mean)?)))
        .join(", ");
    let facts = vec![
        ("scan", itertools::join(scan, ", ") + &others.unwrap_or_default()),
        ("processes", format!("{}{}", run.processes, io_workers.unwrap_or_default())),
        ("blocks", count(totals.map(|it| it.blocks))),
        ("read calls", count(totals.map(|it| it.read_calls)) + &ring.unwrap_or_default()),
        ("advice calls", count(totals.map(|it| it.advice_calls))),
        (
            "means",
            if known.is_empty() {
                format!("n/a: {}", run.counter_gap.as_deref().unwrap_or("no block was claimed"))
            } else {
                known
            },
        ),
        ("time", format!("{}, with the probes' cost", duration(run.elapsed))),
    ];
    Printed {
        table: subject.table.clone(),
        sql: subject.sql.clone(),
        key: "run",
        json,
        facts,
        more: Vec::new(),
    }
}
