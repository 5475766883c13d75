//! Sharing the screen's rows among the panels. The bitmap's heading and the legends span the
//! screen; between them each side has a column:
//!
//! ```text
//! strip of blocks
//! counters
//! lanes
//! accounts
//! summary
//! ```

use ratatui::layout::Rect;

use super::{BitmapScreen, lanes};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Density};

/// More lanes than this go into several columns before any panel is left out.
const LANES_IN_ONE_COLUMN: usize = 5;

/// Each panel's height, with its heading. A height of 0 leaves the panel out.
#[derive(Default)]
pub struct Rows {
    pub strip: u16,
    pub counters: u16,
    pub lanes: u16,
    pub accounts: u16,
    pub summary: u16,
    pub log: u16,
    /// The blocks' legend, the lanes' legend, and the conditions of the run.
    pub notes: u16,
}

impl Rows {
    /// Shares out the rows of `body`. `width` is the width inside a side's frame.
    pub fn of(screen: &BitmapScreen, canvas: &Canvas, body: Rect, width: u16) -> Self {
        let (density, height) = (canvas.density, body.height);
        let lanes = screen.sides[0].settings.participants();
        let has_stream = screen.sides.iter().any(|side| side.settings.variant.is_stream());
        let has_lossy = screen.bitmap.iter().any(|bitmap| bitmap.blocks.lossy > 0);
        let strip = 2 + u16::from(has_lossy);
        let accounts = lanes as u16 + 2;
        let mut left = height - 1 - density.height(0);
        let mut take = |rows: u16| {
            let rows = if rows <= left { rows } else { 0 };
            left -= rows;
            rows
        };
        let mut rows = Self::default();
        if screen.shows_accounts
            || canvas.focus == Some(Panel::Accounts) && density == Density::Compact
        {
            // The tallest table needs the rows of all headings but its own.
            rows.accounts = accounts;
            if take(accounts) == 0 {
                return Self { accounts: height - density.height(0), ..rows };
            }
            rows.summary = take(2);
            rows.strip = take(strip);
            rows.notes = take(3);
            rows.counters = take(3);
            rows.lanes = take(1 + lanes as u16);
            return rows;
        }
        let min = lanes
            .div_ceil(lanes::max_columns(width, has_stream))
            .max(lanes.min(LANES_IN_ONE_COLUMN));
        let is_summary_asked_for = canvas.focus == Some(Panel::Summary);
        rows.summary = take(if is_summary_asked_for { 3 } else { 0 });
        (rows.strip, rows.counters, rows.lanes) = (take(strip), take(3), take(1 + min as u16));
        let rest_of_summary = u16::from(!is_summary_asked_for);
        rows.summary += take(rest_of_summary);
        rows.notes = take(1) + take(1) + take(1);
        rows.summary += take(rest_of_summary);
        if rows.lanes == 0 {
            return rows;
        }
        rows.lanes += take((lanes.div_ceil(2).max(min) - min) as u16);
        rows.strip += take(1);
        rows.counters += take(3);
        rows.lanes += take(1 + lanes as u16 - rows.lanes);
        if canvas.is_presenting {
            rows.summary += take(rest_of_summary);
            return Self { counters: rows.counters + left - left % 3, ..rows };
        }
        rows.accounts = take(accounts);
        rows.summary += take(rest_of_summary);
        rows.counters += take(3);
        rows.log = take(density.height(3));
        if rows.log > 0 {
            rows.log += left;
        }
        rows
    }
}
