//! A file that appears whole or not at all, and never among a user's data.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::cluster::DataDirectory;
use super::files::folder_of;
use crate::text::shown;

/// Written under a temporary name until it is kept.
pub struct WholeFile {
    path: PathBuf,
    temporary: NamedTempFile,
    may_replace: bool,
}

impl WholeFile {
    pub fn create(path: &Path, may_replace: bool) -> Result<Self> {
        let (folder, name) = (folder_of(path), shown(path));
        ensure!(folder.is_dir(), "there is no folder {}; create it first", shown(folder));
        let around = DataDirectory::around(&fs::canonicalize(folder)?.join("file")).ok().flatten();
        ensure!(
            !around.is_some_and(|directory| directory.has_catalogs()),
            "a data directory is never written to; choose another folder than that of {name}"
        );
        if let Ok(existing) = fs::symlink_metadata(path) {
            ensure!(existing.is_file(), "{name} is not a regular file; choose another name");
            ensure!(
                may_replace,
                "{name} exists; choose another name, or add --force to replace it"
            );
        }
        let temporary = temporary_beside(path).with_context(|| format!("cannot write {name}"))?;
        Ok(Self { path: path.into(), temporary, may_replace })
    }

    pub fn writer(&self) -> Result<File> {
        self.temporary.as_file().try_clone().with_context(|| self.failure())
    }

    /// The context for an error in writing it.
    pub fn failure(&self) -> String {
        format!("cannot write {}", shown(&self.path))
    }

    pub fn keep(self) -> Result<()> {
        let failure = self.failure();
        // Some file systems tell of a full disk only now.
        self.temporary.as_file().sync_data().context(failure.clone())?;
        let kept = match self.may_replace {
            true => self.temporary.persist(&self.path),
            false => self.temporary.persist_noclobber(&self.path),
        };
        kept.map(drop).map_err(|failed| failed.error).context(failure)
    }
}

/// With the permissions of any new file, not the private ones of a temporary file.
pub(super) fn temporary_beside(out: &Path) -> std::io::Result<NamedTempFile> {
    let permissions = fs::Permissions::from_mode(0o666);
    tempfile::Builder::new()
        .prefix(".pgscanviz-")
        .permissions(permissions)
        .tempfile_in(folder_of(out))
}
