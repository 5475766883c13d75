//! A whole run's figures once it has ended, and the conditions that they hold under.

use itertools::Itertools;
use ratatui::prelude::{Line, Rect, Span};

use super::Side;
use super::view::View;
use crate::scan::Outcome;
use crate::text::{counted, duration, grouped, mean, shortened};
use crate::ui::JobState;
use crate::ui::widgets::{Canvas, draw, theme};

/// A side's time, with where it comes from, once its run has ended.
pub fn time(side: &Side) -> Option<String> {
    Some(match side.report()?.time() {
        Ok(time) => labelled(side, &duration(time))?,
        Err(why) => format!("time n/a: {why}"),
    })
}

/// The time alone, for a screen whose [`conditions`] say where it comes from.
pub fn bare_time(side: &Side) -> Option<String> {
    Some(side.report()?.time().map_or("time n/a".into(), duration))
}

fn labelled(side: &Side, figure: &str) -> Option<String> {
    Some(match side.settings.schedule_seed {
        Some(_) => format!("simulated {figure}"),
        None => format!("{} {figure} with tracing", side.run.as_ref()?.provenance),
    })
}

pub fn caveats_of(side: &Side) -> Vec<String> {
    let both = side.report().zip(side.run.as_ref());
    both.map_or(Vec::new(), |(report, run)| caveats(&report.outcome, run.events.dropped))
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (Some(time), Some(report)) = (time(view.side), view.side.report()) else {
        let claimed = view.side.timeline.head().claimed;
        let note = match view.screen.job {
            JobState::Failed(_) => "It did not finish.".into(),
            _ if claimed == 0 && view.number > 0 => "It runs after the other side.".into(),
            _ => format!("Running: {} so far.", counted(claimed.into(), "block")),
        };
        return draw([Line::raw(note)], area, canvas);
    };
    let figures = report.statistics;
    let believed = if view.state.is_stream { "distance" } else { "counter" };
    let means = format!(
        "mean {believed} {}, lead {}",
        mean(figures.mean_believed()),
        mean(figures.mean_lead())
    );
    let advice = format!(
        "{}, {} late",
        counted(figures.advice_calls, "advice call"),
        grouped(figures.late_advice_calls)
    );
    let result = view.redaction.result(&report.outcome, &view.bitmap.table);
    let mut lines = match view.is_wide {
        true => vec![format!("{time} · {means}"), format!("{advice} · {result}")],
        false => vec![time, means, advice],
    };
    if view.is_wide {
        lines.push(format!(
            "{} · {} removed by recheck",
            counted(figures.read_calls, "read call"),
            counted(figures.removed_by_recheck, "row")
        ));
    }
    let fitted = |text: &String, style| Line::styled(shortened(text, area.width.into()), style);
    let mut lines = Vec::from_iter(lines.iter().map(|text| fitted(text, theme::PLAIN)));
    lines[0].style = theme::STRONG;
    // Caveats go near the top, so that they are not the line that is cut off.
    let caveats = caveats_of(view.side).join(" · ");
    if !caveats.is_empty() {
        lines.insert(usize::from(area.height > 1), fitted(&caveats, theme::BAD));
    }
    draw(lines, area, canvas);
}

/// The conditions of the runs and, if `width` has room, their cores and the time in a lane's cell.
pub fn conditions(view: &View, has_bare_times: bool, width: u16) -> Line<'static> {
    let screen = view.screen;
    let settings = screen.sides[0].settings;
    let is_reconstructed =
        screen.sides.iter().any(|side| side.settings.variant.is_reconstruction());
    // Two single runs are no benchmark.
    let is_noisy = screen.sides.len() > 1 && settings.schedule_seed.is_none();
    let notes = [
        labelled(view.side, "times").filter(|_| has_bare_times),
        Some(settings.conditions()),
        is_noisy.then(|| "one run each".into()),
        is_reconstructed.then(|| "* reconstructed".into()),
    ];
    let oversubscription =
        screen.cores.filter(|_| settings.oversubscription(screen.cores).is_some()).map(|cores| {
            format!(
                " · {} threads share {}",
                settings.participants(),
                counted(cores as u64, "core")
            )
        });
    let mut line = Line::raw(shortened(&notes.iter().flatten().join(" · "), width.into()));
    let scale = Span::raw(format!(" · {} a column", duration(view.history.slice_length)));
    for more in
        oversubscription.map(|it| Span::styled(it, theme::WAITING)).into_iter().chain([scale])
    {
        line.extend(Some(more).filter(|more| line.width() + more.width() <= width.into()));
    }
    line
}

/// What makes a run's result, or its picture, less than whole.
pub fn caveats(outcome: &Outcome, dropped: u64) -> Vec<String> {
    let damage = outcome.damage.first.map(|block| {
        format!("{} skipped, from block {block}", counted(outcome.damage.count, "damaged page"))
    });
    let dropped = (dropped > 0).then(|| format!("last {} dropped", counted(dropped, "event")));
    [damage, dropped].into_iter().flatten().collect()
}
