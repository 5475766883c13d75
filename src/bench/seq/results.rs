//! What an experiment's samples add up to.

use super::Site;
use crate::bench::cache::{Calibration, Waits};
use crate::bench::comparison::Comparison;
use crate::bench::interleave::{Interleaver, Sample};
use crate::bench::interval::Family;
use crate::scan::Outcome;
use crate::source::ActualPlacement;

#[derive(Clone, Debug, Default)]
pub struct Results {
    pub sites: Vec<SiteResults>,
    /// What every scan for the first query has found. A trace lacks it.
    pub outcome: Option<Outcome>,
    /// Tuples that gained a hint bit in each private copy.
    pub hinted_tuples: Option<u64>,
    /// Why each missing counter is missing.
    pub counter_gaps: [Option<String>; 5],
    /// What the waits rest on, or why there are none, once they have been measured.
    pub calibration: Option<Result<Calibration, String>>,
    pub load: Option<Load>,
    pub is_interrupted: bool,
}

impl Results {
    /// The sites that have a whole round of every query, each with the queries' total.
    pub fn measured(&self) -> impl Iterator<Item = (&SiteResults, &Comparison)> {
        self.sites.iter().filter_map(|site| Some((site, site.total.as_ref()?)))
    }

    /// The rounds that every measured site has finished.
    pub fn rounds(&self) -> usize {
        self.measured().map(|(_, total)| total.rounds()).min().unwrap_or(0)
    }

    /// Why there is no LLC miss percentage, if that is so.
    pub fn miss_gap(&self) -> Option<&str> {
        let [.., loads, misses] = &self.counter_gaps;
        loads.as_deref().or(misses.as_deref())
    }
}

/// What else the machine did during the rounds, in cores.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub seconds: f64,
    pub others: f64,
    pub stolen: f64,
}

#[derive(Clone, Debug)]
pub struct SiteResults {
    pub site: Site,
    pub actual: ActualPlacement,
    /// Each query's comparison, once it has a whole round. Empty if the site was never set up.
    pub by_query: Vec<Option<Comparison>>,
    /// The comparison of all queries together, added up round by round.
    pub total: Option<Comparison>,
    /// Each plan's waits under the first query. Empty if they were not measured.
    pub waits: Vec<Waits>,
}

impl SiteResults {
    /// The results of a site that has not been set up.
    pub fn new(site: Site) -> Self {
        let (actual, by_query, total, waits) = Default::default();
        Self { site, actual, by_query, total, waits }
    }

    /// Works the comparisons out again. `interleavers` has the samples of each query.
    pub(super) fn compare(&mut self, interleavers: &[Interleaver], plans: usize, family: Family) {
        let samples = interleavers.iter().map(|interleaver| &interleaver.samples);
        self.by_query =
            samples.clone().map(|it| Comparison::of_samples(it, plans, family)).collect();
        let add = |sums: Vec<Vec<Sample>>, more: Vec<Vec<Sample>>| {
            let rounds = |(a, b): (Vec<Sample>, Vec<Sample>)| {
                a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect()
            };
            sums.into_iter().zip(more).map(rounds).collect()
        };
        self.total = match &self.by_query[..] {
            [only] => only.clone(),
            _ => samples
                .cloned()
                .reduce(add)
                .and_then(|it| Comparison::of_samples(&it, plans, family)),
        };
    }
}
