//! A bar for each strategy's time, which grows as the benchmark runs.

use itertools::chain;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::BenchScreen;
use crate::bench::seq::PLAIN_READ;
use crate::bench::seq::tables::plan_name;
use crate::bench::stats::Verdict;
use crate::text::{seconds, shortened};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};

const KEY: &str = "× ratio to the first bar; ~ the same; ? inconclusive; * reconstructed.";
/// The width from which a ratio has its interval and its verdict.
const WIDE: u16 = 120;

pub fn render(screen: &BenchScreen, area: Rect, canvas: &mut Canvas) {
    let benchmark = &screen.benchmark;
    // With no bars to draw, a recording says what each strategy does.
    let only_lists = benchmark.lacks_times() && !canvas.framing.shows_missing_times();
    let detail = match screen.site().filter(|site| site.total.is_some()) {
        Some(site) => format!("measured, {}", site.site.text()),
        None if benchmark.is_animating() => "being measured".into(),
        None if only_lists => String::new(),
        None => "not measured yet".into(),
    };
    let detail = shortened(&detail, usize::from(area.width) - 28);
    let inside = canvas.panel(Panel::Results, area, "Time to scan the table", detail);
    let work = match screen.is_original() {
        true => "the three queries of Andres Freund's 2022 experiment".into(),
        false => "this table's query".to_owned(),
    };
    let context = format!("Each strategy runs {work}.");
    let [top, middle, bottom] = Layout::vertical([Length(1), Fill(1), Length(1)]).areas(inside);
    draw_wrapped(context, top, canvas);
    let key = if only_lists { "* reconstructed" } else { KEY };
    draw([Line::styled(key, theme::FAINT)], bottom, canvas);

    let own = screen.plans.iter().map(|&plan| (plan_name(plan), plan.strategy.summary));
    let others = [
        ("control", "The first strategy again, to show the noise"),
        (PLAIN_READ, "Only reads the bytes: no scan can be much faster"),
    ];
    let rows = Vec::from_iter(chain(own, others.map(|(name, words)| (name.into(), words))));
    let timings = Vec::from_iter(screen.total().into_iter().flat_map(|total| total.all()));
    let time = |n: usize| {
        timings
            .get(n)
            .map(|timing| timing.seconds)
            .or(benchmark.pace(n).filter(|_| timings.is_empty()))
    };
    let slowest = (0..rows.len()).filter_map(time).fold(f64::MIN_POSITIVE, f64::max);
    let name_width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0) + 1;
    let (is_wide, room) = (inside.width >= WIDE, usize::from(inside.width) - name_width);
    let track = room - if is_wide { 43 } else { 16 };
    let pitch = (usize::from(middle.height) / rows.len()).max(1);
    let top = middle.y + (usize::from(middle.height).saturating_sub(pitch * rows.len()) / 2) as u16;
    for (n, (name, summary)) in rows.iter().enumerate().take(middle.height.into()) {
        let area = Rect { y: top + (n * pitch) as u16, height: pitch as u16, ..middle };
        let verdict = timings.get(n).map(|timing| timing.verdict()).filter(|_| n > 0);
        let style = match verdict {
            _ if n >= screen.plans.len() => theme::FAINT,
            Some(Verdict::Faster) => theme::DONE,
            Some(Verdict::Slower) => theme::BAD,
            _ => theme::MEMORY,
        };
        let name = Span::styled(format!("{name:name_width$}"), theme::STRONG);
        if only_lists {
            draw([Line::from_iter([name, shortened(summary, room).into()])], area, canvas);
            continue;
        }
        let Some(time) = time(n) else {
            let bar = Span::styled("░".repeat(room), theme::FAINT);
            let summary = Span::styled(summary.to_string(), theme::FAINT);
            let below = Line::from_iter([" ".repeat(name_width).into(), summary.clone()]);
            let below = Some(below).filter(|_| pitch > 1 && summary.width() <= room);
            draw(chain([Line::from_iter([name, bar])], below), area, canvas);
            continue;
        };
        let ratio = timings.get(n).map_or(String::new(), |timing| match verdict {
            _ if n == 0 && is_wide => "baseline".into(),
            Some(found) if is_wide => format!("×{}, {}", timing.to_first, found.name()),
            Some(found) if !found.is_difference() => {
                format!("{}{:.2}", found.mark(), timing.to_first.value)
            }
            _ => format!("×{:.2}", timing.to_first.value),
        });
        let length = (time / slowest * track as f64).ceil() as usize;
        let bar = |glyph: &str| Span::styled(format!("{:track$}", glyph.repeat(length)), style);
        let first =
            Line::from_iter([name, bar("▆"), format!(" {:>8}  {ratio}", seconds(time)).into()]);
        let more = Line::from_iter([" ".repeat(name_width).into(), bar("█")]);
        draw(
            chain([first], vec![more; pitch.saturating_sub(1 + usize::from(pitch > 2))]),
            area,
            canvas,
        );
    }
}
