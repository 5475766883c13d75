//! Cells as pixels, each an index into a palette of 64: eight colours, at eight intensities.

use std::collections::HashMap;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use swash::scale::{Render, ScaleContext, Source};
use swash::zeno;
use unicode_width::UnicodeWidthChar;

use super::font::{ADVANCE, FACES, face_for};
use super::shapes::SOLID;
use super::{Fonts, Geometry, Style, cells_of, columns_of};
use crate::look::{ColourRole, Look};

const LEVELS: u8 = SOLID + 1;
const BACKGROUND: u8 = 0;
/// The background colour is the same at every intensity, which leaves this index free.
pub const TRANSPARENT: u8 = 1;

/// Whether a cell's pixels differ between two frames.
pub fn has_changed(before: &Buffer, frame: &Buffer, at: Position) -> bool {
    let differs = |at: Position| before[at] != frame[at];
    let is_wide = |at: Position| columns_of(&before[at]) > 1 || columns_of(&frame[at]) > 1;
    // The cell under a wide character's right half is blank both with it and without it.
    let left = at.x.checked_sub(1).map(|x| Position::new(x, at.y));
    differs(at) || left.is_some_and(|left| differs(left) && is_wide(left))
}

pub struct Raster {
    look: Look,
    geometry: Geometry,
    fonts: Fonts,
    context: ScaleContext,
    /// The intensity of each pixel in the cells of a character, by symbol, boldness and shape height.
    masks: HashMap<(String, bool, usize), Vec<u8>>,
}

impl Raster {
    pub fn new(style: &Style) -> Self {
        let (look, geometry, fonts) = (style.look, style.geometry, style.fonts.clone());
        Self { look, geometry, fonts, context: ScaleContext::new(), masks: HashMap::new() }
    }

    /// Red, green and blue for each palette index.
    pub fn palette(&self) -> Vec<u8> {
        let palette = self.look.palette();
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
        let mut pixels = vec![BACKGROUND; self.geometry.pixels.iter().product()];
        self.redraw(frame, |_| true, &mut pixels);
        pixels
    }

    /// Draws the wanted cells over a [`Self::picture`].
    pub fn redraw(
        &mut self,
        frame: &Buffer,
        is_wanted: impl Fn(Position) -> bool,
        picture: &mut [u8],
    ) {
        let ([left, top], stride) = (self.geometry.origin(), self.geometry.pixels[0]);
        self.paint(frame, frame.area, is_wanted, &mut picture[top * stride + left..], stride);
    }

    /// The pixels of `area`, row by row. Cells that are not wanted stay transparent.
    pub fn draw(
        &mut self,
        frame: &Buffer,
        area: Rect,
        is_wanted: impl Fn(Position) -> bool,
    ) -> Vec<u8> {
        let [width, height] = self.geometry.cell;
        let stride = usize::from(area.width) * width;
        let mut pixels = vec![TRANSPARENT; stride * usize::from(area.height) * height];
        self.paint(frame, area, is_wanted, &mut pixels, stride);
        pixels
    }

    /// `pixels` begin at the corner of `area`, and have `stride` in a row.
    fn paint(
        &mut self,
        frame: &Buffer,
        area: Rect,
        is_wanted: impl Fn(Position) -> bool,
        pixels: &mut [u8],
        stride: usize,
    ) {
        let [width, height] = self.geometry.cell;
        for y in area.top()..area.bottom() {
            let is_due =
                |&(x, _): &(u16, _)| area.contains((x, y).into()) && is_wanted((x, y).into());
            for (x, cell) in cells_of(frame, y).filter(is_due) {
                let first = ColourRole::of(cell) as u8 * LEVELS;
                let flip = if cell.modifier.contains(Modifier::REVERSED) { SOLID } else { 0 };
                let corner =
                    usize::from(y - area.y) * height * stride + usize::from(x - area.x) * width;
                let room = usize::from(area.right() - x) * width;
                let mask = self.mask(cell, y);
                for (row, levels) in mask.chunks(mask.len() / height).enumerate() {
                    for (pixel, level) in
                        pixels[corner + row * stride..][..room].iter_mut().zip(levels)
                    {
                        // All background pixels share one index, which compresses best.
                        *pixel =
                            if level ^ flip == 0 { BACKGROUND } else { first + (level ^ flip) };
                    }
                }
            }
        }
    }

    fn mask(&mut self, cell: &Cell, y: u16) -> &[u8] {
        let key = (
            cell.symbol().to_owned(),
            cell.modifier.contains(Modifier::BOLD),
            self.geometry.shape_height(y),
        );
        self.masks.entry(key).or_insert_with_key(|&(ref symbol, is_bold, shape_height)| {
            let (geometry, columns) = (self.geometry, usize::from(columns_of(cell)));
            let levels = vec![0; columns * geometry.cell[0] * geometry.cell[1]];
            let mut mask = Mask { levels, geometry, columns, shape_height };
            symbol
                .chars()
                .for_each(|glyph| mask.add(glyph, is_bold, &self.fonts, &mut self.context));
            mask.levels
        })
    }
}

/// The pixels of the one or two cells that a character takes.
struct Mask {
    levels: Vec<u8>,
    geometry: Geometry,
    columns: usize,
    shape_height: usize,
}

impl Mask {
    fn size(&self) -> [usize; 2] {
        [self.columns * self.geometry.cell[0], self.geometry.cell[1]]
    }

    fn add(&mut self, glyph: char, is_bold: bool, fonts: &Fonts, context: &mut ScaleContext) {
        let [width, height] = self.size();
        if let Some(parts) = self.geometry.shape(glyph, self.shape_height) {
            for part in parts {
                for y in part.y..part.y + part.height {
                    self.levels[y * width + part.x..][..part.width].fill(part.level);
                }
            }
        } else if let Some(face) = face_for(glyph, is_bold).map(|face| FACES[face]) {
            let size = self.geometry.letter as f32 / ADVANCE;
            let mut scaler = context.builder(face).size(size).hint(true).build();
            let id = face.charmap().map(glyph);
            if let Some(image) = Render::new(&[Source::Outline]).render(&mut scaler, id) {
                let left = self.geometry.indent(self.columns) as i32 + image.placement.left;
                let top = self.geometry.baseline() as i32 - image.placement.top;
                self.cover([left, top], &image.data, image.placement.width as usize);
            }
        } else if let Some(outline) = fonts.outline(glyph, self.columns, self.geometry) {
            let (coverage, _) =
                zeno::Mask::new(&outline).size(width as u32, height as u32).render();
            self.cover([0, 0], &coverage, width);
        } else if glyph.width() != Some(0) {
            self.add('□', false, fonts, context);
        }
    }

    /// Lays a glyph's rows of `stride` pixels over the mask, as far as they fall within it.
    fn cover(&mut self, [left, top]: [i32; 2], coverage: &[u8], stride: usize) {
        let [width, height] = self.size();
        for (y, row) in (top..).zip(coverage.chunks(stride.max(1))) {
            for (x, &coverage) in (left..).zip(row) {
                if (0..width as i32).contains(&x) && (0..height as i32).contains(&y) {
                    let level = &mut self.levels[y as usize * width + x as usize];
                    *level =
                        (*level).max(((u32::from(coverage) * u32::from(SOLID) + 127) / 255) as u8);
                }
            }
        }
    }
}
