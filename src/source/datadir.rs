//! The data directory around a heap file, for its status files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::mvcc::{Folder, Segments};
use crate::text::shown;

/// A table lies at most this many folders down: `pg_tblspc/OID/PG_18_x/DATABASE/FILE`.
const MAX_DEPTH: usize = 5;

pub(super) struct DataDirectory(PathBuf);

/// The directory that the user named, or else the nearest above `file` that has a `pg_xact`.
pub(super) fn locate(file: &Path, named: Option<&Path>) -> Result<Option<DataDirectory>> {
    let has_status = |root: &Path| root.join(Folder::Xact.path()).is_dir();
    let root = if let Some(root) = named {
        ensure!(
            has_status(root),
            "{} has no pg_xact folder that can be read; give --pgdata the folder that `SHOW data_directory` prints",
            shown(root)
        );
        root.to_owned()
    } else {
        // The path as written comes second: it alone leads back from a tablespace's symbolic link.
        let written =
            std::path::absolute(file).ok().filter(|path| path.iter().all(|part| part != ".."));
        let above = |path: PathBuf| {
            path.ancestors()
                .skip(1)
                .take(MAX_DEPTH)
                .find(|root| has_status(root))
                .map(Path::to_owned)
        };
        match [fs::canonicalize(file).ok(), written].into_iter().flatten().find_map(above) {
            Some(root) => root,
            None => return Ok(None),
        }
    };
    for folder in Folder::ALL.map(|folder| root.join(folder.path())) {
        if let Err(error) = fs::read_dir(&folder)
            && error.kind() != ErrorKind::NotFound
        {
            bail!("cannot read {}: {error}; run as the data directory's owner", shown(&folder));
        }
    }
    Ok(Some(DataDirectory(root)))
}

impl DataDirectory {
    pub fn staleness(&self) -> Option<String> {
        self.0.join("postmaster.pid").exists().then(|| {
            "the server is running or has crashed, so its files may lag behind it; run CHECKPOINT first".into()
        })
    }
}

impl Segments for DataDirectory {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        let path = self.0.join(folder.path()).join(name);
        path.is_file().then(|| fs::read(path).ok())?
    }
}
