//! Timing scans side by side. Nothing here uses a recording probe.

mod interleave;
pub mod per_tuple;
mod plain_read;
pub mod report;
pub mod seq;
pub mod stats;
