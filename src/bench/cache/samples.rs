//! Which trials one plan's map needs, and what their times add up to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use itertools::{Itertools, chain, iproduct};

use super::calibration::Scale;
use super::trial::Trials;
use super::{Access, Accesses, CacheMap, Calibration, Checkpoint, Lookup};
use crate::bench::stats::median;
use crate::machine::load_clock::LoadClock;
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::Plan;

/// A page of 8 kB gets up to this many checkpoints. A larger one has more lines, and gets fewer.
const CHECKPOINTS: usize = 44;
const MIN_CHECKPOINTS: usize = 16;
/// The trials in a round for each read or prefetch.
const LOOKUP_TRIALS: usize = 3;
/// One read in this many is also tried just after it, and one line in this many without a scan.
const CONTROL_EVERY: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Each line when the page begins and just before it is read or prefetched, and the page's time.
    Lookups,
    /// Those, and every line at each checkpoint.
    Checkpoints,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trial {
    AfterStep(Access),
    WithoutScan(usize),
    WholePage,
}

/// One plan's trials on one page, and their times so far.
pub(super) struct Samples<'a> {
    plan: Plan,
    pub accesses: Accesses,
    trials: Trials<'a>,
    checkpoints: Vec<usize>,
    ticks: BTreeMap<Trial, Vec<f64>>,
}

fn before(access: &Access) -> Trial {
    Trial::AfterStep(Access { step: access.step - 1, ..*access })
}

/// The mean of the middle half. A shared core has a quick state and a slow one, between which a
/// median would jump.
fn middle_mean(samples: &[f64]) -> f64 {
    let sorted = Vec::from_iter(samples.iter().copied().sorted_by(f64::total_cmp));
    let middle = &sorted[sorted.len() / 4..sorted.len() - sorted.len() / 4];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// The steps to map: evenly over the first reads of lines, and more thinly over the other steps.
fn checkpoints(accesses: &Accesses, lines_per_page: usize) -> Vec<usize> {
    let count = (CHECKPOINTS * 128 / lines_per_page).clamp(MIN_CHECKPOINTS + 1, CHECKPOINTS);
    let (steps, reads) = (accesses.steps, &accesses.reads);
    let by_step = (0..=MIN_CHECKPOINTS).map(|number| number * steps / MIN_CHECKPOINTS);
    let by_read = reads.iter().step_by(reads.len().div_ceil(count - MIN_CHECKPOINTS).max(1));
    by_step.chain(by_read.map(|read| read.step)).sorted().dedup().collect()
}

impl<'a> Samples<'a> {
    pub fn new(
        clock: LoadClock,
        input: &'a ScanInput,
        (plan, detail): (Plan, Detail),
        index: usize,
    ) -> Result<Self> {
        let block = input.context.source.relation.block(index);
        let accesses = Accesses::of(input, plan, index)
            .map_err(|damage| anyhow!("block {block} is damaged: {damage}"))?;
        let trials = Trials::new(clock, input, plan, index);
        let checkpoints = match detail {
            Detail::Lookups => vec![0],
            Detail::Checkpoints => checkpoints(&accesses, trials.lines_per_page),
        };
        Ok(Self { plan, accesses, trials, checkpoints, ticks: BTreeMap::new() })
    }

    fn controls_of_reads(&self) -> impl Iterator<Item = Trial> {
        self.accesses.reads.iter().step_by(CONTROL_EVERY).copied().map(Trial::AfterStep)
    }

    /// The trials that say which reads found their line absent, and the controls.
    pub fn trials_of_reads(&self) -> impl Iterator<Item = Trial> {
        let Accesses { reads, possible_reads, .. } = &self.accesses;
        chain!(
            reads.iter().chain(possible_reads).map(before),
            possible_reads.iter().copied().map(Trial::AfterStep),
            self.controls_of_reads(),
            (0..self.trials.lines()).step_by(CONTROL_EVERY).map(Trial::WithoutScan),
        )
    }

    pub fn round(&self) -> Vec<Trial> {
        let lookups = self.trials_of_reads().chain(self.accesses.prefetches.iter().map(before));
        let cells = iproduct!(&self.checkpoints, 0..self.trials.lines());
        let cells = cells.map(|(&step, line)| Trial::AfterStep(Access { step, line }));
        lookups.sorted().dedup().flat_map(|trial| [trial; LOOKUP_TRIALS]).chain(cells).collect()
    }

    fn run(&mut self, trial: Trial) -> Result<()> {
        let ticks = match trial {
            Trial::AfterStep(access) => self.trials.after_step(access),
            Trial::WithoutScan(line) => self.trials.without_scan(line),
            Trial::WholePage => Some(self.trials.whole_page()),
        };
        let ticks =
            ticks.context("the page changed while it was mapped; map a copy of the table")?;
        self.ticks.entry(trial).or_default().push(ticks.into());
        Ok(())
    }

    fn median(&self, trial: Trial) -> f64 {
        median(&self.ticks[&trial])
    }

    fn lookup(&self, access: &Access, scale: &Scale) -> Lookup {
        let (&Access { step, line }, ticks) = (access, self.median(before(access)));
        Lookup { step, line, nanos: scale.nanos(ticks), was_absent: scale.is_absent(ticks) }
    }

    /// The first read of each line. A possible read took place if it left its line cached.
    pub fn reads(&self, scale: &Scale) -> Vec<Lookup> {
        let took_place =
            |&&access: &&Access| !scale.is_absent(self.median(Trial::AfterStep(access)));
        let all =
            self.accesses.possible_reads.iter().filter(took_place).chain(&self.accesses.reads);
        let firsts = all.sorted_by_key(|read| read.step).unique_by(|read| read.line);
        firsts.map(|read| self.lookup(read, scale)).collect()
    }

    /// Whether each line seemed cached that the scan had certainly read, and each flushed one.
    fn controls(&self, scale: &Scale) -> [Vec<bool>; 2] {
        let cells = iproduct!(&self.checkpoints, &self.accesses.reads);
        let cells = cells.filter(|&(&step, read)| read.step <= step);
        let cells = cells.map(|(&step, &read)| Trial::AfterStep(Access { step, ..read }));
        let flushed = self.ticks.keys().filter(|trial| matches!(trial, Trial::WithoutScan(_)));
        let is_cached = |trial| !scale.is_absent(self.median(trial));
        [
            self.controls_of_reads().chain(cells).map(is_cached).collect(),
            flushed.copied().map(is_cached).collect(),
        ]
    }

    pub fn map(&self, scale: &Scale, trials: usize) -> CacheMap {
        let checkpoint = |&step: &usize| {
            let is_cached = |&line: &usize| {
                !scale.is_absent(self.median(Trial::AfterStep(Access { step, line })))
            };
            Checkpoint { step, cached: (0..self.trials.lines()).filter(is_cached).collect() }
        };
        CacheMap {
            plan: self.plan,
            steps: self.accesses.steps,
            digest: self.accesses.digest(),
            lines_per_page: self.trials.lines_per_page,
            first_tuple_line: self.accesses.first_tuple_line,
            trials,
            checkpoints: self.checkpoints.iter().map(checkpoint).collect(),
            reads: self.reads(scale),
            prefetches: self.accesses.prefetches.iter().map(|it| self.lookup(it, scale)).collect(),
            prefetched_earlier: self.trials.prefetched_earlier.clone(),
            page_nanos: Some(middle_mean(&self.ticks[&Trial::WholePage]) * scale.nanos_per_tick),
        }
    }
}

/// Runs each of `trials`, which name their samples by position, in a random order. In any fixed
/// order, the CPU could learn which line is to be timed next.
pub(super) fn run_shuffled(
    all: &mut [Samples],
    trials: &mut [(usize, Trial)],
    rng: &mut fastrand::Rng,
    progress: &Progress,
) -> Result<()> {
    rng.shuffle(trials);
    trials.iter().try_for_each(|&(position, trial)| {
        progress.check()?;
        all[position].run(trial)
    })
}

pub(super) fn calibration(all: &[Samples], scale: &Scale) -> Result<Calibration> {
    let controls = Vec::from_iter(all.iter().map(|samples| samples.controls(scale)));
    let share = |control: usize| {
        let seen = controls.iter().flat_map(|it| &it[control]);
        seen.clone().filter(|&&is_cached| is_cached).count() as f64 / seen.count().max(1) as f64
    };
    scale.calibration(share(0), share(1)).checked()
}
