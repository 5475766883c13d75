//! The strategies' times per tuple, from runs with no probe.

use ratatui::prelude::{Line, Rect};

use super::PageScreen;
use super::view::View;
use crate::scan::seq::Plan;
use crate::text::size;
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};
use crate::ui::{JobState, Panel};

/// The current strategy's time, to follow the seek bar. Without a time there is nothing to say.
pub fn brief(screen: &PageScreen) -> String {
    let time = screen.times().and_then(|times| Some((times.time_of(screen.plan())?, times)));
    time.map_or(String::new(), |((median, deviation), times)| {
        let build = if times.is_debug_build { ", debug build" } else { "" };
        format!(" measured {median:.1} ±{deviation:.1} ns a tuple{build}")
    })
}

/// Whether there are no times, none are to come, and nothing went wrong.
pub fn are_missing(screen: &PageScreen) -> bool {
    match &screen.timings {
        JobState::Failed(failure) => failure.is_not_available,
        _ => screen.times().is_some_and(|times| times.nanoseconds.is_empty()),
    }
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let conditions = view.screen.times().map_or(String::new(), |times| {
        format!(" ({}, {})", size(times.bytes), times.placement.name())
    });
    let detail = format!("measured, untraced, with the query{conditions}");
    let inside = canvas.panel(Panel::Timings, area, "ns a tuple", detail);
    let mut say = |note: Line| draw_wrapped(note, inside, canvas);
    let timings = match (&view.screen.timings, view.screen.times()) {
        (JobState::Failed(failure), _) => {
            return say(failure.line("It failed", view.redaction));
        }
        (_, None) => return say("The strategies are being timed on this machine…".into()),
        (_, Some(timings)) if timings.nanoseconds.is_empty() => {
            return say("n/a: the pages that were tried have no tuple.".into());
        }
        (_, Some(timings)) => timings,
    };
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
    let shows_missing = canvas.framing.shows_missing_times();
    let rows = view.screen.plans.iter().zip(times).filter(|(_, it)| it.is_some() || shows_missing);
    draw(rows.map(row), inside, canvas);
}
