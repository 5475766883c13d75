//! How a drawn screen is coloured and lettered for one terminal, or for one recording.
//!
//! The screens draw with the named colours, each of which stands for a role. A [`Look`] then
//! goes over the finished cells, so no screen knows about themes.

mod ascii;
mod palette;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier};

pub use self::palette::{ColourRole, Palette};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Depth {
    /// 24-bit colour
    #[value(alias = "truecolor", alias = "truecolour", alias = "24bit", alias = "always")]
    Full,
    #[value(name = "256")]
    Indexed,
    /// The terminal's own palette
    #[value(name = "16")]
    Named,
    /// Bold, faint and reversed text only, as with NO_COLOR
    #[value(alias = "never", alias = "off", alias = "0")]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Look {
    pub is_light: bool,
    pub is_colour_blind: bool,
    /// Whether to set the background and text colours. If not, the terminal's own stay.
    pub paints_background: bool,
    pub depth: Depth,
    pub is_ascii: bool,
}

impl Look {
    pub fn palette(self) -> &'static Palette {
        Palette::of(self.is_light, self.is_colour_blind)
    }

    /// Prepares `buffer` for a terminal: simplifies it, then colours it.
    pub fn apply(self, buffer: &mut Buffer) {
        self.simplify(buffer);
        self.colour(buffer);
    }

    /// Replaces each cell's role by its colour.
    pub fn colour(self, buffer: &mut Buffer) {
        if self.depth == Depth::None {
            return;
        }
        let colours = ColourRole::ALL.map(|ink| self.colour_of(ink));
        for cell in &mut buffer.content {
            (cell.fg, cell.bg) =
                (colours[ColourRole::of(cell) as usize], colours[ColourRole::Background as usize]);
        }
    }

    /// Removes the glyphs and colours that this look lacks, and leaves other colours as roles.
    pub fn simplify(self, buffer: &mut Buffer) {
        for cell in &mut buffer.content {
            if self.is_ascii && !cell.symbol().is_ascii() {
                cell.set_char(ascii::fallback(cell.symbol()));
            }
            if self.depth == Depth::None {
                cell.modifier.set(Modifier::DIM, ColourRole::of(cell) == ColourRole::Faint);
                cell.fg = Color::Reset;
            }
        }
    }

    fn colour_of(self, ink: ColourRole) -> Color {
        let [red, green, blue] = self.palette().rgb(ink);
        match self.depth {
            _ if matches!(ink, ColourRole::Background | ColourRole::Plain)
                && !self.paints_background =>
            {
                Color::Reset
            }
            Depth::Full => Color::Rgb(red, green, blue),
            Depth::Indexed => Color::Indexed(self.palette().indexed(ink)),
            Depth::Named | Depth::None => self.named(ink),
        }
    }

    fn named(self, ink: ColourRole) -> Color {
        match (ink, self.is_light, self.is_colour_blind) {
            (ColourRole::Background, true, _) => Color::White,
            (ColourRole::Background, false, _)
            | (ColourRole::Plain | ColourRole::Yellow, true, true) => Color::Black,
            (ColourRole::Plain, true, _) => Color::Black,
            (ColourRole::Plain, false, _) => Color::Gray,
            (ColourRole::Faint, ..) => Color::DarkGray,
            (ColourRole::Cyan, ..) => Color::Cyan,
            // Few palettes have a yellow that can be read on white.
            (ColourRole::Yellow, true, false) | (ColourRole::Green, true, true) => Color::Blue,
            (ColourRole::Yellow, false, _) => Color::Yellow,
            (ColourRole::Green, false, true) => Color::LightBlue,
            (ColourRole::Green, _, false) => Color::Green,
            (ColourRole::Red, ..) => Color::Red,
            (ColourRole::Magenta, ..) => Color::Magenta,
        }
    }
}
