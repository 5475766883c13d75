//! The program's results against those that a real server recorded for the same files.

use std::fs;
use std::path::Path;

use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::scan::seq::STRATEGIES;
use serde_json::Value;

use crate::bitmap_runs::variants;
use crate::support::{in_repository, needed_variable, run, run_json};
use pgscanviz::internals::scan::io::Variant;

const TABLES: [&str; 4] = ["large", "vacuumed", "churn", "bitmap"];

pub fn recorded(folder: &Path) -> Vec<Value> {
    let text = fs::read_to_string(folder.join("answers/queries.json")).unwrap();
    let answers =
        serde_json::from_str::<Value>(&text).unwrap()["answers"].as_array().unwrap().clone();
    assert!(answers.len() > 20);
    answers
}

/// Checks every way of scanning against every answer that `make.sh` left in `folder`.
pub fn check_queries(folder: &Path) {
    let mut scans: Vec<Vec<&str>> =
        STRATEGIES.iter().map(|strategy| vec!["scan", "--strategy", strategy.name]).collect();
    scans.extend(
        Kernel::available()
            .iter()
            .map(|kernel| vec!["scan", "--kernel", kernel.name(), "--placement", "shuffled"]),
    );
    let parallel = |variant: Variant| {
        vec!["bitmap", "--workers", "4", "--eic", "8", "--variant", variant.name()]
    };
    let bitmaps = Vec::from_iter(variants().into_iter().map(parallel).chain([vec!["bitmap"]]));
    for answer in recorded(folder) {
        let text = |field: &str| answer[field].as_str();
        let file = folder.join(format!("{}.heap", text("table").unwrap()));
        let mut question = vec![file.to_str().unwrap(), "--select", text("select").unwrap()];
        question.extend(["--snapshot", text("snapshot").unwrap()]);
        question.extend(text("where").into_iter().flat_map(|filter| ["--where", filter]));
        for command in scans.iter().chain(bitmaps.iter().filter(|_| text("where").is_some())) {
            let args = [&command[..], &question].concat();
            let result = run_json(&args).clean().json();
            assert_eq!(
                (&result["rows"], &result["values"]),
                (&answer["rows"], &answer["values"]),
                "{args:?}"
            );
            let tids = run(&[&args[..], &["--tids"]].concat()).clean().stdout;
            assert!(tids.lines().eq(text("tids").unwrap().split_whitespace()), "{args:?}");
        }
    }
}

pub fn check_listings(folder: &Path) {
    for table in TABLES {
        check_listing(
            &folder.join(format!("{table}.heap")),
            &folder.join(format!("answers/{table}.items.csv")),
        );
    }
}

fn check_listing(heap: &Path, expected: &Path) {
    let listing = run(&["inspect", heap.to_str().unwrap(), "--format", "csv"]).clean().stdout;
    assert!(listing == fs::read_to_string(expected).unwrap(), "{} differs", heap.display());
}

#[test]
fn rows_tids_and_sums_equal_the_servers_under_every_snapshot() {
    check_queries(&in_repository("sample-data"));
}

#[test]
fn inspect_equals_pageinspect() {
    check_listings(&in_repository("sample-data"));
}

#[test]
fn embedded_samples_with_no_snapshot_give_the_servers_latest_answers() {
    let answers = recorded(&in_repository("sample-data"));
    for answer in answers.iter().filter(|answer| answer["moment"] == "latest") {
        let text = |field: &str| answer[field].as_str();
        let mut args =
            vec!["scan", "--sample", text("table").unwrap(), "--select", text("select").unwrap()];
        args.extend(text("where").into_iter().flat_map(|filter| ["--where", filter]));
        assert_eq!(run_json(&args).clean().json()["values"], answer["values"], "{args:?}");
    }
}

#[test]
fn exact_pages_equal_explain_and_include_pages_with_no_visible_row() {
    let answers = recorded(&in_repository("sample-data"));
    let latest =
        answers.iter().filter(|answer| answer["table"] == "bitmap" && answer["moment"] == "latest");
    assert_eq!(latest.clone().count(), 2);
    for answer in latest {
        let result = run_json(&[
            "bitmap",
            "--sample",
            "bitmap",
            "--where",
            answer["where"].as_str().unwrap(),
        ])
        .json();
        assert_eq!(result["exact_pages"], answer["exact_pages"]);
        assert!(result["exact_pages"].as_u64() > result["rows"].as_u64());
    }
}

/// The folder holds `NAME.heap` files, each with pageinspect's listing as `NAME.items.csv`.
#[test]
fn inspect_equals_pageinspect_on_files_from_elsewhere() {
    let Some(folder) = needed_variable("OTHER_HEAPS", "the test on heap files from elsewhere")
    else {
        return;
    };
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let heaps: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|ending| ending == "heap")).collect();
    assert!(!heaps.is_empty());
    for heap in heaps {
        check_listing(&heap, &heap.with_extension("items.csv"));
    }
}
