//! The equivalence tests alone, so that running them on the release build compiles little else.

// The helpers are shared with `main.rs`, whose build reports any that no test uses.
#![allow(dead_code)]

mod bitmap_runs;
mod consumer;
mod equivalence;
mod model;
mod support;
