//! The embedded font, DejaVu Sans Mono.

use std::sync::LazyLock;

use swash::FontRef;

use super::shapes;

/// Of the font's size.
pub const ADVANCE: f32 = 1233.0 / 2048.0;
/// Of a cell's height, from its top.
pub const BASELINE: f32 = 0.76;

/// Regular, then bold.
pub static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
    [dejavu::sans_mono::regular(), dejavu::sans_mono::bold()]
        .map(|bytes| FontRef::from_index(bytes, 0).expect("the embedded font is sound"))
});

/// A position in [`FACES`]. The bold face lacks some of the regular one's glyphs.
pub fn face_for(glyph: char, is_bold: bool) -> Option<usize> {
    (0..=usize::from(is_bold)).rfind(|&face| FACES[face].charmap().map(glyph) != 0)
}

/// Any other is drawn as an empty box.
pub fn can_draw(glyph: char) -> bool {
    shapes::parts(glyph, [8, 16]).is_some() || face_for(glyph, false).is_some()
}
