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
//! Under a caption or for a presenter, only the pointers, the array and the panel in question stay.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::{
    PageScreen, View, array, bytes, code, inspector, origin, plot, pointers, prefetches, sentence,
    timings,
};
use crate::scan::seq::STRATEGIES;
use crate::source::{Origin, Source};
use crate::ui::widgets::{BASE_BODY_ROWS, Canvas, Density, theme};
use crate::ui::{Panel, ScreenText};

impl PageScreen {
    /// The block in view and the table's last, as in `block 3/26`.
    pub fn position(&self) -> String {
        let relation = &self.input.context.source.relation;
        let block = self.trace.as_ref().map(|trace| trace.block).unwrap_or_default();
        let last = relation.block(relation.pages() - 1);
        format!("block {block}/{last}{}", if self.plan().is_backward { ", backward" } else { "" })
    }

    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        // This screen has a layout of its own for a presenter, in frames of the full size.
        canvas.density = Density::of(area);
        let Some(view) = self.view(self.playback.step(), canvas) else {
            let sentence = without_pages(&self.input.context.source).into();
            return ScreenText {
                name: None,
                context: self.extent(),
                sentence,
                status: Line::default(),
            };
        };
        match view.density {
            _ if canvas.is_presenting => render_brief(&view, area, canvas),
            Density::Compact if canvas.is_captioned => render_brief(&view, area, canvas),
            Density::Compact => render_compact(&view, area, canvas),
            Density::Roomy => render_roomy(&view, area, canvas),
        }
        let label = if self.strategy.is_reconstruction { " (reconstructed)" } else { "" };
        let (scan, note) = match self.bitmap {
            Some(_) => {
                ("bitmap scan".into(), "the worker's own code, run again on this block".into())
            }
            None => (format!("{}{label}", self.plan().label()), timings::summary(self)),
        };
        let position = Span::styled(format!("{:<17}  ", self.playback.status()), theme::STRONG);
        canvas.timeline = self.playback.timeline(String::new());
        ScreenText {
            name: Some(self.input.context.source.name.clone()),
            context: format!("{} · {scan}", self.position()),
            sentence: sentence::of(&view),
            status: Line::from_iter([position, format!("{note} ").into()]),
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

fn render_brief(view: &View, area: Rect, canvas: &mut Canvas) {
    let (density, width) = (view.density, view.density.inside(area).width);
    let default = if view.screen.selected.is_some() { Panel::Item } else { Panel::Plot };
    let is_in_the_middle =
        |panel: &Panel| !matches!(panel, Panel::Pointers | Panel::Array | Panel::Status);
    let focus = canvas.focus.filter(is_in_the_middle).unwrap_or(default);
    let quarter = usize::from(area.height / 4);
    let array_rows = density.height(array::rows(view, width).min(quarter / 2));
    let pointer_rows = density.height(pointers::rows(view, width).min(quarter + 2));
    let [top, middle, bottom] = match focus {
        Panel::Timings => [Fill(1), Length(density.height(STRATEGIES.len())), Length(0)],
        Panel::Item => [Length(pointer_rows), Fill(1), Length(0)],
        _ => [Length(pointer_rows), Fill(1), Length(array_rows)],
    };
    let [top, middle, bottom] = Layout::vertical([top, middle, bottom]).areas(area);
    pointers::render(view, top, canvas);
    if !bottom.is_empty() {
        array::render(view, bottom, canvas);
    }
    let below =
        |rows: usize| Layout::vertical([Length(density.height(rows)), Fill(1)]).areas(middle);
    let [upper, lower] = below(if density == Density::Roomy { 5 } else { 2 });
    match (focus, &view.screen.bitmap) {
        (Panel::Timings, None) => timings::render(view, middle, canvas),
        (Panel::Item, _) => inspector::render(view, middle, canvas),
        (Panel::Bytes | Panel::Prefetch, _) => {
            bytes::render(view, upper, canvas);
            let render = if focus == Panel::Bytes { plot::render } else { prefetches::render };
            render(view, lower, canvas);
        }
        (Panel::Bitmap, Some(built)) => {
            let [upper, lower] = below(1);
            origin::render(view, built, upper, canvas);
            plot::render(view, lower, canvas);
        }
        _ if canvas.is_presenting && focus != Panel::Code => plot::render(view, middle, canvas),
        _ => render_plot_and_code(view, middle, canvas),
    }
}

fn render_plot_and_code(view: &View, area: Rect, canvas: &mut Canvas) {
    let width = code::WIDTH + area.width - view.density.inside(area).width;
    let [left, right] = Layout::horizontal([Fill(1), Length(width)]).spacing(1).areas(area);
    plot::render(view, left, canvas);
    code::render(view, right, canvas);
}

fn render_compact(view: &View, area: Rect, canvas: &mut Canvas) {
    let density = view.density;
    let spare = usize::from(area.height.saturating_sub(BASE_BODY_ROWS));
    let pointer_rows = pointers::rows(view, density.inside(area).width).min(5 + spare / 3);
    let [top, upper, middle, bottom] = Layout::vertical([
        Length(density.height(pointer_rows)),
        Length(density.height(2)),
        Fill(1),
        Length(density.height(1 + spare / 4)),
    ])
    .areas(area);
    pointers::render(view, top, canvas);
    bytes::render(view, upper, canvas);
    array::render(view, bottom, canvas);
    if view.screen.selected.is_some() {
        return inspector::render(view, middle, canvas);
    }
    let [middle, lower] =
        Layout::vertical([Fill(1), Length(density.height(1 + spare / 6))]).areas(middle);
    render_plot_and_code(view, middle, canvas);
    match &view.screen.bitmap {
        Some(built) => origin::render(view, built, lower, canvas),
        None => prefetches::render(view, lower, canvas),
    }
}

fn render_roomy(view: &View, area: Rect, canvas: &mut Canvas) {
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
    pointers::render(view, first, canvas);
    bytes::render(view, second, canvas);
    plot::render(view, third, canvas);
    array::render(view, fourth, canvas);

    let heights = [
        Length(density.height(5)),
        Fill(1),
        Length(density.height(9)),
        Length(density.height(STRATEGIES.len())),
    ];
    let [first, second, third, fourth] = Layout::vertical(heights).areas(right);
    code::render(view, first, canvas);
    if let Some(built) = &view.screen.bitmap {
        origin::render(view, built, second, canvas);
        return inspector::render(view, third.union(fourth), canvas);
    }
    prefetches::render(view, second, canvas);
    inspector::render(view, third, canvas);
    timings::render(view, fourth, canvas);
}
