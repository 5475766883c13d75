//! The folder in which benchmarks keep their generated tables for reuse.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::table::{Kind, Table};
use super::{Source, generate};
use crate::heap::dataset::Dataset;
use crate::progress::Progress;
use crate::text::shown;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shelf(PathBuf);

impl Shelf {
    /// The folder that the user named, or else one in their cache folder.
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

    /// The bytes that these tables would add.
    pub fn missing_bytes(&self, tables: &[Table]) -> u64 {
        tables.iter().filter(|table| !self.has(table)).map(Table::bytes).sum()
    }

    pub fn check_room(&self, tables: &[Table]) -> Result<()> {
        self.create()?;
        generate::check_room(&self.0, self.missing_bytes(tables))
    }

    fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.0).with_context(|| {
            format!("cannot create {} (--dir names another folder)", shown(&self.0))
        })
    }

    /// Writes it first, unless an earlier run has. Its progress is in pages.
    pub fn open(&self, table: &Table, progress: &Progress) -> Result<Source> {
        self.create()?;
        let path = self.path(table);
        if !self.has(table) {
            generate::write(table, &path, false, progress)?;
        }
        let source = Source::open(&path, None, None)?;
        ensure!(
            source.relation.pages() as u64 == table.pages() && generate::made(table, &path),
            "{} is not the table that was generated; remove it, or use another --dir",
            shown(&path)
        );
        Ok(source)
    }

    /// Removes, and returns, only what has both our name for a table and our description of it.
    pub fn clean(&self) -> Result<Vec<Table>> {
        let ours = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let rows = name.strip_suffix(".heap")?.rsplit('-').next()?.parse().ok()?;
            let kinds = Dataset::ALL.map(Kind::Dataset).into_iter().chain([Kind::Large]);
            kinds.map(|kind| Table { kind, rows }).find(|table| {
                self.path(table) == entry.path() && generate::made(table, &entry.path())
            })
        };
        let tables: Vec<Table> =
            fs::read_dir(&self.0).into_iter().flatten().flatten().filter_map(ours).collect();
        for path in tables.iter().map(|table| self.path(table)) {
            generate::remove(&path).with_context(|| format!("cannot remove {}", shown(&path)))?;
        }
        Ok(tables)
    }
}
