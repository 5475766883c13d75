//! Tuple headers, judged by status files. The input's parts are a snapshot, the headers, and what
//! every file of each of the four folders holds.

use pgscanviz::internals::heap::{Geometry, Page, Tuple};
use pgscanviz::internals::mvcc::{
    Excerpt, Folder, Segments, Snapshot, StatusFiles, VisibilityChecker,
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
    let seed = |index: usize| {
        let tuples = Page::new(relation.page(index)).unwrap().valid_tuples();
        let mut headers = Vec::from_iter(tuples.map(|(_, it)| &it.bytes()[..Tuple::MIN_SIZE]));
        headers.dedup_by_key(|header| (&header[..Tuple::T_FIELD3], &header[Tuple::T_INFOMASK..]));
        let parts: [&[u8]; 6] = [
            b"780:790:782,788",
            &headers[..headers.len().min(16)].concat(),
            &include_bytes!("../../../sample-data/pg_xact/0000")[..256],
            &include_bytes!("../../../sample-data/pg_subtrans/0000")[..3200],
            &include_bytes!("../../../sample-data/pg_multixact/offsets/0000")[..64],
            &include_bytes!("../../../sample-data/pg_multixact/members/0000")[..200],
        ];
        parts.join(SEPARATOR)
    };
    relation.spread(8).map(seed).collect()
}

pub fn check(input: &[u8]) -> bool {
    let [snapshot, headers, folders @ ..] = first_parts::<6>(input);
    let snapshot = String::from_utf8_lossy(snapshot).parse::<Snapshot>().ok();
    if let Some(snapshot) = &snapshot {
        assert_eq!(snapshot.to_string().parse::<Snapshot>().unwrap(), *snapshot);
    }
    let files = StatusFiles::new(Box::new(Files(folders.map(Vec::from))), Geometry::DEFAULT);
    let (snapshot, tuples) = (snapshot.as_ref(), headers.chunks(Tuple::MIN_SIZE));
    let tuples = tuples.take(16).filter_map(Tuple::new);
    let copies = Excerpt::of(&files, Geometry::DEFAULT, snapshot, tuples.clone());
    let copies = StatusFiles::new(Box::new(copies), Geometry::DEFAULT);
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
