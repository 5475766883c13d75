//! The line pointers, and what the scan has made of each: in one sliding row, wrapped, or spelled out.

use std::ops::Range;

use ratatui::prelude::{Line, Rect, Span};

use super::cache::HEADER_CACHED;
use super::view::View;
use crate::heap::{ItemNumber, LinePointer, Page, PointerState};
use crate::scan::seq::{Aim, Event};
use crate::survey::changes::PageChanges;
use crate::timeline::page_state::ItemState;
use crate::ui::Panel;
use crate::ui::widgets::changes::{legend_with, mark_of};
use crate::ui::widgets::theme::{
    self, CURRENT, INVISIBLE, Mark, PREFETCHED, UNKNOWN, VISIBLE, WAITED, mark,
};
use crate::ui::widgets::{Canvas, Columns, Target, draw, window};

/// The page header takes the room of this many pointers in the first cache line.
const HEADER_CELLS: usize = Page::HEADER_SIZE / LinePointer::SIZE;
/// The columns of an item that is spelled out, without and with its tuple's place.
const ENTRY_WIDTHS: [usize; 2] = [21, 40];
/// From this width on, a pointer takes two columns.
const WIDE: usize = 100;

const UNREAD: Mark = mark("▫", theme::FAINT, "unread");
const SEEN: Mark = mark("○", theme::MEMORY, "read");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// One row, which follows the scan.
    Sliding,
    /// Whole cache lines of pointers, row under row.
    Wrapped,
    /// Each item with its number and its state in words.
    Spelled,
}

/// Where each pointer is drawn. Places are columns of one endless row, which is cut up or slides.
pub struct PointerPlaces {
    form: Form,
    items: usize,
    cell_width: usize,
    per_line: usize,
    /// The places in a row.
    row_length: usize,
    shown: Range<usize>,
    area: Rect,
}

impl PointerPlaces {
    /// Lays the pointers out in at most `max_rows`, and in more than one only if `are_all_wanted`
    /// or the page has few enough to spell out.
    pub fn new(view: &View, width: u16, max_rows: usize, are_all_wanted: bool) -> Self {
        let (width, items) = (usize::from(width), view.trace.lines());
        let per_line = view.state.cache_line / LinePointer::SIZE;
        let fits = |&entry: &usize| items <= width / entry * max_rows;
        let (form, cell_width) = match ENTRY_WIDTHS.into_iter().rfind(fits) {
            Some(entry_width) => (Form::Spelled, entry_width),
            None if are_all_wanted => (Form::Wrapped, 1 + usize::from(width >= 2 * WIDE)),
            None => (Form::Sliding, 1 + usize::from(width >= WIDE)),
        };
        let unit = if form == Form::Spelled { cell_width } else { per_line * cell_width + 1 };
        let row_length = if form == Form::Sliding { width } else { width / unit * unit };
        let (shown, area) = Default::default();
        let mut places = Self { form, items, cell_width, per_line, row_length, shown, area };
        let end = places.place(ItemNumber(items as u16 + 1));
        let focus = view.focus().map_or(0, |item| places.place(item));
        places.shown = match form {
            // The first pointers of a page start at the left edge, with no room for its header.
            Form::Sliding => {
                let first = places.place(ItemNumber(1));
                let shown = window(end + width / 4 - first, width, focus.saturating_sub(first));
                first + shown.start..first + shown.end
            }
            _ => {
                let rows = window(end.div_ceil(row_length).max(1), max_rows, focus / row_length);
                rows.start * row_length..rows.end * row_length
            }
        };
        places
    }

    pub fn rows(&self) -> u16 {
        self.shown.len().div_ceil(self.row_length) as u16
    }

    fn place(&self, item: ItemNumber) -> usize {
        let cell = HEADER_CELLS + item.index();
        match self.form {
            Form::Spelled => item.index() * self.cell_width,
            _ => cell * self.cell_width + cell / self.per_line,
        }
    }

    /// An item's column and row within the panel, if it is in view.
    fn position(&self, item: ItemNumber) -> Option<[usize; 2]> {
        let offset =
            Some(self.place(item)).filter(|it| self.shown.contains(it))? - self.shown.start;
        Some([offset % self.row_length, offset / self.row_length])
    }

    pub fn column_of(&self, item: ItemNumber) -> Option<u16> {
        Some(self.area.x + self.position(item)?[0] as u16)
    }

    /// An item's column, or that of the edge beyond which it lies.
    pub fn column_toward(&self, item: ItemNumber) -> u16 {
        let is_before = self.place(item) < self.shown.start;
        self.column_of(item).unwrap_or(if is_before { self.area.x } else { self.area.right() - 1 })
    }

    fn in_view(&self) -> impl DoubleEndedIterator<Item = (ItemNumber, [usize; 2])> + Clone {
        let items = (1..=self.items as u16).map(ItemNumber);
        items.filter_map(|item| Some((item, self.position(item)?)))
    }

    /// Draws a heading, and under it the pointers.
    pub fn render(&mut self, view: &View, area: Rect, canvas: &mut Canvas) {
        canvas.note(Panel::Pointers, area);
        let Columns { gutter, main } = Columns::of(area);
        self.area = Rect { y: main.y + 1, height: main.height - 1, ..main };
        let mut shown = self.in_view().map(|(item, _)| item);
        let extent = match (shown.clone().count() < self.items, shown.next(), shown.next_back()) {
            (true, Some(first), Some(last)) => format!("{first}-{last} of {}", self.items),
            _ => format!("{} in all", self.items),
        };
        let words =
            [Line::styled("Line pointers", theme::STRONG), Line::styled(extent, theme::FAINT)];
        draw(words, gutter, canvas);
        draw([self.legend(view, main.width)], main, canvas);

        let marks = Marks::of(view);
        for (item, [x, y]) in self.in_view() {
            let (mark, is_selected) = (marks.mark(item), view.screen.selected == Some(item));
            let style = if is_selected { mark.style.patch(theme::SELECTED) } else { mark.style };
            let mut line = Line::from(Span::styled(mark.glyph, style));
            if self.form == Form::Spelled {
                line.push_span(spelled(view, item, self.cell_width > ENTRY_WIDTHS[0]));
            }
            let width = self.cell_width.min(usize::from(main.width) - x);
            canvas.set_line(self.area.x + x as u16, self.area.y + y as u16, &line, width as u16);
            canvas.target_within(self.area, [x, y, width], Target::Item(item));
        }
        let target = marks.target.filter(|&item| view.trace.pointer(item).is_none());
        if let Some([x, y]) = target.and_then(|item| self.position(item)) {
            canvas.set_span(self.area.x + x as u16, self.area.y + y as u16, &PREFETCHED.span(), 1);
        }
    }

    /// The marks that this page's scan gives, or words on what a pointer is if there is room.
    fn legend(&self, view: &View, width: u16) -> Line<'static> {
        if view.header_loads.as_ref().is_some_and(|loads| !loads.is_empty()) {
            return theme::keyed("its tuple's header".into(), &[HEADER_CACHED, WAITED]);
        }
        let (trace, none) = (view.trace, PageChanges::default());
        let changes = if view.step == 0 { view.screen.changes() } else { &none };
        let states = Vec::from_iter(trace.page().into_iter().flat_map(|page| page.pointers()));
        let has = |state: &PointerState| states.iter().any(|(_, it)| it.state() == *state);
        let others = [PointerState::Redirect, PointerState::Dead, PointerState::Unused];
        let marks = Vec::from_iter(itertools::chain!(
            [VISIBLE],
            trace.end.items.contains(&ItemState::Invisible).then_some(INVISIBLE),
            trace.has_unknown_verdicts().then_some(UNKNOWN),
            others.into_iter().filter(has).filter_map(theme::pointer_mark),
            [UNREAD, SEEN],
        ));
        let marks = if self.form == Form::Spelled { &[] } else { &marks[..] };
        let mut legend = legend_with(changes, marks, width);
        let words = Span::styled("each points to a stored row  ", theme::FAINT);
        if legend.width() + words.width() <= width.into() {
            legend.spans.insert(0, words);
        }
        legend
    }
}

/// What the scan has made of an item so far.
fn state_mark(view: &View, item: ItemNumber) -> Mark {
    let is_a_guess = view.trace.tuple(item).is_some_and(|(_, verdict)| verdict.is_assumed())
        && !view.trace.is_all_visible();
    let state = view.state.items[item.index()];
    let own = view.trace.pointer(item).and_then(|pointer| theme::pointer_mark(pointer.state()));
    let mark = own.unwrap_or(match state {
        ItemState::Unread => UNREAD,
        ItemState::Seen => SEEN,
        _ if is_a_guess => UNKNOWN,
        ItemState::Visible => VISIBLE,
        ItemState::Invisible => INVISIBLE,
    });
    if state == ItemState::Unread { Mark { style: theme::FAINT, ..mark } } else { mark }
}

/// An item's number and its state, and where there is room its tuple's place.
fn spelled(view: &View, item: ItemNumber, has_room: bool) -> String {
    let (pointer, mark) =
        (view.trace.pointer(item).unwrap_or(LinePointer(0)), state_mark(view, item));
    let (offset, length) = (pointer.offset(), pointer.length());
    let is_judged = ![UNREAD, SEEN].contains(&mark);
    match pointer.state() {
        PointerState::Redirect => format!(" {item} redirects to {offset}"),
        PointerState::Normal if is_judged && has_room => {
            format!(" {item} {}: {length} bytes at {offset}", mark.meaning)
        }
        PointerState::Normal if has_room => format!(" {item} has {length} bytes at {offset}"),
        PointerState::Normal if !is_judged => format!(" {item} at byte {offset}"),
        _ => format!(" {item} {}", mark.meaning),
    }
}

/// The marks that go over an item's state.
struct Marks<'v, 'a> {
    view: &'v View<'a>,
    current: Vec<ItemNumber>,
    target: Option<ItemNumber>,
}

impl<'v, 'a> Marks<'v, 'a> {
    fn of(view: &'v View<'a>) -> Self {
        // A prefetch works on no item, so the cursor stays where it was.
        let is_prefetching = matches!(view.events, [Event::Prefetch(_), ..]);
        let events = view.trace.step(view.step - usize::from(is_prefetching));
        let current = events.iter().filter_map(Event::item).filter(|_| !view.is_at_end()).collect();
        let target = view.latest_prefetch().and_then(|prefetch| match prefetch.aim {
            Aim::Pointer { item, .. } | Aim::Tuple { item, .. } => Some(item),
            Aim::LaterPage => None,
        });
        Self { view, current, target }
    }

    fn mark(&self, item: ItemNumber) -> Mark {
        let view = self.view;
        let change = view.screen.changes().of(item).filter(|_| view.step == 0);
        let load = view.header_loads.iter().flatten().find(|load| load.0 == item);
        match (change, load) {
            _ if self.current.contains(&item) => CURRENT,
            _ if self.target == Some(item) => PREFETCHED,
            (Some(change), _) => mark_of(change),
            (_, Some((_, Some(_)))) => WAITED,
            (_, Some((_, None))) => HEADER_CACHED,
            _ => state_mark(view, item),
        }
    }
}
