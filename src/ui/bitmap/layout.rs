//! Sharing the screen's rows among the panels. The bitmap's heading, the index with its bits, the
//! legend and the conditions span the screen. Between them each side has a column:
//!
//! ```text
//! order of steps
//! code
//! strip of blocks
//! counters
//! reads
//! lanes
//! accounts
//! summary
//! ```

use ratatui::layout::Rect;

use super::{BitmapScreen, Side, code, index, lanes, summary};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, RowBudget};

/// More lanes than this go into several columns before any panel is left out.
const LANES_IN_ONE_COLUMN: usize = 5;
/// The rows that the reads grow to. One track a row is then enough for the default settings.
const MAX_READ_ROWS: u16 = 15;

/// Each panel's height. A height of 0 leaves the panel out.
#[derive(Default)]
pub struct Rows {
    pub heading: u16,
    pub index: u16,
    pub order: u16,
    pub code: u16,
    pub strip: u16,
    pub counters: u16,
    pub reads: u16,
    pub lanes: u16,
    pub accounts: u16,
    pub summary: u16,
    /// The legend and the conditions of the run, a row each or neither.
    pub notes: u16,
    /// The blank rows above a side's panels.
    pub margin: u16,
    /// The blank rows between a side's panels.
    pub spacing: u16,
}

impl Rows {
    /// Shares out the rows of `body`. `width` is the width inside a side's frame.
    pub fn of(screen: &BitmapScreen, canvas: &Canvas, body: Rect, width: u16) -> Self {
        let lanes = screen.sides.iter().map(Side::lanes).max().unwrap_or(1);
        let has_stream = screen.sides.iter().any(|side| side.settings.variant.is_stream());
        let has_kinds = screen.sides.iter().any(Side::has_kinds);
        let fewest_lanes = lanes.div_ceil(lanes::max_columns(width, has_stream));
        let lane_rows = fewest_lanes.max(lanes.min(LANES_IN_ONE_COLUMN)) as u16;
        let has_caveat = |side: &Side| !summary::caveats_of(side).is_empty();
        let is_asked_for = |panel| screen.detail == Some(panel) || canvas.is_asked_for(panel);
        let shows_accounts = is_asked_for(Panel::Accounts);
        let shows_index = is_asked_for(Panel::Index) || is_asked_for(Panel::Bits);

        // Each entry raises a panel to so many rows, if they are left. Earlier entries matter more.
        let mut wanted = vec![
            (Panel::Status, if canvas.only.is_some() { 2 } else { 0 }),
            (Panel::Code, if is_asked_for(Panel::Code) { code::height(screen) } else { 0 }),
            (Panel::Index, if shows_index { index::FEWEST_ROWS } else { 0 }),
            (Panel::Accounts, if shows_accounts { lanes as u16 + 1 } else { 0 }),
            (Panel::Accounts, if shows_accounts { lanes as u16 + 2 } else { 0 }),
            (
                Panel::Summary,
                if shows_accounts || screen.sides.iter().any(has_caveat) { 2 } else { 0 },
            ),
            (Panel::Counters, 5),
            (Panel::Blocks, 2 + u16::from(has_kinds)),
            // The notes are no panel, so they go by the name of the status line below them.
            (Panel::Status, 2),
            (Panel::Bitmap, u16::from(screen.sides.len() == 1)),
            (Panel::Lanes, if lanes > LANES_IN_ONE_COLUMN { fewest_lanes as u16 } else { 0 }),
            (Panel::Index, if shows_index { index::ROWS - 2 } else { 0 }),
            (Panel::Index, if shows_index { index::ROWS } else { 0 }),
            (Panel::Reads, 3),
            (Panel::Order, u16::from(screen.sides.len() > 1)),
            (Panel::Lanes, lane_rows),
            (Panel::Lanes, fewest_lanes.max(lanes.div_ceil(2)) as u16),
            (Panel::Bitmap, 1),
            (Panel::Summary, 1),
            (Panel::Order, 1),
            (Panel::Summary, if canvas.focus == Some(Panel::Summary) { 3 } else { 2 }),
            (Panel::Reads, 4),
            (Panel::Blocks, 3 + u16::from(has_kinds)),
            (Panel::Lanes, lanes as u16),
        ];
        // A panel that a lesson points at comes first, at the sizes that it would have had.
        wanted.retain(|&(panel, _)| {
            [Panel::Status, Panel::Index].contains(&panel) || canvas.shows(panel)
        });
        wanted.sort_by_key(|&(panel, _)| Some(panel) != canvas.focus);
        let (mut left, mut rows) =
            (RowBudget(body.height - canvas.density.height(0)), Self::default());
        for (panel, height) in wanted {
            let has = match panel {
                Panel::Accounts => &mut rows.accounts,
                Panel::Summary => &mut rows.summary,
                Panel::Counters => &mut rows.counters,
                Panel::Blocks => &mut rows.strip,
                Panel::Bitmap => &mut rows.heading,
                Panel::Lanes => &mut rows.lanes,
                Panel::Reads => &mut rows.reads,
                Panel::Index => &mut rows.index,
                Panel::Code => &mut rows.code,
                Panel::Order => &mut rows.order,
                _ => &mut rows.notes,
            };
            *has += left.take(height.saturating_sub(*has));
        }
        if canvas.only.is_some() {
            return rows.grown_for_lesson(left);
        } else if rows.counters == 0 || rows.reads == 0 {
            return rows;
        }
        rows.counters += left.take(2);
        let gaps = rows.of_side().iter().filter(|&&rows| rows > 0).count() as u16 - 1;
        rows.spacing = left.take(gaps) / gaps;
        rows.reads += left.take_up_to(3);
        rows.summary += left.take(3 - rows.summary);
        rows.reads += left.take((left.0 / 2).min(MAX_READ_ROWS - rows.reads));
        rows.counters += left.take(left.0 / 2 * 2);
        rows.reads += left.0;
        rows
    }

    /// Gives the rows that are `left` to the few panels that a lesson shows.
    fn grown_for_lesson(mut self, mut left: RowBudget) -> Self {
        let gaps = self.of_side().iter().filter(|&&rows| rows > 0).count() as u16;
        self.summary += left.take_up_to((4 - self.summary) * self.summary.min(1));
        self.spacing = left.take(gaps.saturating_sub(1)).min(1);
        self.counters += left.take(2 * self.counters.min(1));
        self.reads += left.take_up_to((MAX_READ_ROWS - self.reads) * self.reads.min(1));
        self.margin = left.0 / 3;
        self
    }

    /// The heights of a side's panels, from the top.
    pub fn of_side(&self) -> [u16; 8] {
        [
            self.order,
            self.code,
            self.strip,
            self.counters,
            self.reads,
            self.lanes,
            self.accounts,
            self.summary,
        ]
    }
}
