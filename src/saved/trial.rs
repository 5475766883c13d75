//! A comparison of strategies as it is saved. Ratios and verdicts are worked out again from the rounds.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::times::{SavedPlan, check_rounds};
use crate::bench::interleave::Sample;
use crate::bench::latency::{Histogram, Scale};
use crate::bench::seq::{Comparison, Results, Site, SiteResults, Timing};
use crate::machine::counters::Count;
use crate::machine::numa::Policy;
use crate::scan::seq::Plan;
use crate::scan::{Outcome, Scene};
use crate::source::{Landing, Placement};

const MAX_CONTESTANTS: usize = 1000;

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
