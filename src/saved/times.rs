//! Measured times as they are saved. Ratios and verdicts are worked out again from the rounds.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::bench::bitmap::{self as grid, Against, Cell, Grid, Tables};
use crate::bench::interleave::Sample;
use crate::bench::latency::{Histogram, Scale};
use crate::bench::per_tuple::PerTuple;
use crate::bench::seq::{Comparison, Results, Site, SiteResults, Timing};
use crate::bench::stats::Ratio;
use crate::machine::counters::Count;
use crate::machine::host::Host;
use crate::machine::numa::Policy;
use crate::scan::bitmap::{Settings, Statistics, Variant, WorkMem};
use crate::scan::seq::{MAX_DISTANCE, Plan, Strategy};
use crate::scan::{Outcome, Scene};
use crate::source::shelf::Shelf;
use crate::source::{Landing, Placement};
use crate::ui::{Discretion, PageLoads};

const MAX_CONTESTANTS: usize = 1000;
const MAX_CELLS: usize = 20_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedPlan {
    strategy: String,
    distance: Option<u16>,
    is_backward: bool,
}

impl SavedPlan {
    pub fn of(plan: Plan) -> Self {
        Self {
            strategy: plan.strategy.name.into(),
            distance: plan.distance,
            is_backward: plan.is_backward,
        }
    }

    pub fn all_of(plans: &[Plan]) -> Vec<Self> {
        plans.iter().copied().map(Self::of).collect()
    }

    /// `None` for a strategy that this build lacks, such as a developer's own.
    pub fn plan(&self) -> Option<Plan> {
        let usual = Plan::from(Strategy::named(&self.strategy)?);
        let plan = usual.at_distance(self.distance.map(|distance| distance.min(MAX_DISTANCE)));
        Some(Plan { is_backward: self.is_backward, ..plan })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedTimings {
    pub plans: Vec<SavedPlan>,
    pub measured: PerTuple,
}

impl SavedTimings {
    /// A plan that was not timed gets NaN.
    pub fn of_plans(&self, plans: &[Plan]) -> PerTuple {
        let saved = || self.plans.iter().zip(&self.measured.nanoseconds);
        let time = |&plan: &Plan| {
            saved()
                .find(|(saved, _)| **saved == SavedPlan::of(plan))
                .map_or((f64::NAN, f64::NAN), |it| *it.1)
        };
        let nanoseconds = plans.iter().filter(|_| saved().len() > 0).map(time).collect();
        PerTuple { nanoseconds, ..self.measured.clone() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedLoads {
    pub plan: SavedPlan,
    pub index: usize,
    pub loads: PageLoads,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedTrial {
    pub plans: Vec<SavedPlan>,
    /// The rows of the generated table, if it ran on one.
    pub generated: Option<u32>,
    pub is_race: bool,
    pub is_the_messages: bool,
    pub doubts: Vec<String>,
    sites: Vec<SavedSite>,
    counter_gaps: [Option<String>; 5],
    scale: Option<Result<Scale, String>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedSite {
    placement: Placement,
    policy: Policy,
    /// Why the machine had no such site.
    absence: Option<String>,
    landing: Landing,
    /// Each plan's, the control's and the plain read's, over all the queries. Or none.
    contestants: Vec<Rounds>,
    loads: Vec<Histogram>,
}

/// All but the seconds are medians.
#[derive(Clone, Serialize, Deserialize)]
struct Rounds {
    seconds: Vec<f64>,
    cpu_seconds: f64,
    counts: [Option<f64>; 5],
    is_scaled: bool,
}

impl SavedTrial {
    /// As Bench would show it, and with no doubts.
    pub fn of(plans: &[Plan], generated: Option<u64>, results: &Results) -> Self {
        let rounds = |timing: &Timing| Rounds {
            seconds: timing.all_seconds.clone(),
            cpu_seconds: timing.cpu_seconds,
            counts: timing.counts,
            is_scaled: timing.is_scaled,
        };
        let site = |results: &SiteResults| SavedSite {
            placement: results.site.placement,
            policy: results.site.policy,
            absence: results.site.layout.as_ref().err().cloned(),
            landing: results.landing.clone(),
            contestants: results.total.iter().flat_map(Comparison::all).map(rounds).collect(),
            loads: results.loads.clone(),
        };
        Self {
            plans: SavedPlan::all_of(plans),
            generated: generated.map(|rows| rows as u32),
            is_race: false,
            is_the_messages: false,
            doubts: Vec::new(),
            sites: results.sites.iter().map(site).collect(),
            counter_gaps: results.counter_gaps.clone(),
            scale: results.scale.clone(),
        }
    }

    pub fn placement(&self) -> Option<Placement> {
        self.sites.first().map(|site| site.placement)
    }

    pub fn results(&self, scene: &Scene) -> Result<Results> {
        let count = self.plans.len();
        ensure!(
            (1..=MAX_CONTESTANTS).contains(&count) && !self.sites.is_empty(),
            "its benchmark is empty"
        );
        let samples = |rounds: &Rounds| {
            let counts = rounds
                .counts
                .map(|count| Some(Count { value: count?, is_scaled: rounds.is_scaled }));
            let sample = |&seconds| Sample { seconds, cpu_seconds: rounds.cpu_seconds, counts };
            rounds.seconds.iter().map(sample).collect()
        };
        let site = |saved: &SavedSite| {
            let has_all = |found: usize, wanted: usize| [0, wanted].contains(&found);
            let is_whole =
                has_all(saved.contestants.len(), count + 2) && has_all(saved.loads.len(), count);
            ensure!(is_whole, "its benchmark lacks a contestant");
            check_rounds(saved.contestants.iter().map(|rounds| &rounds.seconds))?;
            let layout = saved.absence.clone().map_or(Ok(None), Err);
            Ok(SiteResults {
                site: Site { placement: saved.placement, policy: saved.policy, layout },
                landing: saved.landing.clone(),
                by_query: Vec::new(),
                total: Comparison::of(&Vec::from_iter(saved.contestants.iter().map(samples))),
                loads: saved.loads.clone(),
            })
        };
        Ok(Results {
            sites: self.sites.iter().map(site).try_collect()?,
            outcome: Outcome::new(&scene.query),
            hinted_tuples: 0,
            counter_gaps: self.counter_gaps.clone(),
            scale: self.scale.clone(),
            load: None,
            is_interrupted: false,
        })
    }
}

fn check_rounds<'a>(mut all: impl Iterator<Item = &'a Vec<f64>> + Clone) -> Result<()> {
    let is_even = all.clone().map(Vec::len).all_equal();
    let is_timed = all
        .all(|seconds| !seconds.is_empty() && seconds.iter().all(|it| (1e-12..1e9).contains(it)));
    ensure!(is_even && is_timed, "its rounds are unsound");
    Ok(())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedGrid {
    variants: Vec<Variant>,
    against: Against,
    settings: Settings,
    work_mem: WorkMem,
    /// That of a named table.
    condition: Option<String>,
    /// A cell that was not reached has no result, and one that was refused has the reason.
    cells: Vec<(Cell, Option<Result<SavedCell, String>>)>,
    pub doubts: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedCell {
    /// By variant.
    seconds: Vec<Vec<f64>>,
    statistics: Vec<Statistics>,
    control: Ratio,
}

impl SavedGrid {
    pub fn of(
        grid: &Grid,
        results: &grid::Results,
        doubts: Vec<String>,
        discretion: Discretion,
    ) -> Self {
        let saved = |result: &Result<Arc<grid::Comparison>, String>| match result {
            Ok(comparison) => Ok(SavedCell {
                seconds: comparison.timings.iter().map(|it| it.all_seconds.clone()).collect(),
                statistics: comparison.timings.iter().map(|it| it.statistics).collect(),
                control: comparison.control,
            }),
            Err(reason) => Err(discretion.warning(reason).to_owned()),
        };
        let cell = |(number, &cell): (usize, &Cell)| {
            (cell, results.cells.get(number).and_then(Option::as_ref).map(saved))
        };
        Self {
            variants: grid.variants.clone(),
            against: grid.against,
            settings: grid.settings,
            work_mem: grid.work_mem,
            condition: match &grid.tables {
                Tables::Named(scene) => discretion.condition(scene).map(String::from),
                Tables::Generated(_) => None,
            },
            cells: grid.cells.iter().enumerate().map(cell).collect(),
            doubts,
        }
    }

    pub fn restored(&self, scene: &Scene, cores: Option<usize>) -> Result<(Grid, grid::Results)> {
        let count = self.variants.len();
        ensure!((1..=MAX_CELLS).contains(&self.cells.len()) && count > 0, "its grid is empty");
        let comparison = |cell: &SavedCell| {
            ensure!(
                [cell.seconds.len(), cell.statistics.len()] == [count; 2],
                "its grid lacks a variant"
            );
            check_rounds(cell.seconds.iter())?;
            Ok(Arc::new(grid::Comparison::of_rounds(&cell.seconds, &cell.statistics, cell.control)))
        };
        let result = |(_, result): &(Cell, Option<Result<SavedCell, String>>)| match result {
            Some(Ok(cell)) => comparison(cell).map(|comparison| Some(Ok(comparison))),
            Some(Err(reason)) => Ok(Some(Err(reason.clone()))),
            None => Ok(None),
        };
        let mut named = scene.clone();
        named.query.filter_text.clone_from(&self.condition);
        let tables = match self.condition {
            Some(_) => Tables::Named(Arc::new(named)),
            // Nothing is ever read from it.
            None => Tables::Generated(Shelf::new(Some("saved".as_ref())).context("no shelf")?),
        };
        let grid = Grid {
            cells: self.cells.iter().map(|cell| cell.0).collect(),
            variants: self.variants.clone(),
            refused: Vec::new(),
            against: self.against,
            settings: self.settings,
            work_mem: self.work_mem,
            rounds: 0,
            time_limit: None,
            tables,
            host: Host { cores, ..Host::describe() },
        };
        Ok((
            grid,
            grid::Results {
                cells: self.cells.iter().map(result).try_collect()?,
                ..Default::default()
            },
        ))
    }
}
