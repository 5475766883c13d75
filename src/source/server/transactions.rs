//! Asking a server what became of the transactions that some pages name.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use itertools::Itertools;
use postgres::Transaction;

use crate::heap::{Infomask, MultiXactId, Page, Xid};
use crate::mvcc::{Answers, FirstLook, Snapshot, Status};

const IDS_A_QUERY: usize = 50_000;
/// A wider snapshot is not looked through: by the end, the answers would be too late to help.
const WIDEST_LOOK: i64 = 200_000;

/// The snapshot of a visit, and the questions that have come up since.
pub(super) struct Inquiry {
    pub snapshot: Snapshot,
    /// With its epoch, which the server's functions need and tuples lack.
    wide_xmax: i64,
    first_look: Option<FirstLook>,
    xids: HashSet<Xid>,
    multixacts: HashSet<MultiXactId>,
}

/// How far a standby has replayed; NULL on a primary.
pub(super) const REPLAY_POSITION: &str = "SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()::text END";

impl Inquiry {
    /// Takes the visit's snapshot. `replayed` is the [`REPLAY_POSITION`] from before the visit.
    pub fn begin(visit: &mut Transaction, replayed: Option<String>) -> Result<Self> {
        let row = visit.query_one(
            "SELECT s::text, txid_snapshot_xmin(s), txid_snapshot_xmax(s) FROM txid_current_snapshot() s",
            &[],
        )?;
        let (xmin, wide_xmax): (i64, i64) = (row.try_get(1)?, row.try_get(2)?);
        let snapshot: Snapshot =
            row.try_get::<_, &str>(0)?.parse().context("the server's snapshot")?;
        let (xids, multixacts) = Default::default();
        let mut inquiry = Self { snapshot, wide_xmax, first_look: None, xids, multixacts };
        let snapshot = inquiry.snapshot.clone();

        let is_narrow = wide_xmax - xmin <= WIDEST_LOOK;
        let range = (xmin..wide_xmax).take_while(|_| is_narrow).map(|wide| Xid(wide as u32));
        let mut statuses = inquiry.statuses(visit, range)?;
        statuses.retain(|_, status| *status == Status::Unfinished);
        // Asked second: if a parent has not committed even now, no child had when it was asked about.
        let listed = inquiry.statuses(visit, snapshot.running().iter().copied())?;
        let has_committed = |xid: &Xid| listed.get(xid) == Some(&Status::Committed);
        let doubtful_from = if replayed.is_some() {
            // A standby's snapshot lists nothing, so any replay may have ended any transaction.
            let has_replayed =
                visit.query_one(REPLAY_POSITION, &[])?.try_get::<_, Option<String>>(0)? != replayed;
            (has_replayed || !is_narrow).then_some(snapshot.xmin)
        } else if is_narrow {
            snapshot.running().iter().copied().find(has_committed)
        } else {
            return Ok(inquiry);
        };
        inquiry.first_look =
            Some(FirstLook { snapshot, running: statuses.into_keys().collect(), doubtful_from });
        Ok(inquiry)
    }

    /// Notes the ids that hint bits do not settle.
    pub fn note(&mut self, page: &[u8]) {
        for (_, tuple) in Page::new(page).into_iter().flat_map(Page::sound_tuples) {
            let mask = tuple.infomask();
            if !mask.intersects(Infomask::XMIN_FROZEN) {
                let is_moved = mask.intersects(Infomask::MOVED);
                self.xids.insert(if is_moved { Xid(tuple.field3()) } else { tuple.xmin() });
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

    /// An id that the server cannot know, as in a damaged tuple, would make it raise an error. It
    /// is left unanswered instead.
    pub fn finish(mut self, visit: &mut Transaction) -> Result<Answers> {
        let mut updaters = HashMap::new();
        for some in &self.multixacts.iter().map(|multi| i64::from(multi.0)).chunks(IDS_A_QUERY) {
            let rows = visit.query(
                "SELECT id, (SELECT xid::text::int8 FROM pg_get_multixact_members(id::text::xid)
                             WHERE mode IN ('nokeyupd', 'upd') LIMIT 1)
                 FROM unnest($1::int8[]) id
                 WHERE mxid_age(id::text::xid) BETWEEN 1 AND (
                     SELECT max(mxid_age(datminmxid)) FROM pg_database)",
                &[&Vec::from_iter(some)],
            )?;
            for row in rows {
                let updater = row.try_get::<_, Option<i64>>(1)?.map(|xid| Xid(xid as u32));
                updaters.insert(MultiXactId(row.try_get::<_, i64>(0)? as u32), updater);
                self.xids.extend(updater);
            }
        }
        let row =
            visit.query_one("SELECT age($1::text::xid)", &[&self.snapshot.xmax.to_string()])?;
        let next = Xid(self.snapshot.xmax.0.wrapping_add_signed(row.try_get(0)?));
        let is_unlisted = |xid: &Xid| xid.precedes(next) && !self.snapshot.lists(*xid);
        let mut statuses = self.statuses(visit, self.xids.iter().copied().filter(is_unlisted))?;
        // Last, for the same reason as in the first look.
        statuses.extend(self.statuses(visit, self.snapshot.running().iter().copied())?);
        Ok(Answers { statuses, updaters, first_look: self.first_look })
    }

    fn statuses(
        &self,
        visit: &mut Transaction,
        xids: impl Iterator<Item = Xid>,
    ) -> Result<HashMap<Xid, Status>> {
        let widened = |xid: Xid| {
            self.wide_xmax + i64::from(xid.0.wrapping_sub(self.snapshot.xmax.0).cast_signed())
        };
        let wide = xids.filter(|xid| xid.is_normal()).map(widened).filter(|&wide| wide > 0);
        let mut statuses = HashMap::new();
        for some in &wide.chunks(IDS_A_QUERY) {
            let query = "SELECT id, txid_status(id) FROM unnest($1::int8[]) id";
            for row in visit.query(query, &[&Vec::from_iter(some)])? {
                let status = match row.try_get(1)? {
                    Some("committed") => Status::Committed,
                    Some("aborted") => Status::Aborted,
                    Some(_) => Status::Unfinished,
                    None => continue,
                };
                statuses.insert(Xid(row.try_get::<_, i64>(0)? as u32), status);
            }
        }
        Ok(statuses)
    }
}
