//! Asking a server for its tables, their columns and their indexes.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::pageinspect::PageReader;
use super::transaction::{Row, Transaction};
use crate::heap::encoding::Encoding;
use crate::heap::{ItemNumber, Page};
use crate::query::{Columns, search_path};
use crate::source::attribute::{Attribute, DEFAULT_COLLATION, collation, database_collation};
use crate::source::cluster::missing_value;
use crate::source::index::{Index, IndexRow, KeyRow};
use crate::source::listing::{Entry, Listing};
use crate::source::{SETTING_NAMES, ServerSettings, TABLESPACE_EIC};
use crate::text::printable;

/// `reset_val` is the search path that the session had before the transaction fixed it.
const DATABASE: &str = "
    SELECT datname, encoding, datcollate, coalesce(to_jsonb(d) ->> 'datlocprovider', 'c'),
           (SELECT reset_val FROM pg_settings WHERE name = 'search_path'), current_user
    FROM pg_database d WHERE datname = current_database()";

/// `pg_relation_size` would wait for an exclusive lock, so a locked table is given no size.
const RELATIONS: &str = "
    SELECT nspname, relname, c.oid, relkind, relpersistence, relam,
           array_to_string(parents, ' '), reltuples,
           CASE WHEN $1::bool THEN pg_relation_filepath(c.oid) END,
           CASE WHEN $1::bool AND relkind IN ('r', 'm', 't') AND c.oid NOT IN (
               SELECT relation FROM pg_locks
               WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
           ) THEN pg_relation_size(c.oid) END,
           relispartition, relpages, relispopulated, relfilenode <> c.oid, {eic}
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN (SELECT inhrelid, array_agg(inhparent) parents FROM pg_inherits GROUP BY 1) i
           ON inhrelid = c.oid";

pub(super) fn listing(transaction: &mut Transaction, with_sizes: bool) -> Result<Listing> {
    let database = transaction.row(DATABASE, &[])?;
    let encoding = Encoding::numbered(database.get(1)?);
    let [name, path, user] = [0, 4, 5].map(|column| encoding.decode(database.bytes(column)));
    let entry = |row: &Row| {
        let parents = row.optional::<String>(6)?.unwrap_or_default();
        anyhow::Ok(Entry {
            database: name.clone(),
            schema: encoding.decode(row.bytes(0)),
            name: encoding.decode(row.bytes(1)),
            oid: row.get(2)?,
            kind: row.letter(3),
            persistence: row.letter(4),
            is_heap: row.get::<u32>(5)? == Entry::HEAP_METHOD,
            parents: parents.split_whitespace().map(str::parse).try_collect()?,
            estimated_rows: Entry::estimate(row.get(7)?),
            file: row.optional(8)?,
            bytes: row.optional(9)?,
            is_partition: row.is_true(10),
            relpages: row.get::<i32>(11)?.cast_unsigned(),
            is_populated: row.is_true(12),
            was_rewritten: row.is_true(13),
            eic: row.optional(14)?,
        })
    };
    let relations =
        transaction.rows(&RELATIONS.replace("{eic}", TABLESPACE_EIC), &[&with_sizes])?;
    let entries = relations.iter().map(entry).try_collect()?;
    let sql = format!("SELECT name, setting FROM pg_settings WHERE name IN ({SETTING_NAMES})");
    let setting = |row: &Row| anyhow::Ok((row.get(0)?, row.get(1)?));
    let settings = transaction.rows(&sql, &[])?.iter().map(setting).try_collect()?;
    Ok(Listing {
        server_settings: ServerSettings::new(&settings),
        ..Listing::new(printable(&name), entries, search_path(&path, &user))
    })
}

/// A row for each key of each index. The vectors of `pg_index` count from 0.
const INDEX_KEYS: &str = "
    SELECT indexrelid, relname, relam, indisvalid, indpred IS NOT NULL, indkey[n], indoption[n],
           indclass[n], opcname, indcollation[n] = attcollation
    FROM pg_index
    JOIN pg_class c ON c.oid = indexrelid
    CROSS JOIN generate_series(0, indnkeyatts::int4 - 1) n
    JOIN pg_opclass o ON o.oid = indclass[n]
    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[n]
    WHERE indrelid = $1::oid
    ORDER BY indexrelid, n";

pub(super) fn indexes(
    transaction: &mut Transaction,
    table: u32,
    encoding: Encoding,
) -> Result<Vec<Index>> {
    let major = transaction.connection.server_major().cast_unsigned();
    let key = |row: &Row| {
        anyhow::Ok(KeyRow {
            number: row.get(5)?,
            options: row.get(6)?,
            operator_class: row.get(7)?,
            class_name: encoding.decode(row.bytes(8)),
            has_own_collation: row.is_true(9),
        })
    };
    let index = |rows: &[Row]| {
        Ok(Index::from(IndexRow {
            major,
            name: encoding.decode(rows[0].bytes(1)),
            method: rows[0].get(2)?,
            is_valid: rows[0].is_true(3),
            is_partial: rows[0].is_true(4),
            keys: rows.iter().map(key).try_collect()?,
        }))
    };
    let rows = transaction.rows(INDEX_KEYS, &[&table])?;
    rows.chunk_by(|one, next| one.bytes(0) == next.bytes(0)).map(index).collect()
}

const ATTRIBUTES: &str = "
    SELECT attname, typname, typcategory = 'A',
           (WITH RECURSIVE stack (type, depth) AS (
                SELECT atttypid, 0
                UNION ALL
                SELECT typbasetype, depth + 1 FROM stack JOIN pg_type d ON d.oid = type
                WHERE typbasetype <> 0
            ) SELECT type FROM stack ORDER BY depth DESC LIMIT 1),
           attlen, attalign, attgenerated, attisdropped,
           attcollation, collname, collisdeterministic,
           CASE WHEN atthasmissing THEN (a.ctid::text::point)[0]::int8 END, (a.ctid::text::point)[1]::int4,
           typcategory = 'E'
    FROM pg_attribute a
    LEFT JOIN pg_type t ON t.oid = atttypid
    LEFT JOIN pg_collation l ON l.oid = attcollation
    WHERE attrelid = $1::oid AND attnum > 0
    ORDER BY attnum";

const LABELS: &str =
    "SELECT oid, enumlabel FROM pg_enum WHERE enumtypid = $1::oid ORDER BY enumsortorder";

pub(super) fn columns(
    transaction: &mut Transaction,
    table: u32,
    reader: &PageReader,
) -> Result<Columns> {
    let database = transaction.row(DATABASE, &[])?;
    let encoding = Encoding::numbered(database.get(1)?);
    let default = database_collation(database.letter(3), &encoding.decode(database.bytes(2)));
    let rows = transaction.rows(ATTRIBUTES, &[&table])?;
    let column = |row: &Row| {
        let text = |column| encoding.decode(row.bytes(column));
        let base_type: u32 = row.get(3)?;
        let labels = match row.is_true(13) {
            true => transaction.rows(LABELS, &[&base_type])?,
            false => Vec::new(),
        };
        let label = |row: &Row| anyhow::Ok((row.get(0)?, encoding.decode(row.bytes(1))));
        let missing = match row.optional(11)? {
            Some(block) => stored_default(transaction, reader, block, ItemNumber(row.get(12)?))?,
            None => None,
        };
        let attribute = Attribute {
            name: text(0),
            type_name: text(1),
            is_array: row.is_true(2),
            base_type,
            labels: labels.iter().map(label).try_collect()?,
            length: row.get(4)?,
            alignment: row.letter(5),
            generated: row.letter(6),
            is_dropped: row.is_true(7),
            collation: match row.get(8)? {
                0 => None,
                DEFAULT_COLLATION => default.clone(),
                oid => collation(oid, &text(9), row.is_true(10)),
            },
            missing,
        };
        attribute.into_column()
    };
    Ok(Columns::of_catalog(rows.iter().map(column).try_collect()?, encoding))
}

/// SQL gives `attmissingval` only as text, so its stored form is read from the raw catalog page.
fn stored_default(
    transaction: &mut Transaction,
    reader: &PageReader,
    block: usize,
    item: ItemNumber,
) -> Result<Option<Vec<u8>>> {
    let (major, mut found) = (transaction.connection.server_major().cast_unsigned(), None);
    reader.read(transaction, (b"pg_catalog.pg_attribute", "main"), block..block + 1, |bytes| {
        let mut tuples = Page::new(bytes).into_iter().flat_map(Page::valid_tuples);
        found = tuples.find(|tuple| tuple.0 == item).and_then(|it| missing_value(it.1, major));
        Ok(())
    })?;
    found.context("a column's default cannot be read from this server's pg_attribute")
}
