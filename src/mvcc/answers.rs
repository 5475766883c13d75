//! What a server said of transactions, in place of its status files.
//!
//! A snapshot's text lists only top-level transactions. The rest come from its exported file, or
//! else from asking about every id in its range as soon as it is taken. Failing both, once a listed
//! transaction has committed, any later id that has committed may have been its child.

use std::collections::{HashMap, HashSet};

use super::Snapshot;
use super::verdict::{Status, Unknown, XactOutcome};
use crate::heap::{MultiXactId, Xid};

#[derive(Default)]
pub struct Answers {
    /// Each transaction's status, as it was once all pages had been fetched.
    pub statuses: HashMap<Xid, Status>,
    /// Each multixact's member that updated or deleted its row, if one did.
    pub updaters: HashMap<MultiXactId, Option<Xid>>,
    pub early_statuses: Option<EarlyStatuses>,
}

/// The state of the ids from a snapshot's `xmin` up to its `xmax`, when it was taken or just after.
pub struct EarlyStatuses {
    pub snapshot: Snapshot,
    /// The ids that were in progress at the snapshot.
    pub running: HashSet<Xid>,
    /// The oldest id that may have committed between the snapshot and the query for these states.
    pub uncertain_from: Option<Xid>,
}

impl EarlyStatuses {
    /// Why `xid`, an unlisted id in the snapshot's range, was unfinished, if it was.
    pub(super) fn concurrency(&self, xid: Xid) -> Result<Option<XactOutcome>, Unknown> {
        if self.running.contains(&xid) {
            Ok(Some(XactOutcome::RunningAtSnapshot))
        } else if self.uncertain_from.is_some_and(|from| !xid.precedes(from)) {
            Err(Unknown)
        } else {
            Ok(None)
        }
    }
}
