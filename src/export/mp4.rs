//! MP4: frames at a steady rate, in the colours of video, for ffmpeg to compress.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use ratatui::buffer::Buffer;

use super::ffmpeg::Ffmpeg;
use super::raster::{Raster, has_changed};
use super::{Encoder, Geometry, Style};

pub struct Mp4 {
    ffmpeg: Ffmpeg,
    path: PathBuf,
    geometry: Geometry,
    frames_per_second: u32,
    raster: Raster,
    /// Brightness, blueness and redness, for each palette index.
    colours: [[u8; 3]; 256],
    /// The latest frame as cells, as palette indexes, and as the three planes of yuv420p.
    shown: Option<Buffer>,
    picture: Vec<u8>,
    planes: Vec<u8>,
    sent: u64,
}

impl Mp4 {
    /// The picture's width and height must be even.
    pub fn new(path: &Path, style: &Style) -> Result<Self> {
        let Style { geometry, frames_per_second, .. } = *style;
        let (raster, mut colours) = (Raster::new(style), [[0; 3]; 256]);
        for (colour, &rgb) in colours.iter_mut().zip(raster.palette().as_chunks().0) {
            *colour = video_colour(rgb);
        }
        Ok(Self {
            ffmpeg: Ffmpeg::start(path, geometry.pixels, frames_per_second)?,
            path: path.into(),
            geometry,
            frames_per_second,
            raster,
            colours,
            shown: None,
            picture: Vec::new(),
            planes: vec![0; geometry.pixels[0] * geometry.pixels[1] * 3 / 2],
            sent: 0,
        })
    }

    /// Draws and converts only the cells that changed, since that is most of the work.
    fn show(&mut self, frame: &Buffer) {
        let Some(before) = self.shown.replace(frame.clone()) else {
            self.picture = self.raster.picture(frame);
            return self.convert(self.geometry.pixels.map(|side| 0..side));
        };
        let is_due = |at| has_changed(&before, frame, at);
        self.raster.redraw(frame, is_due, &mut self.picture);
        let ([left, top], [width, height]) = (self.geometry.origin(), self.geometry.cell);
        for at in frame.area.positions().filter(|&at| is_due(at)) {
            let (x, y) = (left + usize::from(at.x) * width, top + usize::from(at.y) * height);
            self.convert([x..x + width, y..y + height]);
        }
    }

    /// Brings the planes up to date in a rectangle of pixels. Each square of four shares a colour.
    fn convert(&mut self, [across, down]: [Range<usize>; 2]) {
        let [width, height] = self.geometry.pixels;
        let (brightness, rest) = self.planes.split_at_mut(width * height);
        let (blueness, redness) = rest.split_at_mut(width * height / 4);
        let (picture, colours) = (&self.picture[..], &self.colours);
        for y in down.start / 2..down.end.div_ceil(2) {
            for x in across.start / 2..across.end.div_ceil(2) {
                let (mut blue, mut red) = (2, 2);
                let mut add = |at: usize| {
                    let colour = colours[usize::from(picture[at])];
                    brightness[at] = colour[0];
                    (blue, red) = (blue + u16::from(colour[1]), red + u16::from(colour[2]));
                };
                let corner = 2 * (y * width + x);
                add(corner);
                add(corner + 1);
                add(corner + width);
                add(corner + width + 1);
                let at = y * width / 2 + x;
                (blueness[at], redness[at]) = ((blue / 4) as u8, (red / 4) as u8);
            }
        }
    }
}

/// By ITU-R BT.709, in the limited range of video.
fn video_colour(rgb: [u8; 3]) -> [u8; 3] {
    let [red, green, blue] = rgb.map(|level| f32::from(level) / 255.0);
    let luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    [
        16.0 + 219.0 * luma,
        128.0 + 224.0 * (blue - luma) / 1.8556,
        128.0 + 224.0 * (red - luma) / 1.5748,
    ]
    .map(|level| level.round() as u8)
}

impl Encoder for Mp4 {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        self.show(frame);
        // The last frame begins where the recording ends, and is sent even so.
        let due = (shown.end.as_secs_f64() * f64::from(self.frames_per_second)).round() as u64;
        for _ in self.sent..due.max(self.sent + 1) {
            self.ffmpeg.send(&self.planes)?;
            self.sent += 1;
        }
        Ok(())
    }

    /// A long still picture is sent bit by bit, so that the recording can be interrupted.
    fn longest_frame(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.ffmpeg.finish()?;
        match self.path.metadata()?.len() {
            0 => Err(io::Error::other("ffmpeg wrote nothing; install it again")),
            _ => Ok(()),
        }
    }
}
