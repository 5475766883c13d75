//! The Workers screen: a parallel bitmap scan, or two side by side, live and then replayed.

mod accounts;
mod bitmap;
mod controls;
mod counters;
mod history;
mod lanes;
mod layout;
mod lineup;
mod sentence;
mod steps;
mod summary;
mod view;

use std::sync::Arc;
use std::time::Duration;

pub use self::lineup::{Built, Ground, Lineup};
pub(super) use self::summary::doubts;
use super::job::Phase;
use super::replay::Replay;
use super::{Absent, Scene, Setup, Task};
use crate::progress::Progress;
use crate::scan::Outcome;
use crate::scan::bitmap::{Cache, Report, Settings};
use crate::trace::recorder::{Record, RecordedRun};
use crate::trace::timeline::Timeline;

/// As many lanes as fit in 80×24, less the leader's.
pub const MAX_WORKERS: usize = 16;

pub const EXAMPLE_COUNT: usize = 4;

pub(super) const WORKER_COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 6, 8, 12, MAX_WORKERS];
const STEPS_A_SECOND: u32 = 10;

/// One of the lineup's runs. They are made one after the other, and shown on one clock.
pub(super) struct Side {
    pub settings: Settings,
    pub timeline: Timeline,
    pub run: Option<RecordedRun<Report>>,
}

pub(super) struct WorkersScreen {
    pub lineup: Lineup,
    /// The user's own, to come back to from an example.
    own_lineup: Lineup,
    /// A user's file leaves the OS cache only if `--cache cold` has allowed it.
    may_evict_own: bool,
    cores: Option<usize>,
    phase: Phase<()>,
    /// Kept from run to run, while the table and `work_mem` stay the same.
    built: Option<Arc<Built>>,
    pub sides: Vec<Side>,
    /// The side that keys change, and whose block is selected.
    focus: usize,
    /// Its steps are those of both sides, merged by time.
    pub replay: Replay,
    /// Each level doubles the time in a cell, and above 0 the blocks too.
    zoom: i32,
    /// An entry.
    selected: Option<u32>,
    shows_accounts: bool,
    /// Whether the sentence is about the current step, and not the whole run.
    tells_of_step: bool,
    /// Why the last key did nothing.
    notice: Option<String>,
}

impl WorkersScreen {
    pub fn new(scene: &Scene, setup: &Setup) -> Self {
        let mut screen = Self {
            lineup: setup.bitmap.clone(),
            own_lineup: setup.bitmap.clone(),
            may_evict_own: scene.subject.source.is_sample()
                || setup.bitmap.sides[0].cache == Cache::Cold,
            cores: setup.cores,
            phase: Phase::Due,
            built: None,
            sides: Vec::new(),
            focus: 0,
            replay: Replay::new(STEPS_A_SECOND),
            zoom: 0,
            selected: None,
            shows_accounts: false,
            tells_of_step: false,
            notice: None,
        };
        screen.clear();
        setup.example.into_iter().for_each(|number| screen.open(Lineup::example(number)));
        screen
    }

    /// Turns to another table.
    pub fn open(&mut self, lineup: Lineup) {
        let speed = match lineup.ground {
            Ground::Example(number) => lineup::EXAMPLES[number].steps_a_second,
            _ => STEPS_A_SECOND,
        };
        let earlier = std::mem::replace(&mut self.lineup, lineup);
        if let Ground::Own = earlier.ground {
            self.own_lineup = earlier;
        }
        (self.built, self.selected, self.replay) = (None, None, Replay::new(speed));
        (self.focus, self.zoom) = (0, 0);
        self.rerun();
    }

    fn rerun(&mut self) {
        self.phase.reset();
        self.clear();
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        self.phase.start(progress).then(|| {
            self.clear();
            Task::RunWorkers(self.lineup.clone(), self.built.clone())
        })
    }

    pub fn set_bitmap(&mut self, built: Arc<Built>) {
        self.built = Some(built);
        self.clear();
    }

    fn entries(&self) -> u32 {
        self.built.as_ref().map_or(0, |built| built.prepass.bitmap.entries())
    }

    fn clear(&mut self) {
        self.sides.clear();
        let entries = self.entries();
        let side =
            |&settings| Side { settings, timeline: Timeline::new(settings, entries), run: None };
        self.sides.extend(self.lineup.sides.iter().map(side));
        self.replay.clear();
        self.tells_of_step = false;
    }

    pub fn extend(&mut self, side: usize, records: &[Record]) {
        self.sides[side].timeline.extend(records);
        self.replay.grow_to(self.sides.iter().map(|side| side.timeline.steps()).sum());
    }

    pub fn end_side(&mut self, side: usize, run: RecordedRun<Report>) {
        self.sides[side].run = Some(run);
    }

    pub fn end(&mut self, ending: anyhow::Result<()>) {
        self.built.take_if(|_| ending.as_ref().is_err_and(|error| error.is::<Absent>()));
        let runs = self.sides.iter().filter_map(|side| side.run.as_ref());
        // A simulated run takes no time to make, however long it says that it took.
        let is_real = self.lineup.sides[0].schedule_seed.is_none();
        let elapsed = runs.filter(|_| is_real).map(|run| run.report.elapsed).sum();
        let elapsed = if self.shows_saved_run() { Duration::ZERO } else { elapsed };
        self.replay.end(Some(elapsed).filter(|_| ending.is_ok() && self.entries() > 0));
        self.phase = Phase::of(ending);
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

    /// The table that is scanned, and the first side's result once it has one.
    pub fn scan(&self) -> Option<(&Scene, Option<&Outcome>)> {
        let run = self.sides.first().and_then(|side| side.run.as_ref());
        Some((&self.built.as_ref()?.scene, run.map(|run| &run.report.outcome)))
    }

    pub fn shows_saved_run(&self) -> bool {
        self.built.iter().any(|built| built.scene.subject.source.is_from_trace())
    }

    /// The selected block, and the bitmap that it is in.
    pub fn selection(&self) -> Option<(Arc<Built>, u32)> {
        self.built.clone().zip(self.selected)
    }

    /// How many of the first `merged` steps are each side's. On a tie the left one goes first.
    pub fn split(&self, merged: usize) -> [usize; 2] {
        let [left, right] = &self.sides[..] else { return [merged, 0] };
        let (left, right) = (&left.timeline, &right.timeline);
        let (mut least, mut most) =
            (merged.saturating_sub(right.steps()), merged.min(left.steps()));
        while least < most {
            let middle = least.midpoint(most);
            if left.time_at(middle + 1) <= right.time_at(merged - middle) {
                least = middle + 1;
            } else {
                most = middle;
            }
        }
        [least, merged - least]
    }

    /// The merged step at which one side has just taken this step of its own.
    fn merged(&self, side: usize, step: usize) -> usize {
        let nanos = self.sides[side].timeline.state_at(step).nanos + side as u64;
        step + self.sides.get(1 - side).map_or(0, |other| other.timeline.steps_before(nanos))
    }

    /// The side that took the current step.
    fn acting_side(&self) -> usize {
        let step = self.replay.playback.step();
        usize::from(step > 0 && self.split(step)[0] == self.split(step - 1)[0])
    }

    /// A side's variant, and whatever else tells it from the other.
    fn title(&self, side: usize) -> String {
        let settings @ Settings { variant, recheck_flag, .. } = self.sides[side].settings;
        match settings.uses_recheck_flag() {
            true => format!("{}, {} flag", variant.label(), recheck_flag.name()),
            false => variant.label(),
        }
    }
}
