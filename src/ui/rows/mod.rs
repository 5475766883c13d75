//! The Rows screen: the Page screen's page as a table of row versions, under two snapshots.
//!
//! ```text
//! pointers | values | header | versions | verdicts
//! snapshots
//! history
//! ```

mod columns;
mod figures;
mod history;
mod screen;
mod snapshots;
mod table;

use std::sync::Arc;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};

pub(super) use self::figures::FIGURES;
use crate::heap::{ItemNumber, Page, Tid, Xid};
use crate::mvcc::{Snapshot, Verdict};
use crate::redaction::Redaction;
use crate::scan::{ScanContext, ScanInput};
use crate::source::{Origin, Source};
use crate::survey::changes::{Change, PageChanges};
use crate::timeline::page::PageTrace;
use crate::ui::item::{ItemScreen, SnapshotEditor, transactions};
use crate::ui::page::{PageScreen, without_tuple};
use crate::ui::screen::{PAGES_CHECKED_PER_KEY, inexact_reasons};
use crate::ui::widgets::changes::legend_with;
use crate::ui::widgets::{Canvas, RowBudget, theme};
use crate::ui::{Panel, Screen, ScreenText, Setup};

/// The snapshots' names on the screen. A is only for comparison, and B is the one that scans use.
const NAMES: [&str; 2] = ["A", "B"];

const EXPLANATION: &str = "Each line is one version of a row. xmin is the transaction that wrote it, and xmax the one that replaced or deleted it.";
/// From this height on, there is room for the history beside a long page.
const TALL: u16 = 28;

pub(super) struct RowsScreen {
    /// The item inspector, which holds the Page screen whose page is listed.
    pub item: ItemScreen,
    /// Snapshot A, if the user has chosen it.
    chosen: Option<Snapshot>,
    /// The table under snapshot A.
    other: Arc<ScanInput>,
    editor: Option<SnapshotEditor>,
    /// The first of the table's columns that is in view.
    first_column: usize,
}

/// What the panels draw from.
struct View<'a> {
    screen: &'a RowsScreen,
    trace: &'a PageTrace,
    page: Page<'a>,
    /// The table under snapshot A, and under B.
    contexts: [&'a ScanContext; 2],
    changes: PageChanges,
    redaction: Redaction,
}

impl View<'_> {
    fn shows_values_of(&self, source: &Source) -> bool {
        source.has_values() && !self.redaction.hides_values_of(source)
    }

    fn tid(&self, item: ItemNumber) -> Tid {
        Tid { block: self.trace.block, item }
    }
}

impl RowsScreen {
    pub fn new(input: &Arc<ScanInput>, setup: &Setup) -> Self {
        Self::around(PageScreen::new(input, setup), setup.compared_snapshot.clone())
    }

    /// A screen that shows no page.
    pub fn blank(input: &Arc<ScanInput>) -> Self {
        Self::around(PageScreen::blank(input), None)
    }

    fn around(page: PageScreen, chosen: Option<Snapshot>) -> Self {
        let other = Arc::clone(&page.input);
        Self { item: ItemScreen::new(page), chosen, other, editor: None, first_column: 0 }
    }

    fn page(&self) -> &PageScreen {
        &self.item.page
    }

    /// Snapshot A: the user's, or that of the earlier stage, or one from before the page's changes.
    fn snapshot_a(&self) -> Option<Snapshot> {
        let (page, context) = (self.page(), self.page().context());
        let before_changes = || {
            let (trace, mut checker) = (page.trace()?, context.checker());
            let tuples = trace.page()?.valid_tuples().filter(|(_, tuple)| tuple.was_updated());
            let deleters = tuples.filter_map(|(_, tuple)| checker.updater(tuple));
            let older = |one: Xid, other: Xid| if other.precedes(one) { other } else { one };
            let after_all = || Some(transactions(context, trace).pop()?.next());
            deleters.filter(|xid| xid.is_normal()).reduce(older).or_else(after_all)
        };
        let earlier = || page.earlier_stage()?.snapshot.clone();
        self.chosen.clone().or_else(earlier).or_else(|| before_changes().map(Snapshot::just_before))
    }

    /// Brings snapshot A up to date with the table and the page in view.
    pub fn refresh(&mut self) {
        let ScanInput { context, query } = &*self.page().input;
        let context = context.clone().under(self.snapshot_a(), PAGES_CHECKED_PER_KEY);
        self.other = Arc::new(ScanInput { context, query: query.clone() });
    }

    fn contexts(&self) -> [&ScanContext; 2] {
        [&self.other.context, self.page().context()]
    }

    /// An item's verdict under each snapshot, if it has a tuple.
    fn verdicts(&self, item: ItemNumber) -> Option<[Verdict; 2]> {
        let (tuple, _) = self.page().trace()?.tuple(item)?;
        Some(self.contexts().map(|context| context.checker().verdict(tuple)))
    }

    /// The rows of this page that one of the snapshots sees, if that is certain.
    fn visible_rows(&self, side: usize) -> Option<usize> {
        let input = [&self.other, &self.page().input][side];
        inexact_reasons(input, None).is_empty().then_some(())?;
        let mut checker = input.context.checker();
        let tuples = self.page().trace()?.page()?.valid_tuples();
        tuples.map(|(_, tuple)| checker.verdict(tuple).visibility().map(usize::from)).sum()
    }

    fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let page = self.page();
        let Some((trace, bytes)) = page.trace().and_then(|trace| Some((trace, trace.page()?)))
        else {
            return page.render(area, canvas);
        };
        let (contexts, redaction, changes) = (self.contexts(), canvas.redaction, self.changes());
        let view = View { screen: self, trace, page: bytes, contexts, changes, redaction };
        let story = history::lines(&view);
        let [rows, snapshots, history] =
            divide(area, table::items(&view).len(), story.len(), canvas);
        table::render(&view, rows, canvas);
        snapshots::render(&view, snapshots, canvas);
        history::render(story, history, canvas);
        let marks = legend_with(&view.changes, &[], area.width - 11).spans;
        let has_marks = !marks.is_empty() && canvas.shows(Panel::Pointers);
        ScreenText {
            name: None,
            context: format!("{} · rows", page.position()),
            sentence: self.sentence(&view),
            status: ["Changed: ".into()].into_iter().chain(marks).filter(|_| has_marks).collect(),
        }
    }

    /// The page's changes that the columns show. A new hint bit is none of those.
    fn changes(&self) -> PageChanges {
        let (page, mut changes) = (self.page(), self.page().changes().clone());
        let xmax = |context: &ScanContext, item| {
            let page = context.source.relation.valid_page(page.trace()?.block)?;
            let pointer = page.pointer(item).filter(|pointer| pointer.is_normal())?;
            Some(page.valid_tuple(pointer).ok()?.xmax())
        };
        changes.items.retain(|&(item, change)| {
            let earlier = page.earlier_stage().and_then(|context| xmax(context, item));
            change != Change::Altered || earlier.is_none() || earlier != xmax(page.context(), item)
        });
        changes
    }

    fn sentence(&self, view: &View) -> Line<'static> {
        let page = self.page();
        if let Some(line) =
            self.editor.as_ref().map(SnapshotEditor::sentence).or(page.interjection())
        {
            return line;
        }
        let Some((item, pointer)) =
            page.selected().and_then(|it| Some((it, view.page.pointer(it)?)))
        else {
            let next = match page.context().source.origin {
                Origin::Server(_) => "Change the table in psql, and press r.",
                _ => "↓ selects one.",
            };
            return format!("{EXPLANATION} {next}").into();
        };
        let tid = Span::styled(view.tid(item).to_string(), theme::STRONG);
        let words = match self.verdicts(item) {
            None => format!(" {}.", without_tuple(pointer)),
            Some([a, b]) if a == b => format!(" for both snapshots: {a}."),
            Some([a, b]) => format!(" for A: {a}. For B: {b}."),
        };
        Line::from_iter([tid, words.into()])
    }
}

/// The areas of the table, the snapshots and the history, for so many items and lines of history.
fn divide(area: Rect, items: usize, story: usize, canvas: &Canvas) -> [Rect; 3] {
    let wanted = |panel, lines| u16::from(canvas.shows(panel)) * canvas.density.height(lines);
    let (mut left, listed) = (RowBudget(area.height), 1 + items as u16);
    let snapshots = left.take(wanted(Panel::Snapshots, NAMES.len()));
    // A long page leaves the history out, unless that is asked for or the terminal is tall.
    let is_wanted = canvas.is_asked_for(Panel::History) || area.height >= TALL;
    let room = left.0.saturating_sub(listed).max(if is_wanted { area.height / 3 } else { 0 });
    let fits = u16::from(room >= canvas.density.height(1));
    let history = left.take(fits * wanted(Panel::History, story).min(room));
    let rows = left.take_up_to(table::height(listed, left.0));
    let gap = left.take(u16::from(left.0 >= 2));
    let heights = [gap.min(left.0 / 2), rows, gap, snapshots, gap * snapshots.min(1), history];
    let [_, rows, _, snapshots, _, history, _] =
        Layout::vertical(heights.map(Length).into_iter().chain([Fill(1)])).areas(area);
    [rows, snapshots, history]
}
