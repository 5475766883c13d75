//! The fuzzers' checks on their seeds and on seeded changes to them, and traces made to mislead.

use serde_json::{Value, json};

use crate::exports::last_frame;
use crate::fuzzed::TARGETS;
use crate::fuzzed::traces::Contents;
use crate::support::{Scratch, in_repository, run, seeds};

#[test]
fn every_fuzzer_accepts_its_seeds_and_survives_changes_to_them() {
    for target in &TARGETS {
        let inputs = (target.seeds)();
        let accepted = inputs.iter().filter(|input| (target.check)(input)).count();
        assert!(accepted * 4 > inputs.len() * 3, "{} accepts only {accepted} seeds", target.name);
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

/// The path of a kept trace, with the value at `place` replaced.
fn edited(scratch: &Scratch, kind: &str, place: &str, value: Value) -> String {
    let kept = std::fs::read(in_repository(&format!("tests/formats/trace-1-{kind}"))).unwrap();
    let mut contents = Contents::of(&kept);
    *contents.0.pointer_mut(place).unwrap() = value;
    scratch.write("trace", contents.file())
}

#[test]
fn a_trace_with_impossible_contents_is_refused_by_name() {
    let scratch = Scratch::new();
    for (kind, place, value, words) in [
        ("bitmap", "/table/values/columns/0/missing", json!([1, 2]), "a column's default"),
        ("bitmap", "/runs/workers/sides/0/statistics/exact_pages", json!(u64::MAX), "exact_pages"),
        ("bench", "/runs/trial/sites/0/loads/0/counts/0", json!(u64::MAX), "counts"),
        (
            "bitmap",
            "/runs/workers/sides/0/settings/variant",
            json!("Mine"),
            "variant Mine, which this build lacks",
        ),
        ("chunks", "/runs/chunks/shares/0", json!(u64::MAX), "shares"),
    ] {
        run(&["replay", &edited(&scratch, kind, place, value), "--about"]).assert_says(1, words);
    }
}

#[test]
fn a_trace_with_odd_contents_is_shown() {
    let scratch = Scratch::new();
    for (kind, place, value, words) in [
        ("bitmap", "/runs/workers/sides/0/not_warm", json!("écrit"), "Écrit."),
        ("bitmap", "/runs/workers/sides/0/not_warm", json!(""), "leader + 4"),
        ("bitmap", "/runs/workers/sides/0/settings/schedule_seed", json!(u64::MAX), "leader + 4"),
    ] {
        let frame = last_frame(&[&edited(&scratch, kind, place, value), "--duration", "1s"]);
        assert!(frame.contains(words), "{place}:\n{frame}");
    }
}
