//! Fitting the columns side by side, and drawing them. Each group of columns is a panel.

use ratatui::prelude::{Line, Margin, Position, Rect, Span};

use super::View;
use super::columns::{self, Column};
use crate::heap::ItemNumber;
use crate::text::shortened;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Target, draw, theme, window};

/// The least space between two columns, which leaves room for a highlight on each side.
const GAP: usize = 2;
const WIDEST_GAP: usize = 8;
const MORE: &str = " ›";
/// The values get this many columns before any other group gets more than it needs.
const VALUES_FIRST: usize = 14;

/// The columns that the chain's full heading may need beyond its short one.
const FULL_HEADING: usize = 4;

struct Group {
    panel: Panel,
    columns: Vec<Column>,
    width: usize,
}

impl Group {
    fn of(panel: Panel, columns: Vec<Column>) -> Self {
        Self { panel, width: width_of(&columns), columns }
    }
}

fn width_of(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width() + GAP).sum::<usize>().saturating_sub(GAP)
}

/// The page's items, and any after those that it had at the earlier stage.
pub fn items(view: &View) -> Vec<ItemNumber> {
    let changed = view.changes.items.last().map_or(0, |(item, _)| item.0);
    (1..=changed.max(view.page.lines() as u16)).map(ItemNumber).collect()
}

/// The height for so many `lines`. Each is followed by a blank one if `room` allows that.
pub fn height(lines: u16, room: u16) -> u16 {
    if 2 * lines <= room { 2 * lines } else { lines }
}

/// The groups that are shown, in their fullest forms that fit in `width`.
fn groups(view: &View, items: &[ItemNumber], width: usize, canvas: &Canvas) -> Vec<Group> {
    let mut values = Group::of(Panel::Values, columns::values(view, items));
    let notes = items.iter().filter_map(|&item| columns::without_values(view, item));
    values.width = notes.map(|note| Span::raw(note).width()).fold(values.width, usize::max);
    let wanted = values.width;
    let mut groups = vec![
        Group::of(Panel::Pointers, vec![columns::pointers(view, items)]),
        Group::of(Panel::Bytes, vec![columns::offsets(view, items)]),
        values,
        Group::of(Panel::Header, columns::header(view, items)),
        Group::of(Panel::Versions, vec![columns::chain(view, items, "next")]),
        Group::of(Panel::Verdicts, columns::verdicts(view, items, false)),
    ];
    groups.retain(|group| canvas.shows(group.panel));
    let for_values = |groups: &[Group]| {
        let others = groups.iter().filter(|group| group.panel != Panel::Values);
        width.saturating_sub(others.map(|group| group.width + GAP).sum())
    };
    // The offsets give way to the values, unless they are asked for.
    if for_values(&groups) < wanted + FULL_HEADING && !canvas.is_asked_for(Panel::Bytes) {
        groups.retain(|group| group.panel != Panel::Bytes);
    }
    let fuller = [
        (
            Group::of(Panel::Versions, vec![columns::chain(view, items, "next version")]),
            VALUES_FIRST,
        ),
        (Group::of(Panel::Verdicts, columns::verdicts(view, items, true)), usize::MAX),
    ];
    for (fuller, kept) in fuller {
        let spare = for_values(&groups).saturating_sub(wanted.min(kept));
        let fits = |it: &&mut Group| it.panel == fuller.panel && fuller.width <= it.width + spare;
        if let Some(group) = groups.iter_mut().find(fits) {
            *group = fuller;
        }
    }
    let room = for_values(&groups);
    groups.iter_mut().filter(|group| group.panel == Panel::Values).for_each(|it| narrow(it, room));
    groups
}

/// Leaves out the values that do not fit in `room`. The last heading then says that there are more.
fn narrow(values: &mut Group, room: usize) {
    values.width = values.width.min(room);
    while values.columns.len() > 1 && width_of(&values.columns) > room {
        values.columns.pop();
        values.columns.last_mut().into_iter().for_each(|last| last.heading += MORE);
    }
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (items, inside) = (items(view), area.inner(Margin::new(1, 0)));
    if inside.is_empty() {
        return;
    }
    let stride = if area.height >= 2 * (1 + items.len() as u16) { 2 } else { 1 };
    let focus = view.screen.page().selected().or(view.changes.items.first().map(|it| it.0));
    let count = usize::from(area.height / stride - 1);
    let shown = window(items.len(), count, focus.map_or(0, ItemNumber::index));
    let rows = Vec::from_iter(shown.clone().zip((1..).map(|n| inside.y + stride * n)));
    let groups = groups(view, &items, inside.width.into(), canvas);
    let spare = usize::from(inside.width).saturating_sub(groups.iter().map(|it| it.width).sum());
    let gaps = groups.len().saturating_sub(1);
    let gap = (spare / gaps.max(1)).clamp(GAP, WIDEST_GAP);
    let mut x = inside.x + (spare.saturating_sub(gap * gaps) / 2) as u16;
    for Group { panel, columns, width } in groups {
        let place = Rect { x, width: width as u16, ..inside }.intersection(inside);
        let margin = if gap >= 2 * GAP { GAP as u16 } else { 1 };
        canvas.note(panel, place.outer(Margin::new(margin, 0)).intersection(area));
        let mut left = x;
        for column in columns {
            let own = Rect { x: left, width: column.width() as u16, height: 1, ..place };
            render_column(&column, &rows, own.intersection(place), canvas);
            left = own.right() + GAP as u16;
        }
        for &(index, y) in &rows {
            let row = Rect { y, height: 1, ..place };
            if panel == Panel::Values {
                // An item without a tuple has no header either, so its note may run on under that.
                let spill = if canvas.shows(Panel::Header) { gap + "xmin  xmax".len() } else { 0 };
                let (width, note) = (width + spill, columns::without_values(view, items[index]));
                let row = Rect { width: width as u16, ..row }.intersection(inside);
                draw(
                    note.map(|it| Line::styled(shortened(&it, width), theme::WAITING)),
                    row,
                    canvas,
                );
            } else if panel == Panel::Versions && stride > 1 && row.width > 1 {
                continue_chain(Position::new(row.x + 1, y), canvas);
            }
        }
        x += (width + gap) as u16;
    }
    for (index, y) in rows {
        canvas.target(Rect { y, height: 1, ..inside }, Target::Item(items[index]));
    }
}

/// Draws the heading in `top`, and each cell with an index in `rows` at the height given there.
fn render_column(column: &Column, rows: &[(usize, u16)], top: Rect, canvas: &mut Canvas) {
    let aligned = |line: Line<'static>| match line.width() > top.width.into() {
        true => Line::raw(shortened(&line.to_string(), top.width.into())),
        false if column.is_numeric => line.right_aligned(),
        false => line,
    };
    draw([aligned(Span::styled(column.heading.clone(), theme::KEY).into())], top, canvas);
    for &(index, y) in rows {
        draw([aligned(column.cells[index].clone())], Rect { y, ..top }, canvas);
    }
}

/// Carries the chain's line at `position` on through the blank row below it.
fn continue_chain(position: Position, canvas: &mut Canvas) {
    if ["┐", "│", "┤"].contains(&canvas[position].symbol()) {
        canvas[(position.x, position.y + 1)].set_symbol("│").set_style(theme::PREFETCH);
    }
}
