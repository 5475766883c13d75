//! The strategies' times per tuple, from runs with no probe.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::PageScreen;
use super::view::View;
use crate::scan::seq::Plan;
use crate::text::size;
use crate::ui::canvas::Canvas;
use crate::ui::job::Phase;
use crate::ui::panel::{Panel, draw, draw_wrapped};
use crate::ui::theme;

/// The current strategy's time, with what it was measured on.
pub fn summary(screen: &PageScreen) -> String {
    let timings = match &screen.timings {
        Phase::Ended(timings) => timings,
        Phase::Failed(failure) => return format!("time n/a: {}", failure.cause),
        _ => return "timing the strategies on this machine…".into(),
    };
    let Some((median, deviation)) = timings.nanoseconds.get(screen.strategy.position()) else {
        return "time a tuple: n/a, since the pages tried have no tuple".into();
    };
    if median.is_nan() {
        return "time n/a: the trace has none for this strategy at this distance".into();
    }
    let conditions = if timings.is_debug_build {
        "debug build".into()
    } else {
        format!("{}, {}", size(timings.bytes), timings.placement.name())
    };
    format!("measured, untraced: {median:.1} ±{deviation:.1} ns a tuple ({conditions})")
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Timings, area);
    let inside =
        view.density.frame(area, canvas, "ns a tuple", "measured, untraced, with the query");
    if let Phase::Failed(failure) = &view.screen.timings {
        return draw_wrapped(failure.line("It failed", view.discretion), inside, canvas);
    }
    let times = view
        .screen
        .timings
        .ended()
        .into_iter()
        .flat_map(|timings| &timings.nanoseconds)
        .map(|&(median, _)| median);
    let slowest = times.clone().fold(f64::MIN_POSITIVE, f64::max);
    let longest_bar = f64::from(inside.width - 36);
    let row = |(plan, time): (&Plan, f64)| {
        let bar = "━".repeat((time / slowest * longest_bar).round() as usize);
        let (marker, style) = if plan.strategy.name == view.screen.strategy.name {
            ("▶", theme::NOW)
        } else {
            (" ", theme::PLAIN)
        };
        let time = if time.is_nan() { "n/a".into() } else { format!("{time:.1}") };
        Line::styled(format!("{marker} {:<27} {time:>5} {bar}", plan.label()), style)
    };
    draw(view.screen.plans.iter().zip(times).map(row), inside, canvas);
}
