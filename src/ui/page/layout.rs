//! Dividing the Page screen among its parts. Each has its name in a gutter at the left.
//!
//! ```text
//! the query
//! pointers
//!   prefetch distance, and the line from the pointer
//! the page and the next
//!   the CPU's lead, the axis, and the line to the slot
//! rs_vistuples
//! waits, or a server's instructions
//! a detail, if one is asked for
//! ```

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::picture::{self, Picture};
use super::pointers::PointerPlaces;
use super::{
    PageScreen, View, array, cache, code, inspector, instructions, origin, plot, prefetches, query,
    sentence, spans, timings,
};
use crate::scan::seq::STRATEGIES;
use crate::source::{Origin, Source};
use crate::ui::widgets::{Canvas, Columns, Framing, RowBudget, theme};
use crate::ui::{Panel, ScreenText};

/// From this height on, a server's functions are shown unasked.
const ROOM_FOR_FUNCTIONS: u16 = 24;

impl PageScreen {
    /// The panels that are behind a key, in the order in which it shows them.
    pub(super) fn details(&self) -> &'static [Panel] {
        match self.stepped {
            Some(_) => &[Panel::Functions, Panel::Plot, Panel::Prefetch],
            None => &[Panel::Plot, Panel::Code, Panel::Prefetch, Panel::Timings],
        }
    }

    /// The block in view and the table's last, as in `block 3/26`.
    pub fn position(&self) -> String {
        let relation = &self.input.context.source.relation;
        let block = self.trace.as_ref().map(|trace| trace.block).unwrap_or_default();
        let last = relation.block(relation.pages() - 1);
        format!("block {block}/{last}{}", if self.plan().is_backward { ", backward" } else { "" })
    }

    /// The panel under the picture: the one that a lesson points at, or else the user's choice.
    fn detail(&self, canvas: &Canvas, height: u16) -> Option<Panel> {
        let origin = self.bitmap.as_ref().map(|_| Panel::Bitmap);
        let is_offered = |panel: &Panel| match panel {
            Panel::Timings if origin.is_some() => false,
            Panel::Timings
                if timings::are_missing(self) && !canvas.framing.shows_missing_times() =>
            {
                false
            }
            _ => {
                self.details().contains(panel)
                    || [Some(Panel::Item), origin].contains(&Some(*panel))
            }
        };
        let functions =
            self.stepped.filter(|_| height >= ROOM_FOR_FUNCTIONS).map(|_| Panel::Functions);
        let item = self.selected.map(|_| Panel::Item);
        let asked = canvas.focus.into_iter().chain(canvas.only.into_iter().flatten().copied());
        (asked.into_iter().find(is_offered))
            .or(item)
            .or(self.detail.filter(is_offered))
            .or(origin)
            .or(functions)
            .filter(|&panel| canvas.shows(panel))
    }

    pub(super) fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let Some(mut view) = self.view(self.playback.step(), canvas.density, canvas.redaction)
        else {
            let sentence = without_pages(&self.input.context.source).into();
            return ScreenText {
                name: None,
                context: self.extent(),
                sentence,
                status: Line::default(),
            };
        };
        // The shading is explained by the line of waits, so a lesson brings the two in together.
        view.map.take_if(|_| !canvas.shows(Panel::Waits));
        render(&view, area, canvas);
        let label = if self.strategy.is_reconstruction { " (reconstructed)" } else { "" };
        let scan = match (&self.bitmap, self.stepped) {
            (Some(_), _) => "bitmap scan".into(),
            (_, Some(_)) => self.label(canvas.redaction),
            _ => format!("{}{label}", self.plan().label()),
        };
        canvas.provenance.extend(provenance(&view, canvas));
        let position = Span::styled(format!("{:<20} ", self.playback.status()), theme::STRONG);
        // That time is of a table in the cache, so beside a lesson's cold page it would mislead.
        let time = if canvas.shows(Panel::Timings) { timings::brief(self) } else { String::new() };
        canvas.timeline = self.playback.timeline(time);
        ScreenText {
            name: Some(self.input.context.source.name.clone()),
            context: format!("{} · {scan}", self.position()),
            sentence: sentence::of(&view),
            status: position.into(),
        }
    }
}

/// Where the picture comes from, unless the panels in view say so themselves.
fn provenance(view: &View, canvas: &Canvas) -> Option<String> {
    let (alone, map) = (canvas.focus.filter(|_| canvas.framing == Framing::Panel), view.map);
    match alone {
        _ if view.screen.stepped.is_some() => Some("captured".into()),
        Some(Panel::Timings | Panel::Waits) => None,
        None if map.is_some() && canvas.places.panels().any(|it| it == Panel::Waits) => None,
        Some(Panel::Bytes) | None if map.is_some() => view.screen.cache.origin(),
        _ => Some("steps measured by tracing".into()),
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

/// Each part's height. A height of 0 leaves the part out.
#[derive(Default)]
struct Rows {
    /// Blank rows that centre the parts, where a lesson shows only a few.
    margin: u16,
    query: u16,
    pointers: u16,
    above: u16,
    page: u16,
    lead: u16,
    axis: u16,
    below: u16,
    array: u16,
    waits: u16,
    detail: u16,
    /// A blank row after the query, and one before the waits.
    gaps: [u16; 2],
}

impl Rows {
    fn of(view: &View, height: u16, pointers: u16, detail: Option<Panel>, canvas: &Canvas) -> Self {
        let [least, most] = match detail {
            None => [0, 0],
            Some(Panel::Plot) => [7, usize::from(height) / 2],
            Some(Panel::Prefetch) => [3, 6],
            Some(Panel::Functions) => [5, usize::from(height) / 3],
            Some(Panel::Timings) => [STRATEGIES.len(); 2],
            Some(Panel::Bitmap) => [1, 2],
            Some(_) => [5, 6],
        }
        .map(|rows| if rows == 0 { 0 } else { view.density.height(rows) });
        let (mut left, mut rows) = (RowBudget(height), Self::default());
        let is_asked_for = |panel| u16::from(canvas.focus == Some(panel));
        let shows = |panel| u16::from(canvas.shows(panel));
        let has_waits = canvas.framing.shows_missing_times() || !cache::is_missing(view);
        let count = if view.screen.stepped.is_some() { Panel::Instructions } else { Panel::Waits };
        let waits = u16::from(has_waits) * shows(count);
        rows.pointers = left.take(shows(Panel::Pointers) * (1 + pointers));
        rows.array = left.take(2 * is_asked_for(Panel::Array));
        rows.waits = left.take(waits * is_asked_for(count));
        rows.query = left.take(is_asked_for(Panel::Query));
        rows.page = left.take(2 * is_asked_for(Panel::Bytes));
        rows.detail = left.take_up_to(least);
        rows.page += left.take(2 * shows(Panel::Bytes) - rows.page);
        if rows.page > 0 {
            rows.above = left.take(2 * shows(Panel::Pointers));
            rows.page += left.take(2);
        }
        rows.array += left.take_up_to(2 * shows(Panel::Array) - rows.array);
        rows.waits +=
            left.take((waits * u16::from(view.screen.bitmap.is_none())).saturating_sub(rows.waits));
        rows.lead = left.take(u16::from(rows.page > 0));
        rows.query += left.take(shows(Panel::Query) - rows.query);
        rows.below = left.take(u16::from(rows.lead > 0));
        rows.axis = left.take(u16::from(rows.lead > 0));

        let is_main = rows.page == 0 && detail == Some(Panel::Plot) && canvas.only.is_some();
        let more = if is_main { left.0 } else { most.saturating_sub(least).min(left.0 * 2 / 3) };
        rows.detail += left.take(more);
        rows.array +=
            left.take(shows(Panel::Array) * left.0 / if shows(Panel::Bytes) > 0 { 8 } else { 3 });
        // With a caption, twelve rows would give four rows of tall cells, where eight give one a line.
        let most = if canvas.only.is_some() && height < 24 { 8 } else { height };
        let page = picture::rows_within((rows.page + left.0).min(most));
        rows.page += left.take(shows(Panel::Bytes) * page - rows.page);
        rows.gaps = [left.take(1), left.take(1)];
        if canvas.only.is_none() {
            rows.above += left.0;
        } else {
            rows.above += left.take(u16::from(rows.pointers > 0 && rows.page == 0));
            rows.margin = left.0 / 2;
        }
        rows
    }
}

fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let detail = view.screen.detail(canvas, area.height);
    let are_all_wanted = canvas.focus == Some(Panel::Pointers)
        || !canvas.shows(Panel::Bytes)
        || view.header_loads.is_some()
        || view.screen.changes().count() > 0;
    let (width, max_rows) = (Columns::of(area).main.width, usize::from(area.height / 4).max(4));
    let mut pointers = PointerPlaces::new(view, width, max_rows, are_all_wanted);
    let rows = Rows::of(view, area.height, pointers.rows(), detail, canvas);
    let Rows { gaps: [upper_gap, lower_gap], .. } = rows;
    let [_, query, _, top, above, page, lead, axis, below, array, _, waits, bottom, _] =
        Layout::vertical(
            [
                rows.margin,
                rows.query,
                upper_gap,
                rows.pointers,
                rows.above,
                rows.page,
                rows.lead,
                rows.axis,
                rows.below,
                rows.array,
                lower_gap,
                rows.waits,
                rows.detail,
            ]
            .map(Length)
            .into_iter()
            .chain([Fill(1)]),
        )
        .areas(area);

    if !query.is_empty() {
        query::render(view, query, canvas);
    }
    if !top.is_empty() {
        pointers.render(view, top, canvas);
    }
    if !array.is_empty() {
        array::render(view, array, canvas);
    }
    match view.screen.stepped {
        _ if waits.is_empty() => {}
        Some(_) => instructions::render_count(view, waits, canvas),
        None => cache::render_waits(view, waits, canvas),
    }
    match (detail, &view.screen.bitmap) {
        (Some(Panel::Plot), _) => plot::render(view, bottom, canvas),
        (Some(Panel::Code), _) => code::render(view, bottom, canvas),
        (Some(Panel::Functions), _) => instructions::render_functions(view, bottom, canvas),
        (Some(Panel::Prefetch), _) => prefetches::render(view, bottom, canvas),
        (Some(Panel::Timings), _) => timings::render(view, bottom, canvas),
        (Some(Panel::Bitmap), Some(built)) => origin::render(view, built, bottom, canvas),
        (Some(_), _) => inspector::render(view, bottom, canvas),
        (None, _) => {}
    }
    if page.is_empty() {
        return;
    }

    let main = |area: Rect| Columns::of(area).main;
    let picture = Picture::new(view, main(page));
    let under_page = Rect { y: page.bottom(), height: array.y - page.bottom(), ..page };
    let panel = Rect { height: below.y - page.y, ..page };
    canvas.note(Panel::Bytes, panel);
    picture.render(view, canvas);
    // A panel that is cut out must hold its whole legend, and no ends of lines to other panels.
    let is_alone = canvas.framing == Framing::Panel;
    let beside = if is_alone { panel } else { page.union(under_page) };
    picture::render_legend(view, &picture, Columns::of(beside).gutter, canvas);
    if !lead.is_empty() {
        spans::render_lead(view, &picture, main(lead), canvas);
    }
    if !axis.is_empty() {
        picture.render_axis(view, main(axis), canvas);
    }
    if !above.is_empty() {
        spans::render_prefetch(view, &pointers, &picture, main(above), canvas);
    }
    let route = view.route().and_then(|route| Some((route, picture.column_of(route.address)?)));
    let Some((route, tuple)) = route.filter(|_| !is_alone) else { return };
    if let Some(pointer) = pointers.column_of(route.item).filter(|_| !above.is_empty()) {
        spans::render_line(above, [pointer, tuple], false, canvas);
    }
    if let Some(slot) = route.slot.filter(|_| !below.is_empty() && !array.is_empty()) {
        let columns = [tuple, array::column_of(view, slot, array)];
        spans::render_line(under_page, columns, view.state.fetched.is_some(), canvas);
    }
}
