//! The screens together with the lesson that drives them, if any: what gets keys and is drawn.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::{Mistake, Player};
use crate::progress::{Cancelled, Progress};
use crate::ui::{self, Hint, News, Overlay, Places, Target, Ui};
use crate::work::Runner;

/// Between looks at whether a job has been cancelled.
const PATIENCE: Duration = Duration::from_millis(100);
/// Beyond this a job waits, since a trace can tell its events faster than they are taken.
const QUEUED_NEWS: usize = 16;

const fn hint(label: &'static str, meaning: &'static str, key: KeyCode) -> Hint {
    Hint { label, meaning, key: Some(key) }
}

const NEXT: Hint = hint("→", "next", KeyCode::Right);
const SKIP: Hint = hint("→", "just show me", KeyCode::Right);
const BACK: Hint = hint("←", "back", KeyCode::Left);
const AGAIN: Hint = hint("L", "play again", KeyCode::Char('L'));
const RESUME: Hint = hint("L", "resume lesson", KeyCode::Char('L'));
const TAKE: Hint = hint("t", "take the controls", KeyCode::Char('t'));
const QUIT: Hint = hint("q", "quit", KeyCode::Char('q'));
const END: Hint = hint("q", "end of lesson", KeyCode::Char('q'));
const GUESS: [&str; 3] = ["1 2", "1 2 3", "1 2 3 4"];

pub struct Stage {
    pub ui: Ui,
    player: Option<Player>,
    /// Whether the user has taken the controls from the lesson.
    is_free: bool,
    /// The timeline that the mouse holds.
    dragged: Option<Rect>,
    /// Takes the place of the hints until the next key.
    pub notice: Option<Result<String, String>>,
}

impl Stage {
    pub fn new(ui: Ui) -> Self {
        Self { ui, player: None, is_free: false, dragged: None, notice: None }
    }

    pub fn of_lesson(mut player: Player) -> Self {
        let ui = player.begin();
        Self { player: Some(player), ..Self::new(ui) }
    }

    /// From the start of the lesson's step, so that its keys are shown too.
    pub fn present(&mut self) {
        self.ui.present(true);
        self.lead(Player::repeat);
    }

    /// The lesson, unless the user has the controls.
    pub fn leader(&self) -> Option<&Player> {
        self.player.as_ref().filter(|_| !self.is_free)
    }

    fn lead(&mut self, act: impl FnOnce(&mut Player, &mut Ui)) {
        if let Some(player) = self.player.as_mut().filter(|_| !self.is_free) {
            act(player, &mut self.ui);
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        self.notice = None;
        let (Some(player), Some(code), false) =
            (&self.player, ui::plain(key), self.ui.shows_help())
        else {
            return self.ui.press(key);
        };
        let guess = ('1'..).take(player.choices()).position(|digit| code == Char(digit));
        let meaning = match code {
            Char('L') if !(self.is_free && self.ui.is_typing()) => {
                self.is_free = false;
                self.lead(Player::repeat);
                "lesson"
            }
            _ if self.is_free => return self.ui.press(key),
            Char('?' | 'q' | 'Q' | 'F') => return self.ui.press(key),
            _ if guess.is_some() || matches!(code, Right | Enter | Char(' ') | PageDown) => {
                self.lead(|player, ui| player.next(guess, ui));
                if guess.is_some() { "guess" } else { "next" }
            }
            Left | Backspace | PageUp => {
                self.lead(Player::back);
                "back"
            }
            Char('t') => {
                self.is_free = true;
                "controls"
            }
            // A digit that is no choice would otherwise leave the question for another screen.
            Char('0'..='9') if player.is_asking() => return,
            _ if self.ui.takes(key) => {
                self.is_free = true;
                return self.ui.press(key);
            }
            _ => return,
        };
        self.ui.show_key(key, meaning);
    }

    /// `places` are those of the frame in view. Returns a key that a click stands for.
    pub fn mouse(&mut self, event: MouseEvent, places: &Places) -> Option<KeyCode> {
        let target = match event.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                places.at(Position::new(event.column, event.row))
            }
            MouseEventKind::Drag(MouseButton::Left) => Some((self.dragged?, Target::Timeline)),
            MouseEventKind::ScrollDown | MouseEventKind::ScrollUp => {
                self.is_free = true;
                self.ui.scroll(if event.kind == MouseEventKind::ScrollDown { 1 } else { -1 });
                return None;
            }
            _ => return None,
        };
        self.dragged = target.filter(|it| it.1 == Target::Timeline).map(|it| it.0);
        match target {
            Some((area, Target::Key(key))) => {
                // The tabs' digits are not a question's.
                self.is_free |= area.y == 0;
                return Some(key);
            }
            _ => self.is_free |= target.is_some(),
        }
        self.ui.point(target, event.column);
        None
    }

    pub fn is_animating(&self) -> bool {
        self.ui.is_animating() || self.leader().is_some_and(|player| !player.is_at_rest(&self.ui))
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.ui.tick(elapsed);
        self.lead(|player, ui| player.tick(elapsed, ui));
    }

    pub fn receive(&mut self, id: u64, news: News) {
        self.ui.receive(id, news);
        self.lead(Player::advance);
    }

    /// Does every job that is due, and waits for it. Cancelling `progress` stops the job too.
    pub fn settle(&mut self, runner: &dyn Runner, progress: &Progress) -> Result<(), Cancelled> {
        while let Some(job) = self.ui.next_job() {
            thread::scope(|scope| {
                let (sender, arriving) = mpsc::sync_channel(QUEUED_NEWS);
                // On a thread of its own, since an experiment pins the one that it runs on.
                let job = &job;
                scope.spawn(move || runner.run(job, &mut |news| _ = sender.send(news)));
                loop {
                    match arriving.recv_timeout(PATIENCE) {
                        _ if progress.check().is_err() => return job.progress.cancel(),
                        Ok(news) => self.receive(job.id, news),
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                }
            });
            progress.check()?;
        }
        progress.check()
    }

    /// Goes on when a viewer would have. Returns whether the lesson is over.
    pub fn turn_when_seen(&mut self) -> bool {
        let Some(player) = self.leader() else { return true };
        let (is_seen, is_last) = (player.has_been_seen(&self.ui), player.is_at_last());
        if is_seen && !is_last {
            self.lead(|player, ui| player.next(None, ui));
        }
        is_seen && is_last
    }

    pub fn mistake(&self) -> Option<Mistake> {
        let player = self.leader()?;
        player.mistake.clone().or_else(|| player.caption(&self.ui).err())
    }

    pub fn overlay(&self) -> Overlay {
        let overlay = self.overlay_of_lesson();
        Overlay { notice: self.notice.clone().or(overlay.notice), ..overlay }
    }

    fn overlay_of_lesson(&self) -> Overlay {
        let Some(player) = self.leader() else {
            return Overlay {
                hints: self.player.iter().map(|_| RESUME).collect(),
                ..Overlay::default()
            };
        };
        let overlay = player.overlay(&self.ui);
        if overlay.caption.is_none() {
            return overlay;
        }
        let guess = player.choices().checked_sub(2).map(|more| Hint {
            label: GUESS[more],
            meaning: "guess",
            key: None,
        });
        let hints = [
            guess,
            (!player.is_at_last()).then_some(if player.is_asking() { SKIP } else { NEXT }),
            (!player.is_at_first()).then_some(BACK),
            Some(TAKE),
            (!player.is_asking()).then_some(AGAIN),
            Some(if player.is_at_last() { END } else { QUIT }),
        ];
        Overlay { hints: hints.into_iter().flatten().collect(), takes_keys: true, ..overlay }
    }
}
