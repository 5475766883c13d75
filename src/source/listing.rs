//! The relations that some catalogs list, and finding one by the name that was typed.

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

use super::ServerSettings;
use crate::query::{after_only, name_parts, qualified};
use crate::text::{counted, nearest, printable};
use crate::warning::Warning;

const MAX_NAMED: usize = 20;

/// A row of `pg_class`. The names in it are not yet safe to show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub database: String,
    pub schema: String,
    pub name: String,
    pub oid: u32,
    /// `relkind` and `relpersistence`.
    pub kind: u8,
    pub persistence: u8,
    /// False for a table that another access method stores.
    pub is_heap: bool,
    /// The oids of the tables that this table is a partition or a child of.
    pub parents: Vec<u32>,
    pub is_partition: bool,
    /// False for a materialized view that has yet to be refreshed.
    pub is_populated: bool,
    /// Whether the table's file was ever replaced, as by TRUNCATE or VACUUM FULL.
    pub was_rewritten: bool,
    /// `reltuples`, as the last VACUUM or ANALYZE left it.
    pub estimated_rows: Option<u64>,
    /// `relpages`, as the last VACUUM or ANALYZE left it.
    pub relpages: u32,
    /// The path of the table's file, relative to the data directory.
    pub file: Option<String>,
    /// The size of the main fork. Present only if sizes were requested.
    pub bytes: Option<u64>,
    /// The `effective_io_concurrency` that its tablespace sets. Only a server gives it.
    pub eic: Option<u16>,
}

impl Entry {
    pub(super) const HEAP_METHOD: u32 = 2;

    /// `reltuples` is -1, or before PostgreSQL 14 is 0, until the table has been counted.
    pub(super) fn estimate(reltuples: f32) -> Option<u64> {
        (reltuples > 0.0).then_some(reltuples as u64)
    }

    /// The qualified name, safe to show and in the syntax of `--table`.
    pub fn qualified(&self) -> String {
        qualified(&self.schema, &self.name)
    }

    pub fn has_name_of(&self, other: &Self) -> bool {
        (&self.database, &self.schema, &self.name) == (&other.database, &other.schema, &other.name)
    }

    pub fn is_system(&self) -> bool {
        self.schema == "information_schema" || self.schema.starts_with("pg_")
    }

    pub fn is_partitioned(&self) -> bool {
        self.kind == b'p'
    }

    /// Whether the relation is a table of some kind, rather than an index, a view or the like.
    pub fn is_table(&self) -> bool {
        b"rmtp".contains(&self.kind)
    }

    pub fn is_child_of(&self, parent: &Self) -> bool {
        self.parents.contains(&parent.oid) && self.database == parent.database
    }

    pub fn kind_name(&self) -> &'static str {
        match (self.kind, self.persistence) {
            (b'r', _) if self.is_partition => "partition",
            (b'r', b'u') => "unlogged table",
            (b'r', b't') => "temporary table",
            (b'r', _) => "table",
            (b'm', _) => "materialized view",
            (b't', _) => "TOAST table",
            (b'p', _) => "partitioned table",
            (b'i' | b'I', _) => "index",
            (b'S', _) => "sequence",
            (b'v', _) => "view",
            (b'f', _) => "foreign table",
            _ => "composite type",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// The name of the database, or else of the data directory. Safe to show.
    pub name: String,
    /// Sorted by database, schema and name.
    pub entries: Vec<Entry>,
    /// The schemas in which a bare name is looked for first.
    pub search_path: Vec<String>,
    pub server_settings: Option<ServerSettings>,
    pub warnings: Vec<Warning>,
}

impl Listing {
    pub(super) fn new(name: String, mut entries: Vec<Entry>, search_path: Vec<String>) -> Self {
        entries.sort_unstable_by(|a, b| {
            (&a.database, &a.schema, &a.name).cmp(&(&b.database, &b.schema, &b.name))
        });
        Self { name, entries, search_path, ..Self::default() }
    }

    /// As in SQL, a parent's name stands for its children's rows too, unless `ONLY` comes before it.
    pub fn find(&self, typed: &str) -> Result<&Entry> {
        if let Some(name) = after_only(typed) {
            return self.find_by_name(name);
        }
        let entry = self.find_by_name(typed)?;
        let children = self.descendants(entry);
        if !entry.is_partitioned() && entry.is_table() && !children.is_empty() {
            let name = entry.qualified();
            bail!(
                "other tables inherit from {name}, and hold rows of it; for its own rows write \
                 --table {}, or open one of those:\n  {}",
                shell_word(&format!("ONLY {name}")),
                self.named(children, "\n  ")
            );
        }
        Ok(entry)
    }

    /// Finds the table that now has the name of an entry from an earlier listing.
    pub fn find_again(&self, earlier: &Entry) -> Result<&Entry> {
        let found = self.entries.iter().find(|entry| entry.has_name_of(earlier));
        found.with_context(|| format!("{} does not exist any more", earlier.qualified()))
    }

    /// A bare name outside the search path is accepted if only one table has that name.
    fn find_by_name(&self, typed: &str) -> Result<&Entry> {
        let parts = name_parts(typed).unwrap_or_default();
        let has_name = |entry: &&Entry| {
            let own = [&entry.name, &entry.schema, &entry.database];
            !parts.is_empty() && parts.iter().rev().zip(own).all(|(part, own)| part == own)
        };
        match self.entries.iter().filter(has_name).min_set_by_key(|entry| self.rank(entry))[..] {
            [] => Err(self.not_found(typed, parts.last())),
            [entry] => Ok(entry),
            ref several => bail!(
                "{} could be {}; name the schema, and the database with --db",
                printable(typed.trim()),
                self.named(several.iter().copied(), " or ")
            ),
        }
    }

    fn rank(&self, entry: &Entry) -> usize {
        self.search_path.iter().position(|schema| *schema == entry.schema).unwrap_or(usize::MAX)
    }

    fn not_found(&self, typed: &str, name: Option<&String>) -> anyhow::Error {
        let unquoted = typed.replace(['"', '\'', '“', '”'], "");
        let name = name.map_or(unquoted.trim().rsplit('.').next().unwrap_or_default(), |name| name);
        let tables = self.entries.iter().filter(|entry| entry.is_table());
        let tables = tables.filter(|entry| !entry.is_system() || name.starts_with("pg"));
        let near = nearest(
            name,
            tables.sorted_by_key(|entry| self.rank(entry)).map(|entry| (&entry.name, entry)),
        );
        let typed = printable(typed.trim());
        let Some(first) = near.first().map(|entry| entry.qualified()) else {
            return anyhow!("there is no table {typed}; `pgscanviz tables` lists them");
        };
        let hint = " The shell needs its own quotes around SQL's: --table ";
        let quoting =
            if first.contains('"') { hint.to_owned() + &shell_word(&first) } else { "".into() };
        anyhow!("there is no table {typed}; did you mean {}?{quoting}", self.named(near, " or "))
    }

    /// Fails, saying what to open instead, unless `entry` has heap pages of its own.
    pub(super) fn check_readable(&self, entry: &Entry) -> Result<()> {
        let (name, kind) = (entry.qualified(), entry.kind_name());
        if entry.is_partitioned() {
            let leaves = self.leaves(entry);
            if leaves.is_empty() {
                bail!("{name} is partitioned and has no partitions yet, so it has no pages");
            }
            bail!(
                "{name} is partitioned, so it has no pages of its own; open one of its {}:\n  {}",
                counted(leaves.len() as u64, "partition"),
                self.named(leaves, "\n  ")
            );
        } else if !entry.is_table() {
            let article = if kind == "index" { "an" } else { "a" };
            bail!("{name} is {article} {kind}, which has no heap pages; name a table");
        } else if !entry.is_heap {
            bail!("{name} is stored by another access method than heap, which cannot be read");
        } else if !entry.is_populated {
            bail!("{name} has not been populated; run REFRESH MATERIALIZED VIEW first");
        }
        Ok(())
    }

    /// The partitions at any depth that are not partitioned themselves.
    pub fn leaves<'a>(&'a self, root: &'a Entry) -> Vec<&'a Entry> {
        let mut leaves = self.descendants(root);
        leaves.retain(|entry| !entry.is_partitioned());
        leaves
    }

    /// The partitions or children of `root`, at any depth.
    pub fn descendants<'a>(&'a self, root: &'a Entry) -> Vec<&'a Entry> {
        let children = self.entries.iter().filter(|entry| entry.database == root.database);
        let by_parent =
            children.flat_map(|child| child.parents.iter().map(move |&oid| (oid, child)));
        // Each parent's children are removed from the map, so a cycle in damaged catalogs ends.
        let (mut by_parent, mut found, mut next) = (by_parent.into_group_map(), vec![root], 0);
        while let Some(parent) = found.get(next) {
            found.extend(by_parent.remove(&parent.oid).unwrap_or_default());
            next += 1;
        }
        found.into_iter().unique_by(|entry| entry.oid).skip(1).collect()
    }

    fn named<'a>(&self, entries: impl IntoIterator<Item = &'a Entry>, between: &str) -> String {
        let is_mixed = !self.entries.iter().map(|entry| &entry.database).all_equal();
        let name = |entry: &Entry| match is_mixed {
            true => format!("{} (--db {})", entry.qualified(), printable(&entry.database)),
            false => entry.qualified(),
        };
        let mut names = Vec::from_iter(entries.into_iter().map(name));
        if names.len() > MAX_NAMED {
            let more = names.drain(MAX_NAMED..).count();
            names.push(format!("{more} more, which `pgscanviz tables` lists"));
        }
        names.join(between)
    }
}

fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
