//! Playing a lesson or a script on a virtual clock, with no terminal.

use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::Recording;
use crate::lesson::{App, Player};
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::Executor;
use crate::ui::Overlay;

pub const MAX_LENGTH: Duration = Duration::from_secs(3600);
pub const TOO_LONG: &str = "the recording would last over an hour; shorten it, or raise --speed";

/// Steps end on whole frames, which takes a recording of just the limit a little past it.
const ROUNDING: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Pace {
    pub frames_per_second: u32,
    /// The lesson's seconds in one of the recording's.
    pub speed: f64,
}

/// Draws a frame as an audience may see it.
pub fn frame_of(app: &App, size: Size, redaction: Redaction) -> Buffer {
    let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, size)));
    app.ui.render(&mut buffer, &Overlay { redaction, ..app.overlay() });
    buffer
}

/// Records a lesson to its end, and returns the recording's length.
pub fn record_lesson(
    mut app: App,
    executor: &Executor,
    pace: Pace,
    redaction: Redaction,
    mut recording: Recording,
    progress: &Progress,
) -> Result<Duration> {
    let (size, step) = (recording.style.size, pace.speed / f64::from(pace.frames_per_second));
    let mut frame = 0;
    loop {
        let at = Duration::from_secs(frame) / pace.frames_per_second;
        ensure!(at <= MAX_LENGTH + ROUNDING, TOO_LONG);
        app.settle(executor, progress)?;
        let is_over = app.turn_when_seen();
        app.settle(executor, progress)?;
        app.mistake().map_or(Ok(()), Err)?;
        if is_over || !recording.format.is_still() {
            recording.add(frame_of(&app, size, redaction), at)?;
        }
        if is_over {
            return recording.finish(at).map(|()| at);
        }
        let (done, steps) = app.lesson().map_or((0, 0), Player::position);
        progress.set_total(steps as u64);
        progress.report(done as u64)?;
        app.tick(Duration::from_secs_f64(step));
        frame += 1;
    }
}
