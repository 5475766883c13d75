//! Building the bitmap from the heap itself, in place of an index scan.
//!
//! Like an index, it ignores visibility and lists the roots of HOT chains.

use super::TidBitmap;
use super::hot::HotChain;
use crate::heap::{BlockNumber, Damage, ItemNumber, Page, Tid};
use crate::mvcc::Judge;
use crate::progress::{Cancelled, Progress};
use crate::query::{Query, Row};
use crate::scan::{DamageReport, Subject};
use crate::source::Relation;

/// How the TIDs were chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// By the query's conditions.
    Matching,
    /// For a query without conditions: a fixed, scattered one in this many.
    OneIn(u64),
}

pub struct Prepass {
    pub bitmap: TidBitmap,
    pub selection: Selection,
    /// These pages were left out of the bitmap.
    pub damage: DamageReport,
}

impl Prepass {
    /// Reports its progress in pages.
    pub fn run(subject: &Subject, query: &Query, progress: &Progress) -> Result<Self, Cancelled> {
        let relation = &subject.source.relation;
        let selection = if query.conditions.is_empty() {
            Selection::OneIn(scatter_for(relation))
        } else {
            Selection::Matching
        };
        let mut picker =
            Picker { query, judge: subject.judge(), row: Row::new(query), roots: Vec::new() };
        let mut bitmap = TidBitmap::new(relation.geometry());
        let mut damage = DamageReport::of(relation.faults());
        for index in 0..relation.pages() {
            progress.report(index as u64)?;
            picker.roots.clear();
            let block = relation.block(index);
            let picked = Page::new(relation.page(index)).and_then(|page| match selection {
                Selection::Matching => picker.matching(page),
                Selection::OneIn(share) => picker.scattered(page, block, share).map(|()| false),
            });
            match picked {
                Ok(_) if picker.roots.is_empty() => {}
                Ok(recheck) => bitmap.push(index, &picker.roots, recheck),
                Err(fault) => damage.add(block, fault),
            }
        }
        Ok(Self { bitmap, selection, damage })
    }
}

/// A share that gives a small table enough blocks to watch, and a large one not too many.
fn scatter_for(relation: &Relation) -> u64 {
    const SAMPLED_PAGES: usize = 16;
    const WANTED_TIDS: std::ops::RangeInclusive<u64> = 60..=20_000;
    let lines = |index| Page::new(relation.page(index)).map_or(0, |page| page.lines() as u64);
    let sampled: Vec<u64> = relation.spread(SAMPLED_PAGES).map(lines).collect();
    let pages = relation.pages() as u64;
    let items = sampled.iter().sum::<u64>() * pages / sampled.len().max(1) as u64;
    (items / pages.clamp(*WANTED_TIDS.start(), *WANTED_TIDS.end())).max(1)
}

struct Picker<'a> {
    query: &'a Query,
    judge: Judge<'a>,
    row: Row,
    roots: Vec<ItemNumber>,
}

impl Picker<'_> {
    /// Picks each chain in which any version matches. Returns whether one of those chains also
    /// has a version that does not. No real index allows that, so the page needs a recheck.
    fn matching(&mut self, page: Page) -> Result<bool, Damage> {
        let mut recheck = false;
        for (root, _) in page.pointers() {
            let (mut any, mut all) = (false, true);
            let mut chain = HotChain::new(page, root);
            while let Some((_, tuple)) = chain.next(&mut self.judge)? {
                // An unreadable row is left for the scan, which minds only if it is visible.
                let matches = self
                    .row
                    .locate(self.query, tuple)
                    .ok()
                    .map(|()| self.query.accepts(&self.row, tuple));
                any |= matches.unwrap_or(true);
                all &= matches.unwrap_or(false);
            }
            if any {
                self.roots.push(root);
                recheck |= !all;
            }
        }
        Ok(recheck)
    }

    fn scattered(&mut self, page: Page, block: BlockNumber, share: u64) -> Result<(), Damage> {
        let threshold = u64::MAX / share;
        for (item, _) in page.pointers() {
            if scramble(Tid { block, item }) <= threshold
                && HotChain::new(page, item).next(&mut self.judge)?.is_some()
            {
                self.roots.push(item);
            }
        }
        Ok(())
    }
}

fn scramble(tid: Tid) -> u64 {
    fastrand::Rng::with_seed(u64::from(tid.block.0) << 16 | u64::from(tid.item.0)).u64(..)
}
