//! A parallel sequential scan on a virtual clock, whose claims are the same every time.
//!
//! The claims and the scans are the real ones. Only who asks next is simulated: each page takes
//! a seeded time, and the worker that is free first claims the next chunk.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use fastrand::Rng;

use super::recorder::Record;
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::scan::seq::parallel::{Chunk, Claimer, Report};
use crate::scan::seq::{Plan, Scanner};
use crate::scan::{Outcome, Subject};

const PAGE_NANOS: std::ops::Range<u64> = 1000..3000;

pub fn seeded_chunks(
    subject: &Subject,
    query: &Query,
    plan: Plan,
    workers: usize,
    seed: u64,
    progress: &Progress,
) -> Result<(Vec<Record<Chunk>>, Report), Cancelled> {
    let relation = &subject.source.relation;
    let (mut rng, allocated) = (Rng::with_seed(seed), AtomicU64::new(0));
    let mut scanner = Scanner::new(subject, query, plan);
    let mut claimers = Vec::from_iter((0..=workers).map(|_| Claimer::new(relation.pages())));
    let mut free_at = Vec::from_iter((0..=workers).map(|worker| (0, worker)));
    let (mut claims, mut shares) = (Vec::new(), vec![0; workers + 1]);
    while let Some(next) = (0..free_at.len()).min_by_key(|&position| free_at[position]) {
        progress.check()?;
        let (nanos, worker) = free_at.swap_remove(next);
        let chunk = claimers[worker].claim(&allocated);
        claims.push(Record { nanos, worker: worker as u8, event: chunk });
        let pages = chunk.within(relation.pages());
        if !pages.is_empty() {
            shares[worker] += pages.len() as u64;
            free_at.push((nanos + pages.len() as u64 * rng.u64(PAGE_NANOS), worker));
            scanner.scan(pages);
        }
    }
    let mut outcome = Outcome::before_parts(query, relation);
    outcome.absorb(scanner.into_part());
    let elapsed = Duration::from_nanos(claims.last().map_or(0, |claim| claim.nanos));
    Ok((claims, Report { outcome, elapsed, shares }))
}
