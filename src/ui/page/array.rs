//! `rs_vistuples`, as it is filled and then consumed.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::scan::seq::Event;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme, window};

const LABEL_WIDTH: usize = 10;

/// The columns that one slot takes, and the slots in a row.
fn shape(view: &View, width: u16) -> (usize, usize) {
    let cell = view.state.slots.len().to_string().len() + 1;
    (cell, (usize::from(width) - LABEL_WIDTH) / cell)
}

/// The rows that would show every slot.
pub fn rows(view: &View, width: u16) -> usize {
    view.state.slots.len().div_ceil(shape(view, width).1)
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (slots, filled) = (&view.state.slots, view.state.filled());
    let first_store = view.trace.find(stored_slot);
    let from_end = first_store == Some(slots.len() - 1);
    let detail = match view.state.fetched {
        Some(slot) => format!(
            "being consumed · rs_ntuples {} · rs_cindex {}",
            filled.len(),
            if view.screen.strategy.has_start_index { slot } else { slot - filled.start }
        ),
        None => {
            let side = if from_end { "end" } else { "start" };
            format!("the visible items, filled from the {side} · rs_ntuples {}", filled.len())
        }
    };
    let inside = canvas.panel(Panel::Array, area, "rs_vistuples", detail);

    let newest = if filled.is_empty() {
        first_store.unwrap_or(0)
    } else if from_end {
        filled.start
    } else {
        filled.end - 1
    };
    let (cell, per_row) = shape(view, inside.width);
    let shown = window(
        slots.len(),
        per_row * usize::from(inside.height),
        view.state.fetched.unwrap_or(newest),
    );
    let is_backward = view.screen.plan().is_backward;
    let entry = |slot: usize| {
        let is_current = view.state.fetched == Some(slot)
            || view.events.iter().any(|event| stored_slot(event) == Some(slot));
        let (text, style) = match slots[slot] {
            None => ("·".into(), theme::FAINT),
            Some(item) if is_current => (format!("▸{item}"), theme::NOW),
            Some(item)
                if view.state.fetched.is_some_and(|fetched| (slot < fetched) != is_backward) =>
            {
                (item.to_string(), theme::FAINT)
            }
            Some(item) => (item.to_string(), theme::DONE),
        };
        Span::styled(format!("{text:>cell$}"), style)
    };
    let row = |start: usize| {
        let label = Span::styled(format!("slot {start:<5}"), theme::FAINT);
        Line::from_iter([label].into_iter().chain((start..shown.end).take(per_row).map(entry)))
    };
    for (position, slot) in shown.clone().enumerate() {
        if let Some(item) = slots[slot] {
            let place = [LABEL_WIDTH + position % per_row * cell, position / per_row, cell];
            canvas.target_within(inside, place, Target::Item(item));
        }
    }
    draw(shown.clone().step_by(per_row).map(row), inside, canvas);
}

fn stored_slot(event: &Event) -> Option<usize> {
    match *event {
        Event::Store { slot, .. } => Some(slot),
        _ => None,
    }
}
