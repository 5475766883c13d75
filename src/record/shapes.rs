//! Lines and blocks, drawn as rectangles: a font's own would not join from cell to cell.

use ratatui::symbols::pixel::QUADRANTS;

/// The steps from paper to full ink.
pub const SOLID: u8 = 7;

/// In pixels, within its cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
    pub level: u8,
}

/// `None` for a glyph that is left to the font.
pub fn parts(glyph: char, [width, height]: [usize; 2]) -> Option<Vec<Part>> {
    let whole = Part { x: 0, y: 0, width, height, level: SOLID };
    let thin = (width / 8).max(1);
    // Its arms, as left, right, up and down.
    let lines = |arms: [u8; 4], thickness: usize| {
        let [x, y] = [(width - thickness) / 2, (height - thickness) / 2];
        let span = |[before, after]: [u8; 2], middle: usize, length: usize| {
            let start = if before > 0 { 0 } else { middle };
            let end = if after > 0 { length } else { middle + thickness };
            (before + after > 0).then_some((start, end - start))
        };
        let across = span([arms[0], arms[1]], x, width);
        let down = span([arms[2], arms[3]], y, height);
        let across = across.map(|(x, width)| Part { x, y, width, height: thickness, ..whole });
        let down = down.map(|(y, height)| Part { x, y, width: thickness, height, ..whole });
        across.into_iter().chain(down).collect()
    };
    const ARMS: [[u8; 4]; 7] = [
        [1, 1, 0, 0],
        [0, 0, 1, 1],
        [0, 1, 0, 1],
        [1, 0, 0, 1],
        [0, 1, 1, 0],
        [1, 0, 1, 0],
        [1, 0, 1, 1],
    ];
    let among = |glyphs: &str| glyphs.chars().position(|other| other == glyph);
    Some(match glyph {
        _ if let Some(kind) = among("─│┌┐└┘┤") => lines(ARMS[kind], thin),
        _ if let Some(kind) = among("━┃┏┓┗┛") => lines(ARMS[kind], 3 * thin),
        _ if let Some(eighths) = among("▁▂▃▄▅▆▇█") => {
            let filled = (height * (eighths + 1) + 4) / 8;
            vec![Part { y: height - filled, height: filled, ..whole }]
        }
        _ if let Some(shade) = among("░▒▓") => {
            vec![Part { level: [2, 4, 6][shade], ..whole }]
        }
        '▏' => vec![Part { width: thin, ..whole }],
        '┊' => {
            let dot = |n| Part {
                x: (width - thin) / 2,
                y: n * height / 3,
                width: thin,
                height: height / 6,
                ..whole
            };
            (0..3).map(dot).collect()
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
