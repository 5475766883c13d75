//! Writing a generated table: its segment files, its visibility map and its description.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::description;
use super::files::{first_segment, folder_of, later_segments, segment_path, visibility_map_path};
use super::table::Table;
use super::whole_file::temporary_beside;
use crate::heap::large;
use crate::machine::os;
use crate::progress::Progress;
use crate::text::{shown, size};

/// Few enough to stay in the CPU's cache between being built and being written.
const PAGES_PER_WRITE: usize = 32;

/// Writes the files under temporary names and renames them last, so a failure leaves nothing.
/// Its progress is in pages.
pub fn write(table: &Table, out: &Path, replace: bool, progress: &Progress) -> Result<()> {
    let page_size = large::GEOMETRY.page_size();
    let segment_pages = large::GEOMETRY.segment_pages();
    let pages = usize::try_from(table.pages())?;
    let segments = pages.div_ceil(segment_pages).max(1);
    check_destination(out, segments as u32, table.bytes(), replace)?;
    ensure!(
        pages < u32::MAX as usize,
        "the table needs more pages than PostgreSQL allows; ask for fewer --rows"
    );

    let cannot_write = || format!("cannot write {}", shown(out));
    let mut finished = Vec::new();
    let mut buffer = vec![0; PAGES_PER_WRITE * page_size];
    for number in 0..segments {
        let mut file = temporary_beside(out).with_context(cannot_write)?;
        let end = pages.min((number + 1) * segment_pages);
        for start in (number * segment_pages..end).step_by(PAGES_PER_WRITE) {
            progress.report(start as u64)?;
            let batch = &mut buffer[..PAGES_PER_WRITE.min(end - start) * page_size];
            for (index, bytes) in (start..).zip(batch.chunks_exact_mut(page_size)) {
                table.write_page(index, bytes);
            }
            file.as_file_mut().write_all(batch).with_context(cannot_write)?;
        }
        finished.push((file.into_temp_path(), segment_path(out, number as u32)));
    }
    let mut file = temporary_beside(out).with_context(cannot_write)?;
    let text = description::text(table.columns(), table.command())?;
    file.write_all(text.as_bytes()).with_context(cannot_write)?;
    finished.push((file.into_temp_path(), description::path_beside(out)));

    let mut map = table.visibility_map().peekable();
    if map.peek().is_some() {
        let mut file = temporary_beside(out).with_context(cannot_write)?;
        map.try_for_each(|page| file.write_all(&page)).with_context(cannot_write)?;
        finished.push((file.into_temp_path(), visibility_map_path(out)));
    }

    remove_visibility_map(out).with_context(cannot_write)?;
    for stale in later_segments(out).into_iter().filter(|&number| number as usize >= segments) {
        fs::remove_file(segment_path(out, stale)).with_context(cannot_write)?;
    }
    // The first segment goes last: while it is absent, the table does not exist.
    let mut kept = Vec::new();
    for (temporary, path) in finished.into_iter().rev() {
        // On a full disk even a new name can fail.
        let undo = |_: &_| kept.iter().for_each(|path| _ = fs::remove_file(path));
        temporary.persist(&path).inspect_err(undo).with_context(cannot_write)?;
        kept.push(path);
    }
    Ok(())
}

/// Removes a table that [`write`] wrote. The first segment goes first, and with it the table.
pub fn remove(table: &Path) -> std::io::Result<()> {
    let segments = [0].into_iter().chain(later_segments(table));
    let paths = segments.map(|number| segment_path(table, number));
    paths.chain([description::path_beside(table)]).try_for_each(fs::remove_file)?;
    remove_visibility_map(table)
}

fn remove_visibility_map(table: &Path) -> std::io::Result<()> {
    let path = visibility_map_path(table);
    if path.exists() { fs::remove_file(path) } else { Ok(()) }
}

/// Whether the description beside `path` says that [`write`] made it from `table`.
pub fn made(table: &Table, path: &Path) -> bool {
    let expected = description::text(table.columns(), table.command()).ok();
    fs::read_to_string(description::path_beside(path)).is_ok_and(|text| Some(text) == expected)
}

fn check_destination(out: &Path, segments: u32, bytes: u64, replace: bool) -> Result<()> {
    let folder = folder_of(out);
    ensure!(folder.is_dir(), "there is no folder {}; create it first", shown(folder));
    ensure!(
        first_segment(out) == out,
        "{} would be read as a later segment; drop the number",
        shown(out)
    );
    check_room(folder, bytes)?;
    let paths = (0..segments).chain(later_segments(out)).map(|number| segment_path(out, number));
    for path in paths.chain([visibility_map_path(out)]) {
        if let Ok(existing) = fs::symlink_metadata(&path) {
            ensure!(
                existing.is_file(),
                "{} is not a regular file; give --out a file's name",
                shown(&path)
            );
            ensure!(
                replace,
                "{} exists; choose another --out, or add --force to replace it",
                shown(&path)
            );
        }
    }
    Ok(())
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
