//! The parts that several screens are built from.

mod canvas;
pub mod changes;
mod digits;
mod live_playback;
mod panel;
mod playback;
mod prompt;
mod rows;
pub mod theme;
pub mod values;

pub use canvas::{Canvas, Density, Framing, MIN_HEIGHT, MIN_WIDTH, Places, SeekBar, Target};
pub use digits::{Headline, headline_rows, render_headlines};
pub use live_playback::LivePlayback;
pub use panel::{Columns, draw, draw_wrapped, subheading, window};
pub use playback::{Playback, neighbour, wrapped};
pub use prompt::{Prompt, Typed};
pub use rows::RowBudget;
