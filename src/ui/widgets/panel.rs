//! The frame around a panel, and ways to fill one.

use ratatui::prelude::{Line, Rect, Span, Text};
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Widget, Wrap};

use super::{Canvas, Density, theme};
use crate::ui::Panel;

impl Density {
    fn block(self) -> Block<'static> {
        match self {
            Self::Compact => Block::new().borders(Borders::TOP).padding(Padding::horizontal(1)),
            Self::Roomy => Block::bordered().padding(Padding::horizontal(1)),
        }
    }

    /// The height of a panel with this many rows inside.
    pub fn height(self, rows: usize) -> u16 {
        rows as u16 + if self == Self::Roomy { 2 } else { 1 }
    }

    pub fn inside(self, area: Rect) -> Rect {
        self.block().inner(area)
    }

    fn frame(self, area: Rect, canvas: &mut Canvas, title: &str, detail: Line) -> Rect {
        let mut heading = Line::from_iter([
            Span::styled(if self == Self::Roomy { " " } else { "─ " }, theme::FAINT),
            Span::styled(title, theme::STRONG),
            Span::raw(if detail.width() == 0 { "" } else { " · " }),
        ]);
        heading.extend(detail.spans);
        heading.push_span(" ");
        heading.style = theme::PLAIN;
        self.block().border_style(theme::FAINT).title(heading).render(area, canvas);
        self.inside(area)
    }
}

impl Canvas<'_> {
    /// Draws a frame around a panel that lessons can point at, and returns the area inside it.
    pub fn panel<'a>(
        &mut self,
        panel: Panel,
        area: Rect,
        title: &'a str,
        detail: impl Into<Line<'a>>,
    ) -> Rect {
        self.note(panel, area);
        self.density.frame(area, self, title, detail.into())
    }

    /// Draws a frame, with `detail` after the title, and returns the area inside it.
    pub fn frame<'a>(&mut self, area: Rect, title: &'a str, detail: impl Into<Line<'a>>) -> Rect {
        self.places.frames.push(area);
        self.density.frame(area, self, title, detail.into())
    }

    /// As [`Self::frame`], but only a rule along the top, however much room there is.
    pub fn rule<'a>(&mut self, area: Rect, title: &'a str, detail: impl Into<Line<'a>>) -> Rect {
        Density::Compact.frame(area, self, title, detail.into())
    }
}

pub fn draw<'a>(lines: impl IntoIterator<Item = Line<'a>>, area: Rect, canvas: &mut Canvas) {
    Text::from_iter(lines).render(area, canvas);
}

pub fn draw_wrapped<'a>(text: impl Into<Text<'a>>, area: Rect, canvas: &mut Canvas) {
    Paragraph::new(text).wrap(Wrap { trim: true }).render(area, canvas);
}

/// The `shown` of `total` positions that best centre `focus`.
pub fn window(total: usize, shown: usize, focus: usize) -> std::ops::Range<usize> {
    let start = focus.saturating_sub(shown / 2).min(total.saturating_sub(shown));
    start..total.min(start + shown)
}

/// A rule with a title, across the top of a part of a panel. Returns the area below it.
pub fn subheading(title: &str, area: Rect, canvas: &mut Canvas) -> Rect {
    let rule = Block::new().borders(Borders::TOP).border_style(theme::FAINT);
    let rule = rule.title(Span::styled(format!("{title} "), theme::FAINT));
    (&rule).render(area, canvas);
    rule.inner(area)
}

/// A panel with no frame, whose name and legend stand in a gutter beside it.
pub struct Columns {
    pub gutter: Rect,
    pub main: Rect,
}

impl Columns {
    pub fn of(area: Rect) -> Self {
        const GUTTER: u16 = 14;
        let (x, gap) = (area.x + 1, area.width / 100);
        let main = Rect { x: x + GUTTER + 1 + gap, width: area.width - GUTTER - 3 - gap, ..area };
        Self { gutter: Rect { x, width: GUTTER, ..area }, main }
    }
}
