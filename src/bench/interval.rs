//! Intervals for a ratio of times that hold for few rounds, and for all of a report's ratios at once.
//!
//! A round times both sides in a random order, so equal work gives a log ratio that is as likely
//! to be above zero as below. Wilcoxon's signed-rank interval assumes no more than that. It needs
//! enough rounds that all of them falling on one side is rare, and with fewer, Student's is used.

use std::f64::consts::{FRAC_PI_2, PI};

use itertools::{Itertools, izip};

use super::stats::{MIN_ROUNDS, Ratio, median};

/// The chance that any interval in a report misses its true ratio. It is half of the one in twenty
/// that is promised, since neither interval's assumption is quite true of a real machine.
const RISK: f64 = 0.025;

/// How many ratios a report judges. Each gets an even share of the risk, by Bonferroni's rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family(pub usize);

impl Family {
    /// The chance that one interval may miss on one side.
    fn tail(self) -> f64 {
        RISK / 2.0 / self.0.max(1) as f64
    }

    /// The fewest rounds that give an interval from ranks. With fewer, it comes from Student's t.
    pub fn rounds_for_ranks(self) -> usize {
        (-self.tail().log2()).ceil() as usize
    }

    /// For the ratios among these candidates, each of which has a time for every round.
    pub fn estimator<'a>(self, candidates: impl IntoIterator<Item = &'a [f64]>) -> Estimator {
        let all = Vec::from_iter(candidates);
        match all[0].len() {
            ..MIN_ROUNDS => Estimator::None,
            rounds if rounds < self.rounds_for_ranks() => {
                let pairs = all.iter().tuple_combinations();
                let variances = Vec::from_iter(pairs.map(|(a, b)| variance(&log_ratios(a, b))));
                let freedom = (all.len().max(2) - 1) * (rounds - 1);
                let pooled = variances.iter().sum::<f64>() / variances.len().max(1) as f64;
                Estimator::Student {
                    standard_errors: t_quantile(self.tail(), rounds - 1),
                    least_margin: t_quantile(self.tail(), freedom)
                        * (pooled / rounds as f64).sqrt(),
                }
            }
            rounds => Estimator::Ranks(critical_rank_sum(self.tail(), rounds)),
        }
    }
}

/// How the intervals for some number of rounds are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimator {
    None,
    /// So many standard errors on each side of the mean. A few rounds can agree by chance, so the
    /// margin is at least the one that the variance of all the candidates gives.
    Student {
        standard_errors: f64,
        least_margin: f64,
    },
    /// The means of all pairs of rounds, less so many at each end.
    Ranks(usize),
}

impl Estimator {
    /// The ratio of the medians. Its interval comes from the rounds' own ratios, so drift that both
    /// sides share does not widen it, and it is stretched if need be to hold the ratio itself.
    pub fn ratio(self, samples: &[f64], baseline: &[f64]) -> Ratio {
        let value = median(samples) / median(baseline);
        let logs = log_ratios(samples, baseline);
        let (low, high) = match self {
            Self::None => return Ratio { value, interval: None },
            _ if std::ptr::eq(samples, baseline) => (0.0, 0.0),
            Self::Student { standard_errors, least_margin } => {
                let margin = least_margin
                    .max(standard_errors * (variance(&logs) / logs.len() as f64).sqrt());
                (mean(&logs) - margin, mean(&logs) + margin)
            }
            Self::Ranks(left_out) => {
                let pairs = logs.iter().tuple_combinations().map(|(a, &b)| a.midpoint(b));
                let mut means = Vec::from_iter(pairs.chain(logs.iter().copied()));
                let last = means.len() - 1;
                let mut nth = |place| *means.select_nth_unstable_by(place, f64::total_cmp).1;
                (nth(left_out), nth(last - left_out))
            }
        };
        Ratio { value, interval: Some((low.exp().min(value), high.exp().max(value))) }
    }
}

fn log_ratios(samples: &[f64], baseline: &[f64]) -> Vec<f64> {
    izip!(samples, baseline).map(|(ours, theirs)| (ours / theirs).ln()).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// The largest sum that a random subset of the ranks 1 to `rounds` is at or below with a chance
/// of at most `tail`.
fn critical_rank_sum(tail: f64, rounds: usize) -> usize {
    let mut chances = vec![0.0; rounds * (rounds + 1) / 4 + 1];
    chances[0] = 1.0;
    for rank in 1..=rounds {
        let reach = chances.len().min(rank * (rank + 1) / 2 + 1);
        for sum in (0..reach).rev() {
            let with_rank = sum.checked_sub(rank).map_or(0.0, |rest| chances[rest]);
            chances[sum] = (chances[sum] + with_rank) / 2.0;
        }
    }
    let cumulative = chances.iter().scan(0.0, |total, chance| {
        *total += chance;
        Some(*total)
    });
    cumulative.take_while(|&total| total <= tail).count().saturating_sub(1)
}

/// The value that Student's t exceeds with a chance of `tail`.
fn t_quantile(tail: f64, freedom: usize) -> f64 {
    // The chance that |t| is below √freedom × tan(angle), as a finite series in its cosine.
    let within = |angle: f64| {
        let (sin, cos, is_odd) = (angle.sin(), angle.cos(), freedom % 2 == 1);
        let (mut term, mut sum) = (if is_odd { cos } else { 1.0 }, 0.0);
        for power in (freedom % 2..freedom).step_by(2) {
            sum += term;
            term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        }
        if is_odd { 2.0 / PI * (angle + sin * sum) } else { sin * sum }
    };
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..f64::MANTISSA_DIGITS {
        let middle = f64::midpoint(low, high);
        *(if within(middle) < 1.0 - 2.0 * tail { &mut low } else { &mut high }) = middle;
    }
    (freedom as f64).sqrt() * high.tan()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_critical_values_are_those_of_published_tables() {
        let sums = [(0.025, 6), (0.025, 10), (0.025, 20), (0.005, 8), (0.005, 20), (0.005, 50)];
        assert_eq!(sums.map(|(tail, n)| critical_rank_sum(tail, n)), [0, 8, 52, 0, 37, 373]);
        let ts = [(0.025, 2, 4.303), (0.025, 5, 2.571), (0.005, 3, 5.841), (0.0005, 10, 4.587)];
        for (tail, freedom, expected) in ts {
            assert!((t_quantile(tail, freedom) - expected).abs() < 0.001, "{tail}, {freedom}");
        }
        assert_eq!([1, 3, 4, 44].map(|ratios| Family(ratios).rounds_for_ranks()), [7, 8, 9, 12]);
    }

    #[test]
    fn drift_that_both_sides_share_leaves_no_doubt() {
        for rounds in [3, 12] {
            let baseline = Vec::from_iter((0..rounds).map(|round| f64::from(1 << round)));
            let halves = Vec::from_iter(baseline.iter().map(|time| time / 2.0));
            assert_eq!(
                Family(9).estimator([&halves[..], &baseline]).ratio(&halves, &baseline).to_string(),
                "0.50 (0.50-0.50)"
            );
        }
    }
}
