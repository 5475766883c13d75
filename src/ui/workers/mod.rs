//! The Workers screen: a parallel bitmap scan, live and then replayed.

mod bitmap;
mod counters;
mod history;
mod lanes;
mod sentence;
mod summary;
mod tally;
mod view;

use std::sync::Arc;
use std::time::Duration;

pub(super) use self::lanes::name as worker_name;
pub(super) use self::summary::doubts;
use super::job::Phase;
use super::keys::Action;
use super::playback::neighbour;
use super::replay::Replay;
use super::{Scene, Task};
use crate::progress::Progress;
use crate::scan::bitmap::{MAX_EIC, Prepass, Report, Settings};
use crate::trace::recorder::RecordedRun;
use crate::trace::timeline::{Record, Timeline};

/// As many lanes as fit in 80×24, less the leader's.
pub const MAX_WORKERS: usize = 16;

pub(super) const WORKER_COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 6, 8, 12, MAX_WORKERS];
const EICS: [u16; 11] = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, MAX_EIC];
const DELAYS: [Duration; 3] =
    [Duration::ZERO, Duration::from_micros(500), Duration::from_millis(20)];
const STEPS_A_SECOND: u32 = 10;

pub(super) struct WorkersScreen {
    scene: Arc<Scene>,
    settings: Settings,
    phase: Phase<RecordedRun<Report>>,
    /// Kept from run to run, since the settings do not change it.
    prepass: Option<Arc<Prepass>>,
    timeline: Timeline,
    replay: Replay,
}

impl WorkersScreen {
    pub fn new(scene: Arc<Scene>, settings: Settings) -> Self {
        Self {
            scene,
            settings,
            phase: Phase::Due,
            prepass: None,
            timeline: Timeline::new(settings, 0),
            replay: Replay::new(STEPS_A_SECOND),
        }
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        self.phase.start(progress).then(|| {
            self.clear();
            Task::RunWorkers(self.settings, self.prepass.clone())
        })
    }

    pub fn set_bitmap(&mut self, prepass: Arc<Prepass>) {
        self.prepass = Some(prepass);
        self.clear();
    }

    fn clear(&mut self) {
        self.timeline = Timeline::new(
            self.settings,
            self.prepass.as_ref().map_or(0, |prepass| prepass.bitmap.entries()),
        );
        self.replay.clear();
    }

    pub fn extend(&mut self, records: &[Record]) {
        self.timeline.extend(records);
        self.replay.grow_to(self.timeline.records().len());
    }

    pub fn end(&mut self, run: anyhow::Result<RecordedRun<Report>>) {
        let report =
            run.iter().map(|run| &run.report).find(|report| report.statistics.exact_pages > 0);
        self.replay.end(report.map(|report| report.elapsed));
        self.phase = Phase::of(run);
    }

    pub fn is_animating(&self) -> bool {
        self.replay.playback.is_playing() || !self.phase.is_over()
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.replay.playback.tick(elapsed);
    }

    pub fn update(&mut self, action: Action) {
        let mut settings = self.settings;
        match action {
            Action::Workers(by) => {
                settings.workers = neighbour(&WORKER_COUNTS, settings.workers, by)
            }
            Action::Eic(by) => settings.eic = neighbour(&EICS, settings.eic, by),
            Action::Delay => {
                settings.read_delay = DELAYS
                    .into_iter()
                    .find(|&delay| delay > settings.read_delay)
                    .unwrap_or_default()
            }
            Action::RunAgain => {}
            _ => return self.replay.update(action, self.phase.running().is_some()),
        }
        if settings != self.settings || action == Action::RunAgain {
            self.settings = settings;
            self.phase.reset();
            self.clear();
        }
    }
}
