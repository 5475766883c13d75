//! A quick measurement of every strategy, for showing beside its animation.

use std::hint::black_box;

use super::interleave::interleave;
use super::stats::{median, median_deviation};
use crate::heap::Page;
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::scan::Subject;
use crate::scan::seq::{STRATEGIES, Scanner};

/// More than most last-level caches, and little enough to finish within a second or so.
const MOST_BYTES: usize = 64 << 20;
const ROUNDS: usize = 5;

#[derive(Clone, Debug)]
pub struct PerTuple {
    /// For each of [`STRATEGIES`], the median nanoseconds and their median deviation. Empty if
    /// there was no tuple to divide by.
    pub nanoseconds: Vec<(f64, f64)>,
    /// How much of the relation was scanned, from its start.
    pub bytes: u64,
    pub is_debug_build: bool,
}

pub fn measure(
    subject: &Subject,
    query: &Query,
    progress: &Progress,
) -> Result<PerTuple, Cancelled> {
    let relation = &subject.source.relation;
    let page_size = relation.geometry().page_size();
    let pages = relation.pages().min(MOST_BYTES / page_size);
    let mut tuples = 0;
    for index in 0..pages {
        progress.check()?;
        tuples += Page::new(relation.page(index)).map_or(0, |page| page.sound_tuples().count());
    }
    let mut scanners: Vec<Scanner> =
        STRATEGIES.iter().map(|strategy| Scanner::new(subject, query, strategy)).collect();
    let contestants = if tuples > 0 { scanners.len() } else { 0 };
    let samples = interleave(contestants, ROUNDS, progress, |contestant| {
        black_box(&mut scanners[contestant]).scan(0..pages)
    })?;
    let per_tuple = 1e9 / tuples as f64;
    Ok(PerTuple {
        nanoseconds: samples
            .iter()
            .map(|s| (median(&s.wall) * per_tuple, median_deviation(&s.wall) * per_tuple))
            .collect(),
        bytes: (pages * page_size) as u64,
        is_debug_build: cfg!(debug_assertions),
    })
}
