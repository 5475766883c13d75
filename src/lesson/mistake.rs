//! A fault in a lesson's file, with its line and its fix.

use itertools::Itertools;

use crate::text::{nearest, printable};

#[derive(Clone, Debug, thiserror::Error)]
#[error("line {line}: {words}")]
pub struct Mistake {
    pub line: usize,
    /// What is wrong and, after a semicolon, what to do.
    pub words: String,
}

impl Mistake {
    pub fn new(line: usize, words: impl AsRef<str>) -> Self {
        Self { line, words: printable(words.as_ref()) }
    }
}

/// The fix for a name that is not among `names`: the nearest, or else `otherwise`.
pub(super) fn suggestion(typed: &str, names: &[&str], otherwise: Option<&str>) -> String {
    match nearest(typed, names.iter().unique().map(|name| (name, name))).first() {
        Some(name) => format!("did you mean {name}?"),
        None => otherwise.map_or_else(|| format!("use one of {}", names.join(", ")), String::from),
    }
}
