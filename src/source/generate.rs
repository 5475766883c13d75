//! Writing a generated table, and removing one: its segments, its visibility map and its description.

use std::fs;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::description;
use super::files::later_segments;
use super::table::Table;
use crate::heap::large;
use crate::machine::os;
use crate::progress::Progress;
use crate::text::{shown, size};
use crate::writing::companions::{
    description_path, first_segment, segment_path, visibility_map_path,
};
use crate::writing::{self, Claim, Pending, WholeFile, folder_of};

const PAGE_SIZE: usize = large::GEOMETRY.page_size();
const SEGMENT_PAGES: usize = large::GEOMETRY.segment_pages();
/// Few enough pages to stay in the CPU's cache between being built and being written.
const PAGES_PER_WRITE: usize = 32;

/// One of a generated table's files.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Segment(u32),
    Map,
    Description,
}

impl Part {
    const FIRST: Self = Self::Segment(0);

    fn all_of(table: &Table) -> Vec<Self> {
        let segments = table.pages().div_ceil(SEGMENT_PAGES as u64).max(1) as u32;
        let map = table.visibility_map().next().map(|_| Self::Map);
        (0..segments).map(Self::Segment).chain(map).chain([Self::Description]).collect()
    }

    /// The other files that would be read with a table at `first`, if they exist.
    fn all_beside(first: &Path) -> impl Iterator<Item = Self> {
        later_segments(first).into_iter().map(Self::Segment).chain([Self::Map, Self::Description])
    }

    fn path(self, first: &Path) -> PathBuf {
        match self {
            Self::Segment(number) => segment_path(first, number),
            Self::Map => visibility_map_path(first),
            Self::Description => description_path(first),
        }
    }

    /// Passes the file's bytes to `take`, a piece at a time.
    fn produce(self, table: &Table, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self {
            Self::Map => table.visibility_map().try_for_each(|page| take(&page)),
            Self::Description => take(description::text(table)?.as_bytes()),
            Self::Segment(number) => {
                let first = number as usize * SEGMENT_PAGES;
                let end = (table.pages() as usize).min(first + SEGMENT_PAGES);
                let mut buffer = vec![0; PAGES_PER_WRITE * PAGE_SIZE];
                (first..end).step_by(PAGES_PER_WRITE).try_for_each(|start| {
                    let batch = &mut buffer[..PAGES_PER_WRITE.min(end - start) * PAGE_SIZE];
                    for (index, bytes) in (start..).zip(batch.chunks_exact_mut(PAGE_SIZE)) {
                        table.write_page(index, bytes);
                    }
                    take(batch)
                })
            }
        }
    }

    /// Whether the file holds exactly what [`write`] writes for `table`.
    fn is_as_written(self, table: &Table, first: &Path) -> bool {
        let compare = || {
            let mut file = BufReader::new(os::open_noatime(&self.path(first))?);
            let mut found = Vec::new();
            self.produce(table, |expected| {
                found.resize(expected.len(), 0);
                file.read_exact(&mut found)?;
                ensure!(found == expected);
                Ok(())
            })?;
            anyhow::Ok(file.read(&mut [0])? == 0)
        };
        let is_file = fs::symlink_metadata(self.path(first)).is_ok_and(|meta| meta.is_file());
        is_file && Self::all_of(table).contains(&self) && compare().unwrap_or(false)
    }
}

/// The table that [`write`] wrote at `first`, according to its description file.
pub(super) fn written_at(first: &Path) -> Option<Table> {
    let table = description::read_beside(first).ok()??.generated?;
    Part::Description.is_as_written(&table, first).then_some(table)
}

/// Writes the files under temporary names and renames them last, so a failure leaves nothing.
/// Reports progress in pages.
pub fn write(table: &Table, out: &Path, force: bool, progress: &Progress) -> Result<()> {
    ensure!(
        first_segment(out) == out,
        "{} would be read as a later segment; drop the number",
        shown(out)
    );
    Claim::Named { force }.check(out)?;
    check_room(folder_of(out), table.bytes())?;
    ensure!(
        table.pages() < u32::MAX.into(),
        "the table needs more pages than PostgreSQL allows; ask for fewer --rows"
    );
    let (parts, earlier) = (Part::all_of(table), written_at(out));
    let mut ours = Vec::new();
    for part in Part::all_beside(out).chain(parts[1..].iter().copied()).unique() {
        let is_ours = &|| earlier.is_some_and(|earlier| part.is_as_written(&earlier, out));
        ours.extend(Claim::Companion { force, is_ours }.check(&part.path(out))?.then_some(part));
    }

    let (mut written, mut pages) = (Vec::new(), 0);
    for &part in &parts {
        let companion = Claim::Companion { force, is_ours: &|| ours.contains(&part) };
        let claim = if part == Part::FIRST { Claim::Named { force } } else { companion };
        let file = WholeFile::claimed(&part.path(out), claim)?;
        let mut writer = file.writer()?;
        part.produce(table, |bytes| {
            progress.report(pages)?;
            pages += (bytes.len() / PAGE_SIZE) as u64;
            writer.write_all(bytes).with_context(|| format!("cannot write {}", shown(out)))
        })?;
        written.push(file.close());
    }
    for stale in ours.iter().filter(|part| !parts.contains(part)) {
        writing::remove(&stale.path(out), Claim::Companion { force, is_ours: &|| true })?;
    }
    // The first segment is renamed last: while it is absent, the table does not exist.
    Pending::keep_all(written.into_iter().rev())
}

/// Removes the files that [`write`] wrote, unless one of them has been changed or replaced.
/// Returns whether the files were removed.
pub fn remove(table: &Table, first: &Path) -> Result<bool> {
    let parts = Part::all_of(table);
    let mut present = parts.iter().filter(|part| part.path(first).symlink_metadata().is_ok());
    if !present.all(|part| part.is_as_written(table, first)) {
        return Ok(false);
    }
    // The first segment is removed first, since the table does not exist without it.
    let claim = Claim::Companion { force: true, is_ours: &|| true };
    parts.iter().try_for_each(|part| writing::remove(&part.path(first), claim))?;
    Ok(true)
}

pub(super) fn check_room(folder: &Path, bytes: u64) -> Result<()> {
    let free = os::free_disk_space(folder).unwrap_or(u64::MAX);
    ensure!(
        bytes <= free,
        "this needs {}, but {} has {} free; ask for fewer --rows, or use another disk",
        size(bytes),
        shown(folder),
        size(free)
    );
    Ok(())
}
