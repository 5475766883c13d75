//! `pgscanviz record`: a screen, a lesson, a script or a trace as a file, with no terminal.

use std::path::PathBuf;

use std::time::Duration;

use anyhow::{Result, bail};
use crossterm::event::KeyCode;
use ratatui::layout::Size;

use super::look_options::LookOptions;
use super::output::{notify, warn};
use super::progress_bar::with_progress_bar;
use super::screen_options::ScreenOptions;
use super::script::Script;
use super::tracing::PrivacyOption;
use super::{Status, UsageError, replay, values};
use crate::capture::ScanKind;
use crate::export::{
    DEFAULT_FONT_SIZE, Format, MAX_LENGTH, MAX_PIXELS, Pace, Recording, Style, TOO_LONG,
    record_lesson,
};
use crate::lesson::{App, Lesson, Player};
use crate::run::{Executor, ThisMachine, Untimed};
use crate::text::{grouped, shown, size};
use crate::trace_file::{self, Trace, WithBundledMaps};
use crate::ui::{Start, Tab};
use crate::warning::Warning;
use crate::writing::WholeFile;

const DEFAULT_FPS: u32 = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Its ending picks the format: .gif, .svg or .cast, or .png or .txt for the last frame
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// A lesson's name or number, or its file
    #[arg(long, value_name = "NAME", conflicts_with_all = ["screen", "script", "duration"])]
    lesson: Option<PathBuf>,
    /// A file of steps, in the format of a lesson
    #[arg(long, value_name = "FILE", conflicts_with = "duration")]
    script: Option<PathBuf>,
    /// In columns and rows
    #[arg(long, value_name = "COLSxROWS", default_value = "100x30", value_parser = values::screen_size)]
    size: Size,
    /// In pixels, for .gif, .svg and .png
    #[arg(long, value_name = "N", default_value_t = DEFAULT_FONT_SIZE, value_parser = values::number::<u16>(8..=48))]
    font_size: u16,
    /// Frames a second [default: 10, or fewer where a GIF would grow large]
    #[arg(long, alias = "frame-rate", value_name = "N", value_parser = values::number::<u32>(1..=50))]
    fps: Option<u32>,
    /// 2 is twice as fast, and 0.5 half
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = values::speed)]
    speed: f64,
    /// How long a screen's recording lasts, such as 10s [default: as its run takes, up to 28s]
    #[arg(long, value_name = "TIME", value_parser = values::length, conflicts_with = "speed")]
    duration: Option<Duration>,
    /// Time things on this machine, with real threads. No two such recordings are the same
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    screens: ScreenOptions,
    #[command(flatten)]
    look: LookOptions,
    /// Show fewer, larger panels, and the keys that are pressed
    #[arg(long, alias = "present", help_heading = "Looks")]
    presenter: bool,
    #[command(flatten)]
    privacy: PrivacyOption,
}

pub fn run(args: Args) -> Result<Status> {
    let (format, style) = args.format()?;
    args.screens.source.refuse_as_output(&args.out)?;
    // The file is only checked now, since a signal while a table opens would leave it behind.
    drop(WholeFile::create(&args.out, args.force)?);
    let script = match (&args.lesson, &args.script) {
        (Some(name), _) => Some(Script::find(name)?),
        (_, path) => path.as_deref().map(Script::read).transpose()?,
    };
    let trace = args.screens.source.path().filter(|path| trace_file::is_trace(path));
    let trace = trace.map(trace_file::read).transpose()?;
    let lesson = script.as_ref().map(Script::parse).transpose()?;
    let mut starts = args.starts(script.as_ref().zip(lesson.as_ref()), trace.as_ref())?;
    let lesson = lesson.unwrap_or_else(|| args.one_screen(starts[0].as_ref()));
    starts.resize(lesson.steps.len(), None);
    let credit = trace.as_ref().map(replay::credit);
    let executor = &match trace {
        Some(trace) => Executor::new(trace),
        None if args.measure => Executor::new(WithBundledMaps(ThisMachine)),
        None => Executor::new(WithBundledMaps(Untimed)),
    };
    if let Some(script) = script.as_ref().filter(|script| !script.is_embedded()) {
        match credit {
            Some(_) => script.dry_run(&lesson, &starts, executor),
            None => script.dry_run_untimed(&lesson, &starts),
        }?;
    }
    if credit.is_none() && !args.measure && args.screens.screen == Some(Tab::Bench) {
        warn(&Warning::timing(
            "Bench shows times, so it is nearly empty",
            "add --measure, or record a trace",
        ));
    }
    let pace = Pace { frames_per_second: args.fps.unwrap_or(DEFAULT_FPS), speed: args.speed };
    if lesson.min_length().div_f64(args.speed) > MAX_LENGTH {
        bail!(UsageError(TOO_LONG.into()));
    }
    let length = with_progress_bar("recording", 0, |progress| {
        let mut app = App::of_lesson(Player::new(lesson, starts));
        app.notice = credit.map(Ok);
        if args.presenter {
            app.present();
        }
        let recording = Recording::new(WholeFile::create(&args.out, args.force)?, format, style)?;
        record_lesson(app, executor, pace, args.privacy.redaction(), recording, progress)
    });
    let length = length
        .map_err(|error| script.iter().fold(error, |error, script| script.explained(error)))?;
    let length =
        if format.is_still() { String::new() } else { format!("{:.1} s, ", length.as_secs_f64()) };
    let bytes = args.out.metadata().map_or(0, |about| about.len());
    notify(&format!("saved {} ({length}{})", shown(&args.out), size(bytes)));
    Ok(Status::Done)
}

impl Args {
    fn format(&self) -> Result<(Format, Style), UsageError> {
        let Some(format) = Format::of(&self.out) else {
            let out = shown(&self.out);
            bail_usage!(
                "{out} has no ending that picks a format; use .gif, .svg, .cast, .png or .txt"
            );
        };
        let style = Style {
            look: self.look.for_recording(),
            size: self.size,
            font_size: self.font_size,
            may_drop_frames: self.fps.is_none(),
        };
        let [width, height] = style.pixels();
        if matches!(format, Format::Gif | Format::Png) && width * height > MAX_PIXELS {
            bail_usage!(
                "{width}×{height} is more than {} pixels; lower --size or --font-size",
                grouped(MAX_PIXELS as u64)
            );
        }
        Ok((format, style))
    }

    /// What each step opens the screens on, if it opens them.
    fn starts(
        &self,
        script: Option<(&Script, &Lesson)>,
        trace: Option<&Trace>,
    ) -> Result<Vec<Option<Start>>> {
        let mut starts = match (trace, script) {
            (Some(_), _)
                if self.measure
                    || self.screens.query.is_given()
                    || self.screens.servers.is_given() =>
            {
                bail_usage!(
                    "a trace brings its own query and times; leave out --measure and the query"
                )
            }
            (Some(_), Some((_, lesson))) if lesson.steps.iter().any(|step| step.open.is_some()) => {
                bail_usage!("a script for a trace cannot use open; its keys can change the screen")
            }
            (Some(trace), _) => vec![Some(Start::of_trace(trace, self.screens.screen))],
            (None, Some((script, lesson))) => script.starts(lesson, &self.screens)?,
            (None, None) => vec![Some(self.screens.start()?)],
        };
        if trace.is_none() && !self.measure {
            starts = Start::all_seeded(&starts);
            for context in starts.iter_mut().flatten().map(|start| &mut start.input.context) {
                *context = self.screens.placed.machine.on_cpu(context.clone());
            }
        }
        Ok(starts)
    }

    fn one_screen(&self, start: Option<&Start>) -> Lesson {
        let has_pages = start.is_some_and(|start| {
            start.input.context.source.relation.pages() > 0 || start.setup.has_captured_runs()
        });
        match start.map(|start| start.setup.tab).filter(|_| has_pages) {
            Some(Tab::Race) if self.measure => {
                Lesson::of_one_run(&[KeyCode::Char('r')], self.duration)
            }
            Some(Tab::Bench)
                if self.measure
                    && start.is_some_and(|start| start.setup.scan != Some(ScanKind::Bitmap)) =>
            {
                Lesson::of_one_screen(&[KeyCode::Char('r')], self.duration)
            }
            Some(Tab::Page | Tab::Race | Tab::Workers) => Lesson::of_one_run(&[], self.duration),
            _ => Lesson::of_one_screen(&[], self.duration),
        }
    }
}
