//! The visibility decision, question by question, and the row's other versions.

use ratatui::prelude::{Line, Rect, Span};

use super::Item;
use crate::heap::PointerState;
use crate::mvcc::Step;
use crate::survey::versions::{Ending, Version, versions};
use crate::ui::Panel;
use crate::ui::widgets::theme::{self, REDIRECT};
use crate::ui::widgets::{Canvas, draw, draw_wrapped, window};

pub const MAX_STEPS: usize = 6;

pub fn render_decision(item: &Item, area: Rect, canvas: &mut Canvas) {
    canvas.note(Panel::Decision, area);
    let title = "Is it visible?";
    let Some((_, verdict)) = item.tuple else {
        canvas.frame(area, title, "there is no tuple to test");
        return;
    };
    let mark = theme::verdict_mark(verdict);
    let mut detail =
        Line::from(Span::styled(format!("{} {}", mark.glyph, mark.meaning), mark.style));
    if item.trace.is_all_visible() {
        detail.push_span(" · scans skip this: the page is all-visible");
    }
    let steps = verdict.steps(item.context.snapshot.as_ref());
    let width = steps.iter().map(|step| step.question.len()).max().unwrap_or(0);
    let line = |(number, step): (usize, Step)| {
        Line::from_iter([
            Span::styled(format!("{number} "), theme::FAINT),
            format!("{:width$}  ", step.question).into(),
            Span::styled(
                step.answer.map_or("?   ", |yes| if yes { "yes " } else { "no  " }),
                theme::STRONG,
            ),
            step.reason.into(),
        ])
    };
    draw((1..).zip(steps).map(line), canvas.frame(area, title, detail), canvas);
}

pub fn render_versions(item: &Item, area: Rect, canvas: &mut Canvas) {
    let inside = canvas.panel(
        Panel::Versions,
        area,
        "Versions",
        "oldest first · ⇒ HOT update  → other update",
    );
    if item.tuple.is_none() && item.pointer.state() != PointerState::Redirect {
        return draw_wrapped("None.", inside, canvas);
    }
    let (versions, ending) = versions(item.context, item.tid());
    let spans = |position: usize| {
        let Version { tid, verdict, is_heap_only } = versions[position];
        let link = match position {
            0 => "",
            _ if is_heap_only => " ⇒ ",
            _ => " → ",
        };
        let state = match verdict {
            Some(verdict) => theme::verdict_mark(verdict).span(),
            None => Span::styled(format!("\u{a0}{}", REDIRECT.meaning), theme::FAINT),
        };
        let style =
            if tid == item.tid() { theme::NOW.patch(theme::SELECTED) } else { theme::PLAIN };
        [link.into(), Span::styled(tid.to_string(), style), state]
    };
    let last = match ending {
        Ending::Newest if versions.len() == 1 => " is the only version to be found".into(),
        Ending::Newest => String::new(),
        Ending::OtherPartition => " → another partition".into(),
        Ending::Gone(tid) => format!(" → {tid}, which is gone"),
        Ending::NotLoaded(tid) => format!(" → {tid}, in a block not loaded"),
        Ending::Loop(tid) => format!(" ⇒ {tid} again: the chain loops"),
        Ending::TooLong => " and more".into(),
    };
    let own = versions.iter().position(|version| version.tid == item.tid()).unwrap_or(0);
    let line = |count: usize| {
        let shown = window(versions.len(), count, own);
        let (before, after) = (shown.start > 0, shown.end < versions.len());
        let style = if matches!(ending, Ending::Loop(_)) { theme::BAD } else { theme::PLAIN };
        let end = if after { " …".into() } else { Span::styled(last.clone(), style) };
        Line::from_iter(
            before.then(|| "…".into()).into_iter().chain(shown.flat_map(spans)).chain([end]),
        )
    };
    // Wrapping leaves up to one version's width unused on each line but the last.
    let room =
        usize::from(inside.width) + usize::from(inside.height - 1) * usize::from(inside.width - 20);
    let fitting = (1..=versions.len()).map(line).take_while(|line| line.width() <= room).last();
    draw_wrapped(fitting.unwrap_or_else(|| line(1)), inside, canvas);
}
