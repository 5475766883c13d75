//! Converting benchmarks to and from format 1. Ratios and verdicts are worked out again from the
//! rounds.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::mirror::Mirror;
use super::stored;
use crate::bench::bitmap::{self, Candidate, Cell, Grid, Workload};
use crate::bench::comparison::{Comparison, Measurements, Timing};
use crate::bench::seq::{self, Design, Method, Site, SiteResults};
use crate::bench::stats::MAX_ROUNDS;
use crate::run::{Run, RunSpec, SeqBenchSpec, Summary};
use crate::scan::bitmap::WorkMem;
use crate::source::table::Table;
use crate::warning::Warning;

const MAX_PLANS: usize = 1000;
const MAX_CELLS: usize = 20_000;

fn sentences(run: &Run) -> Vec<String> {
    run.warnings.iter().map(|warning| warning.without_private().to_string()).collect()
}

fn with_sentences(spec: RunSpec, summary: Summary, sentences: Vec<String>) -> Run {
    Run { warnings: sentences.into_iter().map(Warning::saved).collect(), ..Run::new(spec, summary) }
}

fn check_rounds(all: &[Measurements]) -> Result<()> {
    let mut all = all.iter().map(|measured| &measured.seconds_by_round);
    let is_even = all.clone().map(Vec::len).all_equal();
    let is_timed = all.all(|it| {
        (1..=MAX_ROUNDS).contains(&it.len()) && it.iter().all(|time| (1e-12..1e9).contains(time))
    });
    ensure!(is_even && is_timed, "its rounds are unsound");
    Ok(())
}

impl stored::Trial {
    pub fn store(run: &Run, spec: &SeqBenchSpec, results: &seq::Results) -> Self {
        let rounds = |timing: &Timing| {
            let Measurements { seconds_by_round: seconds, cpu_seconds, counts, is_scaled, .. } =
                timing.measured.clone();
            stored::Rounds { seconds, cpu_seconds: cpu_seconds.unwrap_or(0.0), counts, is_scaled }
        };
        let site = |results: &SiteResults| stored::Site {
            placement: Mirror::store(&results.site.placement),
            policy: Mirror::store(&results.site.policy),
            absence: results.site.layout.as_ref().err().cloned(),
            landing: Mirror::store(&results.actual),
            contestants: results.total.iter().flat_map(Comparison::all).map(rounds).collect(),
            loads: Vec::new(),
            waits: Mirror::store(&results.waits),
        };
        Self {
            plans: Mirror::store(&spec.plans),
            generated: spec.generated.map(|table| table.rows as u32),
            // Race alone does without the waits.
            is_race: !spec.method.measures_waits,
            is_the_messages: spec.design == Design::Original,
            doubts: sentences(run),
            sites: results.sites.iter().map(site).collect(),
            counter_gaps: results.counter_gaps.clone(),
            scale: None,
            calibration: results
                .calibration
                .clone()
                .map(|found| found.map(|it| Mirror::store(&it))),
        }
    }

    pub fn restore(self) -> Result<Run> {
        let count = self.plans.len();
        ensure!(
            (1..=MAX_PLANS).contains(&count) && !self.sites.is_empty(),
            "its benchmark is empty"
        );
        let measured = |stored::Rounds { seconds, cpu_seconds, counts, is_scaled }| {
            let (seconds_by_round, cpu_seconds) = (seconds, Some(cpu_seconds));
            Measurements { seconds_by_round, cpu_seconds, counts, is_scaled, statistics: None }
        };
        let design = if self.is_the_messages { Design::Original } else { Design::Other };
        let family =
            design.family(self.sites.iter().filter(|it| it.absence.is_none()).count(), count);
        let site = |site: stored::Site| {
            let all = Vec::from_iter(site.contestants.into_iter().map(measured));
            let migrated = site.loads.iter().map(stored::Histogram::migrate);
            let waits = Vec::from_iter(migrated.chain(site.waits.restore()));
            let is_whole = [0, count + 2].contains(&all.len()) && [0, count].contains(&waits.len());
            ensure!(is_whole, "its benchmark lacks a candidate");
            check_rounds(&all)?;
            let (placement, policy) = (site.placement.restore(), site.policy.restore());
            Ok(SiteResults {
                site: Site { placement, policy, layout: site.absence.map_or(Ok(None), Err) },
                actual: site.landing.restore(),
                by_query: Vec::new(),
                total: Comparison::with_control(all, count, family),
                waits,
            })
        };
        let migrated = self.scale.map(|scale| scale.map(|scale| scale.migrate()));
        let results = seq::Results {
            sites: self.sites.into_iter().map(site).try_collect()?,
            counter_gaps: self.counter_gaps,
            calibration: self.calibration.map(|found| found.map(Mirror::restore)).or(migrated),
            ..Default::default()
        };
        let placement = results.sites[0].site.placement;
        let spec = SeqBenchSpec {
            plans: self.plans.restore(),
            method: Method { measures_waits: !self.is_race, ..Method::with_defaults(placement) },
            design,
            generated: self.generated.map(|rows| Table::large(rows.into())),
            experiment: None,
        };
        Ok(with_sentences(RunSpec::SeqBench(spec), Summary::SeqBench(results), self.doubts))
    }
}

impl stored::Grid {
    pub fn store(
        run: &Run,
        grid: &Grid,
        results: &bitmap::Results,
        condition: Option<&str>,
    ) -> Self {
        let result = |cell: Arc<Comparison>| {
            let all = || cell.timings.iter().map(|timing| &timing.measured);
            stored::CellResult {
                seconds: all().map(|it| it.seconds_by_round.clone()).collect(),
                statistics: all().flat_map(|it| &it.statistics).map(Mirror::store).collect(),
                control: Mirror::store(&cell.control),
                control_seconds: cell
                    .references
                    .first()
                    .map(|it| it.measured.seconds_by_round.clone()),
            }
        };
        let swept = |&Candidate { io_method, eic, work_mem, .. }| stored::Swept {
            io_method: Mirror::store(&io_method),
            eic,
            work_mem: work_mem.map(|size| size.0),
        };
        let results = results.cells.iter().cloned().map(|cell| cell.map(|it| it.map(result)));
        Self {
            variants: grid.candidates.iter().map(|it| stored::Variant(it.variant)).collect(),
            swept: grid.candidates.iter().filter(|_| grid.is_sweep()).map(swept).collect(),
            against: Mirror::store(&grid.against),
            settings: Mirror::store(&grid.settings),
            work_mem: grid.work_mem.0,
            condition: condition.map(String::from),
            cells: grid.cells.iter().map(Mirror::store).zip(results).collect(),
            doubts: sentences(run),
        }
    }

    /// `name` is that of the trace's table.
    pub fn restore(self, name: &str, cores: Option<usize>) -> Result<Run> {
        let count = self.variants.len();
        ensure!((1..=MAX_CELLS).contains(&self.cells.len()) && count > 0, "its grid is empty");
        let comparison = |stored::CellResult { seconds, statistics, control, control_seconds },
                          family| {
            ensure!([seconds.len(), statistics.len()] == [count; 2], "its grid lacks a variant");
            let measured = |(seconds_by_round, statistics)| Measurements {
                seconds_by_round,
                statistics: Some(statistics),
                ..Default::default()
            };
            let mut all =
                Vec::from_iter(seconds.into_iter().zip(statistics.restore()).map(measured));
            all.extend(
                control_seconds.map(|seconds_by_round| Measurements {
                    seconds_by_round,
                    ..Default::default()
                }),
            );
            check_rounds(&all)?;
            Ok(Arc::new(Comparison::with_saved_control(&all, count, control.restore(), family)))
        };
        let (cells, stored_results): (Vec<Cell>, Vec<_>) =
            self.cells.into_iter().map(|(cell, result)| (cell.restore(), result)).unzip();
        let variants = self.variants.into_iter().map(|it| self.settings.restore_variant(it));
        let mut candidates = Vec::from_iter(variants.map(Candidate::from));
        for (candidate, swept) in candidates.iter_mut().zip(self.swept) {
            (candidate.io_method, candidate.eic) = (swept.io_method.restore(), swept.eic);
            candidate.work_mem = swept.work_mem.map(WorkMem);
        }
        let mut grid = Grid {
            named: (cells[0].workload == Workload::Named).then(|| (name.into(), self.condition)),
            cells,
            candidates,
            refused: Vec::new(),
            against: self.against.restore(),
            settings: self.settings.restore(),
            work_mem: WorkMem(self.work_mem),
            rounds: 0,
            time_limit: None,
            tables: None,
            cores,
        };
        let mut results = bitmap::Results::default();
        for result in stored_results {
            results.cells.push(match result {
                Some(Ok(result)) => Some(Ok(comparison(result, grid.family())?)),
                other => other.and_then(Result::err).map(Err),
            });
        }
        grid.rounds = results.comparisons().map(Comparison::rounds).max().unwrap_or(0);
        let spec = RunSpec::BitmapBench(Box::new(grid));
        Ok(with_sentences(spec, Summary::BitmapBench(results), self.doubts))
    }
}
