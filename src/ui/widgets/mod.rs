//! The parts that several screens are built from.

mod canvas;
pub mod changes;
mod live_playback;
mod panel;
mod playback;
mod prompt;
pub mod theme;

pub use canvas::{BASE_BODY_ROWS, Canvas, Density, MIN_HEIGHT, MIN_WIDTH, Places, SeekBar, Target};
pub use live_playback::LivePlayback;
pub use panel::{draw, draw_wrapped, subheading, window};
pub use playback::{Playback, neighbour, wrapped};
pub use prompt::{Prompt, Typed};
