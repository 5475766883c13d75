//! Cells as pixels, each an index into a palette of 64: eight colours, at eight intensities.

use std::collections::HashMap;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use swash::scale::{Render, ScaleContext, Source};

use super::Style;
use super::font::{ADVANCE, BASELINE, FACES, face_for};
use super::shapes::{self, SOLID};
use crate::look::ColourRole;

const LEVELS: u8 = SOLID + 1;
const BACKGROUND: u8 = 0;
/// The background colour is the same at every intensity, which leaves this index free.
pub const TRANSPARENT: u8 = 1;

pub struct Raster {
    style: Style,
    context: ScaleContext,
    /// The intensity of each pixel in a cell, by symbol and boldness.
    masks: HashMap<(String, bool), Vec<u8>>,
}

impl Raster {
    pub fn new(style: Style) -> Self {
        Self { style, context: ScaleContext::new(), masks: HashMap::new() }
    }

    /// Red, green and blue for each palette index.
    pub fn palette(&self) -> Vec<u8> {
        let palette = self.style.look.palette();
        let blend = |ink: ColourRole, level: u8| {
            let pairs = palette.rgb(ColourRole::Background).into_iter().zip(palette.rgb(ink));
            pairs.map(move |(background, ink)| {
                let [background, ink, level, solid] =
                    [background, ink, level, SOLID].map(u32::from);
                ((background * (solid - level) + ink * level) / solid) as u8
            })
        };
        ColourRole::ALL
            .into_iter()
            .flat_map(|ink| (0..LEVELS).flat_map(move |level| blend(ink, level)))
            .collect()
    }

    /// The whole picture's pixels, with its margin.
    pub fn picture(&mut self, frame: &Buffer) -> Vec<u8> {
        let ([width, height], margin) = (self.style.pixels(), self.style.margin());
        let mut pixels = vec![BACKGROUND; width * height];
        let cells = self.draw(frame, frame.area, |_| true);
        for (row, inner) in
            pixels.chunks_mut(width).skip(margin).zip(cells.chunks(width - 2 * margin))
        {
            row[margin..width - margin].copy_from_slice(inner);
        }
        pixels
    }

    /// The pixels of `area`, row by row. Cells that are not wanted stay transparent.
    pub fn draw(
        &mut self,
        frame: &Buffer,
        area: Rect,
        is_wanted: impl Fn(Position) -> bool,
    ) -> Vec<u8> {
        let [width, height] = self.style.cell();
        let stride = usize::from(area.width) * width;
        let mut pixels = vec![TRANSPARENT; stride * usize::from(area.height) * height];
        for position in area.positions().filter(|&position| is_wanted(position)) {
            let cell = &frame[position];
            let first = ColourRole::of(cell) as u8 * LEVELS;
            let flip = if cell.modifier.contains(Modifier::REVERSED) { SOLID } else { 0 };
            let corner = usize::from(position.y - area.y) * height * stride
                + usize::from(position.x - area.x) * width;
            for (row, levels) in self.mask(cell).chunks(width).enumerate() {
                for (pixel, level) in pixels[corner + row * stride..].iter_mut().zip(levels) {
                    // All background pixels share one index, which compresses best.
                    *pixel = if level ^ flip == 0 { BACKGROUND } else { first + (level ^ flip) };
                }
            }
        }
        pixels
    }

    fn mask(&mut self, cell: &Cell) -> &[u8] {
        let key = (cell.symbol().to_owned(), cell.modifier.contains(Modifier::BOLD));
        self.masks.entry(key).or_insert_with_key(|(symbol, is_bold)| {
            let [width, height] = self.style.cell();
            let mut mask = Mask { levels: vec![0; width * height], width, height };
            symbol.chars().for_each(|glyph| mask.add(glyph, *is_bold, &mut self.context));
            mask.levels
        })
    }
}

struct Mask {
    levels: Vec<u8>,
    width: usize,
    height: usize,
}

impl Mask {
    fn add(&mut self, glyph: char, is_bold: bool, context: &mut ScaleContext) {
        if let Some(parts) = shapes::parts(glyph, [self.width, self.height]) {
            for part in parts {
                for y in part.y..part.y + part.height {
                    self.levels[y * self.width + part.x..][..part.width].fill(part.level);
                }
            }
            return;
        }
        let Some(face) = face_for(glyph, is_bold).map(|face| FACES[face]) else {
            return self.add('□', false, context);
        };
        let mut scaler = context.builder(face).size(self.width as f32 / ADVANCE).hint(true).build();
        let Some(image) =
            Render::new(&[Source::Outline]).render(&mut scaler, face.charmap().map(glyph))
        else {
            return;
        };
        let top = (self.height as f32 * BASELINE).round() as i32 - image.placement.top;
        for (y, row) in (top..).zip(image.data.chunks(image.placement.width.max(1) as usize)) {
            for (x, &coverage) in (image.placement.left..).zip(row) {
                if (0..self.width as i32).contains(&x) && (0..self.height as i32).contains(&y) {
                    let level = &mut self.levels[y as usize * self.width + x as usize];
                    *level =
                        (*level).max(((u32::from(coverage) * u32::from(SOLID) + 127) / 255) as u8);
                }
            }
        }
    }
}
