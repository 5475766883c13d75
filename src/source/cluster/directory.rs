//! Finding a data directory, and reading its small files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use crate::heap::packed::{DUMP_REMEDY, INCREMENTAL_REMEDY};
use crate::machine::os::read_noatime;
use crate::mvcc::{Folder, Segments};
use crate::text::shown;

/// A table lies at most this many folders down: `pg_tblspc/OID/PG_18_x/DATABASE/FILE`.
const MAX_DEPTH: usize = 5;
/// The size of a status file segment at the largest page size.
const MAX_SMALL_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct DataDirectory {
    pub root: PathBuf,
}

/// Status files alone make a data directory, as they are all that a copied heap file needs.
fn is_root(folder: &Path) -> bool {
    folder.join(Folder::Xact.path()).is_dir() || folder.join("global/pg_control").exists()
}

pub(super) fn read_small(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = |error: std::io::Error| {
        let is_denied = error.kind() == ErrorKind::PermissionDenied;
        let next_step = if is_denied { "; run as the data directory's owner" } else { "" };
        anyhow!("cannot read {}: {error}{next_step}", shown(path))
    };
    let meta = fs::metadata(path).map_err(cannot_read)?;
    ensure!(meta.is_file() && meta.len() <= MAX_SMALL_FILE, "{} is damaged", shown(path));
    read_noatime(path).map_err(cannot_read)
}

impl DataDirectory {
    /// Checks the data directory that the user named.
    pub fn at(root: &Path) -> Result<Self> {
        check_readable(root)?;
        let name = shown(root);
        if !is_root(root) {
            refuse_packed(root)?;
            let inside =
                fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
            let around = root.ancestors().take(MAX_DEPTH).map(Path::to_owned);
            let next_step = match around.chain(inside.take(100)).find(|folder| is_root(folder)) {
                Some(near) => format!("did you mean {}?", shown(&near)),
                None => "name the folder that `SHOW data_directory` prints".into(),
            };
            bail!("{name} has no pg_xact folder, so it is not a data directory; {next_step}");
        }
        Folder::ALL.iter().try_for_each(|folder| check_readable(&root.join(folder.path())))?;
        let label = read_small(&root.join("backup_label")).unwrap_or_default();
        ensure!(
            !label.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"INCREMENTAL FROM")),
            "{name} is an incremental backup, which holds only the blocks that changed; {INCREMENTAL_REMEDY}"
        );
        Ok(Self { root: root.to_owned() })
    }

    /// The nearest data directory that contains `file`.
    pub fn around(file: &Path) -> Result<Option<Self>> {
        // The path as written comes second: it alone leads back from a tablespace's symbolic link.
        let written =
            std::path::absolute(file).ok().filter(|path| path.iter().all(|part| part != ".."));
        let above = |path: PathBuf| {
            path.ancestors().skip(1).take(MAX_DEPTH).find(|root| is_root(root)).map(Path::to_owned)
        };
        let root = [fs::canonicalize(file).ok(), written].into_iter().flatten().find_map(above);
        root.map(|root| Self::at(&root)).transpose()
    }

    pub fn has_catalogs(&self) -> bool {
        self.root.join("PG_VERSION").exists()
    }

    pub(super) fn is_backup(&self) -> bool {
        self.root.join("backup_label").exists()
    }
}

/// Refuses a folder that pg_basebackup or pg_dump filled with archives.
fn refuse_packed(folder: &Path) -> Result<()> {
    let name = shown(folder);
    let archives = ["base.tar", "base.tar.gz", "base.tar.lz4", "base.tar.zst"];
    if let Some(archive) = archives.iter().find(|archive| folder.join(archive).is_file()) {
        bail!("{name} is a base backup in tar archives; unpack {archive}, and open that folder");
    }
    ensure!(!folder.join("toc.dat").is_file(), "{name} is an archive from pg_dump; {DUMP_REMEDY}");
    Ok(())
}

fn check_readable(folder: &Path) -> Result<()> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            bail!("cannot read {}: {error}; run as the data directory's owner", shown(folder))
        }
        _ => Ok(()),
    }
}

impl Segments for DataDirectory {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        read_small(&self.root.join(folder.path()).join(name)).ok()
    }

    fn has_any(&self) -> bool {
        self.root.join(Folder::Xact.path()).is_dir()
    }
}
