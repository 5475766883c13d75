//! The one rule for writing. Every file and folder that the program makes or removes goes through here.
//!
//! - Nothing is written or removed inside a data directory or a tablespace, except that a private
//!   cluster is made and removed whole.
//! - A file that the user names is replaced only with `--force`.
//! - A file that belongs to another, as a segment does, is replaced or removed only with `--force`,
//!   and only if this program wrote it.

mod cluster_folder;
pub mod companions;
mod server_folder;
mod whole_file;

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use self::cluster_folder::ClusterFolder;
pub use self::server_folder::enclosing_server_folder;
pub use self::whole_file::{Pending, WholeFile};
use crate::text::shown;

/// The reason why the program may write or remove a file.
#[derive(Clone, Copy)]
pub enum Claim<'a> {
    /// The user gave the file's name.
    Named { force: bool },
    /// The file belongs to one that the user named. `is_ours` is called only if the file exists.
    Companion { force: bool, is_ours: &'a dyn Fn() -> bool },
}

impl Claim<'_> {
    /// Fails unless `path` may be written or removed. Returns whether a file exists there.
    pub fn check(self, path: &Path) -> Result<bool> {
        let (folder, name) = (folder_of(path), shown(path));
        check_folder(folder)?;
        ensure!(folder.is_dir(), "there is no folder {}; create it first", shown(folder));
        if let (Self::Named { .. }, Some((table, part))) = (self, companions::owner_of(path)) {
            bail!(
                "{name} would be read as {part} of the table in {}; choose another name",
                shown(&table)
            );
        }
        let Ok(existing) = fs::symlink_metadata(path) else { return Ok(false) };
        ensure!(existing.is_file(), "{name} is not a regular file; choose another name");
        let force = match self {
            Self::Named { force } => force,
            Self::Companion { force, is_ours } => {
                ensure!(
                    is_ours(),
                    "{name} would be read as a part of the table, and pgscanviz did not write it, \
                     so it is never replaced; move it, or choose another name"
                );
                force
            }
        };
        ensure!(force, "{name} exists; choose another name, or add --force to replace it");
        Ok(true)
    }
}

pub fn remove(path: &Path, claim: Claim) -> Result<()> {
    match claim.check(path)? {
        true => fs::remove_file(path).with_context(|| format!("cannot remove {}", shown(path))),
        false => Ok(()),
    }
}

/// Fails if `folder`, which need not exist yet, is among a server's files.
pub fn check_folder(folder: &Path) -> Result<()> {
    let Some((around, kind)) = enclosing_server_folder(folder) else { return Ok(()) };
    bail!("{} is a {kind}, in which nothing is ever written; choose another folder", shown(&around))
}

/// Creates `folder` and any missing ancestors.
pub fn create_folder(folder: &Path) -> Result<()> {
    // With a `..` in the path, the folders before it are created too, so each is checked.
    let missing = folder.ancestors().filter(|step| step.file_name().is_some() && !step.exists());
    missing.chain([folder]).try_for_each(check_folder)?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", shown(folder)))
}

/// A file with no name in `TMPDIR`, which is gone once it is closed.
pub fn scratch_file() -> Result<File> {
    scratch_file_in(&std::env::temp_dir())
}

pub fn scratch_file_in(folder: &Path) -> Result<File> {
    check_folder(folder)?;
    Ok(tempfile::tempfile_in(folder)?)
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
