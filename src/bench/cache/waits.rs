//! How often each plan's reads find their line absent, over a whole table.

use anyhow::{Result, ensure};
use itertools::{Itertools, iproduct};

use super::calibration::Scale;
use super::samples::{Detail, Samples, calibration, run_shuffled};
use super::{Access, Calibration};
use crate::machine::load_clock::LoadClock;
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::Plan;

/// The pages that stand for the table.
const SAMPLED_PAGES: usize = 12;

/// How often a plan's reads found their line absent, over some pages of a table.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    /// The first reads of lines, and how many of them found the line absent.
    pub reads: u64,
    pub absent: u64,
    /// The first loads of tuple headers: those that found their line cached, and absent.
    pub headers: [u64; 2],
    /// How much longer than hits all those loads took.
    pub header_nanos: f64,
}

impl Waits {
    pub fn absent_percent(&self) -> Option<f64> {
        (self.reads > 0).then(|| 100.0 * self.absent as f64 / self.reads as f64)
    }

    pub fn mean_header_nanos(&self) -> Option<f64> {
        let headers: u64 = self.headers.iter().sum();
        (headers > 0).then(|| self.header_nanos / headers as f64)
    }

    fn add(&mut self, samples: &Samples, scale: &Scale) {
        let reads = samples.reads(scale);
        self.reads += reads.len() as u64;
        self.absent += reads.iter().filter(|read| read.was_absent).count() as u64;
        // Only the first header in a line can find it absent.
        let firsts = samples.accesses.headers.values().sorted().dedup();
        let is_first = |header: &Access| {
            reads.iter().find(|read| (read.step, read.line) == (header.step, header.line))
        };
        let (mut absent, all) = (0, samples.accesses.headers.len() as u64);
        for read in firsts.filter_map(is_first) {
            absent += u64::from(read.was_absent);
            // An interrupt during one load would outweigh thousands of others.
            self.header_nanos += read.nanos.min(scale.longest_miss_nanos());
        }
        self.headers = [self.headers[0] + all - absent, self.headers[1] + absent];
    }
}

/// Each plan's waits, from one trial of each read on pages from all over the table.
pub fn measure_waits(
    clock: LoadClock,
    input: &ScanInput,
    plans: &[Plan],
    progress: &Progress,
) -> Result<(Calibration, Vec<Waits>)> {
    let pages = input.context.source.relation.pages();
    // The middle of each part, since the first page has no scan before it to train the prefetchers.
    let indexes = (0..SAMPLED_PAGES).map(|part| (2 * part + 1) * pages / (2 * SAMPLED_PAGES));
    let (mut owners, mut all) = (Vec::new(), Vec::new());
    for ((number, &plan), index) in iproduct!(plans.iter().enumerate(), indexes.dedup()) {
        progress.check()?;
        // A damaged page is left out, as it is from the timed scans.
        if let Ok(samples) = Samples::new(clock, input, (plan, Detail::Lookups), index) {
            owners.push(number);
            all.push(samples);
        }
    }
    ensure!(!all.is_empty(), "every page that was tried is damaged");
    let each = all.iter().enumerate();
    let mut trials =
        Vec::from_iter(each.flat_map(|(n, it)| {
            it.trials_of_reads().sorted().dedup().map(move |trial| (n, trial))
        }));
    let scale = Scale::measure(clock, input.context.source.relation.page(pages / 2));
    run_shuffled(&mut all, &mut trials, &mut fastrand::Rng::with_seed(0), progress)?;
    let mut waits = vec![Waits::default(); plans.len()];
    owners.into_iter().zip(&all).for_each(|(number, samples)| waits[number].add(samples, &scale));
    Ok((calibration(&all, &scale)?, waits))
}
