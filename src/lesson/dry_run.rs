//! Playing a lesson through unseen, to find the mistakes that depend on its tables.

use std::time::Duration;

use crossterm::event::KeyCode;
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::player::fill;
use super::{App, Lesson, Mistake, Player};
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::Executor;
use crate::ui::{CAPTION_LINES, Caption, MIN_HEIGHT, MIN_WIDTH, Panel, Start};
use crate::warning::Warning;

/// A tick that is longer than any command can take.
const LEAP: Duration = Duration::from_secs(4000);

/// Plays a lesson on the smallest terminal, and tries every case, whether it holds or not. Returns
/// the reasons why any step's screen is not exact.
pub fn dry_run(
    lesson: Lesson,
    starts: Vec<Option<Start>>,
    executor: &Executor,
    progress: &Progress,
) -> anyhow::Result<Vec<Warning>> {
    let mut app = App::of_lesson(Player::new(lesson, starts));
    let mut reasons = Vec::new();
    while let Some(player) = app.lesson() {
        if !player.is_at_rest(&app.ui) {
            app.settle(executor, progress)?;
            app.tick(LEAP);
            continue;
        }
        app.mistake().map_or(Ok(()), Err)?;
        check(&app, player)?;
        reasons.extend(app.ui.inexact_reasons());
        if player.is_at_last() {
            break;
        }
        // The glossary would take the next key as a turn of its page.
        if app.ui.shows_help() {
            app.press(KeyCode::Esc.into());
        }
        app.press(KeyCode::Right.into());
    }
    Ok(reasons.into_iter().unique().collect())
}

fn check(app: &App, player: &Player) -> Result<(), Mistake> {
    let (ui, step) = (&app.ui, player.current());
    let fits = |caption: Caption, line: usize| match caption.lines_at(MIN_WIDTH) {
        ..=CAPTION_LINES => Ok(()),
        lines => bail_at!(
            line,
            "this takes {lines} lines of {MIN_WIDTH} columns, and {CAPTION_LINES} fit; shorten it, or make two steps"
        ),
    };
    if let Some(question) = step.question.as_ref().filter(|_| player.is_asking()) {
        return fits(player.caption(ui, Redaction::Off)?.unwrap_or_default(), question.text.line);
    }
    for case in &step.cases {
        if let Some(when) = &case.when {
            when.value.holds(ui).map_err(|words| Mistake::new(when.line, words))?;
        }
        let (sql, text) = (step.sql.clone(), fill(&case.caption, ui, Redaction::Off)?);
        fits(Caption { sql, text, ..Caption::default() }, case.caption.line)?;
    }
    let smallest = &mut Buffer::empty(Rect::new(0, 0, MIN_WIDTH, MIN_HEIGHT));
    let overlay = app.overlay(Redaction::Off);
    let drawn = Vec::from_iter(ui.render(smallest, &overlay).panels().unique());
    let highlighted = step.highlight.iter().map(|it| (it.line, it.value));
    let shown = step.show.iter().flat_map(|it| it.value.iter().map(|&panel| (it.line, panel)));
    if let Some((line, panel)) = highlighted.chain(shown).find(|(_, it)| !drawn.contains(it)) {
        let there = drawn.iter().join(", ");
        bail_at!(line, "this screen has no panel {panel}; it shows {there}");
    }
    let Some(show) = &step.show else { return Ok(()) };
    match drawn.iter().find(|it| **it != Panel::Status && !show.value.contains(it)) {
        Some(panel) => bail_at!(
            show.line,
            "this screen always shows {panel}; add it to show, or leave show out"
        ),
        None => Ok(()),
    }
}
