//! asciicast, version 2: what a terminal would be sent, a line of JSON for each frame.

use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use serde_json::json;

use super::{Encoder, Output, Style};
use crate::look::{ColourRole, Look};

/// Hides the cursor, and clears the screen.
const OPENING: &str = "\x1b[?25l\x1b[2J";
/// Shows the cursor.
const CLOSING: &str = "\x1b[?25h";

pub struct Cast {
    output: Output,
    look: Look,
    shown: Option<Buffer>,
    end: Duration,
}

impl Cast {
    pub fn new(mut output: Output, style: &Style) -> io::Result<Self> {
        let (look, size) = (style.look, style.geometry.size);
        // Otherwise NO_COLOR in the environment would change the file.
        crossterm::style::force_color_output(true);
        let colour = |ink| format!("#{}", hex::encode(look.palette().rgb(ink)));
        use ColourRole::{Background, Cyan, Green, Magenta, Plain, Red, Yellow};
        let palette =
            [Background, Red, Green, Yellow, Cyan, Magenta, Cyan, Plain].map(colour).join(":");
        let theme = json!({"fg": colour(Plain), "bg": colour(Background), "palette": palette});
        let header = json!({
            "version": 2,
            "width": size.width,
            "height": size.height,
            "env": {"TERM": "xterm-256color"},
            "theme": theme,
        });
        writeln!(output, "{header}")?;
        Ok(Self { output, look, shown: None, end: Duration::ZERO })
    }

    fn event(&mut self, at: Duration, text: &str) -> io::Result<()> {
        writeln!(self.output, "[{:.3}, \"o\", {}]", at.as_secs_f64(), json!(text))
    }
}

impl Encoder for Cast {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        let mut frame = frame.clone();
        self.look.colour(&mut frame);
        let mut sent = Vec::from(if self.shown.is_none() { OPENING } else { "" });
        let before = self.shown.take().unwrap_or_else(|| Buffer::empty(frame.area));
        CrosstermBackend::new(&mut sent).draw(before.diff(&frame).into_iter())?;
        (self.shown, self.end) = (Some(frame), shown.end);
        self.event(shown.start, &String::from_utf8_lossy(&sent))
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        // A player stops at the last event, so this one holds the last frame until its end. It
        // draws the last cell again, which sends the shell's prompt to a new line.
        let mut sent = Vec::new();
        let corner = self.shown.iter().flat_map(|frame| {
            frame.area.positions().last().map(|corner| (corner.x, corner.y, &frame[corner]))
        });
        CrosstermBackend::new(&mut sent).draw(corner)?;
        self.event(self.end, &(String::from_utf8_lossy(&sent) + CLOSING))?;
        self.output.flush()
    }
}
