//! Colours and glyphs. Every state has a glyph of its own, so colour is never the only sign.
//!
//! A named colour stands for a role here. [`crate::look`] gives it the theme's own.

use ratatui::prelude::{Color, Line, Modifier, Span, Style};

use crate::heap::PointerState;
use crate::heap::checksum::Check;
use crate::mvcc::Verdict;
use crate::redaction::Redaction;
use crate::text::printable;
use crate::warning::Warning;

pub const PLAIN: Style = Style::new().fg(Color::Reset);
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().fg(Color::DarkGray);
pub const SELECTED: Style = Style::new().add_modifier(Modifier::REVERSED);
/// Added to a colour, it fills the whole cell with that colour.
pub const SOLID: Style = SELECTED;
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const KEY: Style = STRONG.fg(Color::Cyan);
/// What is happening at this step.
pub const NOW: Style = STRONG.fg(Color::Yellow);
pub const HIGHLIGHT: Color = Color::Yellow;
pub const DONE: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const MEMORY: Style = Style::new().fg(Color::Cyan);
pub const PREFETCH: Style = Style::new().fg(Color::Magenta);
pub const WAITING: Style = Style::new().fg(Color::Yellow);

/// A bar's glyph for each height, in eighths of a row.
pub const BARS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// How one state is drawn, and what a legend calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub glyph: &'static str,
    pub style: Style,
    pub meaning: &'static str,
}

pub const fn mark(glyph: &'static str, style: Style, meaning: &'static str) -> Mark {
    Mark { glyph, style, meaning }
}

pub const CURRENT: Mark = mark("●", NOW, "now");
pub const VISIBLE: Mark = mark("✓", DONE, "visible");
pub const INVISIBLE: Mark = mark("✗", BAD, "not visible");
pub const UNKNOWN: Mark = mark("?", WAITING, "unknown");
pub const REDIRECT: Mark = mark("→", PLAIN, "redirect");
pub const DEAD: Mark = mark("†", PLAIN, "dead");
pub const UNUSED: Mark = mark("_", PLAIN, "unused");
pub const PREFETCHED: Mark = mark("◆", PREFETCH, "prefetch");
pub const WAITED: Mark = mark("!", BAD.add_modifier(Modifier::REVERSED), "had to wait");

pub fn verdict_mark(verdict: Verdict) -> Mark {
    verdict.visibility().map_or(UNKNOWN, |is_visible| if is_visible { VISIBLE } else { INVISIBLE })
}

/// A line pointer's mark. A normal pointer has none, since its mark depends on its tuple.
pub fn pointer_mark(state: PointerState) -> Option<Mark> {
    match state {
        PointerState::Normal => None,
        PointerState::Redirect => Some(REDIRECT),
        PointerState::Dead => Some(DEAD),
        PointerState::Unused => Some(UNUSED),
    }
}

/// A warning, as a screen's sentence.
pub fn note(warning: &Warning) -> Line<'static> {
    Line::styled(format!("Note: {}.", printable(&warning.to_string())), WAITING)
}

pub fn checksum(check: &Check) -> Span<'static> {
    Span::styled(check.label(), if matches!(check, Check::Failed(_)) { BAD } else { PLAIN })
}

impl Mark {
    pub fn span(self) -> Span<'static> {
        Span::styled(self.glyph, self.style)
    }
}

pub fn legend(marks: &[Mark]) -> Line<'static> {
    let entry = |(index, mark): (usize, &Mark)| {
        [
            Span::raw(if index > 0 { "  " } else { "" }),
            mark.span(),
            Span::raw(format!(" {}", mark.meaning)),
        ]
    };
    marks.iter().enumerate().flat_map(entry).collect()
}

/// The legend of as many of the first `marks` as fit in `width`.
pub fn legend_within(marks: impl IntoIterator<Item = Mark>, width: u16) -> Line<'static> {
    let mut marks = Vec::from_iter(marks);
    while legend(&marks).width() > width.into() {
        marks.pop();
    }
    legend(&marks)
}

/// A legend after some words.
pub fn keyed(words: String, marks: &[Mark]) -> Line<'static> {
    [Span::raw(words + " · ")].into_iter().chain(legend(marks).spans).collect()
}

/// A benchmark's warnings, a line for each.
pub fn warnings(warnings: &[Warning], redaction: Redaction) -> Vec<Line<'static>> {
    let text = |warning| printable(&format!("Warning: {}.", redaction.warning(warning)));
    warnings.iter().map(|warning| Line::styled(text(warning), WAITING)).collect()
}
