//! `gen`, and the descriptions that it leaves.

use std::fs;

use pgscanviz::internals::heap::{Infomask, Page};
use pgscanviz::internals::mvcc::Hinted;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::source::generate::write;
use pgscanviz::internals::source::table::{Kind, Table};
use serde_json::json;

use crate::support::{PAGE, Scratch, in_repository, run, run_json, run_words, sample_bytes};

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
    assert_eq!(result["values"], json!(["32004000", "0", null]));
}

#[test]
fn churn_has_the_shares_that_were_asked_for_and_the_rows_of_large() {
    let scratch = Scratch::new();
    let file = scratch.path("churn");
    let generate = |rows: u64, [dead, all_visible, disorder]: [u64; 3], seed: u64| {
        let words = format!(
            "gen churn --force --rows {rows} --dead {dead}% --all-visible {all_visible}% --disorder {disorder}% --seed {seed} --out"
        );
        run(&Vec::from_iter(words.split(' ').chain([&*file]))).assert_says(0, "wrote");
        let result = run_json(&["scan", &file, "--select", "sum(a), count(c)"]).clean().json();
        let sum = (rows > 0).then(|| (rows * (rows + 1) / 2).to_string());
        assert_eq!(
            [&result["rows"], &result["values"]],
            [&json!(rows), &json!([sum, "0"])],
            "{words}"
        );
        fs::read(&file).unwrap()
    };
    for shares in [[0, 0, 0], [20, 25, 50], [90, 0, 100], [50, 100, 10], [99, 3, 0]] {
        let bytes = generate(20_000, shares, 1);
        let pages: Vec<Page> = bytes.chunks(PAGE).map(|bytes| Page::new(bytes).unwrap()).collect();
        let percent = |flags: Vec<bool>| {
            flags.iter().filter(|flag| **flag).count() as u64 * 100 / flags.len().max(1) as u64
        };
        let dead = |all_visible| {
            let pages = pages.iter().filter(|page| page.is_all_visible() == all_visible);
            let tuples = pages.flat_map(|page| page.valid_tuples());
            percent(
                tuples
                    .map(|(_, tuple)| tuple.infomask().contains(Infomask::XMAX_COMMITTED))
                    .collect(),
            )
        };
        let pointers = pages.iter().flat_map(|page| page.pointers());
        let moved =
            pointers.map(|(item, pointer)| pointer.offset() != PAGE - 40 * usize::from(item.0));
        let all_visible = percent(pages.iter().map(|page| page.is_all_visible()).collect());
        let found = [
            if all_visible == 100 { shares[0] } else { dead(false) },
            all_visible,
            percent(moved.collect()),
        ];
        assert!(
            found.iter().zip(shares).all(|(found, asked)| found.abs_diff(asked) <= 2),
            "{found:?}"
        );
        assert_eq!(dead(true), 0);
    }
    for rows in [0, 1, 148, 149, 185, 186] {
        generate(rows, [20, 25, 50], 0);
    }
    let [first, again, other] = [7, 7, 8].map(|seed| generate(999, [20, 25, 50], seed));
    assert!(first == again && first != other);
    run(&["gen", "large", "--rows", "5", "--dead", "5%", "--out", &file])
        .assert_says(2, "gen churn");
    run(&["gen", "churn", "--rows", "5", "--dead", "100%", "--out", &file])
        .assert_says(2, "0% to 99%");
}

#[test]
fn the_data_sets_are_laid_out_as_a_server_lays_them_out_and_follow_their_seed() {
    let scratch = Scratch::new();
    let file = scratch.path("t");
    let generate = |words: &str| {
        run_words(&format!("gen {words} --force --out"), &[&file]).assert_says(0, "wrote");
        fs::read(&file).unwrap()
    };
    // The sample is the server's own table of these columns. Its updates spared this page's start.
    let (ours, theirs) = (generate("cyclic --rows 4800"), sample_bytes("bitmap"));
    let first_tuples = |bytes| {
        let page = Page::new(bytes).unwrap();
        let tuples = page
            .valid_tuples()
            .take(8)
            .map(|(item, tuple)| (item, tuple.bytes().len(), tuple.bytes()[18..24].to_vec()));
        tuples.collect::<Vec<_>>()
    };
    assert!(
        ours.len() == theirs.len() && first_tuples(&ours[..PAGE]) == first_tuples(&theirs[..PAGE])
    );
    let kinds = ["uniform", "uniform", "uniform --seed 1", "linear", "linear --fuzz"];
    let [first, again, other, plain, fuzzed] =
        kinds.map(|kind| generate(&format!("{kind} --rows 20000")));
    assert!(first == again && first != other && plain != fuzzed);
    assert_eq!(scratch.names(), ["t", "t.pgscanviz.json", "t_vm"]);
    for rows in [0, 1, 24, 25] {
        generate(&format!("cyclic --fuzz --rows {rows}"));
        assert_eq!(run_json(&["scan", &file]).clean().json()["rows"], rows);
    }
    run(&["gen", "large", "--rows", "5", "--fuzz", "--out", &file]).assert_says(2, "gen cyclic");
}

#[test]
fn the_unhinted_table_gains_exactly_the_hints_of_the_hinted_one() {
    let unhinted = Table { kind: Kind::LargeUnhinted, rows: 100 };
    let [mut bytes, mut expected] = [[0; PAGE]; 2];
    unhinted.write_page(0, &mut bytes);
    Table::large(100).write_page(0, &mut expected);
    let mut hinted = Hinted::default();
    hinted.add_page(&mut bytes, &mut ScanContext::new(unhinted.blank().unwrap()).checker());
    assert_eq!(hinted, Hinted { tuples: 100, assumed: 0 });
    assert!(bytes[Page::HEADER_SIZE..] == expected[Page::HEADER_SIZE..]);
}

#[test]
fn a_refused_or_interrupted_run_leaves_nothing() {
    let scratch = Scratch::new();
    let petabytes =
        write(&Table::large(1 << 50), scratch.path("t").as_ref(), false, &Progress::default());
    assert!(petabytes.unwrap_err().to_string().contains("free"));
    run(&["gen", "large", "--rows", "5", "--out", &scratch.path("t.1")])
        .assert_says(1, "later segment");
    let cancelled = Progress::default();
    cancelled.cancel();
    assert!(write(&Table::large(1000), scratch.path("t").as_ref(), false, &cancelled).is_err());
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
