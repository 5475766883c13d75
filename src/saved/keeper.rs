//! Running jobs on this machine, and keeping what they find for a trace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::excerpt::{MOST_PAGES, TableExcerpt};
use super::packed::Packed;
use super::runs::{SavedChunks, SavedSide, SavedWorkers};
use super::times::{SavedLoads, SavedPlan, SavedTimings};
use super::{Kind, Runs, SavedGrid, SavedTrial, Trace};
use crate::bench::bitmap::{self as grid, Grid};
use crate::bench::seq::{Design, Results};
use crate::machine::host::Host;
use crate::scan::Scene;
use crate::scan::seq::{Plan, Strategy};
use crate::text::VERSION;
use crate::ui::{Discretion, Ground, Job, News, Screen, Task};
use crate::warning::Warning;
use crate::work::{Runner, perform};
use crate::writing::WholeFile;

pub struct Keeper {
    discretion: Discretion,
    /// The table in view, and the runs on it.
    kept: Mutex<(Arc<Scene>, Runs)>,
}

/// What a job has told so far.
#[derive(Default)]
struct Told {
    doubts: Vec<Warning>,
    workers: Option<SavedWorkers>,
    events: Packed,
}

impl Runner for Keeper {
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News)) {
        if !Arc::ptr_eq(&self.kept().0, &job.scene) {
            *self.kept() = (Arc::clone(&job.scene), Runs::default());
        }
        let mut told = Told::default();
        perform(job, |news| {
            self.note(&job.task, &news, &mut told);
            tell(news);
        });
    }
}

impl Keeper {
    pub fn new(scene: Arc<Scene>, discretion: Discretion) -> Self {
        Self { discretion, kept: Mutex::new((scene, Runs::default())) }
    }

    fn kept(&self) -> MutexGuard<'_, (Arc<Scene>, Runs)> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn scene(&self) -> Arc<Scene> {
        Arc::clone(&self.kept().0)
    }

    fn keep(&self, kind: Kind, put: impl FnOnce(&mut Runs)) {
        let runs = &mut self.kept().1;
        runs.latest = Some(kind);
        put(runs);
    }

    fn note(&self, task: &Task, news: &News, told: &mut Told) {
        match (task, news) {
            (_, News::Doubts(doubts)) => told.doubts.clone_from(doubts),
            (Task::TimeStrategies(plans), News::Timings(Ok(measured))) => {
                let plans = SavedPlan::all_of(plans);
                self.kept().1.timings = Some(SavedTimings { plans, measured: measured.clone() });
            }
            (&Task::TimeLoads(plan, index), News::Loads(Ok(loads))) if index < MOST_PAGES => {
                self.kept().1.loads =
                    Some(SavedLoads { plan: SavedPlan::of(plan), index, loads: loads.clone() });
            }
            // An example is the same anywhere, so a replay runs it again.
            (Task::RunWorkers(lineup, _), _) if matches!(lineup.ground, Ground::Example(_)) => {}
            (_, News::Bitmap(built)) => {
                told.workers = Some(SavedWorkers::of(built, self.discretion))
            }
            (_, News::Events(_, records)) => told.events.extend(records),
            (_, News::Claims(records)) => told.events.extend(records),
            (Task::RunWorkers(lineup, _), News::SideEnded(side, run)) => {
                let mut events = std::mem::take(&mut told.events);
                events.bytes.shrink_to_fit();
                let side = SavedSide::of(lineup.sides[*side], events, run);
                if let Some(workers) = &mut told.workers {
                    workers.sides.push(side);
                }
            }
            (_, News::RunEnded(Ok(()))) => {
                self.keep(Kind::Workers, |runs| runs.workers = told.workers.take())
            }
            (&Task::RunChunks { plan, generated, seed, .. }, News::ChunksEnded(Ok(run))) => {
                let claims = std::mem::take(&mut told.events);
                let chunks = SavedChunks::of(SavedPlan::of(plan), generated, seed, claims, run);
                self.keep(Kind::Chunks, |runs| runs.chunks = Some(chunks));
            }
            (
                Task::Experiment { plans, method, design, generated },
                News::ExperimentEnded(Ok(results)),
            ) => {
                let rows = generated.map(|table| table.rows);
                // Race alone does without the load times.
                let screen = if method.times_loads { Screen::Bench } else { Screen::Race };
                self.keep_experiment(screen, plans, rows, *design, results, &told.doubts);
            }
            (Task::Grid(grid), News::GridEnded(Ok(results))) => {
                self.keep_grid(grid, results, &told.doubts)
            }
            _ => {}
        }
    }

    /// `generated` is the rows of `large`, if it ran on that.
    pub fn keep_experiment(
        &self,
        screen: Screen,
        plans: &[Plan],
        generated: Option<u64>,
        design: Design,
        results: &Results,
        doubts: &[Warning],
    ) {
        let mut trial = SavedTrial::of(plans, generated, results);
        trial.is_race = screen == Screen::Race;
        (trial.is_the_messages, trial.doubts) = (design == Design::Message, self.told(doubts));
        if results.rounds() > 0 {
            self.keep(Kind::Trial, |runs| runs.trial = Some(trial));
        }
    }

    pub fn keep_grid(&self, grid: &Grid, results: &grid::Results, doubts: &[Warning]) {
        let saved = SavedGrid::of(grid, results, self.told(doubts), self.discretion);
        if results.comparisons().next().is_some() {
            self.keep(Kind::Grid, |runs| runs.grid = Some(saved));
        }
    }

    fn told(&self, doubts: &[Warning]) -> Vec<String> {
        doubts.iter().map(|doubt| doubt.without_private().to_string()).collect()
    }

    /// The Page screen is to open with `strategy`.
    pub fn save(&self, strategy: &Strategy, file: WholeFile) -> Result<()> {
        let (scene, runs) = &mut *self.kept();
        let host = Host::describe();
        let trace = Trace {
            program: VERSION.into(),
            machine: host.text(),
            cores: host.cores,
            strategy: strategy.name.into(),
            table: TableExcerpt::of(scene, self.discretion),
            runs: std::mem::take(runs),
        };
        trace.write(file)
    }
}
