//! Finding a table in a data directory, with no server.
//!
//! The catalogs are heaps too, so they are scanned like any table, for their current rows:
//!
//! ```text
//! global/pg_filenode.map → pg_database → its pg_filenode.map → pg_class → the table's file
//!                                                              pg_attribute → its columns
//!                                                              pg_index → its indexes
//! ```

mod control;
mod database;
mod directory;
mod rows;
mod state;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

pub use self::control::Control;
use self::database::Database;
pub use self::directory::DataDirectory;
pub(super) use self::rows::missing_value;
use self::rows::{DatabaseRow, PG_DATABASE, Row};
use super::files;
use super::index::Index;
use super::listing::{Entry, Listing};
use crate::heap::Page;
use crate::mvcc::{StatusFiles, VisibilityChecker};
use crate::query::{Columns, name_parts};
use crate::text::{nearest, printable, shown};
use crate::warning::{Kind, Warning};

const STALE_CATALOGS: &str = "if the server is running, use --dsn, or run CHECKPOINT and try again";

pub struct Cluster {
    pub(super) directory: DataDirectory,
    pub(super) control: Control,
    status: StatusFiles,
    shared_map: HashMap<u32, u32>,
    databases: Vec<DatabaseRow>,
    /// The first damaged page of each catalog that has been read.
    damage: RefCell<Vec<Warning>>,
    /// The number of catalog rows read so far whose transaction status is unknown.
    assumed: Cell<u32>,
}

impl Cluster {
    pub fn open(directory: DataDirectory) -> Result<Self> {
        let control = Control::read(&directory.root)?;
        let mut cluster = Self {
            status: directory.status_files(control.geometry).map_err(|why| anyhow!("{why}"))?,
            shared_map: control::relation_map(&directory.root.join("global"), control.major)?,
            directory,
            control,
            databases: Vec::new(),
            damage: RefCell::default(),
            assumed: Cell::default(),
        };
        let filenode = cluster.shared_map.get(&PG_DATABASE);
        let file = format!("global/{}", filenode.context("pg_filenode.map lacks pg_database")?);
        cluster.databases = cluster.scan("pg_database", &file, DatabaseRow::read)?;
        Ok(cluster)
    }

    /// Maps a catalog's current rows through `pick`, whatever snapshot the user gave.
    fn scan<T>(
        &self,
        name: &str,
        file: &str,
        mut pick: impl FnMut(Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        let path = self.directory.root.join(file);
        let relation = files::open(&path, None, Some(self.control.sizes()), &mut Vec::new())
            .with_context(|| format!("cannot read {}", printable(name)))?;
        let (mut checker, mut assumed) =
            (VisibilityChecker::new(None, &self.status), self.assumed.get());
        let (mut picked, mut fault) = (Vec::new(), relation.faults().first().cloned());
        for index in relation.pass_from(0) {
            let (block, bytes) = (relation.block(index), relation.page(index));
            let page = Page::new(bytes);
            let damage = self.control.checksums.check(bytes, block).failure();
            let damage = damage.or_else(|| page.clone().map_or_else(Some, Page::first_damage));
            fault = fault.or(damage.map(|damage| (block, damage)));
            let tuples = page.into_iter().flat_map(Page::valid_tuples);
            let current = tuples.filter(|&(_, tuple)| checker.sees(tuple, &mut assumed));
            picked.extend(
                current.filter_map(|(_, tuple)| pick(Row { tuple, major: self.control.major })),
            );
        }
        self.damage.borrow_mut().extend(fault.map(|(block, fault)| {
            let name = printable(name);
            let cause = format!(
                "names or columns may be wrong, since page {block} of {name} is damaged: {fault}"
            );
            let remedy = "copy the table's file elsewhere, and open it with --columns";
            Warning::new(Kind::DamagedCatalog, cause, remedy)
        }));
        self.assumed.set(assumed);
        Ok(picked)
    }

    pub(super) fn damage(&self) -> Vec<Warning> {
        self.damage.borrow().clone()
    }

    /// Warnings about what may be stale or wrong in the catalogs read so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let unsettled = (self.assumed.get() > 0).then(|| {
            let cause = "names or columns may be wrong, since pg_xact is missing or incomplete";
            Warning::new(Kind::DamagedCatalog, cause, "copy the whole data directory")
        });
        self.directory.staleness().or(unsettled).into_iter().chain(self.damage()).unique().collect()
    }

    /// Finds a database by a name that is not folded, as in `psql -d`, or is written as in SQL.
    fn database(&self, typed: &str) -> Result<&DatabaseRow> {
        let named = |name: &str| self.databases.iter().find(|database| database.name == name);
        if let Some(database) = named(typed).or_else(|| named(name_parts(typed)?.first()?)) {
            return Ok(database);
        }
        let names = || self.databases.iter().map(|database| &database.name);
        let near = nearest(typed.trim(), names().map(|name| (name, name)));
        let typed = printable(typed);
        if near.is_empty() {
            let all = names().map(|name| printable(name)).join(", ");
            bail!("there is no database {typed}; there are {all}");
        }
        bail!(
            "there is no database {typed}; did you mean {}?",
            printable(&near.iter().join(" or "))
        )
    }

    /// Lists the relations of `database`, or else of every database but the templates.
    pub fn list(&self, database: Option<&str>, with_sizes: bool) -> Result<Listing> {
        let (mut entries, mut unread) = (Vec::new(), Vec::new());
        let entries_of = |database| Database::open(self, database)?.entries();
        if let Some(name) = database {
            entries = entries_of(self.database(name)?)?;
        } else {
            for database in self.databases.iter().filter(|database| !database.is_template) {
                match entries_of(database) {
                    Ok(more) => entries.extend(more),
                    Err(error) => {
                        let warning = Warning::new(Kind::Source, "a database is left out", "");
                        unread.push(warning.with_private(format!("{}: {error:#}", database.name)));
                    }
                }
            }
        }
        for entry in entries.iter_mut().filter(|entry| with_sizes && entry.is_table()) {
            entry.bytes =
                entry.file.as_ref().and_then(|file| files::size(&self.directory.root.join(file)));
        }
        let name = database.map_or_else(|| shown(&self.directory.root), printable);
        let listing = Listing::new(name, entries, vec!["pg_catalog".into(), "public".into()]);
        Ok(Listing { warnings: [self.warnings(), unread].concat(), ..listing })
    }

    /// A table's columns and, unless their catalogs are damaged, its indexes.
    pub(super) fn layout(&self, entry: &Entry) -> Result<(Columns, Option<Vec<Index>>)> {
        let database = Database::open(self, self.database(&entry.database)?)?;
        let attributes = database.attributes(entry.oid)?;
        let collations = Vec::from_iter(attributes.iter().map(|row| row.collation));
        let columns = database.columns(attributes)?;
        // No answer depends on an index, so damage to those catalogs must not withhold one.
        let (damage, assumed) = (self.damage.take(), self.assumed.get());
        let indexes = database.indexes(entry.oid, &collations).ok();
        let is_sound = self.damage.replace(damage).is_empty();
        self.assumed.set(assumed);
        Ok((columns, indexes.filter(|_| is_sound)))
    }

    /// The table whose first segment is `file`, if `file` is in a database's folder.
    pub(super) fn table_in(&self, file: &Path) -> Result<Option<Entry>> {
        let Ok(file) = fs::canonicalize(file) else { return Ok(None) };
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
        let has_it =
            |database: &&DatabaseRow| folder == "global" || *folder == *database.oid.to_string();
        let Some(database) = self.databases.iter().find(has_it) else { return Ok(None) };
        let identity = |path: &Path| fs::metadata(path).ok().map(|meta| (meta.dev(), meta.ino()));
        let is_its_file = |own: &String| {
            Path::new(own).file_name() == file.file_name()
                && identity(&self.directory.root.join(own)) == identity(&file)
        };
        let mut entries = Database::open(self, database)?.entries()?.into_iter();
        let entry = entries.find(|entry| entry.file.as_ref().is_some_and(is_its_file));
        Ok(Some(entry.context("no current table has this file")?))
    }
}
