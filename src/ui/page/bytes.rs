//! The whole page, a cell for each cache line.

use ratatui::prelude::{Line, Rect, Span};

use super::latency;
use super::view::View;
use crate::heap::{ItemNumber, LinePointer};
use crate::machine::cpu::CacheLine;
use crate::timeline::page_state::LineState;
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, CURRENT, Mark, PREFETCHED, keyed, legend, level_mark, mark};
use crate::ui::widgets::{Canvas, Density, draw};

/// The most cells in the picture. A larger page has several cache lines in a cell.
const MAX_CELLS: usize = 128;
const LABEL_WIDTH: usize = 5;

const POINTERS: Mark = mark("▫", theme::PLAIN, "pointers");
const FREE: Mark = mark("·", theme::FAINT, "free");
const TUPLES: Mark = mark("▪", theme::FAINT, "tuples");
const READ: Mark = mark("▆", theme::MEMORY, "read");

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let page_size = view.trace.geometry.page_size();
    let cell_size = view.state.cache_line.max(page_size / MAX_CELLS);
    let unit = match cell_size / view.state.cache_line {
        1 => "a cache line".into(),
        lines => format!("{lines} cache lines"),
    };
    let is_roomy = view.density == Density::Roomy;
    let key = latency::legend(view, "headers")
        .unwrap_or_else(|| legend(&[POINTERS, FREE, TUPLES, READ, PREFETCHED, CURRENT]));
    let detail = match view.density {
        Density::Roomy => format!("each cell is {unit}").into(),
        Density::Compact => {
            let words = format!("{cell_size} B a cell");
            latency::legend(view, &words)
                .unwrap_or_else(|| keyed(words, &[POINTERS, TUPLES, READ, PREFETCHED, CURRENT]))
        }
    };
    let inside = canvas.panel(Panel::Bytes, area, "Page bytes", detail);

    // Wide lines give wide cells, in as many rows.
    let room = page_size.max(MAX_CELLS * CacheLine::Standard.bytes()) / cell_size;
    let per_row = if is_roomy { room / 4 } else { room / 2 };
    let cell_width = ((usize::from(inside.width) - LABEL_WIDTH - 1) / per_row).max(1);
    let row = |start: usize| {
        let label = Span::styled(format!("{start:>LABEL_WIDTH$} "), theme::FAINT);
        let cells = (start..page_size).step_by(cell_size).take(per_row).map(|at| {
            match cell(view, at..at + cell_size) {
                mark if cell_width > 1
                    && ![POINTERS, FREE, PREFETCHED, CURRENT].contains(&mark) =>
                {
                    Span::styled(mark.glyph.repeat(cell_width - 1) + " ", mark.style)
                }
                mark => Span::styled(format!("{:cell_width$}", mark.glyph), mark.style),
            }
        });
        Line::from_iter([label].into_iter().chain(cells))
    };
    draw(
        (0..page_size).step_by(per_row * cell_size).map(row).chain(is_roomy.then_some(key)),
        inside,
        canvas,
    );
}

fn cell(view: &View, bytes: std::ops::Range<usize>) -> Mark {
    let latest = view.state.accesses.last().filter(|_| !view.is_at_end());
    if latest.is_some_and(|access| bytes.contains(&access.address)) {
        return CURRENT;
    }
    if let Some((_, level)) = latency::among(view, bytes.clone()) {
        return level_mark(level);
    }
    let lower = LinePointer::address(ItemNumber(view.trace.lines() as u16 + 1));
    let upper = view.trace.page().map_or(usize::MAX, |page| page.upper());
    let state = view.state.lines
        [bytes.start / view.state.cache_line..bytes.end / view.state.cache_line]
        .iter()
        .max();
    // Among load times, the mark of a read line would pass for a slow load.
    match state.filter(|_| latency::known(view).is_none()) {
        Some(LineState::InUse) => READ,
        Some(LineState::Prefetched) => PREFETCHED,
        _ if bytes.end > upper => TUPLES,
        _ if bytes.start < lower => POINTERS,
        _ => FREE,
    }
}
