//! The options for colours and glyphs, and what the terminal says when they are not given.

use std::env;
use std::time::Duration;

use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::choices;
use crate::look::{Depth, Look};
use crate::machine::signals;

/// The longest wait for the terminal to tell its background. Only a slow link needs so long.
const QUERY_TIMEOUT: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Theme {
    /// Dark or light, to suit the terminal's background; dark in a recording
    Auto,
    Dark,
    Light,
    /// As auto, in colours that people with red-green blindness can tell apart
    #[value(aliases = ["color-blind", "colourblind", "colorblind"])]
    ColourBlind,
    #[value(alias = "color-blind-dark")]
    ColourBlindDark,
    #[value(alias = "color-blind-light")]
    ColourBlindLight,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Looks")]
pub struct LookOptions {
    /// The colours to draw in. A dark or a light theme also paints the background [default: auto]
    #[arg(long, value_parser = choices::of::<Theme>())]
    theme: Option<Theme>,
    /// How many colours to use [default: as NO_COLOR, COLORTERM and TERM say; full in a recording]
    #[arg(long, aliases = ["colors", "color", "colour"], value_name = "DEPTH")]
    #[arg(value_parser = choices::of::<Depth>())]
    colours: Option<Depth>,
    /// Draw with ASCII characters only [default: where the locale is not UTF-8]
    #[arg(long)]
    ascii: bool,
    /// Show the main figures in large digits, and the keys that are pressed. The F key switches this
    #[arg(long, alias = "present")]
    pub presenter: bool,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    pub no_mouse: bool,
}

impl LookOptions {
    /// Takes from `other` what is not set here, but for presenter mode. A terminal or a recording
    /// has one look from start to end.
    pub fn inherit(&mut self, other: &Self) {
        (self.theme, self.colours) = (self.theme.or(other.theme), self.colours.or(other.colours));
        (self.ascii, self.no_mouse) = (self.ascii || other.ascii, self.no_mouse || other.no_mouse);
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        self.theme.zip(other.theme).is_some_and(|(own, its)| own != its)
            || self.colours.zip(other.colours).is_some_and(|(own, its)| own != its)
    }

    fn theme(&self) -> Theme {
        self.theme.unwrap_or(Theme::Auto)
    }

    /// The look of a recording, which ignores the environment so as to be the same anywhere.
    pub fn for_recording(&self) -> Look {
        use Theme::*;
        Look {
            is_light: matches!(self.theme(), Light | ColourBlindLight),
            is_colour_blind: matches!(
                self.theme(),
                ColourBlind | ColourBlindDark | ColourBlindLight
            ),
            paints_background: true,
            depth: self.colours.unwrap_or(Depth::Full),
            is_ascii: self.ascii,
        }
    }

    /// The look for this terminal. Call it before reading any input, since it may ask the terminal.
    pub fn for_terminal(&self) -> Look {
        let depth = self.colours.unwrap_or_else(terminals_depth);
        let look =
            Look { depth, is_ascii: self.ascii || !is_utf8_locale(), ..self.for_recording() };
        if !matches!(self.theme(), Theme::Auto | Theme::ColourBlind) || depth == Depth::None {
            return look;
        }
        let is_light = has_light_background();
        Look {
            is_light: is_light.unwrap_or(false),
            paints_background: false,
            // Only the terminal's own palette is sure to suit a background that is not known.
            depth: if is_light.is_some() { depth } else { self.colours.unwrap_or(Depth::Named) },
            ..look
        }
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().to_lowercase()).filter(|it| !it.is_empty())
}

fn terminals_depth() -> Depth {
    let term = variable("TERM").unwrap_or_default();
    match variable("COLORTERM").as_deref() {
        _ if variable("NO_COLOR").is_some() || term == "dumb" => Depth::None,
        Some("truecolor" | "24bit") => Depth::Full,
        _ if term.ends_with("direct") => Depth::Full,
        _ if term.contains("256") => Depth::Indexed,
        _ => Depth::Named,
    }
}

/// Containers and ssh often pass no locale, or `C`, to a terminal that shows UTF-8 well.
fn is_utf8_locale() -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    locale.split_once('.').is_none_or(|(_, charset)| charset.replace('-', "").starts_with("utf8"))
}

fn has_light_background() -> Option<bool> {
    let _kept = signals::restore_modes_on_signal(std::io::stdout());
    let mut options = QueryOptions::default();
    options.timeout = QUERY_TIMEOUT;
    let told = terminal_colorsaurus::theme_mode(options).ok().map(|mode| mode == ThemeMode::Light);
    // The last field of COLORFGBG is the background, as one of the 16 colours.
    let noted = || variable("COLORFGBG")?.rsplit(';').next()?.parse::<u8>().ok();
    told.or_else(|| noted().map(|colour| matches!(colour, 7 | 9..=15)))
}
