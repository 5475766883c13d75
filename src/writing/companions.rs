//! The names of the files that are read together with a heap file.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::heap::Geometry;
use crate::heap::identify::identify;
use crate::machine::os::open_noatime;

const MAP_SUFFIX: &str = "_vm";
const DESCRIPTION_SUFFIX: &str = ".pgscanviz.json";

/// A segment file's number: the 2 in `16384.2`.
pub fn segment_number(path: &Path) -> Option<u32> {
    let digits = path.extension()?.to_str()?;
    digits.starts_with(|c| ('1'..='9').contains(&c)).then(|| digits.parse().ok())?
}

pub fn first_segment(path: &Path) -> PathBuf {
    if segment_number(path).is_some() { path.with_extension("") } else { path.to_owned() }
}

pub fn segment_path(first: &Path, number: u32) -> PathBuf {
    if number == 0 { first.to_owned() } else { first.with_added_extension(number.to_string()) }
}

/// The `16384_vm` beside `16384`.
pub fn visibility_map_path(first: &Path) -> PathBuf {
    with_suffix(first, MAP_SUFFIX)
}

pub fn description_path(first: &Path) -> PathBuf {
    with_suffix(first, DESCRIPTION_SUFFIX)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// The heap file with which a file at `path` would be read, and as what part of it.
pub(super) fn owner_of(path: &Path) -> Option<(PathBuf, &'static str)> {
    let without = |suffix| Some(PathBuf::from(path.to_str()?.strip_suffix(suffix)?));
    let owners = [
        (segment_number(path).map(|_| first_segment(path)), "a later segment"),
        (without(MAP_SUFFIX), "the visibility map"),
        (without(DESCRIPTION_SUFFIX), "the description"),
    ];
    owners.into_iter().find_map(|(owner, part)| Some((owner.filter(|it| is_heap(it))?, part)))
}

fn is_heap(path: &Path) -> bool {
    let mut start = Vec::new();
    let length = 4 * Geometry::MAX.page_size() as u64;
    path.is_file()
        && open_noatime(path).and_then(|file| file.take(length).read_to_end(&mut start)).is_ok()
        && identify(&start).is_ok()
}
