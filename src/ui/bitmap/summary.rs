//! A whole run's figures once it has ended, and the conditions that they hold under.

use itertools::Itertools;
use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use super::{BitmapScreen, Side};
use crate::scan::Outcome;
use crate::scan::io::IoMethod;
use crate::text::{counted, duration, grouped, mean, shortened};
use crate::ui::JobState;
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Framing, draw, theme};

/// A side's time, with where it comes from, once its run has ended.
fn time(side: &Side, framing: Framing) -> Option<String> {
    Some(match side.time()? {
        Ok(time) => labelled(side, &duration(time))?,
        Err(why) if framing.shows_missing_times() => format!("time n/a: {why}"),
        Err(_) => side.run.as_ref()?.provenance.to_string(),
    })
}

/// The time alone, for a screen whose [`conditions`] say where it comes from.
pub fn bare_time(side: &Side, framing: Framing) -> Option<String> {
    let missing = || framing.shows_missing_times().then(|| "time n/a".into());
    side.time()?.ok().map(duration).or_else(missing)
}

/// Where the sides' figures come from, and what the star on a variant's name means.
pub fn provenance(screen: &BitmapScreen) -> Vec<String> {
    let of = |side: &Side| match side.server {
        Some(_) => "captured".into(),
        None if screen.is_captured() => "model simulated".into(),
        None => side.settings.provenance().to_string(),
    };
    let star = is_reconstructed(screen).then(|| "* reconstructed".into());
    screen.sides.iter().map(of).unique().chain(star).collect()
}

fn is_reconstructed(screen: &BitmapScreen) -> bool {
    let mut ours = screen.sides.iter().filter(|side| side.server.is_none());
    ours.any(|side| side.settings.variant.is_reconstruction())
}

fn labelled(side: &Side, figure: &str) -> Option<String> {
    Some(match side.settings.schedule_seed {
        Some(_) => format!("simulated {figure}"),
        None => format!("{} {figure} with tracing", side.run.as_ref()?.provenance),
    })
}

pub fn caveats_of(side: &Side) -> Vec<String> {
    let Some(run) = &side.run else { return Vec::new() };
    match (side.capture(), side.report()) {
        (Some(capture), _) if capture.lost_events > 0 => {
            vec![format!("{} lost", counted(capture.lost_events, "event"))]
        }
        (_, Some(report)) => caveats(&report.outcome, run.events.dropped),
        _ => Vec::from_iter(dropped_events(run.events.dropped)),
    }
}

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let Some(time) = time(view.side, canvas.framing) else {
        let claimed = view.side.timeline.head().claimed;
        let note = match view.screen.job {
            JobState::Failed(_) => "It did not finish.".into(),
            _ if claimed == 0 && view.number > 0 => "It runs after the other side.".into(),
            _ => format!("Running: {} so far.", counted(claimed.into(), "block")),
        };
        return draw([Line::raw(note)], area, canvas);
    };
    let [believed, lead] =
        view.side.means().map(|it| it.map_or("n/a".into(), |it| format!("{it:.1}")));
    let means = match view.side.capture() {
        Some(capture) if view.state.is_stream => {
            format!("mean depth {lead}, in flight {}", mean(capture.mean_in_flight()))
        }
        _ if view.state.is_stream => format!("mean distance {believed}, lead {lead}"),
        _ => format!("mean counter {believed}, lead {lead}"),
    };
    let mut lines = match view.is_wide {
        true => vec![format!("{time} · {means}")],
        false => vec![time, means],
    };
    if let Some(figures) = view.side.statistics() {
        let advice = format!(
            "{}, {} late",
            counted(figures.advice_calls, "advice call"),
            grouped(figures.late_advice_calls)
        );
        let reads = counted(figures.read_calls, "read call");
        lines.extend(match view.side.report().zip(view.bitmap) {
            Some(_) if !view.is_wide && view.side.settings.method() != IoMethod::Sync => {
                vec![format!("{reads}, {} waited for", grouped(figures.stream.io_waits))]
            }
            Some(_) if !view.is_wide => {
                if view.side.is_sequential() {
                    vec![reads]
                } else {
                    vec![advice, reads]
                }
            }
            Some((report, bitmap)) if view.side.is_sequential() => {
                vec![format!("{reads} · {}", view.redaction.result(&report.outcome, &bitmap.table))]
            }
            Some((report, bitmap)) => vec![
                format!("{advice} · {}", view.redaction.result(&report.outcome, &bitmap.table)),
                format!(
                    "{reads} · {} removed by recheck{}",
                    counted(figures.removed_by_recheck, "row"),
                    match figures.removed_by_filter {
                        0 => String::new(),
                        rows => format!(", {} by filter", grouped(rows)),
                    }
                ),
            ],
            None if view.is_wide => vec![format!("{reads} · {advice}")],
            None => vec![format!("{reads}, {} of advice", grouped(figures.advice_calls))],
        });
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
pub fn conditions(view: &View, has_bare_times: bool, width: u16, canvas: &Canvas) -> Line<'static> {
    let screen = view.screen;
    let settings = screen.sides[0].settings;
    let ours = screen.sides.iter().find(|side| side.server.is_none());
    // Two single runs are no benchmark.
    let is_noisy = screen.sides.len() > 1 && screen.sides[1].settings.schedule_seed.is_none();
    let scans = view.side.subject.as_ref().map(|it| it.scans_in_plan).filter(|&scans| scans > 1);
    let notes = [
        labelled(view.side, "times").filter(|_| has_bare_times),
        (screen.is_captured() && !has_bare_times).then(|| "captured".into()),
        scans.map(|scans| format!("1 of the plan's {scans} heap scans")),
        ours.map(|side| match screen.is_captured() {
            true => format!("model simulated, {} a read", duration(side.settings.read_delay)),
            false => side.settings.conditions(),
        }),
        is_noisy.then(|| "one run each".into()),
        is_reconstructed(screen).then(|| "* reconstructed".into()),
    ];
    let oversubscription =
        screen.cores.filter(|_| settings.oversubscription(screen.cores).is_some()).map(|cores| {
            format!(
                " · {} {} share {}",
                settings.participants(),
                if screen.is_captured() { "processes" } else { "threads" },
                counted(cores as u64, "core")
            )
        });
    let mut line = Line::raw(shortened(&notes.iter().flatten().join(" · "), width.into()));
    let scale = Span::raw(format!(" · {} a column", duration(view.history.slice_length)));
    let scale = Some(scale).filter(|_| canvas.shows(Panel::Reads) || canvas.shows(Panel::Lanes));
    for more in oversubscription.map(|it| Span::styled(it, theme::WAITING)).into_iter().chain(scale)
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
    [damage, dropped_events(dropped)].into_iter().flatten().collect()
}

fn dropped_events(count: u64) -> Option<String> {
    (count > 0).then(|| format!("last {} dropped", counted(count, "event")))
}
