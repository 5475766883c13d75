//! The Rows screen, against the rows that a real server returned.

use std::fs::read_to_string;
use std::process::Command;

use crate::exports::{Cast, after_script, last_frame, record, words};
use crate::postgres::{Postgres, succeed};
use crate::support::{PROGRAM, Scratch, in_repository, run};
use crate::terminal::Terminal;

/// The rows that snapshot A (0) or B (1) sees, as `answers.txt` lists them: `(0,1)Mercury=0`.
fn seen(screen: &str, side: usize) -> Vec<String> {
    let row = |line: &str| {
        let cells = Vec::from_iter(line.split_whitespace().skip_while(|it| !it.starts_with('(')));
        let verdict = cells.iter().filter(|cell| ["✓", "✗", "?"].contains(cell)).nth(side)?;
        let name = cells.iter().position(|cell| cell.starts_with(char::is_alphabetic))?;
        (*verdict == "✓").then(|| format!("{}{}={}", cells[0], cells[name], cells[name + 1]))
    };
    screen.lines().filter_map(row).collect()
}

/// Checks each stage's trace in `folder` against the answers of the server that it was saved from.
fn check_stages(folder: &str) {
    let answers = read_to_string(format!("{folder}/answers.txt")).unwrap();
    assert_eq!(answers.lines().count(), 9);
    for line in answers.lines() {
        let [stage, who, snapshot, rows @ ..] = &Vec::from_iter(line.split(' '))[..] else {
            panic!("{line}")
        };
        let (trace, side) = (format!("{folder}/{stage}"), usize::from(*who == "now"));
        let open = format!("{trace} --screen rows --compare-snapshot {snapshot}");
        let screen = after_script(&format!("[[step]]\nopen = '{open}'"), &["--with-values"]);
        assert_eq!(seen(&screen, side), rows, "{screen}");
        let summary = format!("{} {snapshot} sees {} rows", ["A", "B"][side], rows.len());
        assert!(words(&screen).contains(&summary), "{screen}");
        // B needs no --snapshot, since the trace has its own.
        let given = if side == 0 { &["--snapshot", snapshot][..] } else { &[] };
        let tids = run(&[&["scan", &trace, "--tids"], given].concat()).clean().stdout;
        let expected = rows.iter().map(|row| row.split_inclusive(')').next().unwrap());
        assert_eq!(Vec::from_iter(tids.lines()), Vec::from_iter(expected), "{line}");
    }
}

#[test]
fn each_snapshot_sees_the_rows_that_the_server_returned() {
    check_stages(in_repository("sample-data/planets").to_str().unwrap());
}

#[test]
fn so_it_does_on_a_fresh_server() {
    let Some(bin) = Postgres::default_bin("the planets on a fresh server") else { return };
    let scratch = Scratch::new();
    let mut script = Command::new(in_repository("sample-data/script/planets.sh"));
    succeed(script.arg(scratch.path("stages")).env("PG_BIN", bin).env("PGSCANVIZ", PROGRAM));
    check_stages(&scratch.path("stages"));
}

#[test]
fn the_sample_tells_its_story_on_one_screen() {
    insta::assert_snapshot!("planets", last_frame(&["--sample", "planets"]));
    insta::assert_snapshot!(
        "planets_large",
        last_frame(&["--sample", "planets", "--size", "132x44"])
    );
    let vacuumed = "[[step]]\nopen = '--sample planets'\n[[step]]\nopen = '--sample planets-vacuumed --compare-snapshot 756:756:'";
    insta::assert_snapshot!("vacuumed", after_script(vacuumed, &[]));
    insta::assert_snapshot!("churn", after_script("[[step]]\nkeys = 'w'\nitem = '(3,44)'", &[]));
}

#[test]
fn snapshot_a_moves_and_is_edited_without_changing_b() {
    let after = |keys: &str| {
        after_script(&format!("[[step]]\nkeys = \"{keys}\""), &["--sample", "planets"])
    };
    let counts = |keys| [0, 1].map(|side| seen(&after(keys), side).len());
    assert_eq!(counts("<"), [0, 8]);
    assert_eq!(counts(">"), [9, 8]);
    assert!(seen(&after(">"), 0).contains(&"(0,10)Saturn=274".into()));
    assert_eq!(counts("s backspace*8 '756:758:756' enter"), [8, 8]);
    assert_eq!(counts("s backspace*8 '758:758:' esc"), [9, 8]);
    assert!(words(&after("> > >")).contains("No tuple on this page names a later transaction"));
}

#[test]
fn a_recording_shows_no_value_of_a_users_table() {
    let trace = in_repository("sample-data/planets/5-vacuumed");
    let earlier = in_repository("sample-data/planets/4-committed");
    let script = "[[step]]\nitem = 10\ncaption = '<{value.name}> <{row}>'\n[[step]]\nkeys = '3 b'";
    let scratch = Scratch::new();
    let script = scratch.write("s.toml", script);
    let args = [trace.to_str().unwrap(), "--since", earlier.to_str().unwrap(), "--screen", "rows"];
    let args =
        [&args[..], &["--where", "name >= 'S'", "--script", &script, "--size", "120x40"]].concat();
    for (flag, is_shown) in [(&[][..], false), (&["--with-values"], true)] {
        let cast = Cast::play(&record("cast", &[&args, flag].concat()));
        for private in ["<Saturn> <Saturn, 274>", "was Pluto", "updated Saturn", "name = Uranus"] {
            assert_eq!(cast.ever_shows(private), is_shown, "{private}");
        }
        assert_eq!(["Saturn", "Pluto", "Uranus"].map(|it| cast.ever_shows(it)), [is_shown; 3]);
    }
}

#[test]
fn a_teacher_reads_an_update_and_a_vacuum_live() {
    let Some(server) = Postgres::with_defaults("rows of a live table") else { return };
    let (mut session, mut writer) = (server.session("postgres"), server.session("postgres"));
    session.run("create extension pageinspect; create table demo (fruit text, stock int)");
    session.run("insert into demo values ('apple', 1), ('pear', 2)");
    let mut terminal =
        Terminal::start(&["--dsn", &server.dsn(), "--table", "demo", "--screen", "rows"]);
    terminal.after("", "inserted apple and pear, and committed");
    writer.run("begin; update demo set stock = 7 where fruit = 'pear'");
    terminal.after("r", "updated pear, and has not committed");
    writer.run("commit");
    terminal.after("r", "updated pear, and committed");
    let screen = terminal.screen().contents();
    assert_eq!(seen(&screen, 0), ["(0,1)apple=1", "(0,2)pear=2"], "{screen}");
    assert_eq!(seen(&screen, 1), ["(0,1)apple=1", "(0,3)pear=7"], "{screen}");
    session.run("vacuum demo");
    terminal.after("r", "redirect, was pear");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}
