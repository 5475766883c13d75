//! Printing: results to stdout, and everything else to stderr.

use std::collections::HashSet;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::Result;
use serde::Serialize;

use super::{Status, choices};
use crate::heap::Damage;
use crate::heap::checksum::Checksums;
use crate::scan::DamageReport;
use crate::text::{is_terminal_control, printable};
use crate::warning::{Kind, Warning, sentences};

/// Each warning that has gone to stderr, so that JSON can hold the same and none comes twice.
static WARNED: LazyLock<Mutex<(Vec<Warning>, HashSet<Warning>)>> = LazyLock::new(Mutex::default);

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

/// Writes to stderr, with nothing that a terminal would act on. A failure to write is ignored.
pub fn notify(message: &str) {
    let lines: Vec<String> = message.split('\n').map(printable).collect();
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn warn(warning: &Warning) {
    let (in_order, seen) = &mut *WARNED.lock().unwrap_or_else(PoisonError::into_inner);
    if seen.insert(warning.clone()) {
        notify(&format!("warning: {warning}"));
        in_order.push(warning.clone());
    }
}

pub fn warnings_so_far() -> Vec<String> {
    sentences(&WARNED.lock().unwrap_or_else(PoisonError::into_inner).0)
}

/// Warns of each damaged page, and returns the status for them.
pub fn name_damage(report: &DamageReport, checksums: Checksums) -> Status {
    let told = |cause: String, remedy: &str| warn(&Warning::new(Kind::DamagedPages, cause, remedy));
    // With no pg_control, nothing says whether checksums are on.
    let is_ambiguous = |damage: &Damage| checksums == Checksums::Unknown && damage.is_checksum();
    for (block, damage) in &report.named {
        let or_else = if is_ambiguous(damage) { ", or was written with checksums off" } else { "" };
        told(format!("block {block} is damaged{or_else}: {damage}"), "");
    }
    let unnamed = report.count - report.named.len() as u64;
    if unnamed > 0 {
        told(format!("and {unnamed} more"), "`inspect --blocks` examines a part of the file");
    }
    if report.named.iter().any(|(_, damage)| is_ambiguous(damage)) {
        told(
            "a checksum fails if its page is damaged, but also if its cluster has turned checksums \
             off since, as with pg_checksums --disable"
                .into(),
            "--pgdata tells which, --verify=off skips them, and a renamed segment needs --first-block",
        );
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
    let is_raw = |c: char| c != '\n' && is_terminal_control(c);
    let escaped = |c: char| if is_raw(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    if json.contains(is_raw) { json.chars().map(escaped).collect() } else { json }
}

/// Unwraps the `io::Error` in a CSV error, so that a closed pipe is recognised as one.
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
