//! Medians, and how far to trust them. Every function needs at least one sample.

const RESAMPLES: usize = 2000;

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

/// A ratio of medians, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Ratio {
    /// The interval is a percentile bootstrap (Efron, 1979). It draws whole rounds, so a slow
    /// round is slow on both sides.
    pub fn of(samples: &[f64], baseline: &[f64]) -> Self {
        let value = median(samples) / median(baseline);
        let mut rng = fastrand::Rng::with_seed(0);
        let resample = |_| {
            let round = |_| rng.u32(..samples.len() as u32) as usize;
            let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..samples.len())
                .map(round)
                .map(|round| (samples[round], baseline[round]))
                .unzip();
            median(&ours) / median(&theirs)
        };
        let mut ratios: Vec<f64> = (0..RESAMPLES).map(resample).collect();
        ratios.sort_by(f64::total_cmp);
        let tail = RESAMPLES / 40;
        Self { value, low: ratios[tail].min(value), high: ratios[RESAMPLES - 1 - tail].max(value) }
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
        assert_eq!(ratio, Ratio { value: 0.5, low: 0.5, high: 0.5 });
    }

    #[test]
    fn the_interval_holds_the_true_ratio_about_as_often_as_it_claims() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut noisy =
            |time: f64| (0..11).map(|_| time * (1.0 + rng.f64() / 5.0)).collect::<Vec<_>>();
        let ratios: Vec<Ratio> = (0..100).map(|_| Ratio::of(&noisy(3.0), &noisy(2.0))).collect();
        let held = ratios.iter().filter(|ratio| (ratio.low..=ratio.high).contains(&1.5)).count();
        assert!(held >= 90, "{held} of 100");
        assert!(ratios.iter().all(|ratio| ratio.high - ratio.low < 0.5));
    }
}
