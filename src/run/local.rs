//! Producing runs on this machine.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::tracer::trace;
use super::{
    Bitmap, BitmapSpec, BitmapTable, CacheSpec, EXAMPLES, Execution, MAX_EVENTS, NotAvailable,
    Producer, RunSpec, SeqBenchSpec, SeqSpec, Summary, Update,
};
use crate::bench::bitmap::{self, Grid};
use crate::bench::seq::{self, BenchSetup, Design, Experiment, freund};
use crate::bench::{cache, per_tuple};
use crate::machine::load_clock::LoadClock;
use crate::machine::numa::Binding;
use crate::query::{Query, Select, Where};
use crate::scan::io::{Access, ListedBlocks, Settings, SharedScan};
use crate::scan::seq::Scanner;
use crate::scan::seq::parallel::{scan_in_parallel, scan_seeded, scan_untraced};
use crate::scan::{Clock, ScanInput};
use crate::source::table::Table;
use crate::source::{Layout, check_room};

pub const NOT_TIMED: &str = "not timed without --measure";

/// Runs and times everything.
pub struct ThisMachine;

/// Times nothing, so that seeded specs give the same runs on any machine.
pub struct Untimed;

impl Producer for Untimed {
    fn produce(&self, execution: &mut Execution) -> Result<Summary> {
        match execution.spec {
            RunSpec::Bitmap(_) | RunSpec::Seq(_) | RunSpec::Model(..) => {
                ThisMachine.produce(execution)
            }
            _ => bail!(NotAvailable(NOT_TIMED)),
        }
    }
}

impl Producer for ThisMachine {
    fn produce(&self, execution: &mut Execution) -> Result<Summary> {
        let (ScanInput { context, query }, progress) = (&**execution.input, execution.progress);
        match execution.spec {
            RunSpec::StrategyTimes(plans) => {
                Ok(Summary::StrategyTimes(per_tuple::measure(execution.input, plans, progress)?))
            }
            RunSpec::Cache(CacheSpec { plans, index }) => {
                let clock = LoadClock::new().map_err(NotAvailable)?;
                let input = ScanInput { context: context.unverified(), query: query.clone() };
                let send = |maps| execution.send(Update::Partial(Box::new(Summary::Cache(maps))));
                cache::measure(clock, &input, plans, *index, progress, send).map(Summary::Cache)
            }
            RunSpec::Bitmap(spec) => bitmap_scan(spec, execution),
            RunSpec::Seq(spec) => seq_scan(*spec, execution),
            RunSpec::SeqBench(spec) => seq_bench(spec, execution),
            RunSpec::BitmapBench(grid) => bitmap_bench(grid, execution),
            RunSpec::Model(listed, settings) => model_scan(listed, *settings, execution),
            RunSpec::Capture(_) => bail!(NotAvailable("only a server makes a capture")),
        }
    }
}

fn bitmap_scan(spec: &BitmapSpec, execution: &mut Execution) -> Result<Summary> {
    let (own, progress, settings) = (execution.input, execution.progress, spec.settings);
    let build = || {
        let table = match &spec.table {
            BitmapTable::Own | BitmapTable::Captured(_) => Arc::clone(own),
            BitmapTable::Example(number) => Arc::new(EXAMPLES[*number].open(&own.context)?),
            BitmapTable::Cell(tables, workload) => {
                workload.open(tables.as_ref(), settings.skip_fetch, progress)?
            }
        };
        match settings.is_sequential {
            true => Ok(Arc::new(Bitmap::of_all_blocks(table, spec.work_mem))),
            false => Bitmap::build(table, spec.work_mem, progress).map(Arc::new),
        }
    };
    let bitmap = spec.bitmap.clone().map_or_else(build, Ok)?;
    execution.send(Update::Bitmap(Arc::clone(&bitmap)));
    let (ScanInput { context, query }, clock) = (&*bitmap.table, &settings.clock());
    let access = match settings.is_sequential {
        true => context.verify(&progress.subtask()).map(|()| Access::Sequential(spec.plan))?,
        false => {
            Access::Bitmap(bitmap.built.as_ref().context("a saved bitmap has no TIDs to scan")?)
        }
    };
    let scan = SharedScan::new(context, query, access, settings, clock)?;
    let scan = scan.keeping_tids(spec.keeps_tids);
    if !spec.is_traced {
        return scan.run_untraced(progress).map(Summary::Bitmap);
    }
    let send = |events| execution.send(Update::Events(events));
    trace(settings.lanes(), MAX_EVENTS, clock, send, |probes| scan.run(probes, progress))
        .map(Summary::Bitmap)
}

fn model_scan(
    listed: &ListedBlocks,
    settings: Settings,
    execution: &mut Execution,
) -> Result<Summary> {
    let (input, progress) = (execution.input, execution.progress);
    let clock = &settings.clock();
    let scan =
        SharedScan::new(&input.context, &input.query, Access::Listed(listed), settings, clock)?;
    let send = |events| execution.send(Update::Events(events));
    trace(settings.lanes(), MAX_EVENTS, clock, send, |probes| scan.run(probes, progress))
        .map(Summary::Bitmap)
}

/// The table in view, or else a generated one whose pages are still blank.
fn table_for(generated: Option<Table>, own: &ScanInput) -> Result<ScanInput> {
    let Some(table) = generated else { return Ok(own.clone()) };
    let source = table.blank()?;
    let select = Select::count_and_sum(&source.columns);
    let query = Query::new(&source.columns, &select, &Where::default())?;
    Ok(ScanInput { context: own.context.with_source(source), query })
}

fn seq_scan(spec: SeqSpec, execution: &mut Execution) -> Result<Summary> {
    let (SeqSpec { plan, workers, seed, .. }, progress) = (spec, execution.progress);
    let ScanInput { mut context, query } = table_for(spec.generated, execution.input)?;
    if let Some(table) = spec.generated {
        let layout = Layout { is_shuffled: false, huge_pages: true, binding: Binding::default() };
        check_room(table.bytes(), &[&layout], "t runs on the table in view")?;
        let write = |index, bytes: &mut [u8]| table.write_page(index, bytes);
        context.source.relation = context.source.relation.copied(&layout, progress, write)?;
    }
    context.verify(&progress.subtask())?;
    let scan = |scanner: &mut Scanner, indexes: Range<usize>| {
        scanner.scan(indexes);
        Ok(())
    };
    if !spec.is_traced {
        return scan_untraced(&context, &query, plan, workers, scan).map(Summary::Seq);
    }
    let (clock, send) = (&Clock::for_seed(seed), |events| execution.send(Update::Events(events)));
    let report = trace(workers + 1, MAX_EVENTS, clock, send, |probes| match seed {
        Some(seed) => scan_seeded(&context, &query, plan, probes, clock, progress, seed),
        None => scan_in_parallel(&context, &query, plan, probes, clock, progress, scan),
    });
    report.map(Summary::Seq)
}

fn seq_bench(spec: &SeqBenchSpec, execution: &mut Execution) -> Result<Summary> {
    let set_up = || {
        let SeqBenchSpec { plans, method, design, generated, .. } = spec.clone();
        let ScanInput { context, query } = table_for(generated, execution.input)?;
        ensure!(context.source.relation.pages() > 0, "the table has no pages to time");
        let setup = BenchSetup::prepare(method, context.source.relation.bytes())?;
        let queries = match design {
            Design::Original => freund::queries(&context.source.columns)?,
            _ => vec![query],
        };
        Ok(Arc::new(Experiment { context, generated, queries, plans, design, setup }))
    };
    let experiment = spec.experiment.clone().map_or_else(set_up, Ok)?;
    let warnings = experiment.early_warnings();
    execution.send(Update::Warnings(warnings.clone()));
    let results = experiment.run(execution.progress, &mut |update| {
        execution.send(match update {
            seq::Update::Turn { candidate, pages, seconds } => {
                Update::Turn { candidate, pages, seconds }
            }
            seq::Update::Partial(results) => Update::Partial(Box::new(Summary::SeqBench(*results))),
        })
    })?;
    execution.send(Update::Warnings([warnings, results.warnings()].concat()));
    Ok(Summary::SeqBench(results))
}

fn bitmap_bench(grid: &Grid, execution: &mut Execution) -> Result<Summary> {
    execution.send(Update::Warnings(grid.early_warnings()));
    let results = grid.run(execution.progress, |results: &bitmap::Results| {
        execution.send(Update::Partial(Box::new(Summary::BitmapBench(results.clone()))))
    })?;
    execution.send(Update::Warnings([grid.early_warnings(), results.warnings()].concat()));
    Ok(Summary::BitmapBench(results))
}
