//! The outcome of a visibility test, and its reason as a sentence.

use std::fmt;

use strum::Display;

use crate::heap::{MultiXactId, Xid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Running, prepared, crashed or never used: the file cannot tell them apart.
    Unfinished,
    Committed,
    Aborted,
    /// A subtransaction, which committed if its parent did.
    SubCommitted,
}

/// The status files or the server's answers lack what was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unknown;

/// How a transaction's fate is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum KnownBy {
    #[strum(to_string = "hint bit")]
    HintBit,
    #[strum(to_string = "pg_xact")]
    StatusFile,
    /// Ids 0, 1 and 2 have fixed fates.
    #[strum(to_string = "reserved id")]
    ReservedId,
}

/// What became of a transaction, as far as the snapshot is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum XactOutcome {
    #[strum(to_string = "committed ({0})")]
    Committed(KnownBy),
    /// Neither a hint bit nor a status file gives the transaction's outcome.
    #[strum(to_string = "may have committed (no hint, no pg_xact)")]
    AssumedCommitted,
    /// The transaction committed, but without `pg_subtrans` it may be the child of a running one.
    #[strum(to_string = "may have committed in time (parent unknown)")]
    AssumedTopLevel,
    #[strum(to_string = "rolled back ({0})")]
    Aborted(KnownBy),
    /// `pg_xact` has no outcome for the transaction.
    #[strum(to_string = "has not committed (pg_xact)")]
    Unfinished,
    /// `pg_xact` has no outcome for the transaction, but may have been written before it ended.
    #[strum(to_string = "may have committed since pg_xact was written")]
    AssumedUnfinished,
    /// The transaction's id is not below the snapshot's `xmax`.
    #[strum(to_string = "came after the snapshot")]
    AfterSnapshot,
    #[strum(to_string = "was still running at the snapshot")]
    RunningAtSnapshot,
    /// The transaction is a subtransaction of this id, which the snapshot lists as running.
    #[strum(to_string = "belongs to {0}, still running at the snapshot")]
    PartOfRunning(Xid),
}

impl XactOutcome {
    #[inline(always)]
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Committed(_) | Self::AssumedCommitted | Self::AssumedTopLevel)
    }

    #[inline(always)]
    pub(super) fn is_assumed(self) -> bool {
        matches!(self, Self::AssumedCommitted | Self::AssumedTopLevel | Self::AssumedUnfinished)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Insertion {
    #[strum(to_string = "it is frozen (older than any snapshot)")]
    Frozen,
    #[strum(to_string = "inserter {0} {1}")]
    By(Xid, XactOutcome),
    /// `VACUUM FULL` before 9.0 moved the tuple to this place.
    #[strum(to_string = "vacuum {0}, which moved it here, {1}")]
    MovedIn(Xid, XactOutcome),
    /// `VACUUM FULL` before 9.0 moved the tuple away from this place.
    #[strum(to_string = "vacuum {0}, which moved it away, {1}")]
    MovedOff(Xid, XactOutcome),
}

impl Insertion {
    #[inline(always)]
    pub fn took_effect(self) -> bool {
        match self {
            Self::Frozen => true,
            Self::By(_, outcome) | Self::MovedIn(_, outcome) => outcome.took_effect(),
            Self::MovedOff(_, outcome) => !outcome.took_effect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Deletion {
    #[strum(to_string = "nobody deleted it")]
    None,
    /// `t_xmax` is set, and so is `XMAX_INVALID`.
    #[strum(to_string = "xmax {0} rolled back or only locked it (hint bit)")]
    Void(Xid),
    #[strum(to_string = "its xmax is only a row lock")]
    OnlyLocked,
    #[strum(to_string = "deleter {0} {1}")]
    By(Xid, XactOutcome),
    #[strum(to_string = "deleter {1} in multixact {0} {2}")]
    ByMember(MultiXactId, Xid, XactOutcome),
    /// The multixact has an updater, but its members cannot be read; it is taken to have committed.
    #[strum(to_string = "multixact {0} may have deleted it (no pg_multixact)")]
    ByUnknownMember(MultiXactId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub insertion: Insertion,
    /// The deletion is examined only if the insertion took effect.
    pub deletion: Deletion,
}

impl Verdict {
    #[inline(always)]
    pub fn is_visible(self) -> bool {
        self.insertion.took_effect()
            && match self.deletion {
                Deletion::None | Deletion::Void(_) | Deletion::OnlyLocked => true,
                Deletion::By(_, outcome) | Deletion::ByMember(_, _, outcome) => {
                    !outcome.took_effect()
                }
                Deletion::ByUnknownMember(_) => false,
            }
    }

    /// Whether the tuple is certainly invisible, to this snapshot and to every later one.
    pub fn is_dead(self) -> bool {
        let never_existed = matches!(
            self.insertion,
            Insertion::By(_, XactOutcome::Aborted(_))
                | Insertion::MovedIn(_, XactOutcome::Aborted(_))
                | Insertion::MovedOff(..)
        );
        self.visibility() == Some(false) && (never_existed || self.insertion.took_effect())
    }

    /// Whether the tuple is visible, or `None` where [`Self::is_visible`] is only a guess.
    pub fn visibility(self) -> Option<bool> {
        (!self.is_assumed()).then(|| self.is_visible())
    }

    /// Whether the verdict would change if a guess about a transaction were wrong.
    #[inline(always)]
    pub fn is_assumed(self) -> bool {
        let is_insertion_assumed = match self.insertion {
            Insertion::Frozen => false,
            Insertion::By(_, outcome)
            | Insertion::MovedIn(_, outcome)
            | Insertion::MovedOff(_, outcome) => outcome.is_assumed(),
        };
        match self.deletion {
            Deletion::None | Deletion::Void(_) | Deletion::OnlyLocked => is_insertion_assumed,
            // However the inserter ended, no one else sees a row that it deleted itself.
            Deletion::By(xid, outcome) if matches!(self.insertion, Insertion::By(own, _) if own == xid) => {
                !outcome.took_effect() && (outcome.is_assumed() || is_insertion_assumed)
            }
            Deletion::By(_, outcome) | Deletion::ByMember(_, _, outcome) => {
                outcome.is_assumed() || (is_insertion_assumed && !outcome.took_effect())
            }
            Deletion::ByUnknownMember(_) => true,
        }
    }
}

/// For example: `inserter 771 committed (hint bit) and nobody deleted it, so it is visible`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.insertion)?;
        if self.insertion.took_effect() {
            write!(f, " {} {}", if self.is_visible() { "and" } else { "but" }, self.deletion)?;
        }
        f.write_str(match self.visibility() {
            Some(true) => ", so it is visible",
            Some(false) => ", so it is not visible",
            None => ", so its visibility is unknown",
        })
    }
}
