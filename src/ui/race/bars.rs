//! The full-speed race: a bar for each strategy's time over the whole table.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::bench::seq::prose::plan_name;
use crate::bench::seq::{Comparison, PLAIN_READ};
use crate::bench::stats::Difference;
use crate::scan::seq::Plan;
use crate::text::seconds;
use crate::ui::panel::{Density, draw, draw_wrapped};
use crate::ui::theme;
use crate::ui::trial::Trial;

/// The plain read always has a row, and the control where there is room.
pub fn height(lanes: usize, density: Density) -> u16 {
    density.height(lanes + 1 + usize::from(density == Density::Roomy))
}

fn comparison(trial: &Trial) -> Option<&Comparison> {
    Some(trial.results.as_ref()?.measured().next()?.1)
}

pub fn render(trial: &Trial, plans: &[Plan], density: Density, area: Rect, buffer: &mut Buffer) {
    if !trial.was_asked_for() {
        let inside = density.frame(area, buffer, "Full speed", trial.ground());
        let invitation = "Press r to time them over the whole table, with no tracing. They take turns, so \
             that they do not disturb each other. t races on a generated table that is too large for \
             the CPU's cache.";
        return draw_wrapped(invitation, inside, buffer);
    }
    let inside =
        density.frame(area, buffer, "Full speed", format!("measured · {}", trial.ground()));

    let is_roomy = density == Density::Roomy;
    let names: Vec<String> = plans
        .iter()
        .map(|&plan| plan_name(plan))
        .chain(["control", PLAIN_READ].map(String::from))
        .collect();
    let timings: Vec<_> = comparison(trial).into_iter().flat_map(Comparison::all).collect();
    // Until the first round ends, a bar shows the warm-up.
    let time = |n: usize| timings.get(n).map(|timing| timing.seconds).or(*trial.laps.get(n)?);
    let slowest = (0..names.len()).filter_map(time).fold(f64::MIN_POSITIVE, f64::max);
    let name_width = names.iter().map(String::len).max().unwrap_or(0);
    let verdict_width = if is_roomy { 32 } else { 19 };
    let track = usize::from(inside.width).saturating_sub(name_width + verdict_width + 13);
    let row = |n: usize| {
        let turn = trial.turn().filter(|&(running, _)| running == n).map(|(_, share)| share);
        let length = time(n).map_or(track, |time| (time / slowest * track as f64).ceil() as usize);
        let covered = match (turn, time(n)) {
            (Some(share), _) => (share * length as f64) as usize,
            (None, time) => time.map_or(0, |_| length),
        };
        let verdict = match timings.get(n).map(|timing| (timing.to_first, timing.difference)) {
            None => String::new(),
            Some(_) if n == 0 => "baseline".into(),
            Some((ratio, difference)) => {
                let ratio =
                    if is_roomy { format!("×{ratio}") } else { format!("×{:.2}", ratio.value) };
                format!("{ratio} {}", difference.map_or("", Difference::name))
            }
        };
        let style = if n < plans.len() { theme::MEMORY } else { theme::PLAIN };
        let rest = if turn.is_some() { "─".repeat(length - covered) } else { String::new() };
        Line::from_iter([
            Span::styled(if turn.is_some() { "▶ " } else { "  " }, theme::NOW),
            format!("{:name_width$} ", names[n]).into(),
            Span::styled("━".repeat(covered), if turn.is_some() { theme::NOW } else { style }),
            Span::styled(format!("{rest:0$}", track.saturating_sub(covered)), theme::FAINT),
            format!(" {:>7}  {verdict}", time(n).map(seconds).unwrap_or_default()).into(),
        ])
    };
    draw((0..names.len()).filter(|&n| is_roomy || n != plans.len()).map(row), inside, buffer);
}

pub fn sentence(trial: &Trial, plans: &[Plan]) -> Line<'static> {
    if let Some(failure) = trial.failure() {
        return failure;
    }
    if !trial.is_animating() && comparison(trial).is_none() {
        return "No round has ended. r starts the race.".into();
    }
    let Some(comparison) = comparison(trial).filter(|_| !trial.is_animating()) else {
        return "They take turns on one CPU, in a new order each round. A bar is the median time, and \
                fills as its strategy crosses the table."
            .into();
    };
    let faster = (plans.iter().zip(&comparison.timings))
        .filter(|(_, timing)| timing.difference == Some(Difference::Faster))
        .min_by(|(_, a), (_, b)| a.seconds.total_cmp(&b.seconds));
    let finding = match faster {
        Some((plan, timing)) => format!(
            "{} is fastest, in {:.0}% of {}'s time.",
            plan.label(),
            timing.to_first.value * 100.0,
            plans[0].label()
        ),
        None => format!("None beats {} by more than the noise.", plans[0].label()),
    };
    Line::from_iter([finding.into(), trial.caution()])
}
