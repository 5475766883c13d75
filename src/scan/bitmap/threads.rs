//! Driving the workers on real threads.

use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::{Event, Flow, Report, SharedScan, Worker};
use crate::progress::Progress;
use crate::scan::Probe;
use crate::scan::crew::{Crew, run_crew};

/// The longest that a waiting worker goes without looking whether it should stop.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// Runs a thread for each probe; the first is the leader's. One worker's failure stops them all.
pub fn run_on_threads<P: Probe<Event> + Send>(
    scan: &SharedScan,
    probes: impl IntoIterator<Item = P>,
    progress: &Progress,
) -> Result<Report> {
    let (parts, elapsed) = run_crew(probes, scan.storage.clock, |mut probe, crew| {
        let worker = Worker::new(scan);
        crew.wait_for_start();
        drive(scan, worker, &mut probe, crew, progress)
    })?;
    Ok(scan.report(parts, elapsed))
}

fn drive(
    scan: &SharedScan,
    mut worker: Worker,
    probe: &mut impl Probe<Event>,
    crew: &Crew,
    progress: &Progress,
) -> Result<Report> {
    let mut flow = Flow::Continue;
    while !crew.has_failed() {
        progress.check()?;
        flow = match flow {
            Flow::Continue => worker.step(probe)?,
            Flow::WaitUntil(time) => match time.checked_sub(scan.storage.clock.now()) {
                Some(wait) => {
                    thread::sleep(wait.min(LONGEST_SLEEP));
                    flow
                }
                None => Flow::Continue,
            },
            Flow::Done => break,
        };
    }
    Ok(worker.finish())
}
