//! GIF: each frame holds only the cells that changed, over the frame before.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use gif::{DisposalMethod, Frame, Repeat};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::raster::{Raster, TRANSPARENT, has_changed};
use super::{Encoder, Geometry, Output, SHORTEST_FRAME, Style};

/// The size budget in bytes per pixel per second: 30 s at the default size stay under 2 MB.
const BUDGET: f64 = 0.11;
/// Extra seconds of budget for the first frame, which is stored whole.
const EXTRA_SECONDS: f64 = 1.5;
/// A frame that stays this long is never left out.
const PAUSE: Duration = Duration::from_millis(300);

pub struct Gif {
    encoder: gif::Encoder<Output>,
    geometry: Geometry,
    may_drop_frames: bool,
    raster: Raster,
    shown: Option<Buffer>,
    /// The latest frame, if it was left out.
    left_out: Option<Buffer>,
    bytes: usize,
}

impl Gif {
    pub fn new(output: Output, style: &Style) -> io::Result<Self> {
        let Style { geometry, may_drop_frames, .. } = *style;
        let (raster, [width, height]) =
            (Raster::new(style), geometry.pixels.map(|side| side as u16));
        let mut encoder =
            gif::Encoder::new(output, width, height, &raster.palette()).map_err(io_error)?;
        encoder.set_repeat(Repeat::Infinite).map_err(io_error)?;
        Ok(Self {
            encoder,
            geometry,
            may_drop_frames,
            raster,
            shown: None,
            left_out: None,
            bytes: 0,
        })
    }

    fn whole(&mut self, frame: &Buffer) -> Frame<'static> {
        let [width, height] = self.geometry.pixels.map(|side| side as u16);
        Frame { width, height, buffer: self.raster.picture(frame).into(), ..Frame::default() }
    }

    fn changes(&mut self, before: &Buffer, frame: &Buffer) -> Frame<'static> {
        let is_due = |at| has_changed(before, frame, at);
        let changed = frame.area.positions().filter(|&at| is_due(at));
        let area = changed.map(|at| Rect::new(at.x, at.y, 1, 1)).reduce(Rect::union);
        let area = area.unwrap_or(Rect::new(0, 0, 1, 1));
        let [width, height] = self.geometry.cell.map(|side| side as u16);
        let [left, top] = self.geometry.origin().map(|side| side as u16);
        Frame {
            transparent: Some(TRANSPARENT),
            left: left + area.x * width,
            top: top + area.y * height,
            width: area.width * width,
            height: area.height * height,
            buffer: self.raster.draw(frame, area, is_due).into(),
            ..Frame::default()
        }
    }

    fn write(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        // The start and the end are rounded, not the length, so that errors do not accumulate.
        let mut hundredths = shown.end.as_millis() / 10 - shown.start.as_millis() / 10;
        while hundredths > 0 {
            let delay = u16::try_from(hundredths).unwrap_or(u16::MAX / 2);
            let picture = match self.shown.replace(frame.clone()) {
                Some(before) => self.changes(&before, frame),
                None => self.whole(frame),
            };
            let mut picture = Frame { delay, dispose: DisposalMethod::Keep, ..picture };
            picture.make_lzw_pre_encoded();
            self.bytes += picture.buffer.len();
            self.encoder.write_lzw_pre_encoded_frame(&picture).map_err(io_error)?;
            hundredths -= u128::from(delay);
        }
        Ok(())
    }

    fn is_too_large(&self, so_far: Duration) -> bool {
        let pixels = self.geometry.pixels.iter().product::<usize>() as f64;
        self.bytes as f64 > BUDGET * pixels * (so_far.as_secs_f64() + EXTRA_SECONDS)
    }
}

impl Encoder for Gif {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        let may_drop = self.may_drop_frames
            && shown.end - shown.start < PAUSE
            && self.is_too_large(shown.start);
        let held = self.shown.as_ref().filter(|_| may_drop).cloned();
        self.left_out = held.is_some().then(|| frame.clone());
        self.write(held.as_ref().unwrap_or(frame), shown)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if let Some(last) = self.left_out.take() {
            self.write(&last, Duration::ZERO..SHORTEST_FRAME)?;
        }
        self.encoder.into_inner().map_err(io_error)?.flush()
    }
}

fn io_error(error: gif::EncodingError) -> io::Error {
    match error {
        gif::EncodingError::Io(error) => error,
        other => io::Error::other(other),
    }
}
