//! The pseudo-code of the current pass, with the line that is running.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect};

use super::view::View;
use crate::scan::seq::{Event, Pass};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};

/// The columns for the longest line of code, with the marker before it.
const WIDTH: u16 = 30;

/// The pass at this step, with its number from 1 and how many there are.
pub fn current(view: &View) -> Option<(usize, usize, &'static Pass)> {
    let passes: Vec<_> = view.trace.passes().collect();
    let number = passes.iter().filter(|&&(start, _)| start <= view.step).count().max(1);
    Some((number, passes.len(), passes.get(number - 1)?.1))
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Code, area);
    let inside = match current(view) {
        Some((number, count, pass)) => {
            canvas.frame(area, &format!("Pass {number} of {count}"), pass.title)
        }
        None => canvas.frame(area, "No pass ran", ""),
    };
    let [code, purpose] = Layout::horizontal([Length(WIDTH), Fill(1)]).spacing(2).areas(inside);
    draw(lines(view), code, canvas);
    draw_wrapped(current(view).map_or("", |(.., pass)| pass.purpose), purpose, canvas);
}

fn lines(view: &View) -> Vec<Line<'static>> {
    let running = view.events.first().map(Event::op);
    let line = |&(op, code): &_| {
        if Some(op) == running {
            Line::styled(format!("▶ {code}"), theme::NOW)
        } else {
            Line::raw(format!("  {code}"))
        }
    };
    current(view).into_iter().flat_map(|(.., pass)| pass.code).map(line).collect()
}
