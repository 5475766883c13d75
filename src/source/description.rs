//! `FILE.pgscanviz.json`, which gives the columns of the heap file beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::query::Columns;
use crate::text::{decoded, shown};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Description {
    format: u32,
    /// As `--columns` takes them.
    columns: String,
    /// The arguments that made the file. Only for people.
    #[serde(default)]
    made_by: Option<String>,
}

pub(super) fn path_beside(heap: &Path) -> PathBuf {
    heap.with_added_extension("pgscanviz.json")
}

pub(super) fn read_beside(heap: &Path) -> Result<Option<Columns>> {
    let path = path_beside(heap);
    let read = || {
        ensure!(fs::metadata(&path)?.len() <= MAX_BYTES, "it is larger than 1 MiB");
        parse(&decoded(&fs::read(&path)?))
    };
    (path.is_file().then(read).transpose()).with_context(|| {
        format!("cannot use {} (mend it, or remove it and give --columns)", shown(&path))
    })
}

pub(super) fn parse(text: &str) -> Result<Columns> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Version { format } = serde_json::from_str(text)?;
    ensure!(
        format == FORMAT,
        "it has format {format}, and this release reads format {FORMAT}; upgrade pgscanviz"
    );
    Ok(serde_json::from_str::<Description>(text)?.columns.parse()?)
}

pub(super) fn text(columns: &str, made_by: String) -> Result<String> {
    let description =
        Description { format: FORMAT, columns: columns.into(), made_by: Some(made_by) };
    Ok(serde_json::to_string_pretty(&description)? + "\n")
}
