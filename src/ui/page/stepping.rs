//! Showing a real server's step on the Page screen, in place of one of our strategies.

use std::sync::Arc;

use super::PageScreen;
use crate::bench::seq::tables::plan_name;
use crate::capture::page::PageCapture;
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{CaptureSpec, JobEvent, RunSpec, ServerRef, Summary, Task};
use crate::scan::seq::STRATEGIES;
use crate::timeline::page::PageTrace;
use crate::ui::widgets::wrapped;

impl PageScreen {
    /// One of the servers on the same block.
    pub fn with_server(&self, number: usize) -> Self {
        Self { stepped: Some(number), ..self.beside(self.strategy) }.opened_like(self)
    }

    /// The server whose step is shown, unless it is one of our strategies.
    pub fn server(&self) -> Option<&ServerRef> {
        self.servers.get(self.stepped?)
    }

    pub fn captured(&self) -> Option<&PageCapture> {
        self.trace.as_ref()?.capture.as_deref()
    }

    /// Whether the server has yet to step the page in view.
    pub fn awaits_capture(&self) -> bool {
        self.server().is_some() && self.trace.is_some() && !self.capture.is_over()
    }

    /// The server's name, or the strategy's.
    pub fn label(&self, redaction: Redaction) -> String {
        self.server().map_or_else(|| self.plan().label(), |server| server.name.label(redaction))
    }

    /// As [`Self::label`], with the star that marks a reconstruction.
    pub fn marked_label(&self, redaction: Redaction) -> String {
        self.server().map_or_else(|| plan_name(self.plan()), |_| self.label(redaction))
    }

    /// Turns to the next scan among the servers, and then the strategies.
    pub(super) fn change_scan(&mut self, by: isize) {
        let servers = self.servers.len();
        let position = self.stepped.unwrap_or(servers + self.strategy.position());
        let position = wrapped(position, by, servers + STRATEGIES.len());
        self.stepped = (position < servers).then_some(position);
        self.strategy = position.checked_sub(servers).map_or(self.strategy, |it| &STRATEGIES[it]);
        self.reopen();
    }

    pub fn capture_task(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        let spec =
            CaptureSpec { server: self.server()?.clone(), block: Some(self.trace.as_ref()?.block) };
        self.capture.start(progress).then_some(Task::Run(RunSpec::Capture(spec)))
    }

    pub fn is_capturing(&self) -> bool {
        self.capture.running().is_some()
    }

    pub fn receive_capture(&mut self, event: JobEvent) {
        self.capture.receive(event);
        let Some(Summary::PageCapture(capture)) = self.capture.summary() else { return };
        let trace = PageTrace::of_capture(capture);
        self.playback.set_last(trace.steps());
        self.selected = self.selected.filter(|&item| trace.pointer(item).is_some());
        self.trace = Some(trace);
        if std::mem::take(&mut self.plays_on_arrival) {
            self.playback.play();
        }
    }
}
