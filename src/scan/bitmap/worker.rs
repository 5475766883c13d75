//! One worker: its state, and its variant's steps.

use anyhow::Result;

use super::stream::Stream;
use super::two_iterators::TwoIterators;
use super::variant::Mechanism;
use super::worker_state::{Flow, WorkerState};
use super::{Account, Event, Report, SharedScan, Work};
use crate::machine::os::ThreadUsage;
use crate::scan::Probe;

enum Steps {
    TwoIterators(TwoIterators),
    Stream(Box<Stream>),
}

pub(super) struct Worker<'a, P> {
    steps: Steps,
    state: WorkerState<'a, P>,
}

impl<'a, P: Probe<Event>> Worker<'a, P> {
    pub fn new(scan: &'a SharedScan<'a>, probe: P) -> Result<Self> {
        let settings = scan.settings;
        let steps = match settings.variant.mechanism(settings.workers > 0) {
            Mechanism::TwoIterators(order) => {
                Steps::TwoIterators(TwoIterators::new(order, settings))
            }
            Mechanism::Stream(rules) => Steps::Stream(Box::new(Stream::new(rules, scan)?)),
        };
        Ok(Self { steps, state: WorkerState::new(scan, probe) })
    }

    pub fn start(&mut self) {
        self.state.instrument.start();
    }

    #[inline]
    pub fn step(&mut self) -> Result<Flow> {
        match &mut self.steps {
            Steps::TwoIterators(steps) => steps.step(&mut self.state),
            Steps::Stream(steps) => steps.step(&mut self.state),
        }
    }

    /// Whether its next step is a system call.
    pub fn calls_next(&self) -> bool {
        matches!(self.state.instrument.doing, Work::Reading | Work::Advising)
    }

    /// This worker's part of the result.
    pub fn finish(self, usage: Option<ThreadUsage>) -> Report {
        let WorkerState { report, instrument, .. } = self.state;
        let account = Account { statistics: report.statistics, spent: instrument.spent, usage };
        Report { accounts: vec![account], ..report }
    }
}
