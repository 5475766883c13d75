//! Which parts of the screen a recording shows.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};

use super::cutout::Cutout;
use crate::lesson::App;
use crate::redaction::Redaction;

pub enum View {
    Whole(Size),
    Bare(Size),
    Browser(Size),
    Panel(Cutout),
}

impl View {
    pub fn size(&self) -> Size {
        match self {
            Self::Whole(size) | Self::Bare(size) | Self::Browser(size) => *size,
            Self::Panel(cutout) => cutout.size(),
        }
    }

    /// `None` if the view is of a panel that the screen does not have now.
    pub fn frame(&self, app: &App, redaction: Redaction) -> Option<Buffer> {
        let overlay = app.overlay(redaction);
        let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, self.size())));
        match self {
            Self::Whole(_) => app.ui.render_for_recording(&mut buffer, &overlay),
            Self::Bare(_) => app.ui.render_bare(&mut buffer, &overlay),
            Self::Browser(_) => app.ui.render_for_browser(&mut buffer, &overlay),
            Self::Panel(cutout) => return cutout.frame(&app.ui, &overlay),
        };
        Some(buffer)
    }
}

/// Draws the whole screen as an audience may see it.
pub fn frame_of(app: &App, size: Size, redaction: Redaction) -> Buffer {
    View::Whole(size).frame(app, redaction).unwrap_or_default()
}
