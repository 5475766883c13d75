//! Freund's table of results, with this machine's figures beside the quoted ones.

use itertools::Itertools;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

use super::BenchScreen;
use crate::bench::seq::freund::ORIGIN;
use crate::bench::seq::tables::{WAITS_KEY, freund_header, freund_rows, gaps, quoted_rows};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, Density, draw, draw_wrapped, theme};

const TITLE: &str = "Freund's table";

pub fn render(screen: &BenchScreen, area: Rect, canvas: &mut Canvas) {
    let inside = canvas.panel(
        Panel::Results,
        area,
        TITLE,
        "* reconstructed  ~ same as head  ? inconclusive",
    );
    let results = screen.benchmark.results.as_ref();
    let shows_missing = canvas.framing.shows_missing_times();
    let mut rows = match results {
        Some(results) => freund_rows(&screen.plans, results, true),
        None => quoted_rows(&screen.plans),
    };
    if !shows_missing {
        rows.iter_mut().flatten().filter(|cell| *cell == "n/a").for_each(String::clear);
    }
    let has_own_columns = shows_missing || results.is_some();
    let line = |cells: [&str; 8], styles: [_; 3]| {
        let [branch, memory, time, ratio, miss, quoted, quoted_ratio, quoted_miss] = cells;
        let own = has_own_columns.then(|| format!("{time:>8}{ratio:>7}{miss:>10}"));
        Line::from_iter([
            Span::styled(format!("{branch:<15}{memory:<10}"), styles[0]),
            Span::styled(own.unwrap_or_default(), styles[1]),
            Span::styled(format!("{quoted:>11}{quoted_ratio:>7}{quoted_miss:>7}"), styles[2]),
        ])
    };
    let row = |row: &[String; 8]| {
        let measured = if row[2] == "n/a" { theme::FAINT } else { theme::MEMORY };
        line(row.each_ref().map(String::as_str), [theme::PLAIN, measured, theme::PLAIN])
    };
    let own = if has_own_columns { format!("{:>50}", "measured") } else { " ".repeat(25) };
    let heading = Line::from_iter([
        Span::styled(own, theme::MEMORY),
        format!("{:>25}", "quoted, 2022").into(),
    ]);
    let [table, notes] = Layout::vertical([Length(rows.len() as u16 + 2), Fill(1)]).areas(inside);
    draw(
        [heading, line(freund_header(results), [theme::STRONG; 3])]
            .into_iter()
            .chain(rows.iter().map(row)),
        table,
        canvas,
    );

    if canvas.density == Density::Roomy {
        let all = [String::new()]
            .into_iter()
            .chain(results.filter(|_| shows_missing).into_iter().flat_map(gaps))
            .chain([WAITS_KEY, ORIGIN].map(String::from));
        return draw_wrapped(all.map(Line::raw).collect::<Vec<_>>(), notes, canvas);
    }
    let Some(results) = results else { return };
    // One row is left, so the remedies are left to `doctor`.
    let has_gap = results.sites.iter().any(|results| results.site.layout.is_err());
    let memory = (has_gap && shows_missing).then_some("n/a: no such memory here");
    let absent = results.miss_gap().map(|_| "absent %: reads of a line in no cache");
    let note = memory.into_iter().chain(absent).join(" · ");
    draw([Line::styled(note, theme::FAINT)], notes, canvas);
}
