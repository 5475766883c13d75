//! Animated SVG: real text in an embedded font, and no script.
//!
//! Each version of each row is one group, which a timer shows for as long as that row stays the
//! same. A viewer that does not animate shows the last frame.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::Modifier;

use super::font::{ADVANCE, BASELINE, FACES, face_for, subset};
use super::shapes::{self, Part, SOLID};
use super::{Encoder, Output, Style, cells_of};
use crate::look::ColourRole;

/// The maximum number of consecutive spaces within a run of text.
const MAX_GAP: u16 = 3;

pub struct Svg {
    output: Output,
    style: Style,
    /// What each row shows now, and since when.
    rows: Vec<(String, Duration)>,
    /// The glyphs used so far, for each of the font's faces.
    glyphs: [BTreeSet<char>; 2],
    end: Duration,
}

/// Text in one colour and one face, up to the column `end`.
struct Run {
    start: u16,
    end: u16,
    ink: ColourRole,
    face: Option<usize>,
    text: String,
}

impl Svg {
    pub fn new(mut output: Output, style: Style) -> io::Result<Self> {
        let ([width, height], margin) = (style.pixels(), style.margin());
        writeln!(
            output,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="-{margin} -{margin} {width} {height}" xml:space="preserve">"#
        )?;
        writeln!(
            output,
            r#"<rect class="i0" x="-{margin}" y="-{margin}" width="{width}" height="{height}"/>"#
        )?;
        let rows = vec![Default::default(); style.size.height.into()];
        Ok(Self { output, style, rows, glyphs: Default::default(), end: Duration::ZERO })
    }

    fn row(&mut self, frame: &Buffer, y: u16) -> String {
        let [width, height] = self.style.cell();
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
            match shapes::parts(glyph, [width, height]) {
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
        let baseline = usize::from(y) * height + (height as f32 * BASELINE).round() as usize;
        for Run { start, ink, face, text, .. } in runs {
            let (x, bold) = (usize::from(start) * width, if face == Some(1) { " b" } else { "" });
            let (class, text) = (ink as u8, escaped(&text));
            let _ = write!(
                markup,
                r#"<text class="i{class}{bold}" x="{x}" y="{baseline}">{text}</text>"#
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

    fn write_styles(&mut self) -> io::Result<()> {
        let size = self.style.cell()[0] as f32 / ADVANCE;
        write!(
            self.output,
            "<style>text{{font:{size:.3}px pgscanviz,'DejaVu Sans Mono',monospace;white-space:pre;\
             text-rendering:geometricPrecision}}.b{{font-weight:bold}}path{{shape-rendering:crispEdges}}"
        )?;
        for ink in ColourRole::ALL {
            let colour = hex::encode(self.style.look.palette().rgb(ink));
            write!(self.output, ".i{}{{fill:#{colour}}}", ink as u8)?;
        }
        for ((face, glyphs), weight) in FACES.iter().zip(&self.glyphs).zip(["normal", "bold"]) {
            if glyphs.is_empty() {
                continue;
            }
            write!(
                self.output,
                "\n@font-face{{font-family:pgscanviz;font-weight:{weight};src:url(data:font/ttf;base64,{})}}",
                BASE64_STANDARD.encode(subset(face, glyphs)?)
            )?;
        }
        writeln!(self.output, "</style>")
    }
}

impl Encoder for Svg {
    fn frame(&mut self, frame: &Buffer, shown: Range<Duration>) -> io::Result<()> {
        self.end = shown.end;
        for y in 0..frame.area.height {
            let markup = self.row(frame, y);
            if self.rows[usize::from(y)].0 == markup {
                continue;
            }
            let (before, since) =
                std::mem::replace(&mut self.rows[usize::from(y)], (markup, shown.start));
            if !before.is_empty() {
                let timer = timer("inline", since..shown.start);
                writeln!(self.output, r#"<g display="none">{timer}{before}</g>"#)?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        for (markup, since) in self.rows.iter().filter(|(markup, _)| !markup.is_empty()) {
            let timer =
                if since.is_zero() { String::new() } else { timer("none", Duration::ZERO..*since) };
            writeln!(self.output, "<g>{timer}{markup}</g>")?;
        }
        // The clock that every timer counts from, which starts again when it ends.
        writeln!(
            self.output,
            r#"<g><set id="t" attributeName="opacity" to="1" begin="0s;t.end" dur="{}ms"/></g>"#,
            self.end.as_millis()
        )?;
        self.write_styles()?;
        writeln!(self.output, "</svg>")?;
        self.output.flush()
    }
}

fn timer(display: &str, during: Range<Duration>) -> String {
    let [start, end] = [during.start, during.end].map(|time| time.as_millis());
    format!(
        r#"<set attributeName="display" to="{display}" begin="t.begin+{start}ms" dur="{}ms"/>"#,
        end - start
    )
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

fn escaped(text: &str) -> String {
    let is_invalid = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace(is_invalid, "\u{fffd}")
}
