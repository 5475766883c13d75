//! Every strategy's time at one site, with its ratio and verdict.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::BenchScreen;
use crate::bench::comparison::VERDICT_KEY;
use crate::bench::seq::prose::LEFT_OUT;
use crate::bench::seq::tables::{READ_KEY, site_title, strategy_rows};
use crate::bench::stats::Verdict;
use crate::text::{columns, shortened};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped, theme};

pub fn render(screen: &BenchScreen, area: Rect, canvas: &mut Canvas) {
    let detail = screen.site().map_or(String::new(), |site| match canvas.density {
        Density::Roomy => format!("measured, {}", site_title(site)),
        Density::Compact => format!("measured, {}", site.site.text()),
    });
    let inside = canvas.panel(
        Panel::Results,
        area,
        "Strategies",
        shortened(&detail, usize::from(area.width) - 17),
    );
    let Some(total) = screen.site().and_then(|site| site.total.as_ref()) else {
        return screen.say_why_empty("No round has ended yet.", inside, canvas);
    };
    let all: Vec<usize> = (0..screen.plans.len()).collect();
    let table = columns(&strategy_rows(&screen.plans, &all, total));
    let width = table.lines().map(|line| line.chars().count()).max().unwrap_or(0);
    let track = usize::from(inside.width).saturating_sub(width + 2);
    let slowest = total.all().map(|timing| timing.seconds).fold(f64::MIN_POSITIVE, f64::max);
    let mut lines = table.lines();
    let header = lines.next().map(|header| Line::styled(header, theme::STRONG));
    let rows = lines.zip(total.all()).map(|(text, timing)| {
        let style = match timing.verdict() {
            Verdict::Faster => theme::DONE,
            Verdict::Slower => theme::BAD,
            _ => theme::PLAIN,
        };
        let length =
            if track < 10 { 0 } else { (timing.seconds / slowest * track as f64).ceil() as usize };
        Line::from(Span::styled(format!("{text}  {}", "━".repeat(length)), style))
    });
    let [top, notes] = Layout::vertical([Length(all.len() as u16 + 4), Fill(1)]).areas(inside);
    draw(header.into_iter().chain(rows), top, canvas);
    let mut lines = vec![Line::styled(
        format!("{VERDICT_KEY} {READ_KEY} * marks a reconstruction."),
        theme::FAINT,
    )];
    if notes.height > 8 {
        lines.extend(theme::warnings(&screen.benchmark.warnings, canvas.redaction));
        lines.push(LEFT_OUT.into());
    }
    draw_wrapped(lines, notes, canvas);
}
