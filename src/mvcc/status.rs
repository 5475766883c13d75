//! The status files: `pg_xact`, `pg_subtrans` and `pg_multixact`.
//!
//! Each folder is one long array, cut into headerless pages, 32 pages to a file. Old files are
//! deleted and new ones may be short, so every look-up can come back empty.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Answers;
use crate::heap::{Geometry, MultiXactId, Xid, u32_at};

const PAGES_PER_SEGMENT: usize = 32;
/// 32 MiB of 8 KiB pages, which covers 134 million transactions.
const CACHED_SEGMENTS: usize = 128;
/// More than a server has backends.
const MAX_MEMBERS: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Folder {
    Xact,
    Subtrans,
    MultiOffsets,
    MultiMembers,
}

impl Folder {
    pub const ALL: [Self; 4] = [Self::Xact, Self::Subtrans, Self::MultiOffsets, Self::MultiMembers];

    /// The path within a data directory.
    pub fn path(self) -> &'static str {
        match self {
            Self::Xact => "pg_xact",
            Self::Subtrans => "pg_subtrans",
            Self::MultiOffsets => "pg_multixact/offsets",
            Self::MultiMembers => "pg_multixact/members",
        }
    }
}

/// Where status files come from.
pub trait Segments: Send + Sync {
    fn load(&self, folder: Folder, name: &str) -> Option<Vec<u8>>;
}

/// For a heap file that came without status files.
pub struct NoSegments;

impl Segments for NoSegments {
    fn load(&self, _: Folder, _: &str) -> Option<Vec<u8>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Running, prepared, crashed or never used: the file cannot tell them apart.
    Unfinished,
    Committed,
    Aborted,
    /// Committed if its parent is.
    SubCommitted,
}

/// The files cannot answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unknown;

type Segment = Option<Arc<[u8]>>;

/// A cluster's status files, loaded when first needed and shared between threads.
pub struct StatusFiles {
    pub(super) segments: Arc<dyn Segments>,
    page_size: usize,
    loaded: Mutex<HashMap<(Folder, usize), Segment>>,
    /// For pages from a server, which answers in the files' place.
    pub(super) answers: Option<Answers>,
}

impl StatusFiles {
    pub fn new(segments: Box<dyn Segments>, geometry: Geometry) -> Self {
        Self {
            segments: segments.into(),
            page_size: geometry.page_size(),
            loaded: Mutex::default(),
            answers: None,
        }
    }

    pub fn answered(answers: Answers) -> Self {
        Self { answers: Some(answers), ..Self::new(Box::new(NoSegments), Geometry::DEFAULT) }
    }

    fn segment(&self, folder: Folder, number: usize) -> Segment {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.len() > CACHED_SEGMENTS {
            loaded.clear();
        }
        let load = || self.segments.load(folder, &format!("{number:04X}")).map(Arc::from);
        loaded.entry((folder, number)).or_insert_with(load).clone()
    }
}

/// One thread's view. It keeps each folder's latest file at hand, so most look-ups take no lock.
pub(super) struct StatusReader<'a> {
    files: &'a StatusFiles,
    at_hand: [Option<(usize, Segment)>; Folder::ALL.len()],
}

impl<'a> StatusReader<'a> {
    pub fn new(files: &'a StatusFiles) -> Self {
        Self { files, at_hand: Default::default() }
    }

    pub fn answers(&self) -> Option<&'a Answers> {
        self.files.answers.as_ref()
    }

    /// Two bits for each transaction.
    pub fn status(&mut self, xid: Xid) -> Result<Status, Unknown> {
        if let Some(answers) = self.answers() {
            return answers.statuses.get(&xid).copied().ok_or(Unknown);
        }
        let byte = self.entry(Folder::Xact, xid.0 / 4, 1)?[0];
        Ok(match byte >> (xid.0 % 4 * 2) & 3 {
            0 => Status::Unfinished,
            1 => Status::Committed,
            2 => Status::Aborted,
            _ => Status::SubCommitted,
        })
    }

    /// A parent that is not older than its child is damage, and following it could loop.
    pub fn parent(&mut self, xid: Xid) -> Result<Option<Xid>, Unknown> {
        match Xid(u32_at(self.entry(Folder::Subtrans, xid.0, 4)?, 0)) {
            Xid::INVALID => Ok(None),
            parent if parent.is_normal() && parent.precedes(xid) => Ok(Some(parent)),
            _ => Err(Unknown),
        }
    }

    /// The member that updated or deleted the row; the others only locked it.
    pub fn updater(&mut self, multi: MultiXactId) -> Result<Option<Xid>, Unknown> {
        const FIRST_UPDATE_MODE: u8 = 4;
        if let Some(answers) = self.answers() {
            return answers.updaters.get(&multi).copied().ok_or(Unknown);
        }
        let first = self.first_member(multi).ok_or(Unknown)?;
        // Older servers record where the newest multixact ends only when they create the next.
        // Until then nothing follows its members, so an updater before the first empty slot is its own.
        let end = self.first_member(MultiXactId(multi.0.checked_add(1).unwrap_or(1)));
        let count = end.map_or(MAX_MEMBERS, |end| end.wrapping_sub(first));
        if count > MAX_MEMBERS {
            return Err(Unknown);
        }
        for index in (0..count).map(|n| first.wrapping_add(n)) {
            // Members come in groups of four: their lock modes, then their ids.
            let group = self.entry(Folder::MultiMembers, index / 4, 20)?;
            let slot = index as usize % 4;
            match Xid(u32_at(group, 4 + slot * 4)) {
                // Slot 0 is skipped when the members wrap around.
                Xid::INVALID if index == 0 => {}
                Xid::INVALID => return Err(Unknown),
                xid if group[slot] >= FIRST_UPDATE_MODE => return Ok(Some(xid)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn first_member(&mut self, multi: MultiXactId) -> Option<u32> {
        let entry = self.entry(Folder::MultiOffsets, multi.0, 4).ok()?;
        Some(u32_at(entry, 0)).filter(|&index| index != 0)
    }

    /// Entry `index` of an array of `size`-byte entries, none of which straddles two pages.
    #[inline(always)]
    fn entry(&mut self, folder: Folder, index: u32, size: usize) -> Result<&[u8], Unknown> {
        let page_size = self.files.page_size;
        let per_page = (page_size / size) as u32;
        let (page, within) = ((index / per_page) as usize, (index % per_page) as usize);
        let number = page / PAGES_PER_SEGMENT;
        let slot = &mut self.at_hand[folder as usize];
        slot.take_if(|(held, _)| *held != number);
        let (_, segment) = slot.get_or_insert_with(|| (number, self.files.segment(folder, number)));
        let at = page % PAGES_PER_SEGMENT * page_size + within * size;
        segment.as_ref().and_then(|bytes| bytes.get(at..at + size)).ok_or(Unknown)
    }
}
