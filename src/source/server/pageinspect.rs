//! Reading raw pages with pageinspect's own `get_raw_page`, and never a function that is named like it.

use std::ops::Range;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::transaction::Transaction;
use crate::text::printable;

const PAGES_PER_BATCH: usize = 256;

/// Finds the extension's `get_raw_page`, which takes an `int4` before version 1.9. It is safe to
/// call by name if it has no namesake in its schema, and only a superuser can rename the schema.
const FIND: &str = "
    SELECT p.oid, proargtypes[2]::regtype = 'int8'::regtype, quote_ident(nspname),
           (SELECT rolsuper FROM pg_roles r WHERE r.oid = CASE
                WHEN pg_get_userbyid(nspowner) <> 'pg_database_owner' THEN nspowner
                ELSE (SELECT datdba FROM pg_database WHERE datname = current_database()) END)
           AND NOT EXISTS (
                SELECT FROM pg_proc twin
                WHERE (twin.proname, twin.pronamespace) = (p.proname, p.pronamespace)
                  AND twin.prolang <> p.prolang)
    FROM pg_extension e
    JOIN pg_depend ON (refclassid, refobjid, deptype) = (e.tableoid, e.oid, 'e')
    JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
    JOIN pg_language l ON l.oid = prolang
    JOIN pg_namespace n ON n.oid = pronamespace
    WHERE extname = 'pageinspect' AND proname = 'get_raw_page' AND pronargs = 3 AND lanname = 'c'";

pub(super) struct PageReader {
    function: u32,
    takes_int8: bool,
    /// The function's schema, quoted, if the function is safe to call by name.
    safe_schema: Option<Vec<u8>>,
}

impl PageReader {
    pub fn find(transaction: &mut Transaction) -> Result<Self> {
        let Some(found) = transaction.rows(FIND, &[])?.pop() else {
            let database: String = transaction.row("SELECT current_database()", &[])?.get(0)?;
            bail!(
                "the extension pageinspect is missing from database {}, and pgscanviz changes \
                 nothing itself; have a superuser run `CREATE EXTENSION pageinspect` there",
                printable(&database)
            );
        };
        Ok(Self {
            function: found.get(0)?,
            takes_int8: found.is_true(1),
            safe_schema: found.is_true(3).then(|| found.bytes(2).into()),
        })
    }

    /// `table` is a quoted and qualified name.
    pub fn read(
        &self,
        transaction: &mut Transaction,
        (table, fork): (&[u8], &str),
        blocks: Range<usize>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        for first in blocks.clone().step_by(PAGES_PER_BATCH) {
            let batch = first..blocks.end.min(first + PAGES_PER_BATCH);
            let pages = match &self.safe_schema {
                Some(schema) => self.by_name(transaction, schema, [table, fork.as_bytes()], batch),
                None => self.by_oid(transaction, [table, fork.as_bytes()], batch),
            };
            pages?.iter().try_for_each(|page| take(page))?;
        }
        Ok(())
    }

    /// Reads all the blocks in one round trip.
    fn by_name(
        &self,
        transaction: &mut Transaction,
        schema: &[u8],
        [table, fork]: [&[u8]; 2],
        blocks: Range<usize>,
    ) -> Result<Vec<Vec<u8>>> {
        let call = format!(
            ".get_raw_page($1::text, $2::text, block::{}) FROM generate_series({}::int8, {}) block",
            if self.takes_int8 { "int8" } else { "int4" },
            blocks.start,
            blocks.end - 1
        );
        transaction.binary(&[b"SELECT ", schema, call.as_bytes()].concat(), &[table, fork])
    }

    /// Takes a round trip per block. For a schema whose owner could swap it at any moment.
    fn by_oid(
        &self,
        transaction: &mut Transaction,
        [table, fork]: [&[u8]; 2],
        blocks: Range<usize>,
    ) -> Result<Vec<Vec<u8>>> {
        let unused = if self.takes_int8 { 0 } else { 4 };
        let calls = blocks.map(|block| {
            let block = (block as u64).to_be_bytes().into_iter().skip(unused).collect_vec();
            [table.into(), fork.into(), block]
        });
        transaction.connection.call_each(self.function, calls)
    }
}
