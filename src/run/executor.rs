//! The one executor: it has a producer make a run, and streams what happens meanwhile.

use std::mem::discriminant;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use super::capture::{CaptureSpec, Captures, capture};
use super::{Bitmap, BitmapSpec, EventLog, Run, RunSpec, Summary, Update};
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::warning::Warning;

/// How many of the latest runs of cache maps a history keeps, and how many of the latest page captures.
const MAX_PAGE_RUNS: usize = 64;

/// A source of runs.
pub trait Producer: Send + Sync {
    /// Runs on the calling thread, which a benchmark pins.
    fn produce(&self, execution: &mut Execution) -> Result<Summary>;
}

/// A producer's reason for having no such run, though nothing went wrong.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotAvailable(pub &'static str);

/// A run under way: what its producer works from, and what it has sent so far.
pub struct Execution<'a> {
    pub input: &'a Arc<ScanInput>,
    pub spec: &'a RunSpec,
    pub progress: &'a Progress,
    observer: &'a mut dyn FnMut(Update),
    is_saved: bool,
    bitmap: Option<Arc<Bitmap>>,
    events: EventLog,
    warnings: Vec<Warning>,
}

impl Execution<'_> {
    pub fn send(&mut self, update: Update) {
        match &update {
            Update::Bitmap(bitmap) => self.bitmap = Some(Arc::clone(bitmap)),
            Update::Events(events) => self.events.append(events),
            Update::Warnings(warnings) => self.warnings.clone_from(warnings),
            Update::Subject(_) | Update::Blocks(_) | Update::Turn { .. } | Update::Partial(_) => {}
        }
        (self.observer)(update);
    }

    /// Sends all that the fitting one of some saved runs holds, and returns its summary.
    pub fn replay(&mut self, runs: &[Arc<Run>]) -> Result<Summary> {
        let find = |asked: &RunSpec| runs.iter().find(|run| run.spec.answers(asked));
        let saved = find(self.spec).or_else(|| find(&self.spec.reduced()?));
        let saved = saved.context(NotAvailable("the trace holds no run with these settings"))?;
        (self.is_saved, self.events.dropped) = (true, saved.events.dropped);
        self.send(Update::Warnings(saved.warnings.clone()));
        saved.bitmap.iter().for_each(|bitmap| self.send(Update::Bitmap(Arc::clone(bitmap))));
        if let Summary::RunCapture(capture) = &saved.summary {
            self.send(Update::Subject(Arc::clone(&capture.subject)));
            self.send(Update::Blocks(capture.blocks.entries.clone()));
        }
        for events in saved.events.parts() {
            self.progress.check()?;
            self.send(Update::Events(events));
        }
        Ok(saved.summary.clone())
    }
}

/// The table in view, and the latest runs of each kind on it, oldest first.
pub type History = (Arc<ScanInput>, Vec<Arc<Run>>);

#[derive(Clone)]
pub struct Executor {
    producer: Arc<dyn Producer>,
    history: Option<Arc<Mutex<History>>>,
}

impl Executor {
    pub fn new(producer: impl Producer + 'static) -> Self {
        Self { producer: Arc::new(producer), history: None }
    }

    /// Makes the executor remember its runs, for a trace. `input` is the table in view.
    pub fn with_history(self, input: Arc<ScanInput>) -> Self {
        Self { history: Some(Arc::new(Mutex::new((input, Vec::new())))), ..self }
    }

    pub fn history(&self) -> Option<MutexGuard<'_, History>> {
        Some(self.history.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Makes a run on the calling thread, and passes each update to `observer` as it happens.
    pub fn execute(
        &self,
        input: &Arc<ScanInput>,
        spec: RunSpec,
        progress: &Progress,
        observer: &mut dyn FnMut(Update),
    ) -> Result<Arc<Run>> {
        let (bitmap, events, warnings) = Default::default();
        let mut execution = Execution {
            input,
            spec: &spec,
            progress,
            observer,
            is_saved: false,
            bitmap,
            events,
            warnings,
        };
        let summary = match &spec {
            RunSpec::Capture(CaptureSpec { server, block }) => match &server.captures {
                Captures::Live(live) => {
                    capture(live, *block, progress, &mut |it| execution.send(it))
                }
                Captures::Saved(runs) => execution.replay(runs),
            },
            _ => self.producer.produce(&mut execution),
        }?;
        let Execution { is_saved, bitmap, events, warnings, .. } = execution;
        let run = Arc::new(Run { is_saved, bitmap, events, warnings, ..Run::new(spec, summary) });
        if let Some(mut history) = self.history().filter(|_| run.is_worth_saving()) {
            remember(&mut history.1, &run);
        }
        Ok(run)
    }

    /// Forgets the runs so far if they were on another table.
    pub(super) fn turn_to(&self, input: &Arc<ScanInput>) {
        if let Some(mut history) = self.history().filter(|it| !Arc::ptr_eq(&it.0, input)) {
            *history = (Arc::clone(input), Vec::new());
        }
    }
}

/// Adds `run` to the `runs` that a trace will hold, and drops those that it replaces.
fn remember(runs: &mut Vec<Arc<Run>>, run: &Arc<Run>) {
    let is_same_kind = |earlier: &Arc<Run>| discriminant(&earlier.spec) == discriminant(&run.spec);
    match run.spec {
        RunSpec::Bitmap(BitmapSpec { is_second_side: true, .. }) => {}
        RunSpec::Cache(_) | RunSpec::Capture(_) => {
            runs.retain(|earlier| !run.spec.answers(&earlier.spec));
            let is_rival =
                |it: &Arc<Run>| is_same_kind(it) && !matches!(it.summary, Summary::RunCapture(_));
            let mut pages = runs.iter().filter(|it| is_rival(it)).count();
            runs.retain(|earlier| {
                let is_dropped = is_rival(earlier) && pages >= MAX_PAGE_RUNS;
                pages -= usize::from(is_dropped);
                !is_dropped
            });
        }
        _ => runs.retain(|earlier| !is_same_kind(earlier)),
    }
    runs.push(Arc::clone(run));
}
