//! The tuple's bytes, each field above its name.

use std::ops::Range;

use ratatui::prelude::{Line, Span, Style};

use super::Item;
use crate::heap::Tuple;
use crate::query::Role;
use crate::text::shortened;
use crate::ui::widgets::theme;

/// The most bytes that are drawn in one piece.
const PIECE: usize = 8;
const OFFSET_WIDTH: usize = 5;

const HEADER: [(&str, usize); 7] = [
    ("t_xmin", Tuple::T_XMAX),
    ("t_xmax", Tuple::T_FIELD3),
    ("t_field3", Tuple::T_CTID),
    ("t_ctid", Tuple::T_INFOMASK2),
    ("t_infomask2", Tuple::T_INFOMASK),
    ("t_infomask", Tuple::T_HOFF),
    ("t_hoff", Tuple::T_BITS),
];

/// The tuple's fields and padding, which cover each of its bytes once and in order.
fn fields(item: &Item, tuple: Tuple) -> Vec<(Range<usize>, String, Style)> {
    let (mut fields, mut start) = (Vec::new(), 0);
    let mut up_to = |end: usize, name: &str, style| {
        if end > start {
            fields.push((std::mem::replace(&mut start, end)..end, name.to_owned(), style));
        }
    };
    HEADER.into_iter().for_each(|(name, end)| up_to(end, name, theme::MEMORY));
    up_to(Tuple::T_BITS + tuple.null_bitmap().map_or(0, <[u8]>::len), "t_bits", theme::MEMORY);
    up_to(tuple.hoff(), "pad", theme::FAINT);
    for cell in item.context.source.columns.cells(tuple) {
        let Some(place) = cell.place else { continue };
        up_to(place.start, "pad", theme::FAINT);
        match cell.column.role {
            Role::Dropped => up_to(place.end, "(dropped)", theme::FAINT),
            _ => up_to(place.end, &shortened(&cell.column.spelled(), 20), theme::DONE),
        }
    }
    up_to(tuple.bytes().len(), "(unknown columns)", theme::PLAIN);
    fields
}

pub fn lines(item: &Item, width: usize) -> Vec<Line<'static>> {
    let Some((tuple, _)) = item.tuple else {
        let bytes = item.pointer.0.to_le_bytes().map(|byte| format!("{byte:02x}")).join(" ");
        return vec![format!("There is only the line pointer: {bytes}").into()];
    };
    let mut lines: Vec<Line> = Vec::new();
    for (place, name, style) in fields(item, tuple) {
        for start in place.clone().step_by(PIECE) {
            let hex = hex::encode(&tuple.bytes()[start..place.end.min(start + PIECE)]);
            let label = if start == place.start { &name } else { "…" };
            let label_width = Span::raw(label).width();
            let cell = hex.len().max(label_width);
            if lines.last().is_none_or(|line| line.width() + 1 + cell > width) {
                let offset = Span::styled(format!("{start:>OFFSET_WIDTH$}"), theme::FAINT);
                lines.extend([Line::from(offset), Line::raw(" ".repeat(OFFSET_WIDTH))]);
            }
            if let [.., upper, lower] = &mut lines[..] {
                upper.push_span(format!(" {hex:cell$}"));
                lower.push_span(Span::styled(
                    format!(" {label}{}", " ".repeat(cell - label_width)),
                    style,
                ));
            }
        }
    }
    lines
}
