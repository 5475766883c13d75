//! Moving the screens to an exact place, as a lesson or a drag does and no key can.

use std::time::Duration;

use super::playback::Playback;
use super::{Mode, Scene, Setup, Ui};
use crate::heap::{BlockNumber, ItemNumber};

impl Ui {
    pub(super) fn playback(&self) -> Option<&Playback> {
        match self.mode() {
            Mode::Page | Mode::Block => Some(&self.page().playback),
            Mode::Race => Some(&self.race.playback),
            Mode::Bitmap => Some(&self.workers.replay.playback),
            Mode::Chunks => Some(&self.chunks.replay.playback),
            Mode::Bench | Mode::Grid | Mode::Item | Mode::Table | Mode::List => None,
        }
    }

    /// The step in view and the run's last, if the screen plays a run.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.playback().map(|playback| (playback.step(), playback.last()))
    }

    /// Whether the screen in view still waits for what it is to show. Times may come later.
    pub fn is_busy(&self) -> bool {
        self.opening.is_some()
            || match self.mode() {
                Mode::Bitmap => self.workers.is_busy(),
                Mode::Chunks => self.chunks.is_busy(),
                Mode::Table => self.table.is_busy(),
                _ => false,
            }
    }

    pub fn shows_help(&self) -> bool {
        self.help.is_some()
    }

    /// Starts afresh, but for presenter mode.
    pub fn reopen(&mut self, scene: Scene, setup: &Setup) {
        self.job.iter().for_each(|(_, job)| job.progress.cancel());
        let (pressed, jobs_started) = (self.pressed.take(), self.jobs_started);
        *self = Self { pressed, jobs_started, ..Self::new(scene, setup) };
    }

    pub fn is_playing(&self) -> bool {
        self.playback().is_some_and(Playback::is_playing)
    }

    /// Where the passes of the page in view begin.
    pub fn passes(&self) -> Vec<usize> {
        let trace = self.page().trace().filter(|_| matches!(self.mode(), Mode::Page | Mode::Block));
        trace.iter().flat_map(|trace| trace.passes()).map(|(start, _)| start).collect()
    }

    /// Stops there.
    pub fn seek(&mut self, step: usize) {
        self.stopped_at(step);
    }

    /// Plays from the step in view to `goal`: at the screen's speed unless a `time` is given, and
    /// in any case within `most`.
    pub fn play_to(&mut self, goal: usize, time: Option<Duration>, most: Duration) {
        if let Some(playback) = self.position().and_then(|(step, _)| self.stopped_at(step)) {
            playback.play_to(goal, time, most);
        }
    }

    fn stopped_at(&mut self, step: usize) -> Option<&mut Playback> {
        Some(match self.mode() {
            Mode::Page | Mode::Block => self.page_mut().stop_at(step),
            Mode::Race => self.race.stop_at(step),
            Mode::Bitmap => self.workers.stop_at(step),
            Mode::Chunks => self.chunks.replay.stop_at(step),
            Mode::Bench | Mode::Grid | Mode::Item | Mode::Table | Mode::List => return None,
        })
    }

    /// The error ends with what to do.
    pub fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        let relation = &self.scene.subject.source.relation;
        let index = relation.index_of(block).ok_or_else(|| {
            format!("there is no block {block}; choose among its {}", relation.extent())
        });
        match self.mode() {
            Mode::Page | Mode::Item => self.page.open(index?),
            Mode::Race => self.race.open(index?),
            Mode::Table => self.table.point(index?),
            Mode::Bitmap => self.workers.point_at_block(block)?,
            _ => {
                return Err(
                    "this screen shows no single block; use Page, Race, Workers or Table".into()
                );
            }
        }
        if self.item.is_some() {
            self.page.select_some_item();
        }
        Ok(())
    }

    /// The error ends with what to do.
    pub fn go_to_item(&mut self, item: ItemNumber) -> Result<(), String> {
        let trace = self.page().trace();
        match trace.filter(|_| matches!(self.mode(), Mode::Page | Mode::Block | Mode::Item)) {
            None => Err("this screen shows no items; use Page".into()),
            Some(trace) if trace.pointer(item).is_none() => Err(format!(
                "block {} has no item {item}; choose from 1 to {}",
                trace.block,
                trace.lines()
            )),
            Some(_) => {
                self.page_mut().select(item);
                Ok(())
            }
        }
    }
}
