//! A table's `_vm` fork: after each page's header, two bits for each heap block.

use super::writer::PageWriter;
use super::{BlockNumber, Geometry, Page};

const BLOCKS_PER_BYTE: usize = 4;

/// How many heap blocks one page of the map covers.
pub fn blocks_per_page(geometry: Geometry) -> usize {
    (geometry.page_size() - Page::HEADER_SIZE) * BLOCKS_PER_BYTE
}

/// The byte of the map that holds a block's all-visible bit, and that bit.
fn bit_position(block: usize, geometry: Geometry) -> (usize, u8) {
    let (page, within) = (block / blocks_per_page(geometry), block % blocks_per_page(geometry));
    let byte = page * geometry.page_size() + Page::HEADER_SIZE + within / BLOCKS_PER_BYTE;
    (byte, 1 << (2 * (within % BLOCKS_PER_BYTE)))
}

/// Whether `map` marks `block` as all-visible. A block beyond the map's end is not.
pub fn is_all_visible(map: &[u8], block: BlockNumber, geometry: Geometry) -> bool {
    let (byte, bit) = bit_position(block.0 as usize, geometry);
    map.get(byte).is_some_and(|byte| byte & bit != 0)
}

/// Page `number` of a map, given whether each of the blocks that it covers is all-visible.
pub fn page(number: u32, geometry: Geometry, flags: impl Iterator<Item = bool>) -> Vec<u8> {
    let mut bytes = vec![0; geometry.page_size()];
    let mut page = PageWriter::new(&mut bytes, BlockNumber(number));
    for (block, _) in flags.enumerate().filter(|&(_, flag)| flag) {
        let (byte, bit) = bit_position(block, geometry);
        page.set_bits(byte, bit);
    }
    page.finish();
    bytes
}
