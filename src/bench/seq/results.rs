//! What an experiment's samples add up to.

use super::Site;
use super::run::Station;
use crate::bench::interleave::Sample;
use crate::bench::latency::{Histogram, Scale};
use crate::bench::stats::{Difference, Ratio, median, outliers};
use crate::scan::Outcome;
use crate::source::Landing;

#[derive(Clone, Debug)]
pub struct Results {
    pub sites: Vec<SiteResults>,
    /// What every scan for the first query has found.
    pub outcome: Outcome,
    /// Tuples that gained a hint bit in each private copy.
    pub hinted_tuples: u64,
    /// Why each missing counter is missing.
    pub counter_gaps: [Option<String>; 5],
    /// `None` until loads are timed.
    pub scale: Option<Result<Scale, String>>,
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
        self.measured().map(|(_, total)| total.rounds).min().unwrap_or(0)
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
    pub landing: Landing,
    /// `None` before a query's first whole round. Empty if the site was never set up.
    pub by_query: Vec<Option<Comparison>>,
    /// Of all the queries, added up round by round.
    pub total: Option<Comparison>,
    /// For each plan, under the first query. Empty if loads were not timed.
    pub loads: Vec<Histogram>,
}

impl SiteResults {
    pub(super) fn of(site: &Site, station: Option<&Station>) -> Self {
        let heats = station.iter().flat_map(|station| &station.heats).map(|heat| &heat.samples);
        let by_query: Vec<_> = heats.clone().map(|samples| Comparison::of(samples)).collect();
        let add = |sums: Vec<Vec<Sample>>, more: Vec<Vec<Sample>>| {
            let rounds = |(a, b): (Vec<Sample>, Vec<Sample>)| {
                a.into_iter().zip(b).map(|(a, b)| a.plus(b)).collect()
            };
            sums.into_iter().zip(more).map(rounds).collect()
        };
        let total = match &by_query[..] {
            [only] => only.clone(),
            _ => heats.cloned().reduce(add).and_then(|sums| Comparison::of(&sums)),
        };
        Self {
            site: site.clone(),
            landing: station.map(|station| station.landing.clone()).unwrap_or_default(),
            by_query,
            total,
            loads: station.map(|station| station.loads.clone()).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub rounds: usize,
    /// For each plan.
    pub timings: Vec<Timing>,
    /// The baseline again, whose true ratio is 1.
    pub control: Timing,
    pub plain_read: Timing,
}

impl Comparison {
    /// `samples` has each plan's, then the control's, then the plain read's. `None` with no round.
    pub fn of(samples: &[Vec<Sample>]) -> Option<Self> {
        let seconds: Vec<Vec<f64>> = samples
            .iter()
            .map(|rounds| rounds.iter().map(|sample| sample.seconds).collect())
            .collect();
        let [first, .., control, plain] = &seconds[..] else { return None };
        let noise = (!first.is_empty()).then(|| Ratio::of(control, first))?;
        let timing = |(samples, seconds): (&Vec<Sample>, &Vec<f64>)| {
            let counts = |n: usize| samples.iter().filter_map(move |sample| sample.counts[n]);
            let count = |n: usize| {
                let values: Vec<f64> = counts(n).map(|count| count.value).collect();
                (!values.is_empty()).then(|| median(&values))
            };
            let to_first = Ratio::of(seconds, first);
            Timing {
                seconds: median(seconds),
                cpu_seconds: median(&samples.iter().map(|s| s.cpu_seconds).collect::<Vec<_>>()),
                counts: std::array::from_fn(count),
                is_scaled: (0..5).flat_map(counts).any(|count| count.is_scaled),
                to_first,
                difference: to_first.difference(noise),
                to_plain_read: Ratio::of(seconds, plain),
                outliers: outliers(seconds),
                all_seconds: seconds.clone(),
            }
        };
        let mut timings: Vec<Timing> = samples.iter().zip(&seconds).map(timing).collect();
        let (plain_read, control) = (timings.pop()?, timings.pop()?);
        Some(Self { rounds: first.len(), timings, control, plain_read })
    }

    pub fn all(&self) -> impl Iterator<Item = &Timing> {
        self.timings.iter().chain([&self.control, &self.plain_read])
    }
}

/// One contestant. Times and counts are medians over the rounds.
#[derive(Clone, Debug)]
pub struct Timing {
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// In the order of `counters::NAMES`.
    pub counts: [Option<f64>; 5],
    pub is_scaled: bool,
    pub to_first: Ratio,
    /// `None` with too few rounds to tell.
    pub difference: Option<Difference>,
    pub to_plain_read: Ratio,
    pub outliers: usize,
    pub all_seconds: Vec<f64>,
}

impl Timing {
    pub fn is_tied(&self) -> bool {
        self.difference == Some(Difference::None)
    }

    pub fn miss_percent(&self) -> Option<f64> {
        let [.., loads, misses] = self.counts;
        Some(100.0 * misses? / loads.filter(|&loads| loads > 0.0)?)
    }
}
