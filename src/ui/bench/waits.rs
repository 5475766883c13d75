//! How often each strategy's reads found their cache line absent.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::BenchScreen;
use crate::bench::cache::Waits;
use crate::bench::seq::tables::wait_rows;
use crate::text::columns;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};

const KEY: &str = "\"absent %\" is the share of first reads of a cache line that found it in no cache. \
     The scan was stopped before each, which lets lines on their way arrive.";

pub fn render(screen: &BenchScreen, area: Rect, canvas: &mut Canvas) {
    let inside =
        canvas.panel(Panel::Results, area, "Waits for memory", "measured, in a run of their own");
    let calibration = screen.benchmark.results.as_ref().and_then(|it| it.calibration.as_ref());
    let (calibration, waits) = match (calibration, screen.site()) {
        (Some(Err(_)), _) if !canvas.framing.shows_missing_times() => return,
        (Some(Err(reason)), _) => return draw_wrapped(format!("n/a: {reason}."), inside, canvas),
        (Some(Ok(calibration)), Some(site)) if !site.waits.is_empty() => (calibration, &site.waits),
        _ => {
            return screen.say_why_empty(
                "These are measured after the last round.",
                inside,
                canvas,
            );
        }
    };
    let table = columns(&wait_rows(screen.plans.iter().copied().zip(waits.iter().copied())));
    let track = usize::from(inside.width)
        .saturating_sub(table.lines().map(str::len).max().unwrap_or(0) + 2);
    let most = waits.iter().filter_map(Waits::absent_percent).fold(f64::MIN_POSITIVE, f64::max);
    let mut lines = table.lines();
    let header = lines.next().map(|header| Line::styled(header, theme::STRONG));
    let rows = lines.zip(waits).map(|(text, waits)| {
        let length = (waits.absent_percent().unwrap_or(0.0) / most * track as f64).round() as usize;
        Line::from_iter([
            format!("{text}  ").into(),
            Span::styled("▆".repeat(length.min(track)), theme::BAD),
        ])
    });
    let [top, notes] = Layout::vertical([Length(waits.len() as u16 + 2), Fill(1)]).areas(inside);
    draw(header.into_iter().chain(rows), top, canvas);
    let notes_text = format!("{KEY} Here {}.", calibration.text());
    draw_wrapped(Line::styled(notes_text, theme::FAINT), notes, canvas);
}
