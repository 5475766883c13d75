//! A relation's pages.
//!
//! Pages are asked for by *index*, from 0 to [`Relation::pages`]. That equals the block number
//! unless the relation starts at a later segment or has a gap.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Blocks;
use super::placement::{ActualPlacement, Layout, Placement, PrivateCopy};
use crate::heap::{BlockNumber, Damage, Geometry, Page};
use crate::machine::memory::{self, Mapping};
use crate::progress::Progress;

#[derive(Clone)]
struct Segment {
    first_index: usize,
    first_block: BlockNumber,
    mapping: Arc<Mapping>,
    /// Which of the mapping's pages belong to the relation.
    kept: Range<usize>,
}

/// Clones share their pages.
#[derive(Clone)]
pub struct Relation {
    geometry: Geometry,
    segments: Vec<Segment>,
    pages: usize,
    copy: Option<Arc<PrivateCopy>>,
    /// Blocks that are missing or cut off.
    faults: Vec<(BlockNumber, Damage)>,
}

impl Relation {
    pub(super) fn empty(geometry: Geometry) -> Self {
        Self { geometry, segments: Vec::new(), pages: 0, copy: None, faults: Vec::new() }
    }

    pub fn from_bytes(bytes: &[u8], geometry: Geometry) -> Result<Self> {
        Self::from_bytes_at(BlockNumber(0), bytes, geometry)
    }

    pub fn from_bytes_at(
        first_block: BlockNumber,
        bytes: &[u8],
        geometry: Geometry,
    ) -> Result<Self> {
        let mut relation = Self::empty(geometry);
        relation.append(first_block, Mapping::of_bytes(bytes)?)?;
        Ok(relation)
    }

    /// `fill` is given zeroed pages, which take no memory unless it writes to them.
    pub(super) fn in_memory(
        length: usize,
        geometry: Geometry,
        fill: impl FnOnce(&mut [u8]),
    ) -> Result<Self> {
        let mut area = memory::private_area(length, false)
            .context("cannot allocate the table; ask for fewer --rows")?;
        fill(&mut area);
        let mut relation = Self::empty(geometry);
        relation.append(BlockNumber(0), Mapping::of_area(area)?)?;
        Ok(relation)
    }

    /// Adds a segment, which starts at or after the end of the last segment.
    pub(super) fn append(&mut self, first_block: BlockNumber, mapping: Mapping) -> Result<()> {
        let (page_size, bytes) = (self.geometry.page_size(), &mapping.bytes);
        let (pages, rest) = (bytes.len() / page_size, bytes.len() % page_size);
        let end = u32::try_from(pages).ok().and_then(|pages| first_block.0.checked_add(pages));
        let end =
            end.context("its block numbers would pass 2^32; give the true one with --first-block")?;
        if let Some(last) = self.segments.last() {
            let expected = last.first_block.0 + last.mapping.bytes.len().div_ceil(page_size) as u32;
            ensure!(
                expected <= first_block.0,
                "its segment files differ in size, so their blocks overlap"
            );
            if expected < first_block.0 {
                self.faults.push((BlockNumber(expected), Damage::Missing(first_block.0 - 1)));
            }
        }
        if rest > 0 {
            self.faults.push((BlockNumber(end), Damage::CutOff(rest)));
        }
        let (first_index, mapping) = (self.pages, Arc::new(mapping));
        self.segments.push(Segment { first_index, first_block, mapping, kept: 0..pages });
        self.pages += pages;
        Ok(())
    }

    /// Adds `blocks` to every block number.
    pub(super) fn shift(&mut self, blocks: u32) {
        self.segments.iter_mut().for_each(|segment| segment.first_block.0 += blocks);
    }

    /// Drops the blocks outside `blocks`, and their faults.
    pub(super) fn keep_only(&mut self, blocks: &Blocks) {
        let (first, last) = (blocks.start().0, blocks.end().0);
        self.pages = 0;
        for Segment { first_index, first_block, kept, .. } in &mut self.segments {
            let before = |block: u32| kept.len().min(block.saturating_sub(first_block.0) as usize);
            let [start, end] = [first, last.saturating_add(1)].map(before);
            first_block.0 += start as u32;
            (*first_index, *kept) = (self.pages, kept.start + start..kept.start + end);
            self.pages += kept.len();
        }
        self.segments.retain(|segment| !segment.kept.is_empty());
        self.faults.retain(|(block, damage)| match *damage {
            Damage::Missing(last_missing) => block.0 <= last && last_missing >= first,
            _ => blocks.contains(block),
        });
    }

    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    pub fn pages(&self) -> usize {
        self.pages
    }

    pub fn bytes(&self) -> u64 {
        self.pages as u64 * self.geometry.page_size() as u64
    }

    pub fn placement(&self) -> Placement {
        self.copy.as_ref().map_or(Placement::File, |copy| copy.placement)
    }

    pub fn faults(&self) -> &[(BlockNumber, Damage)] {
        &self.faults
    }

    #[inline(always)]
    pub fn page(&self, index: usize) -> &[u8] {
        let Some(copy) = &self.copy else { return self.stored_page(index) };
        let page_size = self.geometry.page_size();
        &copy.bytes[copy.slots[index] as usize * page_size..][..page_size]
    }

    /// The page as its file has it, whatever a private copy holds.
    #[inline(always)]
    pub(super) fn stored_page(&self, index: usize) -> &[u8] {
        let (page_size, (segment, within)) = (self.geometry.page_size(), self.locate(index));
        &self.segments[segment].mapping.bytes[within * page_size..][..page_size]
    }

    pub fn block(&self, index: usize) -> BlockNumber {
        let (segment, within) = self.locate(index);
        let Segment { first_block, kept, .. } = &self.segments[segment];
        BlockNumber(first_block.0 + (within - kept.start) as u32)
    }

    pub fn index_of(&self, block: BlockNumber) -> Option<usize> {
        self.segments.iter().find_map(|segment| {
            let within = block.0.checked_sub(segment.first_block.0)? as usize;
            (within < segment.kept.len()).then_some(segment.first_index + within)
        })
    }

    /// `None` if the block is absent, or its header is damaged.
    pub fn valid_page(&self, block: BlockNumber) -> Option<Page<'_>> {
        Page::new(self.page(self.index_of(block)?)).ok()
    }

    /// The relation's range of blocks as text, as in `blocks 0 to 57`.
    pub fn extent(&self) -> String {
        match self.pages {
            0 => "no blocks".into(),
            1 => format!("only block {}", self.block(0)),
            pages => format!("blocks {} to {}", self.block(0), self.block(pages - 1)),
        }
    }

    /// Up to `count` indexes, evenly spaced from the first page on.
    pub fn spread(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        self.spread_within(self.pages, count)
    }

    /// Like [`Self::spread`], but among the first `max_pages` alone.
    pub fn spread_within(
        &self,
        max_pages: usize,
        count: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let pages = self.pages.min(max_pages);
        (0..pages).step_by(pages.div_ceil(count).max(1))
    }

    /// The segment that holds a page, and the page's position in that file.
    #[inline]
    pub(super) fn locate(&self, index: usize) -> (usize, usize) {
        let segment = self.segments.partition_point(|segment| segment.first_index <= index) - 1;
        let Segment { first_index, kept, .. } = &self.segments[segment];
        (segment, kept.start + index - first_index)
    }

    /// The same relation, with its pages in private memory. `fill` writes the page of each index.
    pub fn copied(
        &self,
        layout: &Layout,
        progress: &Progress,
        fill: impl FnMut(usize, &mut [u8]),
    ) -> Result<Self> {
        let copy = PrivateCopy::new(self.pages, self.geometry.page_size(), layout, progress, fill)?;
        Ok(Self { copy: Some(Arc::new(copy)), ..self.clone() })
    }

    /// The same relation, without its private copy.
    pub fn as_stored(&self) -> Self {
        Self { copy: None, ..self.clone() }
    }

    pub fn actual(&self) -> ActualPlacement {
        self.copy.as_ref().map(|copy| copy.actual()).unwrap_or_default()
    }

    pub(super) fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        self.segments.iter().map(|segment| &*segment.mapping)
    }

    /// Whether one system call can reach both pages.
    pub fn share_a_segment(&self, first: usize, second: usize) -> bool {
        self.locate(first).0 == self.locate(second).0
    }

    /// The page indexes from `first` on. Pages well behind the current one are unmapped.
    pub fn pass_from(&self, first: usize) -> impl Iterator<Item = usize> {
        const PAGES_MAPPED: usize = 2048;
        (first..self.pages).inspect(|&index| {
            if index % PAGES_MAPPED == 0 {
                self.unmap(index.saturating_sub(PAGES_MAPPED)..index);
            }
        })
    }

    /// Unmaps every page, so that the OS cache can drop it. It is mapped again when it is next read.
    pub fn unmap_all(&self) {
        self.unmap(0..self.pages);
    }

    /// Unmaps these pages, so that a pass over a large file keeps little of it resident.
    pub(super) fn unmap(&self, indexes: Range<usize>) {
        for Segment { first_index, mapping, kept, .. } in &self.segments {
            let offset = |index: usize| {
                ((kept.start + index.saturating_sub(*first_index)) * self.geometry.page_size())
                    .min(mapping.bytes.len())
            };
            mapping.release(offset(indexes.start)..offset(indexes.end));
        }
    }
}
