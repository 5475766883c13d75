//! Keeping paths, connection details and row values out of a picture that others will see.

use ratatui::text::Line;

use super::theme;
use crate::scan::{Outcome, Scene};
use crate::source::Source;
use crate::text::{counted, printable};
use crate::warning::Warning;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Discretion {
    #[default]
    Frank,
    Discreet,
}

impl Discretion {
    /// The program's own tables have nothing to hide.
    pub fn hides_values_of(self, source: &Source) -> bool {
        self == Self::Discreet && !source.is_built_in()
    }

    /// A sum or a maximum can give a row's value away. A count cannot.
    pub(super) fn result(self, outcome: &Outcome, scene: &Scene) -> String {
        let totals = &outcome.totals;
        // A saved run has only its count.
        match self.hides_values_of(&scene.subject.source) || totals.subtotals.is_empty() {
            _ if !scene.is_exact(outcome) => "rows n/a".into(),
            true => counted(totals.rows, "row"),
            false => totals.labelled(&scene.query),
        }
    }

    /// A condition's constants are values too.
    pub fn condition(self, scene: &Scene) -> Option<&str> {
        let text = scene.query.filter_text.as_deref()?;
        Some(if self.hides_values_of(&scene.subject.source) { "the condition" } else { text })
    }

    /// `private` is a path, a server's address, or an error that may name either.
    pub(super) fn choose<'a>(self, private: &'a str, stand_in: &'a str) -> &'a str {
        if self == Self::Discreet { stand_in } else { private }
    }

    pub(super) fn cause(self, error: &str) -> &str {
        self.choose(error, "the cause is left out of recordings")
    }

    pub fn warning(self, warning: &Warning) -> Warning {
        if self == Self::Discreet { warning.without_private() } else { warning.clone() }
    }

    /// Under "Reading these figures".
    pub(super) fn doubt(self, warning: &Warning) -> Line<'static> {
        Line::styled(printable(&format!("Warning: {}.", self.warning(warning))), theme::WAITING)
    }

    pub(super) fn note(self, warning: &Warning) -> Line<'static> {
        theme::note(&self.warning(warning).to_string())
    }
}
