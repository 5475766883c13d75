//! The two snapshots: each one's text, the rows that it sees, and what its text means.

use itertools::Itertools;
use ratatui::prelude::{Line, Rect, Span};

use super::{NAMES, View};
use crate::mvcc::Snapshot;
use crate::text::{counted, shortened};
use crate::ui::Panel;
use crate::ui::widgets::{Canvas, draw, theme};

const TEXT_WIDTH: usize = 28;

pub fn render(view: &View, area: Rect, canvas: &mut Canvas) {
    if area.is_empty() {
        return;
    }
    let detail = "which transactions each reader counts";
    let inside = canvas.panel(Panel::Snapshots, area, "Snapshots", detail);
    let mut texts = view.contexts.map(|context| {
        let text = context.snapshot.as_ref().map_or("none".into(), Snapshot::to_string);
        Span::styled(shortened(&text, TEXT_WIDTH), theme::STRONG)
    });
    if let Some(editor) = &view.screen.editor {
        texts[0] = editor.prompt.span(TEXT_WIDTH);
    }
    let width = texts.iter().map(Span::width).max().unwrap_or(0);
    let line = |(side, text): (usize, Span<'static>)| {
        let (context, padding) = (view.contexts[side], " ".repeat(width - text.width()));
        let words = match view.screen.visible_rows(side) {
            Some(rows) => {
                let rows = counted(rows as u64, "row");
                format!("sees {rows}: {}", meaning(context.snapshot.as_ref()))
            }
            None if context.snapshot_warning.is_some() => {
                "rows n/a: VACUUM may have removed versions that it saw".into()
            }
            None => format!("rows n/a: {}", meaning(context.snapshot.as_ref())),
        };
        let room = usize::from(inside.width).saturating_sub(width + 5);
        let name = Span::styled(format!("{}  ", NAMES[side]), theme::KEY);
        Line::from_iter([name, text, format!("{padding}  {}", shortened(&words, room)).into()])
    };
    draw(texts.into_iter().enumerate().map(line), inside, canvas);
}

fn meaning(snapshot: Option<&Snapshot>) -> String {
    let Some(snapshot) = snapshot else { return "counts all that has committed".into() };
    let below = format!("counts the commits below {}", snapshot.xmax);
    match snapshot.running() {
        [] => below,
        running => format!("{below}, except {}", running.iter().join(", ")),
    }
}
