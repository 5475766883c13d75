//! A line of text that is being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::text::Span;
use tui_input::{Input, InputRequest};

use super::{theme, window};
use crate::text::printable;

const LONGEST: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typed {
    More,
    Entered,
    Cancelled,
}

#[derive(Default)]
pub struct Prompt(Input);

impl Prompt {
    pub fn with(text: String) -> Self {
        Self(Input::new(text))
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn take(&mut self, key: KeyEvent) -> Typed {
        let request = match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Enter, _) => return Typed::Entered,
            (KeyCode::Esc, _) => return Typed::Cancelled,
            (KeyCode::Char('u'), true) => InputRequest::DeleteLine,
            (KeyCode::Char(c), false) if self.text().len() < LONGEST => InputRequest::InsertChar(c),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => InputRequest::DeletePrevChar,
            (KeyCode::Delete, _) => InputRequest::DeleteNextChar,
            (KeyCode::Left, _) => InputRequest::GoToPrevChar,
            (KeyCode::Right, _) => InputRequest::GoToNextChar,
            (KeyCode::Home, _) => InputRequest::GoToStart,
            (KeyCode::End, _) => InputRequest::GoToEnd,
            _ => return Typed::More,
        };
        self.0.handle(request);
        Typed::More
    }

    /// The `width` characters around the cursor, and the cursor.
    pub fn span(&self, width: usize) -> Span<'static> {
        let mut chars = Vec::from_iter(self.text().chars());
        chars.insert(self.0.cursor(), '▏');
        let shown = String::from_iter(&chars[window(chars.len(), width, self.0.cursor())]);
        Span::styled(printable(&shown), theme::NOW)
    }
}
