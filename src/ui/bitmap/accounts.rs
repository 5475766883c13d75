//! Where each worker's time went, over the whole run.

use itertools::chain;
use ratatui::prelude::{Line, Rect};

use super::view::View;
use crate::scan::io::{Account, Work};
use crate::scan::worker_name;
use crate::text::{duration, grouped, spaced_columns, with_header};
use crate::ui::widgets::{Canvas, draw, draw_wrapped, subheading, theme};

/// The least width that has room for times, and not only shares.
const WIDTH_FOR_TIMES: u16 = 100;

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    let (settings, shows_missing) = (view.side.settings, canvas.framing.shows_missing_times());
    let title = match settings.schedule_seed {
        Some(_) if view.is_wide && shows_missing => {
            "Each worker's time, whole run · n/a: a seeded schedule has no lock waits"
        }
        _ => "Each worker's time, whole run",
    };
    let has_heading = usize::from(area.height) > settings.participants() + 1;
    let inside = if has_heading { subheading(title, area, canvas) } else { area };
    let Some(report) = view.side.report() else {
        let why = match view.side.server {
            Some(_) if shows_missing => "n/a: probes do not see a server's locks.",
            Some(_) => "Probes do not see a server's locks.",
            None => "It is known when the run ends.",
        };
        return draw_wrapped(why, inside, canvas);
    };
    let row = |(worker, account): (usize, &Account)| {
        let whole = account.spent.iter().sum::<std::time::Duration>().as_secs_f64().max(1e-9);
        let time = |work| {
            let spent = report.spent(account, work, settings)?;
            let percent = spent.as_secs_f64() / whole * 100.0;
            Some(match percent {
                _ if inside.width >= WIDTH_FOR_TIMES => duration(spent),
                0.05..9.95 => format!("{percent:.1}%"),
                _ => format!("{percent:.0}%"),
            })
        };
        let switches = account.usage.map(|usage| grouped(usage.switches()));
        let figures = chain(Work::ALL.map(time), [switches]);
        let counted = account.statistics;
        let counts =
            [counted.pages(), counted.late_advice_calls, counted.unused_advice_calls].map(grouped);
        Vec::from_iter(chain!([Some(worker_name(worker))], figures, counts.map(Some)))
    };
    let header: &[&str] = match view.is_wide {
        true => &[
            "", "read", "advise", "spin", "sleep", "process", "switches", "blocks", "late",
            "unused",
        ],
        false => &["", "read", "adv", "spin", "slp", "proc", "switch"],
    };
    let rows = Vec::from_iter(report.accounts.iter().enumerate().map(row));
    let is_shown = |&column: &usize| shows_missing || rows.iter().all(|row| row[column].is_some());
    let shown = Vec::from_iter((0..header.len()).filter(is_shown));
    let cells = |row: &Vec<Option<String>>| {
        Vec::from_iter(shown.iter().map(|&column| row[column].clone().unwrap_or("n/a".into())))
    };
    let table = spaced_columns(
        &with_header(shown.iter().map(|&column| header[column]), rows.iter().map(cells)),
        if view.is_wide { 2 } else { 1 },
    );
    let line =
        |(number, text)| Line::styled(text, if number == 0 { theme::FAINT } else { theme::PLAIN });
    draw(table.lines().enumerate().map(line), inside, canvas);
}
