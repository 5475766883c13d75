//! A run as a value, and the one executor that makes it.
//!
//! Commands and screens alike describe what they want as a [`RunSpec`]. The [`Executor`] hands it
//! to a [`Producer`], streams each [`Update`] as it happens, and returns the [`Run`]. Whoever shows
//! a run need not know whether this machine or a trace produced it.

mod bitmap;
mod events;
mod examples;
mod executor;
mod job;
mod local;
pub mod packing;
mod spec;
pub mod tracer;

use std::sync::Arc;
use std::time::Duration;

pub use self::bitmap::{Bitmap, BlockList};
pub use self::events::{EventLog, LogPosition, MAX_EVENTS, Record};
pub use self::examples::EXAMPLES;
pub use self::executor::{Execution, Executor, NotAvailable, Producer};
pub use self::job::{Catalog, Job, JobEvent, TableOpener, Task};
pub use self::local::{NOT_TIMED, ThisMachine, Untimed};
pub use self::spec::{BitmapSpec, BitmapTable, CacheSpec, RunSpec, SeqBenchSpec, SeqSpec};
use crate::bench::cache::CacheMaps;
use crate::bench::per_tuple::PerTuple;
use crate::scan::Provenance;
use crate::warning::Warning;

/// The most workers of a traced scan. Their lanes and the leader's just fit in 80×24.
pub const MAX_TRACED_WORKERS: usize = 16;

pub struct Run {
    pub spec: RunSpec,
    pub provenance: Provenance,
    /// Whether the run was made earlier, and comes from a trace.
    pub is_saved: bool,
    /// The blocks that a bitmap scan went over.
    pub bitmap: Option<Arc<Bitmap>>,
    pub events: EventLog,
    pub summary: Summary,
    pub warnings: Vec<Warning>,
}

/// A run's result. Each variant answers the [`RunSpec`] of the same name.
#[derive(Clone, strum::EnumTryAs)]
pub enum Summary {
    StrategyTimes(PerTuple),
    Cache(CacheMaps),
    Bitmap(crate::scan::bitmap::Report),
    Seq(crate::scan::seq::parallel::Report),
    SeqBench(crate::bench::seq::Results),
    BitmapBench(crate::bench::bitmap::Results),
}

/// What becomes known while a run is under way.
pub enum Update {
    /// The bitmap, which is sent before its scan's events.
    Bitmap(Arc<Bitmap>),
    /// The events that follow those sent so far.
    Events(EventLog),
    /// All warnings so far.
    Warnings(Vec<Warning>),
    /// A benchmark's candidate has scanned so many pages in so many seconds.
    Turn { candidate: usize, pages: usize, seconds: f64 },
    /// The results so far, of a benchmark or a cache map.
    Partial(Box<Summary>),
}

impl Run {
    /// A run with only its spec and its summary.
    pub fn new(spec: RunSpec, summary: Summary) -> Self {
        let (provenance, events, warnings) = (spec.provenance(), EventLog::default(), Vec::new());
        Self { spec, provenance, is_saved: false, bitmap: None, events, summary, warnings }
    }

    /// How long a scan took to watch as it ran: no time, if it was saved or on a virtual clock.
    pub fn time_watched(&self) -> Duration {
        match (&self.spec, &self.summary) {
            _ if self.is_saved => Duration::ZERO,
            (RunSpec::Bitmap(spec), Summary::Bitmap(report))
                if spec.settings.schedule_seed.is_none() =>
            {
                report.elapsed
            }
            (RunSpec::Seq(SeqSpec { seed: None, .. }), Summary::Seq(report)) => report.elapsed,
            _ => Duration::ZERO,
        }
    }

    /// False for an example, and for a benchmark that was stopped before a round had ended.
    pub fn is_worth_saving(&self) -> bool {
        match &self.summary {
            Summary::SeqBench(results) => results.rounds() > 0,
            Summary::BitmapBench(results) => results.comparisons().next().is_some(),
            _ => !self.spec.is_example(),
        }
    }
}
