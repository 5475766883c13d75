//! Changing what the screens are about: another table, a fresh fetch, or another snapshot.

use std::sync::Arc;

use anyhow::Result;
use crossterm::event::KeyEvent;
use ratatui::text::Line;

use super::changes::{Baseline, summary};
use super::discretion::Discretion;
use super::item::snapshot::{SnapshotEditor, stepped};
use super::keys::Action;
use super::opening::Opening;
use super::prompt::Typed;
use super::{
    BenchScreen, ChunksScreen, PageScreen, RaceScreen, Scene, TableScreen, Ui, WorkersScreen, theme,
};
use crate::mvcc::Snapshot;
use crate::source::Origin;
use crate::text::{as_sentence, printable};

/// A larger table is not read to vouch for an edited snapshot, since a key must answer at once.
const PAGES_CHECKED_AT_A_KEY: usize = 4096;

/// Takes the place of the screen's sentence until the next key.
pub(super) enum Notice {
    Told(String),
    Refused(String),
    NotOpened(String),
}

impl Notice {
    pub fn line(&self, discretion: Discretion) -> Line<'static> {
        let refusal =
            |reason: &str| Line::styled(printable(&reason.replace("\n ", "")), theme::BAD);
        match self {
            Self::Told(words) => words.clone().into(),
            Self::Refused(reason) => refusal(reason),
            Self::NotOpened(error) => {
                refusal(&format!("Cannot open it: {}.", discretion.cause(error)))
            }
        }
    }
}

impl Ui {
    /// With a baseline it is the same table, so the Page and Table screens keep their places.
    fn adopt(&mut self, scene: Arc<Scene>, baseline: Option<Baseline>) {
        if let Some((_, job)) = self.job.take() {
            job.progress.cancel();
        }
        let (setup, place) = (&self.setup, baseline.as_ref().map_or(0, |_| self.table.index));
        self.table = TableScreen::new(Arc::clone(&scene), baseline.as_ref(), place);
        match baseline {
            Some(baseline) => self.page.change_scene(Arc::clone(&scene), baseline),
            None => (self.page, self.item) = (PageScreen::new(Arc::clone(&scene), setup), None),
        }
        self.race = RaceScreen::new(Arc::clone(&scene), setup, &self.page);
        self.workers = WorkersScreen::new(&scene, setup);
        self.chunks = ChunksScreen::new(Arc::clone(&scene), setup);
        self.bench = BenchScreen::new(Arc::clone(&scene), setup);
        (self.scene, self.block) = (scene, None);
        if self.item.is_some() {
            self.page.select_some_item();
        }
    }

    pub(super) fn refuse(&mut self, reason: &str) {
        self.notice = Some(Notice::Refused(reason.into()));
    }

    pub(super) fn show_list(&mut self) {
        match &mut self.list {
            Some(list) => {
                list.reopen();
                self.shows_list = true;
            }
            None => self.refuse(
                "Only a data directory or a server has a list of tables; name one as SOURCE.",
            ),
        }
    }

    pub(super) fn update_list(&mut self, action: Action) {
        let Some(list) = &mut self.list else { return };
        match action {
            Action::List if list.go_up() => {}
            Action::List | Action::Show(_) if list.catalog.current.is_none() => {
                self.refuse("Open a table first, with Enter; or q quits.");
            }
            Action::List => self.shows_list = false,
            Action::Show(screen) => (self.screen, self.shows_list) = (screen, false),
            _ => self.opening = list.update(action).map(Opening::new),
        }
    }

    pub(super) fn fetch_again(&mut self) {
        match self.list.as_ref().and_then(|list| list.catalog.current.clone()) {
            Some(entry) => self.opening = Some(Opening::new(entry)),
            None => self.refuse(
                "Only a table that was opened by name can be read again. Try --dsn and --table.",
            ),
        }
    }

    pub(super) fn end_opening(&mut self, opened: Result<Box<Scene>>) {
        let (Some(Opening { entry, .. }), Some(list)) = (self.opening.take(), &mut self.list)
        else {
            return;
        };
        let scene = match opened {
            Ok(scene) => Arc::from(scene),
            Err(error) => return self.notice = Some(Notice::NotOpened(format!("{error:#}"))),
        };
        list.catalog.current = Some(entry);
        let as_opened = std::mem::replace(&mut self.as_opened, Arc::clone(&scene));
        if std::mem::take(&mut self.shows_list) {
            self.screen = self.setup.screen;
            return self.adopt(scene, None);
        }
        // The earlier pages of a file are gone, since its mapping follows the file.
        let is_earlier_fetch = matches!(scene.subject.source.origin, Origin::Server(_));
        let earlier = if is_earlier_fetch { as_opened } else { Arc::clone(&scene) };
        self.adopt(scene, Some(Baseline { scene: earlier, is_earlier_fetch }));
        let words = match summary(self.page.changes()) {
            _ if !is_earlier_fetch => "Read again. Changes are marked only in a table from a server.".into(),
            _ if self.screen == super::Screen::Table => "Fetched again. c jumps to the blocks that changed.".into(),
            Some(changes) => format!("Fetched again. On this page: {changes}. Press 5 for a map of all changes."),
            None => "Fetched again. Nothing on this page has changed. Press 5, then c, to find the blocks that have.".into(),
        };
        self.notice = Some(Notice::Told(words));
    }

    /// Verdicts are compared with those of `earlier`.
    fn judge_by(&mut self, snapshot: Option<Snapshot>, earlier: Arc<Scene>) {
        let subject = earlier.subject.clone().under(snapshot, PAGES_CHECKED_AT_A_KEY);
        let scene = Arc::new(Scene { subject, query: earlier.query.clone() });
        self.adopt(scene, Some(Baseline { scene: earlier, is_earlier_fetch: false }));
    }

    pub(super) fn begin_snapshot_edit(&mut self) {
        if let Some(item) = &mut self.item {
            item.editor = Some(SnapshotEditor::new(Arc::clone(&self.scene), self.page.trace()));
        }
    }

    /// Returns whether a snapshot is being edited, which takes every key.
    pub(super) fn edit_snapshot(&mut self, key: KeyEvent) -> bool {
        let Some(slot) = self.item.as_mut().map(|item| &mut item.editor) else { return false };
        let Some(editor) = slot else { return false };
        let typed = editor.prompt.take(key);
        let earlier = Arc::clone(&editor.scene);
        let snapshot = match typed {
            Typed::Cancelled => Ok(earlier.subject.snapshot.clone()),
            _ => editor.snapshot(),
        };
        if let Ok(snapshot) = snapshot {
            slot.take_if(|_| typed != Typed::More);
            if snapshot != self.scene.subject.snapshot {
                self.judge_by(snapshot, earlier);
            }
        }
        true
    }

    pub(super) fn step_snapshot(&mut self, by: isize) {
        let Some((snapshot, when)) =
            self.page.trace().and_then(|trace| stepped(&self.scene.subject, trace, by))
        else {
            return self.refuse(&format!(
                "No tuple on this page names {} transaction. s edits the snapshot.",
                if by < 0 { "an earlier" } else { "a later" }
            ));
        };
        self.judge_by(Some(snapshot), Arc::clone(&self.scene));
        let effect = summary(self.page.changes()).unwrap_or("no verdict changes".into());
        self.notice =
            Some(Notice::Told(as_sentence(&format!("the snapshot is now {when}: {effect}"))));
    }
}
