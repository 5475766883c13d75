//! Runs that a real server produces.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{
    EventLog, Execution, MAX_EVENTS, NotAvailable, Producer, Record, RunSpec, Summary, Update,
};
use crate::capture::run::{Limits, News};
use crate::capture::{Server, ServerName};
use crate::heap::BlockNumber;

/// A server that the screens can ask for captures: a live one, or one whose captures were saved.
#[derive(Clone)]
pub struct ServerRef {
    /// Its position among those of its session or its trace.
    pub number: usize,
    pub name: ServerName,
    /// What makes its captures, unless that is the producer of all other runs, as in a replay.
    pub producer: Option<Arc<dyn Producer>>,
}

#[derive(Clone)]
pub struct CaptureSpec {
    pub server: ServerRef,
    /// The block to step through, or `None` for the whole run.
    pub block: Option<BlockNumber>,
}

impl ServerRef {
    /// Numbers the servers that have the same version, so that their names differ.
    pub fn tell_apart(servers: &mut [Self]) {
        let versions = Vec::from_iter(servers.iter().map(|it| it.name.release().to_owned()));
        for (rank, server) in servers.iter_mut().enumerate() {
            let is_shared = versions.iter().filter(|it| **it == versions[rank]).count() > 1;
            server.name.rank = is_shared.then_some(rank);
        }
    }
}

impl Producer for Server {
    fn produce(&self, execution: &mut Execution) -> Result<Summary> {
        let progress = execution.progress;
        let RunSpec::Capture(CaptureSpec { block, .. }) = *execution.spec else {
            bail!(NotAvailable("a server makes only captures"));
        };
        if let Some(block) = block {
            return self.page(block, progress).map(Summary::PageCapture);
        }
        let capture = self.run(Limits::keeping(MAX_EVENTS), progress, &mut |news| match news {
            News::Subject(subject) => execution.send(Update::Subject(subject)),
            News::Events(blocks, events) => {
                let record = |(nanos, worker, event)| Record { nanos, worker, event };
                execution.send(Update::Blocks(blocks));
                execution.send(Update::Events(EventLog::of(&Vec::from_iter(
                    events.into_iter().map(record),
                ))));
            }
            News::Dropped(dropped) => execution.send(Update::Events(EventLog::of_dropped(dropped))),
        })?;
        execution.send(Update::Warnings(capture.warnings()));
        Ok(Summary::RunCapture(Arc::new(capture)))
    }
}
