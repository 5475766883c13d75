//! `HeapTupleSatisfiesMVCC`, for a reader that never writes.
//!
//! A tuple is visible if its insertion took effect and its deletion did not. A transaction took
//! effect if it committed *and* had finished when the snapshot was taken. The snapshot is asked
//! first, even when a hint bit says "committed": the hint records the outcome, not its time.
//!
//! The server's branches for the reader's own transaction and command ids have no part here.

use super::Snapshot;
use super::status::{Coverage, StatusFiles, StatusReader};
use super::verdict::{Deletion, Insertion, KnownBy, Status, Unknown, Verdict, XactOutcome};
use crate::heap::{Infomask, MultiXactId, Tuple, Xid};

/// The maximum depth of savepoints, far beyond real use. A longer chain of parents is damage.
const MAX_NESTING: usize = 1 << 20;

/// Decides visibility for one thread.
pub struct VisibilityChecker<'a> {
    /// The snapshot. Without one, every transaction that is known to have committed is seen.
    snapshot: Option<&'a Snapshot>,
    status: StatusReader<'a>,
    /// The latest id looked up, whether it was hinted, and its fate. Neighbours mostly share an id.
    latest: (Xid, bool, XactOutcome),
    /// Caches the oldest listed transaction that may have committed since the snapshot.
    oldest_listed_commit: Option<Option<Xid>>,
}

impl<'a> VisibilityChecker<'a> {
    pub fn new(snapshot: Option<&'a Snapshot>, files: &'a StatusFiles) -> Self {
        let latest = (Xid::INVALID, false, XactOutcome::Aborted(KnownBy::ReservedId));
        Self { snapshot, status: StatusReader::new(files), latest, oldest_listed_commit: None }
    }

    pub fn snapshot(&self) -> Option<&'a Snapshot> {
        self.snapshot
    }

    /// Whether `tuple` is visible. Adds 1 to `assumed` if that took a guess.
    #[inline(always)]
    pub fn sees(&mut self, tuple: Tuple, assumed: &mut u32) -> bool {
        (tuple.infomask().contains(Infomask::SETTLED) && self.is_before_snapshot(tuple.xmin()))
            || self.sees_by_all_rules(tuple, assumed)
    }

    #[inline(never)]
    fn sees_by_all_rules(&mut self, tuple: Tuple, assumed: &mut u32) -> bool {
        let verdict = self.verdict(tuple);
        *assumed += u32::from(verdict.is_assumed());
        verdict.is_visible()
    }

    #[inline(always)]
    pub fn verdict(&mut self, tuple: Tuple) -> Verdict {
        let insertion = self.insertion(tuple);
        let deletion = if insertion.took_effect() { self.deletion(tuple) } else { Deletion::None };
        Verdict { insertion, deletion }
    }

    /// The transaction that replaced `tuple`, if that can be known.
    pub fn updater(&mut self, tuple: Tuple) -> Option<Xid> {
        if tuple.infomask().contains(Infomask::XMAX_IS_MULTI) {
            self.status.updater(MultiXactId(tuple.xmax().0)).ok().flatten()
        } else {
            Some(tuple.xmax())
        }
    }

    #[inline(always)]
    fn insertion(&mut self, tuple: Tuple) -> Insertion {
        let (mask, xmin) = (tuple.infomask(), tuple.xmin());
        let hinted = mask.contains(Infomask::XMIN_COMMITTED);
        if mask.contains(Infomask::XMIN_FROZEN) {
            Insertion::Frozen
        } else if mask.contains(Infomask::XMIN_INVALID) {
            Insertion::By(xmin, XactOutcome::Aborted(KnownBy::HintBit))
        } else if !hinted && mask.intersects(Infomask::MOVED) {
            let vacuum = Xid(tuple.field3());
            let moved = if mask.contains(Infomask::MOVED_OFF) {
                Insertion::MovedOff
            } else {
                Insertion::MovedIn
            };
            moved(vacuum, self.outcome_as_seen(vacuum, false))
        } else {
            Insertion::By(xmin, self.outcome_as_seen(xmin, hinted))
        }
    }

    #[inline(always)]
    fn deletion(&mut self, tuple: Tuple) -> Deletion {
        let (mask, xmax) = (tuple.infomask(), tuple.xmax());
        // The server trusts the hint, even beside an `xmax` of zero.
        let is_hinted =
            mask & (Infomask::XMAX_COMMITTED | Infomask::XMAX_IS_MULTI) == Infomask::XMAX_COMMITTED;
        if xmax == Xid::INVALID && !is_hinted {
            Deletion::None
        } else if mask.contains(Infomask::XMAX_INVALID) {
            Deletion::Void(xmax)
        } else if mask.xmax_only_locks() {
            // The locker is not looked up: the multixact of an old lock may be long gone.
            Deletion::OnlyLocked
        } else if mask.contains(Infomask::XMAX_IS_MULTI) {
            let multi = MultiXactId(xmax.0);
            match self.status.updater(multi) {
                Ok(Some(member)) => {
                    Deletion::ByMember(multi, member, self.outcome_as_seen(member, false))
                }
                Ok(None) => Deletion::OnlyLocked,
                Err(Unknown) => Deletion::ByUnknownMember(multi),
            }
        } else {
            Deletion::By(xmax, self.outcome_as_seen(xmax, mask.contains(Infomask::XMAX_COMMITTED)))
        }
    }

    #[inline(always)]
    fn is_before_snapshot(&self, xid: Xid) -> bool {
        self.snapshot.is_none_or(|snapshot| xid.precedes(snapshot.xmin))
    }

    #[inline(always)]
    fn outcome_as_seen(&mut self, xid: Xid, hinted: bool) -> XactOutcome {
        if hinted && self.is_before_snapshot(xid) {
            return XactOutcome::Committed(KnownBy::HintBit);
        }
        if (self.latest.0, self.latest.1) != (xid, hinted) {
            self.latest = (xid, hinted, self.look_up(xid, hinted));
        }
        self.latest.2
    }

    #[inline(never)]
    fn look_up(&mut self, xid: Xid, hinted: bool) -> XactOutcome {
        let concurrency = self.concurrency(xid);
        if let Ok(Some(outcome)) = concurrency {
            return outcome;
        }
        match if hinted { XactOutcome::Committed(KnownBy::HintBit) } else { self.outcome(xid) } {
            XactOutcome::Committed(_) if concurrency.is_err() => XactOutcome::AssumedTopLevel,
            outcome => outcome,
        }
    }

    /// Why the snapshot regards `xid` as unfinished, if it does.
    fn concurrency(&mut self, xid: Xid) -> Result<Option<XactOutcome>, Unknown> {
        let Some(snapshot) = self.snapshot.filter(|snapshot| !xid.precedes(snapshot.xmin)) else {
            return Ok(None);
        };
        if !xid.precedes(snapshot.xmax) {
            return Ok(Some(XactOutcome::AfterSnapshot));
        }
        if snapshot.lists(xid) {
            return Ok(Some(XactOutcome::RunningAtSnapshot));
        }
        let look = self.status.answers().and_then(|answers| answers.early_statuses.as_ref());
        if let Some(look) = look.filter(|look| look.snapshot == *snapshot) {
            return look.concurrency(xid);
        }
        // The snapshot lists only top-level ids, so a savepoint's id is traced to its ancestors.
        let mut descendant = xid;
        let mut is_top_level = false;
        for _ in 0..MAX_NESTING {
            match snapshot.follows_a_running(descendant).then(|| self.status.parent(descendant)) {
                Some(Ok(Some(parent))) if snapshot.lists(parent) => {
                    return Ok(Some(XactOutcome::PartOfRunning(parent)));
                }
                Some(Ok(Some(parent))) => descendant = parent,
                found => {
                    is_top_level = found.is_none_or(|found| {
                        found.is_ok() && self.status.has_kept_parents(descendant, snapshot.xmax)
                    });
                    break;
                }
            }
        }
        // `xmax` follows the latest id that had ended, so that one was not running.
        let had_ended = xid.next() == snapshot.xmax && xid != snapshot.xmin;
        // Only a committed id's fate depends on its parent, which must then have committed too.
        let mut has_no_parent = || {
            is_top_level
                || self.oldest_listed_commit(snapshot).is_none_or(|listed| !listed.precedes(xid))
        };
        if had_ended || !snapshot.hides_running() && has_no_parent() {
            Ok(None)
        } else {
            Err(Unknown)
        }
    }

    fn oldest_listed_commit(&mut self, snapshot: &Snapshot) -> Option<Xid> {
        let oldest = self.oldest_listed_commit.unwrap_or_else(|| {
            snapshot.running().iter().copied().find(|&xid| self.may_have_committed(xid))
        });
        *self.oldest_listed_commit.insert(oldest)
    }

    fn may_have_committed(&mut self, xid: Xid) -> bool {
        !matches!(self.outcome(xid), XactOutcome::Aborted(_) | XactOutcome::Unfinished)
    }

    /// The oldest transaction that `snapshot` does not see and that may have committed. Without
    /// one, `snapshot` sees just what the latest snapshot does.
    pub fn oldest_unseen_commit(&mut self, snapshot: &Snapshot) -> Option<Xid> {
        /// After this many uncommitted ids in a row, the next is assumed to have committed.
        const MAX_TRIED: usize = 100_000;
        if snapshot.hides_running() {
            return Some(snapshot.xmin);
        }
        self.oldest_listed_commit(snapshot).or_else(|| {
            let coverage = self.status.coverage();
            let later = std::iter::successors(Some(snapshot.xmax), |xid| Some(xid.next()));
            let exists =
                |xid: &Xid| !matches!(coverage, Coverage::Before(_)) || coverage.includes(*xid);
            let mut later = later.take_while(exists).zip(0..);
            Some(later.find(|&(xid, tried)| tried == MAX_TRIED || self.may_have_committed(xid))?.0)
        })
    }

    /// Whether `xid` is sure to have ended by the time of the snapshot.
    pub fn had_ended(&mut self, xid: Xid) -> bool {
        self.concurrency(xid) == Ok(None)
    }

    /// Whether `xid` committed, if `pg_xact` has its outcome or shows that it never ended.
    pub fn has_committed(&mut self, xid: Xid) -> Option<bool> {
        Some(self.outcome(xid))
            .filter(|outcome| !outcome.is_assumed())
            .map(XactOutcome::took_effect)
    }

    /// How `xid` ended, whenever that was.
    fn outcome(&mut self, mut xid: Xid) -> XactOutcome {
        if xid == Xid::INVALID {
            return XactOutcome::Aborted(KnownBy::ReservedId);
        }
        if !xid.is_normal() {
            return XactOutcome::Committed(KnownBy::ReservedId);
        }
        for _ in 0..MAX_NESTING {
            match self.status.status(xid) {
                Ok(Status::Committed) => return XactOutcome::Committed(KnownBy::StatusFile),
                Ok(Status::Aborted) => return XactOutcome::Aborted(KnownBy::StatusFile),
                Ok(Status::Unfinished) if self.status.coverage().includes(xid) => {
                    return XactOutcome::Unfinished;
                }
                Ok(Status::Unfinished) => return XactOutcome::AssumedUnfinished,
                Ok(Status::SubCommitted) => match self.status.parent(xid) {
                    Ok(Some(parent)) => xid = parent,
                    Ok(None) if self.status.coverage().includes(xid) => {
                        return XactOutcome::Unfinished;
                    }
                    Ok(None) => return XactOutcome::AssumedUnfinished,
                    Err(Unknown) => break,
                },
                Err(Unknown) => break,
            }
        }
        XactOutcome::AssumedCommitted
    }
}
