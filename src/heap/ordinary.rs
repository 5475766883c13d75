//! A table like an application's: columns of several types, text of any length, NULLs, and rows
//! that have been updated or deleted.
//!
//! Of every 20 rows that were inserted, two were updated and one was deleted. The pages were full,
//! so the new versions lie at the table's end. The old ones have been pruned to dead pointers, and
//! the deleted rows are still there. Any page can be written without those before it.

use fastrand::Rng;

use super::writer::{NewTuple, PageWriter};
use super::{BlockNumber, Infomask, ItemNumber, LinePointer, Page, Tuple, Xid};

pub const COLUMNS: &str = "id int8, customer int4, note text, qty int4, total numeric(12,2), price float8, at timestamptz";
/// As many as fit on nearly every page. Where they would not, the last notes are shortened.
const ITEMS_PER_PAGE: u64 = 87;
/// The rows are updated and deleted within sets of this many.
const SET: u64 = 20;
const LONGEST_NOTE: usize = 39;
/// The most that a row with an empty note takes, with its pointer.
const EMPTY_ROW: usize = 72 + LinePointer::SIZE;
/// The start of 2024, in seconds from the start of 2000. A row is inserted each second.
const FIRST_SECOND: u64 = 8766 * 86_400;
/// Ids that `initdb` has used and committed on every server, so that any server reads the rows.
const INSERTER: Xid = Xid(3);
const UPDATER: Xid = Xid(4);
const DELETER: Xid = Xid(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ordinary {
    pub seed: u64,
}

impl Ordinary {
    /// How many rows were inserted, and how many updated, to leave `rows` live ones.
    fn counts(rows: u64) -> (u64, u64) {
        let sets = rows / (SET - 1);
        (rows + sets, 2 * sets)
    }

    pub fn pages(rows: u64) -> u64 {
        let (inserted, updated) = Self::counts(rows);
        (inserted + updated).div_ceil(ITEMS_PER_PAGE)
    }

    /// The ids of a set's two updated rows and of its deleted one.
    fn changed_in(self, set: u64) -> [u64; 3] {
        let mut rng = Rng::with_seed(Rng::with_seed(!self.seed).u64(..) ^ set);
        let mut places: [u64; SET as usize] = std::array::from_fn(|place| place as u64);
        (0..3).for_each(|chosen| places.swap(chosen, rng.u8(chosen as u8..SET as u8).into()));
        [places[0].min(places[1]), places[0].max(places[1]), places[2]]
            .map(|place| set * SET + place + 1)
    }

    /// Writes page `block` of a table with `rows` live rows.
    pub fn write_page(self, bytes: &mut [u8], block: BlockNumber, rows: u64) {
        let ((inserted, updated), mut room) = (Self::counts(rows), bytes.len() - Page::HEADER_SIZE);
        let mut page = PageWriter::new(bytes, block);
        let (mut rng, mut data) = (page.rng(self.seed), Vec::new());
        let first = u64::from(block.0) * ITEMS_PER_PAGE;
        let end = (inserted + updated).min(first + ITEMS_PER_PAGE);
        for (item, version) in (1..).map(ItemNumber).zip(first..end) {
            let changed = (version / SET < updated / 2).then(|| self.changed_in(version / SET));
            let (id, xmin, infomask) = match version.checked_sub(inserted) {
                None => (version + 1, INSERTER, Infomask::HASVARWIDTH),
                Some(nth) => {
                    let id = self.changed_in(nth / 2)[nth as usize % 2];
                    (id, UPDATER, Infomask::HASVARWIDTH | Infomask::UPDATED)
                }
            };
            if changed.is_some_and(|ids| ids[..2].contains(&id)) {
                page.add_dead_pointer(item);
                room -= LinePointer::SIZE;
                continue;
            }
            let spare = room - (end - version) as usize * EMPTY_ROW;
            let present = write_row(&mut data, id, spare & !(Tuple::ALIGNMENT - 1), &mut rng);
            room -= LinePointer::SIZE + Tuple::MIN_SIZE + data.len();
            let (xmax, hints) = match changed.is_some_and(|ids| ids[2] == id) {
                true => (DELETER, Infomask::XMIN_COMMITTED | Infomask::XMAX_COMMITTED),
                false => (Xid::INVALID, Infomask::SETTLED),
            };
            if xmax == DELETER {
                page.mark_prunable(xmax);
            }
            let infomask = infomask | hints;
            page.add_tuple(
                item,
                &NewTuple { xmin, xmax, infomask, natts: 7, present, data: &data },
            );
        }
        page.finish();
    }
}

/// Replaces `data` with a row whose note has at most `max_note` bytes. Returns its null bitmap.
fn write_row(data: &mut Vec<u8>, id: u64, max_note: usize, rng: &mut Rng) -> u8 {
    let aligned = |data: &mut Vec<u8>, value: &[u8]| {
        data.resize(data.len().next_multiple_of(value.len()), 0);
        data.extend(value);
    };
    let short_header = |payload: usize| (payload as u8 + 1) << 1 | 1;
    data.clear();
    aligned(data, &id.to_le_bytes());
    aligned(data, &rng.u32(1..=100_000).to_le_bytes());
    let note = usize::from(rng.u8(..=LONGEST_NOTE as u8)).min(max_note);
    data.push(short_header(note));
    data.extend((0..note).map(|_| rng.u8(b'a'..=b'z')));
    let has_qty = rng.u8(..10) > 0;
    if has_qty {
        aligned(data, &rng.u32(1..=100).to_le_bytes());
    }
    // A numeric's digits are in base 10,000, and it stores no zeros at either end.
    let (whole, hundredths) = (rng.u16(..1000), rng.u16(..100));
    let digits = [whole, 100 * hundredths].into_iter().filter(|&digit| digit > 0);
    let weight = if whole == 0 && hundredths > 0 { 0x7F } else { 0 };
    data.push(short_header(2 + 2 * digits.clone().count()));
    data.extend([0x8000 | 2 << 7 | weight].into_iter().chain(digits).flat_map(u16::to_le_bytes));
    aligned(data, &(rng.f64() * 100.0).to_le_bytes());
    aligned(data, &((FIRST_SECOND + id) * 1_000_000).to_le_bytes());
    0b111_0111 | u8::from(has_qty) << 3
}
