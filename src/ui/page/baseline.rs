//! Comparing the page in view with an earlier fetch or snapshot of it.

use std::sync::Arc;

use super::{Baseline, PageScreen};
use crate::heap::ItemNumber;
use crate::scan::ScanInput;
use crate::survey::changes::{Comparer, PageChanges};

impl PageScreen {
    /// Shows the same table afresh, on the same page, or on the last if that page is gone.
    pub fn change_input(&mut self, input: Arc<ScanInput>, baseline: Baseline) {
        let last = input.context.source.relation.pages().checked_sub(1);
        (self.input, self.baseline, self.notice) = (input, Some(baseline), None);
        self.timings.reset();
        self.playback.pause();
        match last {
            Some(last) => self.open(self.index.min(last)),
            None => (self.trace, self.changes) = Default::default(),
        }
    }

    pub(super) fn comparer(&self) -> Option<Comparer<'_>> {
        Some(Comparer::new(&self.baseline.as_ref()?.input.context, &self.input.context))
    }

    pub fn changes(&self) -> &PageChanges {
        &self.changes
    }

    /// How an item was stored at the fetch before, where that differs.
    pub fn differences(&self, item: ItemNumber) -> Vec<String> {
        let both = self.comparer().zip(self.trace.as_ref());
        both.map_or(Vec::new(), |(mut comparer, trace)| comparer.differences(trace.block, item))
    }
}
