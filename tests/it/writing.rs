//! Every command that writes, against the one rule for writing.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::{Run, Scratch, run, run_json, run_with, run_words, sample_bytes};
use crate::terminal::Terminal;

const BENCH_SEQ: &str = "bench seq --rows 500 --rounds 3 --strategies simd --select count(*)";
const BENCH_BITMAP: &str = "bench bitmap --rows 500 --rounds 3 --datasets linear --matches 4 --workers 0 --eic 0 --cache warm --variants pg16";

/// Each ends with the option that takes its file.
fn writers_of_a_file() -> Vec<String> {
    let on_sample = "--sample large --where a<9";
    vec![
        "gen large --rows 10 --out".into(),
        "record --duration 1s --out".into(),
        format!("scan {on_sample} --save-trace"),
        format!("bitmap {on_sample} --save-trace"),
        format!("bench seq {on_sample} --rounds 3 --strategies simd --save-trace"),
        format!(
            "bench bitmap {on_sample} --rounds 3 --workers 0 --eic 0 --cache warm --variants pg16 --save-trace"
        ),
    ]
}

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let of = |path: PathBuf| match path.is_dir() && !path.is_symlink() {
        true => contents(&path).into_iter().chain([(path, Vec::new())]).collect(),
        false => vec![(path.clone(), fs::read(path).unwrap_or_default())],
    };
    entries.flat_map(of).collect()
}

/// Runs `act`, and checks that no file in `scratch` came, went or changed.
#[track_caller]
fn leaving_alone<T>(scratch: &Scratch, act: impl FnOnce() -> T) -> T {
    let before = contents(scratch.path("").as_ref());
    let result = act();
    assert!(contents(scratch.path("").as_ref()) == before);
    result
}

#[test]
fn nothing_is_written_in_a_data_directory_or_a_tablespace() {
    let scratch = Scratch::new();
    for file in [
        "data/PG_VERSION",
        "data/global/pg_control",
        "data/a/b/c/d/e/f/g/x",
        "space/PG_18_202506291/5/16384",
        "wal/x",
        "free/x",
    ] {
        scratch.write(file, "18");
    }
    symlink(scratch.path("data/global"), scratch.path("link")).unwrap();
    symlink(scratch.path("wal"), scratch.path("data/pg_wal")).unwrap();
    let folders = [
        "data",
        "data/a/b/c/d/e/f/g",
        "data/pg_wal",
        "link",
        "free/../data",
        "space",
        "space/PG_18_202506291/5",
    ];
    let refused = |run: Run| run.assert_says(1, "in which nothing is ever written");
    leaving_alone(&scratch, || {
        refused(run_words(
            "gen large --rows 10 --force --out",
            &[&scratch.path("data/global/pg_control")],
        ));
        for folder in folders.map(|folder| scratch.path(folder)) {
            for writer in writers_of_a_file() {
                refused(run_words(&writer, &[&format!("{folder}/new.txt"), "--force"]));
            }
            for writer in [
                &format!("{BENCH_SEQ} --dir"),
                &format!("{BENCH_BITMAP} --dir"),
                "bench seq --clean --dir",
                "man --out",
            ] {
                refused(run_words(writer, &[&format!("{folder}/new")]));
            }
            let spooling = ["bitmap", "--sample", "large", "--where", "a < 9"];
            refused(run_with(&spooling, |command| command.env("TMPDIR", &folder)));
        }
        refused(run(&["man", "--out", &scratch.path("data/new/../../free")]));
        let mut terminal = Terminal::start(&["--record-in", &scratch.path("space")]);
        terminal.after("", "Line pointers");
        terminal.after("P", "is a tablespace");
        terminal.after("q", "");
    });
    assert_eq!(
        run_words("gen large --rows 10 --out", &[&scratch.path("data/../free/t")]).status,
        0
    );
}

#[test]
fn a_named_file_is_replaced_only_with_force() {
    for writer in writers_of_a_file() {
        let scratch = Scratch::new();
        let out = scratch.path("out.txt");
        assert_eq!(run_words(&writer, &[&out]).status, 0, "{writer}");
        leaving_alone(&scratch, || run_words(&writer, &[&out])).assert_says(1, "--force");
        assert_eq!(run_words(&writer, &[&out, "--force"]).status, 0, "{writer}");
    }
    let scratch = Scratch::new();
    let page = scratch.write("pgscanviz-scan.1", "my own");
    let man = |more: &[&str]| run(&[&["man", "--out", &scratch.path("")], more].concat());
    leaving_alone(&scratch, || man(&[])).assert_says(1, "--force");
    assert_eq!([man(&["--force"]).status, man(&[]).status], [0, 0]);
    assert!(fs::read_to_string(page).unwrap().contains(".SH NAME"));
}

#[test]
fn no_file_is_written_that_would_be_read_as_part_of_a_table() {
    let scratch = Scratch::new();
    let heap = scratch.write("h", sample_bytes("large"));
    leaving_alone(&scratch, || {
        for name in ["h.1", "h_vm", "h.pgscanviz.json"].map(|name| scratch.path(name)) {
            run(&["scan", &heap, "--save-trace", &name, "--force"])
                .assert_says(1, "would be read as");
            run(&["gen", "large", "--rows", "5", "--out", &name])
                .assert_says(1, "would be read as");
        }
    });
    for trace in ["run", "run.1"] {
        run(&["scan", &heap, "--save-trace", &scratch.path(trace)]).assert_says(0, "saved");
    }
}

#[test]
fn gen_replaces_only_the_companions_that_it_wrote() {
    let generate = |scratch: &Scratch, words: &str| {
        run_words(&format!("gen {words} --out"), &[&scratch.path("t")])
    };
    let description = r#"{"format": 1, "columns": "a int8"}"#;
    for (name, bytes) in
        [("t.pgscanviz.json", description), ("t.1", "notes"), ("t.20", "notes"), ("t_vm", "notes")]
    {
        for has_table in [false, true] {
            let scratch = Scratch::new();
            if has_table {
                generate(&scratch, "linear --rows 50").assert_says(0, "wrote");
            }
            scratch.write(name, bytes);
            leaving_alone(&scratch, || {
                assert_eq!(generate(&scratch, "large --rows 5").status, 1);
                generate(&scratch, "large --rows 5 --force")
                    .assert_says(1, "pgscanviz did not write it");
            });
        }
    }
    let scratch = Scratch::new();
    for table in
        ["churn --rows 999 --dead 12.5% --seed 3", "cyclic --fuzz --rows 99", "large --rows 0"]
    {
        generate(&scratch, &format!("{table} --force")).assert_says(0, "wrote");
    }
    assert_eq!(scratch.names(), ["t", "t.pgscanviz.json"]);
    assert_eq!(run_json(&["scan", &scratch.path("t")]).clean().json()["rows"], 0);
}

#[test]
fn a_cache_is_cleaned_only_of_what_was_generated() {
    let scratch = Scratch::new();
    let bench = |words: &str| run_words(&format!("{words} --dir"), &[&scratch.path("")]);
    assert_eq!([bench(BENCH_SEQ).status, bench(BENCH_BITMAP).status], [0, 0]);
    let mut own = fs::read(scratch.path("large-500.heap")).unwrap();
    own[8191] ^= 1;
    scratch.write("large-500.heap", &own);
    scratch.write("linear-500.heap.1", "notes");
    bench(BENCH_SEQ).assert_says(1, "is not the table that was generated");
    bench("bench seq --clean").assert_says(0, "removed 1 generated table");
    assert_eq!(
        scratch.names(),
        ["large-500.heap", "large-500.heap.pgscanviz.json", "linear-500.heap.1"]
    );
    assert!(fs::read(scratch.path("large-500.heap")).unwrap() == own);
}

#[test]
fn a_lesson_writes_and_evicts_nothing() {
    let scratch = Scratch::new();
    let out = Scratch::new();
    let record = |step: &str| {
        let lesson = out.write("own.toml", format!("[[step]]\n{step}"));
        let args =
            ["record", "--measure", "--force", "--script", &lesson, "--out", &out.path("last.txt")];
        leaving_alone(&scratch, || {
            run_with(&args, |command| command.env("XDG_CACHE_HOME", scratch.path("")))
        })
    };
    for (step, words) in [
        ("open = '--screen bench --scan bitmap'\nkeys = 'r'", "may not press r"),
        ("open = '--screen workers --cache cold'", "takes --cache warm or resident"),
        ("open = '--screen workers'\nkeys = 'o'", "may not press o"),
        ("open = '--dir here'", "does not take --dir"),
        ("open = '--save-trace run'", "unexpected argument"),
        ("keys = 'R'", "does nothing on this screen"),
        ("keys = 'P'", "does nothing on this screen"),
    ] {
        record(step).assert_says(1, words);
    }
    record("open = '--screen bench --scan bitmap'").assert_says(0, "saved");
    assert!(
        fs::read_to_string(out.path("last.txt")).unwrap().contains("a lesson never runs the grid")
    );
}
