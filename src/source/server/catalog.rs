//! Asking a server for its tables, their columns, and pageinspect.

use anyhow::{Result, bail, ensure};
use postgres::{Row, Transaction};

use super::quoted;
use crate::heap::encoding::Encoding;
use crate::query::{Collation, Columns};
use crate::source::attribute::{Attribute, DEFAULT_COLLATION, database_collation};
use crate::source::listing::Entry;
use crate::text::printable;

/// Asking a table's size would wait for whoever has it locked, so such a table is given none.
const RELATIONS: &str = "
    SELECT current_database()::text, nspname::text, relname::text, c.oid, relkind, relpersistence,
           relam, coalesce(parents, '{}'), reltuples,
           CASE WHEN $1 THEN pg_relation_filepath(c.oid) END,
           CASE WHEN $1 AND relkind IN ('r', 'm', 't') AND c.oid NOT IN (
               SELECT relation FROM pg_locks
               WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
           ) THEN pg_relation_size(c.oid) END,
           relispartition, relpages
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN (SELECT inhrelid, array_agg(inhparent) parents FROM pg_inherits GROUP BY 1) i
           ON inhrelid = c.oid";

pub(super) fn entries(visit: &mut Transaction, with_sizes: bool) -> Result<Vec<Entry>> {
    let entry = |row: &Row| {
        Ok(Entry {
            database: row.try_get(0)?,
            schema: row.try_get(1)?,
            name: row.try_get(2)?,
            oid: row.try_get(3)?,
            kind: letter(row, 4)?,
            persistence: letter(row, 5)?,
            is_heap: row.try_get::<_, u32>(6)? == Entry::HEAP_METHOD,
            parents: row.try_get(7)?,
            is_partition: row.try_get(11)?,
            counted_pages: row.try_get::<_, i32>(12)?.cast_unsigned(),
            estimated_rows: Entry::estimate(row.try_get(8)?),
            file: row.try_get(9)?,
            bytes: row.try_get::<_, Option<i64>>(10)?.map(i64::cast_unsigned),
        })
    };
    visit.query(RELATIONS, &[&with_sizes])?.iter().map(entry).collect()
}

fn letter(row: &Row, column: usize) -> Result<u8> {
    Ok(row.try_get::<_, i8>(column)?.cast_unsigned())
}

/// The quoted name of the schema that holds pageinspect, once it is known to be usable.
pub(super) fn pageinspect(visit: &mut Transaction) -> Result<String> {
    let row = visit.query_one(
        "SELECT (SELECT nspname::text FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
                 WHERE extname = 'pageinspect'),
                current_setting('is_superuser')::bool, current_user::text, current_database()::text,
                current_setting('server_version_num')::int4 / 10000",
        &[],
    )?;
    let major: i32 = row.try_get(4)?;
    ensure!(
        major >= 12,
        "the server is PostgreSQL {major}, and only 12 and later can be read; its heap files still open"
    );
    let (schema, is_superuser): (Option<String>, bool) = (row.try_get(0)?, row.try_get(1)?);
    let (user, database) = (printable(row.try_get(2)?), printable(row.try_get(3)?));
    let needs_superuser =
        format!("only a superuser may read raw pages, and {user} is not one; connect as one");
    let Some(schema) = schema else {
        bail!(
            "the extension pageinspect is missing from database {database}, and pgscanviz changes \
             nothing itself; have a superuser run `CREATE EXTENSION pageinspect` there{}",
            if is_superuser { String::new() } else { format!(". Also, {needs_superuser}") }
        );
    };
    ensure!(is_superuser, "{needs_superuser}, or open the data directory");
    Ok(quoted(&schema))
}

/// SQL gives `attmissingval` only as text, so its stored form is taken from its own page.
const ATTRIBUTES: &str = "
    SELECT attname::text, coalesce(typname::text, ''), coalesce(typcategory = 'A', false),
           (WITH RECURSIVE stack (type, depth) AS (
                SELECT atttypid, 0
                UNION ALL
                SELECT typbasetype, depth + 1 FROM stack JOIN pg_type d ON d.oid = type
                WHERE typbasetype <> 0
            ) SELECT type FROM stack ORDER BY depth DESC LIMIT 1),
           attlen, attalign, attgenerated, attisdropped,
           attcollation, collname::text, collisdeterministic,
           CASE WHEN atthasmissing THEN (
               SELECT (SCHEMA.tuple_data_split(a.tableoid, t_data, t_infomask, t_infomask2, t_bits))[
                   (SELECT attnum FROM pg_attribute
                    WHERE attrelid = a.tableoid AND attname = 'attmissingval')]
               FROM SCHEMA.heap_page_items(
                   SCHEMA.get_raw_page('pg_catalog.pg_attribute', (a.ctid::text::point)[0]::int4))
               WHERE lp = (a.ctid::text::point)[1]
           ) END
    FROM pg_attribute a
    LEFT JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_collation l ON l.oid = attcollation
    WHERE attrelid = $1::text::regclass AND attnum > 0
    ORDER BY attnum";

/// `table` and `pageinspect` are quoted names.
pub(super) fn columns(visit: &mut Transaction, table: &str, pageinspect: &str) -> Result<Columns> {
    let database = visit.query_one(
        "SELECT encoding, datcollate::text, coalesce(to_jsonb(d) ->> 'datlocprovider', 'c')::\"char\"
         FROM pg_database d WHERE datname = current_database()",
        &[],
    )?;
    let encoding = Encoding::numbered(database.try_get::<_, i32>(0)?.cast_unsigned());
    let default = database_collation(letter(&database, 2)?, database.try_get(1)?);
    let column = |row: &Row| {
        let collation = match row.try_get(8)? {
            0 => None,
            DEFAULT_COLLATION => default.clone(),
            _ => Collation::of(row.try_get(9)?, row.try_get(10)?),
        };
        let attribute = Attribute {
            name: row.try_get(0)?,
            type_name: row.try_get(1)?,
            is_array: row.try_get(2)?,
            base_type: row.try_get(3)?,
            length: row.try_get(4)?,
            alignment: letter(row, 5)?,
            generated: letter(row, 6)?,
            is_dropped: row.try_get(7)?,
            collation,
            missing: row.try_get(11)?,
        };
        attribute.into_column()
    };
    let rows = visit.query(&ATTRIBUTES.replace("SCHEMA", pageinspect), &[&table])?;
    Ok(Columns { list: rows.iter().map(column).collect::<Result<_>>()?, encoding })
}
