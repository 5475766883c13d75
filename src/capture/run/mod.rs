//! A whole run of a query, seen through passive probes.

mod counters;
mod follower;
mod probes;
mod process;
mod recording;
mod report;
mod subject;
mod tables;

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

pub use self::counters::Counters;
pub use self::follower::Follower;
#[cfg(feature = "internals")]
pub use self::probes::Tag;
pub use self::probes::{Hit, Prefetcher};
use self::probes::{Needs, probes};
pub use self::recording::{Recording, Timed};
pub use self::report::{RunCapture, Subject, Totals};
pub use self::subject::{MAX_IO_LANES, Request};
pub use self::tables::Tables;
use super::backend::Backend;
use super::program_lock::ProgramLock;
use super::session::Session;
use crate::machine::process::probe::{Probe, Site};
use crate::machine::process::{Probes, Process};
use crate::progress::Progress;
use crate::scan::io::Entry;

/// How long the reader sleeps between looks at the buffer. It shares the cores with the query.
const PAUSE: Duration = Duration::from_millis(3);

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most events that are kept. The counts go on without them.
    pub events: u64,
    /// The kernel's buffer, whose size is a power of two. It has to bridge the times when the reader
    /// has no core.
    pub buffer_bytes: usize,
    /// False for only what a kernel before 6.6 has.
    pub uses_links: bool,
}

impl Limits {
    pub fn keeping(events: u64) -> Self {
        Self { events, buffer_bytes: 16 << 20, uses_links: true }
    }
}

/// What becomes known while a run is under way.
pub enum News {
    /// It comes first.
    Subject(Arc<Subject>),
    /// Blocks, each before any event names it and again if its kind turns out later; and events.
    Events(Vec<Entry>, Vec<Timed>),
    /// So many events came after the last that was kept.
    Dropped(u64),
}

fn refused(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::PermissionDenied => anyhow!(
            "tracing a run needs root, since it sets eBPF probes; run it with sudo. The capabilities \
             CAP_BPF and CAP_PERFMON will also do (CAP_SYS_ADMIN before Linux 6.6), and on another \
             user's server CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH too. Stepping a page needs none"
        ),
        _ => anyhow!(
            "the kernel did not take a probe ({error}); tracing a run needs Linux 5.8 or later, with \
             eBPF, uprobes and tracepoints"
        ),
    }
}

/// Tries a probe that follows no process, on the first bytes of this program, which never run.
pub fn require_privileges() -> Result<()> {
    let (own, mut probes) = (std::process::id(), Probes::new(1 << 16).map_err(refused)?);
    let probe = Probe { site: Site::Entry(0), rules: Vec::new() };
    probes.attach(&probe, &Process(own).program(), Some(own)).map_err(refused)
}

pub(super) fn capture(
    mut session: Session,
    request: Request,
    limits: Limits,
    progress: &Progress,
    send: &mut dyn FnMut(News),
) -> Result<RunCapture> {
    let (facts, plan) = (&session.facts, &session.plan);
    let (leader, backend) = (facts.pid, Backend::open(facts.pid, facts.started)?);
    let subject = Arc::new(Subject::new(&session, &backend, &request)?);
    let counter_gap = subject.counter_gap(plan);
    let postmaster = Process(leader).parent().filter(|_| subject.io_lanes > 0);
    let has_ring = subject.io_method.as_deref() == Some("io_uring");
    let needs = Needs { plan, leader, has_counters: counter_gap.is_none(), has_ring, postmaster };
    // The lock is taken before the probes are set, so that it is released after they are gone.
    let _lock = ProgramLock::for_probing(backend.image.process, progress)?;
    let mut attached = Probes::new(limits.buffer_bytes).map_err(refused)?;
    attached.tries_links = limits.uses_links;
    for probe in probes(&backend, &needs)? {
        // A worker cannot be probed by its id before it has started, and by then it has begun to scan.
        let only = (!plan.has_workers && !probe.follows()).then_some(leader);
        attached.attach(&probe, &backend.image.process.program(), only).map_err(refused)?;
    }

    let geometry = facts.geometry()?;
    let tables =
        Tables::new(plan, facts.tables.clone(), geometry.page_size(), subject.segment_blocks);
    let counters = Counters::new(subject.model.eic, request.scan.workers + 1, counter_gap);
    let recording = Recording::new(&subject, counters, limits.events);
    let mut follower = Follower::new(leader, tables, request.scan, &subject, recording);
    let io_workers =
        postmaster.into_iter().flat_map(|it| Process::children_titled(it, "io worker"));
    for process in io_workers.chain([Process(leader)]) {
        attached.follow(process.0)?;
        // An I/O worker that was idle may have ended by now.
        follower.add(process.0, process.0 != leader, process.open_files().unwrap_or_default());
    }
    send(News::Subject(Arc::clone(&subject)));

    let mut read = |follower: &mut Follower, is_last| {
        attached.drain(|record| {
            Hit::of(&record, geometry)
                .into_iter()
                .for_each(|hit| follower.take(record.nanos, record.pid, hit))
        });
        if is_last {
            follower.finish();
        }
        let (blocks, events) = follower.run.recording.take_news(is_last);
        if !(blocks.is_empty() && events.is_empty()) {
            send(News::Events(blocks, events));
        }
    };
    let (elapsed, _) = thread::scope(|scope| {
        let query = scope.spawn(|| session.run(&|| progress.check().is_ok()));
        while !query.is_finished() {
            thread::sleep(PAUSE);
            read(&mut follower, false);
        }
        query.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    read(&mut follower, true);

    let (run, lost_events) = (follower.run, attached.lost()?);
    ensure!(
        !run.has_misread,
        "this build's tbm_iterate does not return its result as those of 12 to 17 do, so its run \
         cannot be followed; time it with `bench server`"
    );
    send(News::Dropped(run.recording.dropped + lost_events));
    let Recording { mut statistics, in_flight_sum, .. } = run.recording;
    let counter_gap = run.recording.counters.gap().map(String::from);
    let (blocks, were_resident) = run.recording.finish();
    statistics.lossy_pages = statistics.claims.min(blocks.lossy as u64);
    statistics.exact_pages = statistics.claims - statistics.lossy_pages;
    Ok(RunCapture {
        subject,
        processes: 1 + run.workers,
        io_workers: run.io_workers.len(),
        totals: (lost_events == 0).then_some(run.totals),
        lost_events,
        elapsed,
        statistics,
        in_flight_sum,
        counter_gap,
        blocks: Arc::new(blocks),
        were_resident: were_resident.into(),
    })
}
