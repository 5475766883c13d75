//! A file that appears whole or not at all.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::{Claim, folder_of};
use crate::text::shown;

/// A file that is written under a temporary name, and renamed when it is kept.
pub struct WholeFile {
    file: File,
    pending: Pending,
}

/// A file that has been written, and still has its temporary name.
pub struct Pending {
    path: PathBuf,
    temporary: TempPath,
    /// Whether to overwrite `path`. If not, a file that has appeared there since is left alone.
    replaces: bool,
}

impl WholeFile {
    /// Starts a file that the user named.
    pub fn create(path: &Path, force: bool) -> Result<Self> {
        Self::claimed(path, Claim::Named { force })
    }

    pub fn claimed(path: &Path, claim: Claim) -> Result<Self> {
        let replaces = claim.check(path)?;
        // The file gets the permissions of any new file, not the private ones of a temporary file.
        let temporary = tempfile::Builder::new()
            .prefix(".pgscanviz-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(path));
        let (file, temporary) =
            temporary.map(NamedTempFile::into_parts).with_context(|| failure(path))?;
        Ok(Self { file, pending: Pending { path: path.into(), temporary, replaces } })
    }

    pub fn writer(&self) -> Result<File> {
        self.file.try_clone().with_context(|| self.failure())
    }

    /// The file's name until it is kept, for another program that is to write it.
    pub fn temporary_path(&self) -> &Path {
        &self.pending.temporary
    }

    /// The context for an error in writing this file.
    pub fn failure(&self) -> String {
        failure(&self.pending.path)
    }

    pub fn keep(self) -> Result<()> {
        // Some file systems report a full disk only on sync.
        self.file.sync_data().with_context(|| self.failure())?;
        self.pending.keep()
    }

    /// Closes the file without syncing it, so that it can be kept together with others.
    pub fn close(self) -> Pending {
        self.pending
    }
}

impl Pending {
    fn keep(self) -> Result<()> {
        let kept = match self.replaces {
            true => self.temporary.persist(&self.path),
            false => self.temporary.persist_noclobber(&self.path),
        };
        kept.map_err(|failed| failed.error).with_context(|| failure(&self.path))
    }

    /// Renames `files` in order. On a full disk even a rename can fail, and then none is kept.
    pub fn keep_all(files: impl IntoIterator<Item = Self>) -> Result<()> {
        let mut kept = Vec::new();
        for file in files {
            let path = file.path.clone();
            file.keep()
                .inspect_err(|_| kept.iter().for_each(|path| _ = std::fs::remove_file(path)))?;
            kept.push(path);
        }
        Ok(())
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write {}", shown(path))
}
