//! The Workers screen: one of our scans that read their blocks, or a real server's run, or two side by side, live and
//! then replayed. Sides run one after the other, and are shown on one clock.

mod accounts;
mod captured;
mod code;
mod controls;
mod counters;
mod distance;
mod draw;
mod figures;
mod history;
mod index;
mod lanes;
mod layout;
mod legend;
mod order;
mod reads;
mod screen;
mod sentence;
mod side;
mod steps;
mod strip;
mod summary;
mod view;

use std::sync::Arc;

pub(super) use self::figures::FIGURES;
use self::side::Side;
pub(super) use self::summary::caveats;
use crate::redaction::Redaction;
use crate::run::{Bitmap, BitmapTable, Divergence, EXAMPLES};
use crate::scan::io::{Cache, Settings};
use crate::scan::{MAX_TRACED_WORKERS, ScanInput};
use crate::ui::widgets::LivePlayback;
use crate::ui::{BitmapSetup, JobState, Panel, Setup};

pub(super) const WORKER_COUNTS: [usize; 9] = [0, 1, 2, 3, 4, 6, 8, 12, MAX_TRACED_WORKERS];
const STEPS_PER_SECOND: u32 = 10;
/// A capture has about twice as many events for each block.
const CAPTURED_STEPS_PER_SECOND: u32 = 20;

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
    /// A server's side that has made room for the model, with its place.
    set_aside: Option<(usize, Side)>,
    /// Where the sides' calls first differ, once both have ended and if they can be compared.
    divergence: Option<Divergence>,
    /// Each side's step, while they are shown at that call and not at one time.
    aligned: Option<[usize; 2]>,
    /// The side that keys change, and whose block is selected.
    focus: usize,
    /// The playback, whose steps are those of both sides, merged by time.
    live: LivePlayback,
    /// The zoom level. Each doubles the time in a cell, and above 0 the blocks too.
    zoom: i32,
    /// The selected entry of the bitmap.
    selected: Option<u32>,
    /// The panel that the user has brought out from behind its key.
    detail: Option<Panel>,
    /// Whether the sentence is about the current step, and not the whole run.
    describes_step: bool,
    /// Why the last key did nothing.
    notice: Option<String>,
}

fn playback_for(table: &BitmapTable) -> LivePlayback {
    LivePlayback::new(match *table {
        BitmapTable::Example(number) => EXAMPLES[number].steps_per_second,
        BitmapTable::Captured(_) => CAPTURED_STEPS_PER_SECOND,
        _ => STEPS_PER_SECOND,
    })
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
            set_aside: None,
            divergence: None,
            aligned: None,
            focus: 0,
            live: playback_for(&setup.bitmap.table),
            zoom: 0,
            selected: None,
            detail: None,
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
        let live = playback_for(&setup.table);
        let earlier = std::mem::replace(&mut self.setup, setup);
        if let BitmapTable::Own | BitmapTable::Captured(_) = earlier.table {
            self.own_setup = earlier;
        }
        (self.bitmap, self.selected, self.live) = (None, None, live);
        (self.focus, self.zoom) = (0, 0);
        self.rerun();
    }

    fn rerun(&mut self) {
        self.job.reset();
        self.clear();
    }

    /// The blocks of the side in focus.
    fn entries(&self) -> u32 {
        self.sides[self.focus].timeline.blocks().count()
    }

    fn clear(&mut self) {
        self.sides.clear();
        let blocks =
            self.bitmap.as_ref().map(|bitmap| Arc::clone(&bitmap.blocks)).unwrap_or_default();
        match &self.setup.table {
            BitmapTable::Captured(servers) => {
                self.sides.extend(servers.iter().cloned().map(Side::of_server))
            }
            _ => self
                .sides
                .extend(self.setup.sides.iter().map(|&it| Side::new(it, Arc::clone(&blocks)))),
        }
        (self.set_aside, self.divergence, self.aligned) = (None, None, None);
        self.live.clear();
        self.describes_step = false;
    }

    /// The step that each side is shown at.
    fn steps_in_view(&self) -> [usize; 2] {
        self.aligned.unwrap_or_else(|| self.split(self.live.playback.step()))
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

    /// A side's server or variant, and whatever else tells it from the other.
    fn title(&self, side: usize, redaction: Redaction) -> String {
        let settings @ Settings { variant, recheck_flag, eic, .. } = self.sides[side].settings;
        match &self.sides[side].server {
            Some(server) => server.name.label(redaction),
            None if self.is_captured() => format!("Model: {}, eic {eic}", settings.label()),
            None if settings.uses_recheck_flag() => {
                format!("{}, {} flag", variant.label(), recheck_flag.name())
            }
            None => settings.label(),
        }
    }

    /// What a side of an example is, while both still have the example's variants and flags.
    fn role(&self, side: usize) -> Option<&'static str> {
        let BitmapTable::Example(number) = self.setup.table else { return None };
        let mechanism = |settings: &Settings| (settings.variant, settings.recheck_flag);
        let (own, given) = (self.setup.sides.iter(), EXAMPLES[number].sides());
        own.map(mechanism).eq(given.iter().map(mechanism)).then(|| EXAMPLES[number].roles[side])
    }
}
