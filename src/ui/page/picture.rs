//! The page and the next, a cell to a cache line, shaded by what the CPU's cache held.
//!
//! Cells run down each column and then to the right, so addresses rise from left to right.

use std::collections::BTreeSet;
use std::ops::Range;

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::bench::cache::LINE_BYTES;
use crate::heap::Page;
use crate::timeline::page_state::LineState;
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, CURRENT, Mark, PREFETCHED, WAITED, mark};
use crate::ui::widgets::{Canvas, draw};

/// The most cells of a page. A larger page has several cache lines in a cell.
const MAX_CELLS: usize = 128;
/// The columns between the two pages.
const GAP: usize = 2;
/// From this width on, a cell leaves gaps, so that it can be told from its neighbours.
const GAPPED_WIDTH: u16 = 3;

const READ: Mark = mark("▇", theme::MEMORY, "read");
const CACHED: Mark = mark("▒", theme::DONE, "in CPU cache");
const FETCHED: Mark = mark("▓", theme::PREFETCH, "prefetched");
const ABSENT: Mark = mark("░", theme::FAINT, "only in RAM");
const UNREAD: Mark = Mark { meaning: "not read yet", ..ABSENT };
const FREE: Mark = mark("·", theme::FAINT, "free space");

/// Where one page's cells lie.
#[derive(Clone, Copy)]
struct Grid {
    area: Rect,
    /// The page's first byte, counted from this page's start.
    start: usize,
    bytes_per_cell: usize,
    rows: usize,
    columns: usize,
}

pub struct Picture {
    page_size: usize,
    own: Grid,
    next: Option<Grid>,
}

impl Grid {
    fn cell_height(&self) -> usize {
        usize::from(self.area.height) / self.rows
    }

    fn cell_area(&self, cell: usize) -> Rect {
        let edge = |column: usize| (column * usize::from(self.area.width) / self.columns) as u16;
        let (x, y) = (edge(cell / self.rows), cell % self.rows * self.cell_height());
        let width = edge(cell / self.rows + 1) - x;
        Rect::new(self.area.x + x, self.area.y + y as u16, width, self.cell_height() as u16)
    }
}

/// The most rows, up to `height`, that the picture can fill with cells of one size.
pub fn rows_within(height: u16) -> u16 {
    if height < 4 { height / 2 * 2 } else { height / 4 * 4 }
}

impl Picture {
    /// `area` is as high as [`rows_within`] gives.
    pub fn new(view: &View, area: Rect) -> Self {
        let page_size = view.trace.geometry.page_size();
        let (width, height) = (usize::from(area.width) - GAP, usize::from(area.height));
        let rows = [8, 4, 2].into_iter().find(|&rows| height.is_multiple_of(rows)).unwrap_or(1);
        let finest = view.state.cache_line.max(page_size / MAX_CELLS);
        let grid = |x: usize, room: usize, start: usize| {
            let columns = |bytes: usize| (page_size / bytes).div_ceil(rows);
            let mut sizes = (0..).map(|doublings| finest << doublings);
            let bytes_per_cell = sizes.find(|&bytes| columns(bytes) <= room).unwrap_or(finest);
            let columns = columns(bytes_per_cell);
            // Gaps would show that cells differ in width.
            let width = if room / columns >= 2 { room / columns * columns } else { room };
            let area = Rect { x: area.x + x as u16, width: width as u16, ..area };
            Grid { area, start, bytes_per_cell, rows, columns }
        };
        let has_next = view.screen.bitmap.is_none() && view.screen.page_after(1).is_some();
        let own = grid(0, if has_next { width * 4 / 5 } else { width + GAP }, 0);
        let used = usize::from(own.area.width);
        Self { page_size, own, next: has_next.then(|| grid(used + GAP, width - used, page_size)) }
    }

    /// The columns of the cell that holds a byte of this page or the next.
    pub fn columns_of(&self, address: usize) -> Option<Range<u16>> {
        let grid = [Some(self.own), self.next].get(address / self.page_size).copied()??;
        let cell = grid.cell_area((address - grid.start) / grid.bytes_per_cell);
        Some(cell.x..cell.right())
    }

    /// The column on which a line to that cell ends.
    pub fn column_of(&self, address: usize) -> Option<u16> {
        self.columns_of(address).map(|columns| columns.start.midpoint(columns.end - 1))
    }

    pub fn render(&self, view: &View, canvas: &mut Canvas) {
        let shading = Shading::of(view);
        for grid in [self.own].iter().chain(&self.next) {
            for cell in 0..self.page_size / grid.bytes_per_cell {
                let start = grid.start + cell * grid.bytes_per_cell;
                let mark = shading.mark(view, start..start + grid.bytes_per_cell);
                paint(mark, grid.cell_area(cell), canvas);
            }
        }
    }

    /// Names the page's two ends under them, and between them the way that the scan is going.
    pub fn render_axis(&self, view: &View, area: Rect, canvas: &mut Canvas) {
        let own = Rect { y: area.y, height: 1, ..self.own.area };
        let faint = |words: String| Line::from(Span::styled(words, theme::FAINT));
        let end = faint(format!("rows, byte {}", self.page_size - 1)).right_aligned();
        draw([faint("byte 0, pointers".into())], own, canvas);
        draw([end], own, canvas);
        let way = view.is_rising().map(|is_rising| match is_rising {
            true => "reading ─▷",
            false => "◁─ reading",
        });
        draw(
            way.map(|words| Line::from(Span::styled(words, theme::MEMORY)).centered()),
            own,
            canvas,
        );
        if let Some(next) = self.next {
            let area = Rect { x: next.area.x, width: area.right() - next.area.x, ..own };
            draw([Line::styled("next page", theme::FAINT)], area, canvas);
        }
    }
}

fn paint(mark: Mark, cell: Rect, canvas: &mut Canvas) {
    let gaps = [(cell.width / GAPPED_WIDTH).min(2), u16::from(cell.height > 1)];
    let area = Rect { width: cell.width - gaps[0], height: cell.height - gaps[1], ..cell };
    let is_one_glyph = [CURRENT, PREFETCHED, WAITED, FREE].contains(&mark);
    let style =
        if is_one_glyph && mark != FREE { mark.style.patch(theme::SOLID) } else { mark.style };
    let middle = (area.x + (area.width - 1) / 2, area.y + (area.height - 1) / 2).into();
    for position in area.positions() {
        let glyph = match mark {
            _ if is_one_glyph && position != middle => " ",
            // A cell of one row has no room for a gap, so its glyph stops short instead.
            READ if cell.height > 1 => "█",
            _ => mark.glyph,
        };
        canvas[position].set_symbol(glyph).set_style(style);
    }
}

/// The measured lines at the step in view. They are empty without a map.
#[derive(Default)]
struct Shading<'a> {
    cached: Option<&'a BTreeSet<usize>>,
    prefetched: BTreeSet<usize>,
    waited: BTreeSet<usize>,
    free: Range<usize>,
    now: Option<usize>,
    target: Option<usize>,
}

impl<'a> Shading<'a> {
    fn of(view: &View<'a>) -> Self {
        let unmapped = Self {
            free: view.trace.page().map_or(0..0, Page::free_space),
            now: view.route().map(|route| route.address),
            target: view.latest_prefetch().map(|prefetch| prefetch.address),
            ..Self::default()
        };
        let Some(map) = view.map else { return unmapped };
        Self {
            cached: view.checkpoint().map(|checkpoint| &checkpoint.cached),
            prefetched: map.prefetched_by(view.step),
            waited: map.waits().filter(|it| it.step <= view.step).map(|it| it.line).collect(),
            ..unmapped
        }
    }

    fn mark(&self, view: &View, bytes: Range<usize>) -> Mark {
        let holds = |address: Option<usize>| address.is_some_and(|it| bytes.contains(&it));
        let lines = bytes.start / LINE_BYTES..bytes.end / LINE_BYTES;
        if holds(self.now) {
            return CURRENT;
        } else if holds(self.target) {
            return PREFETCHED;
        } else if self.waited.range(lines.clone()).next().is_some() {
            return WAITED;
        }
        let marks = Vec::from_iter(lines.map(|line| self.mark_of_line(view, line)));
        let count = |mark: &Mark| marks.iter().filter(|&other| other == mark).count();
        let commonest = [FREE, ABSENT, CACHED, FETCHED].into_iter().max_by_key(count);
        commonest.filter(|_| !marks.contains(&READ)).unwrap_or(READ)
    }

    fn mark_of_line(&self, view: &View, line: usize) -> Mark {
        let address = line * LINE_BYTES;
        let is_cached = self.cached.is_some_and(|cached| cached.contains(&line));
        match view.state.lines.get(address / view.state.cache_line) {
            Some(LineState::InUse) => READ,
            _ if is_cached && self.prefetched.contains(&line) => FETCHED,
            Some(LineState::Prefetched) => FETCHED,
            _ if is_cached => CACHED,
            _ if self.free.contains(&address) && address + LINE_BYTES <= self.free.end => FREE,
            _ => ABSENT,
        }
    }
}

/// The picture's title and its legend, down the gutter. Where rows are few, the rarer marks go.
pub fn render_legend(view: &View, picture: &Picture, area: Rect, canvas: &mut Canvas) {
    let is_shaded = view.checkpoint().is_some();
    let prefetches = !view.trace.end.prefetches.is_empty();
    let has_free_space =
        view.trace.page().is_some_and(|page| page.free_space().len() > 2 * LINE_BYTES);
    let marks = [
        (READ, true),
        (CACHED, is_shaded),
        (if is_shaded { ABSENT } else { UNREAD }, true),
        (WAITED, view.map.is_some()),
        (FETCHED, prefetches),
        (CURRENT, true),
        (Mark { meaning: "prefetching", ..PREFETCHED }, prefetches),
        (FREE, has_free_space),
    ];
    let marks = marks.into_iter().filter(|mark| mark.1).map(|mark| theme::legend(&[mark.0]));
    let mut lines =
        Vec::from_iter([Line::styled("The page", theme::STRONG)].into_iter().chain(marks));
    let unit = match picture.own.bytes_per_cell {
        bytes if bytes == view.state.cache_line && canvas.shows(Panel::Waits) => {
            ["a cell is one".into(), "cache line".into()]
        }
        bytes => ["a cell is".into(), format!("{bytes} bytes")],
    };
    if lines.len() + unit.len() <= area.height.into() {
        lines.extend(unit.map(|words: String| Line::styled(words, theme::FAINT)));
    }
    draw(lines, area, canvas);
}
