//! Plans, and the Page screen's times, as they are saved.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::bench::per_tuple::PerTuple;
use crate::scan::seq::{MAX_DISTANCE, Plan, Strategy};
use crate::ui::PageLoads;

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

pub fn check_rounds<'a>(mut all: impl Iterator<Item = &'a Vec<f64>> + Clone) -> Result<()> {
    let is_even = all.clone().map(Vec::len).all_equal();
    let is_timed = all
        .all(|seconds| !seconds.is_empty() && seconds.iter().all(|it| (1e-12..1e9).contains(it)));
    ensure!(is_even && is_timed, "its rounds are unsound");
    Ok(())
}
