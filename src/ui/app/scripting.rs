//! What a lesson needs and no key gives: moving to an exact place, and reading figures.

use std::time::Duration;

use super::Ui;
use crate::heap::{BlockNumber, ItemNumber};
use crate::redaction::Redaction;
use crate::scan::ScanInput;
use crate::ui::widgets::Playback;
use crate::ui::{Setup, Value, figure};

impl Ui {
    /// The step in view and the run's last, if the screen plays a run.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.screen().playback().map(|playback| (playback.step(), playback.last()))
    }

    /// Whether the screen in view still waits for what it is to show. Times may come later.
    pub fn is_busy(&self) -> bool {
        self.opening.is_some() || self.screen().is_busy()
    }

    pub fn shows_help(&self) -> bool {
        self.help.is_some()
    }

    /// Starts afresh. Presenter mode stays as it is, unless the old or the new setup asks for it.
    pub fn reopen(&mut self, input: ScanInput, setup: &Setup) {
        self.cancel_job();
        let kept = self.pressed.take().filter(|_| setup.presents || !self.setup.presents);
        let fresh = Self::new(input, setup);
        *self = Self { pressed: kept.or(fresh.pressed), jobs_started: self.jobs_started, ..fresh };
    }

    pub fn is_playing(&self) -> bool {
        self.screen().playback().is_some_and(Playback::is_playing)
    }

    /// The steps at which the passes of the page in view begin.
    pub fn passes(&self) -> Vec<usize> {
        self.screen().passes()
    }

    /// Makes a position mean that step of the scan, as a lesson that names one expects.
    pub fn count_steps(&mut self) {
        self.screen_mut().count_steps();
    }

    /// Stops the run at this step.
    pub fn seek(&mut self, step: usize) {
        self.screen_mut().stop_at(step);
    }

    /// Plays from the step in view to `goal`: at the screen's speed unless a `time` is given, and
    /// in any case within `limit`. Nothing plays under the help, so that is closed.
    pub fn play_to(&mut self, goal: usize, time: Option<Duration>, limit: Duration) {
        self.help = None;
        if let Some(playback) =
            self.position().and_then(|(step, _)| self.screen_mut().stop_at(step))
        {
            playback.play_to(goal, time, limit);
        }
    }

    pub fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        self.screen_mut().go_to_block(block)
    }

    pub fn go_to_item(&mut self, item: ItemNumber) -> Result<(), String> {
        self.screen_mut().go_to_item(item)
    }

    /// `None` if the screen in view has no such figure, or no such lane or side.
    pub fn figure(&self, name: &str, side: usize, redaction: Redaction) -> Option<Value> {
        let of_table = figure::read(figure::OF_TABLE, name, &self.input.context, side);
        let value = of_table.or_else(|| self.screen().figure(name, side))?;
        if value.is_from_row && redaction.hides_values_of(&self.input.context.source) {
            return Some("(value left out)".into());
        }
        let is_withheld = value.counts_rows && !self.inexact_reasons().is_empty();
        Some(if is_withheld { Value::missing() } else { value })
    }
}
