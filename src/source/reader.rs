//! Reading a relation's pages with system calls, and evicting them from the OS cache.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Relation;
use crate::machine::memory::Mapping;
use crate::machine::os::{self, Ring};
use crate::writing::scratch_file;

/// A file for each of a relation's segments.
pub struct RelationFiles<'a> {
    relation: &'a Relation,
    files: Vec<Arc<File>>,
}

impl<'a> RelationFiles<'a> {
    /// Pages that have no file are first spooled to an unlinked temporary file.
    pub fn of(relation: &'a Relation) -> Result<Self> {
        let file_of = |mapping: &Mapping| match &mapping.file {
            Some(file) => Ok(Arc::clone(file)),
            None => {
                let mut spool = scratch_file()?;
                spool.write_all(&mapping.bytes)?;
                Ok(Arc::new(spool))
            }
        };
        let files = relation.mappings().map(file_of).collect::<Result<_>>();
        let files =
            files.context("cannot write a temporary file; set TMPDIR to a writable folder")?;
        Ok(Self { relation, files })
    }

    /// Drops the files from the OS cache. Fails with the reason if over `tolerated` bytes stay.
    pub fn evict(&self, tolerated: u64) -> Result<(), String> {
        self.relation.unmap_all();
        os::evict(&Vec::from_iter(self.files.iter().map(|file| &**file)), tolerated)
    }

    pub fn reader(&self) -> RelationReader<'_> {
        RelationReader { shared: self, own: vec![None; self.files.len()] }
    }
}

/// One worker's reader. Like a server process it opens the files for itself, because the kernel
/// detects a sequential pattern, and reads ahead, for each open file.
pub struct RelationReader<'a> {
    shared: &'a RelationFiles<'a>,
    own: Vec<Option<Arc<File>>>,
}

/// Each method takes the indexes of pages that lie together in one segment.
impl RelationReader<'_> {
    /// Reads the pages with one `pread`.
    pub fn read(&mut self, pages: Range<usize>, buffer: &mut Vec<u8>) -> Result<()> {
        let (file, offset, length) = self.position(&pages);
        buffer.resize(length, 0);
        file.read_exact_at(buffer, offset).map_err(|error| self.cannot_read(&pages, error))
    }

    /// Prefetches the pages with one `posix_fadvise`.
    pub fn advise(&mut self, pages: Range<usize>) -> Result<()> {
        let (file, offset, length) = self.position(&pages);
        os::advise_will_need(file, offset, length as u64).with_context(|| {
            format!("cannot advise block {}", self.shared.relation.block(pages.start))
        })
    }

    pub fn submit(&mut self, pages: Range<usize>, ring: &mut Ring) -> Result<()> {
        let (file, offset, length) = self.position(&pages);
        ring.start(Arc::clone(file), offset, length)
            .map_err(|error| self.cannot_read(&pages, error))
    }

    /// Waits for the ring's oldest read, which must be the read of `pages`.
    pub fn collect(
        &self,
        pages: Range<usize>,
        ring: &mut Ring,
        buffer: &mut Vec<u8>,
    ) -> Result<()> {
        ring.finish(buffer).map_err(|error| self.cannot_read(&pages, error))
    }

    fn cannot_read(&self, pages: &Range<usize>, error: io::Error) -> anyhow::Error {
        let cause = match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                "the file has shrunk since it was opened; if a server is using it, copy it first"
                    .into()
            }
            _ => format!("{error}; check the disk, or try a copy of the file"),
        };
        anyhow::anyhow!("cannot read block {}: {cause}", self.shared.relation.block(pages.start))
    }

    fn position(&mut self, pages: &Range<usize>) -> (&Arc<File>, u64, usize) {
        let RelationFiles { relation, files } = self.shared;
        let (segment, within) = relation.locate(pages.start);
        if self.own[segment].is_none() {
            // Blocks rise, so closing earlier segments keeps 64 workers within the open-file limit.
            self.own[..segment.saturating_sub(1)].fill(None);
        }
        let shared = &files[segment];
        let file = self.own[segment].get_or_insert_with(|| {
            os::reopen(shared).map_or_else(|_| Arc::clone(shared), Arc::new)
        });
        let page_size = relation.geometry().page_size();
        (file, (within * page_size) as u64, pages.len() * page_size)
    }
}
