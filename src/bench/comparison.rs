//! The result of any benchmark: candidates that were timed in turns, and the ratios between them.

use super::interleave::Sample;
use super::interval::Family;
use super::stats::{Ratio, Verdict, median};
use crate::scan::io::Statistics;

pub const VERDICT_KEY: &str = "All the intervals hold together, 19 times in 20. A verdict is \"same\" if \
     the interval lies within 3% of 1, and \"inconclusive\" if it is wider and includes 1. The control \
     is the baseline timed against itself.";

#[derive(Clone, Debug)]
pub struct Comparison {
    /// One for each candidate. The first is the baseline.
    pub timings: Vec<Timing>,
    /// The baseline against itself. Its true ratio is 1, so it shows the noise.
    pub control: Ratio,
    /// The control's own timing and then a plain read's, as far as the benchmark has them.
    pub references: Vec<Timing>,
}

/// What was measured of one candidate. CPU time and counts are medians over the rounds.
#[derive(Clone, Debug, Default)]
pub struct Measurements {
    pub seconds_by_round: Vec<f64>,
    pub cpu_seconds: Option<f64>,
    /// In the order of `counters::NAMES`.
    pub counts: [Option<f64>; 5],
    pub is_scaled: bool,
    /// The counters of a bitmap scan's last run.
    pub statistics: Option<Statistics>,
}

#[derive(Clone, Debug)]
pub struct Timing {
    pub measured: Measurements,
    /// The median over the rounds.
    pub seconds: f64,
    pub to_first: Ratio,
    pub to_previous: Ratio,
    pub to_plain_read: Option<Ratio>,
}

impl Measurements {
    /// Sums up a candidate's samples, if it has any.
    pub fn of(samples: &[Sample]) -> Option<Self> {
        let median_of = |values: Vec<f64>| (!values.is_empty()).then(|| median(&values));
        let counts = |n: usize| samples.iter().filter_map(move |sample| sample.counts[n]);
        (!samples.is_empty()).then(|| Self {
            seconds_by_round: samples.iter().map(|sample| sample.seconds).collect(),
            cpu_seconds: median_of(samples.iter().map(|sample| sample.cpu_seconds).collect()),
            counts: std::array::from_fn(|n| median_of(counts(n).map(|it| it.value).collect())),
            is_scaled: (0..5).flat_map(counts).any(|count| count.is_scaled),
            statistics: None,
        })
    }
}

impl Comparison {
    /// Compares the samples of `count` candidates, then the control, then perhaps a plain read.
    /// Returns `None` before the first round.
    pub fn of_samples(samples: &[Vec<Sample>], count: usize, family: Family) -> Option<Self> {
        let all: Option<_> = samples.iter().map(|samples| Measurements::of(samples)).collect();
        Self::with_control(all?, count, family)
    }

    /// `all` is ordered as for [`Self::of_samples`]. `None` if it has no control.
    pub fn with_control(all: Vec<Measurements>, count: usize, family: Family) -> Option<Self> {
        (count < all.len()).then(|| {
            let (timings, references) = timings(&all, count, family);
            Self { control: references[0].to_first, timings, references }
        })
    }

    /// As [`Self::with_control`], for a trace, which may have kept only the control's ratio.
    pub fn with_saved_control(
        all: &[Measurements],
        count: usize,
        control: Ratio,
        family: Family,
    ) -> Self {
        let (timings, references) = timings(all, count, family);
        Self { timings, control, references }
    }

    pub fn all(&self) -> impl Iterator<Item = &Timing> {
        self.timings.iter().chain(&self.references)
    }

    pub fn rounds(&self) -> usize {
        self.timings[0].measured.seconds_by_round.len()
    }
}

impl Timing {
    /// What the rounds show of it against the baseline.
    pub fn verdict(&self) -> Verdict {
        self.to_first.verdict()
    }

    pub fn miss_percent(&self) -> Option<f64> {
        let [.., loads, misses] = self.measured.counts;
        Some(100.0 * misses? / loads.filter(|&loads| loads > 0.0)?)
    }

    /// A figure of a bitmap scan as text, or `n/a` if the candidate is none.
    pub fn figure(&self, text: impl FnOnce(Statistics) -> String) -> String {
        self.measured.statistics.map_or("n/a".into(), text)
    }
}

/// The timings of the first `count` of `all`, which are the candidates, and those of the rest.
fn timings(all: &[Measurements], count: usize, family: Family) -> (Vec<Timing>, Vec<Timing>) {
    let estimator = family.estimator(all.iter().map(|it| &it.seconds_by_round[..]));
    let timing = |(position, measured): (usize, &Measurements)| {
        let seconds = &measured.seconds_by_round;
        let ratio = |other: &Measurements| estimator.ratio(seconds, &other.seconds_by_round);
        Timing {
            measured: measured.clone(),
            seconds: median(seconds),
            to_first: ratio(&all[0]),
            to_previous: ratio(&all[position.saturating_sub(1)]),
            to_plain_read: all.get(count + 1).map(ratio),
        }
    };
    let mut timings = Vec::from_iter(all.iter().enumerate().map(timing));
    let references = timings.split_off(count);
    (timings, references)
}
