//! The Workers screen's jobs, clicks and help. Each side is a run, and they are made in turn.

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;

use super::{BitmapScreen, FIGURES, Side, counters};
use crate::heap::BlockNumber;
use crate::progress::Progress;
use crate::run::{BitmapSpec, JobEvent, RunSpec, Task, Update};
use crate::ui::screen::inexact_reasons;
use crate::ui::widgets::{Canvas, Headline, Playback, Target};
use crate::ui::{Action, JobState, Request, Screen, ScreenText, Value, figure};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    An index gives a bitmap of blocks, which workers claim with the main iterator. An exact \
    block lists its rows; a lossy one, for which work_mem had no room, is searched whole.\n\n\
    To avoid waiting, workers advise the kernel of blocks ahead, taken from the prefetch \
    iterator. prefetch_pages is how far ahead they believe that is, and prefetch_target how far \
    it should be, up to eic. The true lead is the real gap. Advice for a claimed block is late.\n\n\
    Patch 0010 (late-decrement) lowers the counter only after the read. Blocks being read then \
    still count, and the lead shrinks. Melanie Plageman reported a slowdown with it in \
    2024, and early-decrement is her fix.\n\n\
    The stream variants have no counter. Each worker queues blocks up to its own distance, \
    joins neighbours into one read, and keeps up to eic reads in flight. Reads raise the \
    distance, and hits in shared_buffers lower it. From PostgreSQL 18 on, I/O workers or io_uring \
    can make the reads.\n\n\
    e shows six examples in turn, each beside its remedy.";
const OF_CAPTURE: &str = "\
    This is what a real server did, as probes in the kernel saw it. Each lane is a process: the \
    leader, its parallel workers, and any I/O workers that read for them.\n\n\
    Up to PostgreSQL 17, a bitmap scan advises the kernel of blocks ahead. prefetch_pages is how \
    far ahead the scan believes that is, as each probe found it, and the true lead is the real \
    gap between its two iterators.\n\n\
    Later scans use a read stream. Its depth is the blocks that it has asked for and not yet \
    used, and a read is in flight until the scan has waited for it.\n\n\
    c lays our model beside the capture, on the same blocks. v, a, i and w then change the model's \
    variant, io_method, eic and workers without touching the server, and x goes to the first call in which \
    the two sides differ. r runs the query again.";

impl BitmapScreen {
    /// The first side that has no run yet.
    fn pending_side(&self) -> Option<usize> {
        self.sides.iter().position(|side| side.run.is_none())
    }

    /// Called once every side has its run.
    fn finish(&mut self) {
        self.divergence = self.find_divergence();
        // A capture that only its model has just joined has been watched already.
        let is_new = |side: &&Side| {
            !self.is_captured()
                || side.server.is_some() == self.sides[self.sides.len() - 1].server.is_some()
        };
        let runs = self.sides.iter().filter(is_new).flat_map(|side| &side.run);
        self.live.end((self.entries() > 0).then(|| runs.map(|run| run.time_watched()).sum()));
    }
}

impl Screen for BitmapScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        if action == Action::Open && self.is_captured() {
            return Some(Request::Refuse(
                "A captured run holds its blocks, but not their pages.".into(),
            ));
        } else if let (Action::Open, Some(bitmap)) = (action, &self.bitmap) {
            let Some(built) = bitmap.built.clone() else {
                let reason = match self.sides[0].is_sequential() {
                    true => {
                        "The Page screen shows a sequential scan of any block: press 1, and then g."
                    }
                    false => "A trace holds a bitmap's blocks, but not their pages.",
                };
                return Some(Request::Refuse(reason.into()));
            };
            if let Some(entry) = self.selected {
                return Some(Request::OpenBlock(Arc::clone(&bitmap.table), built, entry));
            }
        }
        self.apply(action);
        None
    }

    fn headlines(&self) -> Vec<Headline> {
        let sides = self.sides.iter().zip(self.steps_in_view());
        let of =
            |(side, step): (&Side, usize)| counters::headlines(&side.timeline.state_at(step), side);
        sides.flat_map(of).collect()
    }

    fn introduction(&self) -> &'static str {
        if self.is_captured() { OF_CAPTURE } else { INTRODUCTION }
    }

    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        let was_cancelled = matches!(self.job, JobState::Running(_));
        self.job.start(progress).then_some(())?;
        if was_cancelled && !self.is_captured() {
            self.clear();
        }
        let Some(side) = self.pending_side() else {
            self.job = JobState::Done(None);
            self.finish();
            return None;
        };
        if self.is_captured() {
            let spec = self.start_captured(side);
            self.live.grow_to(self.sides.iter().map(|side| side.timeline.steps()).sum());
            return spec.map(Task::Run);
        }
        Some(Task::Run(RunSpec::Bitmap(BitmapSpec {
            table: self.setup.table.clone(),
            bitmap: self.bitmap.clone(),
            is_second_side: side > 0,
            ..BitmapSpec::new(self.setup.work_mem, self.sides[side].settings)
        })))
    }

    fn receive(&mut self, event: JobEvent) {
        let Some(side) = self.pending_side() else { return };
        match (self.job.receive(event), &self.job) {
            (Some(Update::Bitmap(bitmap)), _) if side == 0 => {
                self.bitmap = Some(bitmap);
                self.clear();
            }
            (Some(Update::Subject(subject)), _) => self.sides[side].begin(subject),
            (Some(Update::Blocks(blocks)), _) => self.sides[side].timeline.add_blocks(blocks),
            (Some(Update::Events(events)), _) => {
                self.sides[side].timeline.extend(&events);
                self.live.grow_to(self.sides.iter().map(|side| side.timeline.steps()).sum());
            }
            (_, JobState::Done(run)) => {
                self.sides[side].run = run.clone();
                if self.pending_side().is_some() {
                    return self.job.reset();
                }
                self.finish();
            }
            (_, JobState::Failed(failure)) => {
                self.bitmap.take_if(|_| failure.is_not_available);
                self.live.end(None);
            }
            _ => {}
        }
    }

    fn is_busy(&self) -> bool {
        !self.job.is_over()
    }

    fn is_animating(&self) -> bool {
        self.live.playback.is_playing() || self.is_busy()
    }

    fn tick(&mut self, elapsed: Duration) {
        self.live.playback.tick(elapsed);
    }

    fn playback(&self) -> Option<&Playback> {
        Some(&self.live.playback)
    }

    fn stop_at(&mut self, step: usize) -> Option<&mut Playback> {
        (self.describes_step, self.selected, self.notice, self.aligned) = (false, None, None, None);
        Some(self.live.stop_at(step))
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        if let Target::Entry(side, entry) = target {
            self.point(side, entry);
        }
        None
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        let entry = self.sides[self.focus].timeline.blocks().entry_of(block);
        let missing =
            || format!("block {block} is not in the bitmap; choose one that its strip shows");
        entry.ok_or_else(missing).map(|entry| self.point(self.focus, entry))
    }

    fn figure(&self, name: &str, side: usize) -> Option<Value> {
        figure::read(FIGURES, name, self, side)
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        let outcome = self.sides[0].report().map(|report| &report.outcome);
        self.bitmap.as_ref().map_or(Vec::new(), |bitmap| inexact_reasons(&bitmap.table, outcome))
    }
}
