//! A parallel sequential scan's claims, and its state after any number of them.

use std::collections::BTreeMap;

use crate::run::{EventLog, Record};
use crate::scan::seq::parallel::{Chunk, Claimer};

/// One worker's share of the table, after some claims.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub latest: Option<Chunk>,
    /// The chunks that it got, and the pages in them.
    pub chunks: u64,
    pub pages: u64,
}

pub struct ChunkLog {
    pub pages: usize,
    participants: usize,
    /// The claims, in the order of their pages, which is the order in which they were made.
    claims: Vec<Record<Chunk>>,
    /// Claims that were recorded before an earlier one, by their first page.
    waiting: BTreeMap<u64, Record<Chunk>>,
}

impl ChunkLog {
    pub fn new(pages: usize, participants: usize) -> Self {
        Self { pages, participants, claims: Vec::new(), waiting: BTreeMap::new() }
    }

    pub fn extend(&mut self, events: &EventLog) {
        for Record { nanos, worker, event } in events.records() {
            if let Some(event) = Chunk::of(event) {
                self.waiting.insert(event.first, Record { nanos, worker, event });
            }
        }
        while let Some(record) = self.waiting.remove(&self.allocated(self.claims.len())) {
            self.claims.push(record);
        }
    }

    pub fn claims(&self) -> &[Record<Chunk>] {
        &self.claims
    }

    /// `phs_nallocated` after `step` claims.
    pub fn allocated(&self, step: usize) -> u64 {
        self.claims[..step].last().map_or(0, |claim| claim.event.first + claim.event.size)
    }

    pub fn shares(&self, step: usize) -> Vec<Share> {
        let mut shares = vec![Share::default(); self.participants];
        for claim in &self.claims[..step] {
            let (share, pages) =
                (&mut shares[usize::from(claim.worker)], claim.event.within(self.pages));
            share.latest = Some(claim.event);
            share.chunks += u64::from(!pages.is_empty());
            share.pages += pages.len() as u64;
        }
        shares
    }

    /// The claim that holds this page, among the first `step`.
    pub fn owner(&self, page: u64, step: usize) -> Option<&Record<Chunk>> {
        let claims = &self.claims[..step];
        claims.get(claims.partition_point(|claim| claim.event.first + claim.event.size <= page))
    }

    /// The steps at which a worker claimed less than it had the time before.
    pub fn halvings(&self) -> impl Iterator<Item = usize> {
        let mut sizes = vec![Claimer::first_size(self.pages); self.participants];
        (1..).zip(&self.claims).filter_map(move |(step, claim)| {
            let before = std::mem::replace(&mut sizes[usize::from(claim.worker)], claim.event.size);
            (claim.event.size < before).then_some(step)
        })
    }
}
