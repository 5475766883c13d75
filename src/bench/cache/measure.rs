//! Measuring a page's maps, in rounds.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::{Itertools, iproduct};

use super::CacheMaps;
use super::calibration::Scale;
use super::samples::{Detail, Samples, Trial, calibration, run_shuffled};
use crate::machine::host::Host;
use crate::machine::load_clock::LoadClock;
use crate::progress::Progress;
use crate::scan::ScanInput;
use crate::scan::seq::Plan;

/// The rounds after which a map is given out. They are odd, so that a median has no tie.
const ROUNDS: [usize; 4] = [1, 3, 5, 7];
/// The trials in a round of each plan's time for the whole page.
const TIME_TRIALS: usize = 100;
/// After three rounds, no more are begun that would end later than this, for each full map.
const TIME_LIMIT: Duration = Duration::from_millis(1500);

/// Maps the page at `index` under each plan. `send` is given the maps so far, as they improve.
pub fn measure(
    clock: LoadClock,
    input: &ScanInput,
    plans: &[(Plan, Detail)],
    index: usize,
    progress: &Progress,
    mut send: impl FnMut(CacheMaps),
) -> Result<CacheMaps> {
    let (start, relation) = (Instant::now(), &input.context.source.relation);
    let new = |&plan| Samples::new(clock, input, plan, index);
    let mut all: Vec<Samples> = plans.iter().map(new).try_collect()?;
    let rounds = all.iter().map(Samples::round).enumerate();
    let mut trials = Vec::from_iter(rounds.flat_map(|(n, round)| iproduct!([n], round)));
    let mut times = Vec::from_iter(iproduct!(0..all.len(), [Trial::WholePage; TIME_TRIALS]));
    let (scale, cpu) = (Scale::measure(clock, relation.page(index)), Host::describe().cpu_name());
    let full_maps = plans.iter().filter(|plan| plan.1 == Detail::Checkpoints).count();
    let (limit, mut rng) = (TIME_LIMIT * full_maps.max(1) as u32, fastrand::Rng::with_seed(0));
    let mut done = 0;
    loop {
        run_shuffled(&mut all, &mut trials, &mut rng, progress)?;
        // The times are taken apart from the other trials, which would evict their machine code.
        run_shuffled(&mut all, &mut times, &mut rng, progress)?;
        done += 1;
        if !ROUNDS.contains(&done) {
            continue;
        }
        let maps = calibration(&all, &scale).map(|calibration| CacheMaps {
            index,
            placement: relation.placement(),
            cpu: cpu.clone(),
            is_bundled: false,
            is_debug_build: cfg!(debug_assertions),
            calibration,
            maps: all.iter().map(|samples| samples.map(&scale, done)).collect(),
        });
        let next = ROUNDS.into_iter().find(|&rounds| rounds > done);
        let fits = |next: usize| done == 1 || start.elapsed() * next as u32 <= limit * done as u32;
        if !next.is_some_and(fits) {
            return maps;
        }
        maps.into_iter().for_each(&mut send);
    }
}
