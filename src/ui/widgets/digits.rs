//! Figures in large digits, for the back of a hall.

use ratatui::prelude::{Constraint, Layout, Line, Rect, Style};

use super::{Canvas, draw, theme};

/// The pixels of a digit: five rows of three, top left first, from the highest of 15 bits.
const DIGITS: [u16; 10] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];
const POINT: u16 = 0o00004;
const MINUS: u16 = 0o00700;
const PIXEL_ROWS: usize = 5;

/// A figure that a presenter's audience should be able to read.
pub struct Headline {
    /// Digits, with a point or a sign. `None` is shown as `n/a`.
    pub number: Option<String>,
    pub label: String,
    pub style: Style,
}

impl Headline {
    pub fn new(number: Option<impl ToString>, label: impl Into<String>, style: Style) -> Self {
        Self { number: number.map(|number| number.to_string()), label: label.into(), style }
    }
}

/// The rows that headlines take above a screen of `rows`. A pixel is `scale` half rows high.
pub fn headline_rows(rows: u16) -> u16 {
    (PIXEL_ROWS as u16 * (rows / 15).clamp(1, 3)).div_ceil(2)
}

/// The columns of pixels of `number`, each with its top pixel in the highest of five bits.
fn columns(number: &str) -> Vec<u8> {
    let of = |character: char| {
        let (pixels, width) = match character.to_digit(10) {
            Some(digit) => (DIGITS[digit as usize], 3),
            None if character == '.' => (POINT, 1),
            None => (MINUS, 3),
        };
        let pixel = move |x: usize, y: usize| (pixels >> (14 - 3 * y - x) & 1) as u8;
        let column = move |x| (0..PIXEL_ROWS).fold(0, |bits, y| bits << 1 | pixel(x, y));
        (0..width).map(column).chain([0])
    };
    number.chars().flat_map(of).collect()
}

pub fn render_headlines(headlines: &[Headline], area: Rect, canvas: &mut Canvas) {
    const LABEL_WIDTH: usize = 9;
    let places = Layout::horizontal(vec![Constraint::Fill(1); headlines.len()]).split(area);
    for (Headline { number, label, style }, &place) in headlines.iter().zip(places.iter()) {
        let (columns, room) = (columns(number.as_deref().unwrap_or("")), usize::from(place.width));
        let widest = room.saturating_sub(LABEL_WIDTH + 1) / columns.len().max(1);
        let scale = (2 * usize::from(place.height) / PIXEL_ROWS).min(widest);
        let row = |row: usize| {
            let is_set = |bits: u8, half: usize| {
                let y = (2 * row + half) / scale;
                y < PIXEL_ROWS && bits >> (PIXEL_ROWS - 1 - y) & 1 == 1
            };
            let cell = |&bits: &u8| {
                let halves = usize::from(is_set(bits, 0)) + 2 * usize::from(is_set(bits, 1));
                [" ", "▀", "▄", "█"][halves].repeat(scale)
            };
            Line::styled(String::from_iter(columns.iter().map(cell)), *style)
        };
        let width = columns.len() * scale;
        // A number that cannot be large stands before its label.
        let label = match number {
            Some(_) if width > 0 => label.clone(),
            _ => format!("{} {label}", number.as_deref().unwrap_or("n/a")),
        };
        draw((0..place.height.into()).filter(|_| width > 0).map(row), place, canvas);
        let lines = textwrap::wrap(&label, (room - width).saturating_sub(2).max(1));
        let beside = Rect { x: place.x + width as u16, width: (room - width) as u16, ..place };
        draw(lines.into_iter().map(|line| Line::styled(line, theme::STRONG)), beside, canvas);
    }
}
