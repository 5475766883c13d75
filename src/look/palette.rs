//! The themes' colours.

use ratatui::buffer::Cell;
use ratatui::style::{Color, Modifier};

pub type Rgb = [u8; 3];

/// A colour role, named after the colour that the screens draw it in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColourRole {
    Background,
    Plain,
    Faint,
    Cyan,
    Yellow,
    Green,
    Red,
    Magenta,
}

impl ColourRole {
    pub const ALL: [Self; 8] = {
        use ColourRole::*;
        [Background, Plain, Faint, Cyan, Yellow, Green, Red, Magenta]
    };

    pub fn of(cell: &Cell) -> Self {
        match cell.fg {
            Color::DarkGray => Self::Faint,
            Color::Cyan => Self::Cyan,
            Color::Yellow => Self::Yellow,
            Color::Green => Self::Green,
            Color::Red => Self::Red,
            Color::Magenta => Self::Magenta,
            _ if cell.modifier.contains(Modifier::DIM) => Self::Faint,
            _ => Self::Plain,
        }
    }
}

/// A theme's colours, in the order of [`ColourRole::ALL`].
pub struct Palette([u32; 8]);

static DARK: Palette =
    Palette([0x14171c, 0xd9dde3, 0x7d8693, 0x56c8dc, 0xf2c94c, 0x6fcf7f, 0xff7268, 0xd58cf5]);
static LIGHT: Palette =
    Palette([0xffffff, 0x1d232b, 0x6f7782, 0x00708f, 0xa35a00, 0x1a7f37, 0xcc2230, 0x8e3fd0]);
/// Both colour-blind palettes vary lightness and blue to yellow, which red-green blindness spares.
static DARK_COLOUR_BLIND: Palette =
    Palette([0x14171c, 0xd9dde3, 0x7d8693, 0x9ad8ff, 0xf0e442, 0x2fd0a5, 0xef6a1a, 0xa67cff]);
static LIGHT_COLOUR_BLIND: Palette =
    Palette([0xffffff, 0x1d232b, 0x6f7782, 0x0a68e0, 0x5c4400, 0x00806b, 0xcc4a00, 0x6a1b8a]);

/// The levels of each channel in xterm's cube of 216 colours, which starts at 16.
const CUBE: [u8; 6] = [0, 95, 135, 175, 215, 255];

impl Palette {
    pub fn of(is_light: bool, is_colour_blind: bool) -> &'static Self {
        match (is_light, is_colour_blind) {
            (false, false) => &DARK,
            (true, false) => &LIGHT,
            (false, true) => &DARK_COLOUR_BLIND,
            (true, true) => &LIGHT_COLOUR_BLIND,
        }
    }

    pub fn rgb(&self, ink: ColourRole) -> Rgb {
        let [_, rgb @ ..] = self.0[ink as usize].to_be_bytes();
        rgb
    }

    /// The xterm colour nearest to `ink`, among those that a terminal's palette does not change.
    pub(super) fn indexed(&self, ink: ColourRole) -> u8 {
        let distance = |&index: &u8| -> u32 {
            let candidate = match index {
                232.. => [8 + 10 * (index - 232); 3],
                _ => [36, 6, 1].map(|place| CUBE[usize::from((index - 16) / place % 6)]),
            };
            let pairs = candidate.into_iter().zip(self.rgb(ink));
            pairs.map(|(one, other)| u32::from(one.abs_diff(other)).pow(2)).sum()
        };
        (16..=u8::MAX).min_by_key(distance).unwrap_or_default()
    }
}
