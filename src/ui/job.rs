//! Work that is too slow for the drawing thread, and what comes back from it.

use std::sync::Arc;

use super::Scene;
use crate::bench::per_tuple::PerTuple;
use crate::progress::Progress;
use crate::scan::bitmap::{Prepass, Settings};
use crate::trace::recorder::RecordedRun;
use crate::trace::timeline::Record;

#[derive(Clone)]
pub struct Job {
    pub id: u64,
    pub scene: Arc<Scene>,
    pub task: Task,
    pub progress: Arc<Progress>,
}

#[derive(Clone)]
pub enum Task {
    /// Ends with [`News::Timings`].
    TimeStrategies,
    /// Gives [`News::Bitmap`], then [`News::Events`], and ends with [`News::RunEnded`]. The
    /// bitmap is built unless an earlier run's is at hand.
    RunWorkers(Settings, Option<Arc<Prepass>>),
}

pub enum News {
    Timings(PerTuple),
    Bitmap(Arc<Prepass>),
    Events(Vec<Record>),
    RunEnded(anyhow::Result<RecordedRun>),
}

impl News {
    pub(super) fn is_last(&self) -> bool {
        matches!(self, Self::Timings(_) | Self::RunEnded(_))
    }
}
