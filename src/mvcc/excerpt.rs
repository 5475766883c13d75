//! As much of a cluster's transaction status as some pages need, to take elsewhere.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::{
    Answers, Description, FirstLook, Folder, Judge, Segments, Snapshot, Status, StatusFiles,
};
use crate::heap::{Geometry, MultiXactId, Tuple, Xid};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Excerpt {
    /// By path within a data directory.
    #[serde(skip)]
    pub segments: BTreeMap<String, Vec<u8>>,
    /// A server's, in place of segments.
    answers: Option<SavedAnswers>,
    #[serde(default)]
    description: Description,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedAnswers {
    statuses: BTreeMap<u32, Status>,
    updaters: BTreeMap<u32, Option<u32>>,
    /// The fields of a [`FirstLook`].
    first_look: Option<(String, Vec<u32>, Option<u32>)>,
}

/// Keeps a copy of each segment that is loaded through it.
struct Copier(Arc<dyn Segments>, Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

fn path(folder: Folder, name: &str) -> String {
    format!("{}/{name}", folder.path())
}

impl Segments for Copier {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        let bytes = self.0.load(folder, name)?;
        self.1
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(path(folder, name), bytes.clone());
        Some(bytes)
    }
}

impl Segments for Excerpt {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>> {
        self.segments.get(&path(folder, name)).cloned()
    }

    fn has_any(&self) -> bool {
        !self.segments.is_empty()
    }
}

impl Excerpt {
    /// What it takes to judge these tuples, under `snapshot` or under none.
    pub fn of<'a>(
        files: &StatusFiles,
        geometry: Geometry,
        snapshot: Option<&Snapshot>,
        tuples: impl Iterator<Item = Tuple<'a>>,
    ) -> Self {
        if let Some(answers) = &files.answers {
            return Self { answers: Some(SavedAnswers::of(answers)), ..Self::default() };
        }
        let copies = Arc::default();
        let copier = Copier(Arc::clone(&files.segments), Arc::clone(&copies));
        let files = StatusFiles::new(Box::new(copier), geometry).described(files.description);
        let mut judges = [snapshot, None].map(|snapshot| Judge::new(snapshot, &files));
        for tuple in tuples {
            judges.iter_mut().for_each(|judge| _ = (judge.verdict(tuple), judge.updater(tuple)));
        }
        let segments = std::mem::take(&mut *copies.lock().unwrap_or_else(PoisonError::into_inner));
        Self { segments, answers: None, description: files.description }
    }

    pub fn into_files(self, geometry: Geometry) -> StatusFiles {
        let description = self.description;
        match self.answers {
            Some(answers) => StatusFiles::answered(answers.restored()),
            None => StatusFiles::new(Box::new(self), geometry).described(description),
        }
    }
}

impl SavedAnswers {
    fn of(answers: &Answers) -> Self {
        let first_look = answers.first_look.as_ref().map(|look| {
            let running = itertools::sorted(look.running.iter().map(|xid| xid.0)).collect();
            (look.snapshot.to_string(), running, look.doubtful_from.map(|xid| xid.0))
        });
        let updaters = answers.updaters.iter().map(|(multi, xid)| (multi.0, xid.map(|xid| xid.0)));
        let statuses = answers.statuses.iter().map(|(xid, &status)| (xid.0, status));
        Self { statuses: statuses.collect(), updaters: updaters.collect(), first_look }
    }

    fn restored(self) -> Answers {
        let first_look = self.first_look.and_then(|(snapshot, running, doubtful_from)| {
            let (running, doubtful_from) =
                (running.into_iter().map(Xid).collect(), doubtful_from.map(Xid));
            Some(FirstLook { snapshot: snapshot.parse().ok()?, running, doubtful_from })
        });
        let updaters =
            self.updaters.into_iter().map(|(multi, xid)| (MultiXactId(multi), xid.map(Xid)));
        let statuses = self.statuses.into_iter().map(|(xid, status)| (Xid(xid), status));
        Answers { statuses: statuses.collect(), updaters: updaters.collect(), first_look }
    }
}
