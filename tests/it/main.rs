//! The integration tests, as one program so that they are linked once.

mod answers;
mod bench;
mod bitmap_bench;
mod bitmap_command;
mod bitmap_faults;
mod bitmap_runs;
mod bitmap_screens;
mod bitmap_steps;
mod driver;
mod equivalence;
mod generated;
mod machine;
mod model;
mod parallel;
mod query_text;
mod reading;
mod real_server;
mod screens;
mod strategies;
mod support;
mod terminal;
mod visibility;
