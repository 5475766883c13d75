//! The outcome of a visibility test, and its reason as a sentence.

use std::fmt;

use crate::heap::{MultiXactId, Xid};

/// How a transaction's fate is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    HintBit,
    StatusFile,
    /// Ids 0, 1 and 2 have fixed fates.
    ReservedId,
}

/// What became of a transaction, as far as the snapshot is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Committed(Evidence),
    /// No hint bit and no status file says.
    AssumedCommitted,
    /// It committed, but without `pg_subtrans` it may belong to a transaction that was running.
    AssumedTopLevel,
    Aborted(Evidence),
    /// `pg_xact` has no outcome for it.
    Unfinished,
    /// Likewise, but `pg_xact` may be older than its outcome.
    AssumedUnfinished,
    /// Its id is not below the snapshot's `xmax`.
    AfterSnapshot,
    RunningAtSnapshot,
    /// It is a subtransaction of this one, which the snapshot lists as running.
    PartOfRunning(Xid),
}

impl Fate {
    #[inline(always)]
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Committed(_) | Self::AssumedCommitted | Self::AssumedTopLevel)
    }

    #[inline(always)]
    pub(super) fn is_assumed(self) -> bool {
        matches!(self, Self::AssumedCommitted | Self::AssumedTopLevel | Self::AssumedUnfinished)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Insertion {
    Frozen,
    By(Xid, Fate),
    /// `VACUUM FULL` before 9.0 moved the tuple to this place.
    MovedIn(Xid, Fate),
    /// `VACUUM FULL` before 9.0 moved the tuple away from this place.
    MovedOff(Xid, Fate),
}

impl Insertion {
    #[inline(always)]
    pub fn took_effect(self) -> bool {
        match self {
            Self::Frozen => true,
            Self::By(_, fate) | Self::MovedIn(_, fate) => fate.took_effect(),
            Self::MovedOff(_, fate) => !fate.took_effect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    None,
    /// `t_xmax` is set, and so is `XMAX_INVALID`.
    Void(Xid),
    OnlyLocked,
    By(Xid, Fate),
    ByMember(MultiXactId, Xid, Fate),
    /// The multixact has an updater, but its members cannot be read; it is taken to have committed.
    ByUnknownMember(MultiXactId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub insertion: Insertion,
    /// Not looked into if the insertion did not take effect.
    pub deletion: Deletion,
}

impl Verdict {
    #[inline(always)]
    pub fn is_visible(self) -> bool {
        self.insertion.took_effect()
            && match self.deletion {
                Deletion::None | Deletion::Void(_) | Deletion::OnlyLocked => true,
                Deletion::By(_, fate) | Deletion::ByMember(_, _, fate) => !fate.took_effect(),
                Deletion::ByUnknownMember(_) => false,
            }
    }

    /// Whether it is sure that no later snapshot sees it either.
    pub fn is_dead(self) -> bool {
        let was_never_there = matches!(
            self.insertion,
            Insertion::By(_, Fate::Aborted(_))
                | Insertion::MovedIn(_, Fate::Aborted(_))
                | Insertion::MovedOff(..)
        );
        self.visibility() == Some(false) && (was_never_there || self.insertion.took_effect())
    }

    /// `None` where [`Self::is_visible`] is only a guess.
    pub fn visibility(self) -> Option<bool> {
        (!self.is_assumed()).then(|| self.is_visible())
    }

    /// Whether the verdict would change if a guess about a transaction were wrong.
    #[inline(always)]
    pub fn is_assumed(self) -> bool {
        let is_insertion_assumed = match self.insertion {
            Insertion::Frozen => false,
            Insertion::By(_, fate) | Insertion::MovedIn(_, fate) | Insertion::MovedOff(_, fate) => {
                fate.is_assumed()
            }
        };
        match self.deletion {
            Deletion::None | Deletion::Void(_) | Deletion::OnlyLocked => is_insertion_assumed,
            // Whichever way it ended, no one else sees a row that its own inserter deleted.
            Deletion::By(xid, fate) if matches!(self.insertion, Insertion::By(own, _) if own == xid) => {
                !fate.took_effect() && (fate.is_assumed() || is_insertion_assumed)
            }
            Deletion::By(_, fate) | Deletion::ByMember(_, _, fate) => {
                fate.is_assumed() || (is_insertion_assumed && !fate.took_effect())
            }
            Deletion::ByUnknownMember(_) => true,
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HintBit => "hint bit",
            Self::StatusFile => "pg_xact",
            Self::ReservedId => "reserved id",
        })
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Committed(evidence) => write!(f, "committed ({evidence})"),
            Self::AssumedCommitted => write!(f, "may have committed (no hint, no pg_xact)"),
            Self::AssumedTopLevel => write!(f, "may have committed in time (parent unknown)"),
            Self::Aborted(evidence) => write!(f, "rolled back ({evidence})"),
            Self::Unfinished => write!(f, "has not committed (pg_xact)"),
            Self::AssumedUnfinished => write!(f, "may have committed since pg_xact was written"),
            Self::AfterSnapshot => write!(f, "came after the snapshot"),
            Self::RunningAtSnapshot => write!(f, "was still running at the snapshot"),
            Self::PartOfRunning(top) => {
                write!(f, "belongs to {top}, still running at the snapshot")
            }
        }
    }
}

/// For example: `inserter 771 committed (hint bit) and nobody deleted it, so it is visible`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.insertion {
            Insertion::Frozen => write!(f, "it is frozen (older than any snapshot)"),
            Insertion::By(xid, fate) => write!(f, "inserter {xid} {fate}"),
            Insertion::MovedIn(xid, fate) => write!(f, "vacuum {xid}, which moved it here, {fate}"),
            Insertion::MovedOff(xid, fate) => {
                write!(f, "vacuum {xid}, which moved it away, {fate}")
            }
        }?;
        if self.insertion.took_effect() {
            f.write_str(if self.is_visible() { " and " } else { " but " })?;
            match self.deletion {
                Deletion::None => write!(f, "nobody deleted it"),
                Deletion::Void(xid) => {
                    write!(f, "xmax {xid} rolled back or only locked it (hint bit)")
                }
                Deletion::OnlyLocked => write!(f, "its xmax is only a row lock"),
                Deletion::By(xid, fate) => write!(f, "deleter {xid} {fate}"),
                Deletion::ByMember(multi, xid, fate) => {
                    write!(f, "deleter {xid} in multixact {multi} {fate}")
                }
                Deletion::ByUnknownMember(multi) => {
                    write!(f, "multixact {multi} may have deleted it (no pg_multixact)")
                }
            }?;
        }
        f.write_str(match self.visibility() {
            Some(true) => ", so it is visible",
            Some(false) => ", so it is not visible",
            None => ", so its visibility is unknown",
        })
    }
}
