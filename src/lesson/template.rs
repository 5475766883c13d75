//! A caption, with the run's figures in braces: `{visible}`, or `{2.late}` for the second side's.

use super::mistake::suggestion;
use crate::redaction::Redaction;
use crate::text::printable;
use crate::ui::{COLUMN_FIGURE, Ui, Value, figure_groups};

const WHERE_LISTED: &str = "`pgscanviz lesson --figures` lists them";

#[derive(Clone)]
pub(super) struct FigureName {
    /// A lane or a side, from 0.
    side: usize,
    name: String,
}

impl FigureName {
    pub fn parse(text: &str) -> Result<Self, String> {
        let column = text.trim().split_at_checked(COLUMN_FIGURE.len());
        if let Some((_, column)) = column.filter(|it| it.0.eq_ignore_ascii_case(COLUMN_FIGURE)) {
            let name = format!("{COLUMN_FIGURE}{}", column.trim().trim_matches('"'));
            return Ok(Self { side: 0, name });
        }
        let text = text.trim().to_lowercase().replace('-', "_");
        let (side, name) = match text.split_once('.') {
            Some((side @ ("1" | "2" | "3" | "4"), name)) => (side.parse().unwrap_or(1), name),
            _ => (1, text.as_str()),
        };
        let names = Vec::from_iter(figure_groups().flat_map(|group| group.1).map(|[name, _]| name));
        if !names.contains(&name) {
            let fix = suggestion(name, &names, Some(WHERE_LISTED));
            return Err(format!("no figure is called {name}; {fix}"));
        }
        Ok(Self { side: side - 1, name: name.into() })
    }

    pub fn read(&self, ui: &Ui, redaction: Redaction) -> Result<Value, String> {
        let Self { side, name } = self;
        ui.figure(name, *side, redaction).ok_or_else(|| match ui.figure(name, 0, redaction) {
            None if let Some(column) = name.strip_prefix(COLUMN_FIGURE) => format!(
                "no selected row has a column {column}; select one with item, and spell the column as the Rows screen does. A trace has columns only if it was saved with --with-values"
            ),
            Some(_) => format!("this screen has no side {}; write {name} alone", side + 1),
            None => {
                let groups = figure_groups().filter(|it| it.1.iter().any(|it| it[0] == name));
                let homes = Vec::from_iter(groups.map(|group| group.0)).join(", and on ");
                format!("this screen has no figure {name}; it is on {homes}")
            }
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Template(Vec<(String, Option<FigureName>)>);

impl Template {
    /// Parses a caption. Line breaks count as spaces, and `{{` and `}}` as braces.
    pub fn parse(text: &str) -> Result<Self, String> {
        // Made printable part by part, since the stand-in for a control character has braces.
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        while let Some((words, after)) = rest.split_once('{') {
            let words = printable(&words.replace("}}", "}"));
            if let Some(after) = after.strip_prefix('{') {
                parts.push((words + "{", None));
                rest = after;
                continue;
            }
            let (name, after) = after
                .split_once('}')
                .ok_or("a { is never closed; add a }, or write {{ for a brace")?;
            parts.push((words, Some(FigureName::parse(name)?)));
            rest = after;
        }
        parts.push((printable(&rest.replace("}}", "}")), None));
        Ok(Self(parts))
    }

    pub fn fill(&self, ui: &Ui, redaction: Redaction) -> Result<String, String> {
        let part = |(words, figure): &(String, Option<FigureName>)| match figure {
            Some(figure) => Ok(format!("{words}{}", figure.read(ui, redaction)?)),
            None => Ok(words.clone()),
        };
        self.0.iter().map(part).collect()
    }
}

/// `text` on one line, and safe to print.
pub(super) fn one_line(text: &str) -> String {
    printable(&Vec::from_iter(text.split_whitespace()).join(" "))
}
