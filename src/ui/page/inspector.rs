//! One item: its line pointer, its tuple's header, and the reason for its verdict.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::heap::{LinePointer, PointerState, Tuple};
use crate::mvcc::Verdict;
use crate::text::shortened;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Density, draw_wrapped, theme};

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Item, area);
    let Some((item, pointer)) =
        view.focus().and_then(|item| Some((item, view.trace.pointer(item)?)))
    else {
        let inside = canvas.frame(area, "Item", "");
        return draw_wrapped(
            "This follows the scan. ↑ and ↓ select an item to stay on.",
            inside,
            canvas,
        );
    };
    let mut detail = pointer_text(pointer);
    match view.header_loads.iter().flatten().find(|load| load.0 == item) {
        Some((_, Some(wait))) => detail += &format!(" · waited {:.0} ns", wait.nanos),
        Some((_, None)) => detail += " · was cached",
        None => {}
    }
    let title = format!("Item ({},{item})", view.trace.block);
    if view.screen.selected.is_some() && canvas.framing.names_keys() {
        detail += if view.density == Density::Roomy { " · Esc lets go" } else { " · Esc closes" };
    }
    let inside = canvas.frame(area, &title, detail);
    let lines = match view.trace.tuple(item) {
        Some((tuple, verdict)) => describe(view, tuple, verdict),
        None => vec![Line::raw(format!("Item {item} {}.", without_tuple(pointer)))],
    };
    draw_wrapped(lines, inside, canvas);
}

pub fn pointer_text(pointer: LinePointer) -> String {
    match pointer.state() {
        PointerState::Normal => format!("{} bytes at {}", pointer.length(), pointer.offset()),
        state => state.name().into(),
    }
}

/// Completes "Item 7 …" for a pointer that gives no tuple.
pub fn without_tuple(pointer: LinePointer) -> String {
    match pointer.state() {
        PointerState::Unused => "is unused: a free slot with no tuple".into(),
        PointerState::Dead => {
            "is dead: its tuple is gone, but an index may still point here".into()
        }
        PointerState::Redirect => format!(
            "redirects index look-ups to item {}, a newer version of its row",
            pointer.offset()
        ),
        PointerState::Normal => "is damaged: no sound tuple lies where it points".into(),
    }
}

/// A tuple's header as three lines: its ids, its layout and its flags.
pub fn header_lines(tuple: Tuple) -> [Line<'static>; 3] {
    // A no-break space keeps each value on the line of its name.
    let fields = |fields: &[(&str, String)]| -> Line<'static> {
        let field = |(name, value): &(&str, String)| {
            [Span::styled(format!("{name}\u{a0}"), theme::MEMORY), format!("{value}  ").into()]
        };
        fields.iter().flat_map(field).collect()
    };
    let bits = tuple
        .null_bitmap()
        .map(Tuple::bits_text)
        .map_or("none".into(), |bits| shortened(&bits, 17));
    [
        fields(&[
            ("t_xmin", tuple.xmin().to_string()),
            ("t_xmax", tuple.xmax().to_string()),
            ("t_ctid", tuple.ctid().to_string()),
            ("t_field3", tuple.field3().to_string()),
        ]),
        fields(&[
            ("t_hoff", tuple.hoff().to_string()),
            ("columns", tuple.natts().to_string()),
            ("t_bits", bits),
        ]),
        fields(&[("flags", Vec::from_iter(tuple.flag_names()).join(" "))]),
    ]
}

fn describe(view: &View, tuple: Tuple, verdict: Verdict) -> Vec<Line<'static>> {
    let is_visible = verdict.visibility() != Some(false);
    let mut reason = format!("Why: {verdict}.");
    if view.trace.is_all_visible() && view.screen.bitmap.is_none() {
        reason += if is_visible {
            " The page is all-visible, so scans skip this test."
        } else {
            " Scans return it anyway: the page is all-visible."
        };
    }
    let reason = Line::styled(reason, theme::verdict_mark(verdict).style);
    header_lines(tuple).into_iter().chain([reason]).collect()
}
