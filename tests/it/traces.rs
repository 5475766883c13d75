//! `--save-trace`, and playing what it wrote.

use std::io::{Read, Write};

use clap::ValueEnum;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use pgscanviz::internals::scan::io::Variant;

use crate::exports::{Cast, after_script, last_frame, record, try_record, words};
use crate::support::{Run, Scratch, has_linux, in_repository, run, run_words, sample_bytes, seeds};

const FIRST_LINE: &[u8] = b"pgscanviz trace 1\n";

#[track_caller]
fn save(scratch: &Scratch, command: &str, rest: &[&str]) -> (String, Run) {
    let trace = scratch.path("run.trace");
    let told = run_words(command, &[rest, &["--save-trace", &trace, "--force"]].concat());
    told.assert_says(0, "plays it");
    (trace, told)
}

fn unpacked(trace: &[u8]) -> Vec<u8> {
    let mut payload = Vec::new();
    GzDecoder::new(trace.strip_prefix(FIRST_LINE).unwrap()).read_to_end(&mut payload).unwrap();
    payload
}

fn packed(payload: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(FIRST_LINE.to_vec(), flate2::Compression::fast());
    packer.write_all(payload).unwrap();
    packer.finish().unwrap()
}

#[test]
fn a_replay_draws_what_the_run_itself_draws() {
    let scratch = Scratch::new();
    let but_the_hints = |screen: String| screen.trim_end().rsplit_once('\n').unwrap().0.to_owned();
    let without_results = |screen: String| {
        let rows = screen
            .lines()
            .filter(|row| !row.contains("advice calls,") && !row.contains("read calls · "));
        Vec::from_iter(rows.map(str::to_owned))
    };
    let variants =
        Variant::value_variants().iter().map(|it| it.name()).filter(|&it| it != "stream-uring");
    let with_io_workers =
        ["stream18 --io-method=worker --hits=every:3", "stream19 --io-method=worker --hits=30%"];
    let bitmaps = variants.chain(with_io_workers).map(|variant| ("bitmap", variant));
    for (command, variant) in bitmaps.chain([("scan", with_io_workers[1]), ("scan", "pg16")]) {
        let options = [
            "--sample",
            "bitmap",
            "--where",
            "a < 9",
            "--workers",
            "3",
            "--eic",
            "4",
            "--schedule-seed=7",
            "--variant",
        ];
        let mut options = Vec::from_iter(options.into_iter().chain(variant.split(' ')));
        let (trace, _) = save(&scratch, command, &options);
        options.extend((command == "scan").then_some("--scan=seq"));
        let script = "[[step]]\nseek = '40%'";
        let direct = after_script(script, &[&options[..], &["--screen", "workers"]].concat());
        let [replayed, direct] =
            [after_script(script, &[&trace]), direct].map(but_the_hints).map(without_results);
        assert_eq!(replayed, direct, "{variant}");
    }
}

#[test]
fn a_real_run_keeps_its_machine_and_its_figures() {
    if !has_linux("the test of a real bitmap scan's trace") {
        return;
    }
    let scratch = Scratch::new();
    let command = "bitmap --sample bitmap --where a<9 --workers 2 --eic 4 --format json";
    let (trace, told) = save(&scratch, command, &[]);
    let json = told.json();
    let [advice, late] = ["advice_calls", "late_advice_calls"].map(|name| &json[name]);
    let screen = words(&last_frame(&[&trace, "--size", "100x30"]));
    assert!(screen.contains(&format!("{advice} advice calls, {late} late")), "{json}\n{screen}");
    let about = run(&["replay", &trace, "--about"]).clean().stdout;
    let machine = about.lines().next().unwrap().strip_prefix("machine  ").unwrap();
    assert!(
        screen.contains("measured") && screen.contains(&format!("Saved on {}", &machine[..20]))
    );
    let short = [&trace, "--duration", "2s"];
    assert!(record("gif", &short) == record("gif", &short));

    let other = after_script("[[step]]\nkeys = 'w'", &[&trace]);
    assert!(words(&other).contains("n/a: the trace holds no run with these settings"), "{other}");
}

#[test]
fn each_kind_of_run_opens_on_its_own_screen() {
    let scratch = Scratch::new();
    let grid = format!(
        "bench bitmap --rows 3000 --datasets linear --matches 4 --workers 0 --eic 0 --cache warm --rounds 3 --dir {}",
        scratch.path("tables")
    );
    let kinds = [
        ("scan --sample churn --strategy forward", ["[1 Page]", "ns a tuple"]),
        ("scan --sample large --workers 2", ["[3 Workers]", "all workers ended"]),
        ("bench seq --sample large --rounds 3", ["[4 Bench]", "3 rounds, interleaved"]),
        (&grid, ["[4 Bench]", "linear"]),
    ];
    for (command, expected) in kinds {
        let (trace, _) = save(&scratch, command, &[]);
        let screen = words(&last_frame(&[&trace, "--duration", "1s"]));
        assert!(expected.iter().all(|words| screen.contains(words)), "{command}: {screen}");
    }
}

#[test]
fn row_values_and_paths_are_stored_only_if_asked_for_and_verdicts_are_the_same() {
    let scratch = Scratch::new();
    let heap = in_repository("sample-data/large.heap");
    let value = 5627_i64.to_le_bytes();
    for (flags, has_values) in [(&[][..], false), (&["--with-values"], true)] {
        let (trace, _) =
            save(&scratch, "scan --where a>5511", &[flags, &[heap.to_str().unwrap()]].concat());
        let payload = unpacked(&std::fs::read(trace).unwrap());
        let holds = |part: &[u8]| payload.windows(part.len()).any(|bytes| bytes == part);
        assert_eq!([holds(&value), holds(b"5511")], [has_values; 2]);
        assert!(!holds(b"sample-data"));
    }

    let churn = in_repository("sample-data/churn.heap");
    let options = [churn.to_str().unwrap(), "--snapshot", "786:790:786,787"];
    let (trace, _) = save(&scratch, "scan", &options);
    let script = "[[step]]\nblock = 3\nitem = 14\nkeys = 'i'";
    let verdicts = |args: &[&str]| {
        let screen = after_script(script, args);
        Vec::from_iter(screen.lines().take(15).map(str::to_owned))
    };
    assert_eq!(verdicts(&[&trace]), verdicts(&options));
}

#[test]
fn a_damaged_or_newer_trace_is_refused_and_nothing_else_is_replaced() {
    let scratch = Scratch::new();
    let whole = std::fs::read(in_repository("tests/formats/trace-1-bitmap")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 4;
    let refused = [
        (flipped, "is damaged"),
        (whole[..whole.len() - 3].to_vec(), "is damaged"),
        ([&whole[..], b"more"].concat(), "is damaged"),
        (FIRST_LINE.to_vec(), "is damaged"),
        (
            b"pgscanviz trace 2\nanything".to_vec(),
            "format 2, and this pgscanviz reads up to 1; upgrade",
        ),
    ];
    for (bytes, words) in refused {
        let trace = scratch.write("bad", bytes);
        run(&["replay", &trace, "--about"]).assert_says(1, words);
        run(&["scan", &trace]).assert_says(1, words);
        try_record(&scratch.path("x.gif"), &[&trace]).assert_says(1, words);
    }
    let heap = scratch.write("heap", sample_bytes("large"));
    run(&["replay", &heap]).assert_says(1, "is not a trace");
    run_words("scan --sample large --force --save-trace", &[&heap])
        .assert_says(1, "never replaced");
    let trace = scratch.write("kept", &whole);
    run_words("scan --sample large --save-trace", &[&trace]).assert_says(1, "--force");
    assert_eq!(scratch.names(), ["bad", "heap", "kept"]);
}

/// Each with figures of the run that it was saved from.
const KEPT: [(&str, &str); 7] = [
    ("bitmap", "late-decrement* · 696 µs"),
    ("chunks", "292 µs w1 adds 1 to the counter, taking block 3."),
    ("bench", "▆ 6.53 µs ?1.67"),
    ("maps", "once on this page measured on AMD EPYC"),
    ("grid", "stream18 123 µs 0.83 ("),
    ("io-workers", "stream19, worker · 3.63 ms"),
    ("inexact", "Not exact (and 1 more cause): the order of note"),
];

#[test]
fn traces_of_format_1_still_play() {
    for (name, expected) in KEPT {
        let trace = in_repository(&format!("tests/formats/trace-1-{name}"));
        let cast = Cast::play(&record("cast", &[trace.to_str().unwrap(), "--duration", "1s"]));
        assert!(cast.ever_shows(expected), "{}", cast.screens.last().unwrap());
    }
    // These figures need more room than the smallest terminal has.
    for (name, expected) in [
        ("bitmap", "simulated 696 µs with tracing"),
        ("bitmap", "simulated 504 µs with tracing"),
        ("bench", "6.53 µs ×1.67 ("),
    ] {
        let trace = in_repository(&format!("tests/formats/trace-1-{name}"));
        let screen = last_frame(&[trace.to_str().unwrap(), "--size", "160x48"]);
        assert!(words(&screen).contains(expected), "{screen}");
    }
    let trace = in_repository("tests/formats/trace-1-bitmap");
    for (keys, expected) in
        [("1", "ns a tuple"), ("1 l", "headers waited for memory"), ("2", "rounds, interleaved")]
    {
        let screen =
            after_script(&format!("[[step]]\nkeys = '{keys}'"), &[trace.to_str().unwrap()]);
        let lacks_some = screen.replace("Times are n/a", "").contains("n/a");
        assert!(words(&screen).contains(expected) && !lacks_some, "{screen}");
    }
}

#[test]
fn a_trace_with_a_good_checksum_and_wrong_contents_never_crashes() {
    let scratch = Scratch::new();
    let script = scratch.write(
        "tour.toml",
        "[[step]]\nwait = 0\n".to_owned()
            + &String::from_iter(
                ["1 right*300", "end", "2 end", "3", "end", "m", "end", "4", "v", "m", "5"]
                    .map(|keys| format!("[[step]]\nwait = 0\nkeys = '{keys}'\n")),
            ),
    );
    for seed in seeds(60) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let name = format!("tests/formats/trace-1-{}", KEPT[seed as usize % KEPT.len()].0);
        let mut payload = unpacked(&std::fs::read(in_repository(&name)).unwrap());
        let json_end = payload.windows(2).rposition(|pair| pair == b"}}").unwrap();
        let digits = Vec::from_iter((3..json_end).filter(|&at| payload[at].is_ascii_digit()));
        for _ in 0..rng.usize(1..6) {
            match rng.bool() {
                true => payload[digits[rng.usize(..digits.len())]] = rng.u8(b'0'..=b'9'),
                false => *rng.choice(&mut payload[json_end..]).unwrap() = rng.u8(..),
            }
        }
        let trace = scratch.write("forged", packed(&payload));
        let told = try_record(&scratch.path("x.cast"), &[&trace, "--force", "--script", &script]);
        assert!(
            told.status < 2 && !told.stderr.contains("panicked"),
            "seed {seed}: {}",
            told.stderr
        );
    }
}

#[test]
fn a_trace_says_what_its_times_and_its_tables_were() {
    let scratch = Scratch::new();
    assert!(save(&scratch, "scan --sample large", &[]).1.stdout.contains("measured with tracing"));
    assert_eq!(save(&scratch, "scan --sample large --format json", &[]).1.json()["traced"], true);
    let grid = in_repository("tests/formats/trace-1-grid");
    let about = run(&["replay", grid.to_str().unwrap(), "--about"]).clean().stdout;
    assert!(about.contains("rows, generated") && !about.contains("churn"), "{about}");
}
