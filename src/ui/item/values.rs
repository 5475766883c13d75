//! The tuple's columns, decoded.

use ratatui::prelude::{Line, Span, Style};

use super::Item;
use crate::heap::Tuple;
use crate::heap::varlena::Varlena;
use crate::query::{Cell, Role};
use crate::text::{counted, grouped, printable, shortened};
use crate::ui::widgets::theme;

/// A value is cut after this many lines.
const MAX_LINES: usize = 3;

pub fn lines(item: &Item, width: usize) -> Vec<Line<'static>> {
    let Some((tuple, _)) = item.tuple else {
        return vec!["There is no tuple, so no values.".into()];
    };
    let columns = &item.context.source.columns;
    let cells = Vec::from_iter(columns.cells(tuple));
    let label = |cell: &Cell| match cell.column.role {
        Role::Dropped => ["(dropped)".into(), String::new()],
        _ => [
            shortened(&cell.column.spelled(), width / 4),
            shortened(&printable(&cell.column.data_type.name), 11),
        ],
    };
    let widths = [0, 1].map(|part| {
        cells.iter().map(|cell| Span::raw(&label(cell)[part]).width() + 2).max().unwrap_or(0)
    });
    let room = width - widths[0] - widths[1];
    let mut lines = Vec::new();
    for (index, cell) in cells.iter().enumerate() {
        let (value, note) = described(cell, tuple, index >= tuple.natts());
        let value = shortened(
            &printable(&String::from_iter(value.chars().take(room * MAX_LINES * 4))),
            (room - 1) * MAX_LINES,
        );
        let options =
            textwrap::Options::new(room).word_separator(textwrap::WordSeparator::Custom(whole));
        let mut rows = wrap(&value, options, Style::new());
        let style = if cell.value.is_err() { theme::BAD } else { theme::WAITING };
        match rows.last_mut() {
            _ if note.is_empty() => {}
            Some(last) if last.width() > 0 && last.width() + 2 + note.len() <= room => {
                last.push_span(Span::styled(format!("  {note}"), style));
            }
            _ => {
                rows.retain(|row| row.width() > 0);
                rows.extend(wrap(&note, room.into(), style));
            }
        }
        let mut labels = label(cell);
        for row in rows {
            let [name, data_type] = std::mem::take(&mut labels);
            let padded = |text: String, part: usize| {
                let padding = " ".repeat(widths[part] - Span::raw(&text).width());
                text + &padding
            };
            let heading = [
                Span::styled(padded(name, 0), theme::MEMORY),
                Span::styled(padded(data_type, 1), theme::FAINT),
            ];
            lines.push(heading.into_iter().chain(row.spans).collect());
        }
    }
    if let unknown @ 1.. = tuple.natts().saturating_sub(cells.len()) {
        let words = format!(
            "{} {} not known. Open the table by name, or list them, as in --columns 'a int8, b text'.",
            counted(unknown as u64, if cells.is_empty() { "column" } else { "later column" }),
            if unknown == 1 { "is" } else { "are" }
        );
        lines.extend(wrap(&words, width.into(), Style::new()));
    }
    lines
}

fn wrap(text: &str, options: textwrap::Options, style: Style) -> Vec<Line<'static>> {
    let parts = textwrap::wrap(text, options).into_iter();
    parts.map(|part| Span::styled(part.into_owned(), style).into()).collect()
}

/// Treats a value as one word for wrapping, so that its spaces are kept and its lines are full.
fn whole(text: &str) -> Box<dyn Iterator<Item = textwrap::core::Word<'_>> + '_> {
    Box::new(std::iter::once(textwrap::core::Word::from(text)))
}

/// A value's text, which is not yet safe to print, and a note on how it is stored.
fn described(cell: &Cell, tuple: Tuple, is_newer_than_row: bool) -> (String, String) {
    let stored = cell.place.clone().map(|place| &tuple.bytes()[place]);
    let varlena =
        stored.filter(|_| cell.column.data_type.storage.length.is_none()).map(Varlena::new);
    let note = |note: &str| (String::new(), note.into());
    match (&cell.value, cell.column.role, varlena) {
        (Err(_), ..) => note("does not fit: check --columns"),
        (_, Role::Virtual, _) => note("virtual: computed when read, not stored"),
        (_, Role::Dropped, _) => {
            note(&format!("{} left here", counted(stored.map_or(0, <[u8]>::len) as u64, "byte")))
        }
        (_, _, Some(Ok(Varlena::OutOfLine(pointer)))) => note(&pointer.to_string()),
        _ if cell.is_unknown => {
            note("n/a: the column is newer than the row, and its default is unknown")
        }
        (Ok(None), ..) if is_newer_than_row => note("NULL: the column is newer than the row"),
        (Ok(None), ..) => note("NULL"),
        (Ok(Some(value)), _, Some(Ok(Varlena::Compressed { method, size, stream }))) => {
            let [size, stored] = [size, stream.len()].map(|bytes| grouped(bytes as u64));
            (value.to_string(), format!("{size} bytes, stored in {stored} by {}", method.name()))
        }
        (Ok(Some(value)), ..) if is_newer_than_row => {
            (value.to_string(), "its default: the column is newer than the row".into())
        }
        (Ok(Some(value)), ..) => match value.to_string() {
            text if text.is_empty() => note("empty"),
            text => (text, String::new()),
        },
    }
}
