//! The whole run's result and figures, once it has ended.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::Phase;
use super::view::View;
use crate::scan::Outcome;
use crate::scan::bitmap::Report;
use crate::text::{counted, duration, grouped, mean};
use crate::trace::recorder::RecordedRun;
use crate::ui::panel::{Density, draw, draw_wrapped, shortened};
use crate::ui::theme;

pub fn render(view: &View, area: Rect, buffer: &mut Buffer) {
    let settings = view.screen.settings;
    let mut heading = format!("{}, {}", settings.provenance(), settings.storage());
    if let (Phase::Ended(run), Density::Compact) = (&view.screen.phase, view.density) {
        heading += &format!(" · {}", time(run));
    }
    let inside = view.density.frame(area, buffer, "Whole run", heading);
    let run = match &view.screen.phase {
        Phase::Ended(run) => run,
        Phase::Failed(error) => {
            return draw_wrapped(
                Line::styled(format!("It failed: {error}."), theme::BAD),
                inside,
                buffer,
            );
        }
        Phase::Due | Phase::Running(_) => {
            let claimed = counted(view.screen.timeline.head().claimed.into(), "block");
            return draw_wrapped(
                format!("Still running, with {claimed} recorded so far."),
                inside,
                buffer,
            );
        }
    };
    let (report, statistics) = (&run.report, run.report.statistics);
    let result = report.outcome.totals.labelled(&view.screen.scene.query);
    let advice = format!(
        "{}, {} late",
        counted(statistics.advice_calls, "advice call"),
        grouped(statistics.late_advice_calls)
    );
    let means = format!(
        "mean counter {}, lead {}",
        mean(statistics.mean_counter()),
        mean(statistics.mean_lead())
    );
    let warnings = doubts(&report.outcome, run.dropped);
    if view.density == Density::Roomy {
        let figures = [result, time(run), advice, means].map(Line::raw);
        let warnings = warnings.into_iter().map(|warning| Line::styled(warning, theme::BAD));
        return draw_wrapped(
            figures.into_iter().chain(warnings).collect::<Vec<_>>(),
            inside,
            buffer,
        );
    }
    // Two rows only, so what casts doubt on the result goes before it.
    let style = if warnings.is_empty() { theme::PLAIN } else { theme::BAD };
    let first = warnings.into_iter().chain([result]).collect::<Vec<_>>().join(" · ");
    let second = [advice, means].join(" · ");
    let fitted = |text: &str| shortened(text, inside.width.into());
    draw([Line::styled(fitted(&first), style), Line::raw(fitted(&second))], inside, buffer);
}

fn time(run: &RecordedRun<Report>) -> String {
    format!("{} with tracing", duration(run.report.elapsed))
}

/// What makes a run's result, or its picture, less than whole.
pub fn doubts(outcome: &Outcome, dropped: u64) -> Vec<String> {
    let damage = outcome.damage.named.first().map(|(block, _)| {
        format!("{} skipped, from block {block}", counted(outcome.damage.count, "damaged page"))
    });
    let assumed = (outcome.assumed > 0)
        .then(|| format!("{} assumed committed", counted(outcome.assumed, "tuple")));
    let dropped = (dropped > 0).then(|| format!("last {} dropped", counted(dropped, "event")));
    [damage, assumed, dropped].into_iter().flatten().collect()
}
