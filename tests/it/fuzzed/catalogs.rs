//! A data directory's catalogs. Each part of the input is a letter and some bytes: one of the
//! small [`FILES`], or a tuple of one of the [`CATALOGS`]. Checksums are made to fit.

use std::fs;
use std::path::Path;

use crc::{CRC_32_ISCSI, Crc};
use pgscanviz::internals::heap::checksum::checksum;
use pgscanviz::internals::heap::{BlockNumber, LinePointer, Page, PointerState, Tuple};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::source::Instance;
use pgscanviz::internals::source::listing::Entry;
use pgscanviz::internals::text::is_terminal_control;

use super::parts;

const PAGE: usize = 8192;
/// Each with the places where some major keeps its CRC.
const FILES: [(u8, &str, &[usize]); 4] = [
    (b'v', "PG_VERSION", &[]),
    (b'k', "global/pg_control", &[288, 292, 308]),
    (b'g', "global/pg_filenode.map", &[504, 520]),
    (b'm', "base/1/pg_filenode.map", &[504, 520]),
];
const CATALOGS: [(u8, &str); 7] = [
    (b'd', "global/1262"),
    (b'c', "base/1/1259"),
    (b'a', "base/1/1249"),
    (b't', "base/1/1247"),
    (b'n', "base/1/2615"),
    (b'i', "base/1/2611"),
    (b'o', "base/1/3456"),
];

/// From `tests/scripts/record-catalogs.sh`, on each major that moved a column.
pub fn seeds() -> Vec<Vec<u8>> {
    let recorded: [&[u8]; 6] = [
        include_bytes!("../../recorded/catalogs/12"),
        include_bytes!("../../recorded/catalogs/14"),
        include_bytes!("../../recorded/catalogs/16"),
        include_bytes!("../../recorded/catalogs/17"),
        include_bytes!("../../recorded/catalogs/18"),
        include_bytes!("../../recorded/catalogs/19"),
    ];
    recorded.map(Vec::from).into()
}

pub fn check(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    lay_out(input, folder.path());
    let instance = Instance::in_directory(folder.path(), Some("template1".into())).unwrap();
    let Ok(listing) = instance.list(true) else { return false };
    let open = |entry: &Entry| {
        assert!(!entry.qualified().contains(is_terminal_control));
        let _ = listing.find(&entry.qualified());
        // Any catalog's file will do for the table's own rows.
        let entry = Entry { file: Some(CATALOGS[2].1.into()), ..entry.clone() };
        let source = instance.open(&listing, &entry, None, &Progress::default()).ok()?;
        for (_, tuple) in Page::new(source.relation.page(0)).ok()?.valid_tuples() {
            let values = source.columns.cells(tuple).filter_map(|cell| cell.value.ok()?);
            values.for_each(|value| drop(value.to_string()));
        }
        Some(())
    };
    listing.entries.iter().take(4).filter_map(open).count() > 0
}

fn lay_out(input: &[u8], root: &Path) {
    for folder in ["global", "base/1", "pg_xact"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    let parts = parts(input);
    let with = |letter: u8| parts.iter().filter_map(move |part| part.strip_prefix(&[letter]));
    for (letter, name, crc_places) in FILES {
        let mut bytes = with(letter).next().unwrap_or_default().to_vec();
        for &at in crc_places {
            if let Some((before, crc)) = bytes.split_at_mut_checked(at).filter(|it| it.1.len() >= 4)
            {
                crc[..4].copy_from_slice(
                    &Crc::<u32>::new(&CRC_32_ISCSI).checksum(before).to_le_bytes(),
                );
            }
        }
        fs::write(root.join(name), bytes).unwrap();
    }
    for (letter, name) in CATALOGS {
        fs::write(root.join(name), page_of(with(letter))).unwrap();
    }
}

/// With as many of the tuples as fit.
fn page_of<'a>(tuples: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut page, mut lower, mut upper) = (vec![0; PAGE], Page::HEADER_SIZE, PAGE);
    let mut put = |at: usize, bytes: &[u8]| page[at..][..bytes.len()].copy_from_slice(bytes);
    for tuple in tuples {
        let room = tuple.len().next_multiple_of(Tuple::ALIGNMENT);
        if lower + LinePointer::SIZE + room <= upper {
            upper -= room;
            put(upper, tuple);
            put(lower, &LinePointer::new(PointerState::Normal, upper, tuple.len()).0.to_le_bytes());
            lower += LinePointer::SIZE;
        }
    }
    let header = [lower, upper, PAGE, PAGE | usize::from(Page::LAYOUT_VERSION)];
    put(Page::PD_LOWER, header.map(|field| (field as u16).to_le_bytes()).as_flattened());
    let sum = checksum(&page, BlockNumber(0));
    page[Page::PD_CHECKSUM..][..2].copy_from_slice(&sum.to_le_bytes());
    page
}
