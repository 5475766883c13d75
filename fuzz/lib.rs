//! Turns the checks that the tests share into targets of `cargo fuzz`.

#[path = "../tests/it/fuzzed/mod.rs"]
pub mod fuzzed;

use std::fs;
use std::path::Path;

/// Puts a target's seeds where `cargo fuzz run` looks for its corpus.
pub fn sow(name: &str) {
    let target = fuzzed::TARGETS.iter().find(|target| target.name == name).unwrap();
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(name);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in (target.seeds)().into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

#[macro_export]
macro_rules! target {
    ($name:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::sow(stringify!($name)),
            |input: &[u8]| { $crate::fuzzed::$name::check(input); }
        );
    };
}
