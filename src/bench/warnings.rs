//! Warnings about any benchmark's figures, each with its remedy.

use super::stats::{DEFAULT_ROUNDS, ENOUGH_ROUNDS};
use crate::text::counted;
use crate::warning::Warning;

pub const RUNS_DIFFER: &str =
    "runs gave different results; if a server is writing to the file, copy it first";

pub fn debug_build() -> Option<Warning> {
    cfg!(debug_assertions).then(|| {
        Warning::timing("this is a debug build, whose times mean little", "use cargo run --release")
    })
}

pub fn few_rounds(rounds: usize) -> Option<Warning> {
    (1..ENOUGH_ROUNDS).contains(&rounds).then(|| {
        Warning::timing(
            format!("{} can show only a large difference", counted(rounds as u64, "round")),
            format!("use --rounds {DEFAULT_ROUNDS} or more"),
        )
    })
}
