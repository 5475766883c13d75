//! The full-speed race: a bar for each strategy's time over the whole table.

use ratatui::prelude::{Line, Rect, Span};

use crate::bench::comparison::Comparison;
use crate::bench::seq::PLAIN_READ;
use crate::bench::seq::tables::plan_name;
use crate::bench::stats::Verdict;
use crate::scan::seq::Plan;
use crate::text::seconds;
use crate::ui::Panel;
use crate::ui::benchmark::Benchmark;
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped, theme};

/// The panel's height. The plain read always has a row, and the control where there is room.
pub fn height(lanes: usize, density: Density) -> u16 {
    density.height(lanes + 1 + usize::from(density == Density::Roomy))
}

pub fn render(benchmark: &Benchmark, plans: &[Plan], area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Timings, area);
    if !benchmark.was_asked_for() {
        let inside = canvas.frame(area, "Full speed", benchmark.ground());
        let invitation = "Press r to time them over the whole table, with no tracing. They take turns, so \
             that they do not disturb each other. t races on a generated table that is too large for \
             the CPU's cache.";
        return draw_wrapped(invitation, inside, canvas);
    }
    if let Some(failure) = benchmark.failure() {
        return draw_wrapped(failure, canvas.frame(area, "Full speed", ""), canvas);
    }
    let inside = canvas.frame(area, "Full speed", format!("measured · {}", benchmark.ground()));

    let is_roomy = canvas.density == Density::Roomy;
    let mut names = Vec::from_iter(plans.iter().copied().map(plan_name));
    names.extend(["control", PLAIN_READ].map(String::from));
    let timings: Vec<_> = benchmark.comparison().into_iter().flat_map(Comparison::all).collect();
    // A bar is the time used so far, so a slower strategy's bar grows faster.
    let time = |n: usize| timings.get(n).map(|timing| timing.seconds).or(benchmark.pace(n));
    let slowest = (0..names.len()).filter_map(time).fold(f64::MIN_POSITIVE, f64::max);
    let name_width = names.iter().map(String::len).max().unwrap_or(0);
    let verdict_width = if is_roomy { 32 } else { 20 };
    let track = usize::from(inside.width).saturating_sub(name_width + verdict_width + 13);
    let row = |n: usize| {
        let is_running = benchmark.turn() == Some(n);
        let covered = (time(n).unwrap_or(0.0) / slowest * benchmark.share_done() * track as f64)
            .ceil() as usize;
        let verdict = match timings.get(n).map(|timing| timing.to_first) {
            None => String::new(),
            Some(_) if n == 0 => "baseline".into(),
            Some(ratio) if is_roomy => format!("×{ratio}, {}", ratio.verdict().name()),
            Some(ratio) => format!("×{:.2}, {}", ratio.value, ratio.verdict().name()),
        };
        let style = if n < plans.len() { theme::MEMORY } else { theme::PLAIN };
        Line::from_iter([
            Span::styled(if is_running { "▶ " } else { "  " }, theme::NOW),
            format!("{:name_width$} ", names[n]).into(),
            Span::styled(format!("{:track$}", "━".repeat(covered)), style),
            format!(" {:>7}  {verdict}", time(n).map(seconds).unwrap_or_default()).into(),
        ])
    };
    draw((0..names.len()).filter(|&n| is_roomy || n != plans.len()).map(row), inside, canvas);
}

pub fn sentence(benchmark: &Benchmark, plans: &[Plan]) -> Line<'static> {
    if let Some(failure) = benchmark.failure() {
        return failure;
    }
    if !benchmark.is_animating() && benchmark.comparison().is_none() {
        return "No round has ended. r starts the race.".into();
    }
    let Some(comparison) = benchmark.comparison().filter(|_| !benchmark.is_animating()) else {
        return "They take short turns on one CPU, so that noise lands on all alike. A bar is the \
                time used so far, so the shortest wins."
            .into();
    };
    let faster = (plans.iter().zip(&comparison.timings))
        .filter(|(_, timing)| timing.verdict() == Verdict::Faster)
        .min_by(|(_, a), (_, b)| a.seconds.total_cmp(&b.seconds));
    let finding = match faster {
        Some((plan, timing)) => format!(
            "{} is fastest, in {:.0}% of {}'s time.",
            plan.label(),
            timing.to_first.value * 100.0,
            plans[0].label()
        ),
        None if comparison.timings.iter().any(|it| it.verdict() == Verdict::Inconclusive) => {
            format!(
                "The race is inconclusive: it is too noisy to tell whether any beats {}.",
                plans[0].label()
            )
        }
        None => format!("None is faster than {}.", plans[0].label()),
    };
    Line::from_iter([finding.into(), benchmark.caution()])
}
