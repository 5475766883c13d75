//! Trace format 1, which holds the latest run of each kind: its stored types, and their
//! conversions. A file may come from anyone, so all that is restored is checked first.

mod benchmarks;
mod captures;
mod events;
mod maps;
mod mirror;
mod scans;
mod stored;
mod table;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use self::mirror::Mirror;
use self::stored::Kind;
pub use self::stored::Maps;
pub use self::table::MAX_PAGES;
use super::Trace;
use crate::bench::cache::{CacheMap, Detail};
use crate::bench::per_tuple::PerTuple;
use crate::redaction::Redaction;
use crate::run::{CacheSpec, Run, RunSpec, Summary};
use crate::scan::seq::{MAX_DISTANCE, Plan, STRATEGIES, Strategy};
use crate::text::shortened;
use crate::timeline::page::EARLIER_PAGES;

/// The parts that are too bulky for JSON, by name.
pub type Bulk<K = String, V = Vec<u8>> = BTreeMap<K, V>;

/// A valid trace, of a scan that this build does not have.
#[derive(Debug, thiserror::Error)]
#[error(
    "has a run of the variant {0}, which this build lacks; replay it with the build that saved it"
)]
pub struct OtherBuild(String);

fn part<'a>(bulk: &Bulk<&str, &'a [u8]>, name: &str) -> Result<&'a [u8]> {
    bulk.get(name).copied().with_context(|| format!("its {name} are missing"))
}

/// The indexes of the pages to keep: the table's first, or else those around the ones that a server
/// stepped, as far as they lie near the latest.
fn kept_pages(trace: &Trace) -> Range<usize> {
    let relation = &trace.table.context.source.relation;
    let stepped = trace
        .runs
        .iter()
        .filter_map(|run| relation.index_of(run.spec.try_as_capture_ref()?.block?));
    let Some(latest) = stepped.clone().next_back() else { return 0..MAX_PAGES };
    let near = stepped.filter(|index| index.abs_diff(latest) < MAX_PAGES / 2 - EARLIER_PAGES);
    let (first, last) = near.minmax().into_option().unwrap_or_default();
    first.saturating_sub(EARLIER_PAGES)..last + 2
}

/// Returns the JSON, and the parts beside it.
pub fn store(trace: &Trace, redaction: Redaction) -> Result<(String, Bulk)> {
    let (mut bulk, mut runs) = (Bulk::new(), stored::Runs::default());
    let kept = kept_pages(trace);
    let table = stored::Table::store(&trace.table, kept.clone(), redaction, &mut bulk);
    for run in &trace.runs {
        match (&run.spec, &run.summary) {
            (_, Summary::StrategyTimes(times)) => runs.timings = Some(Mirror::store(times)),
            (_, Summary::Cache(maps)) => {
                let is_kept = kept.contains(&maps.index);
                runs.maps.extend(
                    is_kept.then(|| Maps { index: maps.index - kept.start, ..Maps::store(maps) }),
                )
            }
            (RunSpec::Capture(spec), _) => {
                let position = runs.captures.len();
                runs.captures
                    .push(stored::Capture::store(run, spec, redaction, position, &mut bulk)?)
            }
            (RunSpec::Bitmap(spec), Summary::Bitmap(report)) => {
                let workers = runs.workers.take();
                runs.workers =
                    Some(scans::store_side(workers, run, spec, report, redaction, &mut bulk)?);
                runs.latest = Some(Kind::Workers);
            }
            (RunSpec::Seq(spec), Summary::Seq(report)) => {
                runs.chunks = Some(stored::Chunks::store(run, spec, report, &mut bulk)?);
                runs.latest = Some(Kind::Chunks);
            }
            (RunSpec::SeqBench(spec), Summary::SeqBench(results)) => {
                runs.trial = Some(stored::Trial::store(run, spec, results));
                runs.latest = Some(Kind::Trial);
            }
            (RunSpec::BitmapBench(grid), Summary::BitmapBench(results)) => {
                let condition = grid.named.as_ref().and_then(|named| named.1.as_deref());
                let condition = redaction.condition(&trace.table.context.source, condition);
                runs.grid = Some(stored::Grid::store(run, grid, results, condition));
                runs.latest = Some(Kind::Grid);
            }
            _ => bail!("trace format 1 cannot hold this kind of run"),
        }
    }
    let (program, machine) = (trace.program.clone(), trace.machine.clone());
    let (cores, strategy) = (trace.cores, trace.strategy.name.into());
    let stored = stored::Trace { program, machine, cores, strategy, table, runs };
    Ok((serde_json::to_string(&stored)?, bulk))
}

pub fn restore(json: Value, bulk: Bulk<&str, &[u8]>) -> Result<Trace> {
    check_variants(&json["runs"])?;
    let stored::Trace { program, machine, cores, strategy, table, runs } =
        serde_json::from_value(json)?;
    let part = |name: &str| part(&bulk, name);
    let table = Arc::new(table.restore(&bulk)?);
    let mut all = Vec::new();
    if let Some(times) = runs.timings.restore() {
        let plans = times.nanoseconds.iter().map(|&(plan, _)| plan).collect();
        all.push((None, Run::new(RunSpec::StrategyTimes(plans), Summary::StrategyTimes(times))));
    }
    let cpu = machine.split(',').next().unwrap_or_default();
    let loads = runs.loads.and_then(|loads| loads.migrate(&table, cpu));
    for maps in loads.map(Ok).into_iter().chain(runs.maps.into_iter().map(|it| it.restore(&table)))
    {
        let maps = maps?;
        let detail = |map: &CacheMap| {
            (map.plan, if map.is_full() { Detail::Checkpoints } else { Detail::Lookups })
        };
        let spec = CacheSpec { plans: maps.maps.iter().map(detail).collect(), index: maps.index };
        all.push((None, Run::new(RunSpec::Cache(spec), Summary::Cache(maps))));
    }
    if let Some(workers) = runs.workers {
        all.extend(
            workers.restore(&table, part)?.into_iter().map(|run| (Some(Kind::Workers), run)),
        );
    }
    if let Some(chunks) = runs.chunks {
        all.push((Some(Kind::Chunks), chunks.restore(&table, part("claims")?)?));
    }
    if let Some(trial) = runs.trial {
        all.push((Some(Kind::Trial), trial.restore()?));
    }
    if let Some(grid) = runs.grid {
        all.push((Some(Kind::Grid), grid.restore(&table.context.source.name, cores)?));
    }
    all.sort_by_key(|(kind, _)| *kind == runs.latest);
    for (position, capture) in runs.captures.into_iter().enumerate() {
        all.push((None, capture.restore(position, &bulk)?));
    }
    let runs = all.into_iter().map(|(_, run)| Arc::new(Run { is_saved: true, ..run })).collect();
    let strategy = Strategy::named(&strategy).unwrap_or(&STRATEGIES[0]);
    Ok(Trace { program, machine, cores, strategy, table, runs })
}

/// Tells a developer's own variant from damage.
fn check_variants(runs: &Value) -> Result<(), OtherBuild> {
    let sides = runs["workers"]["sides"].as_array().into_iter().flatten();
    let of_grid = runs["grid"]["variants"].as_array().into_iter().flatten();
    let mut variants = sides.map(|side| &side["settings"]["variant"]).chain(of_grid);
    let unknown = variants.find(|&name| stored::Variant::deserialize(name).is_err());
    unknown.and_then(Value::as_str).map_or(Ok(()), |name| Err(OtherBuild(name.into())))
}

impl Mirror for stored::Plan {
    type Live = Plan;

    fn store(&Plan { strategy, distance, is_backward }: &Plan) -> Self {
        Self { strategy: strategy.name.into(), distance, is_backward }
    }

    fn restore(self) -> Plan {
        let unknown = || Strategy::unknown(shortened(&self.strategy, 24));
        let plan = Plan::from(Strategy::named(&self.strategy).unwrap_or_else(unknown));
        let distance = self.distance.map(|distance| distance.min(MAX_DISTANCE));
        Plan { is_backward: self.is_backward, ..plan.at_distance(distance) }
    }
}

impl Mirror for stored::Timings {
    type Live = PerTuple;

    fn store(times: &PerTuple) -> Self {
        let (plans, nanoseconds) = times.nanoseconds.iter().copied().unzip();
        let (&PerTuple { bytes, is_debug_build, .. }, placement) =
            (times, Mirror::store(&times.placement));
        let measured = stored::PerTuple { nanoseconds, bytes, placement, is_debug_build };
        Self { plans: Mirror::store(&plans), measured }
    }

    fn restore(self) -> PerTuple {
        let stored::PerTuple { nanoseconds, bytes, placement, is_debug_build } = self.measured;
        let nanoseconds = self.plans.restore().into_iter().zip(nanoseconds).collect();
        PerTuple { nanoseconds, bytes, placement: placement.restore(), is_debug_build }
    }
}
