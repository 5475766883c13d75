//! Carrying a grid out, a cell at a time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Cell, Comparison, Grid, Results, Workload};
use crate::bench::interleave::{Interleaver, Runner};
use crate::bench::warnings::RUNS_DIFFER;
use crate::progress::{Cancelled, Progress};
use crate::scan::bitmap::BuiltBitmap;
use crate::scan::io::{Access, Cache, NO_ADVICE, SharedScan, Statistics};
use crate::scan::{Outcome, ScanInput};

/// Roughly how much longer a cold block takes than a cached one.
const COLD_COST: f64 = 10.0;
const PROGRESS_UNITS: f64 = 1e6;
/// Under a time limit, a cell at Plageman's settings gets this many times another's share.
const ORIGINAL_SHARES: u32 = 3;

struct Prepared {
    input: Arc<ScanInput>,
    /// A bitmap for each `work_mem`, with what its first scan found, which all others must find too.
    bitmaps: Vec<(BuiltBitmap, Option<Outcome>)>,
}

impl Grid {
    /// Runs the grid, and shows `watch` the results after each cell. Cancelling keeps whole rounds.
    pub fn run(&self, progress: &Progress, mut watch: impl FnMut(&Results)) -> Result<Results> {
        let mut results = Results { cells: vec![None; self.cells.len()], ..Results::default() };
        match self.fill(&mut results, progress, &mut watch) {
            Err(error) if !error.is::<Cancelled>() => Err(error),
            _ => Ok(Results {
                is_interrupted: progress.check().is_err(),
                time_left: None,
                ..results
            }),
        }
    }

    fn fill(
        &self,
        results: &mut Results,
        progress: &Progress,
        watch: &mut impl FnMut(&Results),
    ) -> Result<()> {
        let mut order = Vec::from_iter(self.cells.iter().enumerate());
        // Under a time limit, Plageman's settings go first. Otherwise each workload's cells stay
        // together, so that one bitmap is held at a time.
        if self.time_limit.is_some() {
            order.sort_by_key(|(_, cell)| !cell.is_original());
        }
        let deadline = self.time_limit.map(|limit| Instant::now() + limit);
        let (whole, began) = (self.cells.iter().map(cost).sum::<f64>(), Instant::now());
        let (mut prepared, mut done) = (HashMap::new(), 0.0);
        progress.set_total(PROGRESS_UNITS as u64);
        for (turn, &(number, cell)) in order.iter().enumerate() {
            prepared.retain(|workload, _| {
                order[turn..].iter().any(|(_, cell)| cell.workload == *workload)
            });
            let prepared = match prepared.entry(cell.workload) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.prepare(cell.workload, progress)?),
            };
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let shares = |cell: &Cell| if cell.is_original() { ORIGINAL_SHARES } else { 1 };
            let hurry = left.map(|left| {
                let shares_left: u32 = order[turn..].iter().map(|(_, cell)| shares(cell)).sum();
                // One share is spare, so that the last cell's last round ends before the deadline.
                Instant::now() + left * shares(cell) / (shares_left + 1)
            });
            let report = |round: usize| {
                let share = match self.time_limit {
                    Some(limit) => began.elapsed().div_duration_f64(limit),
                    None => (done + cost(cell) * round as f64 / self.rounds as f64) / whole,
                };
                progress.report((share * PROGRESS_UNITS) as u64)
            };
            let mut scans = Scans::new(self, cell, prepared, progress, deadline);
            let mut interleaver = Interleaver::new(self.candidates.len() + 1, 1, number as u64);
            let has_time = |&round: &usize| {
                round < self.family().rounds_for_ranks()
                    || hurry.is_none_or(|hurry| Instant::now() < hurry)
            };
            let ended = (0..self.rounds).take_while(has_time).try_for_each(|round| {
                report(round).and_then(|()| interleaver.round(None, &mut scans))
            });
            scans.conclude(&interleaver, ended, number, results)?;
            done += cost(cell);
            results.time_left = Some(match deadline {
                Some(deadline) => deadline.saturating_duration_since(Instant::now()),
                None => began.elapsed().mul_f64((whole - done).max(0.0) / done),
            });
            watch(results);
        }
        Ok(())
    }

    fn prepare(&self, workload: Workload, progress: &Progress) -> Result<Prepared> {
        let quiet = &progress.subtask();
        let input = workload.open(self.tables.as_ref(), self.settings.skip_fetch, quiet)?;
        let sizes = self.candidates.iter().map(|&candidate| self.work_mem_of(candidate)).unique();
        let build =
            |size| BuiltBitmap::run(&input.context, &input.query, size, quiet).map(|it| (it, None));
        Ok(Prepared { bitmaps: sizes.map(build).try_collect()?, input })
    }
}

fn cost(cell: &Cell) -> f64 {
    cell.workload.expected_blocks() * if cell.cache == Cache::Cold { COLD_COST } else { 1.0 }
}

/// Why a cell was stopped early.
enum Stop {
    Failed(anyhow::Error),
    Untimed(String),
}

/// One cell's scans. They are the grid's candidates, and then the first again as a control.
struct Scans<'a> {
    grid: &'a Grid,
    cell: &'a Cell,
    prepared: &'a mut Prepared,
    progress: &'a Progress,
    deadline: Option<Instant>,
    statistics: Vec<Statistics>,
    timed: Duration,
    runs: usize,
    runs_not_warm: usize,
    stop: Option<Stop>,
}

impl<'a> Scans<'a> {
    fn new(
        grid: &'a Grid,
        cell: &'a Cell,
        prepared: &'a mut Prepared,
        progress: &'a Progress,
        deadline: Option<Instant>,
    ) -> Self {
        let statistics = vec![Statistics::default(); grid.candidates.len() + 1];
        let (timed, runs, runs_not_warm, stop) = Default::default();
        Self {
            grid,
            cell,
            prepared,
            progress,
            deadline,
            statistics,
            timed,
            runs,
            runs_not_warm,
            stop,
        }
    }

    /// Enters the cell's whole rounds as cell `number`. Fails if the grid is not to go on.
    fn conclude(
        self,
        interleaver: &Interleaver,
        ended: Result<(), Cancelled>,
        number: usize,
        results: &mut Results,
    ) -> Result<()> {
        results.outcome = results.outcome.take().or_else(|| self.prepared.bitmaps[0].1.clone());
        results.cells_not_warm += u64::from(self.runs_not_warm > self.runs / 10);
        match self.stop {
            Some(Stop::Failed(error)) => return Err(error),
            Some(Stop::Untimed(why)) => results.cells[number] = Some(Err(why)),
            None => {
                let mut cell = Comparison::of_samples(
                    &interleaver.samples,
                    self.grid.candidates.len(),
                    self.grid.family(),
                );
                let timings = cell.iter_mut().flat_map(|cell| &mut cell.timings);
                timings
                    .zip(self.statistics)
                    .for_each(|(it, last)| it.measured.statistics = Some(last));
                results.cells[number] = cell.map(Arc::new).map(Ok);
                ended?;
            }
        }
        Ok(())
    }

    /// Runs one candidate's scan. Returns why the scan has no time, if it has none.
    fn scan(&mut self, candidate: usize) -> Result<Option<String>> {
        let (Prepared { input, bitmaps }, grid) = (&mut *self.prepared, self.grid);
        let chosen = grid.candidates[candidate % grid.candidates.len()];
        let own = bitmaps.iter_mut().find(|it| it.0.work_mem == grid.work_mem_of(chosen));
        let (built, outcome) = own.expect("each candidate's bitmap was built");
        let settings = grid.settings_of(self.cell, chosen);
        let clock = settings.clock();
        let scan =
            SharedScan::new(&input.context, &input.query, Access::Bitmap(built), settings, &clock)?;
        let report = scan.run_untraced(self.progress)?;
        ensure!(
            *outcome.get_or_insert_with(|| report.outcome.clone()) == report.outcome,
            RUNS_DIFFER
        );
        self.statistics[candidate] = report.statistics;
        self.timed += report.elapsed;
        self.runs += 1;
        let is_warm_up = self.runs <= self.statistics.len();
        self.runs_not_warm += usize::from(report.not_warm.is_some() && !is_warm_up);
        Ok(report.not_cold.or(report.lacked_advice.then(|| NO_ADVICE.into())))
    }
}

impl Runner for Scans<'_> {
    fn run(&mut self, candidate: usize, _: usize) -> Result<(), Cancelled> {
        if self.deadline.is_some_and(|deadline| deadline < Instant::now()) {
            return Err(Cancelled);
        }
        self.stop = match self.scan(candidate) {
            Ok(None) => return Ok(()),
            Ok(Some(why)) => Some(Stop::Untimed(why)),
            Err(error) => (!error.is::<Cancelled>()).then_some(Stop::Failed(error)),
        };
        Err(Cancelled)
    }

    /// The scans' own time, which leaves out dropping the cache and starting the threads.
    fn take_own_time(&mut self) -> Option<Duration> {
        Some(std::mem::take(&mut self.timed))
    }
}
