//! Turning drawn frames into a file: a cast, a GIF, an SVG, or a still.
//!
//! Frames are written as they come, so memory does not grow with a recording's length.

mod cast;
mod font;
mod gif;
mod raster;
mod record_lesson;
mod shapes;
mod still;
mod svg;

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Size;
use unicode_width::UnicodeWidthStr;

#[cfg(feature = "internals")]
pub use self::font::can_draw;
pub use self::font::notice as font_notice;
pub use self::record_lesson::{MAX_LENGTH, Pace, TOO_LONG, frame_of, record_lesson};
use crate::look::Look;
use crate::writing::WholeFile;

pub const MAX_SIZE: Size = Size::new(400, 150);
/// The most pixels in a GIF or a PNG. Each takes a byte of memory.
pub const MAX_PIXELS: usize = 40_000_000;
pub const DEFAULT_FONT_SIZE: u16 = 15;
/// Browsers slow down any GIF frame that is shorter.
const SHORTEST_FRAME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Cast,
    Gif,
    Svg,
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
}

#[derive(Clone, Copy)]
pub struct Style {
    pub look: Look,
    /// The size in columns and rows.
    pub size: Size,
    /// The font's size in pixels.
    pub font_size: u16,
    /// Whether a GIF may leave frames out of a busy stretch, to stay small.
    pub may_drop_frames: bool,
}

impl Style {
    /// A cell's width and height in pixels. The font's advance is three fifths of its size.
    pub fn cell(self) -> [usize; 2] {
        let width = (usize::from(self.font_size) * 3).div_ceil(5);
        [width, 2 * width]
    }

    /// The margin on every side of a picture, in pixels.
    pub fn margin(self) -> usize {
        self.cell()[0]
    }

    pub fn pixels(self) -> [usize; 2] {
        let [width, height] = self.cell();
        [usize::from(self.size.width) * width, usize::from(self.size.height) * height]
            .map(|side| side + 2 * self.margin())
    }
}

trait Encoder: Send {
    /// Writes a frame. Each differs from the one before, and begins when that one ends.
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()>;

    fn finish(self: Box<Self>) -> io::Result<()>;
}

type Output = Box<dyn Write + Send>;

/// A recording that is being made. Unless it is finished, it leaves no file.
pub struct Recording {
    file: WholeFile,
    pub format: Format,
    pub style: Style,
    encoder: Box<dyn Encoder>,
    /// The latest frame and its time. How long it stays is not known yet.
    pending: Option<(Buffer, Duration)>,
}

impl Recording {
    pub fn new(file: WholeFile, format: Format, style: Style) -> Result<Self> {
        let output: Output = Box::new(io::BufWriter::new(file.writer()?));
        let encoder = || -> io::Result<Box<dyn Encoder>> {
            Ok(match format {
                Format::Cast => Box::new(cast::Cast::new(output, style)?),
                Format::Gif => Box::new(gif::Gif::new(output, style)?),
                Format::Svg => Box::new(svg::Svg::new(output, style)?),
                Format::Png | Format::Txt => Box::new(still::Still::new(output, format, style)),
            })
        };
        let encoder = encoder().with_context(|| file.failure())?;
        Ok(Self { file, format, style, encoder, pending: None })
    }

    /// Adds a frame, as the screens drew it at the recording's size.
    pub fn add(&mut self, mut frame: Buffer, at: Duration) -> Result<()> {
        self.style.look.simplify(&mut frame);
        match &mut self.pending {
            Some((last, _)) if *last == frame => {}
            Some((last, since)) if at < *since + SHORTEST_FRAME => *last = frame,
            pending => {
                let at = if pending.is_some() { at } else { Duration::ZERO };
                if let Some((last, since)) = pending.replace((frame, at)) {
                    self.encoder.frame(&last, since..at).with_context(|| self.file.failure())?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self, end: Duration) -> Result<()> {
        let last = self.pending.iter().try_for_each(|(last, since)| {
            self.encoder.frame(last, *since..end.max(*since + SHORTEST_FRAME))
        });
        last.and_then(|()| self.encoder.finish()).with_context(|| self.file.failure())?;
        self.file.keep()
    }
}

/// A row's cells and their columns, without those that a wide character covers.
fn cells_of(frame: &Buffer, y: u16) -> impl Iterator<Item = (u16, &Cell)> {
    let next = move |&x: &u16| {
        Some(x + frame[(x, y)].symbol().width().max(1) as u16).filter(|&x| x < frame.area.width)
    };
    std::iter::successors(Some(0), next).map(move |x| (x, &frame[(x, y)]))
}
