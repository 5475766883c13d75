//! `pgscanviz record`: a screen, a lesson, a script or a trace as a file, with no terminal.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use crossterm::event::KeyCode;
use itertools::Itertools;

use super::look_options::LookOptions;
use super::output::{notify, warn};
use super::picture_options::PictureOptions;
use super::progress_bar::with_progress_bar;
use super::screen_options::ScreenOptions;
use super::script::Script;
use super::tracing::PrivacyOption;
use super::{Status, UsageError, replay, values};
use crate::capture::ScanKind;
use crate::export::{
    Export, Fonts, Format, MAX_LENGTH, Pace, Plan, Recorded, TOO_LONG, Unfit, check_ffmpeg,
};
use crate::lesson::{App, Lesson, Player};
use crate::run::{Executor, ThisMachine, Untimed};
use crate::text::{printable, shown, size};
use crate::trace_file::{self, Trace, WithBundledMaps};
use crate::ui::{Start, Tab};
use crate::warning::{Kind, Warning};
use crate::writing::WholeFile;

const DEFAULT_FPS: u32 = 10;
const VIDEO_FPS: u32 = 20;
/// A warning names no more of the characters that the fonts lack.
const MAX_NAMED: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Write this file. Its ending picks the format: .gif, .svg or .cast for an animation, .mp4 for a
    /// video (which needs ffmpeg), .html for a page that plays in a browser, and .png or .txt for a still
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Record the lesson with this name or number, or the one in this file
    #[arg(long, value_name = "NAME", conflicts_with_all = ["screen", "script", "duration"])]
    lesson: Option<PathBuf>,
    /// Record the steps in this file, which is written as a lesson is
    #[arg(long, value_name = "FILE", conflicts_with = "duration")]
    script: Option<PathBuf>,
    /// Draw this many frames a second [default: 20 in a video; otherwise 10, or fewer where a GIF
    /// would grow large]
    #[arg(long, alias = "frame-rate", value_name = "N", value_parser = values::number::<u32>(1..=50))]
    fps: Option<u32>,
    /// Play this many times as fast: 2 takes half the time, and 0.5 twice the time
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = values::speed)]
    speed: f64,
    /// Make a screen's recording last this long, such as 10s [default: as its run takes, up to 28s]
    #[arg(long, value_name = "TIME", value_parser = values::length, conflicts_with = "speed")]
    duration: Option<Duration>,
    /// Time things on this machine, with real threads. No two such recordings are the same
    #[arg(long)]
    measure: bool,
    #[command(flatten)]
    screens: ScreenOptions,
    #[command(flatten)]
    look: LookOptions,
    #[command(flatten)]
    privacy: PrivacyOption,
    #[command(flatten)]
    picture: PictureOptions,
}

pub fn run(args: Args) -> Result<Status> {
    let mut plan = args.plan()?;
    plan.check().map_err(|Unfit(words)| UsageError(words))?;
    if plan.format == Format::Mp4 {
        check_ffmpeg()?;
    }
    args.screens.source.refuse_as_output(&args.out)?;
    // The file is only checked now, since a signal while a table opens would leave it behind.
    drop(WholeFile::create(&args.out, args.force)?);
    let script = match (&args.lesson, &args.script) {
        (Some(name), _) => Some(Script::find(name)?),
        (_, path) => path.as_deref().map(Script::read).transpose()?,
    };
    let lesson = script.as_ref().map(Script::parse).transpose()?;
    let trace = args.replayed(lesson.as_ref()).map(trace_file::read).transpose()?;
    let mut look = args.look.clone();
    let mut starts =
        args.starts(script.as_ref().zip(lesson.as_ref()), trace.as_ref(), &mut look)?;
    plan.look = look.for_recording();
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
    if lesson.min_length().div_f64(args.speed) > MAX_LENGTH {
        bail!(UsageError(TOO_LONG.into()));
    }
    if !lesson.title.is_empty() {
        plan.title.clone_from(&lesson.title);
    }
    let start = || {
        let mut app = App::of_lesson(Player::new(lesson.clone(), starts.clone()));
        app.notice = credit.clone().map(Ok);
        if look.presenter {
            app.present();
        }
        app
    };
    let recorded = with_progress_bar("recording", 0, |progress| {
        let file = WholeFile::create(&args.out, args.force)?;
        Export { plan: &plan, start: &start, executor, progress }.record(file)
    });
    let Recorded { length, missing } = recorded.map_err(|error| match error.downcast() {
        Ok(Unfit(words)) => UsageError(words).into(),
        Err(error) => script.iter().fold(error, |error, script| script.explained(error)),
    })?;
    if !missing.is_empty() {
        warn(&lack_of_glyphs(&missing, plan.format));
    }
    let length = if plan.format.is_still() {
        String::new()
    } else {
        format!("{:.1} s, ", length.as_secs_f64())
    };
    let bytes = args.out.metadata().map_or(0, |about| about.len());
    notify(&format!("saved {} ({length}{})", shown(&args.out), size(bytes)));
    Ok(Status::Done)
}

fn lack_of_glyphs(missing: &[char], format: Format) -> Warning {
    let name = |&glyph: &char| printable(&format!("{glyph} (U+{:04X})", u32::from(glyph)));
    let named = missing.iter().take(MAX_NAMED).map(name).join(", ");
    let more = match missing.len().saturating_sub(MAX_NAMED) {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let effect = if format.has_pixels() {
        "boxes are drawn instead"
    } else {
        "the viewer's own fonts must do"
    };
    Warning::new(
        Kind::Source,
        format!("the font lacks {named}{more}, so {effect}"),
        "name a font that has what is missing with --font FILE",
    )
}

impl Args {
    fn plan(&self) -> Result<Plan> {
        let (out, picture) = (shown(&self.out), &self.picture);
        let Some(format) = Format::of(&self.out) else {
            bail_usage!(
                "{out} has no ending that picks a format; use .gif, .svg, .cast, .mp4, .html, .png or .txt"
            );
        };
        if picture.at.is_some() && !format.is_still() {
            bail_usage!(
                "--at picks the moment of a still, and {out} moves; write a .png or a .txt, or leave out --at"
            );
        }
        let usual_fps = if format == Format::Mp4 { VIDEO_FPS } else { DEFAULT_FPS };
        Ok(Plan {
            format,
            look: self.look.for_recording(),
            fonts: Fonts::read(&picture.font)?,
            sizing: picture.sizing(),
            pace: Pace { frames_per_second: self.fps.unwrap_or(usual_fps), speed: self.speed },
            may_drop_frames: self.fps.is_none(),
            redaction: self.privacy.redaction(),
            is_bare: picture.bare,
            panel: picture.panel,
            moment: picture.at,
            is_one_screen: self.lesson.is_none() && self.script.is_none(),
            title: "pgscanviz".into(),
        })
    }

    /// The trace whose saved runs are to be shown. One that is asked anything new only gives its pages.
    fn replayed(&self, lesson: Option<&Lesson>) -> Option<&Path> {
        let ScreenOptions { source, query, servers, since, .. } = &self.screens;
        let opens = lesson.is_some_and(|it| it.steps.iter().any(|step| step.open.is_some()));
        let asks =
            opens || self.measure || query.is_given() || servers.is_given() || since.is_some();
        source.path().filter(|path| !asks && trace_file::is_trace(path))
    }

    /// What each step opens the screens on, if it opens them.
    fn starts(
        &self,
        script: Option<(&Script, &Lesson)>,
        trace: Option<&Trace>,
        look: &mut LookOptions,
    ) -> Result<Vec<Option<Start>>> {
        let mut starts = match (trace, script) {
            (Some(trace), _) => {
                let mut start = Start::of_trace(trace, self.screens.screen);
                start.setup.compared_snapshot.clone_from(&self.screens.compare_snapshot);
                vec![Some(start)]
            }
            (None, Some((script, lesson))) => script.starts(lesson, &self.screens, look)?,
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
