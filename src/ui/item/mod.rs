//! The item inspector: one item of the Page screen's page, in full.
//!
//! ```text
//! compact                          roomy
//! items                            items
//! header, decision and versions,   header   | values
//!   or values, or bytes            decision | bytes
//!                                  versions |
//! ```

mod bytes;
mod header;
mod items;
pub mod snapshot;
mod values;
mod why;

use std::cell::Cell;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use self::snapshot::SnapshotEditor;
use super::canvas::Canvas;
use super::changes::summary;
use super::chrome::Captions;
use super::keys::Action;
use super::page::{PageScreen, without_tuple};
use super::panel::{Density, Panel, draw};
use super::theme;
use crate::heap::{ItemNumber, LinePointer, Tid, Tuple};
use crate::mvcc::Verdict;
use crate::scan::Subject;
use crate::source::Origin;
use crate::trace::page::PageTrace;

const SCROLL: usize = 6;
const ROWS_FOR_WHY: u16 = 14;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tab {
    #[default]
    Why,
    Values,
    Bytes,
}

const TABS: [(Tab, &str); 3] = [(Tab::Why, "Why"), (Tab::Values, "Values"), (Tab::Bytes, "Bytes")];

#[derive(Default)]
pub(super) struct ItemScreen {
    tab: Tab,
    /// The first line in view, of the values and of the bytes.
    scroll: usize,
    /// The furthest that any of them could scroll, when they were last drawn.
    scroll_limit: Cell<usize>,
    pub editor: Option<SnapshotEditor>,
}

/// What the panels draw from.
struct Item<'a> {
    page: &'a PageScreen,
    subject: &'a Subject,
    trace: &'a PageTrace,
    number: ItemNumber,
    pointer: LinePointer,
    tuple: Option<(Tuple<'a>, Verdict)>,
    density: Density,
}

impl Item<'_> {
    fn tid(&self) -> Tid {
        Tid { block: self.trace.block, item: self.number }
    }
}

impl ItemScreen {
    pub fn update(&mut self, action: Action, page: &mut PageScreen) {
        match action {
            Action::View => {
                (self.tab, self.scroll) = (TABS[(self.tab as usize + 1) % TABS.len()].0, 0)
            }
            Action::Leap(by) => {
                let from = self.scroll.min(self.scroll_limit.get());
                self.scroll = from.saturating_add_signed(by * SCROLL as isize);
            }
            Action::Version(by) => page.go_to_version(by),
            _ => page.update(action),
        }
        page.select_some_item();
    }

    pub fn render(&self, page: &PageScreen, area: Rect, canvas: &mut Canvas) -> Captions {
        let density = canvas.density(area);
        let Some(item) = page.trace().zip(page.selected()).and_then(|(trace, number)| {
            let (subject, pointer, tuple) =
                (page.subject(), trace.pointer(number)?, trace.tuple(number));
            Some(Item { page, subject, trace, number, pointer, tuple, density })
        }) else {
            let captions = page.render(area, canvas);
            let sentence =
                self.editor.as_ref().map(SnapshotEditor::sentence).or(page.interjection());
            let usual =
                "This page has no items to inspect. [ and ] go to other blocks, and Esc goes back.";
            return Captions { sentence: sentence.unwrap_or(usual.into()), ..captions };
        };
        self.scroll_limit.set(0);
        let [top, rest] =
            Layout::vertical([Length(items::height(&item, area)), Fill(1)]).areas(area);
        items::render(&item, self.editor.as_ref(), top, canvas);
        let tab = match canvas.focus {
            Some(Panel::Values) => Tab::Values,
            Some(Panel::Bytes) => Tab::Bytes,
            Some(Panel::Header | Panel::Decision | Panel::Versions) => Tab::Why,
            _ => self.tab,
        };
        match (density, tab) {
            (Density::Roomy, _) => {
                let [left, right] = Layout::horizontal([Length(80), Fill(1)]).areas(rest);
                let [upper, lower] = Layout::vertical([Fill(1); 2]).areas(right);
                render_why(&item, left, canvas);
                self.scrolled(&item, Tab::Values, upper, canvas);
                self.scrolled(&item, Tab::Bytes, lower, canvas);
            }
            (_, Tab::Why) => render_why(&item, rest, canvas),
            _ => self.scrolled(&item, tab, rest, canvas),
        }
        Captions {
            name: None,
            context: format!("{} · item {}", page.position(), item.number),
            sentence: self.sentence(&item),
            status: Self::status(&item, tab),
        }
    }

    pub fn can_scroll(&self) -> bool {
        self.scroll_limit.get() > 0
    }

    /// The values or the bytes.
    fn scrolled(&self, item: &Item, tab: Tab, area: Rect, canvas: &mut Canvas) {
        let (title, inside) = (TABS[tab as usize].1, item.density.inside(area));
        canvas.note(if tab == Tab::Values { Panel::Values } else { Panel::Bytes }, area);
        let lines = match tab {
            _ if matches!(item.subject.source.origin, Origin::Trace { has_values: false, .. }) => {
                vec!["This trace was saved without --with-values, so it has none.".into()]
            }
            _ if canvas.discretion.hides_values_of(&item.subject.source) => {
                vec!["Row values are left out. --with-values shows them.".into()]
            }
            Tab::Values => values::lines(item, inside.width.into()),
            _ => bytes::lines(item, inside.width.into()),
        };
        let limit = lines.len().saturating_sub(inside.height.into());
        self.scroll_limit.set(self.scroll_limit.get().max(limit));
        let first = self.scroll.min(limit);
        let mut detail = format!("item {}", item.tid());
        if limit > 0 {
            let last = first + usize::from(inside.height);
            detail += &format!(" · lines {}-{last} of {} · PgUp PgDn", first + 1, lines.len());
        }
        item.density.frame(area, canvas, title, detail);
        draw(lines.into_iter().skip(first), inside, canvas);
    }

    fn sentence(&self, item: &Item) -> Line<'static> {
        if let Some(line) =
            self.editor.as_ref().map(SnapshotEditor::sentence).or(item.page.interjection())
        {
            return line;
        }
        let number = item.number;
        let differences = item.page.differences(number);
        match item.tuple {
            _ if !differences.is_empty() => format!("Since the last fetch: {}.", differences.join("; ")).into(),
            None => format!("Item {number} {}.", without_tuple(item.pointer)).into(),
            Some((_, verdict)) if item.trace.is_all_visible() && verdict.visibility() == Some(false) => {
                "This snapshot would not see it, but scans return it: VACUUM has marked the page all-visible.".into()
            }
            Some((_, verdict)) => format!("Item {number}: {verdict}.").into(),
        }
    }

    fn status(item: &Item, shown: Tab) -> Line<'static> {
        let tab = |&(tab, name): &(Tab, &str)| match tab == shown {
            true => Span::styled(format!("[{name}]"), theme::KEY),
            false => format!(" {name} ").into(),
        };
        let tabs =
            TABS.iter().map(tab).chain(["  ".into()]).filter(|_| item.density == Density::Compact);
        let note = match summary(item.page.changes()) {
            Some(changes) => Span::styled(changes, theme::NOW),
            None => theme::checksum(&item.trace.checksum),
        };
        tabs.chain([note]).collect()
    }
}

/// Where not all three fit, the header gives way, unless it is the one in question.
fn render_why(item: &Item, area: Rect, canvas: &mut Canvas) {
    let decision = Length(item.density.height(why::MOST_STEPS));
    let heights = match item.density {
        Density::Roomy => [Length(15), decision, Fill(1)],
        _ if area.height >= ROWS_FOR_WHY => [Fill(1), decision, Length(2)],
        _ if canvas.focus == Some(Panel::Header) => [Fill(1), Length(0), Length(2)],
        _ => [Length(0), Fill(1), Length(2)],
    };
    let areas: [Rect; 3] = Layout::vertical(heights).areas(area);
    let panels = [header::render, why::render_decision, why::render_versions];
    for (render, area) in panels.into_iter().zip(areas).filter(|(_, area)| area.height > 0) {
        render(item, area, canvas);
    }
}
