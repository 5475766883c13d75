//! `pgscanviz tables`.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::Status;
use super::output::{Format, FormatOption, print, print_csv, print_json, warn, warnings_so_far};
use super::source::PlaceOptions;
use crate::source::listing::Entry;
use crate::text::{
    JSON_FORMAT, aligned_columns, counted, csv_text, field, grouped, printable, size, with_header,
};

const FIELDS: [&str; 9] =
    ["database", "schema", "name", "kind", "oid", "bytes", "estimated_rows", "parent", "file"];

#[derive(clap::Args)]
#[command(mut_arg("source", |source| source.help("The data directory whose tables are listed").value_name("DATADIR")))]
#[command(mut_arg("db", |db| db.help("The database whose tables are listed [default: the one in --dsn; in a data directory, all]")))]
pub struct Args {
    /// Also list the system catalogs, TOAST tables and temporary tables
    #[arg(long)]
    system: bool,
    #[command(flatten)]
    place: PlaceOptions,
    #[command(flatten)]
    output: FormatOption,
}

pub fn run(args: Args) -> Result<Status> {
    let instance = args.place.instance()?.ok_or_else(|| args.place.needs_instance("`tables`"))?;
    let listing = instance.list(true)?;
    listing.warnings.iter().for_each(warn);
    let by_oid: HashMap<_, _> =
        listing.entries.iter().map(|entry| ((&entry.database, entry.oid), entry)).collect();
    let parent = |entry: &Entry| by_oid.get(&(&entry.database, *entry.parents.first()?)).copied();
    let is_listed = |entry: &&Entry| entry.is_table() && (args.system || !entry.is_system());
    let tables = Vec::from_iter(listing.entries.iter().filter(is_listed));
    let values = |entry: &Entry| {
        [
            json!(entry.database),
            json!(entry.schema),
            json!(entry.name),
            json!(entry.kind_name()),
            json!(entry.oid),
            json!(entry.bytes),
            json!(entry.estimated_rows),
            json!(parent(entry).map(Entry::qualified)),
            json!(entry.file),
        ]
    };
    match args.output.format {
        Format::Json => {
            let object = |entry| Value::from_iter(FIELDS.into_iter().zip(values(entry)));
            let tables = Vec::from_iter(tables.into_iter().map(object));
            print_json(
                &json!({ "format": JSON_FORMAT, "tables": tables, "warnings": warnings_so_far() }),
            )
        }
        Format::Csv => {
            let row = |entry| values(entry).map(|value| csv_text(&field(&value)));
            print_csv(with_header(FIELDS, tables.into_iter().map(row)))
        }
        Format::Table if tables.is_empty() => print(&format!(
            "{} has no tables of its own; --system lists its catalogs.\n",
            listing.name
        )),
        Format::Table => {
            let row = |entry: &&Entry| {
                let kind = match parent(entry).filter(|_| entry.is_partition) {
                    Some(parent) => format!("partition of {}", parent.qualified()),
                    None => entry.kind_name().into(),
                };
                let figures = [entry.bytes.map(size), entry.estimated_rows.map(grouped)];
                let names = [printable(&entry.database), entry.qualified(), kind];
                names.into_iter().chain(figures.map(|figure| figure.unwrap_or("n/a".into())))
            };
            let header = ["database", "table", "kind", "size", "rows"];
            let rows = with_header(header, tables.iter().map(row));
            print(&format!(
                "{}\n{}. Rows are the catalog's estimate: n/a until a VACUUM or ANALYZE.\n",
                aligned_columns(&rows, 2, 3),
                counted(tables.len() as u64, "table")
            ))
        }
    }?;
    Ok(Status::Done)
}
