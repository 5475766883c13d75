//! A position among a run's steps, moving or not.

use std::time::Duration;

use super::SeekBar;
use crate::text::grouped;
use crate::ui::Action;

/// The speeds to choose from, in steps a second.
const SPEEDS: [u32; 12] = [1, 2, 5, 10, 20, 50, 100, 200, 1000, 5000, 20_000, 100_000];

pub struct Playback {
    /// Steps taken, from 0 to `last`.
    step: usize,
    last: usize,
    is_playing: bool,
    speed: u32,
    /// The part of a step that earlier ticks left over.
    owed: f64,
    /// A step to stop at, and the steps a second until then, in place of `last` and `speed`.
    goal: Option<(usize, f64)>,
}

impl Playback {
    pub fn new(speed: u32) -> Self {
        Self { step: 0, last: 0, is_playing: false, speed, owed: 0.0, goal: None }
    }

    pub fn step(&self) -> usize {
        self.step
    }

    pub fn last(&self) -> usize {
        self.last
    }

    pub fn is_playing(&self) -> bool {
        self.is_playing
    }

    /// Whether steps are going by faster than a sentence on each could be read.
    pub fn is_too_fast_to_read(&self) -> bool {
        self.is_playing && self.course().1 > 2.0
    }

    pub fn is_at_end(&self) -> bool {
        self.step == self.last
    }

    pub fn set_last(&mut self, last: usize) {
        self.last = last;
        self.seek(self.step);
    }

    pub fn seek(&mut self, step: usize) {
        self.step = step.min(self.last);
        self.is_playing &= !self.is_at_end();
    }

    /// Plays on, or from the start if the run is at its end.
    pub fn play(&mut self) {
        (self.is_playing, self.goal) = (true, None);
        self.seek(if self.is_at_end() { 0 } else { self.step });
    }

    /// Plays to `goal`, in `time` if that is given, or else at the set speed but within `max`.
    pub fn play_to(&mut self, goal: usize, time: Option<Duration>, max: Duration) {
        let goal = goal.min(self.last);
        let steps = goal.saturating_sub(self.step) as f64;
        let default = f64::from(self.speed).max(steps / max.as_secs_f64());
        let rate = time.map_or(default, |time| steps / time.as_secs_f64());
        (self.is_playing, self.goal, self.owed) = (goal > self.step, Some((goal, rate)), 0.0);
    }

    pub fn pause(&mut self) {
        self.is_playing = false;
    }

    pub fn stop_at(&mut self, step: usize) -> &mut Self {
        self.pause();
        self.seek(step);
        self
    }

    fn course(&self) -> (usize, f64) {
        self.goal.filter(|_| self.is_playing).unwrap_or((self.last, self.speed.into()))
    }

    pub fn timeline(&self, time: String) -> Option<SeekBar> {
        Some(SeekBar { step: self.step, last: self.last, time })
    }

    pub fn update(&mut self, action: Action) {
        match action {
            Action::PlayOrPause if self.is_playing => self.pause(),
            Action::PlayOrPause => self.play(),
            Action::Step(by) => _ = self.stop_at(self.step.saturating_add_signed(by)),
            Action::ToEnd(side) => self.seek(if side < 0 { 0 } else { self.last }),
            Action::Speed(by) => {
                (self.speed, self.goal) = (neighbour(&SPEEDS, self.speed, by), None)
            }
            _ => {}
        }
    }

    pub fn tick(&mut self, elapsed: Duration) {
        if self.is_playing {
            let (goal, rate) = self.course();
            let due = self.owed + elapsed.as_secs_f64() * rate;
            self.owed = due.fract();
            self.seek(self.step.saturating_add(due as usize).min(goal.max(self.step)));
            self.is_playing &= self.step < goal;
        }
    }

    /// The position and the speed, as in `▶ 151/212 · 20/s`.
    pub fn status(&self) -> String {
        let [step, last, speed] =
            [self.step as u64, self.last as u64, self.course().1.ceil() as u64].map(grouped);
        format!("{} {step}/{last} · {speed}/s", if self.is_playing { "▶" } else { "‖" })
    }
}

/// The position that lies `by` on from `position`, going round among `count`.
pub fn wrapped(position: usize, by: isize, count: usize) -> usize {
    (position.cast_signed() + by).rem_euclid(count.cast_signed()) as usize
}

/// The nearest of the rising `values` above or below `current`, or `current` if there is none.
pub fn neighbour<T: Copy + Ord>(values: &[T], current: T, direction: isize) -> T {
    let found = if direction < 0 {
        values.iter().rfind(|&&value| value < current)
    } else {
        values.iter().find(|&&value| value > current)
    };
    found.copied().unwrap_or(current)
}
