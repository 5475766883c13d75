//! Reads and advice against real servers'; I/O workers; and sequential scans through streams.

use std::collections::HashMap;
use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use itertools::{Itertools, iproduct};
use pgscanviz::internals::heap::churn::Share;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::Probe;
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::{
    Access, Cache, Cause, Event, Finding, Hits, IoMethod, Settings, SharedScan, StreamStatistics,
    Variant,
};
use pgscanviz::internals::scan::seq::STRATEGIES;
use serde_json::json;

use crate::bitmap_runs::{Bitmap, calls_in, io_methods, scheduled, uniform};
use crate::private_server::builds;
use crate::real_server::script_on;
use crate::support::{Scratch, has_linux, in_repository, run, run_json, run_words, settings};

/// The figures as 19's EXPLAIN prints them.
fn explained(it: StreamStatistics) -> String {
    let prefetch =
        format!("avg={:.2} max={} capacity={}", it.prefetch_avg(), it.prefetch_max, it.capacity);
    let (count, waits, size, in_progress) =
        (it.io_count, it.io_waits, it.io_size(), it.io_in_progress());
    let reads = format!(" count={count} waits={waits} size={size:.2} in-progress={in_progress:.2}");
    prefetch + if count > 0 { &reads } else { "" }
}

/// The checksum that POSIX's `cksum` gives a line.
fn cksum(line: &str) -> u32 {
    let length = (line.len() + 1).to_le_bytes();
    let length = &length[..length.iter().rposition(|&byte| byte != 0).unwrap() + 1];
    crc::Crc::<u32>::new(&crc::CRC_32_CKSUM).checksum(&[line.as_bytes(), b"\n", length].concat())
}

/// Checks the lines that `calls.sh` prints, against the variants for bitmap and sequential scans.
fn check_calls(lines: &str, variants: [Variant; 2]) {
    let (generated, mut bitmaps) = (uniform(14_400), HashMap::new());
    assert!(lines.lines().count() >= 12);
    for line in lines.lines() {
        let [table, condition, eic, limit, pins, hits, ref theirs @ ..] =
            line.split('|').collect_vec()[..]
        else {
            panic!("{line}")
        };
        let bitmap = bitmaps.entry((table, condition)).or_insert_with(|| match table {
            "uniform" => Bitmap::counting(generated.clone(), condition, WorkMem::DEFAULT),
            sample => Bitmap::sample(sample, condition, WorkMem::DEFAULT),
        });
        let share =
            hits.strip_suffix('%').map(|it| Hits::Share(Share(it.parse::<u16>().unwrap() * 100)));
        let settings = Settings {
            variant: variants[usize::from(condition.is_empty())],
            is_sequential: condition.is_empty(),
            io_combine_limit: limit.parse().unwrap(),
            max_pins: pins.parse().unwrap(),
            hits: share.or(hits.strip_prefix("every:").map(|it| Hits::Every(it.parse().unwrap()))),
            ..settings(0, eic.parse().unwrap())
        };
        let (report, records) = bitmap.run(settings);
        let (calls, figures) = (calls_in(&records), report.statistics);
        let ours = [
            if settings.variant == Variant::STREAM19 {
                explained(figures.stream)
            } else {
                String::new()
            },
            calls.split(' ').take(12).join(" "),
            figures.read_calls.to_string(),
            figures.advice_calls.to_string(),
            cksum(&calls).to_string(),
        ];
        assert_eq!(ours, theirs, "{:?}: {line}", settings.variant);
    }
}

fn of_major(major: u32) -> [Variant; 2] {
    [false, true].map(|is_sequential| Variant::of_major(major, is_sequential))
}

#[test]
fn serial_scans_make_the_recorded_calls_of_16_to_19_and_of_the_real_patches() {
    let recorded = |name: &str| {
        let path = in_repository(&format!("sample-data/answers/calls.{name}.txt"));
        let lines = fs::read_to_string(path).unwrap();
        assert!(lines.lines().count() >= 68, "{name}");
        lines
    };
    (16..=19).for_each(|major| check_calls(&recorded(&major.to_string()), of_major(major)));
    check_calls(&recorded("late-decrement"), [Variant::LATE_DECREMENT, Variant::PG16]);
    // The real fix changes only parallel scans, and its recording is the same file.
    check_calls(&recorded("late-decrement"), [Variant::EARLY_DECREMENT, Variant::PG16]);
    check_calls(&recorded("stream-draft"), [Variant::STREAM_DRAFT, Variant::PG16]);
}

/// A fifth of the cases, for time, since each starts a server under strace.
#[test]
fn so_they_do_of_fresh_servers() {
    for (major, bin) in builds("reads and advice").into_iter().filter(|it| it.0 >= 16) {
        check_calls(&script_on(&bin, "sample-data/script/calls.sh", &["5"]), of_major(major));
    }
}

fn with_io_workers(variant: Variant, workers: usize, eic: u16) -> Settings {
    Settings { io_method: IoMethod::Worker, ..scheduled(variant, workers, eic, 1) }
}

fn scattered() -> Bitmap {
    Bitmap::counting(uniform(60_000), "a between 10 and 19", WorkMem::DEFAULT)
}

#[test]
fn io_workers_make_the_reads_one_each_at_a_time_and_nothing_is_advised() {
    let bitmap = scattered();
    let timed = |count| {
        let settings =
            Settings { io_workers: Some([count; 2]), ..with_io_workers(Variant::STREAM18, 0, 16) };
        let report = bitmap.run(settings).0;
        let by_worker =
            Vec::from_iter(report.io_accounts.iter().map(|it| it.statistics.read_calls));
        assert!(by_worker.len() == usize::from(count) && by_worker.iter().all(|&reads| reads > 50));
        assert_eq!(
            [report.statistics.advice_calls, report.accounts[0].statistics.read_calls],
            [0, 0]
        );
        report.elapsed.as_secs_f64()
            / settings.read_delay.as_secs_f64()
            / report.statistics.read_calls as f64
    };
    // Each read's share of the simulated delay.
    for count in [1, 3, 8] {
        assert!((1.0..1.15).contains(&(timed(count) * f64::from(count))), "{count}");
    }
    let alone = bitmap.run(with_io_workers(Variant::STREAM18, 0, 0)).0;
    assert_eq!(alone.accounts[0].statistics.read_calls, alone.statistics.stream.io_count);
}

#[test]
fn the_lowest_idle_io_worker_is_woken() {
    let reads = |eic| {
        scattered()
            .run(with_io_workers(Variant::STREAM18, 0, eic))
            .0
            .io_accounts
            .into_iter()
            .map(|it| it.statistics.read_calls)
    };
    let [first, second, third] = reads(1).collect_array().unwrap();
    assert!(first > 10 * second && third <= 1, "{first} {second} {third}");
}

#[test]
fn a_read_that_finds_the_queue_full_is_made_by_its_own_stream() {
    let bitmap = scattered();
    let (report, records) = bitmap.run(with_io_workers(Variant::STREAM18, 4, 64));
    let (mut queued, mut fallbacks) = (0, 0);
    for record in records {
        match record.event {
            Event::Submitted { .. } => queued += 1,
            Event::BeginRead if record.worker > 4 => queued -= 1,
            Event::Fallback { is_full } => {
                assert_eq!((is_full, queued), (true, 63));
                fallbacks += 1;
            }
            _ => assert!(queued <= 63),
        }
    }
    let own: u64 = report.accounts.iter().map(|it| it.statistics.read_calls).sum();
    assert!(fallbacks > 100 && [own, report.statistics.stream.fallback_reads] == [fallbacks; 2]);
    // One process waits at 64 reads under way, of which the I/O workers hold three.
    let alone = bitmap.run(with_io_workers(Variant::STREAM18, 0, 1000)).0.statistics.stream;
    assert!(alone.fallback_reads == 0 && alone.prefetch_max > 300, "{alone:?}");
}

#[test]
fn under_19_the_io_workers_grow_in_number_while_the_queue_stays_deep() {
    let used = |eic, read_delay| {
        let report = scattered()
            .run(Settings { read_delay, ..with_io_workers(Variant::STREAM19, 0, eic) })
            .0;
        report.io_accounts.iter().filter(|it| it.statistics.read_calls > 0).count()
    };
    // One more starts at once, and then one every 100 ms.
    let [brief, long] = [100, 20_000].map(Duration::from_micros);
    assert_eq!([used(2, long), used(32, brief), used(32, long)], [2, 3, 8]);
}

#[test]
fn a_dead_io_worker_stops_the_scan_with_one_error() {
    /// Panics in an I/O worker's fifth read.
    struct Dies<'a>(bool, &'a Mutex<u32>);

    impl Probe<Event> for Dies<'_> {
        fn emit(&mut self, event: Event) {
            if self.0 && event == Event::BeginRead {
                let mut reads = self.1.lock().unwrap();
                *reads += 1;
                if *reads == 5 {
                    drop(reads);
                    std::panic::resume_unwind(Box::new(()));
                }
            }
        }
    }

    let Bitmap { context, query, built, .. } = &scattered();
    for (variant, workers, schedule_seed) in
        iproduct!([Variant::STREAM18, Variant::STREAM19], [0, 3], [None, Some(1)])
    {
        let settings = Settings { schedule_seed, ..with_io_workers(variant, workers, 8) };
        let (clock, reads) = (settings.clock(), Mutex::new(0));
        let scan =
            SharedScan::new(context, query, Access::Bitmap(built), settings, &clock).unwrap();
        let probes = (0..settings.lanes()).map(|lane| Dies(lane > workers, &reads));
        let error = scan.run(probes, &Progress::default()).unwrap_err().to_string();
        assert!(error.starts_with("an I/O worker died"), "{error}");
    }
}

#[test]
fn alternating_hits_hold_18s_distance_at_2_and_19s_grows_past_them() {
    let bitmap = Bitmap::counting(uniform(4800), "a >= 0", WorkMem::DEFAULT);
    let [old, new] = [Variant::STREAM18, Variant::STREAM19].map(|variant| {
        let settings = Settings { hits: Some(Hits::Every(2)), ..scheduled(variant, 0, 8, 1) };
        let (report, records) = bitmap.run(settings);
        let change = |event| {
            if let Event::Adjust { distance, cause } = event {
                Some((distance, cause))
            } else {
                None
            }
        };
        let changes = Vec::from_iter(records.iter().filter_map(|it| change(it.event)));
        (changes, Finding::of(settings, &report.statistics), report.elapsed)
    });
    let (last, earlier) = old.0.split_last().unwrap();
    assert!(*last == (0, Cause::End) && earlier.len() > 190);
    assert!(earlier.iter().all(|it| [(2, Cause::Miss), (1, Cause::Hit)].contains(it)));
    assert!(new.0.contains(&(16, Cause::Wait)) && new.0.iter().all(|it| it.1 != Cause::Hit));
    assert!(old.1.text.starts_with("hits took back") && !new.1.is_fault && new.2 * 4 < old.2);
}

#[test]
fn under_19_a_read_that_is_not_waited_for_leaves_the_distance_alone() {
    let most = |variant| {
        let settings = Settings {
            read_delay: Duration::from_nanos(1),
            io_combine_limit: 1,
            ..with_io_workers(variant, 0, 1000)
        };
        let stream = scattered().run(settings).0.statistics.stream;
        assert!(stream.io_waits * 10 < stream.io_count, "{stream:?}");
        stream.prefetch_max
    };
    assert!(most(Variant::STREAM19) * 4 < most(Variant::STREAM18));
}

#[test]
fn a_sequential_scan_through_any_stream_gives_the_mapped_scans_answer() {
    let scan = |words: &str| {
        let result = run_words(
            &format!("scan --sample churn --select count(*),sum(a),max(b) --format json{words}"),
            &[],
        )
        .clean()
        .json();
        json!(["rows", "values", "pages"].map(|name| &result[name]))
    };
    let (expected, mut strategies) = (scan(""), STRATEGIES.iter().cycle());
    let methods = iproduct!(["stream18", "stream19"], io_methods())
        .map(|(variant, method)| format!("{variant} --io-method {}", method.name()));
    for (variant, more) in iproduct!(
        methods.chain(["pg16".into(), "stream".into()]),
        ["--eic 4", "--workers 3 --hits 40%"]
    ) {
        let strategy = strategies.next().unwrap().name;
        assert_eq!(
            scan(&format!(" --variant {variant} {more} --strategy {strategy}")),
            expected,
            "{variant} {more}"
        );
    }
}

#[test]
fn a_parallel_sequential_scan_reads_no_further_than_a_workers_chunk_unless_it_has_the_next() {
    let table = Bitmap::counting(uniform(120_000), "", WorkMem::DEFAULT);
    let (report, records) =
        table.run(Settings { is_sequential: true, ..scheduled(Variant::STREAM18, 3, 16, 1) });
    let pulled = |worker| {
        let own = records.iter().filter(move |it| it.worker == worker);
        own.filter_map(|it| if let Event::Pull { block } = it.event { Some(block.0) } else { None })
    };
    // 5,000 blocks have chunks of 2 until the ramp-down, so each worker gets whole pairs.
    for worker in 0..4 {
        let early = Vec::from_iter(pulled(worker).take_while(|&block| block < 4000));
        assert!(
            early.len() > 100
                && early.chunks(2).all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1),
            "worker {worker}"
        );
    }
    assert!((0..4).flat_map(pulled).sorted().eq(0..5000));
    assert!(report.statistics.advice_calls == 0 && report.outcome.totals.rows == 120_000);
}

#[test]
fn hits_in_a_cold_scan_come_from_memory_and_the_rest_from_the_disk() {
    if !has_linux("the test of cold hits") {
        return;
    }
    let scratch = Scratch::on_disk();
    let file = scratch.path("t");
    run(&["gen", "linear", "--rows", "24000", "--out", &file]).assert_says(0, "wrote");
    let Bitmap { context, query, built, .. } =
        &Bitmap::file(file.as_ref(), "a >= 0", WorkMem::DEFAULT);
    let from_disk = |hits| {
        let settings = Settings { hits: Some(hits), cache: Cache::Cold, ..Settings::default() };
        let clock = settings.clock();
        let scan =
            SharedScan::new(context, query, Access::Bitmap(built), settings, &clock).unwrap();
        let report = scan.run_untraced(&Progress::default()).unwrap();
        assert_eq!(report.outcome.totals.rows, 24_000);
        (report.statistics.read_calls, report.accounts[0].usage.unwrap().disk_bytes / 8192)
    };
    let [(no_reads, none), (reads, some)] = [1, 4].map(Hits::Every).map(from_disk);
    assert!((no_reads, reads) == (0, 750) && none < 100 && some >= 750, "{none} {some}");
}

#[test]
fn options_for_reads_are_followed_or_refused_by_name() {
    let bitmap = |words: &str| {
        run_words(&format!("bitmap --sample bitmap --where a<99 --format json {words}"), &[])
    };
    let chosen = |words| {
        let result = bitmap(words).clean().json();
        json!(["variant", "io_method", "hits"].map(|name| &result[name]))
    };
    assert_eq!(
        chosen("--io-method Worker --hits Every=3"),
        json!(["stream18", "worker", "every:3"])
    );
    assert_eq!(chosen("--io-method sync --hits 12.5%"), json!(["pg16", "sync", "12.5%"]));
    assert!(
        bitmap("--hits 100%").json()["read_calls"] == 0
            && bitmap("--hits 0%").json()["read_calls"] == 200
    );
    assert!(bitmap("--eic 1").json()["io_count"].is_null());
    for (words, message) in [
        ("--variant pg16 --io-method worker", "pg16 cannot read by worker"),
        ("--variant stream-uring --io-method sync", "stream-uring cannot read by sync"),
        ("--hits 2", "every:N"),
        ("--hits every:0", "every:N"),
        ("--hits 101%", "to 100%"),
        ("--hits 5% --cache resident", "leave out that or --hits"),
        ("--io-workers 33", "from 1 to 32"),
    ] {
        bitmap(words).assert_says(2, message);
    }
    run_words("scan --sample large --hits 5% --backward", &[]).assert_says(2, "goes forward");
    run_words("--scan seq --variant stream-draft", &[]).assert_says(2, "changes only bitmap scans");
    let mapped = run_json(&["scan", "--sample=large", "--workers=1"]).json();
    assert!(mapped.get("read_calls").is_none() && mapped["workers"] == 1);
}

#[test]
fn a_number_of_io_workers_asks_for_their_method() {
    let run = |words: &str| {
        run_words(
            "bitmap --sample bitmap --where a<9 --io-workers 2 --format",
            &Vec::from_iter(words.split(' ')),
        )
    };
    let result = run("json").clean().json();
    assert_eq!([&result["variant"], &result["io_method"]], ["stream18", "worker"]);
    run("json --variant pg16").assert_says(2, "pg16 cannot read by worker");
}
