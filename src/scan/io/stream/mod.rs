//! A worker's read stream.
//!
//! A stream has no second iterator and no shared counter. It takes blocks from the main iterator
//! ahead of need, joins neighbours into one read, and keeps up to eic reads in flight.

mod draft;
mod look_ahead;
mod pins;
mod queue;
mod reads;

pub(super) use draft::Draft;
pub(super) use look_ahead::Stream;
