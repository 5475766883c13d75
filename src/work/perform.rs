//! Really doing the jobs that the screens ask for.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use crate::bench::latency::Scale;
use crate::bench::seq::{Design, Experiment, Method, Results, Rig, message};
use crate::bench::{bitmap, per_tuple};
use crate::machine::numa::Binding;
use crate::query::{Query, Select, Where};
use crate::scan::seq::{Plan, parallel};
use crate::scan::{Scene, Subject};
use crate::source::table::Table;
use crate::source::{Layout, check_room};
use crate::trace::recorder::{MAX_EVENTS, RecordedRun, record, record_chunks};
use crate::trace::seeded_chunks::seeded_chunks;
use crate::trace::survey::Surveyor;
use crate::ui::{Built, Job, Lineup, News, Task};

/// Does the job on the calling thread, which an experiment pins.
pub fn perform(job: &Job, mut tell: impl FnMut(News)) {
    let Scene { subject, query } = &*job.scene;
    let last = match job.task.clone() {
        Task::TimeStrategies(plans) => {
            match per_tuple::measure(subject, query, &plans, &job.progress) {
                Ok(timings) => News::Timings(Ok(timings)),
                Err(_) => return,
            }
        }
        Task::TimeLoads(plan, index) => {
            let scale = Scale::calibrate().map_err(|reason| anyhow!(reason));
            News::Loads(scale.and_then(|scale| {
                Ok((scale, scale.page(&subject.unverified(), query, plan, index, &job.progress)?))
            }))
        }
        Task::RunWorkers(lineup, built) => {
            News::RunEnded(run_workers(job, &lineup, built, &mut tell))
        }
        Task::Grid(grid) => {
            tell(News::Doubts(grid.early_warnings()));
            let watch = |results: &bitmap::Results| tell(News::Cells(results.clone()));
            let results = grid.run(Instant::now(), &job.progress, watch);
            if let Ok(results) = &results {
                tell(News::Doubts(grid.all_warnings(results)));
            }
            News::GridEnded(results)
        }
        Task::Survey { first, earlier } => {
            let surveyor = Surveyor::new(subject, earlier.as_ref().map(|scene| &scene.subject));
            match surveyor.run(first, &job.progress, |regions| tell(News::Regions(regions))) {
                Ok(()) => News::Surveyed,
                Err(_) => return,
            }
        }
        Task::List(catalog) => News::Listed(catalog.tables.list()),
        Task::Open(catalog, entry) => {
            News::Opened(catalog.tables.open(&entry, &job.progress).map(Box::new))
        }
        Task::RunChunks { plan, workers, generated, seed } => {
            News::ChunksEnded(run_chunks(job, plan, workers, generated, seed, &mut tell))
        }
        Task::Experiment { plans, method, design, generated } => {
            let results = run_experiment(job, plans, method, design, generated, &mut tell);
            News::ExperimentEnded(results.map(Box::new))
        }
    };
    tell(last);
}

fn run_workers(
    job: &Job,
    lineup: &Lineup,
    built: Option<Arc<Built>>,
    tell: &mut impl FnMut(News),
) -> Result<()> {
    let built = built.map_or_else(|| lineup.build(&job.scene, &job.progress).map(Arc::new), Ok)?;
    tell(News::Bitmap(Arc::clone(&built)));
    let Scene { subject, query } = &*built.scene;
    for (side, &settings) in lineup.sides.iter().enumerate() {
        let deliver = |records| tell(News::Events(side, records));
        let run =
            record(subject, query, &built.prepass, settings, MAX_EVENTS, &job.progress, deliver)?;
        tell(News::SideEnded(side, Box::new(run)));
    }
    Ok(())
}

/// The scene's subject and query, or those for a generated table, whose pages are still blank.
fn ground(job: &Job, generated: Option<Table>) -> Result<(Subject, Query)> {
    let Scene { subject, query } = &*job.scene;
    let Some(table) = generated else { return Ok((subject.clone(), query.clone())) };
    let source = table.blank()?;
    let query =
        Query::new(&source.columns, &Select::count_and_sum(&source.columns), &Where::default())?;
    Ok((subject.with_source(source), query))
}

fn run_chunks(
    job: &Job,
    plan: Plan,
    workers: usize,
    generated: Option<Table>,
    seed: Option<u64>,
    tell: &mut impl FnMut(News),
) -> Result<RecordedRun<parallel::Report>> {
    let (mut subject, query) = ground(job, generated)?;
    if let Some(table) = generated {
        let layout = Layout { is_shuffled: false, huge_pages: true, binding: Binding::default() };
        check_room(table.bytes(), &[&layout], "t runs on the table in view")?;
        let write = |index, bytes: &mut [u8]| table.write_page(index, bytes);
        subject.source.relation = subject.source.relation.copied(&layout, &job.progress, write)?;
    }
    subject.verify(&job.progress.silenced())?;
    if let Some(seed) = seed {
        let (claims, report) = seeded_chunks(&subject, &query, plan, workers, seed, &job.progress)?;
        tell(News::Claims(claims));
        return Ok(RecordedRun { report, dropped: 0 });
    }
    record_chunks(&subject, &query, plan, workers, &job.progress, |records| {
        tell(News::Claims(records))
    })
}

fn run_experiment(
    job: &Job,
    plans: Vec<Plan>,
    method: Method,
    design: Design,
    generated: Option<Table>,
    tell: &mut impl FnMut(News),
) -> Result<Results> {
    let (subject, query) = ground(job, generated)?;
    ensure!(subject.source.relation.pages() > 0, "the table has no pages to time");
    let rig = Rig::prepare(method, subject.source.relation.bytes())?;
    let queries = if design == Design::Message {
        message::queries(&subject.source.columns)?
    } else {
        vec![query]
    };
    let experiment = Experiment { subject, generated, queries, plans, design, rig };
    tell(News::Doubts(experiment.early_warnings()));
    let results =
        experiment.run(&job.progress, Some(&mut |update| tell(News::Measured(update))))?;
    tell(News::Doubts(experiment.all_warnings(&results)));
    Ok(results)
}
