//! A trace as a SOURCE, and as a stage of a lesson.

use serde_json::Value;

use crate::exports::{after_script, last_frame, words};
use crate::postgres::Postgres;
use crate::support::{Scratch, in_repository, run, run_json, sample_bytes};

fn saved(scratch: &Scratch, name: &str, args: &[&str]) -> String {
    let trace = scratch.path(name);
    // A parallel scan is saved without a cache map, which takes a while to measure.
    let told = run(&[&["scan", "--workers", "1", "--save-trace", &trace], args].concat());
    assert!(told.stderr.contains("saved "), "{}", told.stderr);
    trace
}

#[test]
fn a_trace_gives_the_servers_answers_to_other_queries() {
    let scratch = Scratch::new();
    let answers = std::fs::read_to_string(in_repository("sample-data/answers/queries.json"));
    let answers: Value = serde_json::from_str(&answers.unwrap()).unwrap();
    let trace = saved(&scratch, "churn", &["--sample", "churn", "--where", "a < 5"]);
    let of_churn =
        answers["answers"].as_array().unwrap().iter().filter(|it| it["table"] == "churn");
    let mut count = 0;
    for answer in of_churn.filter(|it| it["moment"] == "latest") {
        let text = |name: &str| answer[name].as_str();
        let mut args = vec![&*trace, "--select", text("select").unwrap()];
        args.extend(text("where").into_iter().flat_map(|condition| ["--where", condition]));
        for command in ["scan", "bitmap"].into_iter().take(1 + usize::from(text("where").is_some()))
        {
            let ours = run_json(&[&[command], &args[..]].concat()).json();
            assert_eq!((&ours["rows"], &ours["values"]), (&answer["rows"], &answer["values"]));
            count += 1;
        }
    }
    assert_eq!(count, 7);
    let listing =
        |source: &[&str]| run(&[&["inspect", "--values", "--format", "csv"], source].concat());
    assert_eq!(listing(&[&trace]).clean().stdout, listing(&["--sample", "churn"]).stdout);
    run(&["scan", &trace, "--first-block", "3"]).assert_says(2, "leave out --first-block");
}

#[test]
fn a_trace_keeps_its_snapshot_and_any_doubt_about_its_pages() {
    let scratch = Scratch::new();
    let old = ["--sample", "churn", "--snapshot", "776:776:"];
    let rows = |args: &[&str]| run_json(&[&["scan"], args].concat()).json()["rows"].clone();
    assert_eq!(rows(&[&saved(&scratch, "old", &old)]), rows(&old));
    assert_ne!(rows(&old), rows(&["--sample", "churn"]));
    let too_old = saved(&scratch, "too-old", &["--sample", "churn", "--snapshot", "700:700:"]);
    run(&["scan", &too_old]).assert_says(4, "VACUUM");
    let lone = scratch.write("lone", sample_bytes("churn"));
    run(&["scan", &saved(&scratch, "unknown", &[&lone])])
        .assert_says(4, "may or may not be visible");
}

#[test]
fn an_answer_that_needs_what_a_trace_lacks_is_withheld_or_refused() {
    let scratch = Scratch::new();
    let table = scratch.path("table");
    run(&["gen", "large", "--rows", "100000", "--out", &table]).assert_says(0, "wrote");
    let partial = saved(&scratch, "partial", &[&table, "--with-values"]);
    for blocks in [&[][..], &["--blocks", "500-520"]] {
        run(&[&["scan", &partial], blocks].concat())
            .assert_says(4, "only 512 of the table's 541 pages");
    }
    let sums = [&partial, &table].map(|source| {
        run_json(&["scan", source, "--blocks", "7-511", "--select", "sum(a)"]).json()["values"]
            .clone()
    });
    assert!(sums[0] == sums[1] && !sums[0].is_null(), "{sums:?}");

    let bare = saved(&scratch, "bare", &[&table, "--blocks", "0-1"]);
    // Saving it again cannot bring the values back.
    let again = saved(&scratch, "again", &[&bare, "--with-values"]);
    for trace in [&bare, &again] {
        assert_eq!(run_json(&["scan", trace]).json()["rows"], 370);
        run(&["scan", trace, "--select", "sum(a)"]).assert_says(2, "--with-values");
        run(&["scan", trace, "--columns", "a int8", "--select", "sum(a)"])
            .assert_says(1, "--with-values");
    }
}

#[test]
fn a_lesson_marks_the_changes_between_its_stages_and_needs_no_server() {
    let Some(server) = Postgres::with_defaults("the stages of a lesson") else { return };
    let (scratch, mut session) = (Scratch::new(), server.session("postgres"));
    session.run("create extension pageinspect");
    session.run("create table orders as select n id, 'usual' note from generate_series(1, 500) n");
    session.run("create table other as select 1 id");
    let save = |table: &str, name: &str| {
        let args = ["scan", "--table", table, "--with-values", "--save-trace", &scratch.path(name)];
        server.fetch(&args).assert_says(0, "saved");
    };
    save("orders", "before");
    session.run("update orders set note = '<rush>' where id = 499");
    let tid = session.value("select ctid from orders where id = 499");
    save("orders", "after");
    save("other", "other");
    drop((session, server));

    let lesson = |opens: &[&str]| {
        let steps = opens.iter().map(|it| format!("[[step]]\nopen = '{it} --screen rows'\n"));
        scratch.write("lesson.toml", String::from_iter(steps))
    };
    let end = |lesson: &str| words(&last_frame(&["--lesson", lesson, "--with-values"]));
    for opens in
        [&["before", "after"][..], &["before", "after", "after"], &["after --since before"]]
    {
        let screen = end(&lesson(opens));
        assert!(
            screen.contains(&format!("+ {tid}")) && screen.contains("▼ no longer visible"),
            "{screen}"
        );
    }
    for opens in [&["after"][..], &["other", "after"]] {
        assert!(!end(&lesson(opens)).contains("Changed"));
    }
    let quoting = format!(
        "[[step]]\nopen = 'after'\nitem = '{tid}'\ncaption = '{{tid}} {{ Value.Note }} {{row}}.'"
    );
    assert!(
        end(&scratch.write("quoting.toml", quoting))
            .contains(&format!("{tid} <rush> 499, <rush>."))
    );
    let from_outside = after_script(
        "[[step]]\nopen = '--screen rows'\nblock = 2",
        &[&scratch.path("after"), "--with-values"],
    );
    assert!(from_outside.contains("usual"), "{from_outside}");
}
