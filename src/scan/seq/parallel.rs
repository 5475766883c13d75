//! The parallel sequential scan: PostgreSQL's `table_block_parallelscan_nextpage`.
//!
//! Workers share one counter, `phs_nallocated`, and claim a *chunk* of blocks by adding to it.
//! Large chunks keep each worker's reads sequential, but could leave one worker busy long after
//! the rest. So near the end each halves its chunks, down to single blocks: the *ramp-down*.
//!
//! One worker takes 41,667 blocks as:
//!
//! ```text
//! size     32    16   8   4   2    1
//! chunks   1239  63   63  64  63   125
//! ```

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Plan, Scanner};
use crate::progress::Progress;
use crate::query::Query;
use crate::scan::group::run_workers;
use crate::scan::scheduler::run_in_turns;
use crate::scan::{Clock, NoProbe, Outcome, Probe, ScanContext, worker_event};

/// `PARALLEL_SEQSCAN_NCHUNKS`, `_MAX_CHUNK_SIZE` and `_RAMPDOWN_CHUNKS`.
const CHUNKS: u64 = 2048;
const LARGEST_CHUNK: u64 = 8192;
pub const RAMP_DOWN_CHUNKS: u64 = 64;
/// The time that a page takes under a seeded schedule.
const PAGE_NANOS: Range<u64> = 1000..3000;

/// One addition to the shared counter. A chunk that starts beyond the last page ends its worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub first: u64,
    pub size: u64,
}

impl Chunk {
    /// `None` for any event but a claim of a chunk.
    pub fn of(event: worker_event::Event) -> Option<Self> {
        let worker_event::Event::Chunk { first, size } = event else { return None };
        Some(Self { first, size: size.into() })
    }

    /// The part that exists, in a relation of so many pages.
    pub fn within(self, pages: usize) -> Range<usize> {
        pages.min(self.first as usize)..pages.min((self.first + self.size) as usize)
    }
}

impl From<Chunk> for worker_event::Event {
    fn from(Chunk { first, size }: Chunk) -> Self {
        Self::Chunk { first, size: size as u32 }
    }
}

/// One worker's private state.
pub struct Claimer {
    pages: u64,
    size: u64,
    /// The last block that it was given.
    position: u64,
}

impl Claimer {
    pub fn new(pages: usize) -> Self {
        Self { pages: pages as u64, size: Self::first_size(pages), position: 0 }
    }

    pub fn first_size(pages: usize) -> u64 {
        (pages as u64 / CHUNKS).next_power_of_two().min(LARGEST_CHUNK)
    }

    pub fn claim(&mut self, allocated: &AtomicU64) -> Chunk {
        // It goes by its own last block, not by the counter, so workers shrink at different moments.
        if self.size > 1 && self.position + RAMP_DOWN_CHUNKS * self.size > self.pages {
            self.size /= 2;
        }
        let first = allocated.fetch_add(self.size, Relaxed);
        self.position = first + self.size - 1;
        Chunk { first, size: self.size }
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    pub elapsed: Duration,
    /// The pages that each participant scanned, the leader's first.
    pub shares: Vec<u64>,
}

/// Runs a thread for each probe; the first is the leader's. `scan` is given each chunk's pages.
pub fn scan_in_parallel<P: Probe<Chunk> + Send>(
    context: &ScanContext,
    query: &Query,
    plan: Plan,
    probes: impl IntoIterator<Item = P>,
    clock: &Clock,
    progress: &Progress,
    scan: impl Fn(&mut Scanner, Range<usize>) -> Result<()> + Sync,
) -> Result<Report> {
    let relation = &context.source.relation;
    let allocated = AtomicU64::new(0);

    let (parts, elapsed) = run_workers(probes, clock, |mut probe, group| {
        let mut scanner = Scanner::new(context, query, plan);
        let mut claimer = Claimer::new(relation.pages());
        let mut share = 0;
        group.wait_for_start();
        while !group.has_failed() {
            progress.check()?;
            let chunk = claimer.claim(&allocated);
            probe.emit(chunk);
            let pages = chunk.within(relation.pages());
            if pages.is_empty() {
                break;
            }
            share += pages.len() as u64;
            scan(&mut scanner, pages)?;
        }
        Ok((scanner.into_part(), share))
    })?;
    let mut outcome = Outcome::before_parts(query, relation);
    let shares = parts.iter().map(|&(_, share)| share).collect();
    parts.into_iter().for_each(|(part, _)| outcome.merge(part));
    Ok(Report { outcome, elapsed, shares })
}

/// Scans with no probe: on the calling thread if there are no `workers`, and else in parallel.
pub fn scan_untraced(
    context: &ScanContext,
    query: &Query,
    plan: Plan,
    workers: usize,
    scan: impl Fn(&mut Scanner, Range<usize>) -> Result<()> + Sync,
) -> Result<Report> {
    if workers > 0 {
        let (probes, clock) = ((0..=workers).map(|_| NoProbe), &Clock::for_seed(None));
        return scan_in_parallel(context, query, plan, probes, clock, &Progress::default(), scan);
    }
    let pages = context.source.relation.pages();
    let (mut scanner, start) = (Scanner::new(context, query, plan), Instant::now());
    scan(&mut scanner, 0..pages)?;
    let elapsed = start.elapsed();
    Ok(Report { outcome: scanner.finish(), elapsed, shares: vec![pages as u64] })
}

/// Makes the same claims as [`scan_in_parallel`], but a seeded schedule decides who asks next.
pub fn scan_seeded(
    context: &ScanContext,
    query: &Query,
    plan: Plan,
    mut probes: Vec<impl Probe<Chunk>>,
    clock: &Clock,
    progress: &Progress,
    seed: u64,
) -> Result<Report> {
    let (relation, count) = (&context.source.relation, probes.len());
    let (mut rng, allocated) = (fastrand::Rng::with_seed(seed), AtomicU64::new(0));
    let (mut scanner, mut shares) = (Scanner::new(context, query, plan), vec![0; count]);
    let mut claimers = Vec::from_iter((0..count).map(|_| Claimer::new(relation.pages())));
    run_in_turns(vec![Duration::ZERO; count], clock, progress, |worker, now, _| {
        let chunk = claimers[worker].claim(&allocated);
        probes[worker].emit(chunk);
        let pages = chunk.within(relation.pages()).len() as u64;
        shares[worker] += pages;
        scanner.scan(chunk.within(relation.pages()));
        Ok((pages > 0).then(|| now + Duration::from_nanos(pages * rng.u64(PAGE_NANOS))))
    })?;
    Ok(Report { outcome: scanner.finish(), elapsed: clock.now(), shares })
}
