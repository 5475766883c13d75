//! An I/O worker, which takes one read at a time from the queue and makes it with `pread`.

use anyhow::Result;

use super::io_queue::{Job, Request};
use super::worker_state::{Flow, WorkerState};
use super::{Event, Work};
use crate::scan::Probe;

/// `PGAIO_WORKER_WAKEUP_RATIO_SATURATE`.
const HISTORY: u32 = 4;

#[derive(Default)]
pub(super) struct IoWorker {
    /// The read that it has taken.
    request: Option<Request>,
    is_asleep: bool,
    /// Its recent wake-ups and reads. With more of the first, it is often woken for nothing.
    history: [u32; 2],
}

impl IoWorker {
    pub fn step(&mut self, worker: &mut WorkerState<impl Probe<Event>>) -> Result<Flow> {
        let scan = worker.scan;
        if let Some(mut request) = self.request.take() {
            worker.finish_own_read(&request.entries, &mut request.buffer)?;
            scan.io_queue.complete(request);
            return Ok(Flow::Continue);
        }
        if std::mem::take(&mut self.is_asleep) {
            self.count(0);
        }
        let (number, [wakeups, reads]) =
            (worker.number - scan.settings.participants(), self.history);
        Ok(match scan.io_queue.take(number, wakeups <= reads, || scan.clock.now()) {
            Job::Read(request) => {
                self.count(1);
                worker.begin_own_read(&self.request.insert(request).entries)
            }
            Job::Sleep => {
                self.is_asleep = true;
                worker.instrument.begin(Work::Sleeping);
                Flow::Sleep
            }
            Job::Exit => Flow::Done,
        })
    }

    fn count(&mut self, kind: usize) {
        self.history[kind] += 1;
        if self.history[kind] == HISTORY {
            self.history = self.history.map(|count| count / 2);
        }
    }
}
