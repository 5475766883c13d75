//! Printing: results to stdout, and everything else to stderr.

use std::io::{self, BufWriter, StdoutLock, Write};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::{Status, values};
use crate::query::Query;
use crate::scan::{DamageReport, Outcome};
use crate::text::{JSON_FORMAT, columns, counted, field, printable};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct FormatOption {
    /// How to print the result
    #[arg(long, default_value = "table", value_parser = values::choice::<Format>())]
    pub format: Format,
}

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Writes to stderr, with nothing in it that a terminal would act on. Failure is not reportable.
pub fn tell(message: &str) {
    let lines: Vec<String> = message.split('\n').map(printable).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn warn(message: &str) {
    tell(&format!("warning: {message}"));
}

/// Says on stderr what makes a result less than certain, and returns the status for it.
pub fn caveats(outcome: &Outcome) -> Status {
    if outcome.assumed > 0 {
        warn(&format!(
            "{} had no hint bit or status file to settle a transaction, which was assumed committed; \
             --pgdata DIR supplies the status files",
            counted(outcome.assumed, "tuple")
        ));
    }
    name_damage(&outcome.damage)
}

pub fn name_damage(report: &DamageReport) -> Status {
    for (block, damage) in &report.named {
        warn(&format!("block {block} is damaged: {damage}"));
    }
    let unnamed = report.count - report.named.len() as u64;
    if unnamed > 0 {
        warn(&format!("and {unnamed} more; `inspect --blocks` examines a part of the file"));
    }
    if report.count > 0 { Status::DoneWithDamage } else { Status::Done }
}

pub fn print(text: &str) -> Result<()> {
    let mut out = stdout();
    out.write_all(text.as_bytes())?;
    Ok(out.flush()?)
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// The `io::Error` inside, so that a closed pipe is recognised as one.
pub fn csv_error(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("cannot write CSV: {other:?}"),
    }
}

pub fn print_csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut out = csv::Writer::from_writer(io::stdout().lock());
    rows.into_iter().try_for_each(|row| out.write_record(row)).map_err(csv_error)?;
    Ok(out.flush()?)
}

/// Prints one scan's result. `fields` and `json_only` are objects with the command's own fields,
/// and `prose` says the same for people.
pub fn print_result(
    format: Format,
    query: &Query,
    outcome: &Outcome,
    [fields, json_only]: [Value; 2],
    prose: &str,
) -> Result<Status> {
    let values = outcome.totals.values(query);
    let mut object = serde_json::Map::new();
    object.insert("format".into(), JSON_FORMAT.into());
    object.extend(fields.as_object().cloned().unwrap_or_default());
    object.insert("rows".into(), outcome.totals.rows.into());
    object.insert("assumed".into(), outcome.assumed.into());
    object.insert("damaged_pages".into(), outcome.damage.count.into());
    match format {
        Format::Json => {
            object.insert("values".into(), values.into());
            object.extend(json_only.as_object().cloned().unwrap_or_default());
            print_json(&object)?;
        }
        Format::Csv => {
            // The aggregates come last, so that the other columns keep their places.
            let fixed = object.iter().skip(1).map(|(name, value)| (name.clone(), field(value)));
            let aggregates =
                query.labels.iter().cloned().zip(values.into_iter().map(Option::unwrap_or_default));
            let (header, row) = fixed.chain(aggregates).unzip();
            print_csv([header, row])?;
        }
        Format::Table => {
            let row = |(label, value): (&String, Option<String>)| {
                vec![label.clone(), value.unwrap_or("NULL".into())]
            };
            let rows: Vec<_> = query.labels.iter().zip(values).map(row).collect();
            print(&format!("{}\n{prose}\n", columns(&rows)))?;
        }
    }
    Ok(caveats(outcome))
}
