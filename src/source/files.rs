//! Opening a heap file and its later segments: `16384`, `16384.1`, `16384.2`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Relation;
use crate::heap::identify::identify;
use crate::heap::{BlockNumber, Geometry};
use crate::machine::memory::Mapping;
use crate::machine::os::{open_noatime, read_noatime};
use crate::text::shown;
use crate::warning::{Kind, Warning};
use crate::writing::companions::{
    first_segment, segment_number, segment_path, visibility_map_path,
};

const FIND_HINT: &str = "`SELECT pg_relation_filepath('your_table')` names a table's file";

/// `sizes` is the geometry and the pages per segment from `pg_control`, if that was read.
pub(super) fn open(
    path: &Path,
    first_block: Option<BlockNumber>,
    sizes: Option<(Geometry, u32)>,
    warnings: &mut Vec<Warning>,
) -> Result<Relation> {
    let own_number = segment_number(path);
    let mut segments = vec![(own_number.unwrap_or(0), map(path)?)];
    refuse_other_forks(path)?;
    if own_number.is_none() && first_block.is_none() {
        for number in later_segments(path) {
            segments.push((number, map(&segment_path(path, number))?));
        }
    }
    let geometry = (segments.iter().find_map(|(_, mapping)| identify(&mapping.bytes).transpose()))
        .unwrap_or(Ok(sizes.map_or(Geometry::DEFAULT, |(geometry, _)| geometry)))
        .map_err(|refusal| {
            anyhow!("{} {refusal}; {}", shown(path), refusal.remedy().unwrap_or(FIND_HINT))
        })?;

    // Without pg_control, a first segment above the default size implies a build with larger ones.
    let first_bytes = &segments[0].1.bytes;
    let inferred = geometry.segment_pages().max(first_bytes.len() / geometry.page_size()) as u32;
    let segment_pages = sizes.map_or(inferred, |(_, pages)| pages);
    let mut relation = Relation::empty(geometry);
    for (number, mapping) in segments {
        let start = first_block.unwrap_or(BlockNumber(number.saturating_mul(segment_pages)));
        relation.append(start, mapping).with_context(|| format!("cannot open {}", shown(path)))?;
    }
    if let (Some(number), None) = (own_number, first_block) {
        let cause = format!("reading segment {number} alone, which holds {}", relation.extent());
        warnings.push(Warning::new(Kind::Source, cause, ""));
    }
    Ok(relation)
}

fn map(path: &Path) -> Result<Mapping> {
    let cannot_open = |error: std::io::Error| {
        let next_step = match error.kind() {
            std::io::ErrorKind::PermissionDenied => "run as the file's owner, or copy it",
            _ => FIND_HINT,
        };
        anyhow!("cannot open {}: {error}; {next_step}", shown(path))
    };
    // Checked first, because opening a named pipe would wait for a writer.
    let kind = fs::metadata(path).map_err(cannot_open)?;
    ensure!(kind.is_file(), "{} is not a file; to read standard input, write -", shown(path));
    let file = open_noatime(path).map_err(cannot_open)?;
    Mapping::of_file(file).with_context(|| format!("cannot map {}", shown(path)))
}

/// Pages of the other forks look like empty heap pages, so only the file name identifies them.
fn refuse_other_forks(path: &Path) -> Result<()> {
    let first = first_segment(path);
    let name = first.file_name().unwrap_or_default().to_string_lossy();
    let (table, fork) = match name.rsplit_once('_') {
        Some((table, "vm")) => (table, "visibility map"),
        Some((table, "fsm")) => (table, "free space map"),
        Some((table, "init")) if table.parse::<u32>().is_ok() => {
            (table, "template for after a crash")
        }
        _ => return Ok(()),
    };
    bail!("{} is a {fork}; the rows are in {}", shown(path), shown(&path.with_file_name(table)))
}

/// Reads the first segment of the visibility map, which covers 32 TiB of table.
pub(super) fn visibility_map(first: &Path) -> Option<Vec<u8>> {
    const MAX_BYTES: u64 = 1 << 30;
    let path = visibility_map_path(first);
    fs::metadata(&path).ok().filter(|meta| meta.is_file() && meta.len() <= MAX_BYTES)?;
    read_noatime(&path).ok()
}

/// The total size of a table's segments, in bytes.
pub(super) fn size(first: &Path) -> Option<u64> {
    let length = |number| Some(fs::metadata(segment_path(first, number)).ok()?.len());
    (0..).map_while(length).reduce(|sum, length| sum + length)
}

/// The numbers of the segments after `first`, rising, without the empty files that truncation
/// leaves. A run of absent segments does not end the search, so that the gap can be reported.
pub(super) fn later_segments(first: &Path) -> Vec<u32> {
    const MAX_GAP: u32 = 32;
    let length = |number| fs::metadata(segment_path(first, number)).ok().map(|file| file.len());
    let next = |&last: &u32| (last + 1..=last + MAX_GAP).find(|&number| length(number).is_some());
    std::iter::successors(next(&0), next).filter(|&number| length(number) > Some(0)).collect()
}
