//! What a server said of transactions, in place of its status files.
//!
//! A snapshot lists only top-level transactions, and SQL does not reveal a subtransaction's parent.
//! So once a listed transaction has committed, any later id that has committed may have been its
//! child. To keep that rare, the ids in the snapshot's range are asked about as soon as it is taken.

use std::collections::{HashMap, HashSet};

use super::status::{Status, Unknown};
use super::{Fate, Snapshot};
use crate::heap::{MultiXactId, Xid};

#[derive(Default)]
pub struct Answers {
    /// As they stood once all pages had been fetched.
    pub statuses: HashMap<Xid, Status>,
    /// Each multixact's member that updated or deleted its row, if one did.
    pub updaters: HashMap<MultiXactId, Option<Xid>>,
    pub first_look: Option<FirstLook>,
}

/// How the ids from a snapshot's `xmin` up to its `xmax` stood just after it was taken.
pub struct FirstLook {
    pub snapshot: Snapshot,
    /// Still in progress, so they were at the snapshot too.
    pub running: HashSet<Xid>,
    /// The oldest id that may have committed between the snapshot and this look.
    pub doubtful_from: Option<Xid>,
}

impl Answers {
    /// For an id in the snapshot's range that it does not list: why it was unfinished, if it was.
    pub(super) fn concurrency(
        &self,
        xid: Xid,
        snapshot: &Snapshot,
    ) -> Result<Option<Fate>, Unknown> {
        let doubtful_from = match self.first_look.as_ref().filter(|look| look.snapshot == *snapshot)
        {
            Some(look) if look.running.contains(&xid) => return Ok(Some(Fate::RunningAtSnapshot)),
            Some(look) => look.doubtful_from,
            None => snapshot.running().iter().copied().find(|listed| {
                self.statuses.get(listed).is_none_or(|&status| status == Status::Committed)
            }),
        };
        if doubtful_from.is_some_and(|from| !xid.precedes(from)) { Err(Unknown) } else { Ok(None) }
    }
}
