//! Reasons to doubt any benchmark's figures, each with its remedy.

use super::stats::ENOUGH_ROUNDS;
use crate::text::counted;

pub const RUNS_DIFFER: &str =
    "runs gave different results; if a server is writing to the file, copy it first";

pub fn debug_build() -> Option<String> {
    cfg!(debug_assertions)
        .then(|| "this is a debug build, whose times mean little; use cargo run --release".into())
}

pub fn few_rounds(rounds: usize) -> Option<String> {
    (1..ENOUGH_ROUNDS).contains(&rounds).then(|| {
        format!(
            "{} cannot give a true 95% interval; use --rounds {ENOUGH_ROUNDS} or more",
            counted(rounds as u64, "round")
        )
    })
}
