//! Captures on the screens, in traces and in lessons.

use std::io::Read;

use crate::exports::{after_script, words};
use crate::private_server::{BITMAP_ONLY, Private, can_trace, set};
use crate::support::{Scratch, in_repository, run, run_words};

/// Release 2.0 wrote this, of two patched servers. One prunes its page, sets hint bits and prefetches.
fn kept() -> String {
    in_repository("tests/formats/trace-1-captures").to_str().unwrap().into()
}

fn screen(step: &str, size: &str) -> String {
    after_script(&format!("[[step]]\n{step}"), &[&kept(), "--size", size])
}

#[test]
fn a_kept_capture_is_drawn_on_page_race_and_workers() {
    for (name, step, size) in [
        ("page", "keys = '1'\nseek = '45%'", "80x24"),
        ("page_end", "keys = '1 end'", "100x34"),
        ("race", "keys = '2 end'", "80x24"),
        ("race_with_ours", "keys = '2 tab s'\nseek = '50%'", "80x24"),
        ("workers", "keys = '3'\nseek = '40%'", "100x30"),
        ("model", "keys = '3 c'\nseek = '40%'", "100x30"),
    ] {
        insta::assert_snapshot!(name, screen(step, size));
    }
}

#[test]
fn keys_change_the_model_and_bring_the_second_server_back() {
    let shows = |keys: &str, wanted: &str| {
        let found = words(&screen(&format!("keys = '{keys}'"), "100x30"));
        assert!(found.contains(wanted), "{keys}: {wanted:?} is not in {found}");
    };
    shows("3 x", "They first differ at call");
    shows("3 c", "Model: pg16, eic 8");
    shows("3 i v", "Model: late-decrement, eic 16");
    shows("3 c x", "compared only in serial scans");
    shows("3 tab c", "─ PostgreSQL 17devel #2");
    shows("3 tab c c", "PostgreSQL 17devel #1");
    shows("3 k", "The server's own options decide that");
    shows("3 down enter", "holds its blocks, but not their pages");
    shows("1 ]", "n/a: the trace holds no run with these settings");
    shows("1 s s", "· forward");
    shows("2 r", "`pgscanviz bench server` times real servers");
}

#[test]
fn a_trace_and_a_recording_leave_out_the_query_the_rows_and_the_build_unless_asked() {
    let Some(mut private) =
        Private::with_defaults("a capture's privacy").filter(|_| can_trace("a capture's privacy"))
    else {
        return;
    };
    let script = "create table t as select n a, 'SECRET-ROW' b from generate_series(1, 2000) n; create index on t (a)";
    private.init = private.write("secret.sql", script);
    let sql = "select count(*) from t where a < 900 and b <> 'SECRET-CONSTANT'";
    for (kind, options) in [
        ("page", vec!["--page=7", "--set=enable_bitmapscan=off", "--set=enable_indexscan=off"]),
        ("run", set(&BITMAP_ONLY)),
    ] {
        for has_values in [false, true] {
            let trace = private.path(&format!("{kind}-{has_values}"));
            let values = Vec::from_iter(has_values.then_some("--with-values"));
            private.capture(sql, &[&options[..], &["--save-trace", &trace], &values].concat());
            let (file, mut bytes) = (std::fs::read(&trace).unwrap(), Vec::new());
            flate2::read::GzDecoder::new(&file["pgscanviz trace 1\n".len()..])
                .read_to_end(&mut bytes)
                .unwrap();
            let text = String::from_utf8_lossy(&bytes);
            let found =
                ["SECRET-CONSTANT", "SECRET-ROW", "\"folder\":\""].map(|it| text.contains(it));
            assert_eq!(found, [has_values, has_values && kind == "page", has_values], "{kind}");
            assert!(!text.contains(&private.path("")) && !text.contains(&private.bin));
            for shows_values in [false, true] {
                let arguments = [&*trace, "--size", "120x30"]
                    .into_iter()
                    .chain(shows_values.then_some("--with-values"));
                let screen = after_script("[[step]]\nkeys = 'end'", &Vec::from_iter(arguments));
                assert_eq!(screen.contains("SECRET"), has_values && shows_values, "{screen}");
                assert!(screen.contains("captured") && screen.contains("public.t"), "{screen}");
            }
        }
    }
    let about = run(&["replay", &private.path("run-false"), "--about"]).clean().stdout;
    assert!(
        ["server   PostgreSQL", "public.t: no pages", "a server's run"]
            .iter()
            .all(|it| about.contains(it)),
        "{about}"
    );
}

#[test]
fn no_lesson_names_a_server_a_script_a_query_or_a_setting() {
    let scratch = Scratch::new();
    for (option, open) in [
        ("server", "--server /bin"),
        ("server", "--init x.sql --server /bin"),
        ("sql", "--sql select"),
        ("set", "--set a=b"),
        ("cluster-dir", "--cluster-dir x"),
    ] {
        let lesson = scratch
            .write("lesson.toml", format!("format = 1\ntitle = 't'\n[[step]]\nopen = '{open}'"));
        run_words("lesson --check", &[&lesson])
            .assert_says(1, &format!("open does not take --{option}"));
    }
}
