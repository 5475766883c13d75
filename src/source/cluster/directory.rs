//! A data directory: finding it, its status files, and whether its server has left it whole.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use rustix::process::{Pid, test_kill_process};

use super::control::{self, Control, NEWEST_MAJOR};
use crate::machine::os::read_untouched;
use crate::mvcc::{Folder, Segments};
use crate::text::shown;

/// A table lies at most this many folders down: `pg_tblspc/OID/PG_18_x/DATABASE/FILE`.
const MAX_DEPTH: usize = 5;
/// A segment of status files with the largest pages.
const LARGEST_SMALL_FILE: u64 = 1 << 20;

#[derive(Clone)]
pub struct DataDirectory {
    pub root: PathBuf,
    /// Multixacts are to be stored otherwise after the newest major that is known.
    has_known_multixacts: bool,
}

/// Status files alone will do, as they are all that a copied heap file needs.
fn is_root(folder: &Path) -> bool {
    folder.join(Folder::Xact.path()).is_dir() || folder.join("global/pg_control").exists()
}

pub(super) fn read_small(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = |error: std::io::Error| {
        let is_denied = error.kind() == ErrorKind::PermissionDenied;
        let next_step = if is_denied { "; run as the data directory's owner" } else { "" };
        anyhow!("cannot read {}: {error}{next_step}", shown(path))
    };
    let about = fs::metadata(path).map_err(cannot_read)?;
    ensure!(about.is_file() && about.len() <= LARGEST_SMALL_FILE, "{} is damaged", shown(path));
    read_untouched(path).map_err(cannot_read)
}

impl DataDirectory {
    /// One that the user named.
    pub fn at(root: &Path) -> Result<Self> {
        check_readable(root)?;
        if !is_root(root) {
            let inside =
                fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
            let around = root.ancestors().take(MAX_DEPTH).map(Path::to_owned);
            let next_step = match around.chain(inside.take(100)).find(|folder| is_root(folder)) {
                Some(near) => format!("did you mean {}?", shown(&near)),
                None => "name the folder that `SHOW data_directory` prints".into(),
            };
            bail!(
                "{} has no pg_xact folder, so it is not a data directory; {next_step}",
                shown(root)
            );
        }
        Folder::ALL.iter().try_for_each(|folder| check_readable(&root.join(folder.path())))?;
        let major = control::version(root).ok().and_then(|version| version.parse::<u32>().ok());
        let has_known_multixacts = major.is_none_or(|major| major <= NEWEST_MAJOR);
        Ok(Self { root: root.to_owned(), has_known_multixacts })
    }

    /// The nearest above `file`.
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

    /// What may be stale or absent, and what to do about it.
    pub fn doubts(&self, control: Option<Control>) -> Vec<String> {
        let stale = "rows, commits and tables since its last checkpoint may be stale";
        let lock_file = read_small(&self.root.join("postmaster.pid")).ok();
        let state = if lock_file.as_ref().is_some_and(|bytes| self.is_served_by(bytes)) {
            Some(format!("the server is running, so {stale}; run CHECKPOINT first, or use --dsn"))
        } else if lock_file.is_some() || control.is_some_and(|control| !control.was_shut_down) {
            Some(format!(
                "the server has crashed, or runs elsewhere, so {stale}; run CHECKPOINT once it is up"
            ))
        } else {
            None
        };
        let lacks_status = !self.root.join(Folder::Xact.path()).is_dir();
        let status =
            "pg_xact is missing, so transactions without hint bits are assumed to have committed";
        state.into_iter().chain(lacks_status.then(|| status.into())).collect()
    }

    /// `postmaster.pid` starts with a process id and the directory that it serves.
    fn is_served_by(&self, lock_file: &[u8]) -> bool {
        let text = String::from_utf8_lossy(lock_file);
        let mut lines = text.lines();
        let pid = lines.next().and_then(|line| line.parse::<u32>().ok()?.try_into().ok());
        let is_alive = |pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH);
        let served = lines.next().and_then(|line| fs::canonicalize(line).ok());
        pid.and_then(Pid::from_raw).is_some_and(is_alive)
            && served == fs::canonicalize(&self.root).ok()
    }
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
        let is_known =
            self.has_known_multixacts || matches!(folder, Folder::Xact | Folder::Subtrans);
        is_known.then(|| read_small(&self.root.join(folder.path()).join(name)).ok())?
    }
}
