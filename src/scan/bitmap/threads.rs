//! Driving the workers on real threads.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::worker::{Flow, Worker};
use super::{Event, Report, SharedScan};
use crate::machine::os::ThreadUsage;
use crate::progress::Progress;
use crate::scan::Probe;
use crate::scan::crew::run_crew;

/// The longest that a waiting worker goes without looking whether it should stop.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// Returns each worker's part, and the time taken.
pub(super) fn run<P: Probe<Event> + Send>(
    scan: &SharedScan,
    workers: Vec<Worker<P>>,
    progress: &Progress,
) -> Result<(Vec<Report>, Duration)> {
    run_crew(workers, scan.clock, |mut worker, crew| {
        crew.wait_for_start();
        let before = ThreadUsage::of_this_thread();
        worker.start();
        let mut flow = Flow::Continue;
        while !crew.has_failed() {
            progress.check()?;
            flow = match flow {
                Flow::Continue => worker.step()?,
                Flow::WaitUntil(time) => match time.checked_sub(scan.clock.now()) {
                    Some(wait) => {
                        thread::sleep(wait.min(LONGEST_SLEEP));
                        flow
                    }
                    None => Flow::Continue,
                },
                Flow::WaitForBlock(entry) => {
                    scan.pool.wait_for(entry, LONGEST_SLEEP);
                    Flow::Continue
                }
                Flow::Done => break,
            };
        }
        let usage = ThreadUsage::of_this_thread().zip(before);
        Ok(worker.finish(usage.map(|(now, before)| now.since(before))))
    })
}
