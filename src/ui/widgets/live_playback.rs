//! Following a parallel run as it happens, and moving about in it afterwards.

use std::time::Duration;

use ratatui::text::{Line, Span};

use super::{Canvas, Playback, theme};
use crate::text::duration;
use crate::ui::Action;

/// A run shorter than this is replayed when it ends.
const TOO_QUICK_TO_WATCH: Duration = Duration::from_secs(2);

pub struct LivePlayback {
    pub playback: Playback,
    /// Whether the picture keeps to the newest event.
    pub is_live: bool,
}

impl LivePlayback {
    pub fn new(steps_per_second: u32) -> Self {
        Self { playback: Playback::new(steps_per_second), is_live: true }
    }

    pub fn clear(&mut self) {
        self.playback.set_last(0);
        self.is_live = true;
    }

    pub fn grow_to(&mut self, steps: usize) {
        self.playback.set_last(steps);
        if self.is_live {
            self.playback.seek(steps);
        }
    }

    /// Ends the live run, and replays it if it was quick. `elapsed` is `None` if it had no steps.
    pub fn end(&mut self, elapsed: Option<Duration>) {
        if self.is_live && elapsed.is_some_and(|elapsed| elapsed < TOO_QUICK_TO_WATCH) {
            self.playback.play();
        }
        self.is_live = false;
    }

    pub fn stop_at(&mut self, step: usize) -> &mut Playback {
        self.is_live = false;
        self.playback.stop_at(step)
    }

    pub fn update(&mut self, action: Action, is_running: bool) {
        match action {
            Action::Speed(_) => return self.playback.update(action),
            Action::PlayOrPause if self.is_live => {}
            Action::Leap(by) => {
                let leap = (self.playback.last() / 20).max(1).cast_signed();
                self.playback.seek(self.playback.step().saturating_add_signed(by * leap));
            }
            _ => self.playback.update(action),
        }
        self.is_live = is_running && action == Action::ToEnd(1);
    }

    /// Returns the position as text, and sets the seek bar, with the run's `time` at this step.
    pub fn status(&self, time: Duration, canvas: &mut Canvas) -> Line<'static> {
        let playback = &self.playback;
        let position =
            if self.is_live { "▶ live".into() } else { format!("{} replay", playback.status()) };
        canvas.timeline = playback.timeline(format!(" {:>8}", duration(time)));
        Span::styled(format!("{position:<26} "), theme::STRONG).into()
    }
}
