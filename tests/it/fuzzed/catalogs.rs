//! A data directory's catalogs. Each part of the input is a letter and some bytes: one of the
//! small [`FILES`], or a tuple of one of the [`CATALOGS`]. Checksums are made to fit.

use std::fs;
use std::path::Path;

use crc::{CRC_32_ISCSI, Crc};
use pgscanviz::internals::heap::checksum::checksum;
use pgscanviz::internals::heap::types::Kind;
use pgscanviz::internals::heap::{BlockNumber, LinePointer, Page, PointerState, Tuple};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::query::{Query, Select};
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::bitmap::{BuiltBitmap, WorkMem};
use pgscanviz::internals::source::listing::Entry;
use pgscanviz::internals::source::{Instance, Source};
use pgscanviz::internals::text::is_terminal_control;

use super::{SEPARATOR, parts};

const PAGE: usize = 8192;
/// Each with the places where some major keeps its CRC.
const FILES: [(u8, &str, &[usize]); 6] = [
    (b'v', "PG_VERSION", &[]),
    (b'k', "global/pg_control", &[288, 292, 308]),
    (b'g', "global/pg_filenode.map", &[504, 520]),
    (b'm', "base/1/pg_filenode.map", &[504, 520]),
    (b'l', "backup_label", &[]),
    (b'j', "base/1/1249.pgscanviz.json", &[]),
];
const CATALOGS: [(u8, &str); 10] = [
    (b'd', "global/1262"),
    (b'c', "base/1/1259"),
    (b'a', "base/1/1249"),
    (b't', "base/1/1247"),
    (b'n', "base/1/2615"),
    (b'i', "base/1/2611"),
    (b'o', "base/1/3456"),
    (b'x', "base/1/2610"),
    (b'p', "base/1/2616"),
    (b'e', "base/1/3501"),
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
    let mut seeds = Vec::from(recorded.map(with_index_and_enum));
    let description = br#"j{"format": 1, "columns": "a int8", "horizon": 800, "made_by":
        "gen churn --rows 9 --dead 20% --all-visible 5% --disorder 0% --seed 1"}"#;
    for file in [&description[..], b"lSTART TIMELINE: 1\nINCREMENTAL TO"] {
        seeds.push([&seeds[5], SEPARATOR, file].concat());
    }
    seeds
}

/// Gives the recorded table an index on its first two columns, and makes its last an enum.
fn with_index_and_enum(recorded: &[u8]) -> Vec<u8> {
    const INDEX: u32 = 20_000;
    const ENUM: u32 = 20_001;
    const OPERATOR_CLASS: u32 = 3124;
    let mut parts = Vec::from_iter(parts(recorded).into_iter().map(Vec::from));
    let find = |parts: &[Vec<u8>], letter: u8, name: &[u8]| {
        let has_name = |part: &Vec<u8>| part[data_start(part) + 4..].starts_with(name);
        parts.iter().position(|part| part.first() == Some(&letter) && has_name(part)).unwrap()
    };
    let changed = |mut part: Vec<u8>, fields: &[(usize, u32)]| {
        for &(at, value) in fields {
            let at = data_start(&part) + at;
            part[at..][..4].copy_from_slice(&value.to_le_bytes());
        }
        part
    };
    let [class, table, of_type, column] =
        [(b'c', "pg_inherits"), (b'c', "child"), (b't', "int8"), (b'a', "e\0")]
            .map(|(letter, name)| find(&parts, letter, name.as_bytes()));
    // The fields are `oid`, `relam` and `relfilenode`; `typtype`; and `atttypid`.
    for (oid, method) in [(2610, 2), (2616, 2), (3501, 2), (INDEX, 403)] {
        parts.push(changed(parts[class].clone(), &[(0, oid), (84, method), (88, oid)]));
    }
    parts.push(changed(parts[of_type].clone(), &[(0, ENUM), (79, b'e'.into())]));
    parts[column] = changed(parts[column].clone(), &[(68, ENUM)]);

    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
    let vector = |values: &[u32]| {
        words(&[&[(24 + 4 * values.len() as u32) << 2, 1, 0, 0, 2, 0], values].concat())
    };
    let table = &parts[table][data_start(&parts[table])..][..4];
    let keys =
        [vector(&[2 << 16 | 1]), vector(&[0, 951]), vector(&[OPERATOR_CLASS; 2]), vector(&[3])];
    let index = [&words(&[INDEX]), table, &[2, 0, 2, 0], &[1; 12], &keys.concat()].concat();
    let name = [&b"int8_ops"[..], &[0; 56]].concat();
    parts.push(frozen(b'x', &index));
    parts.push(frozen(b'p', &[&words(&[OPERATOR_CLASS, 403]), &name[..]].concat()));
    parts.push(frozen(b'e', &[&words(&[7, ENUM, 1_f32.to_bits()]), &name[..]].concat()));
    parts.join(SEPARATOR)
}

/// Where a tuple's columns start in its part, which has the letter first.
fn data_start(part: &[u8]) -> usize {
    1 + Tuple::new(&part[1..]).unwrap().hoff()
}

/// A part with a tuple of 21 columns, whose last two are NULL, as in a plain index's row.
fn frozen(letter: u8, data: &[u8]) -> Vec<u8> {
    [&[letter][..], &[0; 18], &[21, 0, 1, 0xB, 32, 0xFF, 0xFF, 0x07], &[0; 6], data].concat()
}

pub fn check(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    lay_out(input, folder.path());
    let by_path = Source::open(&folder.path().join(CATALOGS[2].1), None, None);
    assert!(!by_path.is_ok_and(|source| source.name.contains(is_terminal_control)));
    let Ok(instance) = Instance::in_directory(folder.path(), Some("template1".into())) else {
        return false;
    };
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
        let key = source.indexes.as_ref().ok()?.first()?.keys.first()?.column;
        let filter = format!("{} is not null", source.columns.list.get(key)?.spelled());
        let query = Query::new(&source.columns, &Select::default(), &filter.parse().ok()?).ok()?;
        let has_enum = source.columns.list.iter().any(|it| it.data_type.kind == Kind::Enum);
        let context = ScanContext::new(source);
        let built = BuiltBitmap::run(&context, &query, WorkMem::MIN, &Progress::default()).unwrap();
        assert!(!built.indexes.text().contains(is_terminal_control));
        // So a seed that leads to no index or to no enum is not accepted.
        (has_enum && !built.indexes.names.is_empty()).then_some(())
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
        let Some(mut bytes) = with(letter).next().map(Vec::from) else { continue };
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
