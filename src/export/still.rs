//! One frame, as a PNG or as text.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use ratatui::buffer::Buffer;

use super::raster::Raster;
use super::{Encoder, Format, Output, Style, cells_of};

pub struct Still {
    output: Output,
    format: Format,
    pixels: [usize; 2],
    raster: Raster,
    last: Buffer,
}

impl Still {
    pub fn new(output: Output, format: Format, style: &Style) -> Self {
        let (pixels, raster) = (style.geometry.pixels, Raster::new(style));
        Self { output, format, pixels, raster, last: Buffer::default() }
    }

    fn write_png(&mut self) -> Result<(), png::EncodingError> {
        let (raster, [width, height]) = (&mut self.raster, self.pixels);
        let mut encoder = png::Encoder::new(&mut self.output, width as u32, height as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(raster.palette());
        encoder.set_filter(png::Filter::NoFilter);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&raster.picture(&self.last))?;
        writer.finish()
    }

    fn write_text(&mut self) -> io::Result<()> {
        (0..self.last.area.height).try_for_each(|y| {
            let row: String = cells_of(&self.last, y).map(|(_, cell)| cell.symbol()).collect();
            writeln!(self.output, "{}", row.trim_end())
        })
    }
}

impl Encoder for Still {
    fn frame(&mut self, frame: &Buffer, _: Range<Duration>) -> io::Result<()> {
        self.last.clone_from(frame);
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if self.format == Format::Png {
            self.write_png()?;
        } else {
            self.write_text()?;
        }
        self.output.flush()
    }
}
