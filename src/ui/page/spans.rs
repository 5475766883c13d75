//! What is drawn between the panels: the line from pointer to tuple to slot, and the two distances.

use itertools::iproduct;
use ratatui::prelude::{Rect, Style};

use super::picture::Picture;
use super::pointers::PointerPlaces;
use super::view::View;
use crate::bench::cache::LINE_BYTES;
use crate::scan::seq::{Aim, Prefetch};
use crate::text::counted;
use crate::ui::widgets::{Canvas, theme};

/// Draws a heavy line down from column `from` at the top of `area` to column `to` at its bottom.
/// It passes behind any text. The arrow is at the bottom, or at the top if the line `leads_up`.
pub fn render_line(area: Rect, [from, to]: [u16; 2], leads_up: bool, canvas: &mut Canvas) {
    let Some(last) = area.bottom().checked_sub(1).filter(|_| !area.is_empty()) else { return };
    let mut put = |x: u16, y: u16, glyph: &str| {
        let beside = x.saturating_sub(1)..(x + 2).min(canvas.area.right());
        let is_text = |x| canvas[(x, y)].symbol().starts_with(|c: char| c.is_ascii_graphic());
        if !beside.into_iter().any(is_text) {
            canvas[(x, y)].set_symbol(glyph).set_style(theme::NOW);
        }
    };
    (area.y..last).for_each(|y| put(from, y, if leads_up && y == area.y { "▲" } else { "┃" }));
    (from.min(to)..from.max(to)).for_each(|x| put(x, last, "━"));
    let [start, end] = if from < to { ["┗", "┓"] } else { ["┛", "┏"] };
    put(from, last, start);
    put(
        to,
        last,
        if !leads_up {
            "▼"
        } else if from == to {
            "┃"
        } else {
            end
        },
    );
}

/// Draws an arrow from column `from` to column `to`, with the longest label that fits: inside it
/// or beyond its far end, or else behind it. The last label is for when no other fits anywhere.
fn render_span(
    area: Rect,
    [from, to]: [u16; 2],
    labels: &[String; 3],
    style: Style,
    canvas: &mut Canvas,
) {
    let (first, last) = (from.min(to), from.max(to));
    let arrow = match usize::from(last - first) {
        0 => "│".into(),
        length if from < to => format!("└{}▷", "─".repeat(length - 1)),
        length => format!("◁{}┘", "─".repeat(length - 1)),
    };
    canvas.set_string(first, area.y, arrow, style);
    let place = |side: usize, label: &String| {
        let width = label.len() as u16 + 2;
        let inside = (last - first > width + 1).then(|| first + (last - first - width).div_ceil(2));
        let after = Some(last + 1).filter(|x| x + width <= area.right() + 1);
        let before = first.checked_sub(width).filter(|x| x + 1 >= area.x);
        let [beyond, behind] = if from <= to { [after, before] } else { [before, after] };
        Some(([inside.or(beyond), behind][side]?, format!(" {label} ")))
    };
    let mut choices = labels.chunks(2).flat_map(|labels| iproduct!(0..2, labels));
    if let Some((x, label)) = choices.find_map(|(side, label)| place(side, label)) {
        canvas.set_string(x, area.y, label, style.patch(theme::BOLD));
    }
}

/// The span from the current pointer to what the latest prefetch instruction named.
pub fn render_prefetch(
    view: &View,
    pointers: &PointerPlaces,
    picture: &Picture,
    area: Rect,
    canvas: &mut Canvas,
) {
    let from = view.focus().and_then(|item| pointers.column_of(item));
    let (Some(from), Some(Prefetch { aim, address, .. })) = (from, view.latest_prefetch()) else {
        return;
    };
    let (to, distance) = match aim {
        Aim::Pointer { item, items_ahead } | Aim::Tuple { item, items_ahead } => {
            (pointers.column_toward(item), counted(items_ahead.into(), "item"))
        }
        Aim::LaterPage => {
            let pages = address / view.trace.geometry.page_size();
            let pages =
                pages.max(view.screen.server().map_or(view.screen.plan().pages_ahead(), |_| 0));
            (picture.column_of(address).unwrap_or(area.right() - 1), counted(pages as u64, "page"))
        }
    };
    let labels = ["the scan's own code prefetches", "the scan prefetches", "prefetch"]
        .map(|words| format!("{words} {distance} ahead"));
    render_span(area, [from, to], &labels, theme::PREFETCH, canvas);
}

/// The span of the lines that the CPU has fetched ahead of the scan by itself.
pub fn render_lead(view: &View, picture: &Picture, area: Rect, canvas: &mut Canvas) {
    let Some(lead) = view.lead().filter(|lead| lead.lines() > 0) else { return };
    let from = picture.column_of(lead.from * LINE_BYTES);
    let Some((from, to)) = from.zip(picture.columns_of(lead.to * LINE_BYTES)) else { return };
    let to = if lead.is_rising { to.end - 1 } else { to.start };
    let labels = [
        ("the CPU guesses, and fetches", "cache line"),
        ("the CPU fetches", "line"),
        ("the CPU is", "line"),
    ]
    .map(|(words, unit)| format!("{words} {} ahead", counted(lead.lines() as u64, unit)));
    render_span(area, [from, to], &labels, theme::DONE, canvas);
}
