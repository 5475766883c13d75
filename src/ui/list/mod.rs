//! The searchable list of a data directory's or a server's tables.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::prelude::{Constraint, Line, Rect, Span};
use ratatui::widgets::{Cell, Row, Table, Widget};

use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{JobEvent, TableOpener, Task};
use crate::source::listing::{Entry, Listing};
use crate::text::{counted, grouped, nearest, printable, shortened, size};
use crate::ui::widgets::{Canvas, Prompt, Target, Typed, draw_wrapped, theme, window};
use crate::ui::{Action, JobState, Request, Screen, ScreenId, ScreenText, Setup};

const INTRODUCTION: &str = "\
    These are the tables that the catalogs list. A search finds those whose database, schema or \
    name holds each word, and also finds the catalogs themselves, such as pg_class.";

const LEAP: isize = 15;

#[derive(Default)]
pub(super) struct ListScreen {
    /// The data directory or the server. A single file has no list.
    tables: Option<Arc<dyn TableOpener>>,
    listing: Arc<Listing>,
    search: Option<Prompt>,
    /// The partitioned table whose partitions are shown in place of all tables.
    parent: Option<Entry>,
    /// The tables that are shown, as positions in the listing.
    matches: Vec<usize>,
    /// Whether the matches only resemble what was typed.
    are_guesses: bool,
    selected: usize,
    /// The job that reads the listing again, with sizes, whenever the list comes into view.
    refresh: JobState,
}

impl ListScreen {
    pub fn new(setup: &Setup) -> Self {
        let catalog = setup.catalog.clone().map(|catalog| (catalog.tables, catalog.listing));
        let (tables, listing) = catalog.unzip();
        Self { tables, listing: listing.unwrap_or_default(), ..Self::default() }
    }

    /// Replaces the listing, and keeps the selection on its table.
    fn set_listing(&mut self, listing: Arc<Listing>) {
        let key = |entry: &Entry| (entry.database.clone(), entry.oid);
        let kept = self.selection().map(key);
        self.listing = listing;
        self.filter();
        let position = self.shown().position(|entry| kept == Some(key(entry)));
        self.selected = position.unwrap_or(0);
    }

    fn select(&mut self, row: usize) {
        self.selected = row.min(self.matches.len().saturating_sub(1));
    }

    fn shown(&self) -> impl Iterator<Item = &Entry> {
        self.matches.iter().map(|&position| &self.listing.entries[position])
    }

    fn selection(&self) -> Option<&Entry> {
        Some(&self.listing.entries[*self.matches.get(self.selected)?])
    }

    /// Finds the tables whose names hold each word. Only a search shows system catalogs, and last.
    fn filter(&mut self) {
        let typed =
            self.search.as_ref().map_or("", Prompt::text).trim().to_lowercase().replace('"', "");
        let candidates = self.listing.entries.iter().enumerate().filter(|(_, entry)| {
            let is_in_scope = self.parent.as_ref().is_none_or(|parent| entry.is_child_of(parent));
            entry.is_table() && is_in_scope && !(entry.is_system() && typed.is_empty())
        });
        let rank = |(position, entry): (usize, &Entry)| {
            let name = entry.name.to_lowercase();
            let whole = format!("{}.{}.{name}", entry.database, entry.schema).to_lowercase();
            let is_match = typed.split_whitespace().all(|word| whole.contains(word));
            is_match.then(|| (name != typed, entry.is_system(), !name.contains(&typed), position))
        };
        let mut ranked = Vec::from_iter(candidates.clone().filter_map(rank));
        ranked.sort_unstable();
        self.are_guesses = ranked.is_empty();
        self.matches = match self.are_guesses {
            true => nearest(&typed, candidates.map(|(position, entry)| (&entry.name, position))),
            false => ranked.into_iter().map(|(.., position)| position).collect(),
        };
        self.selected = 0;
    }

    fn sentence(&self, redaction: Redaction) -> Line<'static> {
        if let JobState::Failed(error) = &self.refresh {
            return error.line("This list may be out of date", redaction);
        }
        let warning =
            self.listing.warnings.first().filter(|_| self.search.is_none() && self.selected == 0);
        let Some(entry) = self.selection() else { return "There is nothing to open.".into() };
        let database = format!(" in {}", shortened(&printable(&entry.database), 20));
        let name = shortened(&entry.qualified(), 60) + redaction.choose(&database, "");
        match warning {
            Some(warning) => theme::note(&redaction.warning(warning)),
            None if self.are_guesses => {
                format!("No name contains that. Did you mean {name}? Enter opens it.").into()
            }
            None if entry.is_partitioned() => {
                format!("{name} has no pages of its own. Enter lists its partitions.").into()
            }
            None => format!("Enter opens {name}.").into(),
        }
    }
}

impl Screen for ListScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let title = self.parent.as_ref().map_or("Tables".into(), |parent| {
            format!("Partitions of {}", shortened(&parent.qualified(), 30))
        });
        let detail = match &self.search {
            Some(search) => Line::from_iter(["search: ".into(), search.span(30)]),
            None => "type to search".into(),
        };
        let inside = canvas.frame(area, &title, detail);
        let shown = window(self.matches.len(), usize::from(inside.height - 1), self.selected);
        let entries = Vec::from_iter(self.shown().skip(shown.start).take(shown.len()));
        for (y, row) in (1..).zip(shown.clone()) {
            canvas.target_within(inside, [0, y, inside.width.into()], Target::Nth(row));
        }
        let is_mixed = !self.shown().map(|entry| &entry.database).all_equal();
        let databases = entries.iter().map(|entry| Span::raw(printable(&entry.database)).width());
        let database_width =
            if is_mixed { databases.max().unwrap_or(0).clamp(8, 16) as u16 } else { 0 };
        let widths = [1, database_width, (inside.width - database_width - 46).min(64), 17, 10, 13];
        let row = |cells: [String; 6]| {
            Row::new(cells.iter().zip(widths).enumerate().map(|(column, (text, width))| {
                let line = Line::raw(shortened(text, width.into()));
                Cell::new(if column < 4 { line } else { line.right_aligned() })
            }))
        };
        let rows = entries.iter().zip(shown).map(|(entry, position)| {
            let is_selected = position == self.selected;
            let [bytes, rows] = [entry.bytes.map(size), entry.estimated_rows.map(grouped)]
                .map(|figure| figure.unwrap_or("n/a".into()));
            let cells = [
                if is_selected { "▶" } else { "" }.into(),
                printable(&entry.database),
                entry.qualified(),
                entry.kind_name().into(),
                bytes,
                rows,
            ];
            row(cells).style(if is_selected { theme::SELECTED } else { theme::PLAIN })
        });
        let header = row(["", "database", "table", "kind", "size", "rows"].map(String::from));
        if entries.is_empty() {
            let words = match self.search {
                Some(_) => "No table has such a name. Esc clears the search.",
                None if self.parent.is_some() => "It has no partitions yet. Esc goes back.",
                None => "There are no tables of your own here. Type pg_ for the catalogs.",
            };
            draw_wrapped(words, inside, canvas);
        } else {
            Table::new(rows, widths.map(Constraint::Length))
                .header(header.style(theme::MEMORY))
                .render(inside, canvas);
        }
        ScreenText {
            name: Some(canvas.redaction.choose(&self.listing.name, "catalog").into()),
            context: counted(self.matches.len() as u64, "table"),
            sentence: self.sentence(canvas.redaction),
            status: Line::styled(
                match self.search {
                    Some(_) => {
                        "Every letter goes to the search now: Esc ends it, and Ctrl-C quits."
                    }
                    None => "Rows are the catalog's estimate: n/a until a VACUUM or ANALYZE.",
                },
                theme::FAINT,
            ),
        }
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        match action {
            Action::Select(by) => self.select(self.selected.saturating_add_signed(by)),
            Action::Leap(by) => self.select(self.selected.saturating_add_signed(by * LEAP)),
            Action::ToEnd(side) => self.select(if side < 0 { 0 } else { usize::MAX }),
            Action::Search => self.search = Some(Prompt::default()),
            Action::Back => {
                let was_inside = self.parent.take().is_some();
                self.filter();
                return (!was_inside).then_some(Request::Show(ScreenId::Table));
            }
            Action::Open => {
                let chosen = self.selection()?.clone();
                if !chosen.is_partitioned() {
                    return Some(Request::OpenTable(chosen));
                }
                (self.parent, self.search) = (Some(chosen), None);
                self.filter();
            }
            _ => {}
        }
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn enter(&mut self) {
        self.set_listing(Arc::clone(&self.listing));
        self.refresh.reset();
    }

    fn next_task(&mut self, progress: &Arc<Progress>, _: bool) -> Option<Task> {
        self.tables.clone().filter(|_| self.refresh.start(progress)).map(Task::List)
    }

    fn receive(&mut self, event: JobEvent) {
        let JobEvent::Listed(listing) = event else { return drop(self.refresh.receive(event)) };
        self.refresh = JobState::Done(None);
        self.set_listing(Arc::new(listing));
    }

    fn is_typing(&self) -> bool {
        true
    }

    /// A letter that has an action belongs to the search only once one has begun.
    fn takes_as_text(&self, key: KeyEvent, is_bound: bool) -> bool {
        use KeyCode::*;
        let starts_search = matches!(key.code, Char(_)) && !is_bound;
        !matches!(key.code, Up | Down | PageUp | PageDown | Enter)
            && (starts_search || self.search.is_some())
    }

    fn type_key(&mut self, key: KeyEvent) -> Option<Request> {
        let search = self.search.get_or_insert_default();
        let before = search.text().to_owned();
        if search.take(key) == Typed::Cancelled {
            self.search = None;
        }
        if self.search.as_ref().is_none_or(|search| search.text() != before) {
            self.filter();
        }
        None
    }

    fn takes_mouse(&self) -> bool {
        true
    }

    /// A click on the selected row opens it.
    fn click(&mut self, target: Target) -> Option<Request> {
        let Target::Nth(row) = target else { return None };
        if row == self.selected {
            return self.update(Action::Open);
        }
        self.select(row);
        None
    }

    fn scroll_action(&self, by: isize) -> Action {
        Action::Select(by)
    }
}
