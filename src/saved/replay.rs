//! Answering the screens' jobs from a trace.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::times::SavedPlan;
use super::{Kind, Runs, Trace};
use crate::bench::bitmap::{self as grid, Grid};
use crate::bench::seq::Results;
use crate::scan::Scene;
use crate::scan::bitmap::{Settings, WorkMem};
use crate::scan::seq::{Plan, STRATEGIES, Strategy};
use crate::source::Origin;
use crate::source::table::Table;
use crate::text::{counted, grouped};
use crate::ui::{
    self, Absent, Built, Ground, Job, LANES, Lineup, News, ScanKind, Screen, Setup, Task,
};
use crate::warning::Warning;
use crate::work::{Runner, Start, perform};

const NO_SUCH_RUN: &str = "the trace holds no run with these settings";
const NO_GRID: &str = "the trace holds no grid";

/// A trace that has been checked, and made ready to show.
pub struct Replay {
    pub trace: Trace,
    scene: Scene,
    built: Option<Arc<Built>>,
    trial: Option<(Vec<Plan>, Results)>,
    grid: Option<(Grid, grid::Results)>,
}

impl Replay {
    pub(super) fn new(mut trace: Trace) -> Result<Self> {
        let mut sides = trace.runs.workers.iter_mut().flat_map(|workers| &mut workers.sides);
        sides.try_for_each(|side| side.events.deflate())?;
        let (scene, runs) = (trace.table.scene()?, &trace.runs);
        runs.chunks.iter().try_for_each(|chunks| chunks.check(trace.table.whole_pages as usize))?;
        let built =
            runs.workers.as_ref().map(|workers| workers.built(&scene).map(Arc::new)).transpose()?;
        let results = runs.trial.as_ref().map(|trial| trial.results(&scene)).transpose()?;
        let plans =
            runs.trial.as_ref().and_then(|trial| trial.plans.iter().map(SavedPlan::plan).collect());
        let grid = runs.grid.as_ref().map(|grid| grid.restored(&scene, trace.cores)).transpose()?;
        Ok(Self { trace, scene, built, trial: plans.zip(results), grid })
    }

    /// Where it was made, and what it holds.
    pub fn about(&self) -> String {
        let (Trace { runs, machine, program, .. }, source) =
            (&self.trace, &self.scene.subject.source);
        let has_values = matches!(source.origin, Origin::Trace { has_values: true, .. });
        let held = [
            (runs.timings.is_some(), "times per tuple"),
            (runs.loads.is_some(), "a page's load times"),
            (runs.workers.is_some(), "a bitmap scan"),
            (runs.chunks.is_some(), "a sequential scan"),
            (runs.trial.is_some(), "a comparison of strategies"),
            (runs.grid.is_some(), "a grid of bitmap scans"),
        ];
        let held = Vec::from_iter(held.iter().filter(|it| it.0).map(|it| it.1));
        let of_grid = self.grid.iter().flat_map(|(grid, _)| grid.generated_tables());
        let rows = runs
            .trial
            .iter()
            .filter_map(|it| it.generated)
            .chain(runs.chunks.iter().filter_map(|it| it.generated));
        let generated = Vec::from_iter(of_grid.chain(rows.map(|rows| Table::large(rows.into()))));
        let generated = generated
            .iter()
            .map(|table| format!("{}: {}, generated", table.name(), counted(table.rows, "row")));
        // A grid on generated tables is saved with a sample's pages, on which nothing ran.
        let is_stand_in = held.len() == 1 && self.grid.is_some() && generated.len() > 0;
        let own = (!is_stand_in).then(|| {
            format!(
                "{}: {} of {}, {} row values",
                source.name,
                grouped(source.relation.pages() as u64),
                counted(source.whole_pages() as u64, "page"),
                if has_values { "with" } else { "without" },
            )
        });
        format!(
            "machine  {machine}\nprogram  pgscanviz {program}\ntable    {}\nruns     {}",
            own.into_iter().chain(generated.unique()).join("\n         "),
            if held.is_empty() { "none".into() } else { held.join(", ") }
        )
    }

    /// On `screen`, or else on that of the latest run.
    pub fn start(&self, screen: Option<Screen>) -> Start {
        let Trace { runs, cores, .. } = &self.trace;
        let trial = self.saved_trial();
        let raced =
            trial.iter().filter(|trial| trial.screen == Screen::Race).flat_map(|it| &it.plans);
        let timed = runs.timings.iter().flat_map(|timings| &timings.plans);
        let chunked = runs.chunks.iter().map(|chunks| &chunks.plan).filter_map(SavedPlan::plan);
        let mut plans = Vec::from_iter(STRATEGIES.iter().map(Plan::from));
        for plan in
            timed.filter_map(SavedPlan::plan).chain(chunked.clone()).chain(raced.clone().copied())
        {
            plans[plan.strategy.position()] = plan;
        }
        let strategy =
            chunked.map(|plan| plan.strategy).chain(Strategy::named(&self.trace.strategy)).next();
        let strategy = strategy.unwrap_or(&STRATEGIES[0]);
        let racers =
            Some(Vec::from_iter(raced.map(|plan| plan.strategy))).filter(|it| !it.is_empty());
        let (latest, scan) = self.latest_screen(trial.as_ref(), screen);
        let rows = runs
            .trial
            .iter()
            .filter_map(|it| it.generated)
            .chain(runs.chunks.iter().filter_map(|it| it.generated));
        let setup = Setup {
            screen: screen.unwrap_or(latest),
            plans,
            strategy,
            racers: racers.unwrap_or_else(|| Strategy::usual_rivals(strategy)),
            scan,
            bitmap: lineup(runs),
            grid: self.grid.as_ref().map(|(grid, _)| grid.clone()).ok_or(NO_GRID.into()),
            cores: *cores,
            large: Table::large(rows.max().unwrap_or(1).into()),
            huge_pages: true,
            catalog: None,
            example: None,
            saved: ui::Saved {
                chunks: runs.chunks.as_ref().map(|chunks| ui::SavedChunks {
                    workers: chunks.shares.len() - 1,
                    is_generated: chunks.generated.is_some(),
                    seed: chunks.seed,
                }),
                trial,
            },
        };
        Start { scene: self.scene.clone(), setup }
    }

    fn saved_trial(&self) -> Option<ui::SavedTrial> {
        let (saved, (plans, _)) = self.trace.runs.trial.as_ref().zip(self.trial.as_ref())?;
        // A lane takes its plan from its strategy, so two lanes cannot differ only in distance.
        let fits_lanes =
            LANES.contains(&plans.len()) && plans.iter().map(|it| it.strategy.name).all_unique();
        Some(ui::SavedTrial {
            screen: if saved.is_race && fits_lanes { Screen::Race } else { Screen::Bench },
            plans: plans.clone(),
            is_generated: saved.generated.is_some(),
            is_the_messages: saved.is_the_messages,
            placement: saved.placement()?,
        })
    }

    /// With the kind of scan that it, or the screen that was `asked` for, has a run of.
    fn latest_screen(
        &self,
        trial: Option<&ui::SavedTrial>,
        asked: Option<Screen>,
    ) -> (Screen, Option<ScanKind>) {
        let runs = &self.trace.runs;
        let is_parallel = runs.chunks.as_ref().is_some_and(|chunks| chunks.shares.len() > 1);
        let screen = match runs.latest {
            Some(Kind::Workers) => Screen::Workers,
            Some(Kind::Chunks) if is_parallel => Screen::Workers,
            Some(Kind::Trial) => trial.map_or(Screen::Page, |trial| trial.screen),
            Some(Kind::Grid) => Screen::Bench,
            Some(Kind::Chunks) | None => Screen::Page,
        };
        let wants_chunks = matches!(runs.latest, Some(Kind::Chunks)) || runs.workers.is_none();
        let wants_grid = matches!(runs.latest, Some(Kind::Grid)) || runs.trial.is_none();
        let scan = match asked.unwrap_or(screen) {
            Screen::Bench => (wants_grid && runs.grid.is_some()).then_some(ScanKind::Bitmap),
            _ => (wants_chunks && runs.chunks.is_some()).then_some(ScanKind::Seq),
        };
        (screen, scan)
    }

    /// Returns the last news. `None` if the trace has no such run.
    fn answer(&self, job: &Job, tell: &mut dyn FnMut(News)) -> Option<News> {
        let (runs, query) = (&self.trace.runs, &self.scene.query);
        Some(match &job.task {
            Task::TimeStrategies(plans) => {
                News::Timings(Ok(runs.timings.as_ref()?.of_plans(plans)))
            }
            &Task::TimeLoads(plan, index) => {
                let saved = runs
                    .loads
                    .as_ref()
                    .filter(|it| (&it.plan, it.index) == (&SavedPlan::of(plan), index))?;
                News::Loads(Ok(saved.loads.clone()))
            }
            Task::RunWorkers(asked, _) => {
                let (saved, own) = (runs.workers.as_ref()?, lineup(runs));
                let is_same = (&asked.sides, asked.work_mem) == (&own.sides, own.work_mem);
                tell(News::Bitmap(
                    self.built
                        .clone()
                        .filter(|_| is_same && matches!(asked.ground, Ground::Own))?,
                ));
                News::RunEnded(saved.sides.iter().enumerate().try_for_each(|(number, side)| {
                    side.events.unpack(|records| {
                        tell(News::Events(number, records));
                        Ok(job.progress.check()?)
                    })?;
                    tell(News::SideEnded(number, Box::new(side.run(query))));
                    Ok(())
                }))
            }
            Task::RunChunks { workers, generated, .. } => {
                let asked = (workers + 1, generated.is_some());
                let saved = runs
                    .chunks
                    .as_ref()
                    .filter(|it| (it.shares.len(), it.generated.is_some()) == asked)?;
                let unpacked = saved.claims.unpack(|claims| {
                    tell(News::Claims(claims));
                    Ok(job.progress.check()?)
                });
                News::ChunksEnded(unpacked.map(|()| saved.run(query)))
            }
            Task::Experiment { plans, method, generated, .. } => {
                let asked = (
                    SavedPlan::all_of(plans),
                    generated.is_some(),
                    method.placements.first().copied(),
                );
                let saved = runs.trial.as_ref().filter(|it| {
                    (it.plans.clone(), it.generated.is_some(), it.placement()) == asked
                })?;
                tell(News::Doubts(saved.doubts.iter().map(Warning::saved).collect()));
                News::ExperimentEnded(Ok(Box::new(self.trial.as_ref()?.1.clone())))
            }
            Task::Grid(_) => {
                tell(News::Doubts(runs.grid.as_ref()?.doubts.iter().map(Warning::saved).collect()));
                News::GridEnded(self.grid.as_ref().map(|grid| grid.1.clone()).context(NO_GRID))
            }
            Task::Survey { .. } | Task::List(_) | Task::Open(..) => return None,
        })
    }
}

impl Runner for Replay {
    fn run(&self, job: &Job, tell: &mut dyn FnMut(News)) {
        match &job.task {
            // Neither times anything.
            Task::Survey { .. }
            | Task::RunWorkers(Lineup { ground: Ground::Example(_), .. }, _) => perform(job, tell),
            task => {
                let last = self.answer(job, tell);
                tell(last.unwrap_or_else(|| task.failed(Absent(NO_SUCH_RUN.into()).into())));
            }
        }
    }
}

fn lineup(runs: &Runs) -> Lineup {
    let (work_mem, sides) = match &runs.workers {
        Some(saved) => (saved.work_mem, saved.sides.iter().map(|side| side.settings).collect()),
        None => (WorkMem::USUAL, vec![Settings::default()]),
    };
    Lineup { ground: Ground::Own, work_mem, sides }
}
