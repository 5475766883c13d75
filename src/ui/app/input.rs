//! Taking a key or a click to whatever it is meant for: the help, a prompt, or the screen in view.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use super::Ui;
use super::help::HelpPage;
use crate::ui::widgets::Target;
use crate::ui::{Action, keys};

impl Ui {
    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let (action, meaning) = keys::action(self.in_view, key).unzip();
        self.show_key(key, meaning.filter(|_| !self.is_typing()).unwrap_or_default());
        if keys::is_interrupt(key) {
            self.has_quit = true;
        } else if self.opening.is_some() {
            self.has_quit = action == Some(Action::Quit);
            if let Some(opening) = self.opening.take_if(|_| key.code == KeyCode::Esc) {
                opening.cancel();
            }
        } else if let Some(HelpPage::Glossary(page)) = self.help {
            self.help = HelpPage::turned(page, key.code);
            self.has_quit = action == Some(Action::Quit);
        } else if self.help.is_some() && action == Some(Action::Glossary) {
            self.update(Action::Glossary);
        } else if self.help.is_some() {
            // An introduction of several paragraphs is too long to share a page with the keys.
            let turns = action == Some(Action::Help) && self.screen().introduction().contains('\n');
            self.help =
                (turns && self.help == Some(HelpPage::Keys)).then_some(HelpPage::Introduction);
            self.has_quit = action == Some(Action::Quit);
        } else if self.takes_as_text(key) {
            let request = self.screen_mut().type_key(key);
            self.grant(request);
        } else if let Some(action) = action {
            self.update(action);
        }
    }

    pub fn present(&mut self, is_wanted: bool) {
        self.pressed = is_wanted.then(|| self.pressed.take().unwrap_or_default());
    }

    /// Tells a presenter's audience of a key.
    pub fn show_key(&mut self, key: KeyEvent, meaning: &'static str) {
        if let Some(pressed) = &mut self.pressed {
            pressed.add(key, meaning);
        }
    }

    /// Whether letters are text now, and not commands.
    pub fn is_typing(&self) -> bool {
        self.screen().is_typing()
    }

    /// Whether this key would be typed into a prompt or a search.
    pub fn takes_as_text(&self, key: KeyEvent) -> bool {
        self.help.is_none() && self.screen().takes_as_text(key, self.action(key).is_some())
    }

    /// What the key stands for on the screen in view.
    pub fn action(&self, key: KeyEvent) -> Option<Action> {
        Some(keys::action(self.in_view, key)?.0)
    }

    /// Whether the key means anything on the screen in view.
    pub fn takes(&self, key: KeyEvent) -> bool {
        self.takes_as_text(key) || self.help.is_some() || self.own_action(key).is_some()
    }

    /// As [`Self::action`], less those that save files, which the terminal's owner carries out.
    fn own_action(&self, key: KeyEvent) -> Option<Action> {
        self.action(key).filter(|action| !matches!(action, Action::Record | Action::Screenshot))
    }

    pub fn lets_a_lesson_press(&self, key: KeyEvent) -> bool {
        let action =
            self.own_action(key).filter(|_| self.help.is_none() && !self.takes_as_text(key));
        action.is_none_or(|action| action.is_open_to_lessons(self.in_view))
    }

    fn update(&mut self, action: Action) {
        match action {
            Action::Quit => self.has_quit = true,
            Action::Help => self.help = Some(HelpPage::Keys),
            Action::Glossary => self.help = Some(HelpPage::Glossary(0)),
            Action::Present => self.present(self.pressed.is_none()),
            Action::Show(id) => self.show(id),
            Action::ShowTab(tab) => self.show_tab(tab),
            Action::Fetch => self.fetch_again(),
            Action::Record | Action::Screenshot => {}
            _ => {
                let request = self.screen_mut().update(action);
                self.grant(request);
            }
        }
    }

    /// Closes the help, and returns whether the screen in view is to get the mouse event.
    fn takes_mouse(&mut self) -> bool {
        self.notice = None;
        self.help.take().is_none() && self.opening.is_none() && self.screen().takes_mouse()
    }

    /// Takes a click or a drag at `column`, on a target and its area, or on nothing.
    pub fn point(&mut self, target: Option<(Rect, Target)>, column: u16) {
        let (true, Some((area, target))) = (self.takes_mouse(), target) else { return };
        if target == Target::Timeline {
            let span = usize::from(area.width.max(2) - 1);
            let offset = usize::from(column.saturating_sub(area.x)).min(span);
            let last = self.position().map_or(0, |(_, last)| last);
            return self.seek((last * offset).div_ceil(span));
        }
        let request = self.screen_mut().click(target);
        self.grant(request);
    }

    /// Takes a turn of the mouse wheel. `by` is 1 for a downward turn.
    pub fn scroll(&mut self, by: isize) {
        if self.takes_mouse() {
            self.update(self.screen().scroll_action(by));
        }
    }
}
