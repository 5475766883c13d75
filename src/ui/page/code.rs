//! The pseudo-code of the current pass, with the line that is running.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::view::View;
use crate::scan::seq::Event;
use crate::ui::panel::draw;
use crate::ui::theme;

/// The longest line of code, and the marker before it.
pub const WIDTH: u16 = 30;

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let passes: Vec<_> = view.trace.passes().collect();
    let number = passes.iter().filter(|&&(start, _)| start <= view.step).count().max(1);
    let Some((_, pass)) = passes.get(number - 1) else {
        view.density.frame(area, buffer, "No pass ran", "");
        return;
    };
    let title = format!("Pass {number} of {}", passes.len());
    let inside = view.density.frame(area, buffer, &title, pass.title);
    let running = view.events.first().map(Event::op);
    let line = |&(op, code): &_| {
        if Some(op) == running {
            Line::styled(format!("▶ {code}"), theme::NOW)
        } else {
            Line::raw(format!("  {code}"))
        }
    };
    draw(pass.code.iter().map(line), inside, buffer);
}
