//! Taking a key to whatever it is meant for: the help, a prompt, or the screen in view.

use crossterm::event::{KeyCode, KeyEvent};

use super::help::HelpPage;
use super::item::ItemScreen;
use super::keys::{self, Action};
use super::page::PageScreen;
use super::{Mode, ScanKind, Screen, Ui};

impl Ui {
    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let (action, meaning) = keys::action(self.mode(), key).unzip();
        self.show_key(key, meaning.filter(|_| !self.is_typing()).unwrap_or_default());
        if keys::is_interrupt(key) {
            self.has_quit = true;
        } else if self.opening.is_some() {
            self.has_quit = action == Some(Action::Quit);
            if let Some(opening) = self.opening.take_if(|_| key.code == KeyCode::Esc) {
                opening.cancel();
            }
        } else if self.help.is_some() {
            // Only this screen's help is too long for one page.
            let turns = action == Some(Action::Help) && self.mode() == Mode::Bitmap;
            self.help =
                (turns && self.help == Some(HelpPage::Keys)).then_some(HelpPage::Introduction);
            self.has_quit = action == Some(Action::Quit);
        } else if !self.type_key(key, action.is_some())
            && let Some(action) = action
        {
            self.update(action);
        }
    }

    pub fn is_presenting(&self) -> bool {
        self.pressed.is_some()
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
        self.page.is_prompting()
            || self.item.as_ref().is_some_and(|item| item.editor.is_some())
            || self.shows_list
    }

    /// Whether the key means anything on the screen in view.
    pub fn takes(&self, key: KeyEvent) -> bool {
        self.is_typing() || self.help.is_some() || keys::action(self.mode(), key).is_some()
    }

    pub fn lets_a_lesson_press(&self, key: KeyEvent) -> bool {
        let mode = self.mode();
        let action = keys::action(mode, key).filter(|_| self.help.is_none());
        action.is_none_or(|(action, _)| action.is_open_to_lessons(mode))
    }

    /// Returns whether some text is being typed, which has taken the key.
    fn type_key(&mut self, key: KeyEvent, is_bound: bool) -> bool {
        if self.page.is_prompting() {
            self.page.type_key(key);
            if self.item.is_some() {
                self.page.select_some_item();
            }
            return true;
        }
        match self.list.as_mut().filter(|_| self.shows_list) {
            Some(list) => list.type_key(key, is_bound),
            None => self.edit_snapshot(key),
        }
    }

    pub(super) fn update(&mut self, action: Action) {
        match (action, self.mode()) {
            (Action::Quit, _) => self.has_quit = true,
            (Action::Help, _) => self.help = Some(HelpPage::Keys),
            (Action::Present, _) => self.present(!self.is_presenting()),
            (_, Mode::List) => self.update_list(action),
            (Action::Show(Screen::Page), Mode::Item) => self.inspect(false),
            (Action::Show(screen), _) => (self.screen, self.block) = (screen, None),
            (Action::Fetch, _) => self.fetch_again(),
            (Action::EditSnapshot, _) => self.begin_snapshot_edit(),
            (Action::StepSnapshot(by), _) => self.step_snapshot(by),
            (Action::List, _) => self.show_list(),
            (Action::Open | Action::Inspect, Mode::Table) => {
                if self.scene.subject.source.relation.pages() > 0 {
                    self.page.open(self.table.index);
                }
                self.screen = Screen::Page;
                self.inspect(action == Action::Inspect);
            }
            (Action::Inspect, mode) => self.inspect(mode == Mode::Page),
            (Action::OtherScan, Mode::Bitmap) => self.parallel_scan = ScanKind::Seq,
            (Action::OtherScan, Mode::Chunks) => self.parallel_scan = ScanKind::Bitmap,
            (Action::OtherScan, Mode::Grid) => self.timed_scan = ScanKind::Seq,
            (Action::OtherScan, _) => self.timed_scan = ScanKind::Bitmap,
            (Action::Open, Mode::Bitmap) if self.workers.shows_saved_run() => {
                self.refuse("A trace holds a bitmap's blocks, but not their pages.")
            }
            (Action::Open, Mode::Bitmap) if let Some((built, entry)) = self.workers.selection() => {
                (self.screen, self.block) =
                    (Screen::Page, Some(PageScreen::of_bitmap(built, entry)));
            }
            (Action::Open, Mode::Grid) if let Some(lineup) = self.grid.lineup() => {
                self.workers.open(lineup);
                (self.screen, self.parallel_scan) = (Screen::Workers, ScanKind::Bitmap);
            }
            (Action::Deselect, Mode::Block) if self.page().selected().is_none() => {
                self.update(Action::Show(Screen::Workers))
            }
            (_, Mode::Page | Mode::Block) => self.page_mut().update(action),
            (_, Mode::Race) => self.race.update(action),
            (_, Mode::Bitmap) => self.workers.update(action),
            (_, Mode::Chunks) => self.chunks.update(action),
            (_, Mode::Bench) => self.bench.update(action),
            (_, Mode::Grid) => self.grid.update(action),
            (_, Mode::Item) => self.item.get_or_insert_default().update(action, &mut self.page),
            (_, Mode::Table) => self.table.update(action),
        }
    }

    fn inspect(&mut self, is_wanted: bool) {
        self.item = is_wanted.then(ItemScreen::default);
        if is_wanted {
            self.page.select_some_item();
        } else {
            self.page.update(Action::Deselect);
        }
    }
}
