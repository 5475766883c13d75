//! A row's values in few columns.

use crate::query::{Cell, Role};
use crate::text::{printable, shortened};

/// One value, safe to print and cut to `width` columns.
pub fn brief(cell: &Cell, width: usize) -> String {
    let text = match &cell.value {
        Err(_) => "does not fit".into(),
        _ if cell.is_unknown || cell.column.role != Role::Ordinary => "n/a".into(),
        Ok(None) => "NULL".into(),
        // Only the start of a long value is made printable.
        Ok(Some(value)) => printable(&String::from_iter(value.to_string().chars().take(width * 4))),
    };
    shortened(&text, width)
}
