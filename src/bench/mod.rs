//! Timing scans side by side. Nothing here uses a recording probe.

pub mod bitmap;
pub mod comparison;
pub mod doctor;
pub mod document;
pub mod interleave;
pub mod latency;
pub mod per_tuple;
mod plain_read;
pub mod seq;
pub mod stats;
mod warnings;
