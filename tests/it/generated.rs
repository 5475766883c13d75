//! `gen`, and the descriptions that it leaves.

use std::fs;

use pgscanviz::progress::Progress;
use pgscanviz::source::generate::write_large;

use crate::support::{Scratch, in_repository, run, run_json, sample_bytes};

#[test]
fn large_is_laid_out_as_the_server_lays_it_out() {
    let scratch = Scratch::new();
    let file = scratch.path("large");
    run(&["gen", "large", "--rows", "8,000", "--out", &file])
        .assert_says(0, "8,000 rows in 44 pages");
    let without_xmin = |listing: String| -> Vec<Vec<String>> {
        let fields = |line: &str| {
            line.split(',')
                .enumerate()
                .filter(|&(n, _)| n != 5)
                .map(|(_, field)| field.into())
                .collect()
        };
        listing.lines().map(fields).collect()
    };
    let servers = fs::read_to_string(in_repository("sample-data/answers/large.items.csv")).unwrap();
    assert!(
        without_xmin(run(&["inspect", &file, "--format", "csv"]).clean().stdout)
            == without_xmin(servers)
    );
    let result = run_json(&["scan", &file, "--select", "sum(a), sum(b), sum(c)"]).clean().json();
    assert_eq!(result["values"], serde_json::json!(["32004000", "0", null]));
}

#[test]
fn existing_files_are_replaced_only_with_force_and_stale_segments_go_too() {
    let scratch = Scratch::new();
    let file = scratch.write("t", "precious");
    scratch.write("t.1", "stale");
    run(&["gen", "large", "--rows", "5", "--out", &file]).assert_says(1, "--force");
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
    assert_eq!(run(&["gen", "large", "--rows", "0", "--out", &file, "--force"]).status, 0);
    assert_eq!(scratch.names(), ["t", "t.pgscanviz.json"]);
    assert_eq!(run_json(&["scan", &file]).clean().json()["rows"], 0);
}

#[test]
fn a_refused_or_interrupted_run_leaves_nothing() {
    let scratch = Scratch::new();
    let petabytes = write_large(scratch.path("t").as_ref(), 1 << 50, false, &Progress::default());
    assert!(petabytes.unwrap_err().to_string().contains("free"));
    run(&["gen", "large", "--rows", "5", "--out", &scratch.path("t.1")])
        .assert_says(1, "later segment");
    let cancelled = Progress::default();
    cancelled.cancel();
    assert!(write_large(scratch.path("t").as_ref(), 1000, false, &cancelled).is_err());
    assert_eq!(scratch.names(), [""; 0]);
}

#[test]
fn every_released_description_format_opens_and_a_newer_one_is_refused() {
    let scratch = Scratch::new();
    let file = scratch.write("t", sample_bytes("large"));
    let first = fs::read_to_string(in_repository("tests/formats/description-1.json")).unwrap();
    for text in [first.clone(), format!("\u{feff}{}", first.replace('\n', "\r\n"))] {
        scratch.write("t.pgscanviz.json", text);
        assert_eq!(
            run_json(&["scan", &file, "--select", "sum(a)"]).clean().json()["values"][0],
            "32004000"
        );
    }
    scratch.write("t.pgscanviz.json", r#"{"format": 2}"#);
    run(&["scan", &file]).assert_says(1, "upgrade pgscanviz");
}
