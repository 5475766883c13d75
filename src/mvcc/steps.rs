//! A verdict as the questions that led to it.

use super::{Deletion, Evidence, Fate, Insertion, Snapshot, Verdict};
use crate::heap::Xid;

pub struct Step {
    pub question: String,
    /// `None` where nothing can tell.
    pub answer: Option<bool>,
    pub reason: String,
}

fn step(
    question: impl Into<String>,
    answer: impl Into<Option<bool>>,
    reason: impl Into<String>,
) -> Step {
    Step { question: question.into(), answer: answer.into(), reason: reason.into() }
}

impl Verdict {
    /// `snapshot` is the one under which it was reached.
    pub fn steps(self, snapshot: Option<&Snapshot>) -> Vec<Step> {
        let frozen = "Is it frozen?";
        let thawed = |reason: &str, xid, fate| {
            let first = step(frozen, false, reason);
            Vec::from_iter([first].into_iter().chain(transaction("XMIN", xid, fate, snapshot)))
        };
        let mut steps = match self.insertion {
            Insertion::Frozen => vec![step(frozen, true, "so it is older than any snapshot")],
            Insertion::By(xid, fate) => thawed("so its inserter, t_xmin, decides", xid, fate),
            Insertion::MovedIn(xid, fate) => thawed("an old VACUUM FULL moved it here", xid, fate),
            Insertion::MovedOff(xid, fate) => thawed("an old VACUUM FULL moved it away", xid, fate),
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
        steps.push(step("Was it deleted or updated?", is_deleted, reason));
        if let Deletion::By(xid, fate) | Deletion::ByMember(_, xid, fate) = self.deletion {
            steps.extend(transaction("XMAX", xid, fate, snapshot));
        }
        steps
    }
}

/// `hint` is the start of the names of its hint bits.
fn transaction(hint: &str, xid: Xid, fate: Fate, snapshot: Option<&Snapshot>) -> Vec<Step> {
    let ended = |answer: bool, reason: String| {
        step(format!("Had {xid} ended by the snapshot?"), answer, reason)
    };
    let committed = |answer: bool, reason: &str| step(format!("Did {xid} commit?"), answer, reason);
    let unknown = |asked: Step| Step { answer: None, ..asked };
    let in_time = snapshot.map(|snapshot| match fate {
        Fate::AfterSnapshot => ended(false, format!("it is not below xmax {}", snapshot.xmax)),
        Fate::RunningAtSnapshot if snapshot.lists(xid) => {
            ended(false, "it is listed as running".into())
        }
        Fate::RunningAtSnapshot => ended(false, "the server said it was running".into()),
        Fate::PartOfRunning(top) => ended(false, format!("its parent {top} is listed as running")),
        Fate::AssumedTopLevel => unknown(ended(true, "its parent may have been running".into())),
        _ if xid.precedes(snapshot.xmin) => {
            ended(true, format!("it is below xmin {}", snapshot.xmin))
        }
        _ => ended(true, format!("below xmax {}, and not listed", snapshot.xmax)),
    });
    let outcome = match fate {
        // This hint is believed before the snapshot is asked.
        Fate::Aborted(Evidence::HintBit) => return vec![committed(false, "hint bit XMIN_INVALID")],
        Fate::Committed(Evidence::HintBit) => {
            Some(committed(true, &format!("hint bit {hint}_COMMITTED")))
        }
        Fate::Committed(Evidence::StatusFile) => {
            Some(committed(true, "no hint bit, but pg_xact says so"))
        }
        Fate::Aborted(Evidence::StatusFile) => {
            Some(committed(false, "pg_xact says it rolled back"))
        }
        Fate::Committed(Evidence::ReservedId) | Fate::Aborted(Evidence::ReservedId) => {
            Some(committed(fate.took_effect(), "its id is a reserved one"))
        }
        Fate::Unfinished => Some(committed(false, "pg_xact has no outcome for it")),
        Fate::AssumedCommitted => Some(unknown(committed(true, "no hint bit, and no pg_xact"))),
        Fate::AssumedUnfinished => Some(unknown(committed(false, "pg_xact may be out of date"))),
        Fate::AssumedTopLevel => Some(committed(true, "by its hint bit or pg_xact")),
        Fate::AfterSnapshot | Fate::RunningAtSnapshot | Fate::PartOfRunning(_) => None,
    };
    in_time.into_iter().chain(outcome).collect()
}
