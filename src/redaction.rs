//! Keeping paths, connection details and row values out of a picture that others will see.

use crate::scan::{Outcome, ScanInput};
use crate::source::Source;
use crate::text::{counted, printable};
use crate::warning::Warning;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Redaction {
    #[default]
    Off,
    On,
}

impl Redaction {
    /// Whether a source's row values are hidden. The program's own tables have nothing to hide.
    pub fn hides_values_of(self, source: &Source) -> bool {
        self == Self::On && !source.is_built_in()
    }

    /// A scan's result as text. Where values are hidden, a count replaces any sum or maximum.
    pub fn result(self, outcome: &Outcome, input: &ScanInput) -> String {
        let totals = &outcome.totals;
        // A saved run has only its count.
        match self.hides_values_of(&input.context.source) || !totals.has_values {
            _ if !input.is_exact(outcome) => "rows n/a".into(),
            true => counted(totals.rows, "row"),
            false => totals.labelled(&input.query),
        }
    }

    /// A condition as text, unless values are hidden: its constants are values too.
    pub fn condition<'a>(self, source: &Source, text: Option<&'a str>) -> Option<&'a str> {
        text.map(|text| if self.hides_values_of(source) { "the condition" } else { text })
    }

    /// A real server's query on one line, unless it is hidden: its constants are values too.
    pub fn sql(self, text: Option<&str>, is_built_in: bool) -> Option<String> {
        let shown = text.filter(|_| self == Self::Off || is_built_in)?;
        Some(printable(&itertools::join(shown.split_whitespace(), " ")))
    }

    /// Chooses between a placeholder and a path, a server's address, or an error that names either.
    pub fn choose<'a>(self, private: &'a str, placeholder: &'a str) -> &'a str {
        if self == Self::On { placeholder } else { private }
    }

    pub fn cause(self, error: &str) -> &str {
        self.choose(error, "the cause is left out of recordings")
    }

    pub fn warning(self, warning: &Warning) -> Warning {
        if self == Self::On { warning.without_private() } else { warning.clone() }
    }
}
