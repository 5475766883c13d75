//! The fonts that the user names, for the characters that the embedded font lacks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use swash::FontRef;
use swash::scale::ScaleContext;
use swash::zeno::{Command, PathData, Transform};
use unicode_width::UnicodeWidthChar;

use super::Geometry;
use super::font::{self, ADVANCE};
use crate::text::{shown, size};

const MAX_BYTES: u64 = 256 << 20;
/// No sound glyph reaches further from its origin than this many times the font's size.
const MAX_REACH: f32 = 4.0;

/// Font files, in the order in which they are tried.
#[derive(Clone, Default)]
pub struct Fonts(Arc<Vec<Vec<u8>>>);

impl Fonts {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        paths.iter().map(|path| read(path)).collect::<Result<_>>().map(Arc::new).map(Self)
    }

    /// Whether a picture can show `glyph`. One that takes no room, as a joiner, may be left out.
    pub(super) fn can_draw(&self, glyph: char, geometry: Geometry) -> bool {
        font::can_draw(glyph)
            || glyph.width() == Some(0)
            || self.outline(glyph, 1, geometry).is_some()
    }

    /// The outline of `glyph` in pixels, from the top left of the `columns` cells that it takes.
    pub(super) fn outline(
        &self,
        glyph: char,
        columns: usize,
        geometry: Geometry,
    ) -> Option<Vec<Command>> {
        self.0.iter().find_map(|bytes| {
            let font = FontRef::from_index(bytes, 0)?;
            let id = Some(font.charmap().map(glyph)).filter(|&id| id != 0)?;
            let size = geometry.letter as f32 / ADVANCE;
            let outline = ScaleContext::new().builder(font).size(size).build().scale_outline(id)?;
            let is_near = |at: &swash::zeno::Point| at.length() <= MAX_REACH * size;
            let is_blank = outline.points().is_empty() && !glyph.is_whitespace();
            if is_blank || !outline.points().iter().all(is_near) {
                return None;
            }
            // Another font's glyph is as wide as it likes, so it is centred, and shrunk if need be.
            let (bounds, room) = (outline.bounds(), (columns * geometry.cell[0]) as f32);
            let advance = font.glyph_metrics(&[]).scale(size).advance_width(id);
            let (left, right) = (bounds.min.x.min(0.0), bounds.max.x.max(advance));
            let scale = (room / (right - left)).min(1.0);
            let x = (room - (left + right) * scale) / 2.0;
            let place =
                Transform::scale(scale, -scale).then_translate(x, geometry.baseline() as f32);
            Some(outline.path().commands().map(|command| command.transform(&place)).collect())
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let name = shown(path);
    let cannot_read = || format!("cannot read the font {name}");
    let about = path.metadata().with_context(cannot_read)?;
    ensure!(
        about.is_file() && about.len() <= MAX_BYTES,
        "{name} is not a file of up to {}; give --font a .ttf, .otf or .ttc file",
        size(MAX_BYTES)
    );
    let bytes = std::fs::read(path).with_context(cannot_read)?;
    let has_outlines = FontRef::from_index(&bytes, 0)
        .is_some_and(|font| ScaleContext::new().builder(font).build().has_outlines());
    ensure!(
        has_outlines,
        "{name} is damaged, or is not a font with outlines; give --font a .ttf, .otf or .ttc file"
    );
    Ok(bytes)
}
