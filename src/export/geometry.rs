//! How many cells a picture has, and how many pixels each of them gets.

use ratatui::layout::Size;

use super::Unfit;
use super::shapes::{self, Part};
use crate::ui::{MIN_HEIGHT, MIN_WIDTH};

pub const MAX_SIZE: Size = Size::new(400, 150);
const DEFAULT_SIZE: Size = Size::new(100, 30);
const DEFAULT_FONT_SIZE: u16 = 15;
/// The width of the smallest letters that can be read, in pixels.
const SMALLEST_LETTER: usize = 5;

/// What the user has fixed of a picture's size. The rest follows from it.
#[derive(Clone, Copy, Default)]
pub struct Sizing {
    pub cells: Option<Size>,
    pub pixels: Option<[usize; 2]>,
    pub font_size: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The columns and rows.
    pub size: Size,
    /// The whole picture's width and height. The cells lie in its middle.
    pub pixels: [usize; 2],
    /// A cell's width and height in pixels.
    pub cell: [usize; 2],
    /// A letter's width in pixels. It is less than a cell's if the cells are stretched.
    pub letter: usize,
    /// The rows at the bottom that are only text, so that a legend's marks are not stretched.
    pub footnote_rows: u16,
}

/// The font's advance is three fifths of its size.
fn letter_of(font_size: u16) -> usize {
    (usize::from(font_size) * 3).div_ceil(5)
}

impl Sizing {
    /// The columns and rows for a whole screen.
    pub fn screen(self) -> Size {
        let (None, Some([width, height])) = (self.cells, self.pixels) else {
            return self.cells.unwrap_or(DEFAULT_SIZE);
        };
        let letter = self.font_size.map_or_else(|| letter_for([width, height]), letter_of);
        let count = |cells: usize, least: u16, most: u16| cells.clamp(least.into(), most.into());
        Size::new(
            count((width / letter).saturating_sub(2), MIN_WIDTH, MAX_SIZE.width) as u16,
            count((height / (2 * letter)).saturating_sub(1), MIN_HEIGHT, MAX_SIZE.height) as u16,
        )
    }

    /// Lays `size` cells out in the picture, stretching them to fill one of a fixed size.
    pub fn geometry(self, size: Size) -> Result<Geometry, Unfit> {
        let Some(pixels @ [width, height]) = self.pixels else {
            return Ok(Geometry::natural(size, self.font_size));
        };
        let [columns, rows] = [size.width, size.height].map(usize::from);
        let wanted = self.font_size.map(letter_of);
        let least = wanted.unwrap_or(SMALLEST_LETTER);
        // Cells have whole pixels. The margin goes if it would cost much of the picture.
        let share = |pixels: usize, cells: usize, least: usize| match pixels / (cells + 1) {
            cell if cell >= least && 100 * cell * (cells + 1) >= 95 * pixels => cell,
            _ => pixels / cells,
        };
        let room = [share(width, columns, least), share(height, rows, 2 * least)];
        // Letters are half as wide as their rows are high, or a little more.
        let largest = room[0].min(room[1] * 53 / 100);
        if largest < least {
            let remedy = match (self.font_size, self.cells) {
                (Some(_), _) => ", or lower --font-size",
                (None, Some(_)) => ", or lower --size",
                (None, None) => "",
            };
            return Err(Unfit(format!(
                "{width}×{height} pixels are too few for {columns} columns and {rows} rows of \
                 letters; use --pixels {}x{} or more{remedy}",
                width.max(columns * least),
                height.max(rows * 2 * least),
            )));
        }
        // With more space than this between them, letters and rows no longer read as one text.
        let cell = [room[0].min(largest * 4 / 3), room[1].min(largest * 6)];
        Ok(Geometry { size, pixels, cell, letter: wanted.unwrap_or(largest), footnote_rows: 0 })
    }
}

/// The letter's width that gives a picture about as many cells as the default one has.
fn letter_for([width, height]: [usize; 2]) -> usize {
    let in_letters = |size: Size| [size.width + 2, 2 * size.height + 2].map(usize::from);
    let usual = (width * height / in_letters(DEFAULT_SIZE).iter().product::<usize>()).isqrt();
    let [across, down] = in_letters(Size::new(MIN_WIDTH, MIN_HEIGHT));
    // A small picture has fewer cells before it has smaller letters.
    usual
        .max(letter_of(DEFAULT_FONT_SIZE))
        .min(width / across)
        .min(height / down)
        .max(SMALLEST_LETTER)
}

impl Geometry {
    /// Cells that are twice as high as wide, with a letter's width of margin on every side.
    pub fn natural(size: Size, font_size: Option<u16>) -> Self {
        let letter = letter_of(font_size.unwrap_or(DEFAULT_FONT_SIZE));
        let pixels = [size.width + 2, 2 * size.height + 2].map(|it| usize::from(it) * letter);
        Self { size, pixels, cell: [letter, 2 * letter], letter, footnote_rows: 0 }
    }

    /// The first cell's top left corner.
    pub fn origin(self) -> [usize; 2] {
        let cells = [self.size.width, self.size.height].map(usize::from);
        [0, 1].map(|side| (self.pixels[side] - cells[side] * self.cell[side]) / 2)
    }

    /// The baseline's distance from a cell's top. A line of text lies in the middle of its row.
    pub fn baseline(self) -> usize {
        const BELOW_MIDDLE: f32 = 0.52;
        (self.cell[1] as f32 / 2.0 + self.letter as f32 * BELOW_MIDDLE).round() as usize
    }

    /// How high the shapes in row `y` are, in pixels.
    pub fn shape_height(self, y: u16) -> usize {
        let is_footnote = y + self.footnote_rows >= self.size.height;
        if is_footnote { self.cell[1].min(2 * self.letter) } else { self.cell[1] }
    }

    /// The rectangles of a `glyph` that is drawn as a shape, `height` high in its cell's middle.
    pub fn shape(self, glyph: char, height: usize) -> Option<Vec<Part>> {
        let lowered = |part: Part| Part { y: part.y + (self.cell[1] - height) / 2, ..part };
        Some(shapes::parts(glyph, [self.cell[0], height])?.into_iter().map(lowered).collect())
    }

    /// A letter's distance from the left of the `columns` cells that it takes.
    pub fn indent(self, columns: usize) -> usize {
        (columns * self.cell[0] - self.letter) / 2
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn a_screen_fills_any_picture_in_which_it_can_be_read() {
        for (width, height) in iproduct!((400..4000).step_by(97), (240..4000).step_by(89)) {
            if width > 4 * height || height > 2 * width {
                continue;
            }
            let sizing = Sizing { pixels: Some([width, height]), ..Sizing::default() };
            let geometry = sizing.geometry(sizing.screen()).unwrap();
            let [left, top] = geometry.origin();
            assert!(20 * left <= width && 20 * top <= height, "{geometry:?}");
            assert!(geometry.letter >= SMALLEST_LETTER, "{geometry:?}");
        }
    }
}
