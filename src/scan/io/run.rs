//! Running a scan's workers: on real threads, or in the turns of a seeded schedule.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::worker::Worker;
use super::worker_state::Flow;
use super::{Access, Cache, Event, Report, SharedScan};
use crate::machine::os::{self, ThreadUsage};
use crate::progress::Progress;
use crate::scan::group::run_workers;
use crate::scan::scheduler::run_in_turns;
use crate::scan::{NoProbe, Outcome, Probe};
use crate::text::size;

/// A scan is still cold, or warm, if one part in this many of its blocks is the other.
const TOLERANCE: u64 = 100;
/// The longest that a waiting worker goes without looking whether it should stop.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);
/// A sequential scan's first workers join this far apart, as a server's do. If all began at once, none would
/// set the kernel's read-ahead going. A bitmap's workers wait for the bitmap, and so begin together.
const FORK_TIME: Duration = Duration::from_millis(2);
const STEP_NANOS: Range<u64> = 20..200;
const SYSTEM_CALL_NANOS: Range<u64> = 1000..5000;
/// Now and then a worker is held up for long enough that the others pass it by several blocks.
const STALL_NANOS: Range<u64> = 0..100_000;
/// From setting a latch to its owner's next step.
const WAKE_NANOS: Range<u64> = 5000..20_000;
const STEPS_PER_STALL: u32 = 200;
/// A server's workers join some time after its leader, here within so many read delays. Under the
/// final fix, each one that joins before the first advice shortens the lead for good.
const DELAYS_TO_JOIN: f64 = 4.0;

impl SharedScan<'_> {
    pub fn run_untraced(self, progress: &Progress) -> Result<Report> {
        let probes = (0..self.settings.lanes()).map(|_| NoProbe);
        self.run(probes, progress)
    }

    /// Takes a probe for each of the settings' lanes. One worker's failure stops them all.
    pub fn run<P: Probe<Event> + Send>(
        self,
        probes: impl IntoIterator<Item = P>,
        progress: &Progress,
    ) -> Result<Report> {
        let workers = (0..).zip(probes).map(|(number, probe)| Worker::new(&self, number, probe));
        let workers = workers.collect::<Result<Vec<_>>>()?;
        let not_cold = self.prepare_cache().err();
        let (parts, elapsed) = match self.settings.schedule_seed {
            Some(seed) => run_seeded(&self, workers, seed, progress)?,
            None => run_on_threads(&self, workers, progress)?,
        };
        let mut whole = Report { elapsed, not_cold, ..Report::new(self.query) };
        match self.access {
            Access::Bitmap(built) => {
                (whole.outcome.damage, whole.outcome.guesses) =
                    (built.damage.clone(), built.guesses)
            }
            Access::Sequential(_) => {
                whole.outcome = Outcome::before_parts(self.query, &self.context.source.relation)
            }
            Access::Listed(_) => {}
        }
        parts.into_iter().for_each(|part| whole.merge(part));
        whole.tids.sort_unstable();
        whole.lacked_advice =
            !os::TAKES_ADVICE && whole.statistics.advice_calls > 0 && !self.settings.is_simulated();
        let usages =
            whole.accounts.iter().chain(&whole.io_accounts).filter_map(|account| account.usage);
        let from_disk: u64 = usages.map(|usage| usage.disk_bytes).sum();
        if self.settings.cache == Cache::Warm && from_disk > self.tolerated_bytes() {
            let cause = format!("a warm scan had to read {} from the disk", size(from_disk));
            whole.not_warm = Some(cause + "; run it again, or free some memory");
        }
        Ok(whole)
    }

    fn tolerated_bytes(&self) -> u64 {
        let page_size = self.context.source.relation.geometry().page_size();
        u64::from(self.entries()) * page_size as u64 / TOLERANCE
    }

    fn prepare_cache(&self) -> Result<(), String> {
        let Some(files) = self.files() else { return Ok(()) };
        if self.settings.cache == Cache::Cold {
            return files.evict(self.tolerated_bytes());
        }
        // The mapping stands in for the pool, so its faults are taken before the clock starts.
        for entry in (0..self.entries()).filter(|&entry| self.pool.has_buffer(entry)) {
            std::hint::black_box(self.resident_page(entry).iter().step_by(4096).max());
        }
        Ok(())
    }
}

/// Returns each worker's part, and the time taken.
fn run_on_threads<P: Probe<Event> + Send>(
    scan: &SharedScan,
    workers: Vec<Worker<P>>,
    progress: &Progress,
) -> Result<(Vec<Report>, Duration)> {
    run_workers(
        workers.into_iter().zip(&scan.io_queue.latches).enumerate(),
        scan.clock,
        |(number, (mut worker, latch)), group| {
            latch.own();
            group.wait_for_start();
            let before = ThreadUsage::of_this_thread();
            let is_forked = scan.settings.is_sequential && number <= scan.settings.workers;
            let start =
                scan.clock.now() + FORK_TIME * if is_forked { number.min(4) as u32 } else { 0 };
            worker.start(start);
            let mut flow = Flow::WaitUntil(start);
            while !group.has_failed() {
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
                    Flow::Sleep if latch.wait(LONGEST_SLEEP) => Flow::Continue,
                    Flow::Sleep => flow,
                    Flow::Done => break,
                };
            }
            let usage = ThreadUsage::of_this_thread().zip(before);
            Ok(worker.finish(usage.map(|(now, before)| now.since(before))))
        },
    )
}

/// Returns each worker's part, and the virtual time taken. Each step takes a random time. The system
/// calls are still made, but only the read delay decides how long a read takes.
fn run_seeded<P: Probe<Event> + Send>(
    scan: &SharedScan,
    workers: Vec<Worker<P>>,
    seed: u64,
    progress: &Progress,
) -> Result<(Vec<Report>, Duration)> {
    // A group of one thread, so that a panic is reported as it is for real threads.
    let (parts, elapsed) = run_workers([workers], scan.clock, |mut workers, group| {
        group.wait_for_start();
        let mut rng = fastrand::Rng::with_seed(seed);
        let step_time = |worker: &Worker<P>, rng: &mut fastrand::Rng| {
            let default = if worker.calls_next() { SYSTEM_CALL_NANOS } else { STEP_NANOS };
            let nanos = if rng.u32(..STEPS_PER_STALL) == 0 { STALL_NANOS } else { default };
            Duration::from_nanos(rng.u64(nanos))
        };
        let start = |number| match (1..=scan.settings.workers).contains(&number) {
            true => scan.settings.read_delay.mul_f64(rng.f64() * DELAYS_TO_JOIN),
            false => Duration::ZERO,
        };
        let starts = Vec::from_iter((0..workers.len()).map(start));
        workers.iter_mut().zip(&starts).for_each(|(worker, &time)| worker.start(time));
        let mut sleepers = Vec::new();
        run_in_turns(starts, scan.clock, progress, |number, now, woken| {
            let flow = workers[number].step()?;
            sleepers.extend((flow == Flow::Sleep).then_some(number));
            for sleeper in sleepers.extract_if(.., |sleeper| scan.io_queue.latches[*sleeper].take())
            {
                woken.push((now + Duration::from_nanos(rng.u64(WAKE_NANOS)), sleeper));
            }
            let ready = match flow {
                Flow::Continue => now,
                Flow::WaitUntil(time) => time.max(now),
                Flow::Sleep | Flow::Done => return Ok(None),
            };
            Ok(Some(ready + step_time(&workers[number], &mut rng)))
        })?;
        Ok(Vec::from_iter(workers.into_iter().map(|worker| worker.finish(None))))
    })?;
    Ok((parts.concat(), elapsed))
}
