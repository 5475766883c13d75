//! Whether a table's pages still show what an older snapshot saw.
//!
//! Pruning and VACUUM remove the rows that were deleted before their *horizon*, and mark those
//! inserted before it as visible to all. A snapshot is safe from both if no horizon has passed the
//! oldest commit that it does not see. A horizon is stored nowhere, but what it left shows its limit:
//!
//! - A dead tuple that is still there was not before the horizon of any pruning of its page.
//! - A page that is neither all-visible nor frozen has an id that was not before any VACUUM's.
//! - A tuple whose inserter the snapshot saw has outlived any TRUNCATE.

use super::Source;
use crate::heap::{Infomask, Page, Tuple, Xid};
use crate::mvcc::{Deletion, Insertion, Snapshot, VisibilityChecker, XactOutcome};
use crate::warning::{Kind, Warning};

/// What is known of pruning and VACUUM, apart from the pages.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cleanup {
    /// No horizon has passed this id.
    pub horizon: Option<u32>,
    /// The table has no visibility map, which any VACUUM creates, and was never rewritten.
    pub never_vacuumed: bool,
}

impl Cleanup {
    /// The state of a generated table, which was never pruned or vacuumed.
    pub(super) const NONE: Self = Self { horizon: None, never_vacuumed: true };
}

impl Source {
    /// Warns unless the pages are sure to show what `snapshot` saw. Reads at most `max_pages`.
    pub fn snapshot_warning(&self, snapshot: &Snapshot, max_pages: usize) -> Option<Warning> {
        let mut checker = VisibilityChecker::new(None, &self.status);
        let unseen = checker.oldest_unseen_commit(snapshot)?;
        let is_held = self.cleanup.horizon.is_some_and(|horizon| !unseen.precedes(Xid(horizon)));
        let is_safe = is_held
            || self.whole_pages() <= max_pages.min(self.relation.pages())
                && self.shows_no_cleanup_past(unseen, snapshot, &mut checker);
        let cause =
            "VACUUM, pruning or a rewrite may have removed or frozen rows since this snapshot";
        let remedy = "leave --snapshot out, or hold the next one open and use --dsn";
        (!is_safe).then(|| Warning::new(Kind::OldSnapshot, cause, remedy))
    }

    fn shows_no_cleanup_past(
        &self,
        unseen: Xid,
        snapshot: &Snapshot,
        checker: &mut VisibilityChecker,
    ) -> bool {
        let mut at_snapshot = VisibilityChecker::new(Some(snapshot), &self.status);
        let [mut has_escaped_vacuum, mut has_escaped_truncate] = [self.cleanup.never_vacuumed; 2];
        let pages = self.relation.pass_from(0).map(|index| Page::new(self.relation.page(index)));
        for page in pages.flatten() {
            let tuples = || page.valid_tuples().map(|(_, tuple)| tuple);
            let kept_the_dead = tuples()
                .any(|tuple| died_by(tuple, checker).is_some_and(|xid| !unseen.precedes(xid)));
            let was_pruned = page.pointers().any(|(_, pointer)| !pointer.is_normal());
            let mut shown_to_all =
                tuples().filter(|tuple| page.is_all_visible() || tuple.is_frozen());
            if was_pruned && !kept_the_dead
                || !shown_to_all.all(|tuple| at_snapshot.had_ended(tuple.xmin()))
            {
                return false;
            }
            let is_old = |tuple: Tuple| {
                let is_multi = tuple.infomask().contains(Infomask::XMAX_IS_MULTI);
                !is_multi
                    && !tuple.is_frozen()
                    && [tuple.xmin(), tuple.xmax()].iter().all(|&xid| !unseen.precedes(xid))
            };
            has_escaped_vacuum |=
                kept_the_dead || !page.is_all_visible() && page.lines() > 0 && tuples().all(is_old);
            has_escaped_truncate |= tuples().any(|tuple| at_snapshot.had_ended(tuple.xmin()));
        }
        has_escaped_vacuum && has_escaped_truncate
    }
}

/// The transaction after whose end no new snapshot sees `tuple`, if that is known.
fn died_by(tuple: Tuple, checker: &mut VisibilityChecker) -> Option<Xid> {
    let verdict = checker.verdict(tuple);
    match (verdict.insertion, verdict.deletion) {
        (Insertion::By(xid, XactOutcome::Aborted(_)), _) => Some(xid).filter(|xid| xid.is_normal()),
        (
            _,
            Deletion::By(xid, XactOutcome::Committed(_))
            | Deletion::ByMember(_, xid, XactOutcome::Committed(_)),
        ) => Some(xid),
        _ => None,
    }
}
