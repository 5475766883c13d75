//! One strategy's lane: a bar that grows with its time, under the addresses that it has read.

use itertools::{Itertools, chain};
use ratatui::prelude::{Line, Margin, Rect, Span, Style};

use super::pace::Pace;
use crate::bench::cache::CacheMap;
use crate::heap::LinePointer;
use crate::scan::seq::{Event, Op, Pass};
use crate::text::{counted, size};
use crate::ui::page::View;
use crate::ui::widgets::theme::{self, BARS, CURRENT, WAITED};
use crate::ui::widgets::{Canvas, draw};

/// The columns for the address axis, and for the result after the longest lane.
const AXIS_WIDTH: u16 = 9;
const RESULT_WIDTH: u16 = 15;
/// From this width on, a heading has room to spell out its order.
const WORDY: usize = 110;

pub struct Lane<'a> {
    pub view: View<'a>,
    pub pace: Pace,
    /// Its result, as in `1st: 1.83 µs`.
    pub result: String,
    pub is_selected: bool,
}

/// What a lane did in one column's time.
#[derive(Clone, Copy, Default)]
struct Column {
    pass: Option<&'static Pass>,
    address: Option<usize>,
    /// The step that waited for memory.
    wait: Option<usize>,
}

/// The columns that the slowest lane fills.
pub fn track(area: Rect) -> Rect {
    Rect { x: area.x + 1 + AXIS_WIDTH, width: area.width - AXIS_WIDTH - RESULT_WIDTH - 2, ..area }
}

fn style_of(pass: Option<&Pass>) -> Style {
    let is_query = pass.is_some_and(|pass| pass.code.iter().any(|line| line.0 == Op::Fetch));
    if is_query { theme::FAINT } else { theme::MEMORY }
}

impl Lane<'_> {
    /// The lane's name, its waits so far, the order of its tests, and its lines that came early.
    fn heading(&self, width: usize) -> Line<'static> {
        let view = &self.view;
        let tested = (1..=view.step).flat_map(|step| view.trace.step(step)).filter_map(|event| {
            if let Event::Test { address, .. } = *event { Some(address) } else { None }
        });
        let moves = tested.tuple_windows().counts_by(|(one, next)| one < next);
        let [falls, rises] =
            [false, true].map(|is_rising| moves.get(&is_rising).copied().unwrap_or(0));
        let order = match (falls, rises) {
            (0, 0) => None,
            _ if rises * 4 <= falls => {
                Some(["reads downward", "reads tuples from high addresses to low"])
            }
            _ if falls * 4 <= rises => {
                Some(["reads upward", "reads tuples from low addresses to high"])
            }
            _ => Some(["reads up and down", "reads tuples up and down"]),
        };
        let order = order.map(|forms| forms[usize::from(width >= WORDY)]);
        let waits = view.waits().map(|waits| {
            let style = if waits > 0 { theme::BAD } else { theme::PLAIN };
            Span::styled(counted(waits as u64, "wait"), style)
        });
        let mut line = Line::from_iter([
            Span::styled(if self.is_selected { "▸ " } else { "  " }, theme::NOW),
            Span::styled(view.screen.marked_label(view.redaction), theme::STRONG),
        ]);
        let early = view.map.and_then(CacheMap::cached_at_start).filter(|&lines| lines > 1);
        let early = early.map(|lines| {
            Span::styled(format!("{lines} lines fetched on the page before"), theme::DONE)
        });
        let issued =
            view.trace.capture.as_ref().map(|_| view.state.prefetches.len()).filter(|&it| it > 0);
        let prefetches =
            issued.map(|count| Span::styled(format!("prefetches: {count}"), theme::PREFETCH));
        for part in chain!(waits, order.map(Span::raw), early, prefetches) {
            if line.width() + " · ".len() + part.width() <= width {
                line.extend([" · ".into(), part]);
            }
        }
        line
    }

    /// The columns up to `now`, where `end` is the time that fills `width`.
    fn columns(&self, now: f64, end: f64, width: usize) -> Vec<Column> {
        let column_at = |time: f64| ((time / end * width as f64) as usize).min(width - 1);
        let reached = (now.min(self.pace.total()) / end * width as f64).ceil() as usize;
        let (mut columns, mut last) = (vec![Column::default(); width], Column::default());
        let (trace, mut is_among_tuples, mut filled) = (self.view.trace, false, 0);
        for step in 1..=trace.steps().min(self.view.step + 1) {
            let ([start, resumed, ended], events) = (self.pace.of_step(step), trace.step(step));
            for (number, event) in events.iter().enumerate() {
                match *event {
                    Event::Begin(pass) => {
                        (last.pass, last.address, is_among_tuples) = (Some(pass), None, false)
                    }
                    _ if let Some(address) = event.tuple_address() => {
                        (last.address, is_among_tuples) = (Some(address), true)
                    }
                    // Where a pass reads both, its tuples say more than its pointers.
                    Event::Pointer(item) | Event::Prune(item) if !is_among_tuples => {
                        last.address = Some(LinePointer::address(item))
                    }
                    _ => {}
                }
                let time = resumed + (ended - resumed) * (number + 1) as f64 / events.len() as f64;
                let first = filled.min(column_at(time));
                filled = column_at(time) + 1;
                columns[first..filled]
                    .iter_mut()
                    .for_each(|it| (it.pass, it.address) = (last.pass, last.address));
            }
            if resumed > start {
                let first = column_at(start);
                columns[first..column_at(resumed).max(first + 1)]
                    .iter_mut()
                    .for_each(|it| it.wait = Some(step));
            }
        }
        // A pass's first column may end before its first read.
        for x in 1..width {
            columns[x - 1].address = columns[x - 1].address.or(columns[x].address);
        }
        columns.truncate(reached.min(filled));
        columns
    }

    /// Draws the heading, the addresses and the bar. The addresses need at least two rows.
    pub fn render(&self, [now, end]: [f64; 2], area: Rect, canvas: &mut Canvas) {
        let heading = area.inner(Margin::new(1, 0));
        draw([self.heading(heading.width.into())], heading, canvas);
        let gap = u16::from(area.height >= 8);
        let bar_rows = (area.height / 5).max(1).min(area.height - 1);
        let bar = Rect { y: area.bottom() - gap - bar_rows, height: bar_rows, ..track(area) };
        let plot = Rect { y: area.y + 1, height: bar.y - area.y - 1, ..bar };
        let columns = self.columns(now, end, bar.width.into());
        if plot.height >= 2 {
            self.render_addresses(&columns, plot, canvas);
        }
        if !bar.is_empty() {
            self.render_bar(&columns, bar, canvas);
        }
        // A gap keeps a long wait apart from the next, so that they can be counted.
        for (x, (before, _, last, next)) in (bar.x + 2..).zip(columns.iter().tuple_windows()) {
            if before.wait == last.wait && last.wait.zip(next.wait).is_some_and(|it| it.0 != it.1) {
                (plot.y..bar.bottom()).for_each(|y| canvas[(x, y)].reset());
            }
        }
    }

    fn render_addresses(&self, columns: &[Column], area: Rect, canvas: &mut Canvas) {
        let (page_size, rows) = (self.view.trace.geometry.page_size(), usize::from(area.height));
        let label = |row: usize| match row {
            0 => format!("{}┤", size(page_size as u64)),
            _ if row + 1 == rows => "0┤".into(),
            _ if row == rows / 2 => "address│".into(),
            _ => "│".into(),
        };
        let labels = (0..rows).map(|row| Line::styled(label(row), theme::FAINT).right_aligned());
        draw(labels, Rect { x: area.x - AXIS_WIDTH, width: AXIS_WIDTH, ..area }, canvas);
        for (x, column) in (area.x..).zip(columns) {
            let eighths =
                column.address.map_or(0, |address| (address * 8 * rows).div_ceil(page_size));
            let style = if column.wait.is_some() { theme::BAD } else { style_of(column.pass) };
            for (row, y) in (area.y..area.bottom()).rev().enumerate() {
                canvas[(x, y)]
                    .set_symbol(BARS[eighths.saturating_sub(8 * row).min(8)])
                    .set_style(style);
            }
        }
    }

    fn render_bar(&self, columns: &[Column], area: Rect, canvas: &mut Canvas) {
        let middle = area.y + (area.height - 1) / 2;
        let (mut x, end) = (area.x, area.x + columns.len() as u16);
        for run in columns.chunk_by(|one, next| (one.pass, one.wait) == (next.pass, next.wait)) {
            let Column { pass, wait, .. } = run[0];
            let title = pass.map_or("", |pass| pass.title);
            let (text, style) = match wait.is_some() {
                true => (WAITED.glyph, WAITED.style),
                false => (
                    if title.len() + 2 <= run.len() { title } else { "" },
                    style_of(pass).patch(theme::SOLID),
                ),
            };
            for y in area.y..area.bottom() {
                let text = if y == middle { text } else { "" };
                canvas.set_string(x, y, format!("{text:^0$}", run.len()), style);
            }
            x += run.len() as u16;
        }
        let after = match self.view.is_at_end() {
            true => Span::styled(format!(" {}", self.result), theme::DONE.patch(theme::BOLD)),
            false => CURRENT.span(),
        };
        canvas.set_span(end, middle, &after, area.right() + RESULT_WIDTH - end);
        canvas.set_string(area.x - 1, middle, "│", theme::FAINT);
    }
}
