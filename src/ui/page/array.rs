//! `rs_vistuples`, as a gauge that fills and then drains, with the items at its moving edge.

use std::collections::HashSet;

use itertools::chain;
use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, mark};
use crate::ui::widgets::{Canvas, Columns, Target, draw};

const FILLED: Mark = mark("▊", theme::PLAIN, "waits for the query");
const EMPTY: Mark = mark("▁", theme::FAINT, "empty");

/// The most items that are named on each side of the gauge's moving edge.
const NEIGHBOURS: usize = 6;
const FEW_ITEMS: usize = 12;
/// From this width on, plain words follow `rs_cindex` and `rs_ntuples`.
const WORDY: usize = 100;

/// The column of a slot, in the gauge of the panel at `area`.
pub fn column_of(view: &View, slot: usize, area: Rect) -> u16 {
    let main = Columns::of(area).main;
    main.x + (slot * usize::from(main.width) / view.state.slots.len()) as u16
}

/// Draws the gauge, and in the last row of a taller `area` the items at its edge.
pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Array, area);
    let Columns { gutter, main } = Columns::of(area);
    let words = [Line::styled("rs_vistuples", theme::STRONG), Line::raw("visible items")];
    draw(words, gutter, canvas);
    // On a wide gauge a slot reaches as far as the next one's column, if that waits too.
    let columns = |slot: usize| {
        let has_next = slot + 1 < view.state.slots.len() && view.state.is_waiting(slot + 1);
        column_of(view, slot, area)..=column_of(view, slot + usize::from(has_next), area)
    };
    let filled = HashSet::<_>::from_iter(view.state.waiting().flat_map(columns));
    let gauge = Rect { height: (main.height - 1).max(1), ..main };
    for position in gauge.positions() {
        let is_filled = filled.contains(&position.x);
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
    let ([index_words, count_words], count) = (
        if width >= WORDY { [" (being read)", " (rows listed)"] } else { [""; 2] },
        slots.iter().flatten().count(),
    );
    let counts = match view.state.fetched {
        // A server's own fields are not read.
        _ if view.screen.server().is_some() => {
            format!("{count} listed, {} taken", count - view.state.waiting().count())
        }
        Some(slot) => format!(
            "rs_cindex {}{index_words} · rs_ntuples {count}{count_words}",
            if view.screen.strategy.has_start_index { slot } else { slot - filled.start },
        ),
        None if view.trace.lines() <= FEW_ITEMS && width < WORDY => format!("rs_ntuples {count}"),
        None => format!("rs_ntuples {count}{count_words} of {} slots", slots.len()),
    };
    let counts = Line::from(Span::styled(counts, theme::FAINT));
    let newest = view.trace.last_stored(view.step);
    let Some(edge) = view.state.fetched.or(newest).filter(|slot| filled.contains(slot)) else {
        draw([counts.right_aligned()], area, canvas);
        return draw([Line::styled("empty so far", theme::FAINT)], area, canvas);
    };

    // The counts take the far side, so that the item at the edge can stand under its slot.
    let (column, taken) = (edge * width / slots.len(), counts.width() + 2);
    let room = if column < width / 2 { 0..width - taken } else { taken..width };
    draw([if room.start == 0 { counts.right_aligned() } else { counts }], area, canvas);
    let item = |slot: usize| slots[slot].unwrap_or_default();
    let verb = if view.state.fetched.is_some() { "went out" } else { "came in" };
    let label = format!(" {} {verb} ", item(edge));
    let is_short = view.trace.lines() <= FEW_ITEMS;
    let cell = if is_short { view.trace.lines() } else { slots.len() }.to_string().len() + 1;
    // A short array is listed whole, even if that takes its edge out from under its slot.
    let (lead, neighbours) =
        if is_short { (edge - filled.start, FEW_ITEMS) } else { (0, NEIGHBOURS) };
    let trail = if is_short { filled.end - edge - 1 } else { 0 };
    let latest = (room.end - label.len()).saturating_sub(trail * cell).max(room.start);
    let start = column.saturating_sub(label.len() / 2).max(room.start + lead * cell).min(latest);
    let end = start + label.len();
    let before = (filled.start..edge).rev().take(((start - room.start) / cell).min(neighbours));
    let after = (edge + 1..filled.end).take(((room.end - end) / cell).min(neighbours));
    let places = chain!(
        before.zip(1..).map(|(slot, away)| (slot, start - away * cell)),
        after.zip(0..).map(|(slot, away)| (slot, end + 1 + away * cell)),
        [(edge, start)],
    );
    for (slot, x) in places.filter(|&(slot, _)| slots[slot].is_some()) {
        let number = format!("{:>1$}", item(slot).0, cell - 1);
        let (text, style) = match slot {
            _ if slot == edge => (&label, theme::NOW.patch(theme::SOLID)),
            _ if view.state.is_waiting(slot) => (&number, theme::PLAIN),
            _ => (&number, theme::FAINT),
        };
        canvas.set_string(area.x + x as u16, area.y, text, style);
        canvas.target_within(area, [x, 0, text.len()], Target::Item(item(slot)));
    }
}
