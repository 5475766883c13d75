//! Finding `rs_vistuples` among the memory that a page step wrote.
//!
//! The array is the longest-read run of adjacent two-byte cells that the page step filled with the
//! numbers of normal items, and that the query then read back. That holds wherever a patch keeps it.

use std::collections::{BTreeMap, HashMap};

use super::stepper::{Phase, Place, Stepped};
use crate::heap::{ItemNumber, Page};

#[derive(Clone, Copy)]
struct Cell {
    address: u64,
    item: ItemNumber,
    /// Positions among the touches. A prefetching query reads a cell early too, so the last read counts.
    last_write: usize,
    last_read: Option<usize>,
    /// Whether the write could be that of an `int` or a pointer beside the array.
    is_part_of_scalar: bool,
}

/// The array's items with their slots, under the position of the touch that stored or took each.
#[derive(Default)]
pub struct Array {
    pub stores: HashMap<usize, Vec<(ItemNumber, usize)>>,
    pub fetches: HashMap<usize, (ItemNumber, usize)>,
}

impl Array {
    pub fn find(stepped: &Stepped, page: Page) -> Self {
        let mut cells = BTreeMap::<u64, Cell>::new();
        for (position, touch) in stepped.touches.iter().enumerate() {
            let Place::Private(start) = touch.place else { continue };
            if touch.phase == Phase::Query {
                cells.entry(start).and_modify(|cell| cell.last_read = Some(position));
                continue;
            }
            for address in (start..start + touch.bytes as u64).step_by(2) {
                let item = ItemNumber(stepped.written[&address]);
                if item.0 > 0 && page.pointer(item).is_some_and(|pointer| pointer.is_normal()) {
                    let is_part_of_scalar = [4, 8].contains(&touch.bytes);
                    let cell = Cell {
                        address,
                        item,
                        last_write: position,
                        last_read: None,
                        is_part_of_scalar,
                    };
                    cells.insert(address, cell);
                }
            }
        }
        // A store without a branch leaves a rejected item past the array's end, where nothing reads it.
        let counts =
            |it: &Cell| it.last_read.is_some() || !(stepped.is_whole || it.is_part_of_scalar);
        let cells = Vec::from_iter(cells.into_values().filter(counts));
        let runs = cells.chunk_by(|one, next| one.address + 2 == next.address);
        let reads = |run: &&[Cell]| run.iter().filter(|cell| cell.last_read.is_some()).count();
        let Some(run) = runs.filter(|run| reads(run) > 0).max_by_key(reads) else {
            return Self::default();
        };

        // Only the cells in use are known, so an array that was filled downward ends at the last slot.
        let run = &run[..run.len().min(page.max_items())];
        let is_filled_downward = run[0].last_write > run[run.len() - 1].last_write;
        let first = if is_filled_downward { page.max_items() - run.len() } else { 0 };
        let mut array = Self::default();
        for (slot, cell) in (first..).zip(run) {
            array.stores.entry(cell.last_write).or_default().push((cell.item, slot));
            array.fetches.extend(cell.last_read.map(|position| (position, (cell.item, slot))));
        }
        array
    }
}
