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
mod screen;
mod snapshot;
mod values;
mod why;

use std::cell::Cell;

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::prelude::{Layout, Line, Rect, Span};
use strum::VariantArray;

pub(super) use self::snapshot::{SnapshotEditor, stepped, transactions};
use crate::heap::{ItemNumber, LinePointer, Tid, Tuple};
use crate::mvcc::Verdict;
use crate::scan::ScanContext;
use crate::timeline::page::PageTrace;
use crate::ui::page::{PageScreen, without_tuple};
use crate::ui::widgets::changes::summary;
use crate::ui::widgets::{Canvas, Density, draw, theme};
use crate::ui::{Action, Panel, Screen, ScreenText};

const ROWS_FOR_WHY: u16 = 14;

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
enum Pane {
    Why,
    Values,
    Bytes,
}

pub(super) struct ItemScreen {
    /// The Page screen, whose page and selection are inspected.
    pub page: PageScreen,
    pane: Pane,
    /// The first line in view, of the values and of the bytes.
    scroll: usize,
    /// The furthest that the values or the bytes could scroll, when they were last drawn.
    scroll_limit: Cell<usize>,
    editor: Option<SnapshotEditor>,
}

/// What the panels draw from.
struct Item<'a> {
    page: &'a PageScreen,
    context: &'a ScanContext,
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
    pub fn new(page: PageScreen) -> Self {
        Self { page, pane: Pane::Why, scroll: 0, scroll_limit: Cell::new(0), editor: None }
    }

    /// Returns to the first view. Unless the item is to stay in view, it is deselected.
    pub fn reset(&mut self, keeps_item: bool) {
        (self.pane, self.scroll) = (Pane::Why, 0);
        if !keeps_item {
            self.page.apply(Action::Deselect);
        }
    }

    fn draw(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        let (page, density) = (&self.page, canvas.density);
        let Some(item) = page.trace().zip(page.selected()).and_then(|(trace, number)| {
            let (context, pointer, tuple) =
                (page.context(), trace.pointer(number)?, trace.tuple(number));
            Some(Item { page, context, trace, number, pointer, tuple, density })
        }) else {
            let text = page.render(area, canvas);
            let sentence =
                self.editor.as_ref().map(SnapshotEditor::sentence).or(page.interjection());
            let default =
                "This page has no items to inspect. [ and ] go to other blocks, and Esc goes back.";
            return ScreenText { sentence: sentence.unwrap_or(default.into()), ..text };
        };
        self.scroll_limit.set(0);
        let [top, rest] =
            Layout::vertical([Length(items::height(&item, area)), Fill(1)]).areas(area);
        items::render(&item, self.editor.as_ref(), top, canvas);
        let pane = match canvas.focus {
            Some(Panel::Values) => Pane::Values,
            Some(Panel::Bytes) => Pane::Bytes,
            Some(Panel::Header | Panel::Decision | Panel::Versions) => Pane::Why,
            _ => self.pane,
        };
        match (density, pane) {
            (Density::Roomy, _) => {
                let [left, right] = Layout::horizontal([Length(80), Fill(1)]).areas(rest);
                let [upper, lower] = Layout::vertical([Fill(1); 2]).areas(right);
                render_why(&item, left, canvas);
                self.scrolled(&item, Pane::Values, upper, canvas);
                self.scrolled(&item, Pane::Bytes, lower, canvas);
            }
            (_, Pane::Why) => render_why(&item, rest, canvas),
            _ => self.scrolled(&item, pane, rest, canvas),
        }
        ScreenText {
            name: None,
            context: format!("{} · item {}", page.position(), item.number),
            sentence: self.sentence(&item),
            status: Self::status(&item, pane),
        }
    }

    /// Draws the values or the bytes, from the line that they are scrolled to.
    fn scrolled(&self, item: &Item, pane: Pane, area: Rect, canvas: &mut Canvas) {
        let (title, inside) = (pane.into(), item.density.inside(area));
        canvas.note(if pane == Pane::Values { Panel::Values } else { Panel::Bytes }, area);
        let lines = match pane {
            _ if !item.context.source.has_values() => {
                vec!["This trace was saved without --with-values, so it has none.".into()]
            }
            _ if canvas.redaction.hides_values_of(&item.context.source) => {
                vec!["Row values are left out. --with-values shows them.".into()]
            }
            Pane::Values => values::lines(item, inside.width.into()),
            _ => bytes::lines(item, inside.width.into()),
        };
        let limit = lines.len().saturating_sub(inside.height.into());
        self.scroll_limit.set(self.scroll_limit.get().max(limit));
        let first = self.scroll.min(limit);
        let mut detail = format!("item {}", item.tid());
        if limit > 0 {
            let last = first + usize::from(inside.height);
            detail += &format!(" · lines {}-{last} of {}", first + 1, lines.len());
            detail += if canvas.framing.names_keys() { " · PgUp PgDn" } else { "" };
        }
        canvas.frame(area, title, detail);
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

    fn status(item: &Item, shown: Pane) -> Line<'static> {
        let pane = |&pane: &Pane| match (pane == shown, <&str>::from(pane)) {
            (true, name) => Span::styled(format!("[{name}]"), theme::KEY),
            (false, name) => format!(" {name} ").into(),
        };
        let panes = Pane::VARIANTS
            .iter()
            .map(pane)
            .chain(["  ".into()])
            .filter(|_| item.density == Density::Compact);
        let note = match summary(item.page.changes()) {
            Some(changes) => Span::styled(changes, theme::NOW),
            None => theme::checksum(&item.trace.checksum),
        };
        panes.chain([note]).collect()
    }
}

/// Draws the header, the decision and the versions. The header is left out first.
fn render_why(item: &Item, area: Rect, canvas: &mut Canvas) {
    let decision = Length(item.density.height(why::MAX_STEPS));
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
