//! Printing: results to stdout, and everything else to stderr.

use std::io::{self, BufWriter, StdoutLock, Write};

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::Value;

use super::{Status, choices};
use crate::heap::checksum::Checksums;
use crate::query::Query;
use crate::scan::{DamageReport, Outcome};
use crate::source::Source;
use crate::text::{JSON_FORMAT, acts_on_a_terminal, columns, counted, csv_text, field, printable};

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
    #[arg(long, default_value = "table", value_parser = choices::of::<Format>())]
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
pub fn caveats(outcome: &Outcome, source: &Source) -> Result<Status> {
    check_settled(outcome)?;
    if outcome.assumed > 0 {
        warn(&format!("{} {}", counted(outcome.assumed, "tuple"), source.why_assumed()));
    }
    doubt_checksums(&outcome.damage, source);
    Ok(name_damage(&outcome.damage))
}

fn check_settled(outcome: &Outcome) -> Result<()> {
    outcome.totals.failure().map_or(Ok(()), |failure| Err(anyhow!(failure)))
}

/// Nearly every page failing points to something else than damage.
pub fn doubt_checksums(report: &DamageReport, source: &Source) {
    let failed = report.named.iter().filter(|(_, damage)| damage.is_of_checksum()).count();
    let pages = source.relation.pages().min(DamageReport::MAX_NAMED);
    if source.checksums == Checksums::Unknown && failed * 2 > pages {
        warn(
            "most checksums fail, as they also do if the file is a renamed segment (give \
             --first-block) or its cluster has turned them off (give --pgdata)",
        );
    }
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
    print(&(json_text(serde_json::to_string_pretty(value)?) + "\n"))
}

/// The same JSON, with the control characters escaped that JSON lets stand.
pub fn json_text(json: String) -> String {
    let is_raw = |c: char| c != '\n' && acts_on_a_terminal(c);
    let escaped = |c: char| if is_raw(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if json.contains(is_raw) { json.chars().map(escaped).collect() } else { json }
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
    (source, query): (&Source, &Query),
    outcome: &Outcome,
    [fields, json_only]: [Value; 2],
    prose: &str,
) -> Result<Status> {
    check_settled(outcome)?;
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
            let values = values.into_iter().map(Option::unwrap_or_default).enumerate();
            let values =
                values.map(|(n, value)| if query.gives_text(n) { csv_text(&value) } else { value });
            let aggregates = query.labels.iter().cloned().zip(values);
            let (header, row) = fixed.chain(aggregates).unzip();
            print_csv([header, row])?;
        }
        Format::Table => {
            let row = |(label, value): (&String, Option<String>)| {
                vec![label.clone(), printable(value.as_deref().unwrap_or("NULL"))]
            };
            let rows: Vec<_> = query.labels.iter().zip(values).map(row).collect();
            print(&format!("{}\n{prose}\n", columns(&rows)))?;
        }
    }
    caveats(outcome, source)
}
