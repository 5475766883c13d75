//! A verdict as the questions that led to it.

use super::{Deletion, Insertion, KnownBy, Snapshot, Verdict, XactOutcome};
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
        let by_xid = |reason: &str, xid, outcome| {
            let first = step(frozen, Some(false), reason);
            Vec::from_iter([first].into_iter().chain(transaction("XMIN", xid, outcome, snapshot)))
        };
        let mut steps = match self.insertion {
            Insertion::Frozen => vec![step(frozen, Some(true), "so it is older than any snapshot")],
            Insertion::By(xid, outcome) => by_xid("so its inserter, t_xmin, decides", xid, outcome),
            Insertion::MovedIn(xid, outcome) => {
                by_xid("an old VACUUM FULL moved it here", xid, outcome)
            }
            Insertion::MovedOff(xid, outcome) => {
                by_xid("an old VACUUM FULL moved it away", xid, outcome)
            }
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
        if let Deletion::By(xid, outcome) | Deletion::ByMember(_, xid, outcome) = self.deletion {
            steps.extend(transaction("XMAX", xid, outcome, snapshot));
        }
        steps
    }
}

/// The steps that decide one transaction's fate. `hint` is the prefix of its hint bits' names.
fn transaction(
    hint: &str,
    xid: Xid,
    outcome: XactOutcome,
    snapshot: Option<&Snapshot>,
) -> Vec<Step> {
    let ended = snapshot.map(|snapshot| {
        let Snapshot { xmin, xmax, .. } = *snapshot;
        let (answer, reason): (_, &str) = match outcome {
            XactOutcome::AfterSnapshot => (Some(false), &format!("it is not below xmax {xmax}")),
            XactOutcome::RunningAtSnapshot if snapshot.lists(xid) => {
                (Some(false), "it is listed as running")
            }
            XactOutcome::RunningAtSnapshot => (Some(false), "the server said it was running"),
            XactOutcome::PartOfRunning(top) => {
                (Some(false), &format!("its parent {top} is listed as running"))
            }
            XactOutcome::AssumedTopLevel => (None, "its parent may have been running"),
            _ if xid.precedes(xmin) => (Some(true), &format!("it is below xmin {xmin}")),
            _ => (Some(true), &format!("below xmax {xmax}, and not listed")),
        };
        step(&format!("Had {xid} ended by the snapshot?"), answer, reason)
    });
    let (answer, reason): (_, &str) = match outcome {
        XactOutcome::Committed(KnownBy::HintBit) => {
            (Some(true), &format!("hint bit {hint}_COMMITTED"))
        }
        XactOutcome::Aborted(KnownBy::HintBit) => (Some(false), "hint bit XMIN_INVALID"),
        XactOutcome::Committed(KnownBy::StatusFile) => {
            (Some(true), "no hint bit, but pg_xact says so")
        }
        XactOutcome::Aborted(KnownBy::StatusFile) => (Some(false), "pg_xact says it rolled back"),
        XactOutcome::Committed(KnownBy::ReservedId) | XactOutcome::Aborted(KnownBy::ReservedId) => {
            (Some(outcome.took_effect()), "its id is a reserved one")
        }
        XactOutcome::Unfinished => (Some(false), "pg_xact has no outcome for it"),
        XactOutcome::AssumedCommitted => (None, "no hint bit, and no pg_xact"),
        XactOutcome::AssumedUnfinished => (None, "pg_xact may be out of date"),
        XactOutcome::AssumedTopLevel => (Some(true), "by its hint bit or pg_xact"),
        XactOutcome::AfterSnapshot
        | XactOutcome::RunningAtSnapshot
        | XactOutcome::PartOfRunning(_) => {
            return Vec::from_iter(ended);
        }
    };
    // The hint bit XMIN_INVALID is checked before the snapshot is.
    let ended = ended.filter(|_| outcome != XactOutcome::Aborted(KnownBy::HintBit));
    ended.into_iter().chain([step(&format!("Did {xid} commit?"), answer, reason)]).collect()
}
