//! Lines and blocks, drawn as rectangles: a font's glyphs would not join from cell to cell.

use ratatui::symbols::pixel::QUADRANTS;

/// The maximum intensity. 0 is the background.
pub const SOLID: u8 = 7;

/// A rectangle within a cell, in pixels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
    pub level: u8,
}

/// The rectangles that make up `glyph`, or `None` for a glyph that the font draws.
pub fn parts(glyph: char, [width, height]: [usize; 2]) -> Option<Vec<Part>> {
    let whole = Part { x: 0, y: 0, width, height, level: SOLID };
    let thin = (width / 8).max(1);
    let lines = |thickness: usize| {
        // The glyphs that have an arm in each direction.
        let [left, right, up, down] =
            ["─┐┘┤┴━┓┛", "─┌└┴━┏┗", "│└┘┤┴┃┗┛", "│┌┐┤┃┏┓"].map(|glyphs| glyphs.contains(glyph));
        let [x, y] = [(width - thickness) / 2, (height - thickness) / 2];
        let span = |before: bool, after: bool, middle: usize, length: usize| {
            let start = if before { 0 } else { middle };
            let end = if after { length } else { middle + thickness };
            (before || after).then_some((start, end - start))
        };
        let (across, down) = (span(left, right, x, width), span(up, down, y, height));
        let across = across.map(|(x, width)| Part { x, y, width, height: thickness, ..whole });
        let down = down.map(|(y, height)| Part { x, y, width: thickness, height, ..whole });
        across.into_iter().chain(down).collect()
    };
    let among = |glyphs: &str| glyphs.chars().position(|other| other == glyph);
    Some(match glyph {
        _ if "─│┌┐└┘┤┴".contains(glyph) => lines(thin),
        _ if "━┃┏┓┗┛".contains(glyph) => lines(3 * thin),
        _ if let Some(eighths) = among("▁▂▃▄▅▆▇█") => {
            let filled = (height * (eighths + 1) + 4) / 8;
            vec![Part { y: height - filled, height: filled, ..whole }]
        }
        _ if let Some(shade) = among("░▒▓") => {
            vec![Part { level: [2, 4, 6][shade], ..whole }]
        }
        // Braille stands for four thin bars, so each of its dots fills its half of the cell.
        '\u{2800}'..='\u{28ff}' => {
            const DOTS: [[usize; 2]; 8] =
                [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [1, 2], [0, 3], [1, 3]];
            let dot = |(_, [side, row]): (usize, [usize; 2])| {
                let (x, end) = (side * width / 2, (side + 1) * width / 2);
                Part {
                    x,
                    y: row * height / 4 + 1,
                    width: end - x,
                    height: (height / 8).max(1),
                    ..whole
                }
            };
            DOTS.into_iter()
                .enumerate()
                .filter(|(bit, _)| glyph as u32 >> bit & 1 == 1)
                .map(dot)
                .collect()
        }
        '▊' => vec![Part { width: width * 3 / 4, ..whole }],
        '▏' => vec![Part { width: thin, ..whole }],
        '┊' => {
            let dot = Part { x: (width - thin) / 2, width: thin, height: height / 6, ..whole };
            (0..3).map(|n| Part { y: n * height / 3, ..dot }).collect()
        }
        _ => {
            let bits =
                QUADRANTS.iter().position(|&other| other == glyph).filter(|&bits| bits > 0)?;
            let half = |side: usize, length: usize| {
                [(0, length / 2), (length / 2, length - length / 2)][side]
            };
            let quadrant = |bit: usize| {
                let ((x, width), (y, height)) = (half(bit % 2, width), half(bit / 2, height));
                Part { x, y, width, height, level: SOLID }
            };
            (0..4).filter(|bit| bits >> bit & 1 == 1).map(quadrant).collect()
        }
    })
}
