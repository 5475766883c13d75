//! The Workers screen: a parallel bitmap scan, or two side by side, live and then replayed.

mod accounts;
mod controls;
mod counters;
mod draw;
mod figures;
mod history;
mod lanes;
mod layout;
mod legend;
mod order;
mod reads;
mod screen;
mod sentence;
mod steps;
mod strip;
mod summary;
mod view;

use std::sync::Arc;

pub(super) use self::figures::FIGURES;
pub(super) use self::summary::caveats;
use crate::run::{Bitmap, BitmapTable, EXAMPLES, MAX_TRACED_WORKERS, Run};
use crate::scan::ScanInput;
use crate::scan::bitmap::{Cache, Report, Settings};
use crate::timeline::bitmap::Timeline;
use crate::ui::widgets::LivePlayback;
use crate::ui::{BitmapSetup, JobState, Setup};

pub(super) const WORKER_COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 6, 8, 12, MAX_TRACED_WORKERS];
const STEPS_PER_SECOND: u32 = 10;

/// One of the runs in view. Sides run one after the other, and are shown on one clock.
struct Side {
    settings: Settings,
    timeline: Timeline,
    run: Option<Arc<Run>>,
}

impl Side {
    fn report(&self) -> Option<&Report> {
        self.run.as_ref()?.summary.try_as_bitmap_ref()
    }
}

pub(super) struct BitmapScreen {
    setup: BitmapSetup,
    /// The user's own setup, to come back to from an example.
    own_setup: BitmapSetup,
    /// Whether the user's file may be dropped from the OS cache, which `--cache cold` allows.
    may_evict_own: bool,
    cores: Option<usize>,
    job: JobState,
    /// The bitmap, which is kept while the table and `work_mem` stay the same.
    bitmap: Option<Arc<Bitmap>>,
    sides: Vec<Side>,
    /// The side that keys change, and whose block is selected.
    focus: usize,
    /// The playback, whose steps are those of both sides, merged by time.
    live: LivePlayback,
    /// The zoom level. Each doubles the time in a cell, and above 0 the blocks too.
    zoom: i32,
    /// The selected entry of the bitmap.
    selected: Option<u32>,
    shows_accounts: bool,
    /// Whether the sentence is about the current step, and not the whole run.
    describes_step: bool,
    /// Why the last key did nothing.
    notice: Option<String>,
}

impl BitmapScreen {
    pub fn new(input: &ScanInput, setup: &Setup) -> Self {
        let mut screen = Self {
            setup: setup.bitmap.clone(),
            own_setup: setup.bitmap.clone(),
            may_evict_own: input.context.source.is_sample()
                || setup.bitmap.sides[0].cache == Cache::Cold,
            cores: setup.cores,
            job: JobState::Due,
            bitmap: None,
            sides: Vec::new(),
            focus: 0,
            live: LivePlayback::new(STEPS_PER_SECOND),
            zoom: 0,
            selected: None,
            shows_accounts: false,
            describes_step: false,
            notice: None,
        };
        screen.clear();
        setup.example.into_iter().for_each(|number| screen.open_example(number));
        screen
    }

    fn open_example(&mut self, number: usize) {
        let (work_mem, sides) = (EXAMPLES[number].work_mem(), EXAMPLES[number].sides());
        self.open(BitmapSetup { table: BitmapTable::Example(number), work_mem, sides });
    }

    /// Turns to another table.
    pub fn open(&mut self, setup: BitmapSetup) {
        let speed = match setup.table {
            BitmapTable::Example(number) => EXAMPLES[number].steps_per_second,
            _ => STEPS_PER_SECOND,
        };
        let earlier = std::mem::replace(&mut self.setup, setup);
        if let BitmapTable::Own = earlier.table {
            self.own_setup = earlier;
        }
        (self.bitmap, self.selected, self.live) = (None, None, LivePlayback::new(speed));
        (self.focus, self.zoom) = (0, 0);
        self.rerun();
    }

    fn rerun(&mut self) {
        self.job.reset();
        self.clear();
    }

    fn entries(&self) -> u32 {
        self.bitmap.as_ref().map_or(0, |bitmap| bitmap.blocks.count())
    }

    fn clear(&mut self) {
        self.sides.clear();
        let blocks =
            self.bitmap.as_ref().map(|bitmap| Arc::clone(&bitmap.blocks)).unwrap_or_default();
        let side = |&settings| Side {
            settings,
            timeline: Timeline::new(settings, Arc::clone(&blocks)),
            run: None,
        };
        self.sides.extend(self.setup.sides.iter().map(side));
        self.live.clear();
        self.describes_step = false;
    }

    /// How many of the first `merged` steps are each side's. On a tie the left one goes first.
    fn split(&self, merged: usize) -> [usize; 2] {
        let [left, right] = &self.sides[..] else { return [merged, 0] };
        let (left, right) = (&left.timeline, &right.timeline);
        let (mut min, mut max) = (merged.saturating_sub(right.steps()), merged.min(left.steps()));
        while min < max {
            let middle = min.midpoint(max);
            if left.time_at(middle + 1) <= right.time_at(merged - middle) {
                min = middle + 1;
            } else {
                max = middle;
            }
        }
        [min, merged - min]
    }

    /// The merged step at which one side has just taken this step of its own.
    fn merged(&self, side: usize, step: usize) -> usize {
        let nanos = self.sides[side].timeline.state_at(step).nanos + side as u64;
        step + self.sides.get(1 - side).map_or(0, |other| other.timeline.steps_before(nanos))
    }

    /// The side that took the current step.
    fn acting_side(&self) -> usize {
        let step = self.live.playback.step();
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

    /// What a side of an example is, while both still have the example's variants and flags.
    fn role(&self, side: usize) -> Option<&'static str> {
        let BitmapTable::Example(number) = self.setup.table else { return None };
        let mechanism = |settings: &Settings| (settings.variant, settings.recheck_flag);
        let (own, given) = (self.setup.sides.iter(), EXAMPLES[number].sides());
        own.map(mechanism).eq(given.iter().map(mechanism)).then(|| ["Bug", "Fix"][side])
    }
}
