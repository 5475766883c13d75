//! The index's entries in key order, beside the bitmap's bits in block order.
//!
//! Only the blocks around the one in view are drawn, with the entries that point into them.

use std::cmp::Ordering;

use itertools::Itertools;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Margin, Rect, Span};

use super::view::View;
use crate::heap::value::Value;
use crate::heap::{ItemNumber, Page, PointerState, Tid};
use crate::scan::ScanContext;
use crate::scan::bitmap::BuiltBitmap;
use crate::text::{grouped, shortened};
use crate::ui::Panel;
use crate::ui::widgets::values::brief;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme, window};

pub const FEWEST_ROWS: u16 = 6;
pub const ROWS: u16 = 11;
const KEY_WIDTH: usize = 12;
const ARROW: &str = "  by block ─▶  ";

/// An index entry: its key as a value and as text, and the address that it holds.
struct Entry {
    key: Option<Value>,
    text: String,
    tid: Tid,
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let area = area.inner(Margin::new(1, 0));
    let Some((bitmap, built)) = view.bitmap.and_then(|it| Some((it, it.built.as_ref()?))) else {
        [Panel::Index, Panel::Bits]
            .into_iter()
            .for_each(|it| canvas.note(it, area.outer(Margin::new(1, 0))));
        return draw_wrapped(
            "Only a bitmap that was built here has its items at hand.",
            area,
            canvas,
        );
    };
    let context = &bitmap.table.context;
    let reading =
        view.state.claimed.checked_sub(1).filter(|_| view.state.step < view.side.timeline.steps());
    let current = view.screen.selected.or(reading);
    let [area, footer] = Layout::vertical([Fill(1), Length(1)]).areas(area);
    let count = usize::from(area.height.saturating_sub(1));
    let shown = window(built.bitmap.entries() as usize, count, current.unwrap_or(0) as usize);
    let origin = Line::styled(origin(shown.len(), built.bitmap.entries() as usize), theme::FAINT);
    draw([origin.clone()], footer, canvas);
    if matches!(canvas.focus, Some(Panel::Index | Panel::Bits)) {
        canvas.places.footnotes.push(origin);
    }
    let shown = shown.start as u32..shown.end as u32;
    let block_of = |entry| context.source.relation.block(built.bitmap.page(entry));
    let shows_keys = !view.redaction.hides_values_of(&context.source);
    let entries = shown.clone().flat_map(|entry| {
        let tids = built.bitmap.items(entry).map(move |item| Tid { block: block_of(entry), item });
        tids.map(|tid| index_entry(context, built, tid, shows_keys))
    });
    let by_key = |one: &Entry, other: &Entry| {
        let keys = one.key.as_ref().zip(other.key.as_ref());
        keys.and_then(|(one, other)| one.compare(other)).unwrap_or(Ordering::Equal)
    };
    // Entries without a key go last, so that the order is total.
    let (mut entries, keyless): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.key.is_some());
    entries.sort_by(by_key);
    entries.extend(keyless);

    let key_width = entries.iter().map(|it| Span::raw(&it.text).width()).max().unwrap_or(0);
    let left = (key_width + 14).clamp(20, 40) as u16;
    let [left, middle, right] =
        Layout::horizontal([Length(left), Length(ARROW.chars().count() as u16), Fill(1)])
            .areas(area);
    let listed = if entries.len() > count { count.saturating_sub(1) } else { count };
    let entry = |it: &Entry| {
        let is_current = current.is_some_and(|entry| block_of(entry) == it.tid.block);
        let padding = " ".repeat(key_width - Span::raw(&it.text).width());
        let style = if is_current { theme::NOW } else { theme::PLAIN };
        Line::styled(format!("{}{padding} → {}", it.text, it.tid), style)
    };
    let more = entries.len().checked_sub(listed).filter(|&more| more > 0);
    let more = more.map(|more| Line::styled(format!("and {more} more"), theme::FAINT));
    let title = [Line::styled("Index: key → address", theme::STRONG)].into_iter();
    draw(title.chain(entries.iter().take(listed).map(entry)).chain(more), left, canvas);
    canvas.note(Panel::Index, left.outer(Margin::new(1, 0)));
    if !canvas.shows(Panel::Bits) {
        return;
    }
    canvas.note(Panel::Bits, right.outer(Margin::new(1, 0)));
    let middle =
        Rect { y: middle.y + 1 + shown.len().saturating_sub(1) as u16 / 2, height: 1, ..middle };
    draw([Line::styled(ARROW, theme::FAINT)], middle.intersection(area), canvas);
    let digits = shown.clone().next_back().map_or(0, |last| block_of(last).to_string().len());
    let label = |entry| format!("block {:>digits$} ", block_of(entry).0);
    let lines = |entry| context.source.relation.valid_page(block_of(entry)).map_or(0, Page::lines);
    let room = usize::from(right.width).saturating_sub("block ".len() + digits + 1).max(1);
    let per_cell = shown.clone().map(lines).max().unwrap_or(0).div_ceil(room).max(1);
    let row = |entry: u32| {
        let style = if Some(entry) == current { theme::NOW } else { theme::PLAIN };
        let bits = bits(built, entry, lines(entry), per_cell);
        [Span::styled(label(entry), style)].into_iter().chain(bits).collect()
    };
    let heading = match per_cell {
        1 => "Bitmap: a bit for each item".into(),
        _ => format!("Bitmap: {per_cell} items' bits to a cell"),
    };
    draw([Line::styled(heading, theme::STRONG)].into_iter().chain(shown.map(row)), right, canvas);
}

/// Says where the entries come from, and for how many of the bitmap's blocks they are drawn.
fn origin(shown: usize, all: usize) -> String {
    let part = format!(", for {shown} of {} blocks", grouped(all as u64));
    format!("The entries are worked out from the table{}.", if shown < all { &part } else { "" })
}

/// The entry that an index would hold for `tid`. Its key is that of the first index condition.
fn index_entry(context: &ScanContext, built: &BuiltBitmap, tid: Tid, shows_key: bool) -> Entry {
    let cell = || {
        let page = context.source.relation.valid_page(tid.block).filter(|_| shows_key)?;
        let mut pointer = page.pointer(tid.item)?;
        if pointer.state() == PointerState::Redirect {
            pointer = page.pointer(ItemNumber(pointer.offset() as u16))?;
        }
        let tuple = page.valid_tuple(pointer).ok()?;
        context.source.columns.cells(tuple).nth(built.index_conditions.first()?.column)
    };
    let Some(cell) = cell() else { return Entry { key: None, text: "key".into(), tid } };
    let name = shortened(&cell.column.spelled(), KEY_WIDTH);
    let text = format!("{name} = {}", brief(&cell, KEY_WIDTH));
    let key = cell.value.ok().flatten().filter(|key| key.compare(key).is_some());
    Entry { key, text, tid }
}

/// A block's bits for its `lines` items. A cell is set if any of its `per_cell` bits is.
fn bits(built: &BuiltBitmap, entry: u32, lines: usize, per_cell: usize) -> Vec<Span<'static>> {
    if built.bitmap.is_lossy(entry) {
        return vec![Span::styled("≈ lossy: no bits are kept", theme::MEMORY)];
    }
    let set = built.bitmap.items(entry).map(|item| item.index() / per_cell).collect_vec();
    let cell = |cell| match set.contains(&cell) {
        true => Span::styled("▇", theme::DONE),
        false => Span::styled("·", theme::FAINT),
    };
    (0..lines.div_ceil(per_cell)).map(cell).collect()
}
