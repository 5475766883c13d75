//! Setting hint bits as a server's first scan does. Only ever done to a private copy.

use super::{Deletion, Insertion, VisibilityChecker, XactOutcome};
use crate::heap::{Infomask, Page, Tuple};

/// The counts from setting hint bits on some pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hinted {
    /// Tuples that gained a bit.
    pub tuples: u64,
    /// Tuples whose verdict rested on a guess, which their new bits now hide.
    pub assumed: u64,
}

impl Hinted {
    /// Sets a page's hint bits, changing no verdict. Like a scan, it skips an all-visible page.
    pub fn add_page(&mut self, bytes: &mut [u8], checker: &mut VisibilityChecker) {
        let Some(page) = Page::new(bytes).ok().filter(|page| !page.is_all_visible()) else {
            return;
        };
        let mut changes = Vec::new();
        for (_, pointer) in page.pointers().filter(|(_, pointer)| pointer.is_normal()) {
            let Ok(tuple) = page.valid_tuple(pointer) else { return };
            let stored = tuple.infomask();
            if stored.contains(Infomask::SETTLED) {
                continue;
            }
            let verdict = checker.verdict(tuple);
            let mut hinted = stored;
            if let Insertion::By(_, outcome) = verdict.insertion {
                hinted |= bit_for(outcome, Infomask::XMIN_COMMITTED, Infomask::XMIN_INVALID);
            }
            if let Deletion::By(_, outcome) = verdict.deletion {
                hinted |= bit_for(outcome, Infomask::XMAX_COMMITTED, Infomask::XMAX_INVALID);
            }
            if hinted != stored {
                changes.push((pointer.offset() + Tuple::T_INFOMASK, hinted, verdict.is_assumed()));
            }
        }
        for (at, hinted, is_assumed) in changes {
            bytes[at..at + 2].copy_from_slice(&hinted.bits().to_le_bytes());
            self.tuples += 1;
            self.assumed += u64::from(is_assumed);
        }
    }
}

/// The hint bit for `outcome`: none if, by the snapshot or the files, the transaction has not ended.
fn bit_for(outcome: XactOutcome, committed: Infomask, aborted: Infomask) -> Infomask {
    match outcome {
        XactOutcome::Aborted(_) => aborted,
        _ if outcome.took_effect() => committed,
        _ => Infomask::empty(),
    }
}
