//! Playing a lesson through unseen, to find the mistakes that depend on its tables.

use std::time::Duration;

use crossterm::event::KeyCode;
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::player::fill;
use super::{App, Lesson, Mistake, Player};
use crate::progress::Progress;
use crate::run::Executor;
use crate::ui::{CAPTION_LINES, Caption, MIN_HEIGHT, MIN_WIDTH, Start};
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
        return fits(player.caption(ui)?.unwrap_or_default(), question.text.line);
    }
    for case in &step.cases {
        if let Some(when) = &case.when {
            when.value.holds(ui).map_err(|words| Mistake::new(when.line, words))?;
        }
        fits(Caption { text: fill(&case.caption, ui)?, ..Caption::default() }, case.caption.line)?;
    }
    let Some(highlight) = &step.highlight else { return Ok(()) };
    let places =
        ui.render(&mut Buffer::empty(Rect::new(0, 0, MIN_WIDTH, MIN_HEIGHT)), &app.overlay());
    if places.panels().contains(&highlight.value) {
        return Ok(());
    }
    let there = places.panels().map(|panel| panel.to_string()).unique().join(", ");
    let words = format!("this screen has no panel {}; it shows {there}", highlight.value);
    Err(Mistake::new(highlight.line, words))
}
