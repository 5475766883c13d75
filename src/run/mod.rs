//! A run as a value, and the one executor that makes it.
//!
//! Commands and screens alike describe what they want as a [`RunSpec`]. The [`Executor`] hands it
//! to a [`Producer`], streams each [`Update`] as it happens, and returns the [`Run`]. Whoever shows
//! a run need not know whether this machine, a real server or a trace produced it.

mod bitmap;
mod calls;
mod capture;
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

pub use self::bitmap::Bitmap;
pub use self::calls::{Call, Divergence};
pub use self::capture::{CaptureSpec, Captures, ServerRef};
pub use self::events::{EventLog, LogPosition, MAX_EVENTS, Record};
pub use self::examples::EXAMPLES;
pub use self::executor::{Execution, Executor, NotAvailable, Producer};
pub use self::job::{Catalog, Job, JobEvent, TableOpener, Task};
pub use self::local::{NOT_TIMED, ThisMachine, Untimed};
pub use self::spec::{BitmapSpec, BitmapTable, CacheSpec, RunSpec, SeqBenchSpec, SeqSpec};
use crate::bench::cache::CacheMaps;
use crate::bench::per_tuple::PerTuple;
use crate::capture::page::PageCapture;
use crate::capture::run::{RunCapture, Subject};
use crate::scan::Provenance;
use crate::scan::io::Entry;
use crate::warning::Warning;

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

/// A run's result. Each variant answers the [`RunSpec`] that it is named after.
#[derive(Clone, strum::EnumTryAs)]
pub enum Summary {
    StrategyTimes(PerTuple),
    Cache(CacheMaps),
    Bitmap(crate::scan::io::Report),
    Seq(crate::scan::seq::parallel::Report),
    SeqBench(crate::bench::seq::Results),
    BitmapBench(crate::bench::bitmap::Results),
    PageCapture(Arc<PageCapture>),
    RunCapture(Arc<RunCapture>),
}

/// What becomes known while a run is under way.
pub enum Update {
    /// The bitmap, which is sent before its scan's events.
    Bitmap(Arc<Bitmap>),
    /// The scan of a real server that is drawn, which is sent before its blocks.
    Subject(Arc<Subject>),
    /// More blocks of that scan, or what has been learnt of their kinds.
    Blocks(Vec<Entry>),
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
            (_, Summary::RunCapture(capture)) => capture.elapsed,
            _ => Duration::ZERO,
        }
    }

    /// False for a run that any machine can repeat, and for a benchmark that was stopped before a round had ended.
    pub fn is_worth_saving(&self) -> bool {
        match &self.summary {
            Summary::SeqBench(results) => results.rounds() > 0,
            Summary::BitmapBench(results) => results.comparisons().next().is_some(),
            _ => !self.spec.needs_no_table(),
        }
    }
}
