//! One strategy's column: where in the page it has read, and what it has done so far.

use std::fmt::Display;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use crate::bench::seq::tables::plan_name;
use crate::scan::seq::Event;
use crate::text::{counted, shortened};
use crate::timeline::page_state::{ItemState, LineState};
use crate::ui::Panel;
use crate::ui::page::{View, code, plot, sentence};
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped, theme};

pub fn render(view: &View, is_selected: bool, area: Rect, canvas: &mut Canvas) {
    let plan = view.screen.plan();
    let name = format!("{}{}", if is_selected { "▶ " } else { "" }, plan_name(plan));
    let title = shortened(&name, usize::from(area.width) - 3);
    let inside = canvas.panel(Panel::Lanes, area, &title, "");
    let is_roomy = view.density == Density::Roomy;
    let details = if is_roomy { 18 } else { 4 };
    let [plotted, below] = Layout::vertical([Fill(1), Length(details)]).areas(inside);
    plot::render_alone(view, plotted, canvas);

    let width = usize::from(inside.width).min(32);
    let figure = |name: &str, value: &dyn Display| {
        let room = width.saturating_sub(name.len());
        Line::from_iter([
            Span::styled(name.to_owned(), theme::FAINT),
            format!("{value:>room$}").into(),
        ])
    };
    let state = &view.state;
    let pass = match code::current(view) {
        _ if view.is_at_end() => {
            Line::styled(format!("done in {}", counted(view.step as u64, "step")), theme::DONE)
        }
        Some((number, count, pass)) => Line::raw(format!("{number}/{count} {}", pass.title)),
        None => Line::default(),
    };
    let is_judged = |item: &&ItemState| matches!(item, ItemState::Visible | ItemState::Invisible);
    let figures = [
        pass,
        figure("judged", &state.items.iter().filter(is_judged).count()),
        figure("prefetches", &state.prefetches.len()),
        figure("rows", &view.rows().map_or("n/a".into(), |rows| rows.to_string())),
    ];
    if !is_roomy {
        return draw(figures, below, canvas);
    }
    let new = state.prefetches.iter().filter(|issued| issued.found == LineState::Untouched).count();
    let [pass, judged, prefetches, rows] = figures;
    let distance = plan.distance_text().unwrap_or("no prefetch".into());
    let [upper, middle, lower] = Layout::vertical([Length(7), Length(7), Fill(1)]).areas(below);
    let distance = Line::styled(distance, theme::PREFETCH);
    draw(
        [Line::default(), judged, rows, prefetches, figure("  of new lines", &new), distance],
        upper,
        canvas,
    );
    draw([pass].into_iter().chain(code::lines(view)), middle, canvas);
    if !matches!(view.events, [] | [Event::Begin(_)]) {
        draw_wrapped(sentence::happening(view), lower, canvas);
    }
}
