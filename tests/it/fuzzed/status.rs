//! Tuple headers, judged by status files. The input's parts are a snapshot, the headers, what every
//! file of each of the four folders holds, and the files' description: `w` for 19's wide offsets,
//! and `n` or `b` for a coverage of no ids or of those up to the last outcome.

use pgscanviz::internals::heap::{Geometry, Page, Tuple, Xid};
use pgscanviz::internals::mvcc::{
    Coverage, Description, Excerpt, Folder, Segments, Snapshot, StatusFiles, VisibilityChecker,
};
use pgscanviz::internals::source::samples::SAMPLES;

use super::{SEPARATOR, first_parts};

struct Files([Vec<u8>; 4]);

impl Segments for Files {
    fn load(&self, folder: Folder, _: &str) -> Option<Vec<u8>> {
        Some(self.0[folder as usize].clone()).filter(|bytes| !bytes.is_empty())
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let relation = SAMPLES[0].open().unwrap().relation;
    let headers = |page| {
        let tuples = Page::new(page).unwrap().valid_tuples();
        let mut headers = Vec::from_iter(tuples.map(|(_, it)| &it.bytes()[..Tuple::MIN_SIZE]));
        headers.dedup_by_key(|header| (&header[..Tuple::T_FIELD3], &header[Tuple::T_INFOMASK..]));
        headers[..headers.len().min(16)].concat()
    };
    let seed = |index: usize| {
        let parts: [&[u8]; 7] = [
            b"780:790:782,788",
            &headers(relation.page(index)),
            &include_bytes!("../../../sample-data/pg_xact/0000")[..256],
            &include_bytes!("../../../sample-data/pg_subtrans/0000")[..3200],
            &include_bytes!("../../../sample-data/pg_multixact/offsets/0000")[..64],
            &include_bytes!("../../../sample-data/pg_multixact/members/0000")[..200],
            [b"-", b"n", b"b"][index % 3],
        ];
        parts.join(SEPARATOR)
    };
    let wide: [&[u8]; 7] = [
        b"2000:2000:",
        &headers(include_bytes!("../../recorded/multixacts-19/heap")),
        &include_bytes!("../../recorded/multixacts-19/pg_xact/0000")[..256],
        b"",
        &include_bytes!("../../recorded/multixacts-19/pg_multixact/offsets/0000")[..128],
        &include_bytes!("../../recorded/multixacts-19/pg_multixact/members/000000000000000")[..200],
        b"w",
    ];
    relation.spread(8).map(seed).chain([wide.join(SEPARATOR)]).collect()
}

pub fn check(input: &[u8]) -> bool {
    let [snapshot, headers, folders @ .., letters] = first_parts::<7>(input);
    let snapshot = String::from_utf8_lossy(snapshot).parse::<Snapshot>().ok();
    if let Some(snapshot) = &snapshot {
        assert_eq!(snapshot.to_string().parse::<Snapshot>().unwrap(), *snapshot);
    }
    let coverage = match letters {
        _ if letters.contains(&b'n') => Coverage::None,
        _ if letters.contains(&b'b') => Coverage::up_to_last_outcome(Xid::FIRST_NORMAL, folders[0]),
        _ => Coverage::All,
    };
    let description = Description { coverage, has_wide_offsets: letters.contains(&b'w') };
    let open = |segments| StatusFiles::new(segments, Geometry::DEFAULT).described(description);
    let files = open(Box::new(Files(folders.map(Vec::from))));
    let (snapshot, tuples) = (snapshot.as_ref(), headers.chunks(Tuple::MIN_SIZE));
    let tuples = tuples.take(16).filter_map(Tuple::new);
    let copies = Excerpt::of(&files, Geometry::DEFAULT, snapshot, tuples.clone());
    let copies = open(Box::new(copies));
    let mut checker = VisibilityChecker::new(snapshot, &files);
    for tuple in tuples {
        let verdict = checker.verdict(tuple);
        // Neither an earlier look-up, nor the quick path, nor a trace's copy changes it.
        assert_eq!(VisibilityChecker::new(snapshot, &copies).verdict(tuple), verdict);
        assert_eq!(checker.sees(tuple, &mut 0), verdict.is_visible(), "{verdict}");
        assert!(!verdict.steps(snapshot).is_empty());
    }
    snapshot.is_some()
}
