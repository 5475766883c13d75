//! Every item's verdict, under the snapshot that is being edited.

use ratatui::prelude::{Line, Rect, Span};

use super::Item;
use super::snapshot::SnapshotEditor;
use crate::heap::ItemNumber;
use crate::text::shortened;
use crate::ui::Panel;
use crate::ui::widgets::changes::{legend_with, mark_of};
use crate::ui::widgets::theme::{self, DEAD, INVISIBLE, Mark, REDIRECT, UNKNOWN, UNUSED, VISIBLE};
use crate::ui::widgets::{Canvas, Density, Target, draw, window};

/// The rows for panels on the smallest terminal.
const BASE_BODY_ROWS: u16 = 19;
const GROUP: usize = 10;
const LABEL_WIDTH: usize = 4;
const DAMAGED: Mark = theme::mark("!", theme::BAD, "damaged");

/// The columns that one item takes, the items in a row, and the rows in all.
fn shape(item: &Item, width: u16) -> [usize; 3] {
    let cell = if item.density == Density::Roomy { 2 } else { 1 };
    let per_row = (usize::from(width) - LABEL_WIDTH) / (GROUP * cell + 1) * GROUP;
    [cell, per_row, item.trace.lines().div_ceil(per_row)]
}

pub fn height(item: &Item, area: Rect) -> u16 {
    let [.., rows] = shape(item, item.density.inside(area).width);
    item.density
        .height(rows.min(3 + usize::from(area.height.saturating_sub(BASE_BODY_ROWS)) / 8) + 1)
}

pub fn render(item: &Item, editor: Option<&SnapshotEditor>, area: Rect, canvas: &mut Canvas) {
    let snapshot = match (editor, &item.context.snapshot) {
        (Some(editor), _) => editor.prompt.span(48),
        (None, Some(snapshot)) => Span::styled(shortened(&snapshot.to_string(), 48), theme::STRONG),
        (None, None) => "none, so every commit counts".into(),
    };
    let detail = Line::from_iter(["snapshot ".into(), snapshot]);
    let inside = canvas.panel(Panel::Verdicts, area, "Verdicts", detail);
    let [cell, per_row, rows] = shape(item, inside.width);
    let row = |row: usize| {
        let mut line =
            Line::from(Span::styled(format!("{:>LABEL_WIDTH$}", row * per_row + 1), theme::FAINT));
        for index in row * per_row..item.trace.lines().min((row + 1) * per_row) {
            let number = ItemNumber(index as u16 + 1);
            let glyph = if number == item.number { theme::CURRENT } else { mark(item, number) };
            line.push_span(if index.is_multiple_of(GROUP) { " " } else { "" });
            line.push_span(glyph.span());
            line.push_span(" ".repeat(cell - 1));
        }
        line
    };
    let shown = window(rows, usize::from(inside.height - 1), item.number.index() / per_row);
    for (position, index) in
        (shown.start * per_row..item.trace.lines().min(shown.end * per_row)).enumerate()
    {
        let column = position % per_row;
        let place = [LABEL_WIDTH + 1 + column / GROUP + column * cell, position / per_row, cell];
        canvas.target_within(inside, place, Target::Item(ItemNumber(index as u16 + 1)));
    }
    let selected = Mark { meaning: "selected", ..theme::CURRENT };
    let unknown = item.trace.has_unknown_verdicts().then_some(UNKNOWN);
    let default =
        [selected, VISIBLE, INVISIBLE].into_iter().chain(unknown).chain([REDIRECT, DEAD, UNUSED]);
    let key = legend_with(item.page.changes(), &Vec::from_iter(default), inside.width);
    draw(shown.map(row).chain([key]), inside, canvas);
}

fn mark(item: &Item, number: ItemNumber) -> Mark {
    let of_tuple = item.trace.tuple(number).map(|(_, verdict)| theme::verdict_mark(verdict));
    let of_pointer = item.trace.pointer(number).and_then(|it| theme::pointer_mark(it.state()));
    item.page.changes().of(number).map(mark_of).or(of_tuple).or(of_pointer).unwrap_or(DAMAGED)
}
