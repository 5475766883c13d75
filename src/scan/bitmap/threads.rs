//! Driving the workers on real threads.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::{Event, Flow, Report, SharedScan, Worker};
use crate::progress::Progress;
use crate::scan::Probe;

/// The longest that a waiting worker goes without looking whether it should stop.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

/// Runs a thread for each probe; the first is the leader's. One worker's failure stops them all.
pub fn run_on_threads<P: Probe<Event> + Send>(
    scan: &SharedScan,
    probes: impl IntoIterator<Item = P>,
    progress: &Progress,
) -> Result<Report> {
    let failed = &AtomicBool::new(false);
    // Held shut until every thread exists, so that the time leaves out their creation.
    let gate = &RwLock::new(());
    thread::scope(|scope| {
        let shut = gate.write().unwrap_or_else(PoisonError::into_inner);
        let spawn = |mut probe: P| {
            thread::Builder::new().spawn_scoped(scope, move || {
                let worker = Worker::new(scan);
                drop(gate.read());
                catch_unwind(AssertUnwindSafe(|| drive(scan, worker, &mut probe, failed, progress)))
                    .unwrap_or_else(|_| {
                        Err(anyhow!("a worker panicked, which is a bug; please report it"))
                    })
                    .inspect_err(|_| failed.store(true, Relaxed))
            })
        };
        let threads = (probes.into_iter().map(spawn).collect::<Result<Vec<_>, _>>())
            .inspect_err(|_| failed.store(true, Relaxed))
            .context("cannot start a thread; use fewer --workers")?;
        let start = scan.storage.clock.now();
        drop(shut);
        let join = |thread: thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let parts = threads.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        Ok(scan.report(parts, scan.storage.clock.now() - start))
    })
}

fn drive(
    scan: &SharedScan,
    mut worker: Worker,
    probe: &mut impl Probe<Event>,
    failed: &AtomicBool,
    progress: &Progress,
) -> Result<Report> {
    let mut flow = Flow::Continue;
    while !failed.load(Relaxed) {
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
