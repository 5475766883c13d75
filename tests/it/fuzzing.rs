//! The fuzzers' checks on their seeds and on seeded changes to them, and what fuzzing has found.

use crate::fuzzed::TARGETS;
use crate::support::seeds;

#[test]
fn every_fuzzer_accepts_its_seeds_and_survives_changes_to_them() {
    for target in &TARGETS {
        let inputs = (target.seeds)();
        assert!(!inputs.is_empty(), "{}", target.name);
        for (number, input) in inputs.iter().enumerate() {
            assert!((target.check)(input), "{} refuses its seed {number}", target.name);
        }
        for seed in seeds(40) {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut input = rng.choice(&inputs).unwrap().clone();
            for _ in 0..rng.usize(1..14) {
                let at = rng.usize(..=input.len()) >> rng.u32(..4);
                input.splice(at..input.len().min(at + usize::from(rng.u8(..4) > 0)), [rng.u8(..)]);
            }
            let survives = std::panic::catch_unwind(|| (target.check)(&input)).is_ok();
            assert!(survives, "{}, seed {seed}", target.name);
        }
    }
}
