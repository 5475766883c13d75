//! `pgscanviz cache`: the measured map of the CPU's cache during one page's scan.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::execute::execute;
use super::options::{PlacedOptions, PlanOptions, QueryOptions, VerifyOption};
use super::output::{
    Format, FormatOption, name_damage, print, print_csv, print_json, warn, warnings_so_far,
};
use super::source::SourceOptions;
use super::tracing::{PrivacyOption, TraceOptions};
use super::{Status, choices, values};
use crate::bench::cache::report::Report;
use crate::bench::cache::{Accesses, Detail, LINE_BYTES};
use crate::bench::document::{self, Block, Style};
use crate::bench::warnings::debug_build;
use crate::heap::BlockNumber;
use crate::machine::host::Host;
use crate::progress::Progress;
use crate::query::Select;
use crate::run::{CacheSpec, RunSpec};
use crate::scan::seq::{Plan, STRATEGIES, Strategy};
use crate::scan::{DamageReport, ScanInput};
use crate::text::{JSON_FORMAT, VERSION, printable};
use crate::timeline::page::most_varied_page;
use crate::trace_file::MAX_PAGES;
use crate::warning::Warning;

#[derive(clap::Args)]
pub struct Args {
    /// The strategy to map, which is the way in which the page is scanned
    #[arg(long, default_value = Strategy::initial().name, value_parser = choices::strategy())]
    strategy: &'static Strategy,
    #[command(flatten)]
    plan: PlanOptions,
    /// The block to map [default: the one that the Page screen opens on]
    #[arg(long, value_name = "N", value_parser = values::block)]
    block: Option<BlockNumber>,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    verify: VerifyOption,
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    machine: PlacedOptions,
    #[command(flatten)]
    output: FormatOption,
    #[command(flatten)]
    trace: TraceOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
}

pub fn run(args: Args) -> Result<Status> {
    args.trace.check(&args.source)?;
    let plan = args.plan.plans(&[args.strategy])[0];
    let source = args.source.open_or_sample()?;
    let context = args.verify.apply(args.query.context(source)?);
    let query = args.query.query(&context, Select::count_and_sum(&context.source.columns))?;
    let input = Arc::new(ScanInput { context: args.machine.apply(context)?, query });
    let (ScanInput { context, query }, index) = (&*input, args.index(&input, plan)?);
    let (source, relation) = (&context.source, &context.source.relation);
    let block = relation.block(index);
    let accesses = match Accesses::of(&input, plan, index) {
        Ok(accesses) => accesses,
        Err(damage) => {
            return Ok(name_damage(&DamageReport::of(&[(block, damage)]), source.checksums));
        }
    };
    debug_build().iter().for_each(warn);

    let baseline = Plan { is_backward: plan.is_backward, ..(&STRATEGIES[0]).into() };
    let baseline = (baseline != plan).then_some((baseline, Detail::Lookups));
    let plans = [(plan, Detail::Checkpoints)].into_iter().chain(baseline).collect();
    let run = execute(&input, RunSpec::Cache(CacheSpec { plans, index }), &Progress::default());
    let run = run.map_err(|error| format!("{error:#}"));
    args.trace.save(
        Arc::clone(&input),
        run.iter().cloned().collect(),
        plan.strategy,
        &args.privacy,
    )?;
    let is_last = plan.page_after(index, 1, relation.pages()).is_none();
    let lines_per_page = relation.geometry().page_size() / LINE_BYTES;
    let report = run.as_ref().map(|run| Report {
        maps: run.summary.try_as_cache_ref().expect("a summary is of its spec's kind"),
        lines: lines_per_page * if is_last { 1 } else { 2 },
        prefetches_issued: accesses.prefetches_issued,
    });

    let (host, placement) = (Host::describe(), relation.placement().name());
    match args.output.format {
        Format::Json => {
            let mut json = json!({
                "format": JSON_FORMAT,
                "version": VERSION,
                "machine": host,
                "table": source.name,
                "block": block.0,
                "query": query.text(),
                "strategy": plan.strategy.name,
                "distance": plan.distance,
                "backward": plan.is_backward,
                "placement": placement,
                "line_bytes": LINE_BYTES,
                "lines_per_page": lines_per_page,
                "provenance": "measured",
                "unavailable": report.as_ref().err(),
                "warnings": warnings_so_far(),
            });
            let missing = |_| json!({ "false_cached": null, "checkpoints": null });
            if let Value::Object(fields) = report.map_or_else(missing, |report| report.json()) {
                fields.into_iter().for_each(|(name, value)| json[name] = value);
            }
            print_json(&json)
        }
        Format::Csv => {
            if let Err(why) = report {
                warn(&Warning::timing(format!("the cache map is n/a: {why}"), ""));
            }
            print_csv(Report::csv(report.as_ref().ok()))
        }
        Format::Table => {
            let direction = if plan.is_backward { ", backward" } else { "" };
            let mut blocks = vec![Block::Facts(vec![
                ("scan", format!("{}{direction}, block {block} of {}", plan.label(), source.name)),
                ("query", printable(&query.text())),
                ("measured", format!("on {}, with placement {placement}", host.cpu_name())),
            ])];
            let missing = |why| vec![Block::Paragraph(format!("The cache map is n/a: {why}."))];
            blocks.extend(report.map_or_else(missing, |report| report.blocks()));
            print(&document::set(&blocks, Style::Terminal))
        }
    }?;
    Ok(Status::Done)
}

impl Args {
    fn index(&self, input: &ScanInput, plan: Plan) -> Result<usize> {
        let source = &input.context.source;
        let (name, relation) = (&source.name, &source.relation);
        let max_pages = if self.trace.is_asked_for() { MAX_PAGES } else { usize::MAX };
        let Some(block) = self.block else {
            let empty = || anyhow!("{name} has no page to map; name another table");
            return most_varied_page(input, plan, max_pages).ok_or_else(empty);
        };
        match relation.index_of(block) {
            None => bail_usage!("there is no block {block}; {name} has {}", relation.extent()),
            Some(index) if index >= max_pages => bail_usage!(
                "a trace keeps a table's first {MAX_PAGES} pages; choose some around block {block} with --blocks"
            ),
            Some(index) => Ok(index),
        }
    }
}
