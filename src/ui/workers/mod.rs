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

use super::keys::Action;
use super::playback::{Playback, neighbour};
use super::{Scene, Task};
use crate::progress::Progress;
use crate::scan::bitmap::{MAX_EIC, Prepass, Settings};
use crate::trace::recorder::RecordedRun;
use crate::trace::timeline::{Record, Timeline};

/// As many lanes as fit in 80×24, less the leader's.
pub const MAX_WORKERS: usize = 16;

const WORKER_COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 6, 8, 12, MAX_WORKERS];
const EICS: [u16; 11] = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, MAX_EIC];
const DELAYS: [Duration; 3] =
    [Duration::ZERO, Duration::from_micros(500), Duration::from_millis(20)];
/// A run shorter than this is replayed when it ends.
const TOO_QUICK_TO_WATCH: Duration = Duration::from_secs(2);
const STEPS_A_SECOND: u32 = 10;

enum Phase {
    /// To be started when the screen is next in view.
    Due,
    Running(Arc<Progress>),
    Ended(RecordedRun),
    Failed(String),
}

pub(super) struct WorkersScreen {
    scene: Arc<Scene>,
    settings: Settings,
    phase: Phase,
    /// Kept from run to run, since the settings do not change it.
    prepass: Option<Arc<Prepass>>,
    timeline: Timeline,
    playback: Playback,
    /// Whether the picture keeps to the newest event.
    is_live: bool,
}

impl WorkersScreen {
    pub fn new(scene: Arc<Scene>, settings: Settings) -> Self {
        Self {
            scene,
            settings,
            phase: Phase::Due,
            prepass: None,
            timeline: Timeline::new(settings, 0),
            playback: Playback::new(STEPS_A_SECOND),
            is_live: true,
        }
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        matches!(self.phase, Phase::Due).then(|| {
            self.phase = Phase::Running(Arc::clone(progress));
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
        self.playback.set_last(0);
        self.is_live = true;
    }

    pub fn extend(&mut self, records: &[Record]) {
        self.timeline.extend(records);
        self.playback.set_last(self.timeline.records().len());
        if self.is_live {
            self.playback.seek(self.playback.last());
        }
    }

    pub fn end(&mut self, run: anyhow::Result<RecordedRun>) {
        if self.is_live
            && run.as_ref().is_ok_and(|run| {
                run.report.elapsed < TOO_QUICK_TO_WATCH && run.report.statistics.exact_pages > 0
            })
        {
            self.playback.play();
        }
        self.is_live = false;
        self.phase = run.map_or_else(|error| Phase::Failed(format!("{error:#}")), Phase::Ended);
    }

    pub fn is_animating(&self) -> bool {
        self.playback.is_playing() || matches!(self.phase, Phase::Due | Phase::Running(_))
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.playback.tick(elapsed);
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
            _ => return self.move_in_time(action),
        }
        if settings != self.settings || action == Action::RunAgain {
            (self.settings, self.phase) = (settings, Phase::Due);
            self.clear();
        }
    }

    fn move_in_time(&mut self, action: Action) {
        let is_running = matches!(self.phase, Phase::Running(_));
        match action {
            Action::Speed(_) => return self.playback.update(action),
            Action::PlayOrPause if self.is_live => {}
            Action::Leap(by) => {
                let leap = (self.playback.last() / 20).max(1).cast_signed();
                self.playback.seek(self.playback.step().saturating_add_signed(by * leap));
            }
            _ => self.playback.update(action),
        }
        self.is_live = is_running && action == Action::ToEnd(1);
    }
}
