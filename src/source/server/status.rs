//! Asking a server for the status of the transactions that some pages name.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::transaction::{Transaction, array};
use crate::heap::{Infomask, MultiXactId, Page, Xid};
use crate::mvcc::{Answers, EarlyStatuses, Snapshot, Status};

const IDS_PER_QUERY: usize = 50_000;
/// A snapshot that spans more ids is not queried id by id: the answers would come too late.
const MAX_QUERIED_RANGE: i64 = 200_000;

/// The snapshot of a fetch, and the ids seen in its pages whose status must be queried.
pub(super) struct StatusCollector {
    pub snapshot: Snapshot,
    /// The snapshot's `xmax` with its epoch, which the server's functions need and tuples lack.
    wide_xmax: i64,
    early_statuses: Option<EarlyStatuses>,
    xids: HashSet<Xid>,
    multixacts: HashSet<MultiXactId>,
}

/// How far a standby has replayed; `None` on a primary.
pub(super) fn replay_position(transaction: &mut Transaction) -> Result<Option<String>> {
    let sql = "SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() END";
    transaction.row(sql, &[])?.optional(0)
}

/// The ids that the snapshot's text leaves out: subtransactions, and on a standby all running ids.
/// `None` if the role may not read the exported file, or the server's own list overflowed.
fn exported_ids(transaction: &mut Transaction) -> Result<Option<HashSet<Xid>>> {
    if !transaction.may_call("pg_read_file(text)")? {
        return Ok(None);
    }
    let export = "SELECT pg_read_file('pg_snapshots/' || pg_export_snapshot())";
    ids_in_export(&transaction.row(export, &[])?.get::<String>(0)?)
}

/// The subtransactions in an exported snapshot's file. `None` unless it says that it has them all.
pub fn ids_in_export(file: &str) -> Result<Option<HashSet<Xid>>> {
    let values = |key| file.lines().filter_map(move |line| line.strip_prefix(key));
    let ids = values("sxp:").map(|id| id.parse().map(Xid)).try_collect()?;
    Ok(values("sof:").eq(["0"]).then_some(ids))
}

impl StatusCollector {
    /// Takes the transaction's snapshot. `replayed` is the [`replay_position`] from before it began.
    pub fn begin(transaction: &mut Transaction, replayed: Option<String>) -> Result<Self> {
        let row = transaction.row(
            "SELECT s, txid_snapshot_xmin(s), txid_snapshot_xmax(s) FROM txid_current_snapshot() s",
            &[],
        )?;
        let snapshot = row.get::<String>(0)?.parse().context("the server's snapshot")?;
        let (xids, multixacts) = Default::default();
        let mut collector =
            Self { snapshot, wide_xmax: row.get(2)?, early_statuses: None, xids, multixacts };
        collector.early_statuses = match exported_ids(transaction)? {
            Some(running) => Some(EarlyStatuses {
                snapshot: collector.snapshot.clone(),
                running,
                uncertain_from: None,
            }),
            None => collector.query_whole_range(transaction, row.get(1)?, replayed)?,
        };
        Ok(collector)
    }

    pub fn knows_subtransactions(&self) -> bool {
        self.early_statuses.as_ref().is_some_and(|look| look.uncertain_from.is_none())
    }

    /// Queries every id in the snapshot's range, hoping that none has committed since the snapshot.
    fn query_whole_range(
        &self,
        transaction: &mut Transaction,
        wide_xmin: i64,
        replayed: Option<String>,
    ) -> Result<Option<EarlyStatuses>> {
        let snapshot = self.snapshot.clone();
        let is_narrow = self.wide_xmax - wide_xmin <= MAX_QUERIED_RANGE;
        let range = (wide_xmin..self.wide_xmax).take_while(|_| is_narrow);
        let mut statuses = self.statuses(transaction, range.map(|wide| Xid(wide as u32)))?;
        statuses.retain(|_, status| *status == Status::Unfinished);
        // Queried second: if a parent has not committed even now, no child had in the first query.
        let listed = self.statuses(transaction, snapshot.running().iter().copied())?;
        let has_committed = |xid: &Xid| listed.get(xid) == Some(&Status::Committed);
        let uncertain_from = if replayed.is_some() {
            // A standby's snapshot lists nothing, so any replay may have ended any transaction.
            (replay_position(transaction)? != replayed || !is_narrow).then_some(snapshot.xmin)
        } else if is_narrow {
            snapshot.running().iter().copied().find(has_committed)
        } else {
            return Ok(None);
        };
        Ok(Some(EarlyStatuses {
            snapshot,
            running: statuses.into_keys().collect(),
            uncertain_from,
        }))
    }

    /// The oldest `xmin` that a session in this database holds, which no pruning has yet passed.
    pub fn horizon(&self, transaction: &mut Transaction) -> Result<Xid> {
        // A VACUUM has an xmin too, but it holds nothing back.
        let sql = "
            SELECT backend_xmin FROM pg_stat_activity
            WHERE datname = current_database() AND backend_xmin IS NOT NULL
              AND backend_type = 'client backend'
              AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
            ORDER BY age(backend_xmin) DESC LIMIT 1";
        let oldest = transaction.rows(sql, &[])?.pop().map(|row| row.get(0)).transpose()?;
        Ok(oldest.map_or(self.snapshot.xmin, Xid))
    }

    /// Records the ids in `page` that hint bits do not settle.
    pub fn record_ids(&mut self, page: &[u8]) {
        // Neighbours mostly share their inserter; hashing it for each would take 10% of a fetch.
        let mut last_inserter = None;
        for (_, tuple) in Page::new(page).into_iter().flat_map(Page::valid_tuples) {
            let mask = tuple.infomask();
            if !mask.intersects(Infomask::XMIN_FROZEN) {
                let is_moved = mask.intersects(Infomask::MOVED);
                let inserter = if is_moved { Xid(tuple.field3()) } else { tuple.xmin() };
                if last_inserter.replace(inserter) != Some(inserter) {
                    self.xids.insert(inserter);
                }
            }
            if !tuple.was_updated() {
                continue;
            } else if mask.contains(Infomask::XMAX_IS_MULTI) {
                self.multixacts.insert(MultiXactId(tuple.xmax().0));
            } else if !mask.contains(Infomask::XMAX_COMMITTED) {
                self.xids.insert(tuple.xmax());
            }
        }
    }

    /// Queries the recorded ids. An id that the server cannot know, as in a damaged tuple, would
    /// raise an error, so it is left unanswered.
    pub fn finish(mut self, transaction: &mut Transaction) -> Result<Answers> {
        let mut updaters = HashMap::new();
        for chunk in &self.multixacts.iter().map(|multi| multi.0).chunks(IDS_PER_QUERY) {
            let sql = "
                SELECT id, (SELECT xid FROM pg_get_multixact_members(id)
                            WHERE mode IN ('nokeyupd', 'upd') LIMIT 1)
                FROM unnest($1::xid[]) id
                WHERE mxid_age(id) BETWEEN 1 AND (SELECT max(mxid_age(datminmxid)) FROM pg_database)";
            for row in transaction.rows(sql, &[&array(chunk)])? {
                let updater = row.optional(1)?.map(Xid);
                updaters.insert(MultiXactId(row.get(0)?), updater);
                self.xids.extend(updater);
            }
        }
        let age = transaction.row("SELECT age($1::xid)", &[&self.snapshot.xmax])?.get(0)?;
        let next = Xid(self.snapshot.xmax.0.wrapping_add_signed(age));
        let is_unlisted = |xid: &Xid| xid.precedes(next) && !self.snapshot.lists(*xid);
        let mut statuses =
            self.statuses(transaction, self.xids.iter().copied().filter(is_unlisted))?;
        // The listed ids are queried last, for the same reason as in `query_whole_range`.
        statuses.extend(self.statuses(transaction, self.snapshot.running().iter().copied())?);
        Ok(Answers { statuses, updaters, early_statuses: self.early_statuses })
    }

    fn statuses(
        &self,
        transaction: &mut Transaction,
        xids: impl Iterator<Item = Xid>,
    ) -> Result<HashMap<Xid, Status>> {
        let widened = |xid: Xid| {
            self.wide_xmax + i64::from(xid.0.wrapping_sub(self.snapshot.xmax.0).cast_signed())
        };
        let wide = xids.filter(|xid| xid.is_normal()).map(widened).filter(|&wide| wide > 0);
        let mut statuses = HashMap::new();
        for chunk in &wide.chunks(IDS_PER_QUERY) {
            let query = "SELECT id, txid_status(id) FROM unnest($1::int8[]) id";
            for row in transaction.rows(query, &[&array(chunk)])? {
                let status = match row.optional::<String>(1)?.as_deref() {
                    Some("committed") => Status::Committed,
                    Some("aborted") => Status::Aborted,
                    Some(_) => Status::Unfinished,
                    None => continue,
                };
                statuses.insert(Xid(row.get::<i64>(0)? as u32), status);
            }
        }
        Ok(statuses)
    }
}
