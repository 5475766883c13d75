//! Bitmaps from a table's real indexes, against EXPLAIN; and the settings that a server gives.

use std::collections::HashSet;

use itertools::Itertools;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::bitmap::WorkMem;
use pgscanviz::internals::scan::io::Settings;
use pgscanviz::internals::source::server::Server;
use pgscanviz::internals::source::{Instance, Source};
use serde_json::{Value, json};

use crate::bitmap_runs::Bitmap;
use crate::postgres::{Postgres, Session};
use crate::private_server::{BITMAP_ONLY, major_of};
use crate::support::{query, run, run_json, run_words, seeds};

fn with_tables(server: Postgres) -> Postgres {
    server.session("postgres").run("create extension pageinspect");
    server.run_script("postgres", "indexes.sql");
    server
}

fn open(instance: Instance) -> Source {
    let listing = instance.list(false).unwrap();
    instance.open(&listing, listing.find("t").unwrap(), None, &Progress::default()).unwrap()
}

/// One or two conditions that an index takes, and perhaps one that none does.
fn random_condition(rng: &mut fastrand::Rng) -> String {
    let (low, width) = (rng.i32(0..600), rng.i32(20..400));
    let mut indexed = vec![
        format!("a between {low} and {}", low + width),
        format!("b < {width}"),
        "b is null".into(),
        format!("c >= 'a prefix that all share {}'", 600 + width),
        format!("e in ('2024-01-03', '2024-01-0{}', '2024-02-01') and d > -{low}", rng.u8(4..10)),
        format!("e > '2024-01-25' and d <= -{}.5", width / 2),
        format!("m > 'sad' and f > {width}"),
        "g".into(),
        "h < '2'".into(),
        "p in ('1', '20', '7')".into(),
    ];
    let filters = [
        "u < 500",
        "a <> 7",
        "a < 700.5",
        "p > '2'",
        "h <> '11'",
        "b not in (1, 2)",
        "h > '3'::text",
    ];
    rng.shuffle(&mut indexed);
    indexed.dedup_by_key(|text| text.as_bytes()[0]);
    indexed.truncate(rng.usize(1..=2));
    indexed.extend(rng.choice(filters).filter(|_| rng.bool()).map(String::from));
    indexed.join(" and ")
}

/// The indexes of a serial bitmap scan, and its rows, exact and lossy pages, and rows removed.
fn explain(session: &mut Session, condition: &str) -> (Vec<String>, [u64; 5]) {
    let sql =
        format!("explain (analyze, timing off, format json) select * from t where {condition}");
    let plan = &serde_json::from_str::<Value>(&session.value(&sql)).unwrap()[0]["Plan"];
    assert_eq!(plan["Node Type"], "Bitmap Heap Scan", "{condition}");
    let below = &plan["Plans"][0];
    let scans = below["Plans"].as_array().cloned().unwrap_or(vec![below.clone()]);
    // 12 quotes a name even in JSON.
    let name = |scan: &Value| scan["Index Name"].as_str().unwrap().trim_matches('"').into();
    let names = scans.iter().map(name).collect();
    let counts = [
        "Actual Rows",
        "Exact Heap Blocks",
        "Lossy Heap Blocks",
        "Rows Removed by Index Recheck",
        "Rows Removed by Filter",
    ];
    (names, counts.map(|name| plan[name].as_f64().unwrap_or(0.0) as u64))
}

#[test]
fn counts_equal_those_of_an_explain_that_uses_the_same_indexes_on_every_major() {
    let mut shapes = HashSet::new();
    let bins = Postgres::every_bin("indexes");
    for bin in bins.iter().unique_by(|bin| major_of(bin)) {
        let (major, server) = (major_of(bin), with_tables(Postgres::start_from(bin, &[])));
        let source = open(Instance::Server(Server::new(&server.dsn(), None).unwrap()));
        let mut session = server.session("postgres");
        // Dear rows and cheap index entries make the planner take every index that it can.
        let costs = ["cpu_tuple_cost=10", "cpu_index_tuple_cost=0", "cpu_operator_cost=0"];
        BITMAP_ONLY.iter().chain(&costs).for_each(|it| _ = session.run(&format!("set {it}")));
        for seed in seeds(24) {
            let rng = &mut fastrand::Rng::with_seed(seed * 100 + u64::from(major));
            let (condition, work_mem) =
                (random_condition(rng), WorkMem([64, 64, 100, 4096][rng.usize(..4)]));
            let (chosen_indexes, theirs) =
                explain(session.run(&format!("set work_mem = {}", work_mem.0)), &condition);
            let case = format!("{major}: {condition}, by {chosen_indexes:?} in {work_mem}");
            let context = ScanContext { chosen_indexes, ..ScanContext::new(source.clone()) };
            let bitmap =
                Bitmap::of(context.clone(), query(&context, "count(*)", &condition), work_mem);
            let report = bitmap.run(Settings::default()).0;
            let (it, rows) = (report.statistics, report.outcome.totals.rows);
            assert_eq!(
                [rows, it.exact_pages, it.lossy_pages, it.removed_by_recheck, it.removed_by_filter],
                theirs,
                "{case}"
            );
            shapes.insert([context.chosen_indexes.len() > 1, theirs[2] > 0, theirs[4] > 0]);

            // One kilobyte less than the size that is named must make some index's bitmap lossy.
            let exact = bitmap.built.indexes.exact_work_mem;
            if let ([_], true) = (&context.chosen_indexes[..], exact > WorkMem::MIN) {
                let mut is_lossy = |size: u32| {
                    let (names, counts) =
                        explain(session.run(&format!("set work_mem = {size}")), &condition);
                    (names == context.chosen_indexes).then_some(counts[2] > 0)
                };
                assert!(
                    is_lossy(exact.0) != Some(true) && is_lossy(exact.0 - 1) != Some(false),
                    "{case}"
                );
            }
        }
        drop(session);
        server.control(&["stop"]);
        let stopped = open(Instance::in_directory(server.data().as_ref(), None).unwrap());
        assert!(stopped.indexes == source.indexes && source.indexes.unwrap().len() == 8, "{major}");
    }
    assert!(bins.len() < 3 || shapes.len() == 8, "{shapes:?}");
}

#[test]
fn the_result_names_its_indexes_and_points_to_a_real_server_for_other_kinds() {
    let Some(server) = Postgres::with_defaults("choosing indexes").map(with_tables) else { return };
    let bitmap = |table: &str, condition: &str, more: &[&str]| {
        server.fetch(
            &[&["bitmap", "--format=json", "--table", table, "--where", condition], more].concat(),
        )
    };
    let told = |table, condition, more: &[&str]| {
        let result = bitmap(table, condition, more).json();
        json!(["indexes", "imagined_index", "index_condition", "filter"].map(|name| &result[name]))
    };
    // The index with fewer entries comes first, as in a plan.
    assert_eq!(
        told("t", "a < 500 and u = 1 and b = 3", &[]),
        json!([["t_b", "t_a"], null, "a < 500 and b = 3", "u = 1"])
    );
    assert_eq!(
        told("t", "a < 500 and c = 'x' and b = 3", &["--indexes", " T_A, public.\"By C\""]),
        json!([["t_a", "\"By C\""], null, "a < 500 and c = 'x'", "b = 3"])
    );
    assert_eq!(
        told("t", "u = 1 and a <> 2", &[]),
        json!([[], "a B-tree on (u)", "u = 1", "a <> 2"])
    );
    assert_eq!(told("others", "e = 1", &[])[0], json!(["others_e"]));
    assert_eq!(told("others", "e = 1 and a = 1", &[])[0], json!(["others_e_a"]));
    for (column, index, kind) in [
        ("a", "hash", "a hash index"),
        ("b", "some", "a partial index"),
        ("c", "sum", "an index on an expression"),
    ] {
        let (condition, index) = (format!("{column} <> 20"), format!("others_{index}"));
        let notes = bitmap("others", &condition, &[]).json()["index_notes"].to_string();
        assert!(notes.contains(&format!("{index} ({kind})")) && notes.contains("--sql"), "{notes}");
        let refusal = format!("is {kind}, and only plain B-trees are modelled; --sql");
        bitmap("others", &condition, &["--indexes", &index]).assert_says(1, &refusal);
    }
    bitmap("others", "d = '1'", &["--indexes=others_posix"])
        .assert_says(1, "can be searched for nothing");
    bitmap("t", "a = 1", &["--indexes=t_z"])
        .assert_says(1, "no index t_z; it has t_a, t_b, \"By C\"");

    // A filter needs each row, so no page may be counted from the bitmap.
    let skipping = bitmap("t", "a < 500 and u < 500", &["--skip-fetch"]);
    skipping.assert_says(0, "a filter has to test its rows");
    let rows = server.session("postgres").value("select count(*) from t where a < 500 and u < 500");
    assert_eq!(skipping.json()["rows"].to_string(), rows);
}

#[test]
fn choosing_indexes_plans_nothing_on_the_server() {
    let Some(server) = Postgres::with_defaults("planning") else { return };
    let mut session = server.session("postgres");
    let trap = |body| {
        format!(
            "create or replace function trap() returns int immutable language plpgsql as $$ begin {body}; end $$"
        )
    };
    session
        .run("create extension pageinspect; create table t (a int); insert into t values (1)")
        .run(&trap("return 0"));
    session
        .run("create index on t (a) where a > trap(); create index on t (a)")
        .run(&trap("raise 'it ran'"));
    assert!(server.session("postgres").attempt("explain select * from t where a = 1").is_err());
    let result =
        server.fetch(&["bitmap", "--table=t", "--where=a = 1", "--format=json"]).clean().json();
    assert_eq!(json!([result["rows"], result["indexes"]]), json!([1, ["t_a_idx1"]]));
}

#[test]
fn a_file_has_an_imagined_index() {
    let of =
        |condition| run_json(&["bitmap", "--sample=bitmap", "--where", condition]).clean().json();
    let (both, neither) = (of("b < 4000 and a < 50 and a <> 7"), of("a <> 7"));
    assert_eq!([&both["imagined_index"], &both["filter"]], ["a B-tree on (b, a)", "a <> 7"]);
    assert_eq!(
        json!([neither["imagined_index"], neither["removed_by_filter"]]),
        json!(["a partial index of the matching rows", 0])
    );
    let sevens = of("b < 4000 and a = 7")["rows"].clone();
    assert!(both["removed_by_filter"] == sevens && sevens != 0);
    assert!(
        run(&["bitmap", "--sample=bitmap", "--where=a = 1"])
            .stdout
            .contains("a B-tree on (a) is imagined")
    );
    run_words("bitmap --sample bitmap --where a=1 --indexes i", &[])
        .assert_says(1, "name the table with --table");
    run_words("bitmap --sample bitmap --where a=1 --indexes", &["i j"])
        .assert_says(2, "separated by commas");
}

#[test]
fn a_servers_settings_are_the_defaults() {
    for bin in Postgres::every_bin("a server's settings").iter().filter(|bin| major_of(bin) >= 16) {
        let (major, server) = (major_of(bin), Postgres::start_from(bin, &[]));
        let mut session = server.session("postgres");
        session.run("create extension pageinspect; create table t as select 1 a");
        let used = |words: &str| {
            let arguments = Vec::from_iter(words.split(' ').chain([
                "--table=t",
                "--where=a = 1",
                "--format=json",
            ]));
            let result = server.fetch(&arguments).json();
            json!(
                ["variant", "io_method", "eic", "work_mem", "io_combine_limit", "max_pins"]
                    .map(|name| &result[name])
            )
        };
        let stream = format!("stream{major}");
        let (bitmap, sequential) = match major {
            16 => (
                json!(["pg16", "sync", 1, "4MB", null, null]),
                json!(["pg16", "sync", 0, null, null, null]),
            ),
            17 => (
                json!(["pg16", "sync", 1, "4MB", null, null]),
                json!(["stream", "sync", 1, null, 16, 127]),
            ),
            _ => (
                json!([stream, "worker", 16, "4MB", 16, 94]),
                json!([stream, "worker", 16, null, 16, 94]),
            ),
        };
        assert_eq!([used("bitmap"), used("scan --cache=warm")], [bitmap, sequential], "{major}");
        session.run("alter role postgres set work_mem = '100kB'; alter role postgres set effective_io_concurrency = 5");
        assert_eq!(
            used("bitmap --variant=stream18 --io-method=sync --io-combine-limit=2 --max-pins=9"),
            json!(["stream18", "sync", 5, "100kB", 2, 9])
        );
        session.run("alter tablespace pg_default set (effective_io_concurrency = 7)");
        assert_eq!([&used("bitmap")[2], &used("bitmap --eic=3")[2]], [7, 3], "{major}");
    }
}
