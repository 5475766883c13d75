//! Changing what the screens are about: another table, a fresh fetch, or another snapshot.

use std::mem;
use std::sync::Arc;

use ratatui::text::Line;

use super::Ui;
use super::opening::Opening;
use crate::mvcc::Snapshot;
use crate::redaction::Redaction;
use crate::run::JobEvent;
use crate::scan::ScanInput;
use crate::source::Origin;
use crate::source::listing::Entry;
use crate::text::{as_sentence, printable};
use crate::ui::rows::RowsScreen;
use crate::ui::screen::PAGES_CHECKED_PER_KEY;
use crate::ui::table::TableScreen;
use crate::ui::widgets::changes::{Baseline, summary};
use crate::ui::widgets::theme;
use crate::ui::{Screen, ScreenId, Screens};

/// A message that takes the place of the screen's sentence until the next key.
pub(super) enum Notice {
    Told(String),
    Refused(String),
    NotOpened(String),
}

impl Notice {
    pub fn line(&self, redaction: Redaction) -> Line<'static> {
        let refusal =
            |reason: &str| Line::styled(printable(&reason.replace("\n ", "")), theme::BAD);
        match self {
            Self::Told(words) => words.clone().into(),
            Self::Refused(reason) => refusal(reason),
            Self::NotOpened(error) => {
                refusal(&format!("Cannot open it: {}.", redaction.cause(error)))
            }
        }
    }
}

impl Ui {
    /// Shows another table or, given a baseline, the same one afresh with its selections kept.
    fn adopt(&mut self, input: Arc<ScanInput>, baseline: Option<Baseline>) {
        self.cancel_job();
        let mut rows = mem::replace(&mut self.screens.rows, RowsScreen::blank(&input));
        match &baseline {
            Some(baseline) => rows.item.page.change_input(Arc::clone(&input), baseline.clone()),
            None => {
                self.setup.earlier = None;
                rows = RowsScreen::new(&input, &self.setup);
            }
        }
        if self.visited.contains(&ScreenId::Item) {
            rows.item.enter();
        } else if self.visited.contains(&ScreenId::Rows) {
            rows.enter();
        }
        let old = mem::replace(&mut self.screens, Screens::new(&input, &self.setup, rows));
        // The grid and the list do not depend on the table in view.
        (self.screens.grid, self.screens.list) = (old.grid, old.list);
        if baseline.is_some() {
            self.screens.table = TableScreen::new(&input, baseline.as_ref(), old.table.index);
        }
        self.input = input;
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
        let input = match event {
            JobEvent::Opened(input) => Arc::from(input),
            JobEvent::Failed(error) => {
                return self.notice = Some(Notice::NotOpened(format!("{error:#}")));
            }
            _ => return,
        };
        self.setup.catalog.iter_mut().for_each(|catalog| catalog.current = Some(entry.clone()));
        let as_opened = mem::replace(&mut self.as_opened, Arc::clone(&input));
        if self.in_view == ScreenId::List {
            self.visited.retain(|&id| id != ScreenId::Item);
            self.adopt(input, None);
            return self.show_tab(self.setup.tab);
        }
        // The earlier pages of a file are gone, since its mapping follows the file.
        let is_earlier_fetch = matches!(input.context.source.origin, Origin::Server(_));
        let earlier = if is_earlier_fetch { as_opened } else { Arc::clone(&input) };
        self.adopt(input, Some(Baseline { input: earlier, is_earlier_fetch }));
        let words = match summary(self.screens.rows.item.page.changes()) {
            _ if !is_earlier_fetch => "Read again. Changes are marked only in a table from a server.".into(),
            _ if self.in_view == ScreenId::Table => "Fetched again. c jumps to the blocks that changed.".into(),
            Some(changes) => format!("Fetched again. On this page: {changes}. Press 5 for a map of all changes."),
            None => "Fetched again. Nothing on this page has changed. Press 5, then c, to find the blocks that have.".into(),
        };
        self.notice = Some(Notice::Told(words));
    }

    /// Carries out a request to change the snapshot.
    pub(super) fn change_snapshot(
        &mut self,
        snapshot: Option<Snapshot>,
        earlier: Arc<ScanInput>,
        when: Option<String>,
    ) {
        let context = earlier.context.clone().under(snapshot, PAGES_CHECKED_PER_KEY);
        let input = Arc::new(ScanInput { context, query: earlier.query.clone() });
        self.adopt(input, Some(Baseline { input: earlier, is_earlier_fetch: false }));
        if let Some(when) = when {
            let effect = summary(self.screens.rows.item.page.changes())
                .unwrap_or("no verdict changes".into());
            let words = as_sentence(&format!("the snapshot is now {when}: {effect}"));
            self.notice = Some(Notice::Told(words));
        }
    }
}
