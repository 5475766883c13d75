//! The one job driver: work that is too slow for the drawing thread, done on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

use super::{Executor, Run, RunSpec, Update};
use crate::progress::{Cancelled, Progress};
use crate::scan::ScanInput;
use crate::source::listing::{Entry, Listing};
use crate::survey::{Region, Surveyor};

/// How often a caller that waits for a job looks whether it has been cancelled itself.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A data directory or a server. Its methods may be slow, so only jobs call them.
pub trait TableOpener: Send + Sync {
    fn list(&self) -> Result<Listing>;
    fn open(&self, entry: &Entry, progress: &Progress) -> Result<ScanInput>;
}

#[derive(Clone)]
pub struct Catalog {
    pub tables: Arc<dyn TableOpener>,
    pub listing: Arc<Listing>,
    /// The table in view, once there is one.
    pub current: Option<Entry>,
}

pub struct Job {
    pub id: u64,
    pub input: Arc<ScanInput>,
    pub task: Task,
    pub progress: Arc<Progress>,
}

pub enum Task {
    /// Makes a run.
    Run(RunSpec),
    /// Surveys the table from region `first` on, and compares it with an `earlier` fetch.
    Survey { first: usize, earlier: Option<Arc<ScanInput>> },
    /// Lists the tables.
    List(Arc<dyn TableOpener>),
    /// Opens one of the tables.
    Open(Arc<dyn TableOpener>, Entry),
}

/// What a job sends back. Every variant but the first two ends the job.
pub enum JobEvent {
    Update(Update),
    Regions(Vec<Region>),
    Finished(Arc<Run>),
    Surveyed,
    Listed(Listing),
    Opened(Box<ScanInput>),
    Failed(anyhow::Error),
}

impl Job {
    /// Starts the job once the `earlier` one, which has been cancelled, has let go of its memory
    /// and its CPU. The thread is the job's own, since a benchmark pins it.
    pub fn spawn(
        self,
        executor: Executor,
        earlier: Option<JoinHandle<()>>,
        mut send: impl FnMut(JobEvent) + Send + 'static,
    ) -> JoinHandle<()> {
        thread::spawn(move || {
            // If the earlier job panicked, that has been reported already.
            earlier.map(JoinHandle::join);
            let last = self.perform(&executor, &mut send);
            send(last.unwrap_or_else(JobEvent::Failed));
        })
    }

    /// Does the job, and passes its events to `receive`. Cancelling `caller` cancels the job.
    pub fn wait(
        self,
        executor: &Executor,
        caller: &Progress,
        mut receive: impl FnMut(JobEvent),
    ) -> Result<(), Cancelled> {
        let ((sender, events), progress) = (mpsc::channel(), Arc::clone(&self.progress));
        let thread = self.spawn(executor.clone(), None, move |event| _ = sender.send(event));
        loop {
            match events.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => break,
                _ if caller.check().is_err() => progress.cancel(),
                event => event.into_iter().for_each(&mut receive),
            }
        }
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        caller.check()
    }

    /// Returns the job's last event.
    fn perform(self, executor: &Executor, send: &mut impl FnMut(JobEvent)) -> Result<JobEvent> {
        let Self { input, task, progress, .. } = self;
        executor.turn_to(&input);
        Ok(match task {
            Task::Run(spec) => {
                let observer = &mut |update| send(JobEvent::Update(update));
                JobEvent::Finished(executor.execute(&input, spec, &progress, observer)?)
            }
            Task::Survey { first, earlier } => {
                let surveyor =
                    Surveyor::new(&input.context, earlier.as_ref().map(|it| &it.context));
                surveyor.run(first, &progress, |regions| send(JobEvent::Regions(regions)))?;
                JobEvent::Surveyed
            }
            Task::List(tables) => JobEvent::Listed(tables.list()?),
            Task::Open(tables, entry) => {
                JobEvent::Opened(Box::new(tables.open(&entry, &progress)?))
            }
        })
    }
}
