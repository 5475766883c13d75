//! Dividing the Page screen among its panels.
//!
//! ```text
//! compact              roomy
//! pointers             pointers | code
//! bytes                bytes    | prefetches
//! plot | code          plot     | inspector
//! prefetches           array    | timings
//! array
//! ```
//!
//! When compact, a selected item's inspector takes the place of the plot, code and prefetches.
//! A bitmap's block has its origin in place of the prefetches, and no timings.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::{
    PageScreen, array, bytes, code, inspector, origin, plot, pointers, prefetches, sentence,
    timings,
};
use crate::heap::ItemNumber;
use crate::scan::seq::{Event, STRATEGIES};
use crate::source::{Origin, Source};
use crate::trace::page::PageTrace;
use crate::trace::page_state::PageState;
use crate::ui::chrome::Captions;
use crate::ui::panel::Density;
use crate::ui::theme;

/// All that the panels draw from, at one step.
pub struct View<'a> {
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
    /// `None` if the table has no pages. A step beyond the last means the last.
    pub fn view(&self, step: usize, density: Density) -> Option<View<'_>> {
        let trace = self.trace.as_ref()?;
        let step = step.min(trace.steps());
        let (events, state) = (trace.step(step), trace.state_at(step));
        Some(View { screen: self, trace, step, events, state, density })
    }

    /// As in `block 3/26`.
    pub fn position(&self) -> String {
        let relation = &self.scene.subject.source.relation;
        let block = self.trace.as_ref().map(|trace| trace.block).unwrap_or_default();
        let last = relation.block(relation.pages() - 1);
        format!("block {block}/{last}{}", if self.plan().is_backward { ", backward" } else { "" })
    }

    pub fn render(&self, area: Rect, buffer: &mut Buffer) -> Captions {
        let Some(view) = self.view(self.playback.step(), Density::of(area)) else {
            let sentence = without_pages(&self.scene.subject.source).into();
            return Captions {
                name: None,
                context: self.extent(),
                sentence,
                status: Line::default(),
            };
        };
        match view.density {
            Density::Compact => render_compact(&view, area, buffer),
            Density::Roomy => render_roomy(&view, area, buffer),
        }
        let label = if self.strategy.is_reconstruction { " (reconstructed)" } else { "" };
        let (scan, note) = match self.bitmap {
            Some(_) => {
                ("bitmap scan".into(), "the worker's own code, run again on this block".into())
            }
            None => (format!("{}{label}", self.plan().label()), timings::summary(self)),
        };
        let position = Span::styled(format!("{:<18} ", self.playback.status()), theme::STRONG);
        Captions {
            name: Some(self.scene.subject.source.name.clone()),
            context: format!("{} · {scan}", self.position()),
            sentence: sentence::of(&view),
            status: Line::from_iter([position, note.into()]),
        }
    }
}

pub fn without_pages(source: &Source) -> String {
    match (source.relation.faults().first(), &source.origin) {
        (Some((block, damage)), _) => {
            format!("There is nothing to watch: block {block} is damaged: {damage}.")
        }
        (None, Origin::Server(_)) => {
            "The table is empty, so there is nothing to watch yet. Insert a row, and press r."
                .into()
        }
        (None, _) => "The table is empty: it has no pages, so there is nothing to watch.".into(),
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
    match &view.screen.bitmap {
        Some(built) => origin::render(view, built, lower, buffer),
        None => prefetches::render(view, lower, buffer),
    }
}

fn render_roomy(view: &View, area: Rect, buffer: &mut Buffer) {
    let density = view.density;
    let [left, right] = Layout::horizontal([Fill(1), Length(54)]).areas(area);
    let width = density.inside(left).width;
    let [first, second, third, fourth] = Layout::vertical([
        Length(density.height(pointers::rows(view, width).min(11))),
        Length(density.height(5)),
        Fill(1),
        Length(density.height(array::rows(view, width).min(usize::from(area.height - 35)))),
    ])
    .areas(left);
    pointers::render(view, first, buffer);
    bytes::render(view, second, buffer);
    plot::render(view, third, buffer);
    array::render(view, fourth, buffer);

    let heights = [
        Length(density.height(5)),
        Fill(1),
        Length(density.height(9)),
        Length(density.height(STRATEGIES.len())),
    ];
    let [first, second, third, fourth] = Layout::vertical(heights).areas(right);
    code::render(view, first, buffer);
    if let Some(built) = &view.screen.bitmap {
        origin::render(view, built, second, buffer);
        return inspector::render(view, third.union(fourth), buffer);
    }
    prefetches::render(view, second, buffer);
    inspector::render(view, third, buffer);
    timings::render(view, fourth, buffer);
}
