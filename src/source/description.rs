//! `FILE.pgscanviz.json`, which gives the columns of the heap file beside it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::table::Table;
use super::{Cleanup, Source};
use crate::query::Columns;
use crate::text::{decoded, shown};
use crate::writing::companions::description_path;

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    /// The columns, in the syntax of `--columns`.
    columns: String,
    /// The command-line arguments that generated the file.
    #[serde(default)]
    made_by: Option<String>,
    /// The `xmin` of a snapshot that was held open until the file was copied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    horizon: Option<u64>,
}

pub(super) struct Description {
    columns: Columns,
    /// The generated table, if `gen` wrote the file.
    pub generated: Option<Table>,
    horizon: Option<u32>,
}

pub(super) fn read_beside(heap: &Path) -> Result<Option<Description>> {
    let path = description_path(heap);
    let read = || {
        ensure!(fs::metadata(&path)?.len() <= MAX_BYTES, "it is larger than 1 MiB");
        parse(&decoded(&fs::read(&path)?))
    };
    (path.is_file().then(read).transpose()).with_context(|| {
        format!("cannot use {} (mend it, or remove it and give --columns)", shown(&path))
    })
}

pub(super) fn parse(text: &str) -> Result<Description> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_str(text)?;
    ensure!(
        format == FORMAT,
        "it has format {format}, and this release reads format {FORMAT}; upgrade pgscanviz"
    );
    let Stored { columns, made_by, horizon, .. } = serde_json::from_str(text)?;
    Ok(Description {
        columns: columns.parse()?,
        generated: made_by.as_deref().and_then(Table::from_command),
        // Tuples lack the epoch that a snapshot has in its high half.
        horizon: horizon.map(|xid| xid as u32),
    })
}

pub(super) fn text(table: &Table) -> Result<String> {
    let (columns, made_by) = (table.columns().into(), Some(table.command()));
    let stored = Stored { format: FORMAT, columns, made_by, horizon: None };
    Ok(serde_json::to_string_pretty(&stored)? + "\n")
}

impl Description {
    pub fn apply_to(self, source: &mut Source) -> Result<()> {
        source.cleanup.horizon = self.horizon.or(source.cleanup.horizon);
        if self.generated.is_some() {
            (source.columns, source.cleanup) = (self.columns.built_in(), Cleanup::NONE);
        } else {
            let mut columns = self.columns;
            columns.learn_from(&source.columns)?;
            source.columns = columns;
        }
        Ok(())
    }
}
