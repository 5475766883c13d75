//! What each transaction did to the page, as sentences, oldest first.

use itertools::Itertools;
use ratatui::prelude::{Line, Rect, Span};

use super::View;
use super::columns::label;
use crate::heap::{ItemNumber, PointerState};
use crate::mvcc::XactOutcome;
use crate::survey::history::{Work, history};
use crate::text::{counted, shortened};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, theme};

/// More rows than this are counted, and not named.
const MAX_NAMED: usize = 2;

pub fn lines(view: &View) -> Vec<Line<'static>> {
    let context = view.contexts[1];
    let all = history(&context.source, view.trace.block, view.page);
    let mut lines = Vec::from_iter(all.iter().map(|work| line(view, work)));
    let cleared = view.page.pointers().filter(|(_, it)| it.state() != PointerState::Normal).count();
    if cleared > 0 {
        let words = format!("removed the tuples of {}.", counted(cleared as u64, "pointer"));
        lines.push(Line::from_iter([
            Span::styled("VACUUM or pruning ", theme::STRONG),
            words.into(),
        ]));
    }
    if lines.is_empty() {
        lines.push("No tuple names a transaction: any that are here are frozen.".into());
    }
    lines
}

fn line(view: &View, work: &Work) -> Line<'static> {
    let name = |&item: &ItemNumber| {
        let tuple = view.trace.tuple(item).map(|(tuple, _)| tuple);
        tuple.and_then(|tuple| label(view, tuple)).unwrap_or_else(|| view.tid(item).to_string())
    };
    let deed = |(verb, items): (&str, &Vec<ItemNumber>)| match items.len() {
        0 => None,
        1..=MAX_NAMED => Some(format!("{verb} {}", items.iter().map(name).join(" and "))),
        count => Some(format!("{verb} {count} of these rows")),
    };
    let deeds =
        [("inserted", &work.inserted), ("updated", &work.updated), ("deleted", &work.deleted)];
    let ending = match work.outcome {
        XactOutcome::Committed(_) => Span::styled("committed", theme::DONE),
        XactOutcome::Aborted(_) => Span::styled("rolled back", theme::BAD),
        XactOutcome::Unfinished => Span::styled("has not committed", theme::WAITING),
        _ => Span::styled("may or may not have committed", theme::WAITING),
    };
    Line::from_iter([
        Span::styled(format!("Transaction {} ", work.xid), theme::STRONG),
        format!("{}, and ", shortened(&deeds.into_iter().filter_map(deed).join(", "), 200)).into(),
        ending,
        ".".into(),
    ])
}

/// Draws the latest `lines` that fit.
pub fn render(lines: Vec<Line<'static>>, area: Rect, canvas: &mut Canvas) {
    if area.is_empty() {
        return;
    }
    let left_out = lines.len().saturating_sub(canvas.density.inside(area).height.into());
    let detail = match left_out {
        0 => "as far as this page still shows it".into(),
        _ => format!("the latest {} of {}", lines.len() - left_out, lines.len()),
    };
    let inside = canvas.panel(Panel::History, area, "What happened", detail);
    draw(lines.into_iter().skip(left_out), inside, canvas);
}
