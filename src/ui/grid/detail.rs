//! The selected cell's figures.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect};

use super::GridScreen;
use crate::bench::bitmap::{Candidate, Grid, QUOTED, Results, prose};
use crate::text::{columns, counted, grouped, mean, seconds, with_header};
use crate::ui::widgets::{Canvas, draw, draw_wrapped, theme};

pub fn sentence(grid: &Grid, results: &Results, (cell, variant): (usize, usize)) -> String {
    let Some(comparison) = results.comparison(cell) else {
        return format!("This cell has no figures: {}.", results.gap(cell).unwrap_or_default());
    };
    let (timing, baseline) = (&comparison.timings[variant], grid.baseline_of(variant));
    let finding = match variant {
        0 => format!("took {}", seconds(timing.seconds)),
        _ => grid.change(comparison, variant).finding(&grid.candidates[baseline].name()),
    };
    let (name, lead) = (grid.candidates[variant].name(), timing.figure(|it| mean(it.mean_lead())));
    format!("{name} {finding}. Its true lead was {lead}. Enter shows that run on Workers.")
}

pub fn render(screen: &GridScreen, grid: &Grid, number: usize, area: Rect, canvas: &mut Canvas) {
    let rows = canvas.density.height(grid.candidates.len() + 2);
    if area.height < rows {
        return;
    }
    let [upper, lower] = Layout::vertical([Length(rows), Fill(1)]).areas(area);
    let cell = &grid.cells[number];
    let settings = format!(
        "{} where {} · {} · leader + {} · eic {}",
        grid.name_of(cell),
        grid.condition_of(cell).unwrap_or_default(),
        cell.cache.name(),
        cell.workers,
        grid.candidates[0].eic.map_or(cell.eic.to_string(), |_| "swept".into())
    );
    let inside = canvas.frame(upper, "Cell", settings);
    if let Some(comparison) = screen.results.comparison(number) {
        let row = |(position, candidate): (usize, &Candidate)| {
            let timing = &comparison.timings[position];
            let counter = timing.figure(|it| mean(it.mean_believed()));
            let ratio = if position == 0 {
                "1".into()
            } else {
                grid.change(comparison, position).to_string()
            };
            vec![
                candidate.label(),
                seconds(timing.seconds),
                ratio,
                if candidate.variant.is_stream() { "none".into() } else { counter },
                timing.figure(|it| mean(it.mean_lead())),
                timing.figure(|it| grouped(it.advice_calls)),
                timing.figure(|it| grouped(it.late_advice_calls)),
            ]
        };
        let header = ["", "time", "ratio (95%)", "counter", "lead", "advice", "late"];
        let table = columns(&with_header(header, grid.candidates.iter().enumerate().map(row)));
        let note = format!(
            "{}, {}. The first against itself: {}.",
            comparison.timings[0].figure(|it| counted(it.pages(), "block")),
            counted(comparison.rounds() as u64, "round"),
            comparison.control
        );
        let note = Line::styled(note, theme::FAINT);
        draw(table.lines().map(Line::raw).chain([note]), inside, canvas);
    }
    if lower.height > canvas.density.height(1) {
        let mut notes = Vec::from([QUOTED, prose::LEFT_OUT].map(Line::raw));
        notes.extend(theme::warnings(&screen.warnings, canvas.redaction));
        draw_wrapped(notes, canvas.frame(lower, "Reading these figures", ""), canvas);
    }
}
