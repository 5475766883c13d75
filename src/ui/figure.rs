//! The figures that a caption can quote, read from the run that is on the screen.

use std::fmt;

use crate::heap::LinePointer;
use crate::scan::ScanContext;
use crate::text::grouped;

/// Starts the name of a figure that is a column of the selected row, as in `value.name`.
pub const COLUMN_FIGURE: &str = "value.";

/// A figure's value. One that could not be measured has the text `n/a`.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub text: String,
    pub number: Option<f64>,
    /// Whether the value counts rows, and so is withheld where results are not exact.
    pub(super) counts_rows: bool,
    /// Whether the value is a user's data, and so is left out of recordings.
    pub(super) is_from_row: bool,
}

impl Value {
    pub fn missing() -> Self {
        "n/a".into()
    }

    pub fn number(text: String, number: f64) -> Self {
        Self { number: Some(number), ..text.into() }
    }

    pub(super) fn rows(count: impl Into<Self>) -> Self {
        Self { counts_rows: true, ..count.into() }
    }

    /// A row's value, which can be compared as a number if it reads as one.
    pub(super) fn of_row(text: String) -> Self {
        Self { number: text.parse().ok(), is_from_row: true, ..text.into() }
    }

    pub(super) fn decimal(number: Option<f64>, places: usize) -> Self {
        let of = |number: f64| Self::number(format!("{number:.places$}"), number);
        number.map_or_else(Self::missing, of)
    }

    /// A percentage, which is `n/a` if `whole` is 0.
    pub(super) fn percent(part: usize, whole: usize) -> Self {
        Self::decimal((whole > 0).then(|| (100.0 * part as f64 / whole as f64).round()), 0)
    }

    pub(super) fn snapshot(context: &ScanContext) -> Self {
        context.snapshot.as_ref().map_or("none".into(), |it| it.to_string().into())
    }

    /// An id or an address, whose digits are not grouped.
    pub(super) fn label(number: impl Into<f64>) -> Self {
        Self::decimal(Some(number.into()), 0)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self { text, number: None, counts_rows: false, is_from_row: false }
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::number(grouped(count), count as f64)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        (count as u64).into()
    }
}

impl From<bool> for Value {
    fn from(is_so: bool) -> Self {
        if is_so { "yes" } else { "no" }.into()
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// A figure of an `S`: its name, its meaning, and a function that reads it for a lane or a side.
pub struct Figure<S>(pub &'static str, pub &'static str, pub fn(&S, usize) -> Option<Value>);

pub fn names<S>(figures: &[Figure<S>]) -> Vec<[&'static str; 2]> {
    figures.iter().map(|figure| [figure.0, figure.1]).collect()
}

pub fn read<S>(figures: &[Figure<S>], name: &str, of: &S, side: usize) -> Option<Value> {
    figures.iter().find(|figure| figure.0 == name)?.2(of, side)
}

pub static OF_TABLE: &[Figure<ScanContext>] = &[
    Figure("table", "the table's name", |it, _| Some(it.source.name.clone().into())),
    Figure("blocks", "its blocks", |it, _| Some(it.source.relation.pages().into())),
    Figure("page_size", "the bytes in one", |it, _| {
        Some(it.source.relation.geometry().page_size().into())
    }),
    Figure("cache_line", "the bytes in a cache line", |it, _| Some(it.cache_line.bytes().into())),
    Figure("per_line", "the line pointers in one", |it, _| {
        Some((it.cache_line.bytes() / LinePointer::SIZE).into())
    }),
    Figure("snapshot", "as xmin:xmax:running, or none", |it, _| Some(Value::snapshot(it))),
];
