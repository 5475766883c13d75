//! Tests that start a PostgreSQL of their own, from the programs in `PG_BIN`.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicU64;

use pgscanviz::heap::Page;
use pgscanviz::mvcc::Hinted;
use pgscanviz::scan::Subject;
use pgscanviz::scan::seq::parallel::Claimer;
use pgscanviz::source::Source;

use crate::answers::{check_listings, check_queries, recorded};
use crate::support::{PROGRAM, Scratch, in_repository, needed_variable, run};

fn has_server(test: &str) -> bool {
    needed_variable("PG_BIN", &format!("the real-server test of {test}")).is_some()
}

fn script(path: &str, args: &[&str]) -> String {
    let output = Command::new("bash")
        .arg(in_repository(path))
        .args(args)
        .env("PGSCANVIZ", PROGRAM)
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
    let spans_the_wrap = |answer: &serde_json::Value| {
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
    for kind in ["large", "churn"] {
        let file = scratch.path(kind);
        assert_eq!(run(&["gen", kind, "--rows", "100000", "--out", &file]).status, 0);
        let answers = "100000|5000050000|0|\n".repeat(2);
        assert_eq!(script("tests/scripts/load-generated.sh", &[&file]), format!("on\n{answers}"));
    }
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
    let subject = Subject::new(Source::open(scratch.path("before").as_ref(), None, None).unwrap());
    let mut hinted = Hinted::default();
    hinted.add_page(&mut bytes, &mut subject.judge());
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
    assert!(output.contains("the answers agree") && output.lines().count() == 6, "{output}");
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
