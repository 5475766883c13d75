//! A screen's cache maps: the job that measures them, and the best maps so far.

use std::sync::Arc;

use crate::bench::cache::{CacheMap, CacheMaps};
use crate::progress::Progress;
use crate::run::{CacheSpec, JobEvent, RunSpec, Summary, Task, Update};
use crate::scan::seq::Plan;
use crate::timeline::page::PageTrace;
use crate::ui::JobState;

#[derive(Default)]
pub struct CacheJob {
    pub job: JobState,
    pub maps: Option<CacheMaps>,
    is_saved: bool,
}

impl CacheJob {
    pub fn reset(&mut self) {
        self.job.reset();
        self.maps = None;
    }

    pub fn next_task(&mut self, progress: &Arc<Progress>, spec: CacheSpec) -> Option<Task> {
        self.job.start(progress).then_some(Task::Run(RunSpec::Cache(spec)))
    }

    /// Takes the job's event. If the controls fail in the end, the earlier rounds' maps go too.
    pub fn receive(&mut self, event: JobEvent) {
        let summary = match self.job.receive(event) {
            Some(Update::Partial(summary)) => Some(*summary),
            Some(_) => return,
            None => self.job.summary().cloned(),
        };
        self.maps = summary.and_then(Summary::try_as_cache);
        self.is_saved = self.job.run().is_some_and(|run| run.is_saved);
    }

    /// The map of `plan`, unless it is of other steps than those of `trace`. A trace without row
    /// values replays another query than the one that was mapped.
    pub fn map(&self, plan: Plan, trace: &PageTrace) -> Option<&CacheMap> {
        self.maps.as_ref()?.of(plan).filter(|map| map.steps == trace.steps())
    }

    /// Where the maps come from, as in `measured on this CPU`.
    pub fn origin(&self) -> Option<String> {
        let maps = self.maps.as_ref()?;
        let build = if maps.is_debug_build { ", debug build" } else { "" };
        Some(match maps.is_bundled || self.is_saved {
            true => format!("measured on {}{build}", maps.cpu),
            false => format!("measured on this CPU{build}"),
        })
    }

    /// Why a scan has no map. `None` while one may still come.
    pub fn lack(&self) -> Option<&str> {
        match &self.job {
            JobState::Failed(failure) => Some(&failure.cause),
            JobState::Done(_) => Some("the saved map is of another query"),
            _ => None,
        }
    }
}
