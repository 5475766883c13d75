//! Changing the snapshot: by typing, or by stepping through the page's transactions.

use std::sync::Arc;

use ratatui::text::Line;

use crate::heap::Xid;
use crate::mvcc::Snapshot;
use crate::scan::{ScanContext, ScanInput};
use crate::text::printable;
use crate::timeline::page::PageTrace;
use crate::ui::widgets::{Prompt, Typed, theme};

pub struct SnapshotEditor {
    pub prompt: Prompt,
    /// The table and its snapshot, as they were when the edit began.
    pub input: Arc<ScanInput>,
}

impl SnapshotEditor {
    /// Starts from the current snapshot, or else from one that sees all of the page's commits.
    pub fn new(input: Arc<ScanInput>, trace: Option<&PageTrace>) -> Self {
        let newest = trace.and_then(|trace| transactions(&input.context, trace).pop());
        let after_all = newest.map(|newest| Snapshot::just_before(newest.next()));
        let text = input.context.snapshot.as_ref().or(after_all.as_ref()).map(Snapshot::to_string);
        Self { prompt: Prompt::with(text.unwrap_or_default()), input }
    }

    /// The snapshot as it has been typed. An empty line means no snapshot.
    fn snapshot(&self) -> anyhow::Result<Option<Snapshot>> {
        Some(self.prompt.text().trim()).filter(|text| !text.is_empty()).map(str::parse).transpose()
    }

    /// The snapshot to use after a key, or `None` while the text is no snapshot.
    pub fn result(&self, typed: Typed) -> Option<Option<Snapshot>> {
        match typed {
            Typed::Cancelled => Some(self.input.context.snapshot.clone()),
            _ => self.snapshot().ok(),
        }
    }

    pub fn sentence(&self) -> Line<'static> {
        match self.snapshot() {
            Ok(_) => "Edit xmin:xmax:running, and the verdicts follow. Ctrl-U clears it, Enter keeps it, and Esc restores it.".into(),
            Err(error) => {
                let error = printable(&error.to_string());
                let cause = error.split(';').next().unwrap_or_default();
                Line::styled(format!("Not yet: {cause}. An example is 100:104:100,102."), theme::WAITING)
            }
        }
    }
}

/// The transactions that bear on the page's verdicts, oldest first.
pub fn transactions(context: &ScanContext, trace: &PageTrace) -> Vec<Xid> {
    let mut checker = context.checker();
    let tuples = trace.page().into_iter().flat_map(|page| page.valid_tuples());
    let mut xids = Vec::new();
    for (_, tuple) in tuples {
        xids.extend((!tuple.is_frozen()).then(|| tuple.xmin()));
        xids.extend(tuple.was_updated().then(|| checker.updater(tuple)).flatten());
    }
    xids.retain(|xid| xid.is_normal());
    let any = xids.first().map_or(0, |xid| xid.0);
    xids.sort_by_key(|xid| xid.0.wrapping_sub(any).cast_signed());
    xids.dedup();
    xids
}

/// The snapshot that sees one of the page's transactions less, or more, and the words for it.
pub fn stepped(
    context: &ScanContext,
    trace: Option<&PageTrace>,
    by: isize,
) -> Result<(Snapshot, String), String> {
    let xids = trace.map(|trace| transactions(context, trace)).unwrap_or_default();
    let is_past =
        |xid: &&Xid| context.snapshot.as_ref().is_none_or(|snapshot| xid.precedes(snapshot.xmax));
    let none =
        |which| format!("No tuple on this page names {which} transaction. s edits the snapshot.");
    Ok(if by < 0 {
        let xid = *xids.iter().rfind(is_past).ok_or_else(|| none("an earlier"))?;
        (Snapshot::just_before(xid), format!("just before transaction {xid}"))
    } else {
        let xid = *xids.iter().find(|xid| !is_past(xid)).ok_or_else(|| none("a later"))?;
        (Snapshot::just_before(xid.next()), format!("just after transaction {xid}"))
    })
}
