//! What the workers believe, beside the true lead: now, and over the recent past.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span, Style};
use ratatui::widgets::{Sparkline, Widget};

use super::view::View;
use crate::timeline::run_state::{Lane, RunState};
use crate::ui::widgets::{Canvas, draw, theme};

/// The columns before a chart on a wide side. The lanes use the same.
pub const LABEL_WIDTH: u16 = 30;
const NARROW_LABEL_WIDTH: u16 = 20;

/// A name, a word on its meaning, a colour and a value.
type Counter = (&'static str, &'static str, Style, fn(&RunState) -> i64);

const LEAD: Counter = ("true lead", "real", theme::PREFETCH, RunState::lead);
const OF_ITERATORS: [Counter; 3] = [
    ("prefetch_target", "wanted", theme::FAINT, |state| state.prefetch_target.into()),
    ("prefetch_pages", "believed", theme::MEMORY, |state| state.prefetch_pages.into()),
    LEAD,
];
const OF_STREAMS: [Counter; 3] = [
    ("all distances", "wanted", theme::FAINT, |state| total(state, |lane| lane.distance)),
    ("reads in flight", "in all", theme::MEMORY, |state| total(state, |lane| lane.in_flight)),
    LEAD,
];

fn total(state: &RunState, figure: fn(&Lane) -> u16) -> i64 {
    state.lanes.iter().map(|lane| i64::from(figure(lane))).sum()
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (eic, is_stream) = (view.side.settings.eic, view.state.is_stream);
    let rows: [Rect; 3] = Layout::vertical([Fill(1); 3]).areas(area);
    let counters = if is_stream { OF_STREAMS } else { OF_ITERATORS };
    for ((name, meaning, style, value), row) in counters.into_iter().zip(rows) {
        let label_width = if view.is_wide { LABEL_WIDTH } else { NARROW_LABEL_WIDTH };
        let [label, chart] = Layout::horizontal([Length(label_width), Fill(1)]).areas(row);
        let bottom = |area: Rect| Rect { y: area.bottom() - 1, height: 1, ..area };
        let has_value = eic > 0 || is_stream || name != LEAD.0;
        let words = if view.is_wide { format!("{name:<16}{meaning}") } else { name.into() };
        let figure = if has_value { value(&view.state).to_string() } else { "n/a".into() };
        let figure = format!("{figure:>0$}", usize::from(label_width) - 1 - words.len());
        draw(
            [Line::from_iter([Span::raw(words), Span::styled(figure, theme::STRONG)])],
            bottom(label),
            canvas,
        );
        if !has_value {
            draw([Line::styled("no prefetcher", theme::FAINT)], bottom(chart), canvas);
            continue;
        }
        let values = Vec::from_iter(
            view.history.latest(chart.width).iter().map(|slice| value(&slice.state)),
        );
        // A stream's figures have no common limit, so each chart reaches its own highest in view.
        let max = if is_stream { values.iter().copied().max().unwrap_or(0) } else { eic.into() };
        let [_, chart] = Layout::horizontal([Fill(1), Length(values.len() as u16)]).areas(chart);
        render_chart(&values, max.max(1), style, chart, canvas);
    }
}

fn render_chart(values: &[i64], max: i64, style: Style, area: Rect, canvas: &mut Canvas) {
    // A full bar stops an eighth short, which keeps it apart from the chart above.
    let eighths = u64::from(area.height) * 8;
    let height = |value: &i64| (*value.clamp(&0, &max) as u64 * (eighths - 1)).div_ceil(max as u64);
    Sparkline::default()
        .data(values.iter().map(height))
        .max(eighths)
        .style(style)
        .render(area, canvas);
    for (x, _) in (area.x..).zip(values).filter(|&(_, &value)| value < 0) {
        canvas[(x, area.bottom() - 1)].set_char('-').set_style(style);
    }
}
