//! Finding the size of screen at which a panel best fills a picture.
//!
//! A screen gives its panels what room it has, and nothing here knows how. So it is drawn at
//! several sizes, and the panel is measured in each.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use ratatui::layout::Size;
use strum::VariantNames;

use super::cutout::{Cutout, Drawn, Extent, Trim};
use super::{Sizing, Unfit};
use crate::ui::{MIN_HEIGHT, MIN_WIDTH, Overlay, Panel, Ui};

const WIDTHS: [u16; 3] = [MIN_WIDTH, 100, 128];
const HEIGHTS: [u16; 10] = [MIN_HEIGHT, 28, 32, 37, 43, 50, 60, 75, 100, 150];
const SMALLEST: Size = Size::new(MIN_WIDTH, MIN_HEIGHT);

/// What a panel is to fill.
enum Room {
    /// So many columns, and up to so many rows.
    Cells(Size),
    Pixels([usize; 2]),
}

pub struct Fitting {
    panel: Panel,
    room: Room,
    trim: Trim,
    /// Each size of screen, with the most that the panel has needed side by side, and stacked.
    screens: Vec<(Size, [Extent; 2])>,
    /// The panel's sizes on the smallest screen, at the moments that have been measured.
    seen: Vec<Size>,
    /// The panels of the screens that lacked this one.
    others: BTreeSet<&'static str>,
}

impl Fitting {
    /// Only a still is trimmed, since an animation may draw anywhere between the measured moments.
    pub fn new(panel: Panel, sizing: Sizing, is_still: bool) -> Self {
        let size = sizing.screen();
        let (room, screens) = match sizing {
            Sizing { pixels: Some(pixels), cells: None, font_size: None } => {
                // On a screen much taller than the picture, panels trade their picture for detail.
                let heights = HEIGHTS.into_iter().filter(|&rows| rows <= 2 * size.height + 2);
                (Room::Pixels(pixels), Vec::from_iter(iproduct!(WIDTHS, heights)))
            }
            _ => {
                // A panel that takes the whole screen leaves room for its footnotes at these.
                let near = (size.height - 2..=size.height).filter(|&rows| rows >= MIN_HEIGHT);
                (Room::Cells(size), iproduct!([size.width], near.chain(HEIGHTS)).collect())
            }
        };
        let screens = screens.into_iter().map(|it| (it.into(), Default::default())).collect();
        let trim = match room {
            _ if !is_still => Trim::Nothing,
            Room::Cells(_) => Trim::Rows,
            Room::Pixels(_) => Trim::RowsAndColumns,
        };
        Self { panel, room, trim, screens, seen: Vec::new(), others: BTreeSet::new() }
    }

    /// Makes room for the panel as it is now.
    pub fn measure(&mut self, ui: &Ui, overlay: &Overlay) {
        if !has_panel(ui, self.panel, overlay) {
            let is_there = |name: &&str| name.parse().is_ok_and(|it| has_panel(ui, it, overlay));
            return self.others.extend(Panel::VARIANTS.iter().copied().filter(is_there));
        }
        for (screen, extents) in &mut self.screens {
            if let Some(drawn) = Drawn::new(ui, self.panel, *screen, overlay) {
                *extents = [0, 1].map(|way| extents[way].union(drawn.extent(way == 1, self.trim)));
            }
        }
    }

    /// As [`Self::measure`], which is slow, but only if the panel has a size that it has not had.
    pub fn measure_if_resized(&mut self, ui: &Ui, overlay: &Overlay) {
        let drawn = Drawn::new(ui, self.panel, SMALLEST, overlay);
        let size = drawn.map_or(Size::ZERO, |drawn| drawn.extent(true, self.trim).size());
        if !self.seen.contains(&size) {
            self.seen.push(size);
            self.measure(ui, overlay);
        }
    }

    pub fn best(&self) -> Result<Cutout, Unfit> {
        let ways =
            iproduct!(&self.screens, [false, true]).map(|((screen, extents), is_stacked)| {
                let extent = extents[usize::from(is_stacked)];
                Cutout { panel: self.panel, screen: *screen, is_stacked, extent }
            });
        // Of equal ways the first is taken, which has the smallest screen.
        let best = (ways.filter(|way| way.extent.rows > 0))
            .min_by(|one, other| self.score(other.extent).total_cmp(&self.score(one.extent)));
        best.ok_or_else(|| self.absence())
    }

    fn score(&self, extent: Extent) -> f64 {
        let Size { width, height } = extent.size();
        let [columns, rows, used] =
            [width, height, extent.used_rows + extent.footnote_rows].map(f64::from);
        // Blank rows count against a size.
        let ink = columns * used * used / rows;
        match self.room {
            Room::Cells(room) if height > room.height => -rows,
            Room::Cells(_) => ink * columns,
            Room::Pixels([across, down]) => {
                let letter = (across as f64 / columns).min(down as f64 / (2.0 * rows));
                // A power of 2 would give the area that is covered. More prefers large letters.
                ink * letter.powf(2.5)
            }
        }
    }

    fn absence(&self) -> Unfit {
        let panel = self.panel;
        let why = match panel {
            Panel::Timings | Panel::Waits => {
                " (a panel of times needs --measure or a trace that holds them)"
            }
            _ => "",
        };
        Unfit(match self.others.iter().join(", ").as_str() {
            "" => format!("this screen has no panel {panel}, nor any other; leave out --panel"),
            others => format!(
                "this screen has no panel {panel}{why}; choose another screen, or one of {others}"
            ),
        })
    }
}

fn has_panel(ui: &Ui, panel: Panel, overlay: &Overlay) -> bool {
    let mut screens = [SMALLEST, Size::new(WIDTHS[2], 50)].into_iter();
    screens.any(|screen| Drawn::new(ui, panel, screen, overlay).is_some())
}
