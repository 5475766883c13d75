//! The figures that a caption can quote, read from the run that is on the screen.

mod page;
mod run;

use std::fmt;

use super::{Mode, Ui};
use crate::heap::LinePointer;
use crate::text::grouped;

/// A figure that could not be measured is the word `n/a`.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub text: String,
    pub number: Option<f64>,
}

impl Value {
    pub fn missing() -> Self {
        "n/a".into()
    }

    /// For a count of rows, which the screen in view may have to withhold.
    fn if_exact(ui: &Ui, count: impl Into<Self>) -> Self {
        if ui.doubts().is_empty() { count.into() } else { Self::missing() }
    }

    fn decimal(number: Option<f64>, places: usize) -> Self {
        let of = |number: f64| Self { text: format!("{number:.places$}"), number: Some(number) };
        number.map_or_else(Self::missing, of)
    }

    /// Of nothing, there is no share.
    fn percent(part: usize, whole: usize) -> Self {
        Self::decimal((whole > 0).then(|| (100.0 * part as f64 / whole as f64).round()), 0)
    }

    /// An id or an address, whose digits are not grouped.
    fn label(number: impl Into<f64>) -> Self {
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
        Self { text, number: None }
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self { text: grouped(count), number: Some(count as f64) }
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

/// Its function is given a lane or a side, from 0, and gives `None` on a screen that lacks it.
pub struct Figure {
    pub name: &'static str,
    pub meaning: &'static str,
    read: fn(&Ui, usize) -> Option<Value>,
}

const fn figure(
    name: &'static str,
    meaning: &'static str,
    read: fn(&Ui, usize) -> Option<Value>,
) -> Figure {
    Figure { name, meaning, read }
}

/// By the screens that have them.
pub static FIGURES: [(&str, &[Figure]); 5] = [
    ("Any screen", ANYWHERE),
    ("Page and Race", page::OF_PAGE),
    ("Page, with an item selected", page::OF_ITEM),
    ("Race", page::OF_RACE),
    ("Workers", run::OF_RUN),
];

static ANYWHERE: &[Figure] = &[
    figure("table", "the table's name", |ui, _| Some(ui.scene.subject.source.name.clone().into())),
    figure("blocks", "its blocks", |ui, _| Some(ui.scene.subject.source.relation.pages().into())),
    figure("page_size", "the bytes in one", |ui, _| {
        Some(ui.scene.subject.source.relation.geometry().page_size().into())
    }),
    figure("cache_line", "the bytes in a cache line", |ui, _| {
        Some(ui.scene.subject.cache_line.bytes().into())
    }),
    figure("per_line", "the line pointers in one", |ui, _| {
        Some((ui.scene.subject.cache_line.bytes() / LinePointer::SIZE).into())
    }),
    figure("snapshot", "as xmin:xmax:running, or none", |ui, _| {
        Some(ui.scene.subject.snapshot.as_ref().map_or("none".into(), |it| it.to_string().into()))
    }),
];

impl Ui {
    /// `None` if the screen in view has no such figure, or no such lane or side.
    pub fn figure(&self, name: &str, side: usize) -> Option<Value> {
        let figures = FIGURES.iter().flat_map(|(_, figures)| *figures);
        figures.filter(|figure| figure.name == name).find_map(|figure| (figure.read)(self, side))
    }

    fn page_in(&self, lane: usize) -> Option<&super::PageScreen> {
        match self.mode() {
            Mode::Page | Mode::Block | Mode::Item => Some(self.page()).filter(|_| lane == 0),
            Mode::Race => self.race.lanes.get(lane),
            _ => None,
        }
    }
}
