//! Going through a lesson: carrying out each step's commands, and saying what to show.
//!
//! A step's question is asked over the screen that the step before it left. Going back, or resuming
//! after the user has had the controls, opens the screens afresh and repeats the commands at once,
//! so a step always looks the same however it was reached.

use std::collections::VecDeque;
use std::time::Duration;

use super::{AtLine, Case, Command, Condition, Lesson, Mistake, Place, Step, Template};
use crate::redaction::Redaction;
use crate::text::shortened;
use crate::ui::{Action, Caption, Overlay, Start, Ui};

/// A run is played faster than its screen would, if it would take longer than this.
const LONGEST_PLAY: Duration = Duration::from_secs(25);
const WORDS_PER_SECOND: f64 = 3.5;
/// A recording stays on a step's last picture for at least this long.
const LAST_LOOK: Duration = Duration::from_secs(2);
const THINKING: Duration = Duration::from_secs(2);
/// The columns for the right choice, in the rule above the caption.
const VERDICT_WIDTH: usize = 36;

enum Due {
    /// Opens the screens as that step says.
    Open(usize),
    Command(AtLine<Command>),
}

#[derive(Default)]
pub struct Player {
    lesson: Lesson,
    /// What each step opens the screens on. The first step always has an entry.
    starts: Vec<Option<Start>>,
    step: usize,
    is_asking: bool,
    /// The choice made at each step, from 0.
    guesses: Vec<Option<usize>>,
    /// What is still to be done, each with whether it is hurried, only to catch up.
    due: VecDeque<(Due, bool)>,
    /// The time until the next command.
    delay: Duration,
    /// Where the run that is playing will stop.
    goal: Option<usize>,
    was_busy: bool,
    /// The time since the step began, and since its last command ended.
    shown: Duration,
    rested: Duration,
    pub(super) mistake: Option<Mistake>,
}

impl Player {
    /// `starts` has one for each step that opens the screens, and one for the first in any case.
    pub fn new(lesson: Lesson, starts: Vec<Option<Start>>) -> Self {
        Self { guesses: vec![None; lesson.steps.len()], lesson, starts, ..Self::default() }
    }

    pub(super) fn begin(&mut self) -> Ui {
        let Start { input, setup } = self.starts[0].as_ref().expect("the first step has a start");
        let mut ui = Ui::new(input.clone(), setup);
        self.enter(0);
        self.advance(&mut ui);
        ui
    }

    /// Starts the lesson on screens that another has used, which keeps their jobs' numbers apart.
    pub(super) fn begin_on(&mut self, ui: &mut Ui) {
        self.is_asking = self.current().question.is_some();
        self.repeat(ui);
    }

    pub(super) fn current(&self) -> &Step {
        &self.lesson.steps[self.step]
    }

    /// How many steps are done, and how many there are.
    pub fn position(&self) -> (usize, usize) {
        (self.step, self.lesson.steps.len())
    }

    pub fn is_asking(&self) -> bool {
        self.is_asking
    }

    pub(super) fn is_at_first(&self) -> bool {
        self.step == 0
    }

    pub fn is_at_last(&self) -> bool {
        !self.is_asking && self.step + 1 == self.lesson.steps.len()
    }

    pub(super) fn choices(&self) -> usize {
        self.current().question.as_ref().filter(|_| self.is_asking).map_or(0, |it| it.choices.len())
    }

    fn enter(&mut self, step: usize) {
        (self.step, self.guesses[step]) = (step, None);
        self.is_asking = self.current().question.is_some();
        (self.shown, self.rested) = (Duration::ZERO, Duration::ZERO);
        if !self.is_asking {
            self.queue(step, step > 0, false);
        }
    }

    fn queue(&mut self, step: usize, may_open: bool, is_hurried: bool) {
        let opening = (may_open && self.starts[step].is_some()).then_some(Due::Open(step));
        let commands = self.lesson.steps[step].commands.iter().cloned().map(Due::Command);
        self.due.extend(opening.into_iter().chain(commands).map(|due| (due, is_hurried)));
    }

    /// Goes past a question, with a `guess` or without, or else to the next step.
    pub(super) fn next(&mut self, guess: Option<usize>, ui: &mut Ui) {
        self.due.iter_mut().for_each(|(_, is_hurried)| *is_hurried = true);
        self.goal.take().into_iter().for_each(|goal| ui.seek(goal));
        self.delay = Duration::ZERO;
        if self.is_asking {
            (self.is_asking, self.guesses[self.step]) = (false, guess);
            (self.shown, self.rested) = (Duration::ZERO, Duration::ZERO);
            self.queue(self.step, self.step > 0, false);
        } else if !self.is_at_last() {
            self.enter(self.step + 1);
        }
        self.advance(ui);
    }

    /// Goes to the step before, past its question. The first step starts again.
    pub(super) fn back(&mut self, ui: &mut Ui) {
        self.is_asking = self.step == 0 && self.current().question.is_some();
        self.step = self.step.saturating_sub(1);
        self.repeat(ui);
    }

    /// Plays the step again, whatever has been done to the screens since.
    pub(super) fn repeat(&mut self, ui: &mut Ui) {
        let last_done = if self.is_asking { self.step.saturating_sub(1) } else { self.step };
        let first = (0..=last_done).rfind(|&step| self.starts[step].is_some()).unwrap_or(0);
        (self.due, self.goal, self.mistake) = ([(Due::Open(first), true)].into(), None, None);
        (first..self.step).for_each(|step| self.queue(step, false, true));
        if !self.is_asking {
            self.queue(self.step, false, false);
        }
        self.delay = Duration::ZERO;
        self.advance(ui);
    }

    pub(super) fn tick(&mut self, elapsed: Duration, ui: &mut Ui) {
        self.delay = self.delay.saturating_sub(elapsed);
        self.shown += elapsed;
        self.rested = if self.is_at_rest(ui) { self.rested + elapsed } else { Duration::ZERO };
        self.advance(ui);
    }

    /// Carries out the commands that need not wait for a scan, a run being played, or their pace.
    pub(super) fn advance(&mut self, ui: &mut Ui) {
        loop {
            let is_opening = matches!(self.due.front(), Some((Due::Open(_), _)));
            if ui.is_busy() && !is_opening {
                self.was_busy = true;
                return;
            }
            // A run that has just been made would otherwise play by itself.
            if std::mem::take(&mut self.was_busy) {
                ui.seek(0);
            }
            self.goal.take_if(|_| !ui.is_playing());
            if self.goal.is_some() || !self.delay.is_zero() {
                return;
            }
            let Some((due, is_hurried)) = self.due.pop_front() else { return };
            match due {
                Due::Open(step) => {
                    self.starts[step].iter().for_each(|it| ui.reopen(it.input.clone(), &it.setup))
                }
                Due::Command(AtLine { line, value }) => {
                    if let Err(words) = self.carry_out(value, is_hurried, ui) {
                        self.mistake.get_or_insert(Mistake::new(line, words));
                    }
                }
            }
        }
    }

    fn carry_out(&mut self, command: Command, is_hurried: bool, ui: &mut Ui) -> Result<(), String> {
        match command {
            Command::Key(code)
                if ui.action(code.into()) == Some(Action::Quit)
                    && !ui.takes_as_text(code.into()) =>
            {
                return Err("q would end the program; leave it out".into());
            }
            Command::Key(code) if !ui.takes(code.into()) => {
                return Err(format!(
                    "the key {code} does nothing on this screen; ? lists those that do"
                ));
            }
            Command::Key(code) if !ui.lets_a_lesson_press(code.into()) => {
                return Err(format!(
                    "a lesson may not press {code} here, since it could write or evict files; leave it out"
                ));
            }
            Command::Key(code) => {
                ui.press(code.into());
                self.delay = if is_hurried { Duration::ZERO } else { self.current().pace };
            }
            Command::Block(block) => ui.go_to_block(block)?,
            Command::Item(item) => ui.go_to_item(item)?,
            Command::Seek(place) => step_at(place, ui).map(|step| ui.seek(step))?,
            Command::Play(place, _) if is_hurried => {
                step_at(place, ui).map(|step| ui.seek(step))?
            }
            Command::Play(place, time) => {
                let goal = step_at(place, ui)?;
                if ui.position().is_some_and(|(step, _)| step >= goal) {
                    ui.seek(0);
                }
                ui.play_to(goal, time, LONGEST_PLAY);
                self.goal = Some(goal);
            }
        }
        Ok(())
    }

    pub(super) fn is_at_rest(&self, ui: &Ui) -> bool {
        self.due.is_empty() && self.goal.is_none() && self.delay.is_zero() && !ui.is_busy()
    }

    /// Whether a recording has shown this step, or its question, for long enough.
    pub(super) fn has_been_seen(&self, ui: &Ui) -> bool {
        let words = self.caption(ui, Redaction::Off).ok().flatten().map_or(0, |caption| {
            let texts = caption.sql.iter().chain(&caption.choices).chain([&caption.text]);
            texts.flat_map(|it| it.split(' ')).count()
        });
        let reading = Duration::from_secs_f64(words as f64 / WORDS_PER_SECOND);
        self.is_at_rest(ui)
            && match self.current().wait {
                _ if self.is_asking => self.shown >= reading + THINKING,
                Some(wait) => self.rested >= wait,
                None => self.shown >= reading && self.rested >= LAST_LOOK,
            }
    }

    /// The step's caption and highlight. A mistake takes the place of the hints.
    pub(super) fn overlay(&self, ui: &Ui, redaction: Redaction) -> Overlay {
        let shown_step = if self.is_asking { self.step.checked_sub(1) } else { Some(self.step) };
        let step = shown_step.map(|step| &self.lesson.steps[step]);
        let caption = self.caption(ui, redaction);
        let mistake = self.mistake.as_ref().or(caption.as_ref().err());
        Overlay {
            notice: mistake.map(|mistake| Err(mistake.to_string())),
            caption: caption.unwrap_or_else(|_| Some(self.titled(String::new()))),
            highlight: step.and_then(|step| Some(step.highlight.as_ref()?.value)),
            only: step.and_then(|step| Some(step.show.clone()?.value)),
            redaction,
            ..Overlay::default()
        }
    }

    fn titled(&self, text: String) -> Caption {
        let position = format!("{}/{}", self.step + 1, self.lesson.steps.len());
        Caption {
            title: format!("{position} {}", self.lesson.title).trim().into(),
            text,
            ..Caption::default()
        }
    }

    pub(super) fn caption(
        &self,
        ui: &Ui,
        redaction: Redaction,
    ) -> Result<Option<Caption>, Mistake> {
        let question = self.current().question.as_ref();
        let is_ready = !ui.is_busy()
            && !self.due.iter().any(|(due, is_hurried)| *is_hurried || matches!(due, Due::Open(_)));
        if !self.lesson.has_captions() {
            return Ok(None);
        } else if !is_ready {
            return Ok(Some(self.titled("The scan is running…".into())));
        }
        // Until the last command, a figure may belong to a screen that is still to come.
        let is_early = !self.due.is_empty();
        let caption = match question.filter(|_| self.is_asking) {
            Some(question) => fill(&question.text, ui, redaction)
                .map(|text| Caption { choices: question.choices.clone(), ..self.titled(text) }),
            None => self.case(ui).and_then(|case| {
                let text =
                    case.map_or(Ok(String::new()), |case| fill(&case.caption, ui, redaction))?;
                Ok(Caption {
                    verdict: case.and_then(|case| self.verdict(case)),
                    ..self.titled(text)
                })
            }),
        };
        caption
            .or_else(|mistake| if is_early { Ok(self.titled(String::new())) } else { Err(mistake) })
            .map(|caption| Some(Caption { sql: self.current().sql.clone(), ..caption }))
    }

    fn case(&self, ui: &Ui) -> Result<Option<&Case>, Mistake> {
        for case in &self.current().cases {
            let holds = |when: &AtLine<Condition>| {
                when.value.holds(ui).map_err(|words| Mistake::new(when.line, words))
            };
            if case.when.as_ref().map_or(Ok(true), holds)? {
                return Ok(Some(case));
            }
        }
        Ok(None)
    }

    fn verdict(&self, case: &Case) -> Option<(Option<bool>, String)> {
        let answer = case.answer?;
        let choice = shortened(&self.current().question.as_ref()?.choices[answer], VERDICT_WIDTH);
        let is_right = self.guesses[self.step].map(|guess| guess == answer);
        let opening = match is_right {
            Some(true) => "right",
            Some(false) => "no, it is",
            None => "answer",
        };
        Some((is_right, format!("{opening}: {choice}")))
    }
}

pub(super) fn fill(
    template: &AtLine<Template>,
    ui: &Ui,
    redaction: Redaction,
) -> Result<String, Mistake> {
    template.value.fill(ui, redaction).map_err(|words| Mistake::new(template.line, words))
}

fn step_at(place: Place, ui: &mut Ui) -> Result<usize, String> {
    let (_, last) = ui
        .position()
        .ok_or("this screen plays no run; seek and play work on Page, Race and Workers")?;
    match place {
        Place::Step(step) if step > last => {
            Err(format!("this run has {last} steps; write \"end\", or a lower number"))
        }
        Place::Step(0) => Ok(0),
        Place::Step(step) => {
            ui.count_steps();
            Ok(step)
        }
        Place::Percent(percent) => Ok(last * percent / 100),
        Place::Pass(pass) => {
            let passes = ui.passes();
            let count = passes.len();
            passes.get(pass - 1).copied().ok_or_else(|| {
                format!(
                    "there is no pass {pass} in view, only {count}; write a share such as \"50%\""
                )
            })
        }
    }
}
