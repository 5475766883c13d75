//! Playing a lesson or a script on a virtual clock, with no terminal.

use std::time::Duration;

use anyhow::{Result, ensure};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::Film;
use crate::lesson::{Player, Stage};
use crate::progress::Progress;
use crate::redaction::Discretion;
use crate::run::Executor;
use crate::ui::Overlay;

pub const MAX_LENGTH: Duration = Duration::from_secs(3600);
pub const TOO_LONG: &str = "the recording would last over an hour; shorten it, or raise --speed";

/// Steps end on whole frames, which takes a recording of just the limit a little past it.
const ROUNDING: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Pace {
    pub frames_a_second: u32,
    /// The lesson's seconds in one of the recording's.
    pub speed: f64,
}

/// The stage as an audience may see it.
pub fn frame_of(stage: &Stage, size: Size, discretion: Discretion) -> Buffer {
    let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, size)));
    stage.ui.render(&mut buffer, &Overlay { discretion, ..stage.overlay() });
    buffer
}

/// Returns the recording's length.
pub fn shoot(
    mut stage: Stage,
    executor: &Executor,
    pace: Pace,
    discretion: Discretion,
    mut film: Film,
    progress: &Progress,
) -> Result<Duration> {
    let (size, step) = (film.style.size, pace.speed / f64::from(pace.frames_a_second));
    let mut frame = 0;
    loop {
        let at = Duration::from_secs(frame) / pace.frames_a_second;
        ensure!(at <= MAX_LENGTH + ROUNDING, TOO_LONG);
        stage.settle(executor, progress)?;
        let is_over = stage.turn_when_seen();
        stage.settle(executor, progress)?;
        stage.mistake().map_or(Ok(()), Err)?;
        if is_over || !film.format.is_still() {
            film.add(frame_of(&stage, size, discretion), at)?;
        }
        if is_over {
            return film.finish(at).map(|()| at);
        }
        let (done, steps) = stage.leader().map_or((0, 0), Player::position);
        progress.set_total(steps as u64);
        progress.report(done as u64)?;
        stage.tick(Duration::from_secs_f64(step));
        frame += 1;
    }
}
