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
    wakeups: u32,
    reads: u32,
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
            self.wakeups += 1;
            self.age_counts();
        }
        let number = worker.number - scan.settings.participants();
        Ok(match scan.io_queue.take(number, self.wakeups <= self.reads, || scan.clock.now()) {
            Job::Read(request) => {
                self.reads += 1;
                self.age_counts();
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

    /// Halves both counts when either reaches its limit, so that they describe only recent work.
    fn age_counts(&mut self) {
        if self.wakeups.max(self.reads) == HISTORY {
            (self.wakeups, self.reads) = (self.wakeups / 2, self.reads / 2);
        }
    }
}
