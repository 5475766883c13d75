//! The figures of snapshot A. Those of snapshot B are the page's own.

use super::RowsScreen;
use crate::ui::Value;
use crate::ui::figure::Figure;

#[rustfmt::skip]
pub static FIGURES: &[Figure<RowsScreen>] = &[
    Figure("a_snapshot", "snapshot A; snapshot is B", |it, _| Some(Value::snapshot(&it.other.context))),
    Figure("a_visible", "the rows of the page that A sees, or n/a", |it, _| {
        Some(it.visible_rows(0).map_or_else(Value::missing, Value::from))
    }),
    Figure("a_sees", "whether A sees the selected item: yes, no or n/a", |it, _| {
        let visibility = it.verdicts(it.page().selected()?).and_then(|[a, _]| a.visibility());
        Some(visibility.map_or_else(Value::missing, Value::from))
    }),
];
