//! Printing a scan's answer, or why it is withheld.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use serde_json::{Value, json};

use super::Status;
use super::output::{
    Format, name_damage, notify, print, print_csv, print_json, warn, warnings_so_far,
};
use crate::query::Query;
use crate::scan::{Exactness, Outcome, ScanContext};
use crate::text::{JSON_FORMAT, columns, counted, csv_text, field, grouped, hanging, printable};
use crate::warning::{Kind, sentences};

#[derive(clap::Args)]
pub struct InexactOption {
    /// If the answer cannot be known for certain, print the best guess, and exit with status 0
    /// instead of 4
    #[arg(long, help_heading = "Output")]
    inexact: bool,
}

pub struct Answer<'a> {
    query: &'a Query,
    outcome: &'a Outcome,
    exactness: Exactness,
    may_guess: bool,
}

impl InexactOption {
    /// Says on stderr what is wrong with the result, if anything is.
    pub fn assess<'a>(
        &self,
        context: &ScanContext,
        query: &'a Query,
        outcome: &'a Outcome,
    ) -> Result<Answer<'a>> {
        check_settled(outcome)?;
        let exactness = context.exactness(query, outcome);
        name_damage(&outcome.damage, context.source.checksums);
        exactness.reasons.iter().filter(|reason| reason.kind != Kind::DamagedPages).for_each(warn);
        Ok(Answer { query, outcome, exactness, may_guess: self.inexact })
    }
}

pub fn check_settled(outcome: &Outcome) -> Result<()> {
    outcome.totals.failure().map_or(Ok(()), |failure| Err(anyhow!(failure)))
}

impl Answer<'_> {
    fn is_exact(&self) -> bool {
        self.exactness.reasons.is_empty()
    }

    pub fn is_shown(&self) -> bool {
        self.is_exact() || self.may_guess
    }

    /// The number of rows, as in `3 rows`, to start a sentence.
    pub fn rows_text(&self) -> String {
        let rows = counted(self.outcome.totals.rows, "row");
        match &self.exactness.bounds {
            _ if self.is_exact() => rows,
            _ if self.may_guess => format!("A guess of {rows}"),
            Some(bounds) => {
                format!("{} to {}", grouped(*bounds.start()), counted(*bounds.end(), "row"))
            }
            None => "An unknown number of rows".into(),
        }
    }

    /// Prints the answer. `fields` and `json_only` are objects with the command's own fields, and
    /// `prose` says the same for people.
    pub fn print(
        &self,
        format: Format,
        [fields, json_only]: [Value; 2],
        prose: &str,
    ) -> Result<()> {
        let Self { query, outcome, exactness: Exactness { reasons, bounds }, .. } = self;
        let values = self.is_shown().then(|| outcome.totals.values(query));
        let shared = json!({
            "rows": self.is_shown().then_some(outcome.totals.rows),
            "assumed": outcome.assumed,
            "damaged_pages": outcome.damage.count,
        });
        let entries = |object: &Value| object.as_object().cloned().unwrap_or_default();
        let fixed = entries(&fields).into_iter().chain(entries(&shared));
        match format {
            Format::Json => {
                let first = json!({ "format": JSON_FORMAT });
                let answer = json!({
                    "values": values,
                    "exact": self.is_exact(),
                    "inexact_reasons": sentences(reasons),
                    "rows_at_least": bounds.as_ref().map(|bounds| bounds.start()),
                    "rows_at_most": bounds.as_ref().map(|bounds| bounds.end()),
                });
                let last = json!({ "warnings": warnings_so_far() });
                let rest = [answer, json_only, last].into_iter().flat_map(|it| entries(&it));
                print_json(&Value::from_iter(entries(&first).into_iter().chain(fixed).chain(rest)))
            }
            Format::Csv => {
                let value = |n: usize| {
                    let value =
                        values.as_ref().and_then(|values| values[n].clone()).unwrap_or_default();
                    if query.gives_text(n) { csv_text(&value) } else { value }
                };
                // Without `--inexact`, an empty `rows` already shows that the answer is withheld.
                let fixed =
                    fixed.chain(self.may_guess.then(|| ("exact".into(), self.is_exact().into())));
                // The aggregates come last, so that the other columns keep their places.
                let aggregates =
                    query.labels.iter().enumerate().map(|(n, label)| (label.clone(), value(n)));
                let (header, row) =
                    fixed.map(|(name, value)| (name, field(&value))).chain(aggregates).unzip();
                print_csv([header, row])
            }
            Format::Table => {
                let row = |(n, label): (usize, &String)| {
                    let value = values
                        .as_ref()
                        .map_or("n/a", |values| values[n].as_deref().unwrap_or("NULL"));
                    let mark = (self.may_guess && !self.is_exact()).then(|| "(inexact)".into());
                    [label.clone(), printable(value)].into_iter().chain(mark).collect()
                };
                let rows = Vec::from_iter(query.labels.iter().enumerate().map(row));
                // On a terminal, the warnings above have just said the same.
                let is_apart = !(io::stdout().is_terminal() && io::stderr().is_terminal());
                let reasons = sentences(reasons.iter().filter(|_| is_apart)).into_iter();
                let reasons = String::from_iter(
                    reasons.map(|it| hanging("not exact: ", &printable(&it), 80)),
                );
                print(&format!("{}\n{prose}\n{reasons}", columns(&rows)))
            }
        }
    }

    /// Returns the exit status, and says on stderr if the answer was withheld.
    pub fn conclude(&self) -> Status {
        if !self.is_shown() {
            notify(
                "The answer is withheld, since it may not be the server's. --inexact prints the best guess.",
            );
        }
        match self.is_shown() {
            _ if self.outcome.damage.count > 0 => Status::DoneWithDamage,
            true => Status::Done,
            false => Status::Withheld,
        }
    }
}
