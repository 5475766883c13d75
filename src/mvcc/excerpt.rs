//! As much of a cluster's status files as some pages need, to take elsewhere.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Folder, Segments, Snapshot, StatusFiles, VisibilityChecker};
use crate::heap::{Geometry, Tuple};

/// Copies of status segments, by their paths within a data directory.
pub struct Excerpt(pub BTreeMap<String, Vec<u8>>);

/// Keeps a copy of each segment that is loaded through it.
struct Copier(Arc<dyn Segments>, Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

fn path(folder: Folder, name: &str) -> String {
    format!("{}/{name}", folder.path())
}

impl Segments for Copier {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        let bytes = self.0.load(folder, name)?;
        let mut copies = self.1.lock().unwrap_or_else(PoisonError::into_inner);
        copies.insert(path(folder, name), bytes.clone());
        Some(bytes)
    }
}

impl Segments for Excerpt {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        self.0.get(&path(folder, name)).cloned()
    }

    fn has_any(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Excerpt {
    /// The segments that these tuples' visibility depends on, under `snapshot` or under none.
    pub fn of<'a>(
        files: &StatusFiles,
        geometry: Geometry,
        snapshot: Option<&Snapshot>,
        tuples: impl Iterator<Item = Tuple<'a>>,
    ) -> Self {
        let copies = Arc::default();
        let copier = Copier(Arc::clone(&files.segments), Arc::clone(&copies));
        let files = StatusFiles::new(Box::new(copier), geometry).described(files.description);
        let mut checkers =
            [snapshot, None].map(|snapshot| VisibilityChecker::new(snapshot, &files));
        for tuple in tuples {
            for checker in &mut checkers {
                _ = (checker.verdict(tuple), checker.updater(tuple));
            }
        }
        Self(std::mem::take(&mut *copies.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}
