//! Tests that start a PostgreSQL of their own, from the programs in `PG_BIN`.

use std::path::Path;
use std::process::Command;

use crate::answers::{check_listings, check_queries, recorded};
use crate::support::{Scratch, in_repository, needed_variable, run};

fn has_server(test: &str) -> bool {
    needed_variable("PG_BIN", &format!("the real-server test of {test}")).is_some()
}

fn script(path: &str, args: &[&str]) -> String {
    let output = Command::new("bash").arg(in_repository(path)).args(args).output().unwrap();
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
    let file = scratch.path("large");
    assert_eq!(run(&["gen", "large", "--rows", "100000", "--out", &file]).status, 0);
    assert_eq!(script("tests/scripts/load-generated.sh", &[&file]), "on\n100000|5000050000|0|\n");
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
