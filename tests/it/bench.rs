//! The form of `bench seq`'s results. No test depends on how long anything takes.

use pgscanviz::scan::seq::STRATEGIES;

use crate::support::{Scratch, run, run_json};

#[test]
fn with_no_source_it_runs_the_three_queries_on_a_table_that_it_reuses() {
    let scratch = Scratch::new();
    let args = ["bench", "seq", "--rows", "5000", "--rounds", "3", "--dir", &scratch.path("")];
    let first = run_json(&args);
    first.assert_says(0, "wrote 5,000 rows");
    let report = first.json();
    let results = report["results"].as_array().unwrap();
    let queries = ["count(*) where c is not null", "sum(a), sum(b), sum(c)", "sum(c)"];
    assert_eq!(results.len(), queries.len() * (STRATEGIES.len() + 1));
    for (rows, query) in results.chunks(STRATEGIES.len() + 1).zip(queries) {
        let names = STRATEGIES.iter().map(|strategy| strategy.name).chain(["plain-read"]);
        for (row, name) in rows.iter().zip(names) {
            assert_eq!(
                [&row["strategy"], &row["query"], &row["placement"]],
                [name, query, "in-order"]
            );
            let [seconds, ratio, low, high] =
                ["median_seconds", "ratio", "ratio_low", "ratio_high"]
                    .map(|field| row[field].as_f64().unwrap());
            assert!(low <= ratio && ratio <= high);
            assert!(
                (ratio / (seconds / rows[0]["median_seconds"].as_f64().unwrap()) - 1.0).abs()
                    < 1e-9
            );
        }
    }
    assert!(report["format"] == 1 && report["machine"].is_object());
    assert!(!run(&args).stderr.contains("wrote"));
}

#[test]
fn the_table_and_the_csv_name_the_placement_and_the_chosen_strategies() {
    let bench = |format| {
        run(&[
            "bench",
            "seq",
            "--sample",
            "churn",
            "--strategies",
            "andres, david",
            "--placement",
            "shuffled",
            "--rounds",
            "3",
            "--format",
            format,
        ])
        .stdout
    };
    let table = bench("table");
    assert!(
        ["placement shuffled", "measured", "× reverse", "next-tuple *", "reconstruction"]
            .iter()
            .all(|words| table.contains(words)),
        "{table}"
    );
    let csv = bench("csv");
    let starts = [
        "strategy,query,placement,memory,median_seconds,ratio,ratio_low,ratio_high",
        "reverse,count(*),shuffled,",
        "next-tuple,",
        "plain-read,",
    ];
    assert!(
        csv.lines().count() == 4
            && csv.lines().zip(starts).all(|(line, start)| line.starts_with(start)),
        "{csv}"
    );
}
