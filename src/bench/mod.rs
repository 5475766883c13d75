//! Timing scans side by side, and mapping the CPU's cache. No timed scan has a recording probe.

pub mod bitmap;
pub mod cache;
pub mod comparison;
pub mod doctor;
pub mod document;
pub mod interleave;
pub mod interval;
pub mod per_tuple;
mod plain_read;
pub mod seq;
pub mod server;
pub mod stats;
pub mod warnings;
