//! The strategies' times per tuple, from runs with no probe.

use ratatui::prelude::{Line, Rect};

use super::PageScreen;
use super::view::View;
use crate::scan::seq::Plan;
use crate::text::size;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};
use crate::ui::{JobState, Panel};

/// The current strategy's time, with what it was measured on.
pub fn summary(screen: &PageScreen) -> String {
    let timings = match (&screen.timings, screen.times()) {
        (JobState::Failed(failure), _) => return format!("time n/a: {}", failure.cause),
        (_, None) => return "timing the strategies on this machine…".into(),
        (_, Some(timings)) if timings.nanoseconds.is_empty() => {
            return "time a tuple: n/a, since the pages tried have no tuple".into();
        }
        (_, Some(timings)) => timings,
    };
    let Some((median, deviation)) = timings.time_of(screen.plan()) else {
        return "time n/a: the trace has none for this strategy at this distance".into();
    };
    let conditions = if timings.is_debug_build {
        "debug build".into()
    } else {
        format!("{}, {}", size(timings.bytes), timings.placement.name())
    };
    format!("measured, untraced: {median:.1} ±{deviation:.1} ns a tuple ({conditions})")
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let inside =
        canvas.panel(Panel::Timings, area, "ns a tuple", "measured, untraced, with the query");
    if let JobState::Failed(failure) = &view.screen.timings {
        return draw_wrapped(failure.line("It failed", view.redaction), inside, canvas);
    }
    let Some(timings) = view.screen.times().filter(|it| !it.nanoseconds.is_empty()) else { return };
    let times = view.screen.plans.iter().map(|&plan| timings.time_of(plan).map(|time| time.0));
    let slowest = times.clone().flatten().fold(f64::MIN_POSITIVE, f64::max);
    let longest_bar = f64::from(inside.width - 36);
    let row = |(plan, time): (&Plan, Option<f64>)| {
        let bar = "━".repeat((time.unwrap_or(0.0) / slowest * longest_bar).round() as usize);
        let (marker, style) = if plan.strategy.name == view.screen.strategy.name {
            ("▶", theme::NOW)
        } else {
            (" ", theme::PLAIN)
        };
        let time = time.map_or("n/a".into(), |time| format!("{time:.1}"));
        Line::styled(format!("{marker} {:<27} {time:>5} {bar}", plan.label()), style)
    };
    draw(view.screen.plans.iter().zip(times).map(row), inside, canvas);
}
