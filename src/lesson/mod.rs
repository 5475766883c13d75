//! Lessons and scripts: steps, written in TOML, that drive the real screens.

/// Returns a [`Mistake`] at a line, with a formatted message.
macro_rules! bail_at {
    ($line:expr, $($message:tt)*) => { return Err(Mistake::new($line, format!($($message)*))) };
}

mod app;
mod condition;
mod course;
mod dry_run;
mod embedded;
mod file;
mod keys;
mod mistake;
mod player;
mod template;

use std::time::Duration;

use crossterm::event::KeyCode;

pub use self::app::App;
use self::condition::Condition;
pub use self::course::Course;
pub use self::dry_run::dry_run;
pub use self::embedded::EMBEDDED;
pub use self::file::{MAX_BYTES, parse};
pub use self::mistake::Mistake;
pub use self::player::Player;
use self::template::Template;
use crate::heap::{BlockNumber, ItemNumber};
use crate::ui::Panel;

#[derive(Clone, Default)]
pub struct Lesson {
    /// The title, which like all of a lesson's texts is safe to print.
    pub title: String,
    pub steps: Vec<Step>,
}

/// A value, with the line of the file that gave it.
#[derive(Clone)]
pub struct AtLine<T> {
    pub line: usize,
    pub value: T,
}

#[derive(Clone, Default)]
pub struct Step {
    /// The visualizer's arguments.
    pub open: Option<AtLine<Vec<String>>>,
    commands: Vec<AtLine<Command>>,
    /// The pause between the step's keys.
    pace: Duration,
    /// How long a recording stays on the step once its commands are done.
    wait: Option<Duration>,
    highlight: Option<AtLine<Panel>>,
    /// The only panels to draw, if the step names any.
    show: Option<AtLine<Vec<Panel>>>,
    /// Lines of SQL to show above the caption.
    sql: Vec<String>,
    question: Option<Question>,
    /// The captions to choose from. The first whose condition holds is used.
    cases: Vec<Case>,
}

#[derive(Clone)]
struct Question {
    text: AtLine<Template>,
    choices: Vec<String>,
}

#[derive(Clone)]
struct Case {
    when: Option<AtLine<Condition>>,
    caption: AtLine<Template>,
    /// The right choice, from 0.
    answer: Option<usize>,
}

#[derive(Clone, Copy)]
enum Command {
    Key(KeyCode),
    Block(BlockNumber),
    Item(ItemNumber),
    Seek(Place),
    Play(Place, Option<Duration>),
}

/// A place in a run.
#[derive(Clone, Copy)]
enum Place {
    Step(usize),
    Percent(usize),
    /// Where that pass begins, from 1.
    Pass(usize),
}

impl Step {
    /// A step that no file holds, so that its commands have no line.
    fn of(commands: impl IntoIterator<Item = Command>, wait: Option<Duration>) -> Self {
        let commands = commands.into_iter().map(|value| AtLine { line: 0, value }).collect();
        Self { commands, wait, ..Self::default() }
    }
}

impl Lesson {
    /// Presses `keys`, and plays the screen's run from its start to its end. All of that takes
    /// `length`, if one is given.
    pub fn of_one_run(keys: &[KeyCode], length: Option<Duration>) -> Self {
        let share = |of_length: f64, max: f64| {
            Duration::from_secs_f64(
                length.map_or(max, |it| (it.as_secs_f64() * of_length).min(max)),
            )
        };
        let (first_look, last_look) = (share(0.05, 0.5), share(0.15, 2.0));
        let time = length.map(|length| length - first_look - last_look);
        let steps = vec![
            Step::of(keys.iter().copied().map(Command::Key), Some(first_look)),
            Step::of([Command::Play(Place::Percent(100), time)], Some(last_look)),
        ];
        Self { title: String::new(), steps }
    }

    /// Presses `keys`, and shows the screen as they leave it.
    pub fn of_one_screen(keys: &[KeyCode], length: Option<Duration>) -> Self {
        let step = Step::of(keys.iter().copied().map(Command::Key), length);
        Self { title: String::new(), steps: vec![step] }
    }

    /// The time that the lesson's waits and timed plays alone add up to.
    pub fn min_length(&self) -> Duration {
        let of_command = |step: &Step, command: &AtLine<Command>| match command.value {
            Command::Key(_) => step.pace,
            Command::Play(_, time) => time.unwrap_or_default(),
            _ => Duration::ZERO,
        };
        let of_step = |step: &Step| {
            let commands = step.commands.iter().map(|command| of_command(step, command));
            commands.chain(step.wait).sum::<Duration>()
        };
        self.steps.iter().map(of_step).sum()
    }

    fn has_captions(&self) -> bool {
        self.steps
            .iter()
            .any(|step| !step.cases.is_empty() || step.question.is_some() || !step.sql.is_empty())
    }
}
