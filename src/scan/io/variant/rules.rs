//! The decisions in which read streams differ. Each defaults to PostgreSQL 18's.

use crate::scan::worker_event::Cause;

/// What a stream's rules go by. All of it counts blocks, except the reads in flight.
#[derive(Clone, Copy, Debug)]
pub struct StreamState {
    /// How far to look ahead: 1 at first, and never above `capacity`. Rules change only this.
    pub distance: usize,
    /// The blocks that have been started, and wait for the consumer.
    pub pinned: usize,
    /// The neighbours that are being gathered into the next read.
    pub pending: usize,
    pub in_flight: usize,
    pub capacity: usize,
    pub combine_limit: usize,
}

impl StreamState {
    pub fn double(&mut self) {
        self.distance = (self.distance * 2).min(self.capacity);
    }

    pub fn decay(&mut self) {
        self.distance -= usize::from(self.distance > 1);
    }
}

#[derive(Clone, Copy)]
pub struct NewRead {
    /// Whether it starts elsewhere than where the last read ended.
    pub is_jump: bool,
    /// Whether the consumer has yet to read the first block after the last jump.
    pub follows_unread_jump: bool,
    /// Whether the consumer has no block, and waits for this one.
    pub is_awaited: bool,
}

#[derive(Clone, Copy)]
pub struct FinishedRead {
    pub was_advised: bool,
    /// Whether the consumer had to wait for it. A synchronous read always counts as a wait.
    pub was_waited_for: bool,
}

pub trait Rules: Send {
    /// The most blocks to hold, if the process may pin that many.
    fn capacity(&self, eic: usize, combine_limit: usize) -> usize {
        (eic + 1) * combine_limit
    }

    /// Whether to take another block from the iterator.
    fn looks_ahead(&self, stream: &StreamState) -> bool {
        stream.pinned + stream.pending < stream.distance
    }

    /// Whether to start the pending blocks, and not to wait for more neighbours.
    fn starts_now(&self, stream: &StreamState) -> bool {
        stream.pending == stream.combine_limit || stream.pinned == 0 && !self.looks_ahead(stream)
    }

    /// Whether to advise a read. It is asked only where advice is possible: in a bitmap scan under
    /// `io_method=sync`, at eic 1 or more.
    fn advises(&self, stream: &StreamState, read: NewRead) -> bool {
        if read.is_jump { stream.pinned > 0 } else { read.follows_unread_jump }
    }

    /// Called when a block that is started turns out to be in `shared_buffers`.
    fn after_hit(&mut self, stream: &mut StreamState) -> Cause {
        stream.decay();
        Cause::Hit
    }

    /// Called when the consumer comes to a read, once that is over.
    fn after_read(&mut self, stream: &mut StreamState, _: FinishedRead) -> Cause {
        stream.double();
        Cause::Miss
    }

    /// Whether the stream is as it began, so that a sequential scan may take the fast path.
    fn is_at_rest(&self, stream: &StreamState) -> bool {
        stream.distance == 1
    }
}
