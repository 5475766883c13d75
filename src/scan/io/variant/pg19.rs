//! PostgreSQL 19's read stream.
//!
//! The distance doubles only after a wait, and a second distance lets reads grow all the same.
//! Hits lower them only with no read in flight, and after a *hold-off*: as many hits since the last
//! read as the stream can hold blocks.

use super::{FinishedRead, Rules, StreamState, Variant};
use crate::scan::worker_event::Cause;

pub const VARIANT: Variant = Variant::stream::<Pg19>(
    "stream19",
    "PostgreSQL 19's read stream. Only a wait doubles its look-ahead, and only many hits lower it",
    19,
);

struct Pg19 {
    /// How many neighbours to gather into one read.
    combine_distance: usize,
    /// The hits that may still come before the distances fall.
    hold_off: usize,
}

impl Default for Pg19 {
    fn default() -> Self {
        Self { combine_distance: 1, hold_off: 0 }
    }
}

impl Rules for Pg19 {
    fn looks_ahead(&self, stream: &StreamState) -> bool {
        stream.pinned + stream.pending < stream.distance
            || stream.pinned == 0 && (1..self.combine_distance).contains(&stream.pending)
    }

    fn starts_now(&self, stream: &StreamState) -> bool {
        stream.pending >= self.combine_distance || stream.pinned == 0 && !self.looks_ahead(stream)
    }

    fn after_hit(&mut self, stream: &mut StreamState) -> Cause {
        if stream.in_flight > 0 {
            Cause::HitDuringRead
        } else if self.hold_off > 0 {
            self.hold_off -= 1;
            Cause::HitAfterRead
        } else {
            stream.decay();
            self.combine_distance -= usize::from(self.combine_distance > 1);
            Cause::Hit
        }
    }

    fn after_read(&mut self, stream: &mut StreamState, read: FinishedRead) -> Cause {
        self.hold_off = stream.capacity;
        self.combine_distance =
            (self.combine_distance * 2).min(stream.combine_limit).min(stream.capacity);
        if !read.was_waited_for {
            return Cause::NoWait;
        }
        stream.double();
        Cause::Wait
    }

    fn is_at_rest(&self, stream: &StreamState) -> bool {
        stream.distance == 1 && self.combine_distance == 1
    }
}
