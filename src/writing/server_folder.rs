//! Telling whether a path lies among a server's files.

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Component, Path, PathBuf};

/// How many entries of a folder are examined. A tablespace's own folder holds only a few.
const MAX_ENTRIES: usize = 1000;

/// The server folder that is `path` or holds it at any depth, and that folder's kind.
pub fn enclosing_server_folder(path: &Path) -> Option<(PathBuf, &'static str)> {
    let written = path::absolute(path).ok()?;
    // The unresolved path catches a link that leads out of a data directory, as pg_wal may.
    let has_no_dot_dot = written.components().all(|part| part != Component::ParentDir);
    let paths = [Some(resolved(&written)), has_no_dot_dot.then_some(written)];
    paths.iter().flatten().find_map(|path| {
        let mut outermost_first = Vec::from_iter(path.ancestors()).into_iter().rev();
        outermost_first.find_map(|folder| Some((folder.to_owned(), kind_of(folder)?)))
    })
}

/// `path` with every link followed, as far as the path exists.
fn resolved(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        match part {
            Component::ParentDir => _ = so_far.pop(),
            part => so_far.push(part),
        }
        fs::canonicalize(&so_far).unwrap_or(so_far)
    })
}

fn kind_of(folder: &Path) -> Option<&'static str> {
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    let mut entries = fs::read_dir(folder).into_iter().flatten().take(MAX_ENTRIES).flatten();
    if folder.file_name().is_some_and(is_version_folder)
        || entries.any(|entry| is_version_folder(&entry.file_name()))
    {
        Some("tablespace")
    } else if has("PG_VERSION") || has("global/pg_control") {
        Some("data directory")
    } else {
        has("archive_status").then_some("folder of a server's WAL")
    }
}

/// Whether `name` is like `PG_18_202506291`, the folder that a server makes in each tablespace.
fn is_version_folder(name: &OsStr) -> bool {
    let versions = name.to_str().and_then(|name| name.strip_prefix("PG_")?.split_once('_'));
    versions.is_some_and(|(major, catalog)| {
        major.parse::<f32>().is_ok() && catalog.len() == 9 && catalog.parse::<u32>().is_ok()
    })
}
