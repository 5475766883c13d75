//! Dividing the Page screen among its panels.
//!
//! ```text
//! compact              roomy
//! pointers             pointers | code
//! bytes                bytes    | prefetches
//! plot | code          plot     | inspector
//! prefetches                    | timings
//! array                array
//! ```
//!
//! When compact, a selected item's inspector takes the place of the plot, code and prefetches.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{
    PageScreen, array, bytes, code, inspector, plot, pointers, prefetches, sentence, timings,
};
use crate::heap::ItemNumber;
use crate::scan::seq::{Event, STRATEGIES};
use crate::trace::page::PageTrace;
use crate::trace::page_state::PageState;
use crate::ui::chrome::Captions;
use crate::ui::panel::Density;
use crate::ui::theme;

/// All that the panels draw from, at one step.
pub(super) struct View<'a> {
    pub screen: &'a PageScreen,
    pub trace: &'a PageTrace,
    pub step: usize,
    /// This step's events.
    pub events: &'a [Event],
    pub state: PageState,
    pub density: Density,
}

impl View<'_> {
    pub fn is_at_end(&self) -> bool {
        self.step == self.trace.steps()
    }

    /// The selected item, or else the one being worked on.
    pub fn focus(&self) -> Option<ItemNumber> {
        self.screen.selected.or_else(|| self.trace.item_at(self.step))
    }
}

impl PageScreen {
    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Captions {
        let Some(trace) = &self.trace else {
            let sentence =
                "The file holds no whole page, so there is nothing to watch. Try --sample churn."
                    .into();
            return Captions { context: self.extent(), sentence, status: Line::default() };
        };
        let step = self.playback.step();
        let view = View {
            screen: self,
            trace,
            step,
            events: trace.step(step),
            state: trace.state_at(step),
            density: Density::of(area),
        };
        match view.density {
            Density::Compact => render_compact(&view, area, buffer),
            Density::Roomy => render_roomy(&view, area, buffer),
        }
        let relation = &self.scene.subject.source.relation;
        let label = if self.strategy.is_reconstruction { " (reconstructed)" } else { "" };
        let position = Span::styled(format!("{:<18} ", self.playback.status()), theme::STRONG);
        Captions {
            context: format!(
                "block {}/{} · {}{label}",
                trace.block,
                relation.block(relation.pages() - 1),
                self.strategy.name
            ),
            sentence: sentence::of(&view),
            status: Line::from_iter([position, timings::summary(self).into()]),
        }
    }
}

fn render_compact(view: &View, area: Rect, buffer: &mut Buffer) {
    let density = view.density;
    let spare = usize::from(area.height - 19);
    let pointer_rows = pointers::rows(view, density.inside(area).width).min(5 + spare / 3);
    let [top, upper, middle, bottom] = Layout::vertical([
        Length(density.height(pointer_rows)),
        Length(density.height(2)),
        Fill(1),
        Length(density.height(1 + spare / 4)),
    ])
    .areas(area);
    pointers::render(view, top, buffer);
    bytes::render(view, upper, buffer);
    array::render(view, bottom, buffer);
    if view.screen.selected.is_some() {
        return inspector::render(view, middle, buffer);
    }
    let [middle, lower] =
        Layout::vertical([Fill(1), Length(density.height(1 + spare / 6))]).areas(middle);
    let [left, right] =
        Layout::horizontal([Fill(1), Length(code::WIDTH + 2)]).spacing(1).areas(middle);
    plot::render(view, left, buffer);
    code::render(view, right, buffer);
    prefetches::render(view, lower, buffer);
}

fn render_roomy(view: &View, area: Rect, buffer: &mut Buffer) {
    let density = view.density;
    let array_rows =
        array::rows(view, density.inside(area).width).min(usize::from(area.height - 35));
    let [top, bottom] = Layout::vertical([Fill(1), Length(density.height(array_rows))]).areas(area);
    let [left, right] = Layout::horizontal([Fill(1), Length(54)]).areas(top);
    array::render(view, bottom, buffer);

    let pointer_rows = pointers::rows(view, density.inside(left).width).min(11);
    let [first, second, third] = Layout::vertical([
        Length(density.height(pointer_rows)),
        Length(density.height(5)),
        Fill(1),
    ])
    .areas(left);
    pointers::render(view, first, buffer);
    bytes::render(view, second, buffer);
    plot::render(view, third, buffer);

    let heights = [
        Length(density.height(5)),
        Fill(1),
        Length(density.height(9)),
        Length(density.height(STRATEGIES.len())),
    ];
    let [first, second, third, fourth] = Layout::vertical(heights).areas(right);
    code::render(view, first, buffer);
    prefetches::render(view, second, buffer);
    inspector::render(view, third, buffer);
    timings::render(view, fourth, buffer);
}
