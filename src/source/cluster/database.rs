//! One database's catalogs: its relations, their files, their columns and their indexes.

use std::collections::HashMap;
use std::fs;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::control::relation_map;
use super::rows::{
    AttributeRow, ClassRow, DatabaseRow, IndexKeysRow, PG_ATTRIBUTE, PG_CLASS, PG_COLLATION,
    PG_ENUM, PG_INDEX, PG_INHERITS, PG_NAMESPACE, PG_OPCLASS, PG_TYPE, Row, TypeRow,
};
use super::{Cluster, STALE_CATALOGS};
use crate::query::Columns;
use crate::source::attribute::{Attribute, DEFAULT_COLLATION, collation};
use crate::source::index::{Index, IndexRow, KeyRow};
use crate::source::listing::Entry;
use crate::text::printable;

const DEFAULT_TABLESPACE: u32 = 1663;
const GLOBAL_TABLESPACE: u32 = 1664;
/// Far deeper than domains are ever nested. A longer chain is a cycle.
const MAX_DOMAIN_DEPTH: usize = 100;

pub(super) struct Database<'a> {
    cluster: &'a Cluster,
    own: &'a DatabaseRow,
    map: HashMap<u32, u32>,
    classes: HashMap<u32, ClassRow>,
}

impl<'a> Database<'a> {
    pub fn open(cluster: &'a Cluster, own: &'a DatabaseRow) -> Result<Self> {
        let mut database = Self { cluster, own, map: HashMap::new(), classes: HashMap::new() };
        let folder = cluster.directory.root.join(database.folder(0));
        database.map = relation_map(&folder, cluster.control.major)?;
        let filenode = database.map.get(&PG_CLASS).context("pg_filenode.map lacks pg_class")?;
        let file = format!("{}/{filenode}", database.folder(0));
        let classes = cluster.scan("pg_class", &file, |row| ClassRow::read(row, own.encoding))?;
        database.classes.reserve(classes.len());
        for class in classes {
            if let Some(duplicate) = database.classes.insert(class.oid, class) {
                let name = printable(&duplicate.name);
                bail!("pg_class has two current rows for {name}; {STALE_CATALOGS}");
            }
        }
        Ok(database)
    }

    fn folder(&self, tablespace: u32) -> String {
        let (control, oid) = (self.cluster.control, self.own.oid);
        match if tablespace == 0 { self.own.tablespace } else { tablespace } {
            DEFAULT_TABLESPACE => format!("base/{oid}"),
            GLOBAL_TABLESPACE => "global".into(),
            other => {
                format!("pg_tblspc/{other}/PG_{}_{}/{oid}", control.major, control.catalog_version)
            }
        }
    }

    /// The relation's path within the data directory. `None` for a relation that has no file.
    fn file(&self, class: &ClassRow) -> Option<String> {
        let filenode = match (class.filenode, class.tablespace) {
            (0, GLOBAL_TABLESPACE) => *self.cluster.shared_map.get(&class.oid)?,
            (0, _) => *self.map.get(&class.oid)?,
            (filenode, _) => filenode,
        };
        let folder = self.folder(class.tablespace);
        if class.persistence != b't' {
            return Some(format!("{folder}/{filenode}"));
        }
        // A temporary table's file is named for its session too, as in `t3_16384`.
        let files = fs::read_dir(self.cluster.directory.root.join(&folder)).ok()?;
        let mut names = files.filter_map(|file| file.ok()?.file_name().into_string().ok());
        let name = names.find(|name| name.ends_with(&format!("_{filenode}")))?;
        Some(format!("{folder}/{name}"))
    }

    fn scan<T>(&self, catalog: u32, pick: impl FnMut(Row) -> Option<T>) -> Result<Vec<T>> {
        let found = self.classes.get(&catalog).and_then(|class| Some((class, self.file(class)?)));
        let (class, file) = found.with_context(|| {
            format!("pg_class has no row for catalog {catalog}; {STALE_CATALOGS}")
        })?;
        self.cluster.scan(&class.name, &file, pick)
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        let schema = |row: Row| Some((row.oid(0)?, row.name(4, self.own.encoding)?));
        let schemas: HashMap<_, _> = self.scan(PG_NAMESPACE, schema)?.into_iter().collect();
        let parents = self.scan(PG_INHERITS, |row| Some((row.oid(0)?, row.oid(4)?)))?;
        let mut parents = parents.into_iter().into_group_map();
        let entry = |class: &ClassRow| {
            Some(Entry {
                database: self.own.name.clone(),
                schema: schemas.get(&class.namespace)?.clone(),
                name: class.name.clone(),
                oid: class.oid,
                kind: class.kind,
                persistence: class.persistence,
                is_heap: class.method == Entry::HEAP_METHOD,
                parents: parents.remove(&class.oid).unwrap_or_default(),
                is_partition: class.is_partition,
                is_populated: class.is_populated,
                was_rewritten: class.filenode != class.oid,
                relpages: class.pages,
                estimated_rows: Entry::estimate(class.tuples),
                file: self.file(class),
                bytes: None,
                eic: None,
            })
        };
        Ok(self.classes.values().filter_map(entry).collect())
    }

    /// The table's rows of `pg_attribute`, in the order of its columns.
    pub fn attributes(&self, table: u32) -> Result<Vec<AttributeRow>> {
        let encoding = self.own.encoding;
        let mut rows = self.scan(PG_ATTRIBUTE, |row| {
            let attribute = (row.oid(0)? == table).then(|| AttributeRow::read(row, encoding))?;
            attribute.filter(|attribute| attribute.number > 0)
        })?;
        rows.sort_by_key(|row| row.number);
        let count = self.classes.get(&table).map_or(0, |class| class.columns);
        ensure!(
            rows.iter().map(|row| row.number).eq(1..=count),
            "pg_class gives the table {count} columns, and pg_attribute disagrees; {STALE_CATALOGS}"
        );
        Ok(rows)
    }

    /// `collations` has the oid of each column's.
    pub fn indexes(&self, table: u32, collations: &[u32]) -> Result<Vec<Index>> {
        let rows =
            self.scan(PG_INDEX, |row| (row.oid(4)? == table).then(|| IndexKeysRow::read(row)))?;
        let classes =
            self.scan(PG_OPCLASS, |row| Some((row.oid(0)?, row.name(8, self.own.encoding)?)))?;
        let classes: HashMap<_, _> = classes.into_iter().collect();
        let key = |(number, collation, operator_class, options): (i16, u32, u32, i16)| {
            let own = match usize::try_from(number).ok()?.checked_sub(1) {
                Some(column) => *collations.get(column)?,
                None => collation,
            };
            let class_name = classes.get(&operator_class)?.clone();
            Some(KeyRow {
                number,
                options,
                operator_class,
                class_name,
                has_own_collation: own == collation,
            })
        };
        let index = |IndexKeysRow { oid, is_valid, is_partial, keys }| {
            let (class, keys) =
                (self.classes.get(&oid)?, keys.into_iter().map(key).collect::<Option<_>>()?);
            let (major, name, method) =
                (self.cluster.control.major, class.name.clone(), class.method);
            Some(Index::from(IndexRow { major, name, method, is_valid, is_partial, keys }))
        };
        let rows = rows.into_iter().sorted_by_key(|row| row.as_ref().map(|row| row.oid));
        rows.map(|row| index(row?)).collect::<Option<_>>().context("pg_index is damaged")
    }

    pub fn columns(&self, rows: Vec<AttributeRow>) -> Result<Columns> {
        let encoding = self.own.encoding;
        let types = self.scan(PG_TYPE, |row| Some((row.oid(0)?, TypeRow::read(row, encoding)?)))?;
        let types: HashMap<_, _> = types.into_iter().collect();
        let collations = self.scan(PG_COLLATION, |row| {
            let oid = row.oid(0).filter(|&oid| rows.iter().any(|used| used.collation == oid))?;
            Some((oid, collation(oid, &row.name(4, encoding)?, row.byte(77)? != 0)))
        })?;
        let default = (DEFAULT_COLLATION, self.own.collation.clone());
        let collations: HashMap<_, _> = collations.into_iter().chain([default]).collect();

        let column = |row: AttributeRow| {
            let beneath = |oid: &u32| Some(types.get(oid)?.base_type).filter(|&base| base != 0);
            let stack = std::iter::successors(Some(row.type_oid), beneath).take(MAX_DOMAIN_DEPTH);
            let own_type = types.get(&row.type_oid);
            let base_type = stack.last().unwrap_or(row.type_oid);
            let is_enum = types.get(&base_type).is_some_and(|base| base.is_enum);
            Attribute {
                name: row.name,
                type_name: own_type.map_or(row.type_oid.to_string(), |own| own.name.clone()),
                is_array: own_type.is_some_and(|own| own.is_array),
                base_type,
                labels: if is_enum { self.labels(base_type)? } else { Vec::new() },
                length: row.length,
                alignment: row.alignment,
                generated: row.generated,
                is_dropped: row.is_dropped,
                collation: collations.get(&row.collation).cloned().flatten(),
                missing: row.missing,
            }
            .into_column()
        };
        Ok(Columns::of_catalog(rows.into_iter().map(column).try_collect()?, encoding))
    }

    /// An enum's oids and labels, in sort order.
    fn labels(&self, of_type: u32) -> Result<Vec<(u32, String)>> {
        let mut labels = self.scan(PG_ENUM, |row| {
            let order = f32::from_bits(row.oid(8).filter(|_| row.oid(4) == Some(of_type))?);
            Some((order, (row.oid(0)?, row.name(12, self.own.encoding)?)))
        })?;
        labels.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(labels.into_iter().map(|(_, label)| label).collect())
    }
}
