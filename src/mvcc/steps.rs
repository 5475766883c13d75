//! A verdict as the questions that led to it.

use super::{Deletion, Fate, Insertion, KnownBy, Snapshot, Verdict};
use crate::heap::Xid;

pub struct Step {
    pub question: String,
    /// The answer, or `None` if it is unknown.
    pub answer: Option<bool>,
    pub reason: String,
}

fn step(question: &str, answer: Option<bool>, reason: &str) -> Step {
    Step { question: question.into(), answer, reason: reason.into() }
}

impl Verdict {
    /// The questions that led to this verdict, which was reached under `snapshot`.
    pub fn steps(self, snapshot: Option<&Snapshot>) -> Vec<Step> {
        let frozen = "Is it frozen?";
        let by_xid = |reason: &str, xid, fate| {
            let first = step(frozen, Some(false), reason);
            Vec::from_iter([first].into_iter().chain(transaction("XMIN", xid, fate, snapshot)))
        };
        let mut steps = match self.insertion {
            Insertion::Frozen => vec![step(frozen, Some(true), "so it is older than any snapshot")],
            Insertion::By(xid, fate) => by_xid("so its inserter, t_xmin, decides", xid, fate),
            Insertion::MovedIn(xid, fate) => by_xid("an old VACUUM FULL moved it here", xid, fate),
            Insertion::MovedOff(xid, fate) => by_xid("an old VACUUM FULL moved it away", xid, fate),
        };
        if !self.insertion.took_effect() {
            return steps;
        }
        let (is_deleted, reason) = match self.deletion {
            Deletion::None => (false, "t_xmax is 0".into()),
            Deletion::Void(xid) => (false, format!("hint bit XMAX_INVALID voids {xid}")),
            Deletion::OnlyLocked => (false, "t_xmax only locked the row".into()),
            Deletion::By(xid, _) => (true, format!("by t_xmax, {xid}")),
            Deletion::ByMember(multi, xid, _) => (true, format!("by {xid}, in multixact {multi}")),
            Deletion::ByUnknownMember(multi) => (true, format!("nothing lists multixact {multi}")),
        };
        let is_deleted =
            (!matches!(self.deletion, Deletion::ByUnknownMember(_))).then_some(is_deleted);
        steps.push(step("Was it deleted or updated?", is_deleted, &reason));
        if let Deletion::By(xid, fate) | Deletion::ByMember(_, xid, fate) = self.deletion {
            steps.extend(transaction("XMAX", xid, fate, snapshot));
        }
        steps
    }
}

/// The steps that decide one transaction's fate. `hint` is the prefix of its hint bits' names.
fn transaction(hint: &str, xid: Xid, fate: Fate, snapshot: Option<&Snapshot>) -> Vec<Step> {
    let ended = snapshot.map(|snapshot| {
        let Snapshot { xmin, xmax, .. } = *snapshot;
        let (answer, reason): (_, &str) = match fate {
            Fate::AfterSnapshot => (Some(false), &format!("it is not below xmax {xmax}")),
            Fate::RunningAtSnapshot if snapshot.lists(xid) => {
                (Some(false), "it is listed as running")
            }
            Fate::RunningAtSnapshot => (Some(false), "the server said it was running"),
            Fate::PartOfRunning(top) => {
                (Some(false), &format!("its parent {top} is listed as running"))
            }
            Fate::AssumedTopLevel => (None, "its parent may have been running"),
            _ if xid.precedes(xmin) => (Some(true), &format!("it is below xmin {xmin}")),
            _ => (Some(true), &format!("below xmax {xmax}, and not listed")),
        };
        step(&format!("Had {xid} ended by the snapshot?"), answer, reason)
    });
    let (answer, reason): (_, &str) = match fate {
        Fate::Committed(KnownBy::HintBit) => (Some(true), &format!("hint bit {hint}_COMMITTED")),
        Fate::Aborted(KnownBy::HintBit) => (Some(false), "hint bit XMIN_INVALID"),
        Fate::Committed(KnownBy::StatusFile) => (Some(true), "no hint bit, but pg_xact says so"),
        Fate::Aborted(KnownBy::StatusFile) => (Some(false), "pg_xact says it rolled back"),
        Fate::Committed(KnownBy::ReservedId) | Fate::Aborted(KnownBy::ReservedId) => {
            (Some(fate.took_effect()), "its id is a reserved one")
        }
        Fate::Unfinished => (Some(false), "pg_xact has no outcome for it"),
        Fate::AssumedCommitted => (None, "no hint bit, and no pg_xact"),
        Fate::AssumedUnfinished => (None, "pg_xact may be out of date"),
        Fate::AssumedTopLevel => (Some(true), "by its hint bit or pg_xact"),
        Fate::AfterSnapshot | Fate::RunningAtSnapshot | Fate::PartOfRunning(_) => {
            return Vec::from_iter(ended);
        }
    };
    // The hint bit XMIN_INVALID is checked before the snapshot is.
    let ended = ended.filter(|_| fate != Fate::Aborted(KnownBy::HintBit));
    ended.into_iter().chain([step(&format!("Did {xid} commit?"), answer, reason)]).collect()
}
