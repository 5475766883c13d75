//! The embedded font, DejaVu Sans Mono.

use std::collections::BTreeSet;
use std::io;
use std::sync::LazyLock;

use itertools::Itertools;
use swash::{FontRef, StringId};

/// A glyph's width, as a fraction of the font size.
pub const ADVANCE: f32 = 1233.0 / 2048.0;

/// The regular face, then the bold face.
pub static FACES: LazyLock<[FontRef<'static>; 2]> = LazyLock::new(|| {
    [dejavu::sans_mono::regular(), dejavu::sans_mono::bold()]
        .map(|bytes| FontRef::from_index(bytes, 0).expect("the embedded font is sound"))
});

/// The font's copyright and licence, as the font itself states them.
pub fn notice() -> String {
    let text = |id| FACES[0].localized_strings().find_by_id(id, None);
    [StringId::Copyright, StringId::License].into_iter().filter_map(text).join("\n")
}

/// The index in [`FACES`] to draw `glyph` with. The bold face lacks some regular glyphs.
pub fn face_for(glyph: char, is_bold: bool) -> Option<usize> {
    (0..=usize::from(is_bold)).rfind(|&face| FACES[face].charmap().map(glyph) != 0)
}

/// Whether `glyph` has a shape or is in the embedded font.
pub fn can_draw(glyph: char) -> bool {
    super::shapes::parts(glyph, [8, 16]).is_some() || face_for(glyph, false).is_some()
}

/// A font file with only the given `glyphs` of `face`.
pub fn subset(face: &FontRef, glyphs: &BTreeSet<char>) -> io::Result<Vec<u8>> {
    // The subsetter accepts only modern values in two fields that do not affect drawing.
    let mut whole = face.data.to_vec();
    patch_table(&mut whole, b"OS/2", |table| {
        const VERSION_2_BYTES: usize = 96;
        table.resize(VERSION_2_BYTES, 0);
        table[..2].copy_from_slice(&2_u16.to_be_bytes());
    });
    patch_table(&mut whole, b"head", |table| {
        const DIRECTION_HINT: usize = 48;
        table[DIRECTION_HINT..][..2].copy_from_slice(&2_u16.to_be_bytes());
    });
    let font = font_subset::Font::opentype(&whole).and_then(|font| font.subset(glyphs));
    Ok(font.map_err(|error| io::Error::other(error.to_string()))?.to_opentype())
}

/// Puts a changed copy of a table at the font's end, and points the font's directory at it.
fn patch_table(font: &mut Vec<u8>, tag: &[u8; 4], change: impl FnOnce(&mut Vec<u8>)) {
    let words =
        |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_be_bytes(it)));
    let sum =
        |table: &[u8]| words(&[table, &[0; 3]].concat()).into_iter().fold(0, u32::wrapping_add);
    let mut records = (12..font.len()).step_by(16);
    let Some(record) = records.find(|&at| font[at..].starts_with(tag)) else { return };
    let [_, checksum, offset, length] = words(&font[record..][..16])[..] else { return };
    let mut table = font[offset as usize..][..length as usize].to_vec();
    // The head table's checksum leaves one of its words out.
    let others = checksum.wrapping_sub(sum(&table));
    change(&mut table);
    font.resize(font.len().next_multiple_of(4), 0);
    let fields = [others.wrapping_add(sum(&table)), font.len() as u32, table.len() as u32];
    font[record + 4..][..12].copy_from_slice(fields.map(u32::to_be_bytes).as_flattened());
    font.extend(table);
}
