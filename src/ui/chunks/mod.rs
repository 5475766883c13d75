//! The Workers screen for a parallel sequential scan: who claimed which chunk, and the ramp-down.

mod lanes;
mod sizes;
mod view;

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::Rect;

use crate::progress::Progress;
use crate::run::{JobEvent, RunSpec, SeqSpec, Task, Update};
use crate::scan::ScanInput;
use crate::scan::seq::Plan;
use crate::scan::seq::parallel::Report;
use crate::source::table::Table;
use crate::timeline::chunks::ChunkLog;
use crate::ui::bitmap::WORKER_COUNTS;
use crate::ui::screen::inexact_reasons;
use crate::ui::widgets::{Canvas, LivePlayback, Playback, neighbour};
use crate::ui::{Action, JobState, Request, Screen, ScreenText, Setup};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    Workers share a sequential scan through one counter, phs_nallocated. Each adds its chunk size \
    to it, and scans the blocks that it has passed over. Near the end each halves its chunks, so \
    that none is left working alone. With more workers than cores, they take long turns.";

const STEPS_PER_SECOND: u32 = 100;

pub(super) struct ChunksScreen {
    input: Arc<ScanInput>,
    spec: SeqSpec,
    /// The table to generate, in place of the one in view.
    large: Table,
    job: JobState,
    log: ChunkLog,
    live: LivePlayback,
}

impl ChunksScreen {
    pub fn new(input: &Arc<ScanInput>, setup: &Setup) -> Self {
        let saved = setup.saved.iter().find_map(RunSpec::try_as_seq_ref).copied();
        let spec = saved.unwrap_or(SeqSpec {
            plan: Plan { is_backward: false, ..setup.plans[setup.strategy.position()] },
            workers: setup.bitmap.sides[0].workers,
            // Every sample is too small for chunks.
            generated: input.context.source.is_sample().then_some(setup.large),
            seed: setup.bitmap.sides[0].schedule_seed,
            is_traced: true,
        });
        let mut screen = Self {
            input: Arc::clone(input),
            spec,
            large: setup.large,
            job: JobState::Due,
            log: ChunkLog::new(0, 0),
            live: LivePlayback::new(STEPS_PER_SECOND),
        };
        screen.clear();
        screen
    }

    fn clear(&mut self) {
        let stored = self.input.context.source.whole_pages();
        let pages = self.spec.generated.map_or(stored, |table| table.pages() as usize);
        self.log = ChunkLog::new(pages, self.spec.workers + 1);
        self.live.clear();
    }

    fn report(&self) -> Option<&Report> {
        self.job.summary()?.try_as_seq_ref()
    }
}

impl Screen for ChunksScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        let earlier = (self.spec.workers, self.spec.generated);
        match action {
            Action::Workers(by) => self.spec.workers = neighbour(&WORKER_COUNTS, earlier.0, by),
            Action::Table => self.spec.generated = earlier.1.xor(Some(self.large)),
            Action::RunAgain => {}
            Action::Halving(by) => {
                let stops = Vec::from_iter(self.log.halvings());
                self.live.stop_at(neighbour(&stops, self.live.playback.step(), by));
            }
            _ => self.live.update(action, !self.job.is_over()),
        }
        if action == Action::RunAgain || earlier != (self.spec.workers, self.spec.generated) {
            self.job.reset();
            self.clear();
        }
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        self.job.start(progress).then(|| {
            self.clear();
            Task::Run(RunSpec::Seq(self.spec))
        })
    }

    fn receive(&mut self, event: JobEvent) {
        if let Some(Update::Events(events)) = self.job.receive(event) {
            self.log.extend(&events);
            self.live.grow_to(self.log.claims().len());
        } else if self.job.is_over() {
            self.live.end(self.job.run().map(|run| run.time_watched()));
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
        Some(self.live.stop_at(step))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        match self.spec.generated {
            Some(_) => Vec::new(),
            None => inexact_reasons(&self.input, self.report().map(|report| &report.outcome)),
        }
    }
}
