//! Where a screen's need for a job stands.

use std::sync::Arc;

use ratatui::text::Line;

use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{JobEvent, NotAvailable, Run, Summary, Update};
use crate::text::printable;
use crate::ui::widgets::theme;

#[derive(Default)]
pub enum JobState {
    /// The user has not asked for the job yet.
    Idle,
    /// The job is to start when the screen is next in view.
    #[default]
    Due,
    /// The job has started. It may have been cancelled since, for another screen's job.
    Running(Arc<Progress>),
    /// The job has ended, with its run if it made one.
    Done(Option<Arc<Run>>),
    Failed(Failure),
}

pub struct Failure {
    pub cause: String,
    /// Whether there simply is no such run, and nothing went wrong.
    pub is_not_available: bool,
}

impl Failure {
    /// The failure as a sentence that starts with `opening`, such as "It failed".
    pub fn line(&self, opening: &str, redaction: Redaction) -> Line<'static> {
        if self.is_not_available {
            return Line::styled(format!("n/a: {}.", self.cause), theme::WAITING);
        }
        Line::styled(
            printable(&format!("{opening}: {}.", redaction.cause(&self.cause))),
            theme::BAD,
        )
    }
}

impl JobState {
    /// Takes an event that ends the job, or hands an update back.
    pub fn receive(&mut self, event: JobEvent) -> Option<Update> {
        *self = match event {
            JobEvent::Update(update) => return Some(update),
            JobEvent::Finished(run) => Self::Done(Some(run)),
            JobEvent::Failed(error) => {
                let is_not_available = error.is::<NotAvailable>();
                Self::Failed(Failure { cause: format!("{error:#}"), is_not_available })
            }
            _ => Self::Done(None),
        };
        None
    }

    pub fn running(&self) -> Option<&Progress> {
        match self {
            Self::Running(progress) if progress.check().is_ok() => Some(progress),
            _ => None,
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self, Self::Done(_) | Self::Failed(_))
    }

    pub fn run(&self) -> Option<&Arc<Run>> {
        if let Self::Done(run) = self { run.as_ref() } else { None }
    }

    pub fn summary(&self) -> Option<&Summary> {
        Some(&self.run()?.summary)
    }

    /// Returns whether the job is to be started now. A cancelled one starts afresh.
    pub fn start(&mut self, progress: &Arc<Progress>) -> bool {
        let is_due = matches!(self, Self::Due | Self::Running(_)) && self.running().is_none();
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

    pub fn cancel(&self) {
        self.running().inspect(|progress| progress.cancel());
    }

    /// Drops the job's result or stops it, and makes it due again.
    pub fn reset(&mut self) {
        self.cancel();
        *self = Self::Due;
    }
}
