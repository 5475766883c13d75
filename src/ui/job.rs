//! Work that is too slow for the drawing thread, and what comes back from it.

use std::sync::Arc;

use anyhow::Result;
use ratatui::text::Line;

use super::{Built, Catalog, Discretion, Lineup, Scene, theme};
use crate::bench::bitmap::{self as grid, Grid};
use crate::bench::latency::Scale;
use crate::bench::per_tuple::PerTuple;
use crate::bench::seq::{Design, Method, Results, Update};
use crate::progress::Progress;
use crate::scan::bitmap;
use crate::scan::seq::Plan;
use crate::scan::seq::parallel::{self, Chunk};
use crate::source::listing::{Entry, Listing};
use crate::source::table::Table;
use crate::text::printable;
use crate::trace::recorder::{Record, RecordedRun};
use crate::trace::survey::Region;
use crate::warning::Warning;

#[derive(Clone)]
pub struct Job {
    pub id: u64,
    pub scene: Arc<Scene>,
    pub task: Task,
    pub progress: Arc<Progress>,
}

/// Where a task has a `generated` table, it runs on that in place of the scene's.
#[derive(Clone)]
pub enum Task {
    /// Ends with [`News::Timings`].
    TimeStrategies(Vec<Plan>),
    /// The headers of the page at this index. Ends with [`News::Loads`].
    TimeLoads(Plan, usize),
    /// Gives [`News::Bitmap`], then for each side [`News::Events`] and [`News::SideEnded`], and
    /// ends with [`News::RunEnded`]. The bitmap is built unless an earlier run's is at hand.
    RunWorkers(Lineup, Option<Arc<Built>>),
    /// Gives [`News::Doubts`], then [`News::Cells`], and ends with [`News::GridEnded`].
    Grid(Box<Grid>),
    /// From this region on. Gives [`News::Regions`], and ends with [`News::Surveyed`].
    Survey { first: usize, earlier: Option<Arc<Scene>> },
    /// Ends with [`News::Listed`].
    List(Catalog),
    /// Ends with [`News::Opened`].
    Open(Catalog, Entry),
    /// Gives [`News::Claims`], and ends with [`News::ChunksEnded`].
    RunChunks { plan: Plan, workers: usize, generated: Option<Table>, seed: Option<u64> },
    /// Gives [`News::Doubts`], then [`News::Measured`], and ends with [`News::ExperimentEnded`].
    Experiment { plans: Vec<Plan>, method: Method, design: Design, generated: Option<Table> },
}

impl Task {
    /// Its last news, had it not been done.
    pub fn failed(&self, error: anyhow::Error) -> News {
        match self {
            Self::TimeStrategies(_) => News::Timings(Err(error)),
            Self::TimeLoads(..) => News::Loads(Err(error)),
            Self::RunWorkers(..) => News::RunEnded(Err(error)),
            Self::Grid(_) => News::GridEnded(Err(error)),
            Self::Survey { .. } => News::Surveyed,
            Self::List(_) => News::Listed(Err(error)),
            Self::Open(..) => News::Opened(Err(error)),
            Self::RunChunks { .. } => News::ChunksEnded(Err(error)),
            Self::Experiment { .. } => News::ExperimentEnded(Err(error)),
        }
    }
}

/// Why a job has no result, though nothing went wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Absent(pub String);

pub(super) struct Failure {
    pub cause: String,
    pub is_absent: bool,
}

impl Failure {
    /// `opening` is as in "It failed".
    pub fn line(&self, opening: &str, discretion: Discretion) -> Line<'static> {
        match self.is_absent {
            true => Line::styled(format!("n/a: {}.", self.cause), theme::WAITING),
            false => Line::styled(
                printable(&format!("{opening}: {}.", discretion.cause(&self.cause))),
                theme::BAD,
            ),
        }
    }
}

/// Each header's offset in its page, and the nanoseconds of its first load.
pub type PageLoads = (Scale, Vec<(usize, f64)>);

pub enum News {
    Timings(Result<PerTuple>),
    Loads(Result<PageLoads>),
    Bitmap(Arc<Built>),
    Events(usize, Vec<Record>),
    SideEnded(usize, Box<RecordedRun<bitmap::Report>>),
    RunEnded(Result<()>),
    Cells(grid::Results),
    GridEnded(Result<grid::Results>),
    Claims(Vec<Record<Chunk>>),
    ChunksEnded(Result<RecordedRun<parallel::Report>>),
    Regions(Vec<Region>),
    Surveyed,
    Listed(Result<Listing>),
    Opened(Result<Box<Scene>>),
    /// All so far.
    Doubts(Vec<Warning>),
    Measured(Update),
    ExperimentEnded(Result<Box<Results>>),
}

impl News {
    pub(super) fn is_last(&self) -> bool {
        use News::*;
        matches!(
            self,
            Timings(_)
                | Loads(_)
                | RunEnded(_)
                | GridEnded(_)
                | ChunksEnded(_)
                | ExperimentEnded(_)
                | Surveyed
                | Listed(_)
                | Opened(_)
        )
    }
}

/// Where a screen's need for a job stands.
pub(super) enum Phase<T> {
    /// To be started when the screen is next in view.
    Due,
    /// Or cancelled since, to make way for another screen's job.
    Running(Arc<Progress>),
    Ended(T),
    Failed(Failure),
}

impl<T> Phase<T> {
    pub fn of(result: Result<T>) -> Self {
        let failure = |error: anyhow::Error| Failure {
            cause: format!("{error:#}"),
            is_absent: error.is::<Absent>(),
        };
        result.map_or_else(|error| Self::Failed(failure(error)), Self::Ended)
    }

    pub fn running(&self) -> Option<&Progress> {
        match self {
            Self::Running(progress) if progress.check().is_ok() => Some(progress),
            _ => None,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self, Self::Ended(_) | Self::Failed(_))
    }

    pub fn ended(&self) -> Option<&T> {
        if let Self::Ended(result) = self { Some(result) } else { None }
    }

    /// Returns whether the job is to be started now. A cancelled one starts afresh.
    pub fn start(&mut self, progress: &Arc<Progress>) -> bool {
        let is_due = !self.is_over() && self.running().is_none();
        if is_due {
            *self = Self::Running(Arc::clone(progress));
        }
        is_due
    }

    /// As [`Self::start`], but a cancelled job stays stopped.
    pub fn start_once(&mut self, progress: &Arc<Progress>) -> bool {
        matches!(self, Self::Due) && self.start(progress)
    }

    pub fn is_due_or_running(&self) -> bool {
        matches!(self, Self::Due) || self.running().is_some()
    }

    /// Drops the result, or stops the job that would have given it.
    pub fn reset(&mut self) {
        self.running().inspect(|progress| progress.cancel());
        *self = Self::Due;
    }
}
