//! The generated tables that `bench` keeps for reuse.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::generate::write_table;
use super::output::tell;
use crate::source::table::Table;
use crate::source::{Source, generate};
use crate::text::{counted, shown, size};

pub struct Datasets(PathBuf);

impl Datasets {
    /// In the folder that the user named, or else in their cache folder.
    pub fn new(named: Option<&Path>) -> Result<Self> {
        let variable =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let folder = named.map(Path::to_owned).or_else(|| Some(cache?.join("pgscanviz")));
        folder.map(Self).context("there is no cache folder; name one with --dir")
    }

    fn path(&self, rows: u64) -> PathBuf {
        self.0.join(format!("large-{rows}.heap"))
    }

    /// Writes it first, unless an earlier run has.
    pub fn large(&self, rows: u64) -> Result<Source> {
        fs::create_dir_all(&self.0).with_context(|| {
            format!("cannot create {} (--dir names another folder)", shown(&self.0))
        })?;
        let (table, path) = (Table::large(rows), self.path(rows));
        if !path.exists() {
            write_table(&table, &path, false)?;
        }
        let source = Source::open(&path, None, None)?;
        ensure!(
            source.relation.pages() as u64 == table.pages(),
            "{} is not the table that was generated; remove it, or use another --dir",
            shown(&path)
        );
        Ok(source)
    }

    /// Removes only what has both our name for a table and our description of it.
    pub fn clean(&self) -> Result<()> {
        let ours = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let rows = name.strip_prefix("large-")?.strip_suffix(".heap")?.parse().ok()?;
            Some(Table::large(rows)).filter(|table| generate::made(table, &self.path(rows)))
        };
        let tables: Vec<Table> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(ours).collect();
        for path in tables.iter().map(|table| self.path(table.rows)) {
            generate::remove(&path).with_context(|| format!("cannot remove {}", shown(&path)))?;
        }
        let (count, bytes) = (tables.len() as u64, tables.iter().map(Table::bytes).sum());
        let (count, folder) = (counted(count, "generated table"), shown(&self.0));
        tell(&format!("removed {count} ({}) from {folder}", size(bytes)));
        Ok(())
    }
}
