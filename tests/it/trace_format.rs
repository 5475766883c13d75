//! Trace format 1 is frozen: the files that earlier releases wrote read, and write again, unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::trace_file;
use pgscanviz::internals::writing::WholeFile;
use serde_json::{Value, json};

use crate::exports::{after_script, words};
use crate::fuzzed::traces::Contents;
use crate::support::{Scratch, in_repository};

/// Release 1.0 wrote these. Together they hold every kind of event.
fn with_every_event() -> impl Iterator<Item = (&'static str, PathBuf)> {
    let names = ["hits", "locks", "passes", "resident", "skips", "stream", "sync", "uring"];
    names
        .into_iter()
        .map(|name| (name, in_repository(&format!("tests/formats/trace-1-events/{name}"))))
}

fn kept(name: &str) -> PathBuf {
    in_repository(&format!("tests/formats/trace-1-{name}"))
}

/// The snapshot has, for each kind of event in each file, its count and its first occurrence.
#[test]
fn all_21_events_keep_their_meaning_and_name_blocks() {
    let (mut lines, mut all_kinds) = (Vec::new(), BTreeSet::new());
    for (name, path) in with_every_event() {
        let mut kinds = BTreeMap::new();
        for record in trace_file::read(&path).unwrap().runs[0].events.records() {
            let event = format!("{:?}", record.event);
            let first = format!("{} ns, worker {}: {event}", record.nanos, record.worker);
            all_kinds
                .insert(String::from_iter(event.chars().take_while(char::is_ascii_alphabetic)));
            kinds
                .entry(event.replace(|c: char| c.is_numeric() || c == '-', ""))
                .or_insert((0, first))
                .0 += 1;
        }
        lines.extend(
            kinds.values().map(|(count, first)| format!("{name} ×{count}, first at {first}")),
        );
        let script = "[[step]]\nkeys = 'end left right'";
        let screen = words(&after_script(script, &[path.to_str().unwrap()]));
        assert!(screen.contains("finds no block left to claim"), "{name}: {screen}");
    }
    assert_eq!(all_kinds.len(), 21, "{all_kinds:?}");
    insta::assert_snapshot!("events", lines.join("\n"));
}

/// Later releases have added fields, so `new` may have more than `old`.
fn assert_holds(new: &Value, old: &Value, path: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            for (name, old) in old {
                let path = format!("{path}/{name}");
                assert_holds(new.get(name).unwrap_or_else(|| panic!("{path} is gone")), old, &path);
            }
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter().zip_eq(old).for_each(|(new, old)| assert_holds(new, old, path));
        }
        // Reading a decimal may move its last digit.
        (Value::Number(new), Value::Number(old)) if old.is_f64() => {
            let [new, old] = [new, old].map(|number| number.as_f64().unwrap());
            assert!((new - old).abs() <= old.abs() * 1e-14, "{path}: {new} is not {old}");
        }
        _ => assert_eq!(new, old, "{path}"),
    }
}

#[test]
fn a_kept_trace_is_written_again_with_every_name_value_and_event() {
    let others = [
        "bench",
        "bitmap",
        "captures",
        "chunks",
        "grid",
        "inexact",
        "io-workers",
        "maps",
        "server",
    ]
    .map(kept);
    for path in with_every_event().map(|(_, path)| path).chain(others) {
        let scratch = Scratch::new();
        let copy = PathBuf::from(scratch.path("copy"));
        let Contents(mut old, old_bulk) = Contents::of(&std::fs::read(&path).unwrap());
        let has_values = !old["table"]["values"].is_null();
        let redaction = if has_values { Redaction::Off } else { Redaction::On };
        trace_file::read(&path)
            .unwrap()
            .write(WholeFile::create(&copy, false).unwrap(), redaction)
            .unwrap();
        let Contents(new, new_bulk) = Contents::of(&std::fs::read(copy).unwrap());
        assert!(new_bulk == old_bulk, "{path:?}");
        // Release 1.0's untyped warnings are written again as typed ones.
        old["table"]["warnings"] = json!([]);
        // Its timed loads are written again as maps and waits, which `cache.rs` tests.
        let sites = old.pointer("/runs/trial/sites").and_then(Value::as_array).map_or(0, Vec::len);
        let histograms = (0..sites).map(|site| format!("/runs/trial/sites/{site}/loads"));
        for place in histograms.chain(["/runs/loads", "/runs/trial/scale"].map(String::from)) {
            let (parent, name) = place.rsplit_once('/').unwrap();
            old.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(name));
        }
        assert_holds(&new, &old, path.to_str().unwrap());
    }
}

#[test]
fn a_run_of_a_strategy_that_this_build_lacks_keeps_its_name() {
    let scratch = Scratch::new();
    for (name, place, keys) in
        [("bench", "/runs/trial/plans/1", "4"), ("chunks", "/runs/chunks/plan", "3")]
    {
        let mut contents = Contents::of(&std::fs::read(kept(name)).unwrap());
        contents.0.pointer_mut(place).unwrap()["strategy"] = json!("far-tuple");
        let trace = scratch.write(name, contents.file());
        let screen = after_script(&format!("[[step]]\nkeys = '{keys}'"), &[&trace]);
        assert!(screen.contains("far-tuple"), "{screen}");
        assert!(!after_script("[[step]]\nkeys = '1'", &[&trace]).contains("far-tuple"));
    }
}

#[test]
fn a_run_that_a_reconstruction_made_keeps_its_star() {
    let variant = |name: &str| {
        let trace =
            trace_file::read(&in_repository(&format!("tests/formats/trace-1-events/{name}")))
                .unwrap();
        trace.runs[0].spec.try_as_bitmap_ref().unwrap().settings.variant.label()
    };
    assert_eq!([variant("sync"), variant("uring")], ["early-adjust*", "stream-uring"]);
}
