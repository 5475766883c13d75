//! Turning drawn frames into a file: a cast, a GIF, an SVG, a video, a web page, or a still.
//!
//! Frames are written as they come, so memory does not grow with a recording's length.

mod cast;
mod cutout;
mod fallback;
mod ffmpeg;
mod fitting;
mod font;
mod geometry;
mod gif;
mod html;
mod markup;
mod mp4;
mod plan;
mod playthrough;
mod raster;
mod shapes;
mod still;
mod svg;
mod view;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use ratatui::buffer::{Buffer, Cell};
use unicode_width::UnicodeWidthStr;

pub use self::fallback::Fonts;
pub use self::ffmpeg::check as check_ffmpeg;
#[cfg(feature = "internals")]
pub use self::font::can_draw;
pub use self::font::notice as font_notice;
pub use self::geometry::{Geometry, MAX_SIZE, Sizing};
pub use self::plan::{Export, Moment, Plan, Recorded};
pub use self::playthrough::{MAX_LENGTH, Pace, TOO_LONG};
pub use self::view::frame_of;
use crate::look::Look;
use crate::ui::Caption;
use crate::writing::WholeFile;

/// Browsers slow down any GIF frame that is shorter.
const SHORTEST_FRAME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Cast,
    Gif,
    Svg,
    Mp4,
    Html,
    Png,
    Txt,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?.trim(), true).ok()
    }

    pub fn ending(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_still(self) -> bool {
        matches!(self, Self::Png | Self::Txt)
    }

    /// Whether the file holds pixels, and not text that its viewer draws.
    pub fn has_pixels(self) -> bool {
        matches!(self, Self::Gif | Self::Mp4 | Self::Png)
    }
}

/// The options ask for a picture that cannot be made. The message ends with what to change.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(pub String);

pub struct Style {
    pub look: Look,
    pub geometry: Geometry,
    pub fonts: Fonts,
    /// A video's rate. The other formats keep each frame's own time.
    pub frames_per_second: u32,
    /// Whether a GIF may leave frames out of a busy stretch, to stay small.
    pub may_drop_frames: bool,
    /// A web page's title.
    pub title: String,
}

/// A step of a lesson, or its question, which a web page can stop at.
pub struct Stop {
    start: Duration,
    caption: Option<Caption>,
}

trait Encoder: Send {
    /// Writes a frame, which begins when the one before ends.
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()>;

    /// A frame is written again after this long, although nothing has changed.
    fn longest_frame(&self) -> Duration {
        Duration::MAX
    }

    fn set_stops(&mut self, _stops: Vec<Stop>) {}

    fn finish(self: Box<Self>) -> io::Result<()>;
}

type Output = Box<dyn Write + Send>;

/// A recording that is being made. Unless it is finished, it leaves no file.
pub struct Recording {
    /// This is dropped before the file, so that no ffmpeg writes it again once it is removed.
    encoder: Box<dyn Encoder>,
    file: WholeFile,
    format: Format,
    pub style: Style,
    /// The latest frame and its time. How long it stays is not known yet.
    pending: Option<(Buffer, Duration)>,
    /// The characters beyond ASCII that have been written.
    glyphs: BTreeSet<char>,
}

impl Recording {
    pub fn new(file: WholeFile, format: Format, style: Style) -> Result<Self> {
        let output: Output = Box::new(io::BufWriter::new(file.writer()?));
        let encoder = || -> Result<Box<dyn Encoder>> {
            Ok(match format {
                Format::Cast => Box::new(cast::Cast::new(output, &style)?),
                Format::Gif => Box::new(gif::Gif::new(output, &style)?),
                Format::Svg => Box::new(svg::Svg::new(output, &style)?),
                Format::Mp4 => Box::new(mp4::Mp4::new(file.temporary_path(), &style)?),
                Format::Html => Box::new(html::Html::new(output, &style)),
                Format::Png | Format::Txt => Box::new(still::Still::new(output, format, &style)),
            })
        };
        let encoder = encoder().with_context(|| file.failure())?;
        Ok(Self { encoder, file, format, style, pending: None, glyphs: BTreeSet::new() })
    }

    /// Adds a frame, as the screens drew it at the recording's size.
    pub fn add(&mut self, mut frame: Buffer, at: Duration) -> Result<()> {
        self.style.look.simplify(&mut frame);
        match &mut self.pending {
            Some((last, since))
                if *last == frame && at.saturating_sub(*since) < self.encoder.longest_frame() => {}
            Some((last, since)) if at < *since + SHORTEST_FRAME => *last = frame,
            pending => {
                let at = if pending.is_some() { at } else { Duration::ZERO };
                if let Some((last, since)) = pending.replace((frame, at)) {
                    self.write(&last, since..at)?;
                }
            }
        }
        Ok(())
    }

    fn write(&mut self, frame: &Buffer, shown: Range<Duration>) -> Result<()> {
        let glyphs = frame.content.iter().flat_map(|cell| cell.symbol().chars());
        self.glyphs.extend(glyphs.filter(|glyph| !glyph.is_ascii()));
        self.encoder.frame(frame, shown).with_context(|| self.file.failure())
    }

    fn set_stops(&mut self, stops: Vec<Stop>) {
        self.encoder.set_stops(stops);
    }

    /// Keeps the file, and returns the characters in it that no font has.
    pub fn finish(mut self, end: Duration) -> Result<Vec<char>> {
        if let Some((last, since)) = self.pending.take() {
            self.write(&last, since..end.max(since + SHORTEST_FRAME))?;
        }
        let Style { fonts, geometry, .. } = self.style;
        let has_font = !matches!(self.format, Format::Cast | Format::Txt);
        self.glyphs.retain(|&glyph| has_font && !fonts.can_draw(glyph, geometry));
        self.encoder.finish().with_context(|| self.file.failure())?;
        self.file.keep().map(|()| self.glyphs.into_iter().collect())
    }
}

/// The columns that a cell's character takes. A wide one, as in Chinese, covers the next cell too.
fn columns_of(cell: &Cell) -> u16 {
    cell.symbol().width().clamp(1, 2) as u16
}

/// A row's cells and their columns, without those that a wide character covers.
fn cells_of(frame: &Buffer, y: u16) -> impl Iterator<Item = (u16, &Cell)> {
    let next =
        move |&x: &u16| Some(x + columns_of(&frame[(x, y)])).filter(|&x| x < frame.area.width);
    std::iter::successors(Some(0), next).map(move |x| (x, &frame[(x, y)]))
}
