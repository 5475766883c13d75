//! The latest prefetches: what each aimed at, how far ahead, and whether it could help.

use ratatui::prelude::{Line, Rect, Span};

use super::view::View;
use crate::scan::seq::{Aim, Prefetch};
use crate::text::{counted, grouped};
use crate::timeline::page_state::{IssuedPrefetch, LineState};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, PREFETCHED};
use crate::ui::widgets::{Canvas, draw, draw_wrapped};

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Prefetch, area);
    let issued = &view.state.prefetches;
    if issued.is_empty() {
        let inside = canvas.frame(area, "Prefetch", "");
        let name = view.screen.label(view.redaction);
        let note = match view.trace.end.prefetches.len() {
            0 => format!("{name} issues none on this page."),
            total => format!("None yet. {name} will issue {total} on this page."),
        };
        return draw_wrapped(note, inside, canvas);
    }
    let share = |found: LineState| {
        (issued.iter().filter(|prefetch| prefetch.found == found).count() * 100 + issued.len() / 2)
            / issued.len()
    };
    let [in_use, repeated, new] =
        [LineState::InUse, LineState::Prefetched, LineState::Untouched].map(share);
    let shares = format!("{in_use}% on a line in use, {repeated}% repeated, {new}% new");
    let inside = canvas.frame(area, "Prefetch", format!("{} so far: {shares}", issued.len()));
    let measured = view.map.map(|map| {
        let fetched = map.fetches().filter(|fetch| fetch.step <= view.step).count();
        Line::styled(
            format!("Measured: {fetched} of them had to fetch a line from memory."),
            theme::STRONG,
        )
    });

    let line = |(age, issued): (usize, &IssuedPrefetch)| {
        let Prefetch { address, .. } = issued.prefetch;
        let finding = match issued.found {
            LineState::InUse => "line in use",
            LineState::Prefetched => "repeated",
            LineState::Untouched => "new line",
        };
        let byte = format!(", byte {}", address % view.trace.geometry.page_size());
        let text = format!(
            " {}{byte} · {} · {finding}",
            target(view, issued.prefetch),
            distance(issued.prefetch)
        );
        Line::from_iter([
            PREFETCHED.span(),
            Span::styled(text, if age == 0 { theme::PLAIN } else { theme::FAINT }),
        ])
    };
    let latest = issued.iter().rev().enumerate().map(line).take(inside.height.into());
    draw(measured.into_iter().chain(latest), inside, canvas);
}

pub fn target(view: &View, prefetch: Prefetch) -> String {
    match prefetch.aim {
        Aim::Pointer { item, .. } => format!("pointer {item}"),
        Aim::Tuple { item, .. } => format!("tuple {item}"),
        Aim::LaterPage => {
            let sign = if view.screen.plan().is_backward { '-' } else { '+' };
            format!("page {sign}{}", prefetch.address / view.trace.geometry.page_size())
        }
    }
}

/// How far ahead a prefetch aims: in items where that has a meaning, and in signed bytes.
fn distance(prefetch: Prefetch) -> String {
    let sign = if prefetch.address < prefetch.from { '-' } else { '+' };
    let bytes = grouped(prefetch.address.abs_diff(prefetch.from) as u64);
    match prefetch.aim {
        Aim::Pointer { items_ahead, .. } | Aim::Tuple { items_ahead, .. } => {
            format!("{} ahead, {sign}{bytes} B", counted(items_ahead.into(), "item"))
        }
        Aim::LaterPage => format!("{bytes} B ahead in the scan"),
    }
}
