//! What the panels of one side draw from.

use super::history::History;
use super::{BitmapScreen, Side};
use crate::redaction::Redaction;
use crate::run::{Bitmap, Record};
use crate::scan::io::BlockList;
use crate::scan::worker_name;
use crate::timeline::run_state::RunState;

/// A side narrower than this uses short labels.
pub const WIDE: u16 = 60;

pub(super) struct View<'a> {
    pub screen: &'a BitmapScreen,
    /// `None` beside a capture, which knows only its blocks.
    pub bitmap: Option<&'a Bitmap>,
    pub side: &'a Side,
    pub number: usize,
    pub state: RunState,
    /// The event that led to `state`.
    pub last: Option<Record>,
    pub history: History,
    pub is_wide: bool,
    /// The blocks that a whole row of the counters' boxes stands for, on either side.
    pub capacity: i64,
    pub redaction: Redaction,
}

impl View<'_> {
    pub fn blocks(&self) -> &BlockList {
        self.side.timeline.blocks()
    }

    /// A lane's name, as in `leader`, `w2` or `io1`.
    pub fn lane_name(&self, lane: usize) -> String {
        let io_worker = lane.checked_sub(self.state.participants);
        io_worker.map_or_else(|| worker_name(lane), |number| format!("io{}", number + 1))
    }
}

impl BitmapScreen {
    pub(super) fn views<'a>(&'a self, width: u16, redaction: Redaction) -> Vec<View<'a>> {
        let (steps, bitmap) = (self.steps_in_view(), self.bitmap.as_deref());
        let times =
            self.sides.iter().zip(steps).map(|(side, step)| side.timeline.state_at(step).nanos);
        let now = times.max().unwrap_or(0);
        let is_wide = width >= WIDE;
        let length = History::slice_length(self, width, is_wide);
        let view = |(number, side): (usize, &'a Side)| {
            let step = steps[number];
            let mut cursor = side.timeline.cursor_at(step.saturating_sub(1));
            let last = if step > 0 { cursor.next() } else { None };
            // While the second side runs, its clock is behind the first's.
            let now =
                if self.live.is_live || self.aligned.is_some() { cursor.state.nanos } else { now };
            let history = History::up_to(&side.timeline, step, now, length, width, self.zoom <= 0);
            View {
                screen: self,
                bitmap,
                side,
                number,
                state: cursor.state,
                last,
                history,
                is_wide,
                capacity: 0,
                redaction,
            }
        };
        self.sides.iter().enumerate().map(view).collect()
    }
}
