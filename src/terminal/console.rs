//! Between the terminal and the [`App`]: drawing a frame, and passing on what the user does.

use std::io;

use anyhow::Result;
use crossterm::event::{Event, KeyEvent, KeyEventKind};
use ratatui::layout::Size;

use super::Recorder;
use super::tty::TakenTerminal;
use crate::lesson::App;
use crate::look::Look;
use crate::redaction::Redaction;
use crate::text::printable;
use crate::ui::{Action, Hint, Places};

pub(super) struct Console<'a> {
    pub app: App,
    pub recorder: &'a mut Recorder,
    look: Look,
    /// Where things lie in the frame in view.
    places: Places,
    size: Size,
    /// What the recorder did. It is for the user alone, so no recording shows it.
    notice: Option<Result<String, String>>,
}

impl<'a> Console<'a> {
    pub fn new(app: App, recorder: &'a mut Recorder, look: Look) -> Self {
        Self { app, recorder, look, places: Places::default(), size: Size::ZERO, notice: None }
    }

    pub fn draw(&mut self, terminal: &mut TakenTerminal) -> io::Result<()> {
        if self.recorder.take_frame(&self.app) {
            let stopped = self.recorder.stop();
            self.notify(stopped);
        }
        let mut overlay = self.app.overlay(Redaction::Off);
        overlay.notice = self.notice.clone().or(overlay.notice);
        if self.recorder.is_recording() {
            overlay
                .hints
                .insert(0, Hint { label: "● R", ..Hint::of(Action::Record, "stop recording") });
        }
        terminal.draw(|buffer| {
            (self.places, self.size) =
                (self.app.ui.render(buffer, &overlay), buffer.area.as_size());
            self.look.apply(buffer);
        })
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Press => self.press(key),
            Event::Mouse(mouse) => {
                if let Some(key) = self.app.mouse(mouse, &self.places) {
                    self.press(key.into());
                }
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let told = match self.app.ui.action(key).filter(|_| !self.app.ui.is_typing()) {
            Some(Action::Record) if self.recorder.is_recording() => self.recorder.stop(),
            Some(Action::Record) => self.recorder.start(self.size).map(|()| None),
            Some(Action::Screenshot) => self.recorder.screenshot(&self.app, self.size).map(Some),
            _ => return self.app.press(key),
        };
        self.notify(told);
    }

    fn notify(&mut self, told: Result<Option<String>>) {
        // The cause comes first, since a long path may fill the line.
        let cause = |error: anyhow::Error| printable(&format!("Not saved: {}", error.root_cause()));
        self.notice = told.map_err(cause).transpose();
    }
}
