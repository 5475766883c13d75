//! Between the terminal and the stage: drawing a frame, and passing on what the user does.

use std::io;

use anyhow::Result;
use crossterm::event::{Event, KeyEvent, KeyEventKind};
use ratatui::layout::Size;

use super::Camera;
use super::tty::TakenTerminal;
use crate::lesson::Stage;
use crate::look::Look;
use crate::text::printable;
use crate::ui::{Action, Hint, Places};

pub(super) struct Console<'a> {
    pub stage: Stage,
    pub camera: &'a mut Camera,
    look: Look,
    /// Of the frame in view.
    places: Places,
    size: Size,
    /// What the camera did. It is for the user alone, so no recording shows it.
    notice: Option<Result<String, String>>,
}

impl<'a> Console<'a> {
    pub fn new(stage: Stage, camera: &'a mut Camera, look: Look) -> Self {
        Self { stage, camera, look, places: Places::default(), size: Size::ZERO, notice: None }
    }

    pub fn draw(&mut self, terminal: &mut TakenTerminal) -> io::Result<()> {
        if self.camera.take_frame(&self.stage) {
            let stopped = self.camera.stop();
            self.tell(stopped);
        }
        let mut overlay = self.stage.overlay();
        overlay.notice = self.notice.clone().or(overlay.notice);
        if self.camera.is_rolling() {
            overlay
                .hints
                .insert(0, Hint { label: "● R", ..Hint::of(Action::Record, "stop recording") });
        }
        terminal.draw(|buffer| {
            (self.places, self.size) =
                (self.stage.ui.render(buffer, &overlay), buffer.area.as_size());
            self.look.apply(buffer);
        })
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Press => self.press(key),
            Event::Mouse(mouse) => {
                if let Some(key) = self.stage.mouse(mouse, &self.places) {
                    self.press(key.into());
                }
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let told = match self.stage.ui.action(key).filter(|_| !self.stage.ui.is_typing()) {
            Some(Action::Record) if self.camera.is_rolling() => self.camera.stop(),
            Some(Action::Record) => self.camera.start(self.size).map(|()| None),
            Some(Action::Screenshot) => self.camera.screenshot(&self.stage, self.size).map(Some),
            _ => return self.stage.press(key),
        };
        self.tell(told);
    }

    fn tell(&mut self, told: Result<Option<String>>) {
        // The cause comes first, since a long path may fill the line.
        let cause = |error: anyhow::Error| printable(&format!("Not saved: {}", error.root_cause()));
        self.notice = told.map_err(cause).transpose();
    }
}
