//! The integration tests, as one program so that they are linked once.

mod answers;
mod bench;
mod bitmap_steps;
mod equivalence;
mod generated;
mod model;
mod query_text;
mod reading;
mod real_server;
mod screens;
mod support;
mod terminal;
mod visibility;
