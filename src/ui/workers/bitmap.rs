//! The bitmap's blocks around the two iterators.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::view::View;
use crate::scan::bitmap::Selection;
use crate::text::{counted, grouped};
use crate::trace::timeline::BlockState;
use crate::ui::panel::{Density, draw, shortened, window};
use crate::ui::theme::{self, Mark, legend, mark};

const DONE: Mark = mark("▆", theme::DONE, "done");
const EMPTY: Mark = mark("▁", theme::DONE, "no visible row");
const READING: Mark = mark("▓", theme::WAITING, "being read");
const ADVISED: Mark = mark("▒", theme::PREFETCH, "advised");
const LATE: Mark = mark("!", theme::BAD, "advised late");
const AHEAD: Mark = mark("░", theme::FAINT, "ahead");

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let entries = view.prepass.bitmap.entries() as usize;
    let origin = match view.prepass.selection {
        Selection::Matching => {
            format!("where {}", view.screen.scene.query.filter_text.as_deref().unwrap_or_default())
        }
        Selection::OneIn(share) => {
            format!("no --where, so a fixed, scattered 1 in {} TIDs", grouped(share))
        }
    };
    let detail = format!("{} · {origin}", counted(entries as u64, "block"));
    let inside = view.density.frame(
        area,
        buffer,
        "Bitmap",
        shortened(&detail, usize::from(area.width) - 13),
    );
    if entries == 0 {
        return draw(
            [Line::raw("No row matches, so the workers have nothing to read.")],
            inside,
            buffer,
        );
    }

    // One spare cell, where an iterator rests once it has handed out everything.
    let width = usize::from(inside.width);
    let is_roomy = view.density == Density::Roomy;
    let number_width = view.block(entries as u32 - 1).to_string().len() + 1;
    let cell = (width / (entries + 1)).clamp(1, 6);
    let shown = window(entries + 1, width / cell, view.state.claimed as usize);
    let blocks = || (shown.start..shown.end.min(entries)).map(|entry| entry as u32);
    let strip = blocks().map(|entry| {
        let mark = match view.screen.timeline.block_state(&view.state, entry) {
            BlockState::Done => DONE,
            BlockState::Empty => EMPTY,
            BlockState::Reading => READING,
            BlockState::Advised => ADVISED,
            BlockState::AdvisedLate => LATE,
            BlockState::Ahead => AHEAD,
        };
        Span::styled(format!("{:cell$}", mark.glyph.repeat((cell - 1).max(1))), mark.style)
    });
    let stride = if cell >= number_width { 1 } else { (number_width + 4).div_ceil(cell) };
    let number = |entry| {
        if entry as usize + stride <= shown.end {
            format!("{:<1$}", view.block(entry), stride * cell)
        } else {
            String::new()
        }
    };
    let numbers = is_roomy.then(|| {
        Line::styled(blocks().step_by(stride).map(number).collect::<String>(), theme::FAINT)
    });

    let pointer = |position: u32, arrow: &str, name: &str, style: Style| {
        let next = if position as usize == entries {
            "at the end".into()
        } else {
            format!("next: block {}", view.block(position))
        };
        let (arrow, column) = match (position as usize).checked_sub(shown.start) {
            None => ("◀", 0),
            Some(offset) if offset >= shown.len() => ("▶", width - 1),
            Some(offset) => (arrow, offset * cell),
        };
        let label = format!("{name} iterator, {next}");
        let fits_after = column + 2 + label.len() <= width;
        Line::styled(
            if fits_after {
                format!("{:column$}{arrow} {label}", "")
            } else {
                format!("{:>column$}{arrow}", label + " ")
            },
            style,
        )
    };
    let prefetch = match view.screen.settings.eic {
        0 => Line::styled("At eic 0 there is no prefetch iterator.", theme::FAINT),
        _ => pointer(view.state.pulled, "▼", "prefetch", theme::PREFETCH),
    };
    let main = pointer(view.state.claimed, "▲", "main", theme::WAITING);
    let key = legend(&[DONE, EMPTY, READING, ADVISED, LATE, AHEAD]);
    draw(
        [Some(prefetch), Some(strip.collect()), Some(main), numbers, Some(key)]
            .into_iter()
            .flatten(),
        inside,
        buffer,
    );
}
