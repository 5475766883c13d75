//! Warnings about any benchmark's figures, each with its remedy.

use super::stats::ENOUGH_ROUNDS;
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
            format!("{} cannot give a true 95% interval", counted(rounds as u64, "round")),
            format!("use --rounds {ENOUGH_ROUNDS} or more"),
        )
    })
}
