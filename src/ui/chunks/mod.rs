//! The Workers screen for a parallel sequential scan: who claimed which chunk, and the ramp-down.

mod lanes;
mod sizes;
mod view;

use std::sync::Arc;
use std::time::Duration;

use super::job::Phase;
use super::keys::Action;
use super::playback::neighbour;
use super::replay::Replay;
use super::workers::WORKER_COUNTS;
use super::{SavedChunks, Scene, Setup, Task};
use crate::progress::Progress;
use crate::scan::Outcome;
use crate::scan::seq::Plan;
use crate::scan::seq::parallel::{Chunk, Report};
use crate::source::table::Table;
use crate::trace::chunks::ChunkLog;
use crate::trace::recorder::{Record, RecordedRun};

const STEPS_A_SECOND: u32 = 100;

pub(super) struct ChunksScreen {
    scene: Arc<Scene>,
    plan: Plan,
    workers: usize,
    /// With one, the workers take seeded turns.
    seed: Option<u64>,
    large: Table,
    /// Whether it runs on `large`, and not on the scene's table.
    is_generated: bool,
    phase: Phase<RecordedRun<Report>>,
    log: ChunkLog,
    pub replay: Replay,
}

impl ChunksScreen {
    pub fn new(scene: Arc<Scene>, setup: &Setup) -> Self {
        let usual = setup.bitmap.sides[0];
        let SavedChunks { workers, is_generated, seed } =
            setup.saved.chunks.unwrap_or(SavedChunks {
                workers: usual.workers,
                // Every sample is too small for chunks.
                is_generated: scene.subject.source.is_sample(),
                seed: usual.schedule_seed,
            });
        let mut screen = Self {
            is_generated,
            scene,
            plan: Plan { is_backward: false, ..setup.plans[setup.strategy.position()] },
            workers,
            seed,
            large: setup.large,
            phase: Phase::Due,
            log: ChunkLog::new(0, 0),
            replay: Replay::new(STEPS_A_SECOND),
        };
        screen.clear();
        screen
    }

    fn clear(&mut self) {
        let stored = self.scene.subject.source.whole_pages();
        let pages = if self.is_generated { self.large.pages() as usize } else { stored };
        self.log = ChunkLog::new(pages, self.workers + 1);
        self.replay.clear();
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        self.phase.start(progress).then(|| {
            self.clear();
            let generated = self.is_generated.then_some(self.large);
            Task::RunChunks { plan: self.plan, workers: self.workers, generated, seed: self.seed }
        })
    }

    pub fn extend(&mut self, records: &[Record<Chunk>]) {
        self.log.extend(records);
        self.replay.grow_to(self.log.claims().len());
    }

    pub fn end(&mut self, run: anyhow::Result<RecordedRun<Report>>) {
        // A run that was not made just now has not been watched, however long it took.
        let was_live = self.seed.is_none() && !self.scene.subject.source.is_from_trace();
        self.replay.end(run.as_ref().ok().map(|run| run.report.elapsed * u32::from(was_live)));
        self.phase = Phase::of(run);
    }

    /// The user's table, if that is the one scanned, and the result once there is one.
    pub fn scan(&self) -> Option<(&Scene, Option<&Outcome>)> {
        (!self.is_generated)
            .then(|| (&*self.scene, self.phase.ended().map(|run| &run.report.outcome)))
    }

    pub fn is_busy(&self) -> bool {
        !self.phase.is_over()
    }

    pub fn is_animating(&self) -> bool {
        self.replay.playback.is_playing() || self.is_busy()
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.replay.playback.tick(elapsed);
    }

    pub fn update(&mut self, action: Action) {
        match action {
            Action::Workers(by) if neighbour(&WORKER_COUNTS, self.workers, by) == self.workers => {
                return;
            }
            Action::Workers(by) => self.workers = neighbour(&WORKER_COUNTS, self.workers, by),
            Action::Table => self.is_generated ^= true,
            Action::RunAgain => {}
            Action::Halving(by) => {
                let stops = Vec::from_iter(self.log.halvings());
                self.replay.stop_at(neighbour(&stops, self.replay.playback.step(), by));
                return;
            }
            _ => return self.replay.update(action, !self.phase.is_over()),
        }
        self.phase.reset();
        self.clear();
    }
}
