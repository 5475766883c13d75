//! The screens together with the lesson that drives them, if any: what gets keys and is drawn.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::{Course, Mistake, Player};
use crate::progress::{Cancelled, Progress};
use crate::redaction::Redaction;
use crate::run::{Executor, JobEvent};
use crate::text::printable;
use crate::ui::{self, Action, Hint, Overlay, Places, Target, Ui};

/// The label of the hint for a question with two, three or four choices.
const GUESS: [&str; 3] = ["1 2", "1 2 3", "1 2 3 4"];

pub struct App {
    pub ui: Ui,
    player: Option<Player>,
    /// The series that the lesson belongs to, if any.
    pub course: Option<Course>,
    /// Whether the user has taken the controls from the lesson.
    user_has_control: bool,
    /// Whether the lesson has yet to be started.
    is_only_offered: bool,
    /// The timeline that the mouse holds.
    dragged: Option<Rect>,
    /// A report of success or failure, which takes the place of the hints until the next key.
    pub notice: Option<Result<String, String>>,
}

impl App {
    pub fn new(ui: Ui) -> Self {
        Self {
            ui,
            player: None,
            course: None,
            user_has_control: false,
            is_only_offered: false,
            dragged: None,
            notice: None,
        }
    }

    pub fn of_lesson(mut player: Player) -> Self {
        let ui = player.begin();
        Self { player: Some(player), ..Self::new(ui) }
    }

    /// Offers a lesson, which its key starts. Until then the user has the controls.
    pub fn offering(self, player: Player) -> Self {
        Self { player: Some(player), user_has_control: true, is_only_offered: true, ..self }
    }

    /// Turns presenter mode on, and repeats the lesson's step so that its keys are shown too.
    pub fn present(&mut self) {
        self.ui.present(true);
        self.with_lesson(Player::repeat);
    }

    /// The lesson, unless the user has the controls.
    pub fn lesson(&self) -> Option<&Player> {
        self.player.as_ref().filter(|_| !self.user_has_control)
    }

    fn with_lesson(&mut self, act: impl FnOnce(&mut Player, &mut Ui)) {
        if let Some(player) = self.player.as_mut().filter(|_| !self.user_has_control) {
            act(player, &mut self.ui);
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let Some(player) =
            self.player.as_ref().filter(|_| ui::plain(key).is_some() && !self.ui.shows_help())
        else {
            return self.ui.press(key);
        };
        let is_usable = |action: &Action| *action != Action::NextLesson || self.has_next_lesson();
        let meaning = match ui::lesson_action(key).filter(is_usable).or(self.ui.action(key)) {
            Some(Action::RepeatStep) if !(self.user_has_control && self.ui.is_typing()) => {
                (self.user_has_control, self.is_only_offered) = (false, false);
                self.with_lesson(Player::repeat);
                "lesson"
            }
            _ if self.user_has_control => return self.ui.press(key),
            Some(Action::Help | Action::Glossary | Action::Quit | Action::Present) => {
                return self.ui.press(key);
            }
            Some(Action::Guess(choice)) if (1..=player.choices()).contains(&choice) => {
                self.with_lesson(|player, ui| player.next(Some(choice - 1), ui));
                "guess"
            }
            Some(Action::NextStep) => {
                self.with_lesson(|player, ui| player.next(None, ui));
                "next"
            }
            Some(Action::PreviousStep) => {
                self.with_lesson(Player::back);
                "back"
            }
            Some(Action::NextLesson) => {
                self.open_next_lesson();
                "next lesson"
            }
            Some(Action::TakeControls) => {
                self.user_has_control = true;
                "controls"
            }
            // A digit that is no choice would otherwise leave the question for another screen.
            Some(Action::Guess(_)) if player.is_asking() => return,
            _ if self.ui.takes(key) => {
                self.user_has_control = true;
                return self.ui.press(key);
            }
            _ => return,
        };
        self.ui.show_key(key, meaning);
    }

    fn has_next_lesson(&self) -> bool {
        self.course.as_ref().is_some_and(Course::has_next)
    }

    fn open_next_lesson(&mut self) {
        match self.course.as_mut().map(Course::open_next) {
            Some(Ok(player)) => {
                self.player = Some(player);
                self.with_lesson(Player::begin_on);
            }
            Some(Err(error)) => self.notice = Some(Err(printable(&format!("{error:#}")))),
            None => {}
        }
    }

    /// Takes a mouse event on the frame with these `places`. Returns the key that a click stands
    /// for.
    pub fn mouse(&mut self, event: MouseEvent, places: &Places) -> Option<KeyCode> {
        let target = match event.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                places.at(Position::new(event.column, event.row))
            }
            MouseEventKind::Drag(MouseButton::Left) => Some((self.dragged?, Target::Timeline)),
            MouseEventKind::ScrollDown | MouseEventKind::ScrollUp => {
                self.user_has_control = true;
                self.ui.scroll(if event.kind == MouseEventKind::ScrollDown { 1 } else { -1 });
                return None;
            }
            _ => return None,
        };
        self.dragged = target.filter(|it| it.1 == Target::Timeline).map(|it| it.0);
        match target {
            Some((area, Target::Key(key))) => {
                // A click on a tab takes the controls, so that its digit is not taken for a guess.
                self.user_has_control |= area.y == 0;
                return Some(key);
            }
            _ => self.user_has_control |= target.is_some(),
        }
        self.ui.point(target, event.column);
        None
    }

    pub fn is_animating(&self) -> bool {
        self.ui.is_animating() || self.lesson().is_some_and(|player| !player.is_at_rest(&self.ui))
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.ui.tick(elapsed);
        self.with_lesson(|player, ui| player.tick(elapsed, ui));
    }

    pub fn receive(&mut self, id: u64, event: JobEvent) {
        self.ui.receive(id, event);
        self.with_lesson(Player::advance);
    }

    /// Does every job that is due, and waits for it. Cancelling `progress` stops the job too.
    pub fn settle(&mut self, executor: &Executor, progress: &Progress) -> Result<(), Cancelled> {
        while let Some(job) = self.ui.next_job() {
            let id = job.id;
            job.wait(executor, progress, |event| self.receive(id, event))?;
        }
        progress.check()
    }

    /// Goes to the next step once a viewer would have. Returns whether the lesson is over.
    pub fn turn_when_seen(&mut self) -> bool {
        let Some(player) = self.lesson() else { return true };
        let (is_seen, is_last) = (player.has_been_seen(&self.ui), player.is_at_last());
        if is_seen && !is_last {
            self.with_lesson(|player, ui| player.next(None, ui));
        }
        is_seen && is_last
    }

    pub fn mistake(&self) -> Option<Mistake> {
        let player = self.lesson()?;
        player.mistake.clone().or_else(|| player.caption(&self.ui, Redaction::Off).err())
    }

    pub fn overlay(&self, redaction: Redaction) -> Overlay {
        let overlay = self.overlay_of_lesson(redaction);
        Overlay { notice: self.notice.clone().or(overlay.notice), redaction, ..overlay }
    }

    fn overlay_of_lesson(&self, redaction: Redaction) -> Overlay {
        let Some(player) = self.lesson() else {
            let meaning = if self.is_only_offered { "lessons" } else { "resume lesson" };
            let resume = self.player.iter().map(|_| Hint::of(Action::RepeatStep, meaning));
            return Overlay { hints: resume.collect(), ..Overlay::default() };
        };
        let overlay = player.overlay(&self.ui, redaction);
        if overlay.caption.is_none() {
            return overlay;
        }
        let guess = |more: usize| Hint { label: GUESS[more], meaning: "guess", key: None };
        let quit = if player.is_at_last() { "quit, end of lesson" } else { "quit" };
        let next = if player.is_asking() { "just show me" } else { "next" };
        let hints = [
            player.choices().checked_sub(2).map(guess),
            (!player.is_at_last()).then(|| Hint::of(Action::NextStep, next)),
            (player.is_at_last() && self.has_next_lesson())
                .then(|| Hint::of(Action::NextLesson, "next lesson")),
            (!player.is_at_first()).then(|| Hint::of(Action::PreviousStep, "back")),
            Some(Hint::of(Action::Glossary, "glossary")),
            Some(Hint::of(Action::TakeControls, "try it")),
            (!player.is_asking()).then(|| Hint::of(Action::RepeatStep, "replay")),
            Some(Hint::of(Action::Quit, quit)),
        ];
        Overlay { hints: hints.into_iter().flatten().collect(), takes_keys: true, ..overlay }
    }
}
