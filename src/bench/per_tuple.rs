//! A quick measurement of every strategy, for showing beside its animation.

use std::hint::black_box;

use anyhow::Result;

use super::interleave::{Interleaver, Sample};
use super::stats::{median, median_deviation};
use crate::heap::Page;
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::{Plan, Scanner};
use crate::source::Placement;

/// More than most last-level caches, and little enough to finish within a second or so.
const MAX_BYTES: usize = 64 << 20;
const ROUNDS: usize = 5;

#[derive(Clone, Debug)]
pub struct PerTuple {
    /// Each plan with its median nanoseconds and their median deviation. Empty if there was no tuple.
    pub nanoseconds: Vec<(Plan, (f64, f64))>,
    /// How much of the relation was scanned, from its start.
    pub bytes: u64,
    pub placement: Placement,
    pub is_debug_build: bool,
}

impl PerTuple {
    /// The median and its deviation. `None` for a plan that was not timed.
    pub fn time_of(&self, plan: Plan) -> Option<(f64, f64)> {
        self.nanoseconds.iter().find(|(timed, _)| *timed == plan).map(|&(_, time)| time)
    }
}

pub fn measure(input: &ScanInput, plans: &[Plan], progress: &Progress) -> Result<PerTuple> {
    let (context, query) = (&input.context.unverified(), &input.query);
    let relation = &context.source.relation;
    let page_size = relation.geometry().page_size();
    let pages = relation.pages().min(MAX_BYTES / page_size);
    let mut tuples = 0;
    for index in 0..pages {
        progress.check()?;
        tuples += Page::new(relation.page(index)).map_or(0, |page| page.valid_tuples().count());
    }
    let mut scanners: Vec<Scanner> =
        plans.iter().map(|&plan| Scanner::new(context, query, plan)).collect();
    let mut interleaver = Interleaver::new(if tuples > 0 { scanners.len() } else { 0 }, 1, 0);
    let mut scan = |candidate: usize| {
        black_box(&mut scanners[candidate]).scan(0..pages);
        progress.check()
    };
    (0..ROUNDS).try_for_each(|_| interleaver.round(None, &mut scan))?;
    let spread = |samples: &Vec<Sample>| {
        let each: Vec<f64> =
            samples.iter().map(|sample| sample.seconds * 1e9 / tuples as f64).collect();
        (median(&each), median_deviation(&each))
    };
    Ok(PerTuple {
        nanoseconds: plans.iter().copied().zip(interleaver.samples.iter().map(spread)).collect(),
        bytes: (pages * page_size) as u64,
        placement: relation.placement(),
        is_debug_build: cfg!(debug_assertions),
    })
}
