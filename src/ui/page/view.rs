//! What the Page screen's panels draw from.

use super::PageScreen;
use crate::heap::ItemNumber;
use crate::redaction::Redaction;
use crate::scan::seq::Event;
use crate::timeline::page::PageTrace;
use crate::timeline::page_state::PageState;
use crate::ui::widgets::{Canvas, Density};

pub struct View<'a> {
    pub screen: &'a PageScreen,
    pub trace: &'a PageTrace,
    pub step: usize,
    /// This step's events.
    pub events: &'a [Event],
    pub state: PageState,
    pub density: Density,
    pub redaction: Redaction,
}

impl View<'_> {
    pub fn is_at_end(&self) -> bool {
        self.step == self.trace.steps()
    }

    /// How many rows the query has found so far, unless that is only a guess.
    pub fn rows(&self) -> Option<u64> {
        self.screen.input.is_exact(&self.trace.outcome).then_some(self.state.rows)
    }

    /// The selected item, or else the one being worked on.
    pub fn focus(&self) -> Option<ItemNumber> {
        self.screen.selected.or_else(|| self.trace.item_at(self.step))
    }
}

impl PageScreen {
    /// The view at `step`, or at the last step if that is earlier. An empty table has none.
    pub fn view(&self, step: usize, canvas: &Canvas) -> Option<View<'_>> {
        let Canvas { density, redaction, .. } = *canvas;
        let trace = self.trace.as_ref()?;
        let step = step.min(trace.steps());
        let (events, state) = (trace.step(step), trace.state_at(step));
        Some(View { screen: self, trace, step, events, state, density, redaction })
    }
}
