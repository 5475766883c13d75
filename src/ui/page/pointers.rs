//! The line pointers, grouped by cache line, and what the scan has made of each.

use ratatui::prelude::{Line, Rect, Span};

use super::latency;
use super::view::View;
use crate::heap::{ItemNumber, LinePointer, Page};
use crate::scan::seq::{Aim, Event, Prefetch};
use crate::survey::changes::PageChanges;
use crate::timeline::page_state::ItemState;
use crate::ui::Panel;
use crate::ui::widgets::changes::{legend_with, mark_of};
use crate::ui::widgets::theme::{
    self, CURRENT, DEAD, INVISIBLE, Mark, PREFETCHED, REDIRECT, UNKNOWN, UNUSED, VISIBLE,
    level_mark, mark,
};
use crate::ui::widgets::{Canvas, Density, Target, draw, window};

/// The page header takes the room of this many pointers in the first cache line.
const HEADER_CELLS: usize = Page::HEADER_SIZE / LinePointer::SIZE;
const LABEL_WIDTH: usize = 4;

const UNREAD: Mark = mark("·", theme::FAINT, "unread");
const SEEN: Mark = mark("○", theme::MEMORY, "read");

fn per_line(view: &View) -> usize {
    view.state.cache_line / LinePointer::SIZE
}

/// The columns that one pointer takes, and the pointers in a row.
fn shape(view: &View, width: u16) -> (usize, usize) {
    // The gap after a row's last pointer may be cut off.
    let cell = if view.density == Density::Roomy { 2 } else { 1 };
    (
        cell,
        ((usize::from(width) + cell - 1 - LABEL_WIDTH) / (per_line(view) * cell + 1)).max(1)
            * per_line(view),
    )
}

/// The rows needed inside the frame, with the legend's.
pub fn rows(view: &View, width: u16) -> usize {
    (HEADER_CELLS + view.trace.lines()).div_ceil(shape(view, width).1) + 1
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let inside = view.density.inside(area);
    let (cell_width, per_row) = shape(view, inside.width);
    let total = rows(view, inside.width) - 1;
    let focus = view.focus().map_or(0, |item| (HEADER_CELLS + item.index()) / per_row);
    let shown = window(total, usize::from(inside.height - 1), focus);
    let scrolled = if shown.len() < total {
        format!(" · {}-{}/{total}", shown.start + 1, shown.end)
    } else {
        String::new()
    };
    let detail = format!("{} in all, {} to a cache line · ", view.trace.lines(), per_line(view));
    let detail =
        Line::from_iter([detail.into(), theme::checksum(&view.trace.checksum), scrolled.into()]);
    canvas.panel(Panel::Pointers, area, "Line pointers", detail);

    let item_in = |cell: usize| ItemNumber((cell + 1).saturating_sub(HEADER_CELLS) as u16);
    let row = |row: usize| {
        let first = item_in(row * per_row).0.max(1);
        let mut line = Line::from(Span::styled(format!("{first:>LABEL_WIDTH$}"), theme::FAINT));
        for cell in row * per_row..(row + 1) * per_row {
            if cell.is_multiple_of(per_line(view)) {
                line.push_span(" ");
            }
            line.push_span(glyph(view, item_in(cell)));
            line.push_span(" ".repeat(cell_width - 1));
        }
        line
    };
    let unknown = view.trace.has_unknown_verdicts().then_some(UNKNOWN);
    let default = [UNREAD, SEEN, VISIBLE, INVISIBLE].into_iter().chain(unknown);
    let default = Vec::from_iter(default.chain([REDIRECT, DEAD, UNUSED]));
    let key =
        latency::legend(view, "measured first load of its tuple").unwrap_or_else(|| {
            match view.step {
                0 => legend_with(view.screen.changes(), &default, inside.width),
                _ => legend_with(&PageChanges::default(), &default, inside.width),
            }
        });
    for (y, row) in shown.clone().enumerate() {
        for cell in 0..per_row {
            let item = item_in(row * per_row + cell);
            let x = LABEL_WIDTH + 1 + cell / per_line(view) + cell * cell_width;
            if view.trace.pointer(item).is_some() {
                canvas.target_within(inside, [x, y, cell_width], Target::Item(item));
            }
        }
    }
    draw(shown.map(row).chain([key]), inside, canvas);
}

fn glyph(view: &View, item: ItemNumber) -> Span<'static> {
    let span = if is_prefetch_target(view, item) {
        PREFETCHED.span()
    } else if let Some(change) = view.screen.changes().of(item).filter(|_| view.step == 0) {
        mark_of(change).span()
    } else if let Some(pointer) = view.trace.pointer(item) {
        let state = view.state.items[item.index()];
        let mark = theme::pointer_mark(pointer.state()).unwrap_or(match state {
            ItemState::Unread => UNREAD,
            ItemState::Seen => SEEN,
            _ if view.trace.tuple(item).is_some_and(|(_, verdict)| verdict.is_assumed())
                && !view.trace.is_all_visible() =>
            {
                UNKNOWN
            }
            ItemState::Visible => VISIBLE,
            ItemState::Invisible => INVISIBLE,
        });
        if is_current(view, item) {
            CURRENT.span()
        } else if let Some((_, level)) = latency::of(view, item) {
            level_mark(level).span()
        } else if state == ItemState::Unread {
            mark.span().style(theme::FAINT)
        } else {
            mark.span()
        }
    } else {
        Span::raw(" ")
    };
    if view.screen.selected == Some(item) { span.style(theme::SELECTED) } else { span }
}

fn is_current(view: &View, item: ItemNumber) -> bool {
    let is_worked_on = |events: &[Event]| events.iter().any(|event| event.item() == Some(item));
    // A prefetch works on no item, so the cursor stays where it was.
    let is_prefetching = matches!(view.events, [Event::Prefetch(_), ..]);
    !view.is_at_end() && is_worked_on(view.trace.step(view.step - usize::from(is_prefetching)))
}

/// Whether an item is marked as prefetched. The mark lasts a round of the loop, against flicker.
fn is_prefetch_target(view: &View, item: ItemNumber) -> bool {
    let recent = (view.step.saturating_sub(2)..=view.step).rev().map(|step| view.trace.step(step));
    let latest =
        recent.flatten().take_while(|event| !matches!(event, Event::Begin(_))).find_map(|event| {
            match event {
                Event::Prefetch(Prefetch {
                    aim: Aim::Pointer { item, .. } | Aim::Tuple { item, .. },
                    ..
                }) => Some(*item),
                _ => None,
            }
        });
    latest == Some(item) && !is_current(view, item)
}
