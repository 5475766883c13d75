//! Finding a lesson or a script, and opening the tables that its steps name.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use super::progress_bar::with_plain_progress_bar;
use super::screen_options::ScreenOptions;
use super::{lesson_open, values};
use crate::lesson::{self, AtLine, EMBEDDED, Embedded, Lesson, MAX_BYTES, Mistake, dry_run};
use crate::run::{Executor, Untimed};
use crate::text::{decoded, nearest, printable, shortened, shown, size};
use crate::trace_file::WithBundledMaps;
use crate::ui::Start;
use crate::warning::Warning;

pub struct Script {
    pub text: String,
    /// The lesson's file. A built-in lesson has none.
    path: Option<PathBuf>,
}

const NO_GRID: &str = "a lesson never runs the grid, which writes tables and evicts them";

impl Script {
    /// Finds a lesson by its name, its number or its file.
    pub fn find(typed: &Path) -> Result<Self> {
        let name = values::tidy(&typed.to_string_lossy()).replace([' ', '_'], "-");
        let by_number =
            name.parse::<usize>().ok().and_then(|number| EMBEDDED.get(number.checked_sub(1)?));
        match by_number.or(EMBEDDED.iter().find(|lesson| lesson.name == name)) {
            Some(Embedded { text, .. }) => Ok(Self { text: (*text).into(), path: None }),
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
        Ok(Self { text: decoded(&bytes).into(), path: Some(path.into()) })
    }

    pub fn parse(&self) -> Result<Lesson> {
        lesson::parse(&self.text).map_err(|mistake| self.explained(mistake.into()))
    }

    /// Opens what each step names. One that names no table gets the one `given` on the command
    /// line.
    pub fn starts(&self, lesson: &Lesson, given: &ScreenOptions) -> Result<Vec<Option<Start>>> {
        let mut options = Vec::new();
        let mut uses_given = lesson.steps[0].open.is_none();
        for step in &lesson.steps {
            let open = step.open.as_ref().map(|open| self.options(open).map(|it| (open.line, it)));
            let mut open = open.transpose().map_err(|mistake| self.explained(mistake.into()))?;
            for (_, own) in
                open.iter_mut().filter(|(_, own)| !own.source.is_named() && !own.captured)
            {
                own.source.inherit(&given.source);
                own.query.inherit(&given.query);
                own.verify.inherit(&given.verify);
                uses_given = true;
            }
            options.push(open);
        }
        if given.servers.is_given() && options.iter().any(Option::is_some) {
            bail_usage!(
                "a script for a real server cannot use open; its keys can change the screen"
            );
        } else if given.source.is_named() && !uses_given {
            bail_usage!("this lesson opens its own tables; leave out the one that you named");
        }
        let start = |(step, open): (usize, Option<(usize, ScreenOptions)>)| match open {
            Some((line, mut options)) => {
                options.placed.machine.inherit(&given.placed.machine);
                let start =
                    options.start().map_err(|error| Mistake::new(line, format!("{error:#}")));
                start.map(Some).map_err(|mistake| self.explained(mistake.into()))
            }
            None => (step == 0).then(|| given.start()).transpose(),
        };
        let mut starts = options.into_iter().enumerate().map(start).collect::<Result<Vec<_>>>()?;
        // Merely showing the grid runs it, if its tables are there.
        starts.iter_mut().flatten().for_each(|start| start.setup.grid = Err(NO_GRID.into()));
        Ok(starts)
    }

    fn options(
        &self,
        AtLine { line, value: words }: &AtLine<Vec<String>>,
    ) -> Result<ScreenOptions, Mistake> {
        let mut options = lesson_open::parse(words).map_err(|words| Mistake::new(*line, words))?;
        options
            .source
            .resolve_in(self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")));
        Ok(options)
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
