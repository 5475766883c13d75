//! The Workers screen on real servers: their sides, the model beside one, and where calls differ.

use std::sync::Arc;

use super::controls::{EICS, io_method_after, variant_after};
use super::{BitmapScreen, Side, WORKER_COUNTS};
use crate::run::{BitmapTable, Call, CaptureSpec, Divergence, EventLog, RunSpec};
use crate::scan::io::Settings;
use crate::text::{blocks_named, counted, grouped};
use crate::timeline::bitmap::Timeline;
use crate::ui::widgets::neighbour;
use crate::ui::{Action, Screen};

impl BitmapScreen {
    pub(super) fn is_captured(&self) -> bool {
        matches!(self.setup.table, BitmapTable::Captured(_))
    }

    /// The spec of a server's side, or of the model beside the first side.
    pub(super) fn start_captured(&mut self, number: usize) -> Option<RunSpec> {
        let listed = self.sides[0].capture().map(|capture| capture.listed_blocks());
        let side = &mut self.sides[number];
        if let Some(server) = side.server.clone() {
            *side = Side::of_server(server.clone());
            return Some(RunSpec::Capture(CaptureSpec { server, block: None }));
        }
        side.timeline = Timeline::new(side.settings, Arc::clone(&listed.as_ref()?.blocks));
        Some(RunSpec::Model(listed?, side.settings))
    }

    /// Runs the sides that have no run, and leaves the others as they are.
    fn run_pending(&mut self) {
        self.job.reset();
        (self.describes_step, self.selected, self.divergence) = (false, None, None);
        self.live.clear();
        self.live.grow_to(self.sides.iter().map(|side| side.timeline.steps()).sum());
    }

    /// Puts the model beside the server in focus. `change` alters the settings that it had so far.
    fn show_model(&mut self, change: impl FnOnce(&mut Settings)) -> Result<(), &'static str> {
        let mut settings = match self.sides.iter().find(|side| side.server.is_none()) {
            Some(model) => model.settings,
            None if self.job.running().is_some() => {
                return Err("The model can run once the capture has ended.");
            }
            None => self.sides[self.focus]
                .capture()
                .ok_or("There is no capture to run the model on.")?
                .model(),
        };
        change(&mut settings);
        if self.sides.len() > 1 && self.sides[1].server.is_some() {
            self.set_aside = Some((1 - self.focus, self.sides.remove(1 - self.focus)));
        }
        self.sides.truncate(1);
        self.sides.push(Side::new(settings, Arc::default()));
        self.focus = 1;
        self.run_pending();
        Ok(())
    }

    /// Carries out an action that has its own meaning beside a capture, if it has.
    pub(super) fn act_on_capture(&mut self, action: Action) -> Option<Result<(), &'static str>> {
        Some(match action {
            Action::Compare if self.sides.iter().any(|side| side.server.is_none()) => {
                self.sides.truncate(1);
                self.set_aside
                    .take()
                    .into_iter()
                    .for_each(|(place, side)| self.sides.insert(place, side));
                self.focus = 0;
                self.run_pending();
                Ok(())
            }
            Action::Compare => self.show_model(|_| ()),
            Action::Eic(by) => self.show_model(|it| it.eic = neighbour(&EICS, it.eic, by)),
            Action::Workers(by) => {
                self.show_model(|it| it.workers = neighbour(&WORKER_COUNTS, it.workers, by))
            }
            Action::Variant(by) => self.show_model(|it| it.variant = variant_after(*it, by)),
            Action::IoMethod => {
                let now = self
                    .sides
                    .iter()
                    .find(|side| side.server.is_none())
                    .unwrap_or(&self.sides[self.focus]);
                io_method_after(now.settings)
                    .and_then(|method| self.show_model(|it| it.io_method = method))
            }
            Action::RunAgain => {
                self.sides.iter_mut().for_each(|side| *side = side.cleared());
                self.run_pending();
                Ok(())
            }
            Action::Delay
            | Action::Cache
            | Action::WorkMem
            | Action::Flag
            | Action::Hits
            | Action::Sequential => {
                Err("The server's own options decide that. v, a, i and w change the model.")
            }
            _ => return None,
        })
    }

    /// Where two finished sides' calls first differ. A parallel model has an order of its own.
    pub(super) fn find_divergence(&self) -> Option<Divergence> {
        let [left, right] = &self.sides[..] else { return None };
        let is_comparable =
            right.server.is_some() || left.settings.workers + right.settings.workers == 0;
        let runs = left.run.as_ref().zip(right.run.as_ref()).filter(|_| is_comparable);
        let (one, other) =
            runs.filter(|(one, other)| one.events.dropped + other.events.dropped == 0)?;
        let calls = |events, side: &Side| {
            EventLog::calls(events, side.settings.participants(), side.server.is_some())
        };
        Some(Divergence::of(calls(&one.events, left), calls(&other.events, right)))
    }

    /// Shows each side at its first call that the other did not make.
    pub(super) fn seek_divergence(&mut self) -> Result<(), &'static str> {
        let divergence = self.divergence.ok_or(match &self.sides[..] {
            [_] => "There is one side. c adds a second.",
            _ if !self.job.is_over() => "Calls can be compared once both sides have ended.",
            [left, right] if left.settings.workers + right.settings.workers > 0 => {
                "Workers take their turns by chance, so calls are compared only in serial scans, or between two captures."
            }
            _ => "Calls can be compared only between two runs that were recorded whole.",
        })?;
        if let Divergence::After(_, calls) = divergence {
            let steps =
                [0, 1].map(|side| calls[side].map_or(self.sides[side].timeline.steps(), |it| it.0));
            self.stop_at(self.merged(0, steps[0]));
            self.aligned = Some(steps);
        }
        self.notice = Some(describe(divergence, true));
        Ok(())
    }
}

/// The sentence on a divergence. `is_shown` says whether the screen is at it.
pub fn describe(divergence: Divergence, is_shown: bool) -> String {
    let told = |call: Option<(usize, Call)>| match call {
        Some((_, Call { is_advice, block, blocks })) => {
            format!(
                "{} {}",
                if is_advice { "advises" } else { "reads" },
                blocks_named(block.0, blocks)
            )
        }
        None => "makes no more".into(),
    };
    match divergence {
        Divergence::None(0) => "Neither side makes any read or gives any advice.".into(),
        Divergence::None(calls) => format!(
            "Both sides make the same {}, in the same order.",
            counted(calls as u64, "call")
        ),
        Divergence::After(alike, [left, right]) => format!(
            "They first differ at call {}: the left {}, and the right {}. {}",
            grouped(alike as u64 + 1),
            told(left),
            told(right),
            if is_shown { "Each side is shown at that call." } else { "x goes there." }
        ),
    }
}
