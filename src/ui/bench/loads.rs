//! A histogram for each strategy of how long its first loads of tuple headers take.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::BenchScreen;
use crate::bench::latency::{DISTURBANCE, Level};
use crate::bench::seq::tables::load_table;
use crate::ui::widgets::theme::{self, level_mark};
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped};

pub fn render(screen: &BenchScreen, area: Rect, canvas: &mut Canvas) {
    let inside = canvas.frame(area, "Header loads", "measured, in a run of their own");
    let scale = screen.benchmark.results.as_ref().and_then(|results| results.scale.as_ref());
    let (scale, loads) = match (scale, screen.site()) {
        (Some(Err(reason)), _) => return draw_wrapped(format!("n/a: {reason}."), inside, canvas),
        (Some(Ok(scale)), Some(site)) if !site.loads.is_empty() => (scale, &site.loads),
        _ => {
            let default = "These are timed after the last round.".into();
            return draw_wrapped(screen.benchmark.failure().unwrap_or(default), inside, canvas);
        }
    };
    let loads: Vec<_> = screen.plans.iter().copied().zip(loads.iter().copied()).collect();
    let (header, rows) = load_table(&loads, inside.width.into());
    let header = Line::styled(header, theme::STRONG);
    let rows = rows.into_iter().map(|(text, cells)| {
        let part = |level: Level| {
            let mark = level_mark(level);
            Span::styled(mark.glyph.repeat(cells[level as usize]), mark.style)
        };
        [Span::raw(text)].into_iter().chain(Level::ALL.map(part)).collect()
    });
    let key =
        theme::keyed("share of loads".into(), &Level::ALL.map(level_mark)[1..]).right_aligned();
    // A large screen has a panel for this.
    let disturbance = if canvas.density == Density::Compact { DISTURBANCE } else { "" };
    let [top, notes] = Layout::vertical([Length(loads.len() as u16 + 2), Fill(1)]).areas(inside);
    draw([header].into_iter().chain(rows).chain([key]), top, canvas);
    draw_wrapped(
        Line::styled(format!("Calibration: {}. {disturbance}", scale.text()), theme::FAINT),
        notes,
        canvas,
    );
}
