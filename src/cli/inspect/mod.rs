//! `pgscanviz inspect`: the rows of pageinspect's `heap_page_items`, and each page's checksum.

mod item;
mod line;
mod verification;

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use self::item::{COLUMNS, Findings, each_item};
use self::line::LONGEST_LINE;
use super::Status;
use super::options::RowOptions;
use super::output::{
    Format, FormatOption, csv_error, json_text, name_damage, stdout, warn, warnings_so_far,
};
use super::source::SourceOptions;
use crate::query::{Columns, Role};
use crate::scan::ScanContext;
use crate::text::{JSON_FORMAT, csv_text, field, printable};
use crate::warning::{Kind, Warning};

#[derive(clap::Args)]
pub struct Args {
    /// Also print whether each tuple is visible, and the values of its columns
    #[arg(long)]
    values: bool,
    #[command(flatten)]
    source: SourceOptions,
    #[command(flatten)]
    rows: RowOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(args: Args) -> Result<Status> {
    let context = &args.rows.context(args.source.open()?)?;
    let columns = args.values.then_some(&context.source.columns);
    if columns.is_some_and(|columns| columns.list.is_empty()) {
        bail_usage!("--values needs the columns; list them, as in --columns 'a int8, b text'");
    }
    context.snapshot_warning.iter().filter(|_| args.values).for_each(warn);
    let out = &mut stdout();
    let findings = match args.output.format {
        Format::Table => print_table(context, columns, out),
        Format::Csv => print_csv(context, columns, out),
        Format::Json => print_json(context, columns, out),
    }?;
    out.flush()?;
    // The other formats say so themselves.
    if findings.checksums.has_uncertain && args.output.format == Format::Csv {
        warn(&Warning::new(Kind::UncertainChecksum, findings.checksums.to_string(), ""));
    }
    Ok(report(context, &findings))
}

/// Warns of what is damaged or unknown, and returns the status for it.
fn report(context: &ScanContext, findings: &Findings) -> Status {
    if findings.unknown > 0 {
        warn(&context.unknown_visibility(findings.unknown));
    }
    name_damage(&findings.damage, context.source.checksums)
}

/// The headings of the columns that `--values` adds.
fn headings(columns: Option<&Columns>) -> Vec<&str> {
    let listed = columns.into_iter().flat_map(|columns| &columns.list);
    let names = listed.filter(|column| column.role == Role::Ordinary).map(|column| &*column.name);
    columns.map(|_| "visible").into_iter().chain(names).collect()
}

fn print_table(
    context: &ScanContext,
    columns: Option<&Columns>,
    out: &mut impl Write,
) -> Result<Findings> {
    let mut print = |cells: Vec<String>, content: Vec<String>| {
        let cells = cells.iter().zip(COLUMNS).map(|(cell, (_, width))| match width {
            0 => format!("{cell:8}"),
            _ => format!("{cell:>width$}"),
        });
        let content = content.iter().map(|text| format!("| {text}"));
        writeln!(out, "{}", cells.chain(content).join(" ").trim_end())
    };
    print(
        COLUMNS.map(|(name, _)| name.into()).into(),
        headings(columns).into_iter().map(printable).collect(),
    )?;
    let findings = each_item(context, columns, |item| {
        let content = item.content_texts(printable).map(|text| text.unwrap_or("NULL".into()));
        Ok(print(item.fields().iter().map(field).collect(), content.collect())?)
    })?;
    writeln!(out, "{}", findings.checksums)?;
    Ok(findings)
}

fn print_csv(
    context: &ScanContext,
    columns: Option<&Columns>,
    out: &mut impl Write,
) -> Result<Findings> {
    let quoted = |fields: &mut dyn Iterator<Item = String>, out: &mut dyn Write| {
        let mut line = Vec::new();
        csv::Writer::from_writer(&mut line).write_record(fields).map_err(csv_error)?;
        anyhow::Ok(out.write_all(&line)?)
    };
    let (mut line, headings) = ([0; LONGEST_LINE], headings(columns));
    let fixed = COLUMNS.into_iter().map(|(name, _)| name);
    quoted(&mut fixed.chain(headings.iter().copied()).map(csv_text), out)?;
    each_item(context, columns, |item| {
        let length = item.write_csv(&mut line);
        line[length - 1] = if columns.is_some() { b',' } else { b'\n' };
        out.write_all(&line[..length])?;
        if columns.is_some() {
            let texts = item.content_texts(csv_text).map(Option::unwrap_or_default);
            quoted(&mut texts.pad_using(headings.len(), |_| String::new()), out)?;
        }
        Ok(())
    })
}

/// Prints JSON piece by piece, so that memory does not grow with the table.
fn print_json(
    context: &ScanContext,
    columns: Option<&Columns>,
    out: &mut impl Write,
) -> Result<Findings> {
    write!(out, "{{\"format\":{JSON_FORMAT},\"items\":[")?;
    let (mut comma, headings) = ("", headings(columns));
    let findings = each_item(context, columns, |item| {
        let mut object =
            Value::from_iter(COLUMNS.into_iter().map(|(name, _)| name).zip(item.fields()));
        if let Some((visibility, cells)) = &item.content {
            let values = headings.iter().copied().zip(item.content_texts(str::to_owned)).skip(1);
            object["visible"] = (*visibility).into();
            object["values"] =
                values.zip(cells).filter(|(_, cell)| !cell.is_unknown).map(|it| it.0).collect();
        }
        let comma = std::mem::replace(&mut comma, ",");
        Ok(write!(out, "{comma}\n{}", json_text(object.to_string()))?)
    })?;
    let (damaged, checksums) = (findings.damage.count, json!(findings.checksums));
    // The warnings are made now, to go in the JSON. None is printed twice.
    report(context, &findings);
    let warnings = json_text(json!(warnings_so_far()).to_string());
    writeln!(
        out,
        "\n],\"damaged_pages\":{damaged},\"checksums\":{checksums},\"warnings\":{warnings}}}"
    )?;
    Ok(findings)
}
