//! The bottom line: the keys worth pressing or, for a presenter, those just pressed.

use std::collections::VecDeque;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::prelude::{Line, Rect, Span, Widget};

use super::overlay::Overlay;
use crate::text::{printable, shortened};
use crate::ui::widgets::{Canvas, Target, theme};
use crate::ui::{Action, Hint, ScreenId, keys};

const KEYS_SHOWN: usize = 6;

/// The latest keys, each with how often in a row it was pressed.
#[derive(Default)]
pub(super) struct Pressed {
    keys: VecDeque<(KeyCode, usize)>,
    /// What the last key does.
    meaning: &'static str,
}

impl Pressed {
    pub fn add(&mut self, key: KeyEvent, meaning: &'static str) {
        self.meaning = meaning;
        match self.keys.back_mut() {
            Some((last, times)) if *last == key.code => *times += 1,
            _ => self.keys.push_back((key.code, 1)),
        }
        if self.keys.len() > KEYS_SHOWN {
            self.keys.pop_front();
        }
    }

    /// Draws the keys at the right of `area`, and returns the columns that they took.
    fn render(&self, area: Rect, canvas: &mut Canvas) -> u16 {
        let cap = |(position, &(code, times)): (usize, &(KeyCode, usize))| {
            let times = if times > 1 { format!("×{times}") } else { String::new() };
            let style = if position + 1 == self.keys.len() { theme::NOW } else { theme::FAINT };
            let cap = format!(" {} ", printable(&keys::name(code)));
            [" ".into(), Span::styled(cap, style.patch(theme::SELECTED)), times.into()]
        };
        let mut line = Line::from_iter(self.keys.iter().enumerate().flat_map(cap));
        if !self.meaning.is_empty() {
            line.push_span(format!(" {}", self.meaning));
        }
        let width = line.width() as u16;
        line.right_aligned().render(area, canvas);
        width
    }
}

pub(super) fn render(
    screen: ScreenId,
    overlay: &Overlay,
    pressed: Option<&Pressed>,
    mut area: Rect,
    canvas: &mut Canvas,
) {
    if let Some(notice) = &overlay.notice {
        let (words, style) =
            notice.as_ref().map_or_else(|why| (why, theme::BAD), |it| (it, theme::NOW));
        return Line::styled(shortened(words, area.width.into()), style).render(area, canvas);
    }
    let mut shown = overlay.hints.clone();
    if let Some(pressed) = pressed {
        area.width = area.width.saturating_sub(pressed.render(area, canvas));
        if pressed.keys.is_empty() && !overlay.takes_keys {
            shown.push(Hint::of(Action::Present, "all panels"));
        }
    }
    if !overlay.takes_keys && pressed.is_none_or(|pressed| pressed.keys.is_empty()) {
        shown.extend(keys::hints(screen));
    }
    let spans = |hint: &Hint| {
        Line::from_iter([
            Span::styled(hint.label, theme::KEY),
            format!(" {}  ", hint.meaning).into(),
        ])
    };
    // The last two hints, for help and quitting, are the last to be left out.
    while shown.iter().map(|hint| spans(hint).width()).sum::<usize>() > usize::from(area.width) + 2
    {
        let spare = shown.len().checked_sub(3).filter(|_| !overlay.takes_keys);
        shown.remove(spare.unwrap_or(shown.len() - 1));
    }
    let mut x = 0;
    for hint in &shown {
        let line = spans(hint);
        let width = line.width() - 2;
        canvas.set_line(area.x + x as u16, area.y, &line, width as u16);
        if let Some(key) = hint.key {
            canvas.target_within(area, [x, 0, width], Target::Key(key));
        }
        x += width + 2;
    }
}
