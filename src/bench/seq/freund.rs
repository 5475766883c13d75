//! The experiment in Andres Freund's message of 2 November 2022, and the figures that he gave.

use anyhow::Result;

use crate::heap::large::{GEOMETRY, ROWS_PER_PAGE};
use crate::machine::host;
use crate::machine::numa::Policy;
use crate::query::{Columns, Query};
use crate::scan::seq::Plan;

/// Freund's three queries, as `--select` and `--where`.
pub(super) const QUERIES: [(&str, Option<&str>); 3] =
    [("count(*)", Some("c is not null")), ("sum(a), sum(b), sum(c)", None), ("sum(c)", None)];

pub const POLICIES: [Policy; 3] = [Policy::Local, Policy::Remote, Policy::Interleave];
/// The branches, in the order of Freund's table. Each is a strategy's alias.
pub const BRANCHES: [&str; 4] = ["head", "david", "david+andres", "andres"];

/// Seconds and LLC miss percentages, by policy and branch.
const FIGURES: [[(f64, f64); 4]; 3] = [
    [(31.612, 74.03), (32.034, 73.54), (31.644, 42.80), (30.863, 48.05)],
    [(33.350, 72.12), (33.425, 71.30), (32.428, 49.57), (30.907, 44.33)],
    [(32.465, 71.33), (33.176, 72.60), (32.590, 46.23), (30.440, 45.13)],
];

pub const ORIGIN: &str = "Quoted figures are from Andres Freund's message of 2 November 2022: a whole \
     server running the three queries three times, on 50 million rows.";

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Quoted {
    pub seconds: f64,
    /// The seconds over the baseline's under the same policy, if the baseline is a branch too.
    pub ratio: Option<f64>,
    #[serde(rename = "llc_miss_percent")]
    pub miss_percent: f64,
}

pub fn quoted(plan: Plan, baseline: Plan, policy: Policy) -> Option<Quoted> {
    let figures = FIGURES[POLICIES.iter().position(|&known| known == policy)?];
    let of = |plan: Plan| Some(figures[BRANCHES.iter().position(|&b| Some(b) == plan.branch())?]);
    let (seconds, miss_percent) = of(plan)?;
    Some(Quoted { seconds, ratio: of(baseline).map(|(first, _)| seconds / first), miss_percent })
}

pub fn queries(columns: &Columns) -> Result<Vec<Query>> {
    let query = |(select, filter): &(&str, Option<&str>)| {
        let filter = filter.map(str::parse).transpose()?.unwrap_or_default();
        Ok(Query::new(columns, &select.parse()?, &filter)?)
    };
    QUERIES.iter().map(query).collect()
}

/// Five million rows of `large`, or as many millions as fill the last-level cache six times.
pub fn default_rows() -> u64 {
    let cache = host::cache_sizes().into_iter().flatten().max().unwrap_or(0);
    let rows = 6 * cache / GEOMETRY.page_size() as u64 * ROWS_PER_PAGE;
    rows.next_multiple_of(1_000_000).max(5_000_000)
}
