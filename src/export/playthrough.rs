//! Playing a lesson or a script on a virtual clock, with no terminal.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::lesson::{App, Player};
use crate::progress::Progress;
use crate::run::Executor;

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

impl Pace {
    pub(super) fn time_of(self, frame: u64) -> Duration {
        Duration::from_secs(frame) / self.frames_per_second
    }
}

pub struct Playthrough<'a> {
    pub app: App,
    executor: &'a Executor,
    pace: Pace,
    progress: &'a Progress,
    /// The frames so far, with the one in view.
    frames: u64,
    is_over: bool,
}

impl<'a> Playthrough<'a> {
    pub fn new(app: App, executor: &'a Executor, pace: Pace, progress: &'a Progress) -> Self {
        Self { app, executor, pace, progress, frames: 0, is_over: false }
    }

    /// Brings the next frame into view. After the last, returns false and changes nothing.
    pub fn advance(&mut self) -> Result<bool> {
        if self.is_over {
            return Ok(false);
        }
        let Self { app, executor, pace, progress, .. } = self;
        if self.frames > 0 {
            app.tick(Duration::from_secs_f64(pace.speed / f64::from(pace.frames_per_second)));
        }
        ensure!(pace.time_of(self.frames) <= MAX_LENGTH + ROUNDING, TOO_LONG);
        app.settle(executor, progress)?;
        self.is_over = app.turn_when_seen();
        app.settle(executor, progress)?;
        app.mistake().map_or(Ok(()), Err)?;
        let (done, steps) = app.lesson().map_or((0, 0), Player::position);
        progress.set_total(steps as u64);
        progress.report(done as u64)?;
        self.frames += 1;
        Ok(true)
    }

    /// Goes to the frame that is in view at `time`, or to the last if that comes earlier.
    pub fn play_until(&mut self, time: Duration) -> Result<()> {
        while self.pace.time_of(self.frames) <= time && self.advance()? {}
        Ok(())
    }

    /// When the frame in view begins.
    pub fn time(&self) -> Duration {
        self.pace.time_of(self.frames.saturating_sub(1))
    }

    /// The lesson's step, and whether its question is being asked.
    pub fn stop(&self) -> Option<(usize, bool)> {
        self.app.lesson().map(|player| (player.position().0, player.is_asking()))
    }
}
