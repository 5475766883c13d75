//! Changing what the screens are about: another table, a fresh fetch, or another snapshot.

use std::mem;
use std::sync::Arc;

use ratatui::text::Line;

use super::Ui;
use super::opening::Opening;
use crate::mvcc::Snapshot;
use crate::redaction::Discretion;
use crate::run::JobEvent;
use crate::scan::Scene;
use crate::source::Origin;
use crate::source::listing::Entry;
use crate::text::as_sentence;
use crate::text::printable;
use crate::ui::item::ItemScreen;
use crate::ui::page::PageScreen;
use crate::ui::screen::Screen;
use crate::ui::table::TableScreen;
use crate::ui::widgets::changes::{Baseline, summary};
use crate::ui::widgets::theme;
use crate::ui::{ScreenId, Screens};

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
        self.cancel_job();
        let mut item =
            mem::replace(&mut self.screens.item, ItemScreen::new(PageScreen::blank(&scene)));
        match &baseline {
            Some(baseline) => item.page.change_scene(Arc::clone(&scene), baseline.clone()),
            None => item = ItemScreen::new(PageScreen::new(&scene, &self.setup)),
        }
        if self.visited.contains(&ScreenId::Item) {
            item.enter();
        }
        let old = mem::replace(&mut self.screens, Screens::new(&scene, &self.setup, item));
        // Neither depends on the table in view.
        (self.screens.grid, self.screens.list) = (old.grid, old.list);
        if baseline.is_some() {
            self.screens.table = TableScreen::new(&scene, baseline.as_ref(), old.table.index);
        }
        self.scene = scene;
    }

    pub(super) fn fetch_again(&mut self) {
        match self.setup.catalog.as_ref().and_then(|catalog| catalog.current.clone()) {
            Some(entry) => self.opening = Some(Opening::new(entry)),
            None => self.refuse(
                "Only a table that was opened by name can be read again. Try --dsn and --table.",
            ),
        }
    }

    pub(super) fn end_opening(&mut self, entry: Entry, event: JobEvent) {
        let scene = match event {
            JobEvent::Opened(scene) => Arc::from(scene),
            JobEvent::Failed(error) => {
                return self.notice = Some(Notice::NotOpened(format!("{error:#}")));
            }
            _ => return,
        };
        self.setup.catalog.iter_mut().for_each(|catalog| catalog.current = Some(entry.clone()));
        let as_opened = mem::replace(&mut self.as_opened, Arc::clone(&scene));
        if self.in_view == ScreenId::List {
            self.visited.retain(|&id| id != ScreenId::Item);
            self.adopt(scene, None);
            return self.show_tab(self.setup.tab);
        }
        // The earlier pages of a file are gone, since its mapping follows the file.
        let is_earlier_fetch = matches!(scene.subject.source.origin, Origin::Server(_));
        let earlier = if is_earlier_fetch { as_opened } else { Arc::clone(&scene) };
        self.adopt(scene, Some(Baseline { scene: earlier, is_earlier_fetch }));
        let words = match summary(self.screens.item.page.changes()) {
            _ if !is_earlier_fetch => "Read again. Changes are marked only in a table from a server.".into(),
            _ if self.in_view == ScreenId::Table => "Fetched again. c jumps to the blocks that changed.".into(),
            Some(changes) => format!("Fetched again. On this page: {changes}. Press 5 for a map of all changes."),
            None => "Fetched again. Nothing on this page has changed. Press 5, then c, to find the blocks that have.".into(),
        };
        self.notice = Some(Notice::Told(words));
    }

    /// See [`Request::ChangeSnapshot`].
    pub(super) fn change_snapshot(
        &mut self,
        snapshot: Option<Snapshot>,
        earlier: Arc<Scene>,
        when: Option<String>,
    ) {
        let subject = earlier.subject.clone().under(snapshot, PAGES_CHECKED_AT_A_KEY);
        let scene = Arc::new(Scene { subject, query: earlier.query.clone() });
        self.adopt(scene, Some(Baseline { scene: earlier, is_earlier_fetch: false }));
        if let Some(when) = when {
            let effect =
                summary(self.screens.item.page.changes()).unwrap_or("no verdict changes".into());
            let words = as_sentence(&format!("the snapshot is now {when}: {effect}"));
            self.notice = Some(Notice::Told(words));
        }
    }
}
