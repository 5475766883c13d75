//! A parallel scan's threads, which start together and stop together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

use super::Clock;

/// The most workers besides the leader.
pub const MAX_WORKERS: usize = 64;

/// The most workers of a traced scan. Their lanes and the leader's just fit in 80×24.
pub const MAX_TRACED_WORKERS: usize = 16;

pub fn worker_name(number: usize) -> String {
    if number == 0 { "leader".into() } else { format!("w{number}") }
}

/// A worker's name, as the first words of a sentence.
pub fn worker_title(number: usize) -> String {
    if number == 0 { "The leader".into() } else { worker_name(number) }
}

#[derive(Default)]
pub(super) struct WorkerGroup {
    /// Locked until every thread exists, so that the time leaves out their creation.
    gate: RwLock<()>,
    failed: AtomicBool,
}

impl WorkerGroup {
    pub fn wait_for_start(&self) {
        drop(self.gate.read());
    }

    /// Whether some worker has failed, so that the rest should stop.
    pub fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}

/// Runs `work` on a thread for each member. Returns their results in order, and the time taken.
pub(super) fn run_workers<M: Send, T: Send>(
    members: impl IntoIterator<Item = M>,
    clock: &Clock,
    work: impl Fn(M, &WorkerGroup) -> Result<T> + Sync,
) -> Result<(Vec<T>, Duration)> {
    let (group, work) = (&WorkerGroup::default(), &work);
    let fail = |_: &anyhow::Error| group.failed.store(true, Relaxed);
    thread::scope(|scope| {
        let shut = group.gate.write().unwrap_or_else(PoisonError::into_inner);
        let spawn = |member: M| {
            thread::Builder::new().spawn_scoped(scope, move || {
                catch_unwind(AssertUnwindSafe(|| work(member, group)))
                    .unwrap_or_else(|_| {
                        Err(anyhow!("a worker panicked, which is a bug; please report it"))
                    })
                    .inspect_err(fail)
            })
        };
        let threads = (members.into_iter().map(spawn).collect::<Result<Vec<_>, _>>())
            .context("cannot start a thread; use fewer --workers")
            .inspect_err(fail)?;
        let start = clock.now();
        drop(shut);
        let join = |thread: thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let parts = threads.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        Ok((parts, clock.now() - start))
    })
}
