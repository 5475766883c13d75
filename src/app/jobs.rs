//! Running the UI's jobs, each on a thread of its own.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;

use anyhow::Result;

use super::Message;
use crate::bench::per_tuple;
use crate::scan::bitmap::{Prepass, Settings};
use crate::trace::recorder::{MAX_EVENTS, RecordedRun, record};
use crate::ui::{Job, News, Scene, Task};

pub(super) fn start(job: Job, messages: Sender<Message>) {
    thread::spawn(move || {
        // Sending fails only when the program is ending.
        let tell = |news| drop(messages.send(Message::News(job.id, news)));
        match job.task.clone() {
            Task::TimeStrategies => {
                if let Ok(timings) =
                    per_tuple::measure(&job.scene.subject, &job.scene.query, &[], &job.progress)
                {
                    tell(News::Timings(timings));
                }
            }
            Task::RunWorkers(settings, prepass) => {
                tell(News::RunEnded(run_workers(&job, settings, prepass, tell)))
            }
        }
    });
}

fn run_workers(
    job: &Job,
    settings: Settings,
    prepass: Option<Arc<Prepass>>,
    tell: impl Fn(News),
) -> Result<RecordedRun> {
    let Scene { subject, query } = &*job.scene;
    let prepass =
        prepass.map_or_else(|| Prepass::run(subject, query, &job.progress).map(Arc::new), Ok)?;
    tell(News::Bitmap(Arc::clone(&prepass)));
    record(subject, query, &prepass, settings, MAX_EVENTS, &job.progress, |records| {
        tell(News::Events(records))
    })
}
