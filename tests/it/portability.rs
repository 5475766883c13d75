//! Other machines: wider cache lines, and what a build without Linux's services says instead.

use pgscanviz::internals::machine::IS_PORTABLE;
use pgscanviz::internals::machine::cpu::CacheLine;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::timeline::page::PageTrace;
use serde_json::Value;

use crate::exports::{Cast, after_script, last_frame, record, words};
use crate::support::{
    Scratch, did_not_run, has_linux, query, run, run_json, run_words, sample, strategy,
};
use crate::terminal::Terminal;

#[test]
fn prefetches_go_by_the_cache_line() {
    // A page is 8,192 bytes, and this one's 185 pointers take 740.
    for (cache_line, of_page, of_pointers) in
        [(CacheLine::Standard, 128, 12), (CacheLine::Wide, 64, 6)]
    {
        let context = ScanContext { cache_line, ..sample("large") };
        let prefetches = |name| {
            let query = query(&context, "sum(a)", "");
            PageTrace::record(&context, &query, strategy(name), 3).end.prefetches.len()
        };
        assert_eq!(
            [prefetches("next-page"), prefetches("reverse-unrolled")],
            [of_page, of_pointers]
        );
    }
}

#[test]
fn screens_lessons_and_traces_follow_the_cache_line() {
    let screen = after_script("[[step]]", &["--sample", "large", "--cache-line", "128"]);
    // The pointers stand in groups of a cache line.
    let group = |glyph: &str| format!(" {} ", glyph.repeat(32));
    assert!(screen.contains(&group("▫")), "{screen}");
    let script = "[[step]]\ncaption = 'so {cache_line} and {per_line}.'";
    assert!(after_script(script, &["--cache-line", "128"]).contains("so 128 and 32."));
    assert!(after_script(script, &[]).contains("so 64 and 16."));
    let distance =
        Cast::play(&record("cast", &["--lesson", "5", "--cache-line", "128", "--fps", "1"]));
    assert!(distance.ever_shows("in groups of 32"));
    let mut terminal = Terminal::start(&["lesson", "3", "--cache-line", "128"]);
    terminal.after("", &group("▫"));
    let scratch = Scratch::new();
    let trace = scratch.path("run");
    run_words("scan --sample large --cache-line 128 --save-trace", &[&trace]).assert_says(0, "");
    assert!(after_script("[[step]]", &[&trace]).contains(&group("▫")));
}

#[test]
fn the_cache_line_is_the_one_that_the_system_reports() {
    if !has_linux("the test of the cache line's size") {
        return;
    }
    let asked = std::process::Command::new("getconf").arg("LEVEL1_DCACHE_LINESIZE").output();
    let reported = asked.ok().and_then(|it| String::from_utf8(it.stdout).ok()?.trim().parse().ok());
    match reported {
        Some(bytes @ (64_usize | 128)) => assert_eq!(CacheLine::here().bytes(), bytes),
        _ => did_not_run("the test of the cache line's size", "getconf cannot tell"),
    }
}

fn is_portable(test: &str) -> bool {
    if !IS_PORTABLE {
        did_not_run(&format!("the test of {test}"), "it needs `--features portable`");
    }
    IS_PORTABLE
}

#[test]
fn doctor_names_what_only_linux_has() {
    if !is_portable("the portable doctor") {
        return;
    }
    let report = run_json(&["doctor"]).json();
    for name in ["cycles", "task-clock", "local memory", "io_uring", "advice", "cold runs"] {
        let check = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let check = check.unwrap_or_else(|| panic!("{name} is not in {report}"));
        let detail = check["detail"].as_str().unwrap();
        assert!(check["state"] == "n/a" && detail.contains(" needs "), "{check}");
    }
}

#[test]
fn without_advice_a_time_is_simulated_or_withheld() {
    if !is_portable("scans without advice") {
        return;
    }
    let scan = |options| {
        run_words(&format!("bitmap --sample bitmap --where a<9 --format json {options}"), &[])
    };
    let [advising, delayed, plain] = ["--eic 8", "--eic 8 --read-delay 10us", "--eic 0"].map(scan);
    advising.assert_says(0, "--read-delay");
    let [advising, delayed, plain] = [advising, delayed, plain].map(|run| run.json());
    assert_eq!((&advising["seconds"], &advising["lacked_advice"]), (&Value::Null, &true.into()));
    assert!(delayed["seconds"].is_number() && delayed["provenance"] == "simulated");
    assert!(plain["seconds"].is_number() && plain["provenance"] == "measured");
    assert!(advising["rows"] == plain["rows"] && plain["rows"].as_u64() > Some(0));
    scan("--variant stream-uring").assert_says(1, "io_uring cannot be used: it needs");

    let own_file = ["sample-data/bitmap.heap", "--screen", "workers", "--measure"];
    let screen = words(&last_frame(&[&own_file[..], &["--duration", "1s"]].concat()));
    assert!(screen.contains("simulated") && screen.contains("500 µs"), "{screen}");
    for lesson in ["7", "8", "9", "10"] {
        run(&["lesson", lesson, "--check"]).clean();
    }
}

#[test]
fn a_portable_benchmark_has_times_and_no_counters() {
    if !is_portable("the portable benchmark") {
        return;
    }
    let report = run_json(&["bench", "seq", "--sample", "large", "--rounds", "3"]).json();
    let first = &report["results"][0];
    assert!(first["median_seconds"].as_f64() > Some(0.0) && first["counters"]["cycles"].is_null());
    assert!(report["counters_unavailable"].to_string().contains(" needs "), "{report}");
    assert!(report["numa_nodes"].is_null() && report["pinned"] == false, "{report}");
}
