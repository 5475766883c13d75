//! The two shared counters and the true lead: now, and over the recent past.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Sparkline, Widget};

use super::history::LABEL_WIDTH;
use super::view::View;
use crate::trace::timeline::RunState;
use crate::ui::panel::draw;
use crate::ui::theme;

struct Counter {
    name: &'static str,
    meaning: &'static str,
    style: Style,
    value: fn(&RunState) -> i64,
    /// Whether it has no value at eic 0, where there is no prefetch iterator.
    needs_prefetcher: bool,
}

const COUNTERS: [Counter; 3] = [
    Counter {
        name: "prefetch_target",
        meaning: "wanted",
        style: theme::FAINT,
        value: |state| state.prefetch_target.into(),
        needs_prefetcher: false,
    },
    Counter {
        name: "prefetch_pages",
        meaning: "believed",
        style: theme::MEMORY,
        value: |state| state.prefetch_pages.into(),
        needs_prefetcher: false,
    },
    Counter {
        name: "true lead",
        meaning: "real",
        style: theme::PREFETCH,
        value: RunState::lead,
        needs_prefetcher: true,
    },
];

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let eic = view.screen.settings.eic;
    let detail = format!("the gap between the iterators, and its history from 0 to {eic}");
    let inside = view.density.frame(area, buffer, "Counters", detail);
    let rows: [Rect; 3] = Layout::vertical([Fill(1); 3]).areas(inside);
    for (counter, row) in COUNTERS.iter().zip(rows) {
        let [label, chart] = Layout::horizontal([Length(LABEL_WIDTH), Fill(1)]).areas(row);
        let has_value = eic > 0 || !counter.needs_prefetcher;
        let value = if has_value { (counter.value)(&view.state).to_string() } else { "n/a".into() };
        let text = [
            Span::raw(format!("{:<16}", counter.name)),
            Span::raw(format!("{:<9}", counter.meaning)),
            Span::styled(format!("{value:>4}"), theme::STRONG),
        ];
        draw([Line::from_iter(text)], Rect { y: label.bottom() - 1, height: 1, ..label }, buffer);
        if !has_value {
            draw(
                [Line::styled("nothing is prefetched at eic 0", theme::FAINT)],
                Rect { y: chart.bottom() - 1, height: 1, ..chart },
                buffer,
            );
            continue;
        }
        let values =
            view.history.latest(chart.width).iter().map(|slice| (counter.value)(&slice.state));
        // A full bar stops an eighth short, which keeps it apart from the chart above.
        let eighths = u64::from(chart.height) * 8;
        let height = |value: i64| {
            (value.clamp(0, eic.into()) as u64 * (eighths - 1)).div_ceil(eic.max(1).into())
        };
        Sparkline::default()
            .data(values.clone().map(height))
            .max(eighths)
            .style(counter.style)
            .render(chart, buffer);
        for (x, _) in (chart.x..).zip(values).filter(|&(_, value)| value < 0) {
            buffer[(x, chart.bottom() - 1)].set_char('-').set_style(counter.style);
        }
    }
}
