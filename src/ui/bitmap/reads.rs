//! The reads as bars on the lanes' time axis, so that those pending together lie over each other.
//!
//! A bar runs from a read's advice, or from its start if it had none, until a worker has the block.
//! Each read takes the track under that of the one before, so a bar stays where it first appeared.

use ratatui::prelude::{Line, Rect, Style};

use super::lanes;
use super::view::View;
use crate::ui::widgets::{Canvas, draw, theme};

/// A braille cell's dots in each of its four rows, both columns together.
const DOTS: [u8; 4] = [0x09, 0x12, 0x24, 0xc0];
const NO_DOTS: u32 = 0x2800;
/// The most bars that are drawn. Zoomed out, an even share of them stands for all.
const MAX_BARS: usize = 2048;

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (settings, step) = (view.side.settings, view.state.step);
    let label_width = lanes::label_width(view, area.width);
    let chart = Rect { x: area.x + label_width, width: area.width - label_width, ..area };
    let slices = view.history.latest(chart.width);
    let earliest = slices.first().map_or(step, |slice| slice.state.step);
    let (first_number, reads) = view.side.timeline.reads_between(earliest, step);

    let count = reads.iter().filter(|read| read.arrived_at as usize > step).count();
    let words = match label_width {
        ..22 => vec!["reads".into(), count.to_string(), "pending".into()],
        _ => vec!["Reads".into(), format!("{count} pending at once")],
    };
    let style = |row: usize| if row == 0 { theme::STRONG } else { theme::PLAIN };
    draw(words.into_iter().enumerate().map(|(row, it)| Line::styled(it, style(row))), area, canvas);

    let per_worker = if view.state.is_stream { settings.participants() } else { 1 };
    let most_at_once = usize::from(settings.eic) * per_worker + settings.participants();
    let per_row =
        [1, 2].into_iter().find(|tracks| tracks * usize::from(area.height) > most_at_once);
    let per_row = per_row.unwrap_or(DOTS.len());
    let tracks = per_row * usize::from(area.height);
    let mut cells = vec![(0, Style::new()); slices.len() * usize::from(area.height)];
    let column = |step: u32| slices.partition_point(|slice| slice.state.step < step as usize);
    let numbered = (first_number..).zip(reads).step_by(reads.len().div_ceil(MAX_BARS).max(1) | 1);
    for (number, read) in numbered.filter(|(_, read)| read.arrived_at as usize >= earliest) {
        let (track, first) = (number % tracks, column(read.asked_at));
        let row = &mut cells[track / per_row * slices.len()..][..slices.len()];
        let dots = DOTS[track % per_row * DOTS.len() / per_row];
        // A gap keeps a bar apart from the one before it on its track.
        row[..first].last_mut().into_iter().for_each(|cell| cell.0 &= !dots);
        for cell in &mut row[first..column(read.arrived_at).max(first + 1).min(slices.len())] {
            cell.0 |= dots;
            cell.1 = if read.was_advised { theme::PLAIN } else { theme::WAITING };
        }
    }
    let left = chart.right() - slices.len() as u16;
    for (place, &(dots, style)) in cells.iter().enumerate().filter(|(_, cell)| cell.0 != 0) {
        let position =
            (left + (place % slices.len()) as u16, area.y + (place / slices.len()) as u16);
        let glyph =
            char::from_u32(NO_DOTS + u32::from(dots)).filter(|_| per_row > 1).unwrap_or('━');
        canvas[position].set_char(glyph).set_style(style);
    }
}
