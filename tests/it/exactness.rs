//! Answers that release 1.0 got wrong. Each is now the server's, or is withheld with its cause.

use std::fs;

use serde_json::json;

use crate::exports::{after_script, last_frame, words};
use crate::postgres::{Postgres, Session};
use crate::support::{Run, Scratch, run, run_json, run_with, sample_bytes};

#[track_caller]
fn assert_withheld(run: &Run, cause: &str) {
    run.assert_says(4, cause);
    let result = run.json();
    assert_eq!(
        json!([result["exact"], result["rows"], result["values"]]),
        json!([false, null, null])
    );
    for field in ["inexact_reasons", "warnings"] {
        let says = |sentence: &serde_json::Value| sentence.as_str().unwrap().contains(cause);
        assert!(result[field].as_array().unwrap().iter().any(says), "{field}: {result}");
    }
}

#[track_caller]
fn rows(run: Run) -> u64 {
    let result = run.clean().json();
    assert_eq!(json!([result["exact"], result["inexact_reasons"]]), json!([true, []]));
    result["rows"].as_u64().unwrap()
}

fn with_pageinspect(test: &str) -> Option<(Postgres, Session)> {
    let server = Postgres::with_defaults(test)?;
    let mut session = server.session("postgres");
    session.run("create extension pageinspect");
    Some((server, session))
}

fn file_of(server: &Postgres, session: &mut Session, table: &str) -> String {
    format!(
        "{}/{}",
        server.data(),
        session.value(&format!("select pg_relation_filepath('{table}')"))
    )
}

fn in_directory(server: &Postgres, table: &str, more: &[&str]) -> Run {
    run_json(&[&["scan", &server.data(), "--table", table], more].concat())
}

#[test]
fn a_withheld_answer_is_n_a_in_every_format_and_a_guess_is_labelled() {
    let scratch = Scratch::new();
    let file = &scratch.write("t", sample_bytes("churn"));
    for command in ["scan", "bitmap"] {
        let scan = |more: &[&str]| {
            run(&[&[command, file, "--columns", "a int8", "--where", "a > 0"], more].concat())
        };
        assert_withheld(&scan(&["--format", "json"]), "may or may not be visible");
        let (table, tids) = (scan(&[]), scan(&["--tids"]));
        assert!(
            table.stdout.starts_with("count(*)  n/a\n") && table.stdout.contains("not exact: ")
        );
        assert_eq!((table.status, tids.status, &*tids.stdout), (4, 4, ""));
        assert!(scan(&["--format", "csv"]).stdout.ends_with(",0,\n"));

        let guess = scan(&["--inexact", "--format", "json"]);
        guess.assert_says(0, "may or may not be visible");
        assert_eq!(guess.json()["exact"], false);
        assert_eq!(guess.json()["rows"], scan(&["--inexact", "--tids"]).stdout.lines().count());
        assert!(scan(&["--inexact"]).stdout.lines().next().unwrap().ends_with("(inexact)"));
        assert!(scan(&["--inexact", "--format", "csv"]).stdout.contains(",0,false,"));
    }
    // No tuple in doubt meets this condition.
    assert_eq!(rows(run_json(&["scan", file, "--columns", "a int8", "--where", "a = 6"])), 1);
}

#[test]
fn screens_listings_and_lessons_open_an_inexact_table_and_say_why() {
    let scratch = Scratch::new();
    let file = &scratch.write("t", sample_bytes("churn"));
    for keys in ["end", "i", "2", "3", "3 m", "5"] {
        let screen = after_script(&format!("[[step]]\nkeys = '{keys}'"), &[file]);
        assert!(screen.lines().nth(1).unwrap().starts_with(" Not exact: "), "{screen}");
        assert!(screen.contains("--dsn."), "the remedy is cut off in\n{screen}");
        let guessed = |line: &str| line.starts_with(" rows ") && !line.contains("n/a");
        assert!(!screen.lines().any(guessed), "{screen}");
        assert!(!["end", "i"].contains(&keys) || screen.contains("? unknown"), "{screen}");
    }
    let listing = run_json(&["inspect", file, "--values", "--columns", "a int8"]);
    listing.assert_says(0, "may or may not be visible");
    let items = listing.json()["items"].as_array().unwrap().clone();
    let unknown = items.iter().filter(|item| item.get("visible") == Some(&json!(null))).count();
    assert_eq!(run_json(&["scan", file]).json()["assumed"], unknown);

    let lesson = scratch.write("own.toml", "[[step]]\ncaption = 'It sees {visible}.'");
    let checked = run(&["lesson", &lesson, "--check", file]);
    checked.assert_says(0, "may or may not be visible");
    assert!(checked.stdout.contains("not exact"));
    assert!(last_frame(&["--lesson", &lesson, file]).contains("It sees n/a."));
    // The longest caption leaves the cause no row of its own.
    let long = format!("[[step]]\ncaption = '{}'", "word ".repeat(70));
    assert!(after_script(&long, &[file]).contains("Not exact: "));
}

#[test]
fn a_warning_reaches_recordings_and_traces_without_its_constant_or_its_path() {
    let scratch = Scratch::new();
    let file = &scratch.write("private-folder/t", sample_bytes("large"));
    scratch.write("private-folder/PG_VERSION", "20");
    scratch.write("private-folder/pg_xact/0000", "");
    let query = [file, "--columns", "at timestamptz", "--where", "at > '2024-02-01 03:14:15'"];
    let trace = &scratch.path("run");
    run(&[&["scan", "--save-trace", trace, "--with-values"], &query[..]].concat())
        .assert_says(4, "03:14:15");
    for source in [&query[..], &[trace]] {
        let shown =
            |more: &[&str]| words(&last_frame(&[source, &["--duration", "1s"], more].concat()));
        assert!(
            shown(&[]).contains("names no time zone")
                && shown(&["--with-values"]).contains("03:14:15")
        );
        let first = words(&after_script("[[step]]\nseek = 'start'", source));
        assert!(
            first.contains("catalogs give no columns")
                && !first.contains("03:14")
                && !first.contains("20,"),
            "{first}"
        );
    }
}

#[test]
fn a_stopped_clusters_multixacts_are_read_on_every_major() {
    for bin in Postgres::every_bin("multixacts") {
        let server = Postgres::start_from(&bin, &[]);
        let mut session = server.session("postgres");
        session.run("create table t as select generate_series(1, 10) id");
        for (id, ending) in (1..=6).zip(["commit", "rollback"].into_iter().cycle()) {
            session.run(&format!("begin; select from t where id = {id} for share; savepoint s; update t set id = id where id = {id}; {ending}"));
        }
        let file = file_of(&server, &mut session, "t");
        server.control(&["stop"]);
        assert_eq!(
            [rows(in_directory(&server, "t", &[])), rows(run_json(&["scan", &file]))],
            [10, 10]
        );
    }
}

#[test]
fn a_standby_and_a_base_backup_are_named() {
    let Some((primary, mut session)) = with_pageinspect("a standby's directory") else { return };
    session.run(
        "create table t as select generate_series(1, 1000) id; create unlogged table u as select 1",
    );
    let backup = primary.base_backup();
    assert_withheld(&in_directory(&backup, "t", &[]), "this is a base backup");
    in_directory(&backup, "u", &[]).assert_says(1, "is unlogged, so a backup or a standby");

    let standby = primary.standby();
    let mut writer = primary.session("postgres");
    writer.run("begin; insert into t values (0)");
    session.run("delete from t where id > 650").run("create table later ()");
    let mut replica = standby.session("postgres");
    let mut catch_up = |session: &mut Session| {
        let sent = session.value("select pg_current_wal_lsn()");
        while replica.value(&format!("select pg_last_wal_replay_lsn() >= '{sent}'")) == "f" {}
        replica.value("select txid_current_snapshot()")
    };
    let snapshot = catch_up(&mut session);
    let scan =
        |more: &[&str]| standby.fetch(&[&["scan", "--format", "json", "--table"], more].concat());
    assert_eq!(rows(scan(&["t"])), 650);
    writer.run("commit");
    catch_up(&mut session);
    assert_withheld(&scan(&["t", "--snapshot", &snapshot]), "as one from a standby");
    scan(&["u"]).assert_says(1, "is unlogged, so a standby");
    standby.control(&["stop"]);
    assert_withheld(&in_directory(&standby, "t", &[]), "this is a standby");
}

#[test]
fn an_old_snapshot_is_answered_only_while_the_pages_show_what_it_saw() {
    let Some((server, mut session)) = with_pageinspect("old snapshots") else { return };
    let changes = [
        ("untouched", "select"),
        ("vacuumed", "vacuum"),
        ("rewritten", "vacuum full"),
        ("emptied", "truncate"),
        ("drained", "delete from drained; vacuum"),
    ];
    let mut snapshots = Vec::new();
    for (table, chore) in changes {
        session.run(&format!("create table {table} as select generate_series(1, 100) id"));
        snapshots.push(session.value("select txid_current_snapshot()"));
        session.run(&format!("delete from {table} where id > 1"));
        for statement in format!("{chore} {}", table.replace("untouched", "")).split(';') {
            session.run(statement);
        }
    }
    let mut writer = server.session("postgres");
    session.run("create table saved as select 1 id");
    writer.run("begin; savepoint s; insert into saved values (2)");
    let during = session.run("create table later ()").value("select txid_current_snapshot()");
    writer.run("commit");
    let check_each = |source: &[&str]| {
        for ((table, _), snapshot) in changes.into_iter().zip(&snapshots) {
            match run_json(&[&["scan", "--table", table, "--snapshot", snapshot], source].concat())
            {
                run if table == "untouched" => assert_eq!(rows(run), 100),
                run => assert_withheld(&run, "VACUUM, pruning or a rewrite may have"),
            }
        }
    };
    check_each(&["--dsn", &server.dsn()]);
    server.control(&["stop"]);
    check_each(&[&server.data()]);
    assert_eq!(rows(in_directory(&server, "saved", &["--snapshot", &during])), 1);
    server.control(&["start", "--log", &server.path("log")]);
    server.control(&["stop"]);
    let restarted = in_directory(&server, "saved", &["--snapshot", &during]);
    assert_withheld(&restarted, "had ended by the snapshot");
    assert_eq!([&restarted.json()["rows_at_least"], &restarted.json()["rows_at_most"]], [1, 2]);
}

#[test]
fn a_copy_is_judged_only_by_what_is_known_of_it() {
    let Some((server, mut session)) = with_pageinspect("copied files") else { return };
    let other = Postgres::with_defaults("copied files").unwrap();
    other.control(&["stop"]);
    session
        .run("create table dropped as select 1 id, 5 old, 7 price; alter table dropped drop old")
        .run("create table added as select 1 id; alter table added add price int default 7")
        .run("create table t as select generate_series(1, 10) id; select count(*) from t")
        .run("table t")
        .run("begin; delete from t where id > 3; rollback")
        .run("create table huge as select 1e308::float8 f from generate_series(1, 2)")
        .run("create materialized view empty as select 1 with no data");
    let page = session.value("select get_raw_page('t', 0)");
    let pasted = run_with(&["scan", "-", "--format", "json"], |command| command.write_stdin(page));
    assert_withheld(&pasted, "7 tuples may or may not be visible");
    assert_eq!([&pasted.json()["rows_at_least"], &pasted.json()["rows_at_most"]], [3, 10]);
    let described = server.psql(&["-c", "\\d dropped"]);
    let scratch = Scratch::new();
    let files = ["dropped", "added", "t"]
        .map(|table| (table, file_of(&server, session.run("table added"), table)));
    let early = scratch.write("early", fs::read(&files[2].1).unwrap());
    assert_withheld(&run_json(&["scan", &early, "--pgdata", &server.data()]), "server is running");
    server.control(&["stop"]);
    let [dropped, added, t] =
        &files.clone().map(|(table, file)| scratch.write(table, fs::read(file).unwrap()));

    let sum = |file: &str, columns: &str| {
        run_json(&["scan", file, "--columns", columns, "--select", "sum(price)"])
    };
    for whole in ["create table dropped (id int, price int)", &described] {
        sum(dropped, whole).assert_says(1, "have 3 columns, and --columns has 2");
    }
    sum(&files[0].1, "id int, price int").assert_says(1, "it is column 3 in the table's rows");
    assert_withheld(&sum(added, "id int, price int"), "older than a column");
    assert_eq!(sum(&files[1].1, "id int, price int").clean().json()["values"][0], "7");

    assert_eq!(rows(run_json(&["scan", t, "--pgdata", &server.data()])), 10);
    let foreign = run_json(&["scan", t, "--pgdata", &other.data()]);
    foreign.assert_says(4, "the status files are not used");
    in_directory(&server, "huge", &["--select", "sum(f)"]).assert_says(1, "out of range");
    in_directory(&server, "empty", &[]).assert_says(1, "has not been populated");

    let mut bytes = fs::read(&files[2].1).unwrap();
    bytes[crate::support::PAGE - 8] ^= 1;
    fs::write(&files[2].1, &bytes).unwrap();
    let piped = run_with(&["scan", "-", "--format", "json"], |command| command.write_stdin(bytes));
    assert_withheld(&piped, "fails its checksum");
    in_directory(&server, "t", &[]).assert_says(3, "block 0 is damaged: it fails its checksum");
}

#[test]
fn a_fetch_says_where_it_was_timed_and_an_uncommitted_row_is_not_dead() {
    let Some((server, mut session)) = with_pageinspect("labels") else { return };
    session
        .run("create table t (id int)")
        .run("begin; insert into t select generate_series(1, 500)");
    let screen = words(&last_frame(&["--dsn", &server.dsn(), "--table", "t", "--screen", "table"]));
    assert!(screen.contains("dead 0%") && screen.contains("0 visible rows"), "{screen}");
    let cold = server.fetch(&["bitmap", "--table", "t", "--where", "id > 0", "--cache", "cold"]);
    cold.assert_says(0, "a temporary copy on this machine's disk");
    assert!(cold.stdout.contains("on a temporary copy"));
}

#[test]
fn more_subtransactions_than_a_snapshot_lists_still_give_the_servers_answer() {
    let Some((server, mut session)) = with_pageinspect("overflowed subtransactions") else {
        return;
    };
    session.run("create table t as select 1 id");
    let mut writer = server.session("postgres");
    writer.run(&format!("begin; {}", "savepoint s; insert into t values (2);".repeat(100)));
    session.run("insert into t values (3)");
    assert_eq!(rows(server.fetch(&["scan", "--table", "t", "--format", "json"])), 2);
}
