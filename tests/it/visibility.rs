//! Status files, guesses, and the reasons given for verdicts.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use pgscanviz::internals::heap::Page;
use pgscanviz::internals::mvcc::Folder;

use crate::answers::recorded;
use crate::support::{Scratch, in_repository, run_json, sample, sample_bytes};

/// The server's row count for `churn` at that moment, and the snapshot.
fn churn_at(moment: &str) -> (serde_json::Value, String) {
    let answers = recorded(&in_repository("sample-data"));
    let answer = answers
        .iter()
        .find(|a| a["table"] == "churn" && a["where"].is_null() && a["moment"] == moment)
        .unwrap();
    (answer["rows"].clone(), answer["snapshot"].as_str().unwrap().into())
}

fn data_directory(scratch: &Scratch, folders: &[Folder]) -> String {
    for file in folders.iter().map(|folder| format!("{}/0000", folder.path())) {
        scratch.write(
            &format!("data/{file}"),
            fs::read(in_repository("sample-data").join(&file)).unwrap(),
        );
    }
    scratch.path("data")
}

#[test]
fn a_lone_file_with_unhinted_tuples_gives_only_bounds() {
    let scratch = Scratch::new();
    let run = run_json(&["scan", &scratch.write("churn", sample_bytes("churn"))]);
    let [assumed, min, max] = ["assumed", "rows_at_least", "rows_at_most"]
        .map(|field| run.json()[field].as_u64().unwrap());
    assert!(
        assumed == max - min && (min + 1..max).contains(&churn_at("latest").0.as_u64().unwrap())
    );
    run.assert_says(4, &format!("{assumed} tuples may or may not be visible, since no hint bit"));

    let hinted = run_json(&["scan", &scratch.write("large", sample_bytes("large"))]).clean().json();
    assert_eq!([&hinted["rows"], &hinted["assumed"]], [8000, 0]);
}

#[test]
fn status_files_are_found_above_the_file_through_a_tablespace_or_by_name() {
    let scratch = Scratch::new();
    let data = data_directory(&scratch, &Folder::ALL);
    let inside = scratch.write("data/base/5/16384", sample_bytes("churn"));
    let outside = scratch.write("elsewhere/PG_18/5/16384", sample_bytes("churn"));
    fs::create_dir(scratch.path("data/pg_tblspc")).unwrap();
    symlink(scratch.path("elsewhere"), scratch.path("data/pg_tblspc/99")).unwrap();
    let linked = scratch.path("data/pg_tblspc/99/PG_18/5/16384");
    for args in [&["scan", &inside][..], &["scan", &linked], &["scan", &outside, "--pgdata", &data]]
    {
        assert_eq!(run_json(args).clean().json()["rows"], churn_at("latest").0);
    }
    run_json(&["scan", &outside, "--pgdata", &scratch.path("elsewhere")])
        .assert_says(1, "no pg_xact");
    scratch.write("data/postmaster.pid", "1");
    run_json(&["scan", &inside]).assert_says(4, "has crashed or runs elsewhere");
}

#[test]
fn each_missing_status_folder_is_owned_up_to() {
    for (missing, moment) in
        [(Folder::Subtrans, "savepoints open"), (Folder::MultiMembers, "multixact open")]
    {
        let scratch = Scratch::new();
        data_directory(
            &scratch,
            &Folder::ALL.into_iter().filter(|&folder| folder != missing).collect::<Vec<_>>(),
        );
        let (rows, snapshot) = churn_at(moment);
        let result = run_json(&[
            "scan",
            &scratch.write("data/base/5/1", sample_bytes("churn")),
            "--snapshot",
            &snapshot,
        ])
        .json();
        assert!(
            rows.is_number() && result["rows"].is_null() && result["assumed"] != 0,
            "{missing:?}: {result}"
        );
    }
}

#[test]
fn every_kind_of_verdict_in_the_churned_sample_has_its_sentence() {
    let mut context = sample("churn");
    let mut sentences = BTreeSet::new();
    for moment in ["savepoints open", "multixact open", "latest"] {
        context.snapshot = Some(churn_at(moment).1.parse().unwrap());
        let (relation, mut checker) = (&context.source.relation, context.checker());
        for (_, tuple) in (0..relation.pages())
            .flat_map(|index| Page::new(relation.page(index)).unwrap().valid_tuples())
        {
            let sentence = checker.verdict(tuple).to_string();
            let without_ids = sentence
                .split(char::is_numeric)
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>();
            sentences.insert(without_ids.join("N"));
        }
    }
    insta::assert_snapshot!(sentences.into_iter().collect::<Vec<_>>().join("\n"));
}

/// `tests/scripts/record-multixacts.sh` made the files, and the server's count is in `rows`.
#[test]
fn multixacts_of_postgresql_19_are_read_and_those_of_an_unknown_major_are_not() {
    let (scratch, recorded) = (Scratch::new(), in_repository("tests/recorded/multixacts-19"));
    let members = format!("pg_multixact/members/{:015}", 0);
    for name in ["heap", "pg_xact/0000", "pg_multixact/offsets/0000", &members] {
        scratch.write(name, fs::read(recorded.join(name)).unwrap());
    }
    let rows: u64 = fs::read_to_string(recorded.join("rows")).unwrap().trim().parse().unwrap();
    let scan = || run_json(&["scan", &scratch.path("heap")]);
    assert_eq!(scan().clean().json()["rows"], rows);
    scratch.write("PG_VERSION", "19\n");
    assert_eq!(scan().json()["rows"], rows);
    scratch.write("PG_VERSION", "20\n");
    scan().assert_says(4, "the status files are not read");
}
