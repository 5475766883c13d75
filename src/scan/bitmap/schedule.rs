//! Driving the workers by the seeded scheduler, with a random time for each step. The system calls
//! are still made, but only the read delay decides how long a read takes.

use std::ops::Range;
use std::time::Duration;

use anyhow::Result;

use super::worker::{Flow, Worker};
use super::{Event, Report, SharedScan};
use crate::progress::Progress;
use crate::scan::Probe;
use crate::scan::crew::run_crew;
use crate::scan::scheduler::run_in_turns;

const STEP_NANOS: Range<u64> = 20..200;
const SYSTEM_CALL_NANOS: Range<u64> = 1000..5000;
/// Now and then a worker is held up for long enough that the others pass it by several blocks.
const STALL_NANOS: Range<u64> = 0..100_000;
const STEPS_A_STALL: u32 = 200;

/// Returns each worker's part, and the virtual time taken.
pub(super) fn run<P: Probe<Event> + Send>(
    scan: &SharedScan,
    workers: Vec<Worker<P>>,
    seed: u64,
    progress: &Progress,
) -> Result<(Vec<Report>, Duration)> {
    // A crew of one, so that a panic is reported as it is for real threads.
    let (parts, elapsed) = run_crew([workers], scan.clock, |mut workers, crew| {
        crew.wait_for_start();
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut step_time = |worker: &Worker<P>| {
            let usual = if worker.calls_next() { SYSTEM_CALL_NANOS } else { STEP_NANOS };
            let nanos = if rng.u32(..STEPS_A_STALL) == 0 { STALL_NANOS } else { usual };
            Duration::from_nanos(rng.u64(nanos))
        };
        let starts = workers.iter().map(&mut step_time).collect();
        run_in_turns(starts, scan.clock, progress, |number, now| {
            let ready = match workers[number].step()? {
                Flow::Continue | Flow::WaitForBlock(_) => now,
                Flow::WaitUntil(time) => time.max(now),
                Flow::Done => return Ok(None),
            };
            Ok(Some(ready + step_time(&workers[number])))
        })?;
        Ok(Vec::from_iter(workers.into_iter().map(|worker| worker.finish(None))))
    })?;
    Ok((parts.concat(), elapsed))
}
