//! Tests that start a PostgreSQL of their own, from the programs in `PG_BIN`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicU64;

use pgscanviz::internals::heap::{Page, dataset, large, ordinary};
use pgscanviz::internals::machine::os;
use pgscanviz::internals::mvcc::Hinted;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::seq::parallel::Claimer;
use pgscanviz::internals::source::Source;
use serde_json::Value;

use crate::answers::{check_listings, check_queries, recorded};
use crate::bitmap_command::check_explained;
use crate::postgres::Postgres;
use crate::support::{PROGRAM, Scratch, did_not_run, in_repository, run, run_json, run_words};

fn has_server(test: &str) -> bool {
    Postgres::default_bin(test).is_some()
}

fn script(path: &str, args: &[&str]) -> String {
    script_on(&Postgres::default_bin(path).unwrap(), path, args)
}

/// Runs a script of the repository, which starts a server of the build in `bin`.
pub fn script_on(bin: &Path, path: &str, args: &[&str]) -> String {
    let output = Command::new("bash")
        .arg(in_repository(path))
        .args(args)
        .env("PGSCANVIZ", PROGRAM)
        .env("PG_BIN", bin)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn results_equal_a_fresh_servers_across_wraparound() {
    if !has_server("wraparound") {
        return;
    }
    let scratch = Scratch::new();
    let folder = scratch.path("data");
    script("sample-data/script/make.sh", &[&folder, "--wraparound"]);
    let folder = Path::new(&folder);
    let spans_the_wrap = |answer: &Value| {
        let mut epochs = answer["snapshot"]
            .as_str()
            .unwrap()
            .split(':')
            .map(|xid| xid.parse::<u64>().unwrap() >> 32);
        epochs.next() != epochs.next()
    };
    assert!(recorded(folder).iter().any(spans_the_wrap));
    check_queries(folder);
    check_listings(folder);
}

#[test]
fn a_server_reads_what_gen_writes() {
    if !has_server("gen") {
        return;
    }
    let scratch = Scratch::new();
    let in_order = "a between 1 and 100000 and b = 0 and c is null";
    let text = "c ~ '^[0-9a-f]{32}$' and";
    // The benchmark's own formulas, in the server's exact decimals, at a size that 100 does not divide.
    let (linear, cyclic) = ("b / 100.0", "100 * mod(b, 1000.5) / 1000.5");
    let ordinary_rule = "note ~ '^[a-z]{0,39}$' and total between 0 and 999.99 and total::text::numeric(12,2) = total \
        and at = '2024-01-01 00:00+00'::timestamptz + id * interval '1 s' and (select count(distinct id) from t) = 100001";
    let tables = [
        ("large --rows 100000", 0, in_order.into()),
        ("churn --rows 100000", 159, in_order.into()),
        ("linear --rows 100050", 4169, format!("{text} a = round({linear})")),
        ("cyclic --rows 100050", 4169, format!("{text} a = round({cyclic})")),
        (
            "linear --rows 100050 --fuzz",
            4169,
            format!("{text} a - {linear} between -0.5 and 10.505"),
        ),
        ("cyclic --rows 100050 --fuzz", 4169, format!("{text} a - {cyclic} between -0.5 and 1.5")),
        ("ordinary --rows 100001 --seed 3", 0, ordinary_rule.into()),
        // Enough for a second page of the visibility map.
        ("uniform --rows 800000", 33_334, format!("{text} a between 0 and 8000")),
    ];
    for (table, all_visible, rule) in tables {
        let file = scratch.path("t");
        run_words(&format!("gen {table} --force --out"), &[&file]).assert_says(0, "wrote");
        let counts = "count(*), sum(a), sum(b), count(c)";
        let (columns, select) = match table.split(' ').next() {
            Some("large" | "churn") => (large::COLUMNS, counts),
            Some("ordinary") => (
                ordinary::COLUMNS,
                "count(*), sum(id), count(qty), sum(qty), sum(total), min(total), sum(price), max(at)",
            ),
            _ => (dataset::COLUMNS, counts),
        };
        let ours = run_json(&["scan", &file, "--select", select]).clean().json();
        let totals =
            itertools::join(ours["values"].as_array().unwrap().iter().flat_map(Value::as_str), "|");
        let theirs = script("tests/scripts/load-generated.sh", &[&file, columns, &rule, select]);
        assert_eq!(theirs, format!("on\n{totals}\n{all_visible}|0\n0\n{totals}\n"), "{table}");
    }
}

#[test]
fn bitmap_counts_equal_a_fresh_servers_also_after_updates_and_a_vacuum() {
    if has_server("lossy bitmaps") {
        let scratch = Scratch::new();
        check_explained(&script("sample-data/script/explain.sh", &[&scratch.path("vacuumed")]));
    }
}

#[test]
fn the_cold_comparison_with_a_server_runs() {
    if !has_server("the cold comparison script") {
        return;
    }
    let scratch = Scratch::new();
    let can_trace = Command::new("strace").args(["-o", "/dev/null", "true"]).status();
    if !can_trace.is_ok_and(|status| status.success()) {
        return did_not_run("the cold comparison script", "strace cannot run");
    }
    if let Err(why) = os::evict(&[&std::fs::File::open(scratch.write("t", "x")).unwrap()], 0) {
        return did_not_run("the cold comparison script", &why);
    }
    let output = script("tests/bench/bitmap-versus-postgres.sh", &["50000", "1"]);
    assert!(output.lines().count() >= 13 && !output.contains("different"), "{output}");
    assert!(output.matches("the same").count() >= 3, "{output}");
}

#[test]
fn a_private_copy_gets_the_hint_bits_of_a_servers_first_scan() {
    if !has_server("hint bits") {
        return;
    }
    let scratch = Scratch::new();
    script("tests/scripts/first-scan.sh", &[&scratch.path("")]);
    let [mut bytes, after] =
        ["before", "after"].map(|name| std::fs::read(scratch.path(name)).unwrap());
    let context =
        ScanContext::new(Source::open(scratch.path("before").as_ref(), None, None).unwrap());
    let mut hinted = Hinted::default();
    hinted.add_page(&mut bytes, &mut context.checker());
    assert!(hinted.tuples > 20 && bytes[Page::HEADER_SIZE..] == after[Page::HEADER_SIZE..]);
}

#[test]
fn a_servers_workers_take_the_chunks_that_ours_would() {
    if !has_server("chunks") {
        return;
    }
    let output = script("tests/scripts/parallel-chunks.sh", &["10300"]);
    let scanners: Vec<&str> = output.lines().collect();
    let (mut claimers, allocated) = (HashMap::new(), AtomicU64::new(0));
    let (mut next, mut handovers) = (0, BTreeMap::<u64, usize>::new());
    // Whoever scanned the next block claims next, and must have scanned all that it is given.
    while let Some(&process) = scanners.get(next) {
        let claimer = claimers.entry(process).or_insert_with(|| Claimer::new(scanners.len()));
        let chunk = claimer.claim(&allocated);
        let blocks = chunk.within(scanners.len());
        assert!(scanners[blocks.clone()].iter().all(|&other| other == process), "{chunk:?}");
        next = blocks.end;
        let is_whole_run = scanners.get(next) != Some(&process)
            && scanners.get(blocks.start.wrapping_sub(1)) != Some(&process);
        *handovers.entry(chunk.size).or_default() += usize::from(is_whole_run);
    }
    // A run of exactly one chunk shows that the server's are no larger than ours either.
    assert!(
        handovers.keys().eq(&[1, 2, 4, 8]) && handovers.values().all(|&n| n > 0),
        "{handovers:?}"
    );
}

#[test]
fn the_comparison_with_a_server_runs_and_the_answers_agree() {
    if !has_server("the comparison script") {
        return;
    }
    let output = script("tests/bench/versus-postgres.sh", &["20000", "2"]);
    assert!(output.contains("the answers agree") && output.lines().count() == 11, "{output}");
}

#[test]
fn a_servers_other_files_are_refused_by_name() {
    if !has_server("refusals") {
        return;
    }
    let scratch = Scratch::new();
    script("tests/scripts/other-files.sh", &[&scratch.path("")]);
    let refuses = |file: &str, kind: &str| {
        run(&["scan", &scratch.path(file)]).assert_says(1, &format!("is a {kind}"))
    };
    for method in ["B-tree", "hash", "GiST", "SP-GiST", "GIN", "BRIN"] {
        refuses(method, &format!("{method} index"));
    }
    refuses("sequence", "sequence");
    refuses("t_vm", "visibility map");
    refuses("t_fsm", "free space map");
}
