//! The columns of the table of rows: each one's heading, and its text for each item.

use ratatui::prelude::{Line, Span};

use super::{NAMES, View};
use crate::heap::{Infomask, ItemNumber, PointerState, Tuple, Xid};
use crate::mvcc::{Deletion, Insertion, Verdict, XactOutcome};
use crate::query::Role;
use crate::survey::changes::Change;
use crate::survey::history::has_successor;
use crate::survey::versions::{next_version, versions};
use crate::text::shortened;
use crate::ui::widgets::changes::mark_of;
use crate::ui::widgets::theme;
use crate::ui::widgets::values::brief;

/// A value is cut to this many columns.
const VALUE_WIDTH: usize = 24;
/// More of the table's columns than this fit on no terminal.
const MAX_COLUMNS: usize = 100;

pub struct Column {
    pub heading: String,
    /// A cell for each item.
    pub cells: Vec<Line<'static>>,
    pub is_numeric: bool,
}

impl Column {
    fn of(heading: &str, cells: impl Iterator<Item = Line<'static>>) -> Self {
        Self { heading: heading.into(), cells: cells.collect(), is_numeric: false }
    }

    pub fn width(&self) -> usize {
        self.cells.iter().map(Line::width).fold(Span::raw(&self.heading).width(), usize::max)
    }
}

fn faint(text: impl Into<String>) -> Line<'static> {
    Span::styled(text.into(), theme::FAINT).into()
}

fn tuple<'a>(view: &View<'a>, item: ItemNumber) -> Option<Tuple<'a>> {
    view.trace.tuple(item).map(|(tuple, _)| tuple)
}

/// The row's first value, which stands for the row in a sentence.
pub fn label(view: &View, tuple: Tuple) -> Option<String> {
    let mut cells = view.contexts[1]
        .source
        .columns
        .cells(tuple)
        .filter(|_| view.shows_values_of(&view.contexts[1].source));
    let first = cells.find(|cell| cell.column.role == Role::Ordinary)?;
    Some(brief(&first, VALUE_WIDTH))
}

pub fn pointers(view: &View, items: &[ItemNumber]) -> Column {
    let page = view.screen.page();
    let cell = |&item: &ItemNumber| {
        let mark = view.changes.of(item).map_or(" ".into(), |change| mark_of(change).span());
        let is_selected = page.selected() == Some(item);
        let style = if is_selected { theme::NOW.patch(theme::SELECTED) } else { theme::PLAIN };
        Line::from_iter([mark, " ".into(), Span::styled(view.tid(item).to_string(), style)])
    };
    Column::of("  pointer", items.iter().map(cell))
}

/// Where each pointer leads.
pub fn offsets(view: &View, items: &[ItemNumber]) -> Column {
    let cell = |&item: &ItemNumber| {
        let pointer = view.page.pointer(item).filter(|pointer| pointer.is_normal());
        pointer.map_or_else(Line::default, |it| format!("→ {}", it.offset()).into())
    };
    Column::of("to byte", items.iter().map(cell))
}

/// The table's own columns, from the first in view.
pub fn values(view: &View, items: &[ItemNumber]) -> Vec<Column> {
    let source = &view.contexts[1].source;
    let lack = match () {
        _ if !source.has_values() => Some("not saved"),
        _ if !view.shows_values_of(source) => Some("left out"),
        _ => source.columns.list.is_empty().then_some("no --columns"),
    };
    if let Some(lack) = lack {
        let cell = |&item| tuple(view, item).map_or_else(Line::default, |_| faint(lack));
        return vec![Column::of("values", items.iter().map(cell))];
    }
    let shown = view.screen.first_column..view.screen.first_column + MAX_COLUMNS;
    let listed = source.columns.list.iter().take(shown.end).skip(shown.start);
    let mut columns = Vec::from_iter(listed.map(|column| {
        let heading = shortened(&column.spelled(), VALUE_WIDTH);
        (column.role, Column { heading, cells: Vec::new(), is_numeric: false })
    }));
    for &item in items {
        let cells = tuple(view, item).into_iter().flat_map(|tuple| source.columns.cells(tuple));
        let mut cells = cells.skip(shown.start);
        for (_, column) in &mut columns {
            let cell = cells.next();
            let value = cell.as_ref().and_then(|cell| cell.value.as_ref().ok()?.as_ref());
            column.is_numeric |= value.is_some_and(|value| value.is_number());
            let style = if value.is_some() { theme::PLAIN } else { theme::FAINT };
            let text = cell.map(|cell| brief(&cell, VALUE_WIDTH)).unwrap_or_default();
            column.cells.push(Span::styled(text, style).into());
        }
    }
    columns.into_iter().filter(|(role, _)| *role != Role::Dropped).map(|it| it.1).collect()
}

/// What stands in place of the values, for an item that has no tuple.
pub fn without_values(view: &View, item: ItemNumber) -> Option<String> {
    tuple(view, item).is_none().then_some(())?;
    let state = match view.page.pointer(item).map(|pointer| pointer.state()) {
        Some(PointerState::Normal) => "damaged",
        state => state.map_or("gone", PointerState::name),
    };
    let page = view.screen.page();
    let earlier = page.earlier_stage().filter(|_| view.changes.of(item) == Some(Change::Removed));
    let was = earlier.filter(|it| view.shows_values_of(&it.source)).and_then(|context| {
        let page = context.source.relation.valid_page(view.trace.block)?;
        label(view, page.valid_tuple(page.pointer(item)?).ok()?)
    });
    Some(was.map_or_else(|| state.into(), |was| format!("{state}, was {was}")))
}

pub fn header(view: &View, items: &[ItemNumber]) -> Vec<Column> {
    let column = |heading, cell: fn(Tuple) -> Line<'static>| {
        let cells = items.iter().map(|&item| tuple(view, item).map(cell).unwrap_or_default());
        Column { is_numeric: true, ..Column::of(heading, cells) }
    };
    let xmin = |tuple: Tuple| match tuple.is_frozen() {
        true => faint("frozen"),
        false => tuple.xmin().to_string().into(),
    };
    let xmax = |tuple: Tuple| {
        let is_multi = tuple.infomask().contains(Infomask::XMAX_IS_MULTI);
        let id = format!("{}{}", if is_multi { "m" } else { "" }, tuple.xmax());
        match tuple.xmax() {
            Xid::INVALID => faint("0"),
            _ if tuple.was_updated() => Span::styled(id, theme::STRONG).into(),
            // It is a lock, or a deleter that is known to have rolled back.
            _ => faint(format!("({id})")),
        }
    };
    vec![column("xmin", xmin), column("xmax", xmax)]
}

/// Each item's next version, and a line that joins the versions of one row.
pub fn chain(view: &View, items: &[ItemNumber], heading: &str) -> Column {
    let context = view.contexts[1];
    let nexts = Vec::from_iter(items.iter().map(|&item| next_version(context, view.tid(item))));
    let on_page = |item| {
        let tids = versions(context, view.tid(item)).0.into_iter().map(|version| version.tid);
        Vec::from_iter(tids.filter(|tid| tid.block == view.trace.block).map(|tid| tid.item))
    };
    let first = || items.iter().zip(&nexts).find(|(_, next)| next.is_some()).map(|it| *it.0);
    let selected = view.screen.page().selected().map(on_page).filter(|chain| chain.len() > 1);
    let joined = selected.or_else(|| first().map(on_page)).filter(|chain| chain.len() > 1);
    let joined = joined.unwrap_or_default();
    let [top, bottom] = [joined.iter().min(), joined.iter().max()];
    let cell = |(item, next): (&ItemNumber, &Option<_>)| {
        let start = if joined.last() == Some(item) { "◀" } else { "─" };
        let line = match Some(item) {
            at if at == top => format!("{start}┐"),
            at if at == bottom => format!("{start}┘"),
            _ if joined.contains(item) => format!("{start}┤"),
            at if top < at && at < bottom => " │".into(),
            _ => "  ".into(),
        };
        let next = next.map(|tid| format!(" {tid}")).unwrap_or_default();
        Line::from_iter([Span::styled(line, theme::PREFETCH), next.into()])
    };
    Column::of(heading, items.iter().zip(&nexts).map(cell))
}

/// Each snapshot's verdicts. With `has_reasons`, each names the transaction that decided it.
pub fn verdicts(view: &View, items: &[ItemNumber], has_reasons: bool) -> Vec<Column> {
    let column = |side: usize| {
        let mut checker = view.contexts[side].checker();
        let cell = |&item: &ItemNumber| {
            let Some(tuple) = tuple(view, item) else { return Line::default() };
            let verdict = checker.verdict(tuple);
            let (word, reason) = words(verdict, has_successor(tuple, view.trace.block, item));
            let mark = theme::verdict_mark(verdict);
            let reason = reason.filter(|_| has_reasons).unwrap_or_default();
            Line::from_iter([
                Span::styled(format!("{} {word}", mark.glyph), mark.style),
                reason.into(),
            ])
        };
        Column::of(&format!("snapshot {}", NAMES[side]), items.iter().map(cell))
    };
    (0..NAMES.len()).map(column).collect()
}

/// A verdict in a word or two, and the words that add its reason.
fn words(verdict: Verdict, has_successor: bool) -> (&'static str, Option<String>) {
    let deleter = match verdict.deletion {
        Deletion::By(xid, _) | Deletion::ByMember(_, xid, _) => Some(xid),
        _ => None,
    };
    match (verdict.visibility(), verdict.insertion) {
        (None, _) => ("unknown", None),
        (Some(true), _) => ("visible", deleter.map(|xid| format!(", as {xid} does not count"))),
        (_, insertion) if insertion.took_effect() => {
            let word = if has_successor { "replaced" } else { "deleted" };
            (word, deleter.map(|xid| format!(" by {xid}")))
        }
        (_, Insertion::By(xid, XactOutcome::Aborted(_))) => {
            ("rolled back", Some(format!(" with {xid}")))
        }
        (_, Insertion::By(xid, _)) => ("too new", Some(format!(", as {xid} does not count"))),
        _ => ("moved", None),
    }
}
