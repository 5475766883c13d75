//! The folders of private clusters, which are the only data directories that are ever written.
//!
//! ```text
//! pgscanviz-UID/        ours, and closed to other users
//!     NAME-1/           the data directory and its socket, which belong to the server's user
//!     NAME-1.lock       locked while the cluster is in use; says what was loaded into it
//!     NAME-1.log
//! ```

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown,
};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::create_folder;
use crate::machine::process::User;
use crate::text::shown;

/// The most clusters of one name that can be in use at once.
const MAX_COPIES: usize = 64;
/// Systems clear files out of `/var/tmp` one by one after 30 days, which would damage a cluster.
const MAX_AGE: Duration = Duration::from_secs(28 * 24 * 3600);
/// A server whose owner has just been killed holds its lock while it shuts down.
const SHUTDOWN_TIME: Duration = Duration::from_millis(500);

pub struct ClusterFolder {
    pub data: PathBuf,
    lock: File,
}

/// Makes this user's folder within `parent`, or checks that nobody else has.
fn own_folder(parent: &Path) -> Result<PathBuf> {
    create_folder(parent)?;
    let uid = rustix::process::geteuid().as_raw();
    let folder = fs::canonicalize(parent)?.join(format!("pgscanviz-{uid}"));
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    let about = fs::symlink_metadata(&folder).with_context(|| {
        format!("cannot create {}; --cluster-dir names another place", shown(&folder))
    })?;
    ensure!(
        about.is_dir() && about.uid() == uid && about.mode() & 0o022 == 0,
        "{} is not a folder that only you can write to; remove it, or use --cluster-dir",
        shown(&folder)
    );
    if User::in_place_of_root().is_some() {
        fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
    }
    Ok(folder)
}

fn private_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

impl ClusterFolder {
    /// Locks the first folder of this name that is not in use, and removes any that are too old.
    pub fn take(parent: &Path, name: &str) -> Result<Self> {
        let folder = own_folder(parent)?;
        let is_old = |it: &Self| {
            it.lock.metadata().is_ok_and(|about| {
                about.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > MAX_AGE))
            })
        };
        Self::unused_in(&folder).filter(is_old).try_for_each(Self::remove)?;
        let attempt = |copy| Self::lock(folder.join(format!("{name}-{copy}")));
        if let Some(first) = attempt(1)? {
            return Ok(first);
        }
        thread::sleep(SHUTDOWN_TIME);
        for copy in 1..=MAX_COPIES {
            if let Some(taken) = attempt(copy)? {
                return Ok(taken);
            }
        }
        bail!("{MAX_COPIES} clusters of this build are in use; wait until one is free")
    }

    /// Removes each of this user's clusters that is not in use, and returns how many there were.
    pub fn clean(parent: &Path) -> Result<usize> {
        Self::unused_in(&own_folder(parent)?)
            .try_fold(0, |count, it| it.remove().map(|()| count + 1))
    }

    fn unused_in(folder: &Path) -> impl Iterator<Item = Self> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let locks = paths.filter(|path| path.extension().is_some_and(|ending| ending == "lock"));
        locks.filter_map(|path| Self::lock(path.with_extension("")).ok()?)
    }

    fn lock(data: PathBuf) -> Result<Option<Self>> {
        let path = data.with_extension("lock");
        let lock = private_file(&path).with_context(|| format!("cannot write {}", shown(&path)))?;
        // Whoever held the lock before may have removed its file.
        let is_ours = lock.try_lock().is_ok() && lock.metadata()?.nlink() > 0;
        Ok(is_ours.then_some(Self { data, lock }))
    }

    /// A handle that keeps the folder locked, for a server to hold until its last process ends.
    pub fn share_lock(&self) -> io::Result<File> {
        self.lock.try_clone()
    }

    /// What [`Self::set_contents`] was last told.
    pub fn contents(&self) -> String {
        fs::read_to_string(self.data.with_extension("lock")).unwrap_or_default()
    }

    pub fn set_contents(&self, contents: &str) -> io::Result<()> {
        self.lock.set_len(0)?;
        self.lock.write_all_at(contents.as_bytes(), 0)
    }

    pub fn log_path(&self) -> PathBuf {
        self.data.with_extension("log")
    }

    /// Empties the log. Every handle on it appends.
    pub fn new_log(&self) -> io::Result<File> {
        private_file(&self.log_path())?.set_len(0)?;
        File::options().append(true).open(self.log_path())
    }

    fn remove_data(&self) -> Result<()> {
        self.set_contents("")?;
        match fs::remove_dir_all(&self.data) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove {}", shown(&self.data)))
            }
            _ => Ok(()),
        }
    }

    /// Replaces the data directory by an empty one, which belongs to `owner` or else to this user.
    pub fn empty(&self, owner: Option<User>) -> Result<()> {
        self.remove_data()?;
        DirBuilder::new().mode(0o700).create(&self.data)?;
        Ok(chown(&self.data, owner.map(|it| it.uid), owner.map(|it| it.gid))?)
    }

    fn remove(self) -> Result<()> {
        self.remove_data()?;
        let _ = fs::remove_file(self.log_path());
        Ok(fs::remove_file(self.data.with_extension("lock"))?)
    }
}
