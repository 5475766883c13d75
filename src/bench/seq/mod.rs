//! Sequential strategies against each other, and against a plain read of the same bytes.
//!
//! An [`Experiment`] is run at one or more *sites*, each a placement under a memory policy. At each
//! site, every query has its own candidates: the plans, the first plan once more as a control, and
//! the plain read. A round visits every site, so sites can be compared too.

pub mod data;
pub mod freund;
pub mod prose;
mod results;
mod run;
mod setup;
mod summary;
mod sweep;
pub mod tables;
mod warnings;

use std::time::Duration;

pub use results::{Load, Results, SiteResults};
pub use run::Update;
pub use setup::{BenchSetup, Site};

use super::comparison::{Comparison, Timing};
use super::interval::Family;
use super::stats::DEFAULT_ROUNDS;
use crate::machine::numa::Policy;
use crate::query::Query;
use crate::scan::ScanContext;
use crate::scan::seq::Plan;
use crate::source::Placement;
use crate::source::table::Table;

pub const PLAIN_READ: &str = "plain-read";
/// The time limit that keeps a default run, with its table and its waits, under a minute.
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(45);

/// How to measure, whatever the table.
#[derive(Clone, Debug)]
pub struct Method {
    pub placements: Vec<Placement>,
    /// The memory policies. `None` means Freund's three, as far as this machine has them.
    pub policies: Option<Vec<Policy>>,
    pub huge_pages: bool,
    /// Whether a private copy gets the hint bits that a server's first scan would set.
    pub sets_hints: bool,
    pub rounds: usize,
    /// No round is begun that would end after this, unless too few have been run to tell much.
    pub time_limit: Option<Duration>,
    /// The CPU to pin to. `None` means whichever the program is running on.
    pub cpu: Option<usize>,
    /// Whether to count, after the rounds, the reads that find their cache line absent.
    pub measures_waits: bool,
}

impl Method {
    pub fn with_defaults(placement: Placement) -> Self {
        Self {
            placements: vec![placement],
            policies: Some(vec![Policy::Default]),
            huge_pages: true,
            sets_hints: true,
            rounds: DEFAULT_ROUNDS,
            time_limit: None,
            cpu: None,
            measures_waits: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// The three queries on `large`, whose total the quoted figures can stand beside.
    Original,
    /// The plans include one strategy at many distances.
    Sweep,
    Other,
}

impl Design {
    /// The ratios that are judged at so many sites: each plan's but the first's, the control's and
    /// the plain read's, under each query and under their total.
    pub fn family(self, sites: usize, plans: usize) -> Family {
        let totals = if self == Self::Original { freund::QUERIES.len() + 1 } else { 1 };
        Family(sites * totals * (plans + 1))
    }
}

pub struct Experiment {
    pub context: ScanContext,
    /// The table to generate the private copies from, if the pages of `context` are blank.
    pub generated: Option<Table>,
    pub queries: Vec<Query>,
    /// The plans to compare, of which the first is the baseline.
    pub plans: Vec<Plan>,
    pub design: Design,
    pub setup: BenchSetup,
}
