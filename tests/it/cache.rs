//! Cache maps: the command, the bundled maps, and maps in traces.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::{Itertools, iproduct};
use pgscanviz::internals::bench::cache::{CacheMap, Checkpoint, Lookup, findings};
use pgscanviz::internals::machine::IS_PORTABLE;
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::scan::seq::STRATEGIES;
use pgscanviz::internals::trace_file;
use pgscanviz::internals::writing::WholeFile;
use serde_json::{Value, json};

use crate::driver::Driver;
use crate::exports::{after_script, words};
use crate::fuzzed::traces::Contents;
use crate::support::{
    PAGE, Scratch, did_not_run, has_linux, in_repository, run_words, sample_bytes, strategy,
};

/// The command's JSON, unless this machine cannot measure.
fn measured(test: &str, options: &str, rest: &[&str]) -> Option<Value> {
    has_linux(test).then_some(())?;
    let run = run_words(&format!("cache --format json {options}"), rest);
    run.assert_says(0, "");
    let report = run.json();
    match report["unavailable"].as_str() {
        Some(why) => {
            did_not_run(test, why);
            None
        }
        None => Some(report),
    }
}

fn lines(list: &Value) -> BTreeSet<u64> {
    list.as_array().unwrap().iter().map(|line| line.as_u64().unwrap()).collect()
}

#[test]
fn a_map_follows_the_scan_and_passes_its_controls() {
    for (name, falls) in [("forward", true), ("reverse", false)] {
        let options = format!("--sample large --block 5 --strategy {name}");
        let Some(report) = measured("the test of a cache map", &options, &[]) else { return };
        assert_eq!((&report["block"], &report["provenance"]), (&json!(5), &json!("measured")));
        assert!(report["false_cached"].as_f64().unwrap() <= 0.05, "{}", report["false_cached"]);
        let checkpoints = report["checkpoints"].as_array().unwrap();
        assert!(checkpoints.len() >= 16);
        assert!(checkpoints.iter().map(|it| it["step"].as_u64()).is_sorted_by(|a, b| a < b));
        let [read, cached] = ["read", "cached"]
            .map(|field| Vec::from_iter(checkpoints.iter().map(|it| lines(&it[field]))));
        assert!(read[0].is_empty() && read.is_sorted_by(|one, next| one.is_subset(next)));
        assert_eq!(read.last(), Some(&(0..128).collect()));
        assert!(cached.iter().flatten().all(|&line| line < 256));
        let found = read.iter().zip(&cached).map(|(read, cached)| (read & cached).len());
        let all: usize = read.iter().map(BTreeSet::len).sum();
        assert!(found.sum::<usize>() * 10 >= all * 9);
        let half = read.iter().find(|read| read.len() > 50).unwrap();
        assert_eq!([half.contains(&127), half.contains(&20)], [falls, !falls], "{name}");
    }
}

#[test]
fn the_next_page_is_cached_by_the_prefetches_that_name_it() {
    // Shuffled pages leave the CPU no way to guess the next one.
    let [with, without] = [1, 0].map(|distance| {
        let options = format!(
            "--sample large --placement shuffled --strategy next-page --distance {distance}"
        );
        measured("the test of a prefetch's effect", &options, &[])
    });
    let Some((with, without)) = with.zip(without) else { return };
    let figure = |report: &Value, name: &str| report[name].as_u64().unwrap();
    assert_eq!([&with, &without].map(|it| figure(it, "prefetches_issued")), [128, 0]);
    assert!(figure(&with, "next_page_cached") > 100, "{}", with["findings"]);
    assert!(figure(&without, "next_page_cached") < 30, "{}", without["findings"]);
}

#[test]
fn the_table_and_the_csv_hold_the_map_or_say_why_not() {
    let table = run_words("cache --sample vacuumed", &[]).stdout;
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
    let csv = run_words("cache --sample large --block 43 --format csv", &[]);
    assert_eq!(csv.stdout.lines().next(), Some("step,line,read,cached"));
    if IS_PORTABLE {
        let json = run_words("cache --format json", &[]).json();
        assert!(json["checkpoints"].is_null() && json["unavailable"].is_string(), "{json}");
        return assert!(table.contains("is n/a") && csv.stdout.lines().count() == 1, "{table}");
    }
    if let Some((_, why)) = words(&(csv.stderr + &table)).split_once("is n/a: ") {
        return did_not_run("the test of a printed map", why);
    }
    assert!(words(&table).contains("may count as cached"), "{table}");
    // The last block has no next page.
    let numbers = csv.stdout.lines().skip(1).map(|row| row.split(',').nth(1).unwrap());
    assert_eq!(numbers.unique().count(), 128);
}

#[test]
fn a_page_that_cannot_be_mapped_is_named() {
    let scratch = Scratch::new();
    run_words("cache --sample large --block 44", &[]).assert_says(2, "blocks 0 to 43");
    run_words("cache", &[&scratch.write("empty", [])]).assert_says(1, "no page to map");
    let mut bytes = sample_bytes("large");
    bytes[2 * PAGE + 10] = 0xFF;
    run_words("cache --block 2", &[&scratch.write("bad", bytes)]).assert_says(3, "block 2");
}

/// A scan that reads line `order[n]` at step `n + 1`, while the CPU keeps `lead` lines ahead of it.
/// The CPU starts again at each multiple of `reach` lines, where the scan then waits.
fn invented(order: &[usize], lead: usize, reach: usize, nanos: f64) -> CacheMap {
    let read = |(n, &line): (usize, &usize)| Lookup {
        step: n + 1,
        line,
        nanos: 0.0,
        was_absent: n % reach == 0,
    };
    let checkpoint = |step: usize| {
        let end = (step + lead).min(step.next_multiple_of(reach));
        Checkpoint { step, cached: order.iter().take(end).copied().collect() }
    };
    CacheMap {
        plan: strategy("forward").into(),
        steps: order.len(),
        digest: 0,
        lines_per_page: 128,
        first_tuple_line: 0,
        trials: 1,
        checkpoints: (0..=order.len()).step_by(5).map(checkpoint).collect(),
        reads: order.iter().enumerate().map(read).collect(),
        prefetches: Vec::new(),
        prefetched_earlier: BTreeSet::new(),
        page_nanos: Some(nanos),
    }
}

#[test]
fn the_lead_and_where_it_stops_are_read_from_the_map() {
    let [rising, falling] = [Vec::from_iter(0..128), Vec::from_iter((0..128).rev())];
    for (order, lead) in iproduct!([&rising, &falling], [8, 20]) {
        let [stopping, crossing] = [64, 128].map(|reach| invented(order, lead, reach, 1.0));
        assert_eq!(crossing.lead_at(30).unwrap().is_rising, order == &rising);
        assert_eq!([&stopping, &crossing].map(CacheMap::typical_lead), [Some(lead); 2]);
        // The last checkpoint before the boundary is four lines short of it.
        let past = [&stopping, &crossing].map(CacheMap::lines_past_boundary);
        assert_eq!(past, [Some(0), Some(lead - 4)]);
        assert_eq!([stopping.waits().count(), stopping.waits_on_entering()], [2, 2]);

        let prefetched_earlier = order.iter().copied().collect();
        assert_eq!(CacheMap { prefetched_earlier, ..crossing }.typical_lead(), Some(0));
    }
}

#[test]
fn a_time_is_put_down_to_the_cache_only_where_the_maps_differ() {
    let order = Vec::from_iter(0..128);
    let baseline = invented(&order, 8, 16, 1000.0);
    let against = |map| findings::against(&map, &baseline).unwrap();
    let mut early = invented(&order, 8, 16, 700.0);
    early.checkpoints[0].cached.extend(0..100);
    for (map, ending) in [
        (invented(&order, 8, 128, 700.0), "30% less time than forward. It has 1 wait, against 8."),
        (invented(&order, 8, 16, 1020.0), "as long as forward. It has 8 waits, against 8."),
        (invented(&order, 8, 128, 1500.0), "against 8, so waits do not explain that."),
        (early, "against 8, and 100 lines cached at the start, against 0."),
    ] {
        let sentence = against(map);
        assert!(sentence.ends_with(ending), "{sentence}");
    }
}

const BUNDLED: &str = "measured on AMD EPYC (Zen ";

/// It fails when a change to a strategy has outdated `assets/cache-maps.jsonl`.
#[test]
fn the_samples_open_on_a_bundled_map_with_each_of_the_ten_strategies() {
    for sample in ["churn", "large", "vacuumed"] {
        let mut driver = Driver::sample(sample, "");
        let is_mapped = |_: &_| driver.type_in("s").small().contains(BUNDLED);
        assert_eq!(STRATEGIES.iter().filter(is_mapped).count(), 10, "{sample}");
    }
}

#[test]
fn a_bundled_map_shades_only_the_scan_that_it_was_measured_on() {
    let scratch = Scratch::new();
    let copy = scratch.write("large", sample_bytes("large"));
    let is_shaded = |step: &str, options: &[&str]| {
        let screen = after_script(&format!("[[step]]\n{step}\nseek = '50%'"), options);
        assert_eq!(screen.contains(BUNDLED), screen.contains("in CPU cache"), "{screen}");
        assert_eq!(screen.contains(BUNDLED), screen.contains('▒'), "{screen}");
        screen.contains(BUNDLED)
    };
    assert!(is_shaded("", &["--sample", "large"]));
    assert!(!is_shaded("block = 5", &["--sample", "large"]));
    assert!(!is_shaded("", &[&copy, "--columns", "a int8, b int8, c int8"]));
    for other in [
        ["--distance", "6"],
        ["--where", "a < 0"],
        ["--select", "sum(b)"],
        ["--placement", "in-order"],
        ["--backward", "--strategy=reverse"],
        ["--blocks", "1-9"],
    ] {
        assert!(!is_shaded("block = 4", &[["--sample", "large"], other].concat()), "{other:?}");
    }
}

#[test]
fn a_saved_map_replays_with_its_cpu() {
    let scratch = Scratch::new();
    let (trace, table) = (scratch.path("run"), scratch.write("own", sample_bytes("large")));
    let rest = [&table, "--save-trace", &trace];
    let options = "--block 7 --strategy early-prefetch --distance 9";
    let Some(report) = measured("the test of a saved map", options, &rest) else { return };
    let screen = words(&after_script("[[step]]\nseek = 'end'", &[&trace]));
    let waits = match report["reads_absent"].as_u64().unwrap() {
        0 => "none".into(),
        count => findings::times(count as usize),
    };
    for expected in ["block 7/43 · early-prefetch@9", &format!("{waits} on this page measured on")]
    {
        assert!(screen.contains(expected) && !screen.contains("this CPU"), "{screen}");
    }
    let other = words(&after_script("[[step]]\nkeys = ']'", &[&trace]));
    assert!(!other.contains("Waits for RAM") && !other.contains('▒'), "{other}");
}

#[test]
fn a_kept_trace_shows_its_map() {
    let trace = in_repository("tests/formats/trace-1-maps");
    insta::assert_snapshot!(after_script("[[step]]\nseek = '25%'", &[trace.to_str().unwrap()]));
}

/// The screen after `keys`, which is the same once the trace has been written again.
fn migrated(contents: Contents, keys: &str) -> String {
    let scratch = Scratch::new();
    let (old, new) = (scratch.write("old", contents.file()), scratch.path("new"));
    let file = WholeFile::create(Path::new(&new), false).unwrap();
    trace_file::read(Path::new(&old)).unwrap().write(file, Redaction::Off).unwrap();
    let screen =
        |trace: &str| words(&after_script(&format!("[[step]]\nkeys = '{keys}'"), &[trace]));
    assert_eq!(screen(&old), screen(&new));
    screen(&old)
}

#[test]
fn the_timed_loads_of_release_1_are_migrated() {
    let kept = |name| {
        Contents::of(&std::fs::read(in_repository(&format!("tests/formats/{name}"))).unwrap())
    };
    // Of the file's 147 loads, 15 are slower than its edge between L3 and memory.
    let page = migrated(kept("trace-1-bitmap"), "1 l");
    assert!(page.contains("15 of 147 headers waited for memory, which takes 150 ns"), "{page}");

    let mut bench = kept("trace-1-bench");
    bench.0["runs"]["trial"]["sites"][0]["loads"][0] =
        json!({ "counts": [150, 30, 15, 5], "total_nanos": 3400.0 });
    let waits = migrated(bench, "4 v v");
    assert!(waits.contains("forward n/a 10.0 17.0"), "{waits}");
}
