//! Runs that a real server produces.

use std::sync::Arc;

use anyhow::Result;

use super::{EventLog, MAX_EVENTS, Record, Run, Summary, Update};
use crate::capture::run::{Limits, News};
use crate::capture::{Server, ServerName};
use crate::heap::BlockNumber;
use crate::progress::Progress;

/// A server that the screens can ask for captures: a live one, or one whose captures were saved.
#[derive(Clone)]
pub struct ServerRef {
    /// Its position among those of its session or its trace.
    pub number: usize,
    pub name: ServerName,
    pub captures: Captures,
}

/// Where a server's captures come from.
#[derive(Clone)]
pub enum Captures {
    Live(Arc<Server>),
    Saved(Vec<Arc<Run>>),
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

/// Steps the server through `block`, or traces its whole run.
pub(super) fn capture(
    server: &Server,
    block: Option<BlockNumber>,
    progress: &Progress,
    send: &mut dyn FnMut(Update),
) -> Result<Summary> {
    if let Some(block) = block {
        return server.page(block, progress).map(Summary::PageCapture);
    }
    let capture = server.run(Limits::keeping(MAX_EVENTS), progress, &mut |news| match news {
        News::Subject(subject) => send(Update::Subject(subject)),
        News::Events(blocks, events) => {
            let record = |(nanos, worker, event)| Record { nanos, worker, event };
            send(Update::Blocks(blocks));
            send(Update::Events(EventLog::of(&Vec::from_iter(events.into_iter().map(record)))));
        }
        News::Dropped(dropped) => send(Update::Events(EventLog::of_dropped(dropped))),
    })?;
    send(Update::Warnings(capture.warnings()));
    Ok(Summary::RunCapture(Arc::new(capture)))
}
