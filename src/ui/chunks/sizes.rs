//! The size of each claim so far, in their order: a plateau, and then the ramp-down's stairs.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Sparkline, Widget};

use crate::scan::seq::parallel::Claimer;
use crate::text::grouped;
use crate::trace::chunks::ChunkLog;
use crate::ui::panel::{Density, draw};
use crate::ui::theme;

pub fn render(log: &ChunkLog, step: usize, density: Density, area: Rect, buffer: &mut Buffer) {
    let detail = format!(
        "claim by claim · phs_nallocated {} of {} blocks",
        grouped(log.allocated(step)),
        grouped(log.pages as u64)
    );
    let inside = density.frame(area, buffer, "Chunk size", detail);
    let [axis, chart] = Layout::horizontal([Length(6), Fill(1)]).areas(inside);
    let largest = Claimer::first_size(log.pages);
    let tick = |row: u16| match row {
        0 => format!("{:>5}┤", grouped(largest)),
        _ if row + 1 == axis.height => "    0┤".into(),
        _ => "     │".into(),
    };
    draw((0..axis.height).map(|row| Line::styled(tick(row), theme::FAINT)), axis, buffer);

    // While the run is live, the claims to come are not known yet.
    let total = log.claims().len().max(log.pages.div_ceil(largest as usize)).max(1);
    let width = usize::from(chart.width);
    let eighths = u64::from(chart.height) * 8;
    let claims = (0..width).map(|column| column * total / width).take_while(|&claim| claim < step);
    let heights = claims.map(|claim| (log.claims()[claim].event.size * eighths).div_ceil(largest));
    Sparkline::default().data(heights).max(eighths).style(theme::MEMORY).render(chart, buffer);
}
