//! Running the UI's jobs, one after another, each on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow, ensure};

use super::Message;
use crate::bench::latency::Scale;
use crate::bench::per_tuple;
use crate::bench::seq::{Design, Experiment, Method, Results, Rig, message};
use crate::machine::numa::Binding;
use crate::query::{Query, Select, Where};
use crate::scan::Subject;
use crate::scan::bitmap::{self, Prepass, Settings};
use crate::scan::seq::{Plan, parallel};
use crate::source::table::Table;
use crate::source::{Layout, check_room};
use crate::trace::recorder::{MAX_EVENTS, RecordedRun, record, record_chunks};
use crate::ui::{Job, News, Scene, Task};

/// Waits for the `earlier` job, which has been cancelled, to let go of its memory and its CPU.
pub(super) fn start(
    job: Job,
    earlier: Option<JoinHandle<()>>,
    messages: Sender<Message>,
) -> JoinHandle<()> {
    thread::spawn(move || {
        // Its panic has been reported already, and sending fails only when the program is ending.
        earlier.map(JoinHandle::join);
        perform(&job, |news| drop(messages.send(Message::News(job.id, news))));
    })
}

/// Does the job on the calling thread, which an experiment pins.
pub fn perform(job: &Job, mut tell: impl FnMut(News)) {
    let Scene { subject, query } = &*job.scene;
    let last = match job.task.clone() {
        Task::TimeStrategies(plans) => {
            match per_tuple::measure(subject, query, &plans, &job.progress) {
                Ok(timings) => News::Timings(timings),
                Err(_) => return,
            }
        }
        Task::TimeLoads(plan, index) => {
            let scale = Scale::calibrate().map_err(|reason| anyhow!(reason));
            News::Loads(scale.and_then(|scale| {
                Ok((scale, scale.page(subject, query, plan, index, &job.progress)?))
            }))
        }
        Task::RunWorkers(settings, prepass) => {
            News::RunEnded(run_workers(job, settings, prepass, &mut tell))
        }
        Task::RunChunks { plan, workers, generated } => {
            News::ChunksEnded(run_chunks(job, plan, workers, generated, &mut tell))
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
    settings: Settings,
    prepass: Option<Arc<Prepass>>,
    tell: &mut impl FnMut(News),
) -> Result<RecordedRun<bitmap::Report>> {
    let Scene { subject, query } = &*job.scene;
    let prepass =
        prepass.map_or_else(|| Prepass::run(subject, query, &job.progress).map(Arc::new), Ok)?;
    tell(News::Bitmap(Arc::clone(&prepass)));
    record(subject, query, &prepass, settings, MAX_EVENTS, &job.progress, |records| {
        tell(News::Events(records))
    })
}

/// The scene's subject and query, or those for a generated table, whose pages are still blank.
fn ground(job: &Job, generated: Option<Table>) -> Result<(Subject, Query)> {
    let Scene { subject, query } = &*job.scene;
    let Some(table) = generated else { return Ok((subject.clone(), query.clone())) };
    let source = table.blank()?;
    let query =
        Query::new(&source.columns, &Select::count_and_sum(&source.columns), &Where::default())?;
    Ok((Subject { kernel: subject.kernel, ..Subject::new(source) }, query))
}

fn run_chunks(
    job: &Job,
    plan: Plan,
    workers: usize,
    generated: Option<Table>,
    tell: &mut impl FnMut(News),
) -> Result<RecordedRun<parallel::Report>> {
    let (mut subject, query) = ground(job, generated)?;
    if let Some(table) = generated {
        let layout = Layout { is_shuffled: false, huge_pages: true, binding: Binding::default() };
        check_room(table.bytes(), &[&layout], "t runs on the table in view")?;
        let write = |index, bytes: &mut [u8]| table.write_page(index, bytes);
        subject.source.relation = subject.source.relation.copied(&layout, &job.progress, write)?;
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
    experiment.run(&job.progress, Some(&mut |update| tell(News::Measured(update))))
}
