//! The searchable list of a data directory's or a server's tables.

use std::sync::Arc;

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Cell, Row, Table, Widget};

use super::canvas::{Canvas, Target};
use super::chrome::Captions;
use super::discretion::Discretion;
use super::job::Phase;
use super::keys::Action;
use super::panel::{draw_wrapped, window};
use super::prompt::{Prompt, Typed};
use super::{Catalog, Task, theme};
use crate::progress::Progress;
use crate::source::listing::{Entry, Listing};
use crate::text::{counted, grouped, nearest, printable, shortened, size};

const LEAP: isize = 15;

pub(super) struct ListScreen {
    pub catalog: Catalog,
    search: Option<Prompt>,
    /// The partitioned table whose partitions are shown in place of all tables.
    parent: Option<Entry>,
    /// Positions in the listing.
    matches: Vec<usize>,
    /// Whether those only resemble what was typed.
    are_guesses: bool,
    selected: usize,
    /// The listing is read again whenever it comes into view, with the tables' sizes.
    refresh: Phase<()>,
}

impl ListScreen {
    pub fn new(catalog: Catalog) -> Self {
        let mut screen = Self {
            catalog,
            search: None,
            parent: None,
            matches: Vec::new(),
            are_guesses: false,
            selected: 0,
            refresh: Phase::Due,
        };
        screen.filter();
        screen
    }

    pub fn reopen(&mut self) {
        self.refresh.reset();
    }

    pub fn start_if_due(&mut self, progress: &Arc<Progress>) -> Option<Task> {
        self.refresh.start(progress).then(|| Task::List(self.catalog.clone()))
    }

    pub fn set_listing(&mut self, listing: Result<Listing>) {
        self.refresh = Phase::of(listing.map(|listing| {
            let kept = self.selection().map(|entry| (entry.database.clone(), entry.oid));
            self.catalog.listing = Arc::new(listing);
            self.filter();
            let is_kept = |entry: &Entry| kept == Some((entry.database.clone(), entry.oid));
            let position = self.shown().position(is_kept);
            self.selected = position.unwrap_or(0);
        }));
    }

    fn shown(&self) -> impl Iterator<Item = &Entry> {
        self.matches.iter().map(|&position| &self.catalog.listing.entries[position])
    }

    fn selection(&self) -> Option<&Entry> {
        Some(&self.catalog.listing.entries[*self.matches.get(self.selected)?])
    }

    /// Each word must be part of the name. The catalogs are shown only to a search, and last.
    fn filter(&mut self) {
        let typed =
            self.search.as_ref().map_or("", Prompt::text).trim().to_lowercase().replace('"', "");
        let candidates = self.catalog.listing.entries.iter().enumerate().filter(|(_, entry)| {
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

    /// Takes a key that belongs to the search. `is_bound` keys do only once a search has begun.
    pub fn type_key(&mut self, key: KeyEvent, is_bound: bool) -> bool {
        use KeyCode::*;
        let is_text = matches!(key.code, Char(_)) && !is_bound;
        if matches!(key.code, Up | Down | PageUp | PageDown | Enter)
            || !(is_text || self.search.is_some())
        {
            return false;
        }
        let search = self.search.get_or_insert_default();
        let before = search.text().to_owned();
        if search.take(key) == Typed::Cancelled {
            self.search = None;
        }
        if self.search.as_ref().is_none_or(|search| search.text() != before) {
            self.filter();
        }
        true
    }

    /// Returns whether there was a list of partitions to leave.
    pub fn go_up(&mut self) -> bool {
        let was_inside = self.parent.take().is_some();
        self.filter();
        was_inside
    }

    /// Returns the table to open, if one was chosen.
    pub fn update(&mut self, action: Action) -> Option<Entry> {
        let by = match action {
            Action::Select(by) => by,
            Action::Leap(by) => by * LEAP,
            Action::ToEnd(side) => side * isize::MAX,
            Action::Search => {
                self.search = Some(Prompt::default());
                0
            }
            Action::Open => {
                let chosen = self.selection()?.clone();
                if !chosen.is_partitioned() {
                    return Some(chosen);
                }
                (self.parent, self.search) = (Some(chosen), None);
                self.filter();
                0
            }
            _ => 0,
        };
        self.selected =
            self.selected.saturating_add_signed(by).min(self.matches.len().saturating_sub(1));
        None
    }

    /// Returns whether that row was selected already.
    pub fn select(&mut self, row: usize) -> bool {
        std::mem::replace(&mut self.selected, row.min(self.matches.len().saturating_sub(1))) == row
    }

    pub fn render(&self, area: Rect, canvas: &mut Canvas) -> Captions {
        let title = self.parent.as_ref().map_or("Tables".into(), |parent| {
            format!("Partitions of {}", shortened(&parent.qualified(), 30))
        });
        let detail = match &self.search {
            Some(search) => Line::from_iter(["search: ".into(), search.span(30)]),
            None => "type to search".into(),
        };
        let inside = canvas.density(area).frame(area, canvas, &title, detail);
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
        Captions {
            name: Some(canvas.discretion.choose(&self.catalog.listing.name, "catalog").into()),
            context: counted(self.matches.len() as u64, "table"),
            sentence: self.sentence(canvas.discretion),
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

    fn sentence(&self, discretion: Discretion) -> Line<'static> {
        if let Phase::Failed(error) = &self.refresh {
            return error.line("This list may be out of date", discretion);
        }
        let warning = self
            .catalog
            .listing
            .warnings
            .first()
            .filter(|_| self.search.is_none() && self.selected == 0);
        let Some(entry) = self.selection() else { return "There is nothing to open.".into() };
        let database = format!(" in {}", shortened(&printable(&entry.database), 20));
        let name = shortened(&entry.qualified(), 60) + discretion.choose(&database, "");
        match warning {
            Some(warning) => discretion.note(warning),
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
