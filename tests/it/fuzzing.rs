//! The fuzzers' checks on their seeds, on seeded changes to them, and on inputs made to mislead.

use pgscanviz::internals::capture::run::Tag;
use pgscanviz::internals::machine::IS_PORTABLE;
use serde_json::{Value, json};

use crate::exports::last_frame;
use crate::fuzzed::traces::Contents;
use crate::fuzzed::{TARGETS, processes, records};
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

#[test]
fn a_program_with_impossible_sizes_gives_no_probe() {
    assert!(processes::check(&processes::program(0, 64, 0)));
    for [offset, function_bytes, more] in [[u64::MAX, 64, 0], [0, u64::MAX, 0], [0, 64, !0xFFF]] {
        assert!(!processes::check(&processes::program(offset, function_bytes, more)));
    }
}

#[test]
fn a_cgroup_with_impossible_sizes_has_all_of_its_limit() {
    let cached = format!("active_file {0}\ninactive_file {0}", u64::MAX);
    let input = format!("g9|@@|5|@@|{cached}");
    assert_eq!(processes::check(input.as_bytes()), !IS_PORTABLE);
}

#[test]
fn an_instruction_of_an_unusual_width_is_interpreted_rightly_or_not_at_all() {
    let after_a_nop = |code: &[u8]| processes::check(&[b"c\x90", code].concat());
    assert!(after_a_nop(b"\x67\x8b\x47\x08"), "mov eax, [edi + 8]");
    assert!(!after_a_nop(b"\x66\xc9"), "leave, of 16 bits");
    assert!(after_a_nop(b"\xff\x17") && !after_a_nop(b"\x66\xff\x1f"), "call [rdi], near and far");
    assert!(after_a_nop(b"\xff\x27") && !after_a_nop(b"\x66\xff\x2f"), "jmp [rdi], near and far");
}

#[test]
fn records_that_no_release_would_cause_are_followed() {
    use Tag::*;
    let path = format!("base/5/7.{}", u64::MAX);
    let opens = |run: &[_]| records::check(&records::input(records::STREAM, run, &path));
    let starts = |block, count| {
        let starting = (Starting, 0, [10, 7, block, count]);
        [(NextBuffer, 0, [9, 0, 0, 0]), starting, (Started, 0, [1, count, 0, 0])]
    };
    assert!(opens(&starts(1, 2)));
    assert!(!opens(&starts(records::FIRST_EDGE, 2)), "a read past the last block number");
    let page = (GetPage, 0, [9, 7, 1, 0]);
    assert!(opens(&[page]), "a page that no stream started");
    let read = [(Opening, 0, [0; 4]), (Opened, 0, [3; 4]), (Call, 0, [17, 3, 0, 0]), page];
    assert!(opens(&read), "a read in an impossible segment");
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
