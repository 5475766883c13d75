//! The status files: `pg_xact`, `pg_subtrans` and `pg_multixact`.
//!
//! Each folder is one long array, cut into headerless pages, 32 pages to a file. Old files are
//! deleted and new ones may be short, so every look-up can come back empty.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::answers::Answers;
use super::verdict::{Status, Unknown};
use crate::heap::{Geometry, MultiXactId, Xid, u32_at, u64_at};

const PAGES_PER_SEGMENT: usize = 32;
/// How many segments are cached: 32 MiB of 8 KiB pages, which covers 134 million transactions.
const CACHED_SEGMENTS: usize = 128;
/// The maximum size of a multixact, which is more than a server has backends.
const MAX_MEMBERS: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Folder {
    Xact,
    Subtrans,
    MultiOffsets,
    MultiMembers,
}

impl Folder {
    pub const ALL: [Self; 4] = [Self::Xact, Self::Subtrans, Self::MultiOffsets, Self::MultiMembers];

    /// The folder's path within a data directory.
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

    fn has_any(&self) -> bool {
        true
    }
}

/// What is known of a set of status files, besides their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub coverage: Coverage,
    /// PostgreSQL 19 widened a multixact's offset to 64 bits, and the names of the members' files.
    pub has_wide_offsets: bool,
}

/// For which transactions the lack of an outcome in `pg_xact` means that there was none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    #[default]
    All,
    /// The transactions before this id. The files were written before the id was assigned.
    Before(u32),
    /// No transactions: a server's memory or its WAL may hold outcomes that the files lack.
    None,
}

impl Coverage {
    pub fn includes(self, xid: Xid) -> bool {
        match self {
            Self::All => true,
            Self::Before(next) => xid.precedes(Xid(next)),
            Self::None => false,
        }
    }

    /// The first id in a segment of `pg_xact`, but never a reserved one.
    pub fn first_in_segment(number: u32, geometry: Geometry) -> Xid {
        let ids_per_segment = (PAGES_PER_SEGMENT * geometry.page_size() * 4) as u32;
        Xid(number.wrapping_mul(ids_per_segment).max(Xid::FIRST_NORMAL.0))
    }

    /// Coverage up to the last outcome in `bytes`, the newest `pg_xact` segment, which has `first`.
    pub fn up_to_last_outcome(first: Xid, bytes: &[u8]) -> Self {
        let within = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| {
            last as u32 * 4 + (u8::BITS - bytes[last].leading_zeros()).div_ceil(2)
        });
        Self::Before((first.0 & !3).wrapping_add(within))
    }
}

/// The segments of a heap file that came without status files: none.
pub struct NoSegments;

impl Segments for NoSegments {
    fn load(&self, _: Folder, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn has_any(&self) -> bool {
        false
    }
}

type Segment = Option<Arc<[u8]>>;

/// A cluster's status files, loaded when first needed and shared between threads.
pub struct StatusFiles {
    pub(super) segments: Arc<dyn Segments>,
    page_size: usize,
    pub description: Description,
    loaded: Mutex<HashMap<(Folder, usize), Segment>>,
    /// The server's answers, which replace the files when the pages came from a server.
    pub answers: Option<Answers>,
}

impl StatusFiles {
    pub fn new(segments: Box<dyn Segments>, geometry: Geometry) -> Self {
        Self {
            segments: segments.into(),
            page_size: geometry.page_size(),
            description: Description::default(),
            loaded: Mutex::default(),
            answers: None,
        }
    }

    pub fn described(self, description: Description) -> Self {
        Self { description, ..self }
    }

    pub fn answered(answers: Answers) -> Self {
        Self { answers: Some(answers), ..Self::new(Box::new(NoSegments), Geometry::DEFAULT) }
    }

    /// Whether the pages came with status files or a server's answers.
    pub fn is_available(&self) -> bool {
        self.answers.is_some() || self.segments.has_any()
    }

    fn segment(&self, folder: Folder, number: usize) -> Segment {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.len() > CACHED_SEGMENTS {
            loaded.clear();
        }
        let is_long = folder == Folder::MultiMembers && self.description.has_wide_offsets;
        let digits = if is_long { 15 } else { 4 };
        let load = || self.segments.load(folder, &format!("{number:0digits$X}")).map(Arc::from);
        loaded.entry((folder, number)).or_insert_with(load).clone()
    }
}

/// One thread's reader. It caches each folder's latest segment, so most look-ups take no lock.
pub(super) struct StatusReader<'a> {
    files: &'a StatusFiles,
    cached: [Option<(usize, Segment)>; Folder::ALL.len()],
}

impl<'a> StatusReader<'a> {
    pub fn new(files: &'a StatusFiles) -> Self {
        Self { files, cached: Default::default() }
    }

    pub fn answers(&self) -> Option<&'a Answers> {
        self.files.answers.as_ref()
    }

    pub fn coverage(&self) -> Coverage {
        self.files.description.coverage
    }

    /// The status of `xid` in `pg_xact`, which has two bits for each transaction.
    pub fn status(&mut self, xid: Xid) -> Result<Status, Unknown> {
        if let Some(answers) = self.answers() {
            return answers.statuses.get(&xid).copied().ok_or(Unknown);
        }
        let byte = self.entry(Folder::Xact, (xid.0 / 4).into(), 1)?[0];
        Ok(match byte >> (xid.0 % 4 * 2) & 3 {
            0 => Status::Unfinished,
            // This outcome is left over from before the ids wrapped around.
            _ if matches!(self.coverage(), Coverage::Before(_))
                && !self.coverage().includes(xid) =>
            {
                return Err(Unknown);
            }
            1 => Status::Committed,
            2 => Status::Aborted,
            _ => Status::SubCommitted,
        })
    }

    /// The parent of `xid`. One that is not older than its child is damage, and could cause a loop.
    pub fn parent(&mut self, xid: Xid) -> Result<Option<Xid>, Unknown> {
        match Xid(u32_at(self.entry(Folder::Subtrans, xid.0.into(), 4)?, 0)) {
            Xid::INVALID => Ok(None),
            parent if parent.is_normal() && parent.precedes(xid) => Ok(Some(parent)),
            _ => Err(Unknown),
        }
    }

    /// Whether the page of `pg_subtrans` that holds `xid` is as it was when `end` had not been
    /// assigned. A restart clears such pages, so any parent of an id before `end` proves it.
    pub fn has_kept_parents(&mut self, xid: Xid, end: Xid) -> bool {
        let per_page = (self.files.page_size / 4) as u32;
        let first = xid.0 - xid.0 % per_page;
        let mut earlier = (first..=first + (per_page - 1)).map(Xid).filter(|id| id.precedes(end));
        earlier.any(|id| matches!(self.parent(id), Ok(Some(_))))
    }

    /// The member of `multi` that updated or deleted the row; the others only locked it.
    pub fn updater(&mut self, multi: MultiXactId) -> Result<Option<Xid>, Unknown> {
        const FIRST_UPDATE_MODE: u8 = 4;
        if let Some(answers) = self.answers() {
            return answers.updaters.get(&multi).copied().ok_or(Unknown);
        }
        let first = self.first_member(multi).ok_or(Unknown)?;
        // Older servers record where the newest multixact ends only when they create the next.
        // Until then nothing follows its members, so an updater before the first empty slot is its own.
        let end = self.first_member(MultiXactId(multi.0.checked_add(1).unwrap_or(1)));
        let last_index =
            if self.files.description.has_wide_offsets { u64::MAX } else { u32::MAX.into() };
        let count = end.map_or(MAX_MEMBERS, |end| end.wrapping_sub(first) & last_index);
        if count > MAX_MEMBERS {
            return Err(Unknown);
        }
        for index in (0..count).map(|n| first.wrapping_add(n) & last_index) {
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

    fn first_member(&mut self, multi: MultiXactId) -> Option<u64> {
        let index = match self.files.description.has_wide_offsets {
            true => u64_at(self.entry(Folder::MultiOffsets, multi.0.into(), 8).ok()?, 0),
            false => u32_at(self.entry(Folder::MultiOffsets, multi.0.into(), 4).ok()?, 0).into(),
        };
        Some(index).filter(|&index| index != 0)
    }

    /// Entry `index` of an array of `size`-byte entries, none of which straddles two pages.
    #[inline(always)]
    fn entry(&mut self, folder: Folder, index: u64, size: usize) -> Result<&[u8], Unknown> {
        let page_size = self.files.page_size;
        let per_page = (page_size / size) as u64;
        let (page, within) = ((index / per_page) as usize, (index % per_page) as usize);
        let number = page / PAGES_PER_SEGMENT;
        let slot = &mut self.cached[folder as usize];
        slot.take_if(|(held, _)| *held != number);
        let (_, segment) = slot.get_or_insert_with(|| (number, self.files.segment(folder, number)));
        let at = page % PAGES_PER_SEGMENT * page_size + within * size;
        segment.as_ref().and_then(|bytes| bytes.get(at..at + size)).ok_or(Unknown)
    }
}
