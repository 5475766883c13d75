//! PostgreSQL 17's read stream, which looks far ahead only where advice makes use of that.

use super::{FinishedRead, NewRead, Rules, StreamState, Variant};
use crate::scan::worker_event::Cause;

pub const VARIANT: Variant = Variant::stream::<Pg17>(
    "stream",
    "PostgreSQL 17's read stream, which that release uses only for sequential scans",
    17,
);

#[derive(Default)]
struct Pg17;

impl Rules for Pg17 {
    fn capacity(&self, eic: usize, combine_limit: usize) -> usize {
        (4 * eic).max(combine_limit)
    }

    fn advises(&self, _: &StreamState, read: NewRead) -> bool {
        read.is_jump && !read.is_awaited
    }

    fn after_read(&mut self, stream: &mut StreamState, read: FinishedRead) -> Cause {
        if read.was_advised {
            stream.double();
        } else if stream.distance > stream.combine_limit {
            stream.decay();
            return Cause::Unadvised;
        } else {
            stream.double();
            stream.distance = stream.distance.min(stream.combine_limit);
        }
        Cause::Miss
    }
}
