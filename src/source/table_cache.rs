//! The folder in which benchmarks keep their generated tables for reuse.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::table::Table;
use super::{Source, generate};
use crate::progress::Progress;
use crate::text::shown;
use crate::writing;

/// Enough pages to distinguish a generated table from another that replaced it.
const PAGES_COMPARED: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TableCache(PathBuf);

impl TableCache {
    /// Uses the folder that the user named, or else one in the user's cache folder.
    pub fn new(named: Option<&Path>) -> Result<Self> {
        let variable =
            |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let folder = named.map(Path::to_owned).or_else(|| Some(cache?.join("pgscanviz")));
        folder.map(Self).context("there is no cache folder; name one with --dir")
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, table: &Table) -> PathBuf {
        self.0.join(format!("{}-{}.heap", table.name(), table.rows))
    }

    pub fn has(&self, table: &Table) -> bool {
        self.path(table).exists()
    }

    /// The total size of those `tables` that are not cached yet.
    pub fn missing_bytes(&self, tables: &[Table]) -> u64 {
        tables.iter().filter(|table| !self.has(table)).map(Table::bytes).sum()
    }

    pub fn check_room(&self, tables: &[Table]) -> Result<()> {
        self.create()?;
        generate::check_room(&self.0, self.missing_bytes(tables))
    }

    fn create(&self) -> Result<()> {
        writing::create_folder(&self.0)
            .context("cannot keep tables there (--dir names another folder)")
    }

    /// Opens the table, first writing it unless it is cached. Reports progress in pages.
    pub fn open(&self, table: &Table, progress: &Progress) -> Result<Source> {
        self.create()?;
        let path = self.path(table);
        if !self.has(table) {
            // Forcing can replace only what an earlier run left of the same table.
            generate::write(table, &path, true, progress)?;
        }
        let source = Source::open(&path, None, None)?;
        let mut expected = vec![0; source.relation.geometry().page_size()];
        let is_as_written = |index| {
            table.write_page(index, &mut expected);
            source.relation.page(index) == expected
        };
        ensure!(
            generate::written_at(&path) == Some(*table)
                && source.relation.bytes() == table.bytes()
                && source.relation.pages() as u64 == table.pages()
                && source.relation.spread(PAGES_COMPARED).all(is_as_written),
            "{} is not the table that was generated; remove it, or use another --dir",
            shown(&path)
        );
        Ok(source)
    }

    /// Removes and returns the tables whose file names and contents are exactly as generated.
    pub fn clean(&self) -> Result<Vec<Table>> {
        writing::check_folder(&self.0)?;
        let mut removed = Vec::new();
        let paths = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths {
            if let Some(table) = generate::written_at(&path)
                && self.path(&table) == path
                && generate::remove(&table, &path)?
            {
                removed.push(table);
            }
        }
        Ok(removed)
    }
}
