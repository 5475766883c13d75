//! `rs_vistuples`, as a gauge that fills and then drains, with the items at its moving edge.

use std::ops::Range;

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, mark};
use crate::ui::widgets::{Canvas, Columns, Target, draw, window};

const FILLED: Mark = mark("▊", theme::PLAIN, "waits for the query");
const EMPTY: Mark = mark("▁", theme::FAINT, "empty");

/// The most items that are named at the gauge's moving edge.
const MAX_SHOWN: usize = 13;
/// From this width on, plain words follow `rs_cindex` and `rs_ntuples`.
const WORDY: usize = 100;

/// The column of a slot, in the gauge of the panel at `area`.
pub fn column_of(view: &View, slot: usize, area: Rect) -> u16 {
    let main = Columns::of(area).main;
    main.x + (slot * usize::from(main.width) / view.state.slots.len()) as u16
}

/// The slots whose items the query has yet to take.
pub fn waiting(view: &View) -> Range<usize> {
    let filled = view.state.filled();
    match view.state.fetched {
        None => filled,
        Some(slot) if view.screen.plan().is_backward => filled.start..slot,
        Some(slot) => slot + 1..filled.end,
    }
}

/// Draws the gauge, and in the last row of a taller `area` the items at its edge.
pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Array, area);
    let Columns { gutter, main } = Columns::of(area);
    let words = [Line::styled("rs_vistuples", theme::STRONG), Line::raw("visible rows")];
    draw(words, gutter, canvas);
    let waiting = waiting(view);
    let [first, last] =
        [waiting.start, waiting.end.saturating_sub(1)].map(|it| column_of(view, it, area));
    let gauge = Rect { height: (main.height - 1).max(1), ..main };
    for position in gauge.positions() {
        let is_filled = !waiting.is_empty() && (first..=last).contains(&position.x);
        if is_filled || position.y + 1 == gauge.bottom() {
            let mark = if is_filled { FILLED } else { EMPTY };
            canvas[position].set_symbol(mark.glyph).set_style(mark.style);
        }
    }
    if main.height > 1 {
        render_edge(view, Rect { y: gauge.bottom(), height: 1, ..main }, canvas);
    }
}

fn render_edge(view: &View, area: Rect, canvas: &mut Canvas) {
    let (slots, filled, width) = (&view.state.slots, view.state.filled(), usize::from(area.width));
    let ([index_words, count_words], count) =
        (if width >= WORDY { [" (being read)", " (rows listed)"] } else { [""; 2] }, filled.len());
    let counts = match view.state.fetched {
        Some(slot) => format!(
            "rs_cindex {}{index_words} · rs_ntuples {count}{count_words}",
            if view.screen.strategy.has_start_index { slot } else { slot - filled.start },
        ),
        None => format!("rs_ntuples {count}{count_words} of {} slots", slots.len()),
    };
    let counts = Line::from(Span::styled(counts, theme::FAINT)).right_aligned();
    let room = width - counts.width() - 2;
    draw([counts], area, canvas);

    let newest = view.trace.last_stored(view.step);
    let Some(edge) = view.state.fetched.or(newest).filter(|slot| filled.contains(slot)) else {
        return draw([Line::styled("empty so far", theme::FAINT)], area, canvas);
    };
    let verb = if view.state.fetched.is_some() { "went out" } else { "came in" };
    let cell = slots.len().to_string().len() + 1;
    let shown =
        window(filled.len(), ((room - verb.len() - 3) / cell).min(MAX_SHOWN), edge - filled.start);
    let mut line = Line::default();
    let (mut targets, mut edge_offset) = (Vec::new(), 0);
    for slot in shown.map(|position| filled.start + position) {
        let item = slots[slot].unwrap_or_default();
        targets.push((line.width(), item));
        if slot == edge {
            edge_offset = line.width();
        }
        line.push_span(match slot {
            _ if slot == edge => {
                Span::styled(format!(" {item} {verb} "), theme::NOW.patch(theme::SOLID))
            }
            _ if waiting(view).contains(&slot) => Span::raw(item.to_string()),
            _ => Span::styled(item.to_string(), theme::FAINT),
        });
        line.push_span(" ");
    }
    let x = (edge * width / slots.len())
        .saturating_sub(edge_offset)
        .min(room.saturating_sub(line.width()));
    for (offset, item) in targets {
        canvas.target_within(area, [x + offset, 0, cell], Target::Item(item));
    }
    canvas.set_line(area.x + x as u16, area.y, &line, (room - x) as u16);
}
