//! Making one file from a lesson: choosing the view, and passing on the frames or the moment.

use std::time::Duration;

use anyhow::{Result, bail};

use super::fitting::Fitting;
use super::playthrough::{Pace, Playthrough};
use super::view::View;
use super::{Fonts, Format, Recording, Sizing, Stop, Style, Unfit};
use crate::heap::churn::Share;
use crate::lesson::App;
use crate::look::Look;
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::Executor;
use crate::text::grouped;
use crate::ui::{Overlay, Panel};
use crate::writing::WholeFile;

/// The most pixels in a GIF, a PNG or a video. Each takes a byte of memory.
const MAX_PIXELS: usize = 40_000_000;

/// When a still is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Of a screen's run, or of the recording of a lesson.
    Share(Share),
    Time(Duration),
}

/// All that decides how a lesson becomes a file.
pub struct Plan {
    pub format: Format,
    pub look: Look,
    pub fonts: Fonts,
    pub sizing: Sizing,
    pub pace: Pace,
    pub may_drop_frames: bool,
    pub redaction: Redaction,
    pub is_bare: bool,
    pub panel: Option<Panel>,
    /// A still shows the end unless this is given.
    pub moment: Option<Moment>,
    /// Whether the lesson only plays one screen's run.
    pub is_one_screen: bool,
    pub title: String,
}

pub struct Recorded {
    pub length: Duration,
    /// The characters that no font has.
    pub missing: Vec<char>,
}

/// A plan, and what it is carried out with.
pub struct Export<'a> {
    pub plan: &'a Plan,
    /// Starts the lesson afresh. Some plans play it once unseen, to learn its length or its sizes.
    pub start: &'a dyn Fn() -> App,
    pub executor: &'a Executor,
    pub progress: &'a Progress,
}

impl Plan {
    /// Fails if the picture cannot have the size that is asked for, as far as that is known yet.
    pub fn check(&self) -> Result<(), Unfit> {
        if let (Format::Mp4, Some([width, height])) = (self.format, self.sizing.pixels)
            && (width | height) % 2 == 1
        {
            return Err(Unfit(format!(
                "a video that browsers can play has an even width and height; use --pixels {}x{}",
                width.next_multiple_of(2),
                height.next_multiple_of(2)
            )));
        }
        match self.panel {
            Some(_) => Ok(()),
            None => self.style(&self.view_of_screen()).map(drop),
        }
    }

    fn view_of_screen(&self) -> View {
        match (self.is_bare, self.format) {
            (true, _) => View::Bare(self.sizing.screen()),
            (false, Format::Html) => View::Browser(self.sizing.screen()),
            (false, _) => View::Whole(self.sizing.screen()),
        }
    }

    fn style(&self, view: &View) -> Result<Style, Unfit> {
        let mut geometry = self.sizing.geometry(view.size())?;
        if let View::Panel(cutout) = view {
            geometry.footnote_rows = cutout.extent.footnote_rows;
        }
        if self.format == Format::Mp4 {
            geometry.pixels = geometry.pixels.map(|side| side.next_multiple_of(2));
        }
        let [width, height] = geometry.pixels;
        if self.format.has_pixels() && width * height > MAX_PIXELS {
            let options =
                if self.sizing.pixels.is_some() { "--pixels" } else { "--size or --font-size" };
            return Err(Unfit(format!(
                "{width}×{height} is more than {} pixels; lower {options}",
                grouped(MAX_PIXELS as u64)
            )));
        }
        Ok(Style {
            look: self.look,
            geometry,
            fonts: self.fonts.clone(),
            frames_per_second: self.pace.frames_per_second,
            may_drop_frames: self.may_drop_frames,
            title: self.title.clone(),
        })
    }
}

impl Export<'_> {
    pub fn record(&self, file: WholeFile) -> Result<Recorded> {
        let recorded =
            if self.plan.format.is_still() { self.still(file) } else { self.animation(file) };
        // Ctrl-C ends ffmpeg too, and that failure is not the news.
        recorded.or_else(|error| self.progress.check().map_err(Into::into).and(Err(error)))
    }

    fn playthrough(&self) -> Playthrough<'_> {
        Playthrough::new((self.start)(), self.executor, self.plan.pace, self.progress)
    }

    fn played_until(&self, time: Duration) -> Result<Playthrough<'_>> {
        let mut played = self.playthrough();
        played.play_until(time).map(|()| played)
    }

    fn overlay(&self, app: &App) -> Overlay {
        app.overlay(self.plan.redaction)
    }

    fn still(&self, file: WholeFile) -> Result<Recorded> {
        let plan = self.plan;
        let mut app = self.app_at_moment()?;
        let view = match plan.panel {
            Some(panel) => self.view_of_still(panel, &mut app)?,
            None => plan.view_of_screen(),
        };
        let mut recording = Recording::new(file, plan.format, plan.style(&view)?)?;
        let Some(frame) = view.frame(&app, plan.redaction) else {
            bail!(Unfit("the panel is not in view at that moment; choose another --at".into()));
        };
        recording.add(frame, Duration::ZERO)?;
        Ok(Recorded { missing: recording.finish(Duration::ZERO)?, length: Duration::ZERO })
    }

    fn app_at_moment(&self) -> Result<App> {
        let part = |share: Share, of: u128| of * u128::from(share.0) / u128::from(Share::WHOLE.0);
        Ok(match self.plan.moment {
            None => self.played_until(Duration::MAX)?.app,
            Some(Moment::Share(share)) if self.plan.is_one_screen => {
                let mut app = self.played_until(Duration::MAX)?.app;
                if let Some((_, last)) = app.ui.position() {
                    app.ui.seek(part(share, last as u128) as usize);
                }
                app
            }
            Some(Moment::Share(share)) => {
                let length = self.played_until(Duration::MAX)?.time();
                self.played_until(Duration::from_nanos(part(share, length.as_nanos()) as u64))?.app
            }
            Some(Moment::Time(time)) => {
                let played = self.played_until(time)?;
                if time >= played.time() + self.plan.pace.time_of(1) {
                    bail!(Unfit(format!(
                        "the recording lasts only {:.1} s; give --at an earlier time, or a share \
                         such as 40%",
                        played.time().as_secs_f64()
                    )));
                }
                played.app
            }
        })
    }

    /// The whole run is measured, so that its stills match if they are shown in turn.
    fn view_of_still(&self, panel: Panel, app: &mut App) -> Result<View> {
        let mut fitting = Fitting::new(panel, self.plan.sizing, true);
        let overlay = self.overlay(app);
        if let Some((step, last)) = app.ui.position().filter(|_| self.plan.is_one_screen) {
            for quarter in 0..=4 {
                app.ui.seek(last * quarter / 4);
                fitting.measure(&app.ui, &overlay);
            }
            app.ui.seek(step);
        }
        fitting.measure(&app.ui, &overlay);
        Ok(View::Panel(fitting.best()?))
    }

    fn view_of_animation(&self, panel: Panel) -> Result<View> {
        let (mut fitting, mut played) =
            (Fitting::new(panel, self.plan.sizing, false), self.playthrough());
        let mut stop = None;
        while played.advance()? {
            let overlay = self.overlay(&played.app);
            match std::mem::replace(&mut stop, played.stop()) == stop {
                true => fitting.measure_if_resized(&played.app.ui, &overlay),
                false => fitting.measure(&played.app.ui, &overlay),
            }
        }
        fitting.measure(&played.app.ui, &self.overlay(&played.app));
        Ok(View::Panel(fitting.best()?))
    }

    fn animation(&self, file: WholeFile) -> Result<Recorded> {
        let plan = self.plan;
        let view = match plan.panel {
            Some(panel) => self.view_of_animation(panel)?,
            None => plan.view_of_screen(),
        };
        let mut recording = Recording::new(file, plan.format, plan.style(&view)?)?;
        let mut played = self.playthrough();
        let (mut frames, mut length) = (0, Duration::ZERO);
        let mut stops: Vec<(_, Stop)> = Vec::new();
        while played.advance()? {
            // The steps of a lesson in which the panel is out of view are cut.
            let Some(frame) = view.frame(&played.app, plan.redaction) else { continue };
            length = plan.pace.time_of(frames);
            frames += 1;
            recording.add(frame, length)?;
            // A caption is whole only once its step has been played, so the latest counts.
            let begun = stops.pop_if(|(id, _)| *id == played.stop());
            let start = begun.map_or(length, |(_, stop)| stop.start);
            stops.push((
                played.stop(),
                Stop { start, caption: played.app.overlay(self.plan.redaction).caption },
            ));
        }
        if !plan.is_one_screen {
            recording.set_stops(stops.into_iter().map(|(_, stop)| stop).collect());
        }
        Ok(Recorded { missing: recording.finish(length)?, length })
    }
}
