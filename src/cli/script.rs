//! Finding a lesson or a script, and opening the tables that its steps name.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use super::lesson_open::Open;
use super::look_options::LookOptions;
use super::progress_bar::with_plain_progress_bar;
use super::screen_options::ScreenOptions;
use super::{lesson_open, values};
use crate::lesson::{self, AtLine, Course, EMBEDDED, Lesson, MAX_BYTES, Mistake, Player, dry_run};
use crate::run::{Executor, Untimed};
use crate::scan::ScanInput;
use crate::text::{decoded, nearest, printable, shortened, shown, size};
use crate::trace_file::WithBundledMaps;
use crate::ui::Start;
use crate::warning::Warning;

pub struct Script {
    pub text: String,
    /// The lesson's file. A built-in lesson has none.
    path: Option<PathBuf>,
    /// A built-in lesson's place in the course.
    index: Option<usize>,
}

/// The saved stage of a table that a lesson opened last, and the stage before that one.
#[derive(Default)]
struct Stages {
    latest: Option<(PathBuf, Arc<ScanInput>)>,
    earlier: Option<Arc<ScanInput>>,
}

impl Stages {
    /// Has `start` mark its changes since the stage before, if both are of the same table.
    fn compare(&mut self, stage: Option<PathBuf>, start: &mut Start) {
        let Some(stage) = stage else { return };
        let source = &start.input.context.source;
        if let Some((_, latest)) = self.latest.take().filter(|(path, _)| *path != stage) {
            let other = &latest.context.source;
            let is_same_table = other.name == source.name
                && other.relation.geometry() == source.relation.geometry();
            self.earlier = is_same_table.then_some(latest);
        }
        self.latest = Some((stage, Arc::new(start.input.clone())));
        start.setup.earlier = start.setup.earlier.take().or(self.earlier.clone());
    }
}

const NO_GRID: &str = "a lesson never runs the grid, which writes tables and evicts them";

impl Script {
    /// Finds a lesson by its name, its number or its file.
    pub fn find(typed: &Path) -> Result<Self> {
        let name = values::tidy(&typed.to_string_lossy()).replace([' ', '_'], "-");
        let by_number = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        let by_number = by_number.filter(|&index| index < EMBEDDED.len());
        match by_number.or(EMBEDDED.iter().position(|lesson| lesson.name == name)) {
            Some(index) => Ok(Self::embedded(index)),
            None if typed.exists() || name.contains(['.', '/']) => Self::read(typed),
            None => {
                let near = nearest(&name, EMBEDDED.iter().map(|lesson| (lesson.name, lesson.name)));
                let guess =
                    near.first().map_or(String::new(), |name| format!("did you mean {name}? "));
                bail_usage!(
                    "there is no lesson {}; {guess}`pgscanviz lesson` lists them",
                    shown(typed)
                )
            }
        }
    }

    fn embedded(index: usize) -> Self {
        Self { text: EMBEDDED[index].text.into(), path: None, index: Some(index) }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("cannot read {}", shown(path)))?;
        ensure!(
            bytes.len() <= MAX_BYTES,
            "{} is larger than a lesson may be, which is {}",
            shown(path),
            size(MAX_BYTES as u64)
        );
        Ok(Self { text: decoded(&bytes).into(), path: Some(path.into()), index: None })
    }

    pub fn parse(&self) -> Result<Lesson> {
        lesson::parse(&self.text).map_err(|mistake| self.explained(mistake.into()))
    }

    /// Opens what each step names. One that names no table gets the one `given` on the command
    /// line. `look` is the command line's too, and takes whatever else the lesson says about looks.
    pub fn starts(
        &self,
        lesson: &Lesson,
        given: &ScreenOptions,
        look: &mut LookOptions,
    ) -> Result<Vec<Option<Start>>> {
        let explained = |mistake: Mistake| self.explained(mistake.into());
        let mut opens = self.opens(lesson).map_err(explained)?;
        let mut uses_given = opens[0].is_none();
        for AtLine { value: Open { screens: own, look: own_look }, .. } in
            opens.iter_mut().flatten()
        {
            look.inherit(own_look);
            own.placed.machine.inherit(&given.placed.machine);
            if !own.source.is_named() && !own.captured {
                own.source.inherit(&given.source);
                own.query.inherit(&given.query);
                own.verify.inherit(&given.verify);
                own.since = own.since.take().or(given.since.clone());
                uses_given = true;
            }
        }
        if given.servers.is_given() && opens.iter().any(Option::is_some) {
            bail_usage!(
                "a script for a real server cannot use open; its keys can change the screen"
            );
        } else if given.source.is_named() && !uses_given {
            bail_usage!("this lesson opens its own tables; leave out the one that you named");
        }
        let (mut starts, mut stages) = (Vec::new(), Stages::default());
        for open in &opens {
            let (options, mut start, presents) = match open {
                Some(AtLine { line, value: Open { screens, look } }) => {
                    let failed = |error| explained(Mistake::new(*line, format!("{error:#}")));
                    (screens, screens.start().map_err(failed)?, look.presenter)
                }
                None if starts.is_empty() => (given, given.start()?, false),
                None => {
                    starts.push(None);
                    continue;
                }
            };
            stages.compare(options.source.stage(), &mut start);
            start.setup.presents = presents || look.presenter;
            // Merely showing the grid runs it, if its tables are there.
            start.setup.grid = Err(NO_GRID.into());
            starts.push(Some(start));
        }
        Ok(starts)
    }

    fn opens(&self, lesson: &Lesson) -> Result<Vec<Option<AtLine<Open>>>, Mistake> {
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let mut opens: Vec<Option<AtLine<Open>>> = Vec::new();
        for step in &lesson.steps {
            let Some(AtLine { line, value: words }) = step.open.clone() else {
                opens.push(None);
                continue;
            };
            let mut value =
                lesson_open::parse(&words).map_err(|words| Mistake::new(line, words))?;
            value.screens.resolve_in(folder);
            if let Some(other) =
                opens.iter().flatten().find(|it| it.value.look.contradicts(&value.look))
            {
                let words = format!(
                    "a lesson has one --theme and one --colours, and line {} gives another; keep one of them",
                    other.line
                );
                return Err(Mistake::new(line, words));
            }
            opens.push(Some(AtLine { line, value }));
        }
        Ok(opens)
    }

    /// The lessons that follow this one, if it is one of the program's own.
    pub fn course(&self, given: &ScreenOptions, look: &LookOptions) -> Option<Course> {
        let (given, look) = (given.clone(), look.clone());
        let open = move |index: usize| {
            let script = Self::embedded(index);
            let lesson = script.parse()?;
            let starts = script.starts(&lesson, &given, &mut look.clone())?;
            Ok(Player::new(lesson, starts))
        };
        Some(Course { current: self.index?, length: EMBEDDED.len(), open: Box::new(open) })
    }

    /// Plays the lesson unseen, and returns the reasons why any step's screen is not exact.
    pub fn dry_run(
        &self,
        lesson: &Lesson,
        starts: &[Option<Start>],
        executor: &Executor,
    ) -> Result<Vec<Warning>> {
        let dry_run = with_plain_progress_bar("checking", |progress| {
            dry_run(lesson.clone(), starts.into(), executor, progress)
        });
        dry_run.map_err(|error| self.explained(error))
    }

    /// Like [`Self::dry_run`], on seeded schedules and with nothing timed.
    pub fn dry_run_untimed(
        &self,
        lesson: &Lesson,
        starts: &[Option<Start>],
    ) -> Result<Vec<Warning>> {
        self.dry_run(lesson, &Start::all_seeded(starts), &Executor::new(WithBundledMaps(Untimed)))
    }

    pub fn is_embedded(&self) -> bool {
        self.path.is_none()
    }

    /// Adds the file's name and the offending line to an error, if it is a [`Mistake`].
    pub fn explained(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(mistake) = error.downcast_ref::<Mistake>() else { return error };
        let name = self.path.as_deref().map_or("the lesson".into(), shown);
        let line = self.text.lines().nth(mistake.line.saturating_sub(1)).unwrap_or_default().trim();
        // An `open` may hold a password, by the very mistake that is being reported.
        let quoted = match line.starts_with("open") || line.is_empty() {
            true => String::new(),
            false => format!("\n  {} | {}", mistake.line, shortened(&printable(line), 100)),
        };
        anyhow!("{name}, {mistake}{quoted}")
    }
}
