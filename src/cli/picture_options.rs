//! The options of `record` that shape its picture: its size, its parts, its moment and its fonts.

use std::path::PathBuf;

use ratatui::layout::Size;

use super::{choices, values};
use crate::export::{Moment, Sizing};
use crate::ui::Panel;

#[derive(clap::Args)]
#[command(next_help_heading = "The picture")]
pub struct PictureOptions {
    /// Make the picture exactly this size, such as 1920x1080. The columns, rows and font follow
    /// from it, unless they are given too
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = values::pixels)]
    pixels: Option<[usize; 2]>,
    /// Draw this many columns and rows [default: 100x30, or what suits --pixels]
    #[arg(long, value_name = "COLSxROWS", value_parser = values::screen_size)]
    size: Option<Size>,
    /// Draw letters of this size, in pixels [default: 15, or what suits --pixels]
    #[arg(long, value_name = "N", value_parser = values::number::<u16>(8..=48))]
    font_size: Option<u16>,
    /// Show only this panel, with the label that says where its figures come from
    #[arg(long, value_name = "NAME", value_parser = choices::panel())]
    pub panel: Option<Panel>,
    /// Leave out the tabs, the key hints, the sentence and the status line. A lesson's captions and
    /// a figure's label stay
    #[arg(long)]
    pub bare: bool,
    /// Take a .png or a .txt at this moment: a share such as 40%, or a time such as 3s. A share is of
    /// a screen's run, or of a lesson's recording [default: the end]
    #[arg(long, value_name = "MOMENT", value_parser = values::moment)]
    pub at: Option<Moment>,
    /// Take the characters that the built-in font lacks from this .ttf, .otf or .ttc file. Repeat
    /// it to try several fonts in turn
    #[arg(long, value_name = "FILE")]
    pub font: Vec<PathBuf>,
}

impl PictureOptions {
    pub fn sizing(&self) -> Sizing {
        Sizing { cells: self.size, pixels: self.pixels, font_size: self.font_size }
    }
}
