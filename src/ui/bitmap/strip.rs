//! The bitmap's blocks around the iterators.

use std::ops::Range;

use ratatui::prelude::{Line, Rect, Span, Style};

use super::legend::{HIT, of_block};
use super::view::View;
use crate::redaction::Redaction;
use crate::run::Bitmap;
use crate::scan::bitmap::Selection;
use crate::text::{counted, grouped, printable, shortened};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, Mark, mark};
use crate::ui::widgets::{Canvas, Target, draw, window};

const EXACT: Mark = mark("·", theme::FAINT, "exact");
const LOSSY: Mark = mark("≈", theme::MEMORY, "lossy");
/// A zoomed-out cell shows the state that matters most among this many of its blocks.
const SAMPLED_BLOCKS: usize = 256;

pub fn render_heading(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Bitmap, area);
    let (entries, lossy) = (u64::from(view.blocks().count()), view.blocks().lossy as u64);
    let pages = match lossy {
        _ if view.side.is_sequential() => counted(entries, "block"),
        0 => format!("{}, all exact", counted(entries, "block")),
        _ => format!(
            "{} exact, {} lossy ({})",
            grouped(entries - lossy),
            grouped(lossy),
            LOSSY.glyph
        ),
    };
    let detail = match (view.bitmap, &view.side.subject) {
        (Some(_), _) if view.side.is_sequential() => pages,
        (Some(bitmap), _) => {
            heading(view, bitmap, pages, usize::from(area.width) - "Bitmap".len() - 7)
        }
        (_, subject) => {
            let sql = subject
                .as_ref()
                .and_then(|it| view.redaction.sql(it.sql.as_deref(), it.is_built_in));
            itertools::join([pages].into_iter().chain(sql), " · ")
        }
    };
    let title = if view.side.is_sequential() { "Seq Scan" } else { "Bitmap" };
    canvas.rule(
        area,
        title,
        shortened(&detail, usize::from(area.width).saturating_sub(title.len() + 7)),
    );
}

/// The bitmap's pages, its indexes and its condition, in as many words as `width` has room for.
fn heading(view: &View, bitmap: &Bitmap, pages: String, width: usize) -> String {
    let indexes = bitmap.indexes.as_ref().filter(|it| !it.text().is_empty());
    let needed =
        bitmap.indexes.as_ref().map(|it| it.exact_work_mem).filter(|&it| it > bitmap.work_mem);
    let memory = format!(
        " in {}{}",
        bitmap.work_mem,
        needed.map_or(String::new(), |it| format!(", exact in {it}"))
    );
    let (rows, index) =
        (selection(bitmap, view.redaction), indexes.map(|it| printable(&it.text())));
    let short_index = indexes
        .and_then(|it| it.imagined.as_ref())
        .map(|_| "imagined index".into())
        .or(index.clone());
    let short_pages = pages.replace(" blocks, all", "");
    let forms = [
        [Some(pages + &memory), index, Some(rows.clone())],
        [Some(short_pages.clone() + &memory), short_index.clone(), Some(rows.clone())],
        [Some(short_pages + &memory), short_index.or(Some(rows)), None],
    ];
    let [whole, shorter, shortest] =
        forms.map(|parts| itertools::join(parts.into_iter().flatten(), " · "));
    [whole, shorter].into_iter().find(|text| Span::raw(text).width() <= width).unwrap_or(shortest)
}

fn selection(bitmap: &Bitmap, redaction: Redaction) -> String {
    match bitmap.selection {
        Selection::Matching => {
            let (source, text) = (&bitmap.table.context.source, bitmap.condition.as_deref());
            format!("where {}", redaction.condition(source, text).unwrap_or_default())
        }
        Selection::OneIn(share) => format!("no --where: a fixed 1 in {} TIDs", grouped(share)),
    }
}

/// The entry that the scan has come to. A sequential scan may start anywhere, and its workers take
/// whole chunks, so it is at the furthest block in hand.
fn position(view: &View) -> u32 {
    let held = view.state.lanes.iter().filter_map(|lane| view.blocks().entry_of(lane.holds?.0));
    held.max().filter(|_| view.side.is_sequential()).unwrap_or(view.state.claimed)
}

/// Which entries are in view, and where.
struct Strip {
    entries: usize,
    /// The entries in a cell, and the columns that a cell takes.
    group: usize,
    cell_width: usize,
    cells: Range<usize>,
}

impl Strip {
    fn new(view: &View, width: usize) -> Self {
        let (entries, group) = (view.blocks().count() as usize, 1 << view.screen.zoom.max(0));
        // One spare cell, where an iterator rests once it has handed out everything.
        let cells = entries / group + 1;
        let cell_width = (width / cells).clamp(1, 6);
        // A long lead would otherwise run off the right edge.
        let ahead = (view.state.lead().max(0) as usize / group / 2).min(width / cell_width / 4);
        let following = position(view) as usize / group + ahead;
        let centre = view.screen.selected.map_or(following, |entry| entry as usize / group);
        Self { entries, group, cell_width, cells: window(cells, width / cell_width, centre) }
    }

    fn groups(&self) -> impl Iterator<Item = Range<u32>> {
        let end = |cell: usize| self.entries.min(cell * self.group) as u32;
        self.cells
            .clone()
            .map(move |cell| end(cell)..end(cell + 1))
            .filter(|group| !group.is_empty())
    }

    fn row(
        &self,
        mark: impl Fn(&mut dyn Iterator<Item = u32>) -> Mark,
        selected: Option<u32>,
    ) -> Line<'static> {
        let cell = |group: Range<u32>| {
            let is_selected = selected.is_some_and(|entry| group.contains(&entry));
            let mark = mark(&mut group.step_by(self.group.div_ceil(SAMPLED_BLOCKS)));
            let glyphs = mark.glyph.repeat((self.cell_width - 1).max(1));
            let style = if is_selected { mark.style.patch(theme::SELECTED) } else { mark.style };
            Span::styled(format!("{glyphs:0$}", self.cell_width), style)
        };
        self.groups().map(cell).collect()
    }

    /// The glyph that points at an entry, and its column.
    fn pointer(&self, entry: u32, width: usize) -> (&'static str, usize) {
        match (entry as usize / self.group).checked_sub(self.cells.start) {
            None => ("◀", 0),
            Some(offset) if offset >= self.cells.len() => ("▶", width - 1),
            Some(offset) => ("▼", offset * self.cell_width),
        }
    }
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (strip, bitmap) = (Strip::new(view, area.width.into()), view.blocks());
    let state_of = |entry| view.side.timeline.block_state(&view.state, entry);
    let blocks = strip
        .row(|group| of_block(group.map(state_of).max().unwrap_or_default()), view.screen.selected);
    let settings = view.side.settings;
    let kind = |group: &mut dyn Iterator<Item = u32>| {
        let [lossy, hits] = group.fold([0; 2], |[lossy, hits], entry| {
            let is_hit = settings.hits.is_some() && settings.starts_resident(bitmap.block(entry));
            let vote = |is_so| if is_so { 1 } else { -1 };
            [lossy + vote(bitmap.tids(entry).is_none()), hits + vote(is_hit)]
        });
        if hits > 0 {
            HIT
        } else if lossy > 0 {
            LOSSY
        } else {
            EXACT
        }
    };
    let kinds = view.side.has_kinds().then(|| strip.row(kind, None));
    let rows = [Line::default(), blocks].into_iter().chain(kinds).chain([numbers(view, &strip)]);
    draw(rows, area, canvas);
    render_pointers(view, &strip, area, canvas);
    for (cell, group) in strip.groups().enumerate() {
        let place = [cell * strip.cell_width, 1, strip.cell_width];
        canvas.target_within(area, place, Target::Entry(view.number, group.start));
    }
}

fn numbers(view: &View, strip: &Strip) -> Line<'static> {
    let digits = view.blocks().block(strip.entries as u32 - 1).to_string().len();
    let stride =
        if strip.cell_width > digits { 1 } else { (digits + 5).div_ceil(strip.cell_width) };
    let number = |(cell, group): (usize, Range<u32>)| match cell + stride <= strip.cells.len() {
        true => format!("{:<1$}", view.blocks().block(group.start), stride * strip.cell_width),
        false => String::new(),
    };
    Line::styled(
        strip.groups().enumerate().step_by(stride).map(number).collect::<String>(),
        theme::FAINT,
    )
}

/// Draws the iterators' positions, each with its label on the side away from the other.
fn render_pointers(view: &View, strip: &Strip, area: Rect, canvas: &mut Canvas) {
    let width = usize::from(area.width);
    let name = |short: &str| if view.is_wide { format!("{short} iterator") } else { short.into() };
    let mut pointers = match view.side.is_sequential() {
        true => vec![(position(view), "scan".into(), theme::WAITING)],
        false => vec![(view.state.main_position(), name("main"), theme::WAITING)],
    };
    if !view.state.is_stream && view.side.settings.eic > 0 {
        pointers.push((view.state.pulled, name("prefetch"), theme::PREFETCH));
    }
    pointers.sort_by_key(|pointer| pointer.0);
    if let [first, second] = &pointers[..]
        && strip.pointer(first.0, width) == strip.pointer(second.0, width)
    {
        pointers = vec![(first.0, "both iterators".into(), theme::PLAIN)];
    }
    let mut put = |column: usize, text: &str, style: Style| {
        canvas.set_stringn(area.x + column as u16, area.y, text, width - column, style);
    };
    let mut used = 0;
    for (number, (entry, label, style)) in pointers.iter().enumerate() {
        let (glyph, column) = strip.pointer(*entry, width);
        let fits_before = column > used + label.len();
        let fits_after = column + 2 + label.len() <= width;
        let is_last = number + 1 == pointers.len();
        if is_last && fits_after {
            put(column + 2, label, *style);
        } else if fits_before {
            put(column - label.len() - 1, label, *style);
        }
        put(column, glyph, *style);
        used = column + 1;
    }
    if let Some(entry) = view.screen.selected {
        put(strip.pointer(entry, width).1, "●", theme::NOW);
    }
}
