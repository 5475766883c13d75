//! Fetching a table's pages under one snapshot.

use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::catalog;
use super::pageinspect::PageReader;
use super::status::{StatusCollector, replay_position};
use super::transaction::Transaction;
use crate::heap::checksum::Checksums;
use crate::heap::identify::identify;
use crate::heap::{BlockNumber, Geometry, Xid};
use crate::machine::libpq::Connection;
use crate::machine::memory::Mapping;
use crate::machine::os;
use crate::mvcc::{NoSegments, StatusFiles};
use crate::progress::Progress;
use crate::source::listing::Entry;
use crate::source::{Blocks, Cleanup, Origin, Relation, Source};
use crate::text::{counted, size};
use crate::writing::scratch_file;

/// The maximum number of snapshots taken in search of one whose subtransactions are all known.
const MAX_SNAPSHOTS: usize = 8;
const SPOOL_BUFFER: usize = 256 << 10;
const CANNOT_SPOOL: &str =
    "cannot keep the pages in a temporary file; set TMPDIR to a folder with room";

pub(super) fn fetch(
    server: &mut Connection,
    entry: &Entry,
    blocks: Option<&Blocks>,
    progress: &Progress,
) -> Result<Source> {
    let table = Table::find(&mut Transaction::begin(server)?, entry)?;
    let mut tried = 0;
    loop {
        tried += 1;
        let replayed = replay_position(&mut Transaction::begin(server)?)?;
        let transaction = &mut Transaction::begin(server)?;
        // Takes the lock that any SELECT takes, to prevent a rewrite, before taking the snapshot.
        if table.can_be_locked {
            let lock = [b"LOCK TABLE ONLY ", &*table.quoted, b" IN ACCESS SHARE MODE"].concat();
            transaction.connection.execute(&lock)?;
        }
        let collector = StatusCollector::begin(transaction, replayed)?;
        if collector.knows_subtransactions() || tried == MAX_SNAPSHOTS {
            return table.fetch(transaction, collector, blocks, progress);
        }
    }
}

struct Table<'a> {
    entry: &'a Entry,
    /// The table's quoted and qualified name, in the database's encoding.
    quoted: Vec<u8>,
    can_be_locked: bool,
    reader: PageReader,
}

/// A table's files, as they are now.
struct Forks {
    geometry: Geometry,
    pages: usize,
    map_pages: usize,
    /// If the table was rewritten, an id no older than the transaction that last rewrote it.
    rewritten_by: Option<Xid>,
}

impl<'a> Table<'a> {
    /// Looks the table up by its oid, and fails if it has been dropped since it was listed.
    fn find(transaction: &mut Transaction, entry: &'a Entry) -> Result<Self> {
        let reader = PageReader::find(transaction)?;
        let sql = "
            SELECT format('%I.%I', nspname, relname),
                   relkind = 'r' AND has_table_privilege(c.oid, 'SELECT'),
                   relpersistence = 'u' AND pg_is_in_recovery()
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1::oid";
        let name = entry.qualified();
        let Some(row) = transaction.rows(sql, &[&entry.oid])?.pop() else {
            bail!("{name} does not exist any more");
        };
        ensure!(
            !row.is_true(2),
            "{name} is unlogged, so a standby has none of its rows; connect to the primary"
        );
        Ok(Self { entry, quoted: row.bytes(0).into(), can_be_locked: row.is_true(1), reader })
    }

    /// Fails if the table's name or file is no longer the one that the snapshot sees.
    fn forks(&self, transaction: &mut Transaction) -> Result<Forks> {
        let sql = "
            SELECT page, pg_relation_size(oid) / page, pg_relation_size(oid, 'vm') / page,
                   CASE WHEN relfilenode <> oid THEN xmin END
            FROM pg_class, (SELECT current_setting('block_size')::int8 page) setting
            WHERE oid = $1::oid AND relfilenode IN (0, pg_relation_filenode(oid))
              AND oid = to_regclass(convert_from(decode($2::text, 'hex'), 'SQL_ASCII'))";
        let row = transaction.rows(sql, &[&self.entry.oid, &hex::encode(&self.quoted)])?.pop();
        let name = self.entry.qualified();
        let row = row.with_context(|| {
            format!("{name} was rewritten or renamed during the fetch; try again")
        })?;
        Ok(Forks {
            geometry: Geometry::new(row.get(0)?).context("the server has an unknown page size")?,
            pages: row.get(1)?,
            map_pages: row.get(2)?,
            rewritten_by: row.optional(3)?.map(Xid),
        })
    }

    /// False if the role may not call `pg_stat_file`. A map of no pages proves nothing: a VACUUM
    /// that empties the table truncates its map too.
    fn has_no_map_file(&self, transaction: &mut Transaction) -> Result<bool> {
        let sql =
            "SELECT size IS NULL FROM pg_stat_file(pg_relation_filepath($1::oid) || '_vm', true)";
        Ok(transaction.may_call("pg_stat_file(text, bool)")?
            && transaction.row(sql, &[&self.entry.oid])?.is_true(0))
    }

    fn fetch(
        &self,
        transaction: &mut Transaction,
        mut collector: StatusCollector,
        blocks: Option<&Blocks>,
        progress: &Progress,
    ) -> Result<Source> {
        let (name, forks) = (self.entry.qualified(), self.forks(transaction)?);
        let columns = catalog::columns(transaction, self.entry.oid, &self.reader)?;
        let indexes = catalog::indexes(transaction, self.entry.oid, columns.encoding)?;
        let wanted = blocks.map_or(0..forks.pages, |blocks| {
            blocks.start().0 as usize..forks.pages.min(blocks.end().0 as usize + 1)
        });
        ensure!(
            blocks.is_none() || !wanted.is_empty(),
            "--blocks names nothing in {name}, which has {}",
            counted(forks.pages as u64, "block")
        );
        let bytes = (wanted.len() * forks.geometry.page_size()) as u64;
        ensure!(
            os::free_disk_space(&std::env::temp_dir()).is_none_or(|free| free > bytes),
            "{name} takes {}, more than the temporary folder has free; fetch a part with --blocks, or set TMPDIR",
            size(bytes)
        );
        progress.set_total(wanted.len() as u64);
        let spool = scratch_file().context(CANNOT_SPOOL)?;
        let (mut spool, mut fetched) = (BufWriter::with_capacity(SPOOL_BUFFER, spool), 0);
        self.reader.read(transaction, (&self.quoted, "main"), wanted.clone(), |page| {
            collector.record_ids(page);
            fetched += 1;
            progress.report(fetched)?;
            spool.write_all(page).context(CANNOT_SPOOL)
        })?;
        let mut visibility_map = Vec::new();
        self.reader.read(transaction, (&self.quoted, "vm"), 0..forks.map_pages, |page| {
            Ok(visibility_map.write_all(page)?)
        })?;
        let Forks { rewritten_by, .. } = self.forks(transaction)?;
        // A TRUNCATE or a rewrite removes rows whatever snapshots are held, so it moves the horizon.
        let held = collector.horizon(transaction)?;
        let horizon =
            rewritten_by.map(Xid::next).filter(|&after| held.precedes(after)).unwrap_or(held);
        let never_vacuumed = rewritten_by.is_none() && self.has_no_map_file(transaction)?;
        let cleanup = Cleanup { horizon: Some(horizon.0), never_vacuumed };
        let origin = Origin::Server(collector.snapshot.clone());
        let status = Arc::new(StatusFiles::answered(collector.finish(transaction)?));

        let mapping = Mapping::of_file(spool.into_inner().context(CANNOT_SPOOL)?)?;
        identify(&mapping.bytes).map_err(|refusal| anyhow!("{name} {refusal}"))?;
        let mut relation = Relation::empty(forks.geometry);
        relation.append(BlockNumber(wanted.start as u32), mapping)?;
        Ok(Source {
            status,
            columns,
            indexes: Ok(indexes.into()),
            visibility_map: visibility_map.into(),
            checksums: Checksums::InMemory,
            origin,
            cleanup,
            ..Source::new(name, relation, Box::new(NoSegments))
        })
    }
}
