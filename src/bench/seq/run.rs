//! Carrying an experiment out.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::{Experiment, Load, Results, Site, SiteResults};
use crate::bench::cache::{Calibration, Waits, measure_waits};
use crate::bench::interleave::{self, Interleaver, Runner};
use crate::bench::plain_read::plain_read;
use crate::bench::stats::{ENOUGH_ROUNDS, MIN_ROUNDS};
use crate::bench::warnings::RUNS_DIFFER;
use crate::machine::counters::Counters;
use crate::machine::host::CpuUse;
use crate::machine::load_clock::LoadClock;
use crate::machine::os::{pin_this_thread, thread_cpu_time};
use crate::mvcc::Hinted;
use crate::progress::{Cancelled, Progress};
use crate::query::Query;
use crate::scan::seq::Scanner;
use crate::scan::{Outcome, ScanContext, ScanInput};
use crate::source::ActualPlacement;

/// The least bytes in a turn. It lasts a few milliseconds, so starting it cold costs little.
const BYTES_PER_TURN: usize = 16 << 20;
/// A turn is at least this many times as long as a prefetch reaches into the next one.
const REACHES_PER_TURN: usize = 128;

/// An experiment's progress. Candidates are the plans, then the control, then the plain read.
#[derive(Clone, Debug)]
pub enum Update {
    /// A candidate has scanned so many pages in so many seconds. Warm-ups are reported too.
    Turn { candidate: usize, pages: usize, seconds: f64 },
    /// The results so far.
    Partial(Box<Results>),
}

/// A site that exists here, and all that has been measured at it.
struct SiteState {
    context: ScanContext,
    actual: ActualPlacement,
    /// An interleaver for each query.
    interleavers: Vec<Interleaver>,
    /// Each plan's waits.
    waits: Vec<Waits>,
}

struct Run<'a> {
    experiment: &'a Experiment,
    progress: &'a Progress,
    watcher: &'a mut dyn FnMut(Update),
    counters: Counters,
    site_states: Vec<Option<SiteState>>,
    /// The table, cut up for turns.
    parts: Vec<Range<usize>>,
    /// By query and part, what the first scan found.
    outcomes: Vec<Vec<Option<Outcome>>>,
    all_agree: bool,
    hinted: Hinted,
    calibration: Option<Result<Calibration, String>>,
    load: Option<Load>,
    results_due: Instant,
}

impl Experiment {
    /// Runs the experiment, which pins the calling thread for good. Cancelling keeps whole rounds.
    pub fn run<'a>(
        &'a self,
        progress: &'a Progress,
        watcher: &'a mut dyn FnMut(Update),
    ) -> Result<Results> {
        if let Some(cpu) = self.setup.cpu {
            pin_this_thread(Some(cpu)).map_err(anyhow::Error::msg)?;
        }
        let parts = self.parts();
        let mut run = Run {
            experiment: self,
            progress,
            watcher,
            counters: Counters::standard(),
            site_states: self.setup.sites.iter().map(|_| None).collect(),
            outcomes: vec![vec![None; parts.len()]; self.queries.len()],
            parts,
            all_agree: true,
            hinted: Hinted::default(),
            calibration: None,
            load: None,
            results_due: Instant::now(),
        };
        let is_interrupted = match run.everything() {
            Err(error) if !error.is::<Cancelled>() => return Err(error),
            ended => ended.is_err(),
        };
        ensure!(run.all_agree, RUNS_DIFFER);
        Ok(Results { is_interrupted, ..run.results() })
    }

    /// The parts of the table, in the scan's order.
    fn parts(&self) -> Vec<Range<usize>> {
        let relation = &self.context.source.relation;
        let reach = self.plans.iter().map(|plan| plan.pages_ahead()).max().unwrap_or(0);
        let min = (BYTES_PER_TURN / relation.geometry().page_size()).max(reach * REACHES_PER_TURN);
        let (pages, count) =
            (relation.pages(), interleave::parts(self.candidates(), relation.pages() / min));
        let mut parts =
            Vec::from_iter((0..count).map(|n| n * pages / count..(n + 1) * pages / count));
        if self.plans[0].is_backward {
            parts.reverse();
        }
        parts
    }

    fn candidates(&self) -> usize {
        self.plans.len() + 2
    }
}

impl Run<'_> {
    fn everything(&mut self) -> Result<()> {
        self.experiment.context.verify(&self.progress.subtask())?;
        let start = Instant::now();
        self.send_results();
        for (number, site) in self.experiment.setup.sites.iter().enumerate() {
            self.site_states[number] = self.set_up(site, number)?;
        }
        let before = (Instant::now(), thread_cpu_time(), CpuUse::now());
        let ended = self.rounds(start);
        self.load = before.2.zip(CpuUse::now()).map(|(earlier, now)| {
            let (own, seconds) = (thread_cpu_time() - before.1, before.0.elapsed().as_secs_f64());
            let others = now.busy - earlier.busy - own.as_secs_f64();
            Load {
                seconds,
                others: others / seconds,
                stolen: (now.stolen - earlier.stolen) / seconds,
            }
        });
        ended?;
        if self.experiment.setup.method.measures_waits
            && self.site_states.iter().any(Option::is_some)
        {
            self.measure_waits()?;
        }
        Ok(())
    }

    fn set_up(&mut self, site: &Site, number: usize) -> Result<Option<SiteState>> {
        let Experiment { context, generated, queries, setup, .. } = self.experiment;
        let stored = context.source.relation.as_stored();
        let (mut hinted, mut checker) = (Hinted::default(), context.checker());
        let fill = |index: usize, bytes: &mut [u8]| {
            match generated {
                Some(table) => table.write_page(index, bytes),
                None => bytes.copy_from_slice(stored.page(index)),
            }
            if setup.method.sets_hints {
                hinted.add_page(bytes, &mut checker);
            }
        };
        let relation = match &site.layout {
            Err(_) => return Ok(None),
            Ok(None) => stored,
            Ok(Some(layout)) => {
                let copy = stored.copied(layout, self.progress, fill)?;
                self.hinted = hinted;
                copy
            }
        };
        let interleaver = |query| {
            Interleaver::new(
                self.experiment.candidates(),
                self.parts.len(),
                (number << 16 | query) as u64,
            )
        };
        Ok(Some(SiteState {
            actual: relation.actual(),
            context: context.with_relation(relation),
            interleavers: (0..queries.len()).map(interleaver).collect(),
            waits: Vec::new(),
        }))
    }

    fn rounds(&mut self, start: Instant) -> Result<(), Cancelled> {
        let Experiment { context, queries, setup, .. } = self.experiment;
        let mut order: Vec<usize> =
            (0..self.site_states.len()).filter(|&site| self.site_states[site].is_some()).collect();
        let turns = order.len() * queries.len() * self.experiment.candidates();
        let pages_per_round = (turns * context.source.relation.pages()) as u64;
        let (mut rng, first_began) = (fastrand::Rng::with_seed(0), Instant::now());
        let (mut done, mut planned) = (0, setup.method.rounds);
        while done < planned && self.all_agree {
            // The warm-up is as long as a round.
            self.progress.set_total((planned as u64 + 1) * pages_per_round);
            for &site in &order {
                self.round_at(site)?;
                self.send_results();
            }
            rng.shuffle(&mut order);
            done += 1;
            if let Some(limit) = setup.method.time_limit {
                let round = first_began.elapsed().div_f64(done as f64 + 1.0);
                let more = limit.saturating_sub(start.elapsed()).div_duration_f64(round) as usize;
                planned = done.saturating_add(more).max(ENOUGH_ROUNDS).min(setup.method.rounds);
            }
        }
        Ok(())
    }

    fn round_at(&mut self, site: usize) -> Result<(), Cancelled> {
        let Self { experiment, progress, watcher, counters, parts, outcomes, all_agree, .. } = self;
        let Some(SiteState { context, interleavers, .. }) = &mut self.site_states[site] else {
            return Ok(());
        };
        for ((interleaver, query), outcomes) in
            interleavers.iter_mut().zip(&experiment.queries).zip(outcomes)
        {
            let mut scans =
                Scans { experiment, context, query, progress, watcher, parts, outcomes, all_agree };
            interleaver.round(Some(counters), &mut scans)?;
        }
        Ok(())
    }

    /// Gives every site its waits, or none of them and the reason, so that none lacks them unexplained.
    fn measure_waits(&mut self) -> Result<()> {
        let Experiment { plans, queries, .. } = self.experiment;
        let each = self.site_states.iter().flatten().map(|SiteState { context, .. }| {
            let input = ScanInput { context: context.clone(), query: queries[0].clone() };
            let clock = LoadClock::new().map_err(anyhow::Error::msg)?;
            let measure = || measure_waits(clock, &input, plans, self.progress);
            // A moment's noise can spoil one calibration, and should not cost every site its waits.
            measure().or_else(|_| measure())
        });
        match each.collect::<Result<Vec<_>>>() {
            Ok(all) => {
                for (state, (calibration, waits)) in self.site_states.iter_mut().flatten().zip(all)
                {
                    (self.calibration, state.waits) = (Some(Ok(calibration)), waits);
                }
            }
            Err(error) if error.is::<Cancelled>() => return Err(error),
            Err(error) => self.calibration = Some(Err(error.to_string())),
        }
        Ok(())
    }

    /// Sends the results so far, unless computing them would take over 2% of the run's time.
    /// Their intervals cost more with each round. The first rounds have none, and are always sent.
    fn send_results(&mut self) {
        let start = Instant::now();
        if start >= self.results_due {
            let results = Box::new(self.results());
            if results.rounds() >= MIN_ROUNDS {
                self.results_due = start + start.elapsed() * 50;
            }
            (self.watcher)(Update::Partial(results));
        }
    }

    fn results(&self) -> Results {
        let Experiment { context, queries, plans, design, setup, .. } = self.experiment;
        let family = design
            .family(setup.sites.iter().filter(|site| site.layout.is_ok()).count(), plans.len());
        let site = |(site, site_state): (&Site, &Option<SiteState>)| {
            let mut results = SiteResults::new(site.clone());
            if let Some(SiteState { actual, interleavers, waits, .. }) = site_state {
                (results.actual, results.waits) = (actual.clone(), waits.clone());
                results.compare(interleavers, plans.len(), family);
            }
            results
        };
        let mut outcome = Outcome::before_parts(&queries[0], &context.source.relation);
        self.outcomes[0].iter().flatten().for_each(|part| outcome.merge(part.clone()));
        outcome.assumed = outcome.assumed.max(self.hinted.assumed);
        Results {
            sites: setup.sites.iter().zip(&self.site_states).map(site).collect(),
            outcome: Some(outcome),
            hinted_tuples: Some(self.hinted.tuples),
            counter_gaps: self.counters.gaps(),
            calibration: self.calibration.clone(),
            load: self.load,
            is_interrupted: false,
        }
    }
}

/// The scans of one query at one site.
struct Scans<'a> {
    experiment: &'a Experiment,
    context: &'a ScanContext,
    query: &'a Query,
    progress: &'a Progress,
    watcher: &'a mut dyn FnMut(Update),
    parts: &'a [Range<usize>],
    outcomes: &'a mut [Option<Outcome>],
    all_agree: &'a mut bool,
}

impl Runner for Scans<'_> {
    fn run(&mut self, candidate: usize, part: usize) -> Result<(), Cancelled> {
        self.progress.check()?;
        let (plans, pages) = (&self.experiment.plans, self.parts[part].clone());
        if candidate > plans.len() {
            plain_read(&self.context.source.relation, pages, self.context.kernel);
            return Ok(());
        }
        let mut scanner =
            Scanner::new(self.context, self.query, *plans.get(candidate).unwrap_or(&plans[0]));
        scanner.scan(pages);
        let found = scanner.into_part();
        let first = self.outcomes[part].get_or_insert_with(|| found.clone());
        *self.all_agree &= first.totals == found.totals && first.damage == found.damage;
        // Hint bits hide a guess, so the file can have more of them than a copy.
        first.assumed = first.assumed.max(found.assumed);
        Ok(())
    }

    fn turn_ended(&mut self, candidate: usize, part: usize, seconds: f64) {
        let pages = self.parts[part].len();
        // The next turn notices a cancellation.
        let _ = self.progress.report(self.progress.done() + pages as u64);
        (self.watcher)(Update::Turn { candidate, pages, seconds });
    }
}
