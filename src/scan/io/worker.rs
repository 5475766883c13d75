//! One worker: its state, and its variant's steps or an I/O worker's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use anyhow::{Result, bail};

use super::io_worker::IoWorker;
use super::stream::{Draft, Stream};
use super::two_iterators::TwoIterators;
use super::variant::Mechanism;
use super::worker_state::{Flow, WorkerState};
use super::{Account, Event, Report, SharedScan, Work};
use crate::machine::os::ThreadUsage;
use crate::scan::Probe;

enum Steps {
    TwoIterators(TwoIterators),
    Draft(Box<Draft>),
    Stream(Box<Stream>),
    IoWorker(IoWorker),
}

pub(super) struct Worker<'a, P> {
    steps: Steps,
    state: WorkerState<'a, P>,
}

impl<'a, P: Probe<Event>> Worker<'a, P> {
    /// The leader is number 0, and the I/O workers follow the scan's own.
    pub fn new(scan: &'a SharedScan<'a>, number: usize, probe: P) -> Result<Self> {
        let settings = scan.settings;
        let steps = match settings.variant.mechanism {
            _ if number >= settings.participants() => Steps::IoWorker(IoWorker::default()),
            Mechanism::TwoIterators { serial, parallel } => {
                let order = if settings.workers > 0 { parallel } else { serial };
                Steps::TwoIterators(TwoIterators::new(order, settings))
            }
            Mechanism::Draft { advises_next_read } => {
                Steps::Draft(Box::new(Draft::new(advises_next_read, scan)?))
            }
            Mechanism::Stream(rules) => Steps::Stream(Box::new(Stream::new(rules(), scan)?)),
        };
        Ok(Self { steps, state: WorkerState::new(scan, number, probe) })
    }

    pub fn start(&mut self, time: Duration) {
        self.state.instrument.start(time);
    }

    #[inline]
    pub fn step(&mut self) -> Result<Flow> {
        match &mut self.steps {
            Steps::TwoIterators(steps) => steps.step(&mut self.state),
            Steps::Draft(steps) => steps.step(&mut self.state),
            Steps::Stream(steps) => steps.step(&mut self.state),
            Steps::IoWorker(steps) => {
                let step = AssertUnwindSafe(|| steps.step(&mut self.state));
                catch_unwind(step).unwrap_or_else(|_| bail!(
                    "an I/O worker died, which is a bug; please report it, and use --io-method sync"
                ))
            }
        }
    }

    /// Whether its next step is a system call.
    pub fn calls_next(&self) -> bool {
        matches!(self.state.instrument.doing, Work::Reading | Work::Advising)
    }

    /// This worker's part of the result.
    pub fn finish(self, usage: Option<ThreadUsage>) -> Report {
        let (report, spent) = self.state.finish();
        let accounts = vec![Account { statistics: report.statistics, spent, usage }];
        match self.steps {
            Steps::IoWorker(_) => Report { io_accounts: accounts, ..report },
            _ => Report { accounts, ..report },
        }
    }
}
