//! Rows of cells as SVG elements: real text in an embedded font, and shapes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::Modifier;
use swash::zeno::{Command, Point};

use super::font::{ADVANCE, FACES, face_for, subset};
use super::shapes::{Part, SOLID};
use super::{Fonts, Geometry, Style, cells_of, columns_of};
use crate::look::{ColourRole, Look};

/// The maximum number of consecutive spaces within a run of text.
const MAX_GAP: u16 = 3;

pub struct Markup {
    look: Look,
    geometry: Geometry,
    fonts: Fonts,
    /// The glyphs used so far, for each of the embedded font's faces.
    glyphs: [BTreeSet<char>; 2],
}

/// Text in one colour and one face, up to the column `end`.
struct Run {
    start: u16,
    end: u16,
    ink: ColourRole,
    face: Option<usize>,
    text: String,
}

impl Markup {
    pub fn new(style: &Style) -> Self {
        let (look, geometry, fonts) = (style.look, style.geometry, style.fonts.clone());
        Self { look, geometry, fonts, glyphs: Default::default() }
    }

    /// The whole picture, in which the first cell's corner is at 0, 0.
    pub fn view_box(&self) -> String {
        let ([left, top], [width, height]) = (self.geometry.origin(), self.geometry.pixels);
        format!("-{left} -{top} {width} {height}")
    }

    pub fn row(&mut self, frame: &Buffer, y: u16) -> String {
        let [width, height] = self.geometry.cell;
        let mut shapes: BTreeMap<(bool, u8, u8), Vec<Part>> = BTreeMap::new();
        let mut runs: Vec<Run> = Vec::new();
        for (x, cell) in cells_of(frame, y) {
            let is_reversed = cell.modifier.contains(Modifier::REVERSED);
            let ink = if is_reversed { ColourRole::Background } else { ColourRole::of(cell) };
            let mut add = |is_above: bool, ink: ColourRole, part: Part| {
                let (left, top) = (usize::from(x) * width, usize::from(y) * height);
                let part = Part { x: left + part.x, y: top + part.y, ..part };
                join(shapes.entry((is_above, ink as u8, part.level)).or_default(), part);
            };
            if is_reversed {
                add(false, ColourRole::of(cell), Part { x: 0, y: 0, width, height, level: SOLID });
            }
            let glyph = cell.symbol().chars().next().unwrap_or(' ');
            match self.geometry.shape(glyph, self.geometry.shape_height(y)) {
                Some(parts) => parts.into_iter().for_each(|part| add(true, ink, part)),
                None if glyph.is_whitespace() => {}
                None => self.letter(&mut runs, x, cell, ink),
            }
        }
        let mut markup = String::new();
        for ((_, ink, level), parts) in shapes {
            let outline = |Part { x, y, width, height, .. }: &Part| {
                format!("M{x} {y}h{width}v{height}h-{width}z")
            };
            let outline: String = parts.iter().map(outline).collect();
            let shade = if level < SOLID {
                format!(r#" opacity="{:.2}""#, f32::from(level) / f32::from(SOLID))
            } else {
                String::new()
            };
            let _ = write!(markup, r#"<path class="i{ink}"{shade} d="{outline}"/>"#);
        }
        let baseline = usize::from(y) * height + self.geometry.baseline();
        for Run { start, ink, face, text, .. } in runs {
            let (left, bold) =
                (usize::from(start) * width, if face == Some(1) { " b" } else { "" });
            let (x, class, text) = (left + self.geometry.indent(1), ink as u8, escaped(&text));
            let is_foreign = |cell: &&Cell| {
                face.is_none() && cell.symbol().starts_with(|it| face_for(it, false).is_none())
            };
            let cell = Some(&frame[(start, y)]).filter(is_foreign);
            let outline = cell.and_then(|cell| self.outline(cell, [left, usize::from(y) * height]));
            // Over its shape the character stays as unseen text, to be searched for and copied.
            let unseen = outline.map_or("", |outline| {
                let _ = write!(markup, r#"<path class="i{class} o" d="{outline}"/>"#);
                r#" opacity="0""#
            });
            let _ = write!(
                markup,
                r#"<text class="i{class}{bold}" x="{x}" y="{baseline}"{unseen}>{text}</text>"#
            );
        }
        markup
    }

    /// Adds a cell to `runs`. A glyph from another font may differ in width, so it stands alone.
    fn letter(&mut self, runs: &mut Vec<Run>, x: u16, cell: &Cell, ink: ColourRole) {
        let is_bold = cell.modifier.contains(Modifier::BOLD);
        let glyph = cell.symbol().parse::<char>().ok();
        let wanted = usize::from(is_bold);
        let face = glyph.and_then(|glyph| {
            // Searching the font is slow, and most glyphs have been found before.
            let is_known = self.glyphs[wanted].contains(&glyph);
            let face = if is_known { wanted } else { face_for(glyph, is_bold)? };
            self.glyphs[face].extend([' ', glyph]);
            Some(face)
        });
        match runs.last_mut() {
            Some(run)
                if face.is_some()
                    && (run.ink, run.face) == (ink, face)
                    && x - run.end <= MAX_GAP =>
            {
                run.text += &(" ".repeat((x - run.end).into()) + cell.symbol());
                run.end = x + 1;
            }
            _ => runs.push(Run { start: x, end: x + 1, ink, face, text: cell.symbol().into() }),
        }
    }

    /// A cell's character from a user's font, as a shape, since only our own font is embedded.
    fn outline(&self, cell: &Cell, [left, top]: [usize; 2]) -> Option<String> {
        let (mut glyphs, columns) = (cell.symbol().chars(), columns_of(cell).into());
        let outline = |glyph| self.fonts.outline(glyph, columns, self.geometry);
        let first = outline(glyphs.next()?)?;
        let point = |at: Point| format!("{:.1} {:.1}", left as f32 + at.x, top as f32 + at.y);
        let command = |command| match command {
            Command::MoveTo(to) => format!("M{}", point(to)),
            Command::LineTo(to) => format!("L{}", point(to)),
            Command::QuadTo(by, to) => format!("Q{} {}", point(by), point(to)),
            Command::CurveTo(by, and, to) => format!("C{} {} {}", point(by), point(and), point(to)),
            Command::Close => "z".into(),
        };
        Some(first.into_iter().chain(glyphs.filter_map(outline).flatten()).map(command).collect())
    }

    /// The style sheet for the rows so far, with as much of the font as they use.
    pub fn styles(&self) -> io::Result<String> {
        let Geometry { letter, cell: [width, _], .. } = self.geometry;
        let (size, spacing) = (letter as f32 / ADVANCE, width - letter);
        let mut styles = format!(
            "text{{font:{size:.3}px pgscanviz,'DejaVu Sans Mono',monospace;white-space:pre;\
             letter-spacing:{spacing}px;text-rendering:geometricPrecision}}.b{{font-weight:bold}}\
             path{{shape-rendering:crispEdges}}.o{{shape-rendering:auto}}"
        );
        for ink in ColourRole::ALL {
            let colour = hex::encode(self.look.palette().rgb(ink));
            let _ = write!(styles, ".i{}{{fill:#{colour}}}", ink as u8);
        }
        for ((face, glyphs), weight) in FACES.iter().zip(&self.glyphs).zip(["normal", "bold"]) {
            if glyphs.is_empty() {
                continue;
            }
            let _ = write!(
                styles,
                "\n@font-face{{font-family:pgscanviz;font-weight:{weight};src:url(data:font/ttf;base64,{})}}",
                BASE64_STANDARD.encode(subset(face, glyphs)?)
            );
        }
        Ok(styles)
    }
}

/// Adds `part` to `parts`, or widens an earlier part that it continues to the right.
fn join(parts: &mut Vec<Part>, part: Part) {
    let continues = |earlier: &&mut Part| {
        (earlier.x + earlier.width, earlier.y, earlier.height) == (part.x, part.y, part.height)
    };
    match parts.iter_mut().rev().take(4).find(continues) {
        Some(earlier) => earlier.width += part.width,
        None => parts.push(part),
    }
}

/// Text that is safe between tags, in XML and in HTML.
pub fn escaped(text: &str) -> String {
    let is_invalid = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(is_invalid, "\u{fffd}")
}
