//! What the screens draw on: the cells, and a note of what lies where.

use std::ops::{Deref, DerefMut};

use crossterm::event::KeyCode;
use ratatui::prelude::{Buffer, Line, Position, Rect};

use crate::heap::ItemNumber;
use crate::redaction::Redaction;
use crate::ui::Panel;

pub const MIN_WIDTH: u16 = 80;
pub const MIN_HEIGHT: u16 = 24;

/// Whether there is room for whole boxes and extra panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Density {
    Compact,
    Roomy,
}

impl Density {
    /// Roomy from a terminal of 130×44 on. `body` is the terminal less five rows.
    pub fn of(body: Rect) -> Self {
        if body.width >= 130 && body.height >= 39 { Self::Roomy } else { Self::Compact }
    }
}

/// What a frame is drawn for, which decides what surrounds its panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Live,
    /// As the live screen, but without the parts that would only say that a time is missing.
    Recording,
    /// For a browser, where the program's keys do nothing: bare, but for the status line.
    Browser,
    /// A recording of the panels, their label and any caption.
    Bare,
    /// For cutting the panel in focus out, so nothing is highlighted or dimmed.
    Panel,
}

impl Framing {
    pub fn shows_missing_times(self) -> bool {
        self == Self::Live
    }

    pub fn names_keys(self) -> bool {
        matches!(self, Self::Live | Self::Recording)
    }
}

/// What a click at some place means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A tab or a hint, which stands for its key.
    Key(KeyCode),
    Item(ItemNumber),
    /// A run, from its start at the left to its end at the right.
    Timeline,
    /// A position in what the screen lists: a lane, a table or a page.
    Nth(usize),
    /// A side, and an entry of its bitmap.
    Entry(usize, u32),
    /// A row and a column of the grid.
    Cell(usize, usize),
}

/// Where things were drawn in one frame.
#[derive(Default)]
pub struct Places {
    pub panels: Vec<(Panel, Rect)>,
    /// The frames that are no panel themselves. Each has its title in its top row.
    pub frames: Vec<Rect>,
    /// What must go under the panel in focus if it is shown alone, such as its legend and label.
    pub footnotes: Vec<Line<'static>>,
    targets: Vec<(Rect, Target)>,
}

impl Places {
    pub fn panels(&self) -> impl Iterator<Item = Panel> {
        self.panels.iter().map(|&(panel, _)| panel)
    }

    /// The topmost target at a position, which is the one drawn last.
    pub fn at(&self, position: Position) -> Option<(Rect, Target)> {
        self.targets.iter().rfind(|(area, _)| area.contains(position)).copied()
    }
}

/// A run's position, drawn as a bar after the status.
pub struct SeekBar {
    pub step: usize,
    pub last: usize,
    /// The text that follows the bar.
    pub time: String,
}

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub places: Places,
    /// The panel that a layout keeps when it must leave some out.
    pub focus: Option<Panel>,
    /// The only panels to draw, if a lesson has chosen some.
    pub only: Option<&'a [Panel]>,
    pub density: Density,
    /// The seek bar, which a screen that plays a run sets.
    pub timeline: Option<SeekBar>,
    pub redaction: Redaction,
    pub framing: Framing,
    /// Where the screen's figures come from, as in `simulated`. A screen sets this unless each of
    /// its panels says so itself, and it is shown wherever the rest of the screen is left out.
    pub provenance: Vec<String>,
}

impl Canvas<'_> {
    /// Whether a screen that can leave this panel out is to draw it.
    pub fn shows(&self, panel: Panel) -> bool {
        self.only.is_none_or(|only| only.contains(&panel)) || self.focus == Some(panel)
    }

    /// Whether a lesson has asked for this panel, which a screen then draws even if it is behind a key.
    pub fn is_asked_for(&self, panel: Panel) -> bool {
        self.only.is_some_and(|only| only.contains(&panel)) || self.focus == Some(panel)
    }

    /// Records where a panel lies. `area` includes its frame, or a margin on each side.
    pub fn note(&mut self, panel: Panel, area: Rect) {
        if !area.is_empty() {
            self.places.panels.push((panel, area));
        }
    }

    pub fn target(&mut self, area: Rect, target: Target) {
        self.places.targets.push((area, target));
    }

    /// Records a target of one row, at a column and a row within `area`.
    pub fn target_within(&mut self, area: Rect, [x, y, width]: [usize; 3], target: Target) {
        let place = Rect::new(area.x + x as u16, area.y + y as u16, width as u16, 1);
        self.target(place.intersection(area), target);
    }

    pub fn forget_targets(&mut self) {
        self.places.targets.clear();
    }
}

impl Deref for Canvas<'_> {
    type Target = Buffer;

    fn deref(&self) -> &Buffer {
        self.buffer
    }
}

impl DerefMut for Canvas<'_> {
    fn deref_mut(&mut self) -> &mut Buffer {
        self.buffer
    }
}
