//! Medians, their ratios, and what those show. Every function needs at least one sample.

use std::fmt;

use serde_json::{Value, json};

/// The fewest rounds that give an interval at all.
pub const MIN_ROUNDS: usize = 3;
/// The fewest rounds whose intervals are narrow enough to tell much.
pub const ENOUGH_ROUNDS: usize = 6;
pub const DEFAULT_ROUNDS: usize = 21;
pub const MAX_ROUNDS: usize = 1000;
/// Times are the same if their ratio is sure to lie this close to 1.
const MARGIN: f64 = 0.03;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    Inconclusive,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What stands before a figure where there is no room for the name.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Slower | Self::Faster => "",
            Self::Same => "~",
            Self::Inconclusive => "?",
        }
    }

    /// Its name as it follows "was".
    pub fn adjective(self) -> &'static str {
        if self == Self::Same { "the same" } else { self.name() }
    }

    pub fn is_difference(self) -> bool {
        matches!(self, Self::Slower | Self::Faster)
    }
}

/// A ratio of medians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub value: f64,
    /// Its interval. All of a report's hold together, 19 times in 20. `None` with fewer than [`MIN_ROUNDS`].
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

    /// Adds a ratio's `difference` to a JSON object. That does not tell the same from inconclusive.
    pub fn put_difference(ratio: Option<Self>, object: &mut Value) {
        let verdict = ratio.filter(|ratio| ratio.interval.is_some()).map(Self::verdict);
        let name = |it: Verdict| if it.is_difference() { it.name() } else { "no difference" };
        object["difference"] = json!(verdict.map(name));
    }

    pub fn put_verdict(ratio: Option<Self>, object: &mut Value) {
        object["verdict"] = json!(ratio.map(|ratio| ratio.verdict().name()));
    }

    pub fn verdict(self) -> Verdict {
        match self.interval {
            Some((low, high)) if 1.0 - MARGIN <= low && high <= 1.0 + MARGIN => Verdict::Same,
            Some((_, high)) if high < 1.0 => Verdict::Faster,
            Some((low, _)) if low > 1.0 => Verdict::Slower,
            _ => Verdict::Inconclusive,
        }
    }

    /// What it shows of a candidate, as the rest of a sentence that starts with that one's name.
    pub fn finding(self, baseline: &str) -> String {
        match self.verdict() {
            Verdict::Same => {
                format!("took the same time as {baseline}, to within {}%", MARGIN * 100.0)
            }
            Verdict::Inconclusive => {
                format!("took {self} times as long as {baseline}, which is inconclusive")
            }
            verdict => {
                format!("was {} than {baseline}, and took {self} times as long", verdict.name())
            }
        }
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
    fn only_an_interval_within_three_percent_is_the_same() {
        let verdict = |interval| Ratio { value: 1.0, interval }.verdict().name();
        let intervals =
            [(0.97, 1.03), (0.98, 0.99), (0.96, 0.99), (1.01, 1.04), (0.96, 1.0), (0.7, 1.01)];
        assert_eq!(
            intervals.map(Some).map(verdict),
            ["same", "same", "faster", "slower", "inconclusive", "inconclusive"]
        );
        assert_eq!(verdict(None), "inconclusive");
    }

    #[test]
    fn an_outlier_is_far_both_for_the_spread_and_in_proportion() {
        assert_eq!(outliers(&[1.0, 1.01, 0.99, 1.0, 2.0]), 1);
        assert_eq!(outliers(&[1.0, 1.0, 1.0, 1.0, 1.1]), 0);
        assert_eq!(outliers(&[0.5, 1.0, 1.5, 2.0, 2.5]), 0);
    }
}
