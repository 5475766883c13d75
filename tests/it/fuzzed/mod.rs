//! What the fuzzers check, for each parser. The targets in `fuzz/` include this folder, so it uses
//! nothing else of the tests.
//!
//! A check panics on a wrong result. Its `seeds` are sound inputs to start from.

pub mod catalogs;
pub mod lessons;
pub mod options;
pub mod pages;
pub mod pasted;
pub mod pglz;
pub mod processes;
pub mod queries;
pub mod records;
pub mod screens;
pub mod servers;
pub mod status;
pub mod traces;

pub struct Target {
    pub name: &'static str,
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Returns whether the input was accepted.
    pub check: fn(&[u8]) -> bool,
}

macro_rules! targets {
    ($($name:ident),*) => {
        [$(Target { name: stringify!($name), seeds: $name::seeds, check: $name::check }),*]
    };
}

pub static TARGETS: [Target; 10] =
    targets![pages, status, catalogs, pglz, queries, pasted, traces, lessons, processes, servers];

/// Stands between an input's parts. Unlike a length, it survives insertions and deletions.
const SEPARATOR: &[u8] = b"|@@|";

fn parts(mut input: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = input.windows(SEPARATOR.len()).position(|bytes| bytes == SEPARATOR) {
        parts.push(&input[..end]);
        input = &input[end + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// Parts that the input lacks are empty.
fn first_parts<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let parts = parts(input);
    std::array::from_fn(|number| parts.get(number).copied().unwrap_or_default())
}
