//! The `bitmap` command: its counts against a server's, its caches and its warnings.

use std::fs::{self, File};
use std::path::Path;

use pgscanviz::internals::machine::host;
use pgscanviz::internals::scan::MAX_WORKERS;
use pgscanviz::internals::scan::io::Variant;
use serde_json::Value;

use crate::bitmap_runs::variants;
use crate::support::{
    PAGE, Run, Scratch, did_not_run, has_linux, in_repository, run, run_words, sample_bytes,
};

fn bitmap(file: &str, filter: &str, words: &str) -> Run {
    run_words(format!("bitmap --format json {words}").trim_end(), &[file, "--where", filter])
}

/// Checks the lines that `explain.sh` prints.
pub fn check_explained(lines: &str) {
    let (scratch, variants) = (Scratch::new(), variants());
    let (generated, mut made) = (scratch.path("t"), "");
    assert!(lines.lines().count() >= 48);
    for (number, line) in lines.lines().enumerate() {
        let fields: Vec<&str> = line.split('|').collect();
        let [table, filter, work_mem, ref counts @ ..] = fields[..] else { panic!("{line}") };
        let file = if Path::new(table).is_absolute() { table } else { &generated };
        if file == generated && std::mem::replace(&mut made, table) != table {
            run_words(&format!("gen {table} --force --out"), &[file]).assert_says(0, "wrote");
        }
        let (variant, workers) = (variants[number % variants.len()].name(), number % 2 * 3);
        let words = format!(
            "bitmap --format json --variant {variant} --workers {workers} --eic 4 --work-mem {work_mem}"
        );
        let result = run_words(&words, &[file, "--where", filter, "--columns", "a int8, b int8"])
            .clean()
            .json();
        let ours = ["rows", "exact_pages", "lossy_pages", "removed_by_recheck"]
            .map(|field| result[field].to_string());
        assert_eq!(ours, counts, "{line}");
    }
}

#[test]
fn exact_lossy_and_removed_counts_equal_explains() {
    check_explained(&fs::read_to_string(in_repository("sample-data/answers/explain.txt")).unwrap());
}

/// Asks the kernel directly, so that the program's own check is not what checks the program.
fn cached_bytes(path: &str) -> u64 {
    // SAFETY: the mapping is never read.
    let mapping = unsafe { memmap2::Mmap::map(&File::open(path).unwrap()) }.unwrap();
    let page_size = rustix::param::page_size();
    let mut flags = vec![0_u8; mapping.len().div_ceil(page_size)];
    // SAFETY: `flags` has a byte for each page of the mapping.
    let status = unsafe {
        libc::mincore(mapping.as_ptr() as *mut _, mapping.len(), flags.as_mut_ptr().cast())
    };
    assert_eq!(status, 0);
    (flags.iter().filter(|&flag| flag & 1 == 1).count() * page_size) as u64
}

#[test]
fn a_cold_scan_finds_the_file_out_of_the_cache_and_leaves_it_unchanged() {
    if !has_linux("the test of a cold scan") {
        return;
    }
    let scratch = Scratch::on_disk();
    let file = scratch.path("t");
    run(&["gen", "linear", "--rows", "100000", "--out", &file]).assert_says(0, "wrote");
    let before = (fs::read(&file).unwrap(), fs::metadata(&file).unwrap().modified().unwrap());
    let cached = || cached_bytes(&file);
    assert!(bitmap(&file, "a = 500", "--cache warm").clean().json()["seconds"].is_f64());
    assert!(cached() > 2000 * PAGE as u64);
    let cold = bitmap(&file, "a = 500", "--cache cold").json();
    if let Some(why) = cold["not_cold"].as_str() {
        assert!(cached() > 0 && cold["seconds"].is_null());
        return did_not_run("the test of a cold scan", why);
    }
    // Only the five blocks that were read, and the kernel's read-ahead, are back.
    assert!(cold["seconds"].is_f64() && cold["rows"] == 100 && cached() < 1000 * PAGE as u64);
    assert!(before == (fs::read(&file).unwrap(), fs::metadata(&file).unwrap().modified().unwrap()));
}

#[test]
fn on_tmpfs_a_cold_scan_has_its_rows_but_no_time() {
    if !has_linux("the test of tmpfs") {
        return;
    }
    let Ok(folder) = tempfile::tempdir_in("/dev/shm") else {
        return did_not_run("the test on tmpfs", "/dev/shm takes no files");
    };
    let (folder, file) =
        (folder.path().to_str().unwrap(), format!("{}/t", folder.path().display()));
    run(&["gen", "linear", "--rows", "10000", "--out", &file]).assert_says(0, "wrote");
    let scan = bitmap(&file, "a = 50", "--cache cold");
    scan.assert_says(0, "not cold, so it has no time: the file is on tmpfs");
    let result = scan.json();
    assert!(
        result["rows"] == 100
            && result["seconds"].is_null()
            && result["by_worker"][0]["reading_seconds"].is_null()
    );
    assert!(
        run(&["bitmap", &file, "--where", "a = 50", "--cache", "cold"])
            .stdout
            .contains("n/a (not cold)")
    );

    let grid = run_words(
        "bench bitmap --rows 2000 --datasets linear --rounds 3 --format json --dir",
        &[folder],
    );
    grid.assert_says(0, "cold cells are n/a: the file is on tmpfs");
    for row in grid.json()["results"].as_array().unwrap() {
        assert_eq!(
            [row["median_seconds"].is_null(), row["unavailable"].is_string()],
            [row["cache"] == "cold"; 2]
        );
    }
}

#[test]
fn skip_fetch_follows_the_visibility_map_and_says_when_it_cannot() {
    let scratch = Scratch::new();
    let file = scratch.write("t", sample_bytes("churn"));
    scratch.write(
        "t.pgscanviz.json",
        fs::read(in_repository("sample-data/churn.heap.pgscanviz.json")).unwrap(),
    );
    let rows = bitmap(&file, "a > 0", "").json()["rows"].clone();
    let skipping = |words: &str| {
        let scan = bitmap(&file, "a > 0", &format!("--skip-fetch {words}"));
        assert_eq!(scan.json()["rows"], rows);
        (scan.json()["skipped_pages"].as_u64().unwrap(), scan.stderr)
    };
    assert!(matches!(skipping(""), (0, warning) if warning.contains("without a visibility map")));
    // A map that calls every page all-visible, as one copied at another time might.
    scratch.write("t_vm", [0xFF; PAGE]);
    assert!(skipping("").1.contains("visibility map disagrees"));

    let vacuumed = in_repository("sample-data/vacuumed.heap");
    let counts = |words: &str| {
        let result = bitmap(vacuumed.to_str().unwrap(), "a > 0", words).json();
        ["rows", "skipped_pages", "read_calls", "advice_calls"]
            .map(|field| result[field].as_u64().unwrap())
    };
    let [rows, _, pages, _] = counts("");
    for variant in variants() {
        assert_eq!(
            counts(&format!("--skip-fetch --variant {}", variant.name())),
            [rows, pages, 0, 0]
        );
    }
    assert_eq!(counts("--skip-fetch --select sum(a)")[..3], [rows, 0, pages]);
    let tids = |words| run_words(words, &["--where", "a > 0"]).stdout;
    assert!(
        tids("bitmap --sample vacuumed --tids --skip-fetch")
            == tids("scan --sample vacuumed --tids")
    );
}

#[test]
fn a_read_stops_at_the_end_of_a_segment() {
    let scratch = Scratch::new();
    let pages = &sample_bytes("large")[..20 * PAGE];
    let file = scratch.write("t", []);
    let first = File::options().write(true).open(&file).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&first, pages, ((1 << 30) - pages.len()) as u64)
        .unwrap();
    scratch.write("t.1", pages);
    for variant in variants().into_iter().filter(|variant| variant.is_stream()) {
        let words = format!(
            "bitmap --verify=off --format json --eic 8 --variant {} --columns",
            variant.name()
        );
        let result = run_words(&words, &["a int8", &file, "--where", "a > 0"]).clean().json();
        // 1, 2, 4, 8 and 5 blocks; then the rest of that run of 16, and 9 more.
        // With no ramp, that is 16 and 4 in each segment.
        let reads = if variant.name().starts_with("stream-") && variant != Variant::STREAM_URING {
            4
        } else {
            7
        };
        assert_eq!([&result["rows"], &result["read_calls"]], [40 * 185, reads], "{variant:?}");
    }
}

#[test]
fn figures_say_where_they_came_from_and_too_many_workers_are_warned_of() {
    if !has_linux("the test of a real bitmap scan's times") {
        return;
    }
    let file = in_repository("sample-data/bitmap.heap");
    let scan = |words: &str| bitmap(file.to_str().unwrap(), "a < 50", words);
    let [seeded, again] = [(); 2].map(|()| scan("--workers 64 --schedule-seed 5"));
    assert!(seeded.stdout == again.stdout && seeded.stderr.is_empty());
    let (seeded, real) = (seeded.json(), scan("--variant stream-skip-last").json());
    assert_eq!([&seeded["provenance"], &real["provenance"]], ["simulated", "measured"]);
    assert_eq!([&seeded["reconstruction"], &real["reconstruction"]], [false, true]);
    assert!(real["mean_counter"].is_null() && seeded["mean_distance"].is_null());
    for field in
        ["spinning_seconds", "sleeping_seconds", "voluntary_switches", "involuntary_switches"]
    {
        assert!(
            seeded["by_worker"][0][field] == Value::Null && real["by_worker"][0][field].is_number()
        );
    }
    match host::cores().unwrap() {
        cores @ ..=MAX_WORKERS => {
            assert!(!scan(&format!("--workers {}", cores - 1)).stderr.contains("outnumber"));
            scan(&format!("--workers {cores}")).assert_says(0, "outnumber");
        }
        _ => did_not_run("the test of too many workers", "there are more cores than workers"),
    }
    scan("--recheck-flag current").assert_says(0, "needs --skip-fetch");
    scan("--work-mem 63kB").assert_says(2, "from 64kB");
}

#[test]
fn the_released_csv_columns_keep_their_places() {
    let csv = run_words("bitmap --sample bitmap --format csv --where", &["a = 1"]).clean().stdout;
    let released = "variant,workers,eic,exact_pages,lossy_pages,removed_by_recheck,advice_calls,late_advice_calls,\
        out_of_sync,mean_counter,mean_lead,seconds,provenance,rows,assumed,damaged_pages,count(*)";
    assert_eq!(csv.lines().next(), Some(released));
}
