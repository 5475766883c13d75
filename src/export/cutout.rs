//! One panel, cut out of a screen that is drawn unseen, with its titles and its footnotes.

use itertools::Itertools;
use ratatui::prelude::{Buffer, Line, Position, Rect, Size, Span, Widget};

use crate::ui::{Overlay, Panel, Ui};

/// Trimming leaves this many columns, for the footnotes.
const FEWEST_COLUMNS: u16 = 40;

/// What is cut off a panel's bottom and its right side, where they are blank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trim {
    Nothing,
    Rows,
    RowsAndColumns,
}

/// A screen that was drawn to have a panel cut out of it.
pub struct Drawn {
    buffer: Buffer,
    /// The panel's parts, each as its rows. A screen with two sides has a part on each.
    parts: Vec<Vec<Rect>>,
    footnotes: Vec<Line<'static>>,
}

/// The cells that a panel needs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Extent {
    pub columns: u16,
    pub rows: u16,
    /// Those of the rows that are not blank.
    pub used_rows: u16,
    pub footnote_rows: u16,
}

impl Extent {
    pub fn union(self, other: Self) -> Self {
        Self {
            columns: self.columns.max(other.columns),
            rows: self.rows.max(other.rows),
            used_rows: self.used_rows.max(other.used_rows),
            footnote_rows: self.footnote_rows.max(other.footnote_rows),
        }
    }

    pub fn size(self) -> Size {
        Size::new(self.columns, self.rows + self.footnote_rows)
    }
}

impl Drawn {
    /// `None` if the screen has no such panel.
    pub fn new(ui: &Ui, panel: Panel, screen: Size, overlay: &Overlay) -> Option<Self> {
        let mut buffer = Buffer::empty(Rect::from((Position::ORIGIN, screen)));
        let places = ui.render_around(panel, &mut buffer, overlay);
        let rows = |area: Rect| {
            // A panel within a frame goes by that frame's title.
            let mut around = places.frames.iter().filter(|it| it.y < area.y);
            let frame = around.rfind(|frame| frame.intersection(area) == area);
            let title = frame.map(|frame| Rect { y: frame.y, height: 1, ..area });
            Vec::from_iter(title.into_iter().chain(area.rows()))
        };
        let areas = places.panels.iter().filter(|(it, _)| *it == panel);
        let parts = Vec::from_iter(areas.map(|(_, area)| rows(area.intersection(buffer.area))));
        (!parts.is_empty()).then_some(Self { buffer, parts, footnotes: places.footnotes })
    }

    /// Each of the panel's rows, and where it goes. Parts lie side by side unless they are stacked.
    fn arranged(&self, is_stacked: bool) -> Vec<(Rect, Position)> {
        let (mut placed, mut corner) = (Vec::new(), Position::ORIGIN);
        for rows in &self.parts {
            placed.extend(rows.iter().zip(corner.y..).map(|(&row, y)| (row, (corner.x, y).into())));
            match is_stacked {
                true => corner.y += rows.len() as u16,
                false => corner.x += rows.first().map_or(0, |row| row.width),
            }
        }
        placed
    }

    pub fn extent(&self, is_stacked: bool, trim: Trim) -> Extent {
        let placed = self.arranged(is_stacked);
        let inked = |(row, to): &(Rect, Position)| {
            // A title's rule runs on to the panel's end, however little is under it.
            let has_ink = |&at: &Position| !matches!(self.buffer[at].symbol(), " " | "─");
            let last = row.positions().filter(has_ink).last()?;
            Some(Position::new(to.x + last.x - row.x, to.y))
        };
        let ends = Vec::from_iter(placed.iter().filter_map(inked));
        let mut columns = placed.iter().map(|(row, to)| to.x + row.width).max().unwrap_or(0);
        let mut rows = placed.iter().map(|(_, to)| to.y + 1).max().unwrap_or(0);
        if trim != Trim::Nothing {
            rows = ends.iter().map(|end| end.y + 1).max().unwrap_or(1);
        }
        if trim == Trim::RowsAndColumns {
            columns = ends.iter().map(|end| end.x + 3).fold(FEWEST_COLUMNS, u16::max).min(columns);
        }
        Extent {
            columns,
            rows,
            used_rows: ends.iter().map(|end| end.y).unique().count() as u16,
            footnote_rows: self.footnotes_within(columns).len() as u16,
        }
    }

    /// The footnotes' rows, with a margin of one column on each side.
    fn footnotes_within(&self, columns: u16) -> Vec<Line<'static>> {
        let width = usize::from(columns.saturating_sub(2)).max(1);
        self.footnotes.iter().flat_map(|line| wrapped(line, width)).collect()
    }
}

/// Breaks a line between the entries of a list if it can, and otherwise between words.
fn wrapped(line: &Line, width: usize) -> Vec<Line<'static>> {
    let graphemes = Vec::from_iter(line.styled_graphemes(line.style));
    let spans =
        Vec::from_iter(graphemes.iter().map(|it| Span::styled(it.symbol.to_owned(), it.style)));
    let (mut rows, mut rest) = (Vec::new(), &spans[..]);
    while !rest.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|span| {
            used += span.width();
            used <= width
        });
        let fitting = fitting.count().max(1);
        let last = |gap: &[&str]| {
            let is_at = |&at: &usize| {
                rest[at..].iter().take(gap.len()).map(|it| &*it.content).eq(gap.iter().copied())
            };
            (1..=fitting).rfind(is_at).map(|at| (at, at + gap.len()))
        };
        let (end, next) = match fitting == rest.len() {
            true => None,
            false => last(&[" ", "·", " "]).or(last(&[" ", " "])).or(last(&[" "])),
        }
        .unwrap_or((fitting, fitting));
        rows.push(Line::from(rest[..end].to_vec()));
        rest = &rest[next..];
    }
    rows
}

/// How a panel is cut out, which is the same for every frame of a recording.
#[derive(Clone, Copy)]
pub struct Cutout {
    pub panel: Panel,
    pub screen: Size,
    pub is_stacked: bool,
    pub extent: Extent,
}

impl Cutout {
    pub fn size(&self) -> Size {
        self.extent.size()
    }

    pub fn frame(&self, ui: &Ui, overlay: &Overlay) -> Option<Buffer> {
        let drawn = Drawn::new(ui, self.panel, self.screen, overlay)?;
        let mut frame = Buffer::empty(Rect::from((Position::ORIGIN, self.size())));
        let Extent { columns, rows, .. } = self.extent;
        for (row, to) in drawn.arranged(self.is_stacked).into_iter().filter(|it| it.1.y < rows) {
            for (from, x) in row.positions().zip(to.x..columns) {
                frame[(x, to.y)] = drawn.buffer[from].clone();
            }
        }
        for (line, y) in drawn.footnotes_within(columns).into_iter().zip(rows..frame.area.height) {
            line.render(Rect::new(1, y, columns - 1, 1), &mut frame);
        }
        Some(frame)
    }
}
