//! Fetching a table's pages from a running server.
//!
//! Each *visit* is one connection and one read-only transaction, and ends before anything is
//! scanned. The table is read only through pageinspect: a query would set hint bits and prune.

mod catalog;
mod connect;
mod conninfo;
mod passfile;
mod tls;
mod transactions;

use std::io::{BufWriter, Write};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use postgres::error::SqlState;
use postgres::{Client, IsolationLevel, Transaction};

use self::conninfo::Conninfo;
pub use self::conninfo::looks_like_dsn;
use self::transactions::{Inquiry, REPLAY_POSITION};
use super::listing::{Entry, Listing};
use super::{Blocks, Origin, Relation, Source};
use crate::heap::checksum::Checksums;
use crate::heap::identify::identify;
use crate::heap::{BlockNumber, Geometry};
use crate::machine::memory::Mapping;
use crate::machine::os;
use crate::mvcc::{NoSegments, StatusFiles};
use crate::progress::Progress;
use crate::text::{printable, size};

const PAGES_A_BATCH: usize = 256;
const LOCK_SECONDS: u32 = 5;
const CANNOT_SPOOL: &str =
    "cannot keep the pages in a temporary file; set TMPDIR to a folder with room";

pub struct Server(Conninfo);

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Server {
    /// Does not connect yet. `database` overrides the DSN's.
    pub fn new(dsn: &str, database: Option<&str>) -> Result<Self> {
        Conninfo::new(dsn, database).map(Self)
    }

    /// Safe to show.
    pub fn database(&self) -> String {
        printable(&connect::database(&self.0))
    }

    fn visit<T>(&self, work: impl FnOnce(&mut Client) -> Result<T>) -> Result<T> {
        work(&mut connect::connect(&self.0)?).map_err(explained)
    }

    pub(super) fn list(&self, with_sizes: bool) -> Result<Listing> {
        self.visit(|client| {
            let path = client.query_one("SELECT pg_catalog.current_schemas(true)::text[]", &[])?;
            Ok(Listing::new(catalog::entries(&mut begin(client)?, with_sizes)?, path.try_get(0)?))
        })
    }

    pub(super) fn fetch(
        &self,
        entry: &Entry,
        blocks: Option<&Blocks>,
        progress: &Progress,
    ) -> Result<Source> {
        self.visit(|client| fetch(client, entry, blocks, progress))
    }
}

/// The snapshot is taken by the first query. Dropping the transaction ends it.
fn begin(client: &mut Client) -> Result<Transaction<'_>> {
    let settings = client.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
    let mut visit = settings.read_only(true).start()?;
    // With only the catalog on the path, no user's function can stand in for one that is called here.
    visit.batch_execute(&format!(
        "SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off;
         SET LOCAL lock_timeout = '{LOCK_SECONDS}s'"
    ))?;
    Ok(visit)
}

fn fetch(
    client: &mut Client,
    entry: &Entry,
    blocks: Option<&Blocks>,
    progress: &Progress,
) -> Result<Source> {
    let table = &format!("{}.{}", quoted(&entry.schema), quoted(&entry.name));
    let pageinspect = &catalog::pageinspect(&mut begin(client)?)?;
    let replayed = client.query_one(REPLAY_POSITION, &[])?.try_get(0)?;
    let visit = &mut begin(client)?;
    // The lock that any SELECT takes, against a rewrite. Only an ordinary table can be given it.
    if entry.kind == b'r' {
        visit.batch_execute(&format!("LOCK TABLE ONLY {table} IN ACCESS SHARE MODE"))?;
    }
    let mut inquiry = Inquiry::begin(visit, replayed)?;
    let columns = catalog::columns(visit, table, pageinspect)?;
    let before = Forks::of(visit, table)?;

    let wanted = blocks.map_or(0..before.pages, |blocks| {
        blocks.start().0 as usize..before.pages.min(blocks.end().0 as usize + 1)
    });
    let name = entry.qualified();
    ensure!(
        blocks.is_none() || !wanted.is_empty(),
        "--blocks names nothing in {name}, which has {}",
        crate::text::counted(before.pages as u64, "block")
    );
    let bytes = (wanted.len() * before.geometry.page_size()) as u64;
    ensure!(
        os::free_disk_space(&std::env::temp_dir()).is_none_or(|free| free > bytes),
        "{name} takes {}, more than the temporary folder has free; fetch a part with --blocks, or set TMPDIR",
        size(bytes)
    );
    progress.set_total(wanted.len() as u64);
    let reader = PageReader { table, pageinspect };
    let mut spool = BufWriter::new(tempfile::tempfile().context(CANNOT_SPOOL)?);
    let mut fetched = 0;
    reader.read(visit, "main", wanted.clone(), |page| {
        inquiry.note(page);
        fetched += 1;
        progress.report(fetched)?;
        spool.write_all(page).context(CANNOT_SPOOL)
    })?;
    let mut visibility_map = Vec::new();
    reader.read(visit, "vm", 0..before.map_pages, |page| Ok(visibility_map.write_all(page)?))?;
    let is_same_file = Forks::of(visit, table)?.filenode == before.filenode;
    ensure!(is_same_file, "{name} was rewritten during the fetch; try again");
    let origin = Origin::Server(inquiry.snapshot.clone());
    let status = Arc::new(StatusFiles::answered(inquiry.finish(visit)?));

    let mapping = Mapping::of_file(spool.into_inner().context(CANNOT_SPOOL)?)?;
    identify(&mapping.bytes).map_err(|refusal| anyhow!("{name} {refusal}"))?;
    let mut relation = Relation::empty(before.geometry);
    relation.append(BlockNumber(wanted.start as u32), mapping)?;
    Ok(Source {
        status,
        columns,
        visibility_map: visibility_map.into(),
        checksums: Checksums::InMemory,
        origin,
        ..Source::new(name, relation, Box::new(NoSegments))
    })
}

/// A table's files, as they are now.
struct Forks {
    filenode: Option<u32>,
    geometry: Geometry,
    pages: usize,
    map_pages: usize,
}

impl Forks {
    fn of(visit: &mut Transaction, table: &str) -> Result<Self> {
        let row = visit.query_one(
            "SELECT pg_relation_filenode(t), page, pg_relation_size(t) / page, pg_relation_size(t, 'vm') / page
             FROM (SELECT $1::text::regclass t, current_setting('block_size')::int8 page) given",
            &[&table],
        )?;
        let count = |column| anyhow::Ok(usize::try_from(row.try_get::<_, i64>(column)?)?);
        Ok(Self {
            filenode: row.try_get(0)?,
            geometry: Geometry::new(count(1)?).context("the server has an unknown page size")?,
            pages: count(2)?,
            map_pages: count(3)?,
        })
    }
}

struct PageReader<'a> {
    table: &'a str,
    pageinspect: &'a str,
}

impl PageReader<'_> {
    fn read(
        &self,
        visit: &mut Transaction,
        fork: &str,
        blocks: Range<usize>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let statement = visit.prepare(&format!(
            "SELECT {}.get_raw_page($1, $2, block) FROM generate_series($3::int4, $4::int4) block",
            self.pageinspect
        ))?;
        for first in blocks.clone().step_by(PAGES_A_BATCH) {
            let last = blocks.end.min(first + PAGES_A_BATCH) - 1;
            let [first, last] = [i32::try_from(first)?, i32::try_from(last)?];
            let rows = visit.query(&statement, &[&self.table, &fork, &first, &last])?;
            rows.iter().try_for_each(|row| take(row.try_get(0)?))?;
        }
        Ok(())
    }
}

/// A server's refusal in its own words, with the next step.
fn explained(error: anyhow::Error) -> anyhow::Error {
    let Some(cause) = error.downcast_ref::<postgres::Error>() else { return error };
    let Some(refusal) = cause.as_db_error() else {
        return error.context("the connection to the server failed; try again");
    };
    let next_step = match *refusal.code() {
        SqlState::LOCK_NOT_AVAILABLE => {
            return anyhow!(
                "another session has held an exclusive lock on the table for {LOCK_SECONDS} s; \
                 try again once it has committed"
            );
        }
        SqlState::DATA_CORRUPTED => "; --blocks can leave that block out, and its file still opens",
        SqlState::FEATURE_NOT_SUPPORTED | SqlState::INSUFFICIENT_PRIVILEGE => "",
        _ => "; try again",
    };
    anyhow!("the server says: {}{next_step}", refusal.message())
}
