//! `bench bitmap`: its grid, its ratios and its tables.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use pgscanviz::internals::bench::bitmap::{
    Against, Candidate, Cell, DEFAULT_ROWS, Grid, Results, Tables, Workload, prose,
};
use pgscanviz::internals::bench::comparison::{Comparison, Measurements};
use pgscanviz::internals::bench::document::{Block, EMAIL_WIDTH, Style, set};
use pgscanviz::internals::bench::interleave::{Interleaver, Sample};
use pgscanviz::internals::bench::stats::median;
use pgscanviz::internals::heap::dataset::Dataset;
use pgscanviz::internals::machine::host::Host;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::{Cache, Variant};
use pgscanviz::internals::source::table_cache::TableCache;
use serde_json::Value;

use crate::bitmap_runs::{Bitmap, scheduled};
use crate::support::{Scratch, has_linux, in_repository, run_words};

/// The default grid, on two cores whatever this machine has.
pub fn default_grid(folder: &str, rows: u64) -> Grid {
    let tables = Tables::Generated(TableCache::new(Some(folder.as_ref())).unwrap());
    Grid { cores: Some(2), ..Grid::with_defaults(tables, rows) }
}

fn some_host() -> Host {
    Host {
        cpu: Some("Some CPU".into()),
        cores: Some(2),
        last_level_cache_bytes: None,
        os: "linux",
        os_release: None,
        arch: "",
        is_virtual: false,
    }
}

/// Invented times, for testing how they are shown: late-decrement is 30% slower at the message's
/// settings, streams are 20% faster at eic 8, and all else is noise.
pub fn invented(grid: &Grid) -> Results {
    let bitmap = Bitmap::sample("bitmap", "a < 9", WorkMem::DEFAULT);
    let statistics = Vec::from_iter(
        grid.candidates.iter().map(|it| bitmap.run(scheduled(it.variant, 4, 8, 0)).0.statistics),
    );
    let cell = |cell: &Cell| {
        let mut interleaver = Interleaver::new(grid.candidates.len() + 1, 1, 0);
        for (candidate, samples) in interleaver.samples.iter_mut().enumerate() {
            let share = match grid.candidates[candidate % grid.candidates.len()].variant {
                variant if variant == Variant::LATE_DECREMENT && cell.is_original() => 1.3,
                variant if variant.is_stream() && cell.eic == 8 => 0.8,
                _ => 1.0,
            };
            let seconds =
                |round: usize| share * (0.05 + ((round * 7 + candidate * 3) % 11) as f64 / 5000.0);
            samples.extend((0..21).map(seconds).map(|seconds| Sample {
                seconds,
                cpu_seconds: 0.0,
                counts: [None; 5],
            }));
        }
        let mut cell =
            Comparison::of_samples(&interleaver.samples, grid.candidates.len(), grid.family())?;
        for (timing, &last) in cell.timings.iter_mut().zip(&statistics) {
            timing.measured.statistics = Some(last);
        }
        Some(Ok(Arc::new(cell)))
    };
    Results { cells: grid.cells.iter().map(cell).collect(), ..Results::default() }
}

#[test]
fn only_cells_beyond_the_noise_get_a_colour_and_a_bare_sign() {
    let mut grid = default_grid("tables", DEFAULT_ROWS);
    assert!(grid.cells.iter().any(|cell| cell.is_original()));
    let results = invented(&grid);
    let text = |grid: &Grid, has_colour, style| {
        set(
            &prose::report(grid, &results, &some_host(), "pgscanviz bench bitmap", has_colour),
            style,
        )
    };
    let email = text(&grid, false, Style::Email);
    assert!(email.lines().all(|line| line.is_ascii() && line.len() <= EMAIL_WIDTH));
    assert!(email.lines().count() <= 40, "warnings need room too: {email}");
    insta::assert_snapshot!("email", email);
    // Two cells are slower and four faster, whatever NO_COLOR says.
    crossterm::style::force_color_output(true);
    assert_eq!(text(&grid, true, Style::Terminal).matches("\x1b[38;").count(), 6);
    grid.against = Against::Previous;
    let markdown = text(&grid, false, Style::Markdown);
    assert!(markdown.contains("Against late-decrement, early-decrement (the fix) was faster on"));
}

#[test]
fn a_grid_of_several_widths_has_a_table_for_each_variant() {
    let workloads = [4, 16].map(|matches| Workload::Generated {
        dataset: Dataset::ALL[2],
        rows: DEFAULT_ROWS,
        matches,
    });
    let cells = Cell::all(&workloads, &[0, 4], &[1], &[Cache::Cold, Cache::Warm]);
    let grid = Grid { cells, ..default_grid("tables", DEFAULT_ROWS) };
    let blocks =
        prose::report(&grid, &invented(&grid), &some_host(), "pgscanviz bench bitmap", false);
    insta::assert_snapshot!("widths", set(&blocks, Style::Email));
}

#[test]
fn every_cell_of_a_grid_is_timed_and_its_ratio_is_one_of_medians() {
    if !has_linux("the test of a timed grid") {
        return;
    }
    let scratch = Scratch::on_disk();
    let bench = |words: &str| {
        let grid = "--rows 20000 --datasets uniform,cyclic-fuzz --matches 2,8 --workers 0,2 --eic 0,8 --cache warm,resident";
        run_words(
            &format!(
                "bench bitmap {grid} --rounds 3 --variants pg16,stream,early-adjust {words} --dir"
            ),
            &[&scratch.path("")],
        )
    };
    for (against, baselines) in [("first", [0, 0, 0]), ("previous", [0, 0, 1])] {
        let report = bench(&format!("--format json --against {against}")).json();
        let rows = report["results"].as_array().unwrap();
        assert!(rows.len() == 32 * 3 && report["machine"]["cores"].is_u64());
        let key = |row: &Value| {
            ["variant", "dataset", "matches", "workers", "eic", "cache"]
                .map(|field| row[field].to_string())
        };
        assert_eq!(
            rows.iter().map(key).collect::<std::collections::HashSet<_>>().len(),
            rows.len()
        );
        for cell in rows.chunks(3) {
            for (row, baseline) in cell.iter().zip(baselines.map(|n| &cell[n])) {
                let figure = |field: &str| row[field].as_f64().unwrap();
                let rounds: Vec<f64> =
                    serde_json::from_value(row["seconds_by_round"].clone()).unwrap();
                assert!(
                    rounds.len() == 3
                        && (median(&rounds) / figure("median_seconds") - 1.0).abs() < 1e-9
                );
                let expected =
                    figure("median_seconds") / baseline["median_seconds"].as_f64().unwrap();
                assert!(
                    (figure("ratio") / expected - 1.0).abs() < 1e-9
                        && row["against"] == baseline["variant"]
                );
                assert!(
                    figure("ratio_low") <= figure("ratio")
                        && figure("ratio") <= figure("ratio_high")
                );
                assert_eq!(
                    row["advice_calls"] == 0,
                    row["eic"] == 0 || row["cache"] == "resident",
                    "{row}"
                );
            }
        }
    }
    let csv = bench("--format csv --clean");
    csv.assert_says(0, "removed 2 generated tables");
    assert!(csv.stdout.starts_with(
        "variant,dataset,matches,workers,eic,cache,median_seconds,ratio,ratio_low,ratio_high,"
    ));
    assert!(csv.stdout.lines().count() == 97 && scratch.names().is_empty());
}

#[test]
fn a_sweep_times_every_combination_in_one_cell_and_names_the_winner() {
    let scratch = Scratch::on_disk();
    // The simulated delay makes the winner certain.
    let sweep = |words: &str| {
        let table = "--rows 40000 --datasets uniform --matches 1 --cache warm --read-delay 200us --rounds 3";
        run_words(&format!("bench bitmap {table} {words} --dir"), &[&scratch.path("")])
    };
    let trace = scratch.path("trace");
    let all = format!(
        "--sweep eic=0,8 --io-method sync,worker --sweep work_mem=64kB,4MB --format json --save-trace {trace}"
    );
    let report = sweep(&all).json();
    let rows = report["results"].as_array().unwrap();
    let settings =
        |row: &Value| ["variant", "io_method", "eic", "work_mem"].map(|name| row[name].to_string());
    assert!(rows.len() == 8 && rows.iter().map(settings).all_unique());
    let ranked = rows.iter().sorted_by_key(|row| row["rank"].as_u64());
    assert!(ranked.map(|row| row["median_seconds"].as_f64().unwrap()).is_sorted());
    for row in rows {
        assert_eq!(
            row["advice_calls"] != 0,
            row["eic"] == 8 && row["io_method"] == "sync",
            "{row}"
        );
        assert!(row["rank"] != 1 || row["level_with_fastest"] == true && row["eic"] == 8, "{row}");
    }
    // The saved run's screen gives the last candidate the verdict that the report gave it.
    let (last, first) = (&rows[7], "stream18, sync, eic 0, 64kB");
    let ratio = last["ratio"].as_f64().unwrap();
    let finding = match last["verdict"].as_str().unwrap() {
        verdict @ ("faster" | "slower") => {
            format!("was {verdict} than {first}, and took {ratio:.2}")
        }
        "inconclusive" => format!("took {ratio:.2}"),
        _ => format!("took the same time as {first}"),
    };
    let screen = crate::exports::after_script("[[step]]\nkeys = 'right*7'", &[&trace]);
    let sentence = format!("stream18, worker, eic 8, 4MB {finding}");
    assert!(crate::exports::words(&screen).contains(&sentence), "{sentence}\n{screen}");
    sweep("--sweep eic=4").assert_says(2, "two or more values");
    sweep("--sweep workers=1,2").assert_says(2, "io_method=sync,worker");
    sweep("--variants pg16 --sweep io_method=sync,worker")
        .assert_says(2, "pg16 cannot read by worker");
}

#[test]
fn a_sweep_has_a_winner_only_if_the_rest_are_clearly_slower() {
    let eics = [1, 8, 64];
    let candidates = Candidate::all(&[Variant::STREAM18], &[], &eics, &[]);
    let mut grid = Grid { candidates, ..default_grid("", 1000) };
    grid.cells.truncate(1);
    let verdict = |times: [f64; 3], noise: f64| {
        let rounds = |(shift, time): (usize, f64)| Measurements {
            seconds_by_round: (0..11)
                .map(|round| time * (1.0 + ((round + shift) % 3) as f64 * noise))
                .collect(),
            ..Default::default()
        };
        let all = times.into_iter().chain([times[0]]).enumerate().map(rounds).collect();
        let cells = vec![Comparison::with_control(all, 3, grid.family()).map(|it| Ok(it.into()))];
        let blocks = prose::report(
            &grid,
            &Results { cells, ..Default::default() },
            &Host::describe(),
            "",
            false,
        );
        blocks
            .into_iter()
            .find_map(|block| if let Block::Paragraph(text) = block { Some(text) } else { None })
            .unwrap()
    };
    assert!(verdict([3.0, 1.0, 2.0], 0.05).starts_with("The winner is stream18, eic 8:"));
    let level = verdict([3.0, 1.01, 1.0], 0.002);
    assert_eq!(level, "The fastest was stream18, eic 64, and 1 other setting took the same time.");
    let noisy = verdict([3.0, 1.01, 1.0], 0.05);
    assert!(
        noisy.starts_with("No setting won.") && noisy.contains("1 other setting is inconclusive")
    );
}

#[test]
fn a_users_file_is_not_dropped_from_the_cache_unless_that_is_asked_for() {
    let file = in_repository("sample-data/bitmap.heap");
    let bench = run_words(
        "bench bitmap --rounds 3 --eic 1 --format json",
        &[file.to_str().unwrap(), "--where", "a < 9"],
    );
    bench.assert_says(0, "only warm scans");
    let report = bench.json();
    let is_warm = |row: &Value| {
        row["cache"] == "warm" && row["dataset"] == "bitmap.heap" && row["matches"].is_null()
    };
    assert!(report["results"].as_array().unwrap().iter().all(is_warm));
    run_words("bench bitmap --where", &["a = 1"]).assert_says(2, "needs a SOURCE");
    run_words("bench bitmap --sample bitmap --matches 4", &[]).assert_says(2, "--matches");
}

#[test]
fn the_messages_cells_come_first_and_a_deadline_or_an_interrupt_keeps_them() {
    let scratch = Scratch::on_disk();
    let grid = Grid { rounds: 3, ..default_grid(&scratch.path(""), 2000) };
    let (progress, mut seen) = (Progress::default(), 0);
    let stop_after_two = |results: &Results| {
        seen += 1;
        assert!(results.time_left.is_some() && results.cells.iter().flatten().count() == seen);
        if seen == 2 {
            progress.cancel();
        }
    };
    let results = grid.run(&progress, stop_after_two).unwrap();
    assert!(results.is_interrupted);
    assert!(
        grid.cells
            .iter()
            .zip(&results.cells)
            .all(|(cell, ran)| ran.is_some() == cell.is_original())
    );

    let hurried = Grid { time_limit: Some(Duration::ZERO), ..grid };
    let results = hurried.run(&Progress::default(), |_| {}).unwrap();
    assert!(
        !results.is_interrupted && results.warnings()[0].cause.starts_with("8 cells did not fit")
    );
}
