//! Comparing the page in view with an earlier fetch or snapshot of it.

use std::sync::Arc;

use super::{Baseline, PageScreen};
use crate::heap::ItemNumber;
use crate::scan::{ScanContext, ScanInput};
use crate::survey::changes::{Change, Comparer, PageChanges};
use crate::ui::screen::PAGES_CHECKED_PER_KEY;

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

    /// The index of the first page that differs from the baseline, if one lies near the start.
    /// A page whose rows came or went goes before one that was only altered, as by hint bits.
    pub(super) fn first_changed_page(&self) -> Option<usize> {
        let (relation, mut comparer) = (&self.input.context.source.relation, self.comparer()?);
        let mut altered = None;
        for index in 0..relation.pages().min(PAGES_CHECKED_PER_KEY) {
            let changes = comparer.changes(relation.block(index));
            if changes.items.iter().any(|(_, change)| *change != Change::Altered) {
                return Some(index);
            }
            altered = altered.or((changes.count() > 0).then_some(index));
        }
        altered
    }

    pub(super) fn comparer(&self) -> Option<Comparer<'_>> {
        Some(Comparer::new(&self.baseline.as_ref()?.input.context, &self.input.context))
    }

    /// The table at the earlier fetch or saved stage that the page is compared with, if any.
    pub fn earlier_stage(&self) -> Option<&ScanContext> {
        self.baseline.as_ref().filter(|it| it.is_earlier_fetch).map(|it| &it.input.context)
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
