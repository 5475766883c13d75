//! Medians, and how far to trust them. Every function needs at least one sample.

use std::fmt;

use serde_json::{Value, json};

const RESAMPLES: usize = 2000;
/// The fewest rounds that give an interval at all.
pub const MIN_ROUNDS: usize = 3;
/// The fewest rounds whose whole range holds the true median at least 95% of the time.
pub const ENOUGH_ROUNDS: usize = 6;
pub const DEFAULT_ROUNDS: usize = 11;

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median distance from the median.
pub fn median_deviation(samples: &[f64]) -> f64 {
    let middle = median(samples);
    median(&samples.iter().map(|sample| (sample - middle).abs()).collect::<Vec<_>>())
}

/// How many samples lie far from the median, both for their spread and in proportion. The first
/// test is the modified Z-score of Iglewicz and Hoaglin (1993).
pub fn outliers(samples: &[f64]) -> usize {
    let middle = median(samples);
    let far = (median_deviation(samples) * 3.5 / 0.6745).max(middle / 4.0);
    samples.iter().filter(|&sample| (sample - middle).abs() > far).count()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Difference {
    Faster,
    #[strum(serialize = "no difference")]
    None,
    Slower,
}

impl Difference {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A ratio of medians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub value: f64,
    /// Its 95% interval. `None` with fewer than [`MIN_ROUNDS`].
    pub interval: Option<(f64, f64)>,
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}", self.value)?;
        self.interval.map_or(Ok(()), |(low, high)| write!(f, " ({low:.2}-{high:.2})"))
    }
}

impl Ratio {
    /// Adds a ratio to a JSON object as `name`, `name_low` and `name_high`.
    pub fn put(ratio: Option<Self>, name: &str, object: &mut Value) {
        let (low, high) = ratio.and_then(|ratio| ratio.interval).unzip();
        object[name] = json!(ratio.map(|ratio| ratio.value));
        object[format!("{name}_low")] = json!(low);
        object[format!("{name}_high")] = json!(high);
    }

    /// There is a difference only if the interval leaves out 1, and the ratio lies farther from 1
    /// than any that the `control`, whose true ratio is 1, cannot rule out for itself.
    pub fn difference(self, control: Self) -> Option<Difference> {
        let ((low, high), (min, max)) = (self.interval?, control.interval?);
        let noise = min.ln().abs().max(max.ln().abs());
        Some(match self.value.ln() {
            change if high < 1.0 && change < -noise => Difference::Faster,
            change if low > 1.0 && change > noise => Difference::Slower,
            _ => Difference::None,
        })
    }

    /// The interval is a percentile bootstrap (Efron, 1979). It draws whole rounds, so a slow
    /// round is slow on both sides.
    pub fn of(samples: &[f64], baseline: &[f64]) -> Self {
        let value = median(samples) / median(baseline);
        if samples.len() < MIN_ROUNDS {
            return Self { value, interval: None };
        }
        let mut rng = fastrand::Rng::with_seed(0);
        let resample = |_| {
            let rounds = samples.iter().map(|_| rng.u32(..samples.len() as u32) as usize);
            let (ours, theirs): (Vec<_>, Vec<_>) =
                rounds.map(|n| (samples[n], baseline[n])).unzip();
            median(&ours) / median(&theirs)
        };
        let mut ratios: Vec<f64> = (0..RESAMPLES).map(resample).collect();
        ratios.sort_by(f64::total_cmp);
        let tail = RESAMPLES / 40;
        let interval = (ratios[tail].min(value), ratios[RESAMPLES - 1 - tail].max(value));
        Self { value, interval: Some(interval) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians_ignore_an_outlier() {
        assert_eq!(median(&[3.0, 100.0, 1.0]), 3.0);
        assert_eq!(median(&[4.0, 1.0, 2.0, 100.0]), 3.0);
        assert_eq!(median_deviation(&[1.0, 2.0, 4.0, 6.0, 100.0]), 2.0);
    }

    #[test]
    fn drift_that_both_sides_share_leaves_no_doubt() {
        let baseline = [1.0, 2.0, 4.0, 8.0, 16.0];
        let ratio = Ratio::of(&baseline.map(|time| time / 2.0), &baseline);
        assert_eq!(ratio, Ratio { value: 0.5, interval: Some((0.5, 0.5)) });
    }

    #[test]
    fn the_interval_holds_the_true_ratio_about_as_often_as_it_claims() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut noisy =
            |time: f64| (0..11).map(|_| time * (1.0 + rng.f64() / 5.0)).collect::<Vec<_>>();
        let intervals: Vec<_> =
            (0..100).flat_map(|_| Ratio::of(&noisy(3.0), &noisy(2.0)).interval).collect();
        let held = intervals.iter().filter(|&&(low, high)| (low..=high).contains(&1.5)).count();
        assert!(held >= 90, "{held} of 100");
        assert!(intervals.iter().all(|(low, high)| high - low < 0.5));
    }

    #[test]
    fn equal_work_is_rarely_called_different_and_a_clear_gain_always_is() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut noisy =
            |time: f64| (0..11).map(|_| time * (1.0 + rng.f64() / 5.0)).collect::<Vec<_>>();
        let mut verdicts = |time: f64, wanted: Difference| {
            let mut assess = || {
                let baseline = noisy(1.0);
                Ratio::of(&noisy(time), &baseline).difference(Ratio::of(&noisy(1.0), &baseline))
            };
            (0..40).filter(|_| assess() == Some(wanted)).count()
        };
        assert!(verdicts(1.0, Difference::None) >= 38);
        assert_eq!(
            (verdicts(0.7, Difference::Faster), verdicts(1.4, Difference::Slower)),
            (40, 40)
        );
    }

    #[test]
    fn a_steady_difference_within_the_controls_own_is_no_difference() {
        let steady = |value: f64| Ratio { value, interval: Some((value - 0.01, value + 0.01)) };
        assert_eq!(steady(0.96).difference(steady(1.0)), Some(Difference::Faster));
        assert_eq!(steady(0.96).difference(steady(1.05)), Some(Difference::None));
        assert_eq!(Ratio::of(&[1.0, 1.0], &[2.0, 2.0]).difference(steady(1.0)), None);
    }

    #[test]
    fn an_outlier_is_far_both_for_the_spread_and_in_proportion() {
        assert_eq!(outliers(&[1.0, 1.01, 0.99, 1.0, 2.0]), 1);
        assert_eq!(outliers(&[1.0, 1.0, 1.0, 1.0, 1.1]), 0);
        assert_eq!(outliers(&[0.5, 1.0, 1.5, 2.0, 2.5]), 0);
    }
}
