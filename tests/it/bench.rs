//! The form of `bench seq`'s results. No test depends on how long anything takes.

use std::process::{Command, Stdio};

use pgscanviz::internals::bench::comparison::Comparison;
use pgscanviz::internals::bench::document::{Style, set};
use pgscanviz::internals::bench::interleave::Sample;
use pgscanviz::internals::bench::seq::data::Data;
use pgscanviz::internals::bench::seq::{
    BenchSetup, Design, Experiment, Load, Method, Results, Site, SiteResults, Update, freund, prose,
};
use pgscanviz::internals::machine::counters::Count;
use pgscanviz::internals::machine::host::Host;
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::machine::numa::Policy;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::ScanContext;
use pgscanviz::internals::scan::seq::{Plan, STRATEGIES};
use pgscanviz::internals::source::table::Table;
use pgscanviz::internals::source::{ActualPlacement, Placement};
use pgscanviz::internals::warning::sentences;
use serde_json::{Value, json};

use crate::support::{
    PROGRAM, Run, Scratch, did_not_run, has_linux, query, run, sample, sample_bytes, strategy,
};

/// `words` are split at spaces.
fn bench(words: &str, more: &[&str]) -> Run {
    run(&[&["bench", "seq", "--rounds", "3"], &Vec::from_iter(words.split(' '))[..], more].concat())
}

fn rows(report: &Value) -> &[Value] {
    report["results"].as_array().unwrap()
}

/// Invented figures for `plans`, for testing how they are shown. Plan `n` takes 3n% less than the first.
pub fn invented(plans: usize, policies: &[Policy], queries: usize) -> Results {
    let comparison = |scale: f64| {
        let sample = |candidate: usize, round: usize| {
            let share = match candidate.checked_sub(plans) {
                None => 1.0 - 0.03 * candidate as f64,
                Some(0) => 1.0,
                Some(_) => 0.25,
            };
            let seconds = scale * share * (1.0 + ((round * 7 + candidate * 3) % 11) as f64 / 200.0);
            let counts = [1e9, 3e9, 9e9, 4e6, 3e6 * share]
                .map(|count| Some(Count { value: count * seconds, is_scaled: true }));
            Sample { seconds, cpu_seconds: seconds, counts }
        };
        let samples = (0..plans + 2).map(|n| (0..21).map(|r| sample(n, r)).collect());
        Comparison::of_samples(&Vec::from_iter(samples), plans, Design::Original.family(1, plans))
    };
    let site = |&policy: &Policy| {
        let exists = policy != Policy::Remote;
        let layout = if exists { Ok(None) } else { Err("there is only one NUMA node".into()) };
        SiteResults {
            site: Site { placement: Placement::InOrder, policy, layout },
            actual: ActualPlacement { huge_page_share: Some(1.0), nodes: Some([(0, 1.0)].into()) },
            by_query: vec![comparison(0.1); queries * usize::from(exists)],
            total: comparison(0.1 * queries as f64).filter(|_| exists),
            waits: Vec::new(),
        }
    };
    Results { sites: policies.iter().map(site).collect(), ..Results::default() }
}

fn experiment(plans: Vec<Plan>, design: Design) -> Experiment {
    let context = ScanContext { kernel: Kernel::Portable, ..sample("large") };
    let queries = match design {
        Design::Original => freund::queries(&context.source.columns).unwrap(),
        _ => vec![query(&context, "sum(a)", "")],
    };
    let setup = BenchSetup::prepare(Method::with_defaults(Placement::InOrder), 0).unwrap();
    Experiment { context, generated: None, queries, plans, design, setup }
}

fn on_an_invented_machine(mut experiment: Experiment) -> Experiment {
    let host = Host {
        cpu: Some("Example CPU".into()),
        cores: Some(8),
        last_level_cache_bytes: Some(1 << 25),
        os_release: None,
        is_virtual: false,
        ..Host::describe()
    };
    experiment.setup = BenchSetup { host, cpu: Some(1), numa_nodes: Some(1), ..experiment.setup };
    experiment
}

fn report(experiment: &Experiment, results: &Results, style: Style) -> String {
    set(&prose::report(experiment, results, "pgscanviz bench seq", style), style)
}

#[test]
fn the_default_email_leads_with_the_finding_and_leaves_room_for_warnings_on_any_machine() {
    let plans = STRATEGIES.iter().map(Plan::from).collect();
    let experiment = on_an_invented_machine(experiment(plans, Design::Original));
    for policies in [&[Policy::Local][..], &[Policy::Default, Policy::Local, Policy::Interleave]] {
        let email = report(&experiment, &invented(STRATEGIES.len(), policies, 3), Style::Email);
        let lead = email.split("\n\n").next().unwrap().replace('\n', " ");
        assert!(
            lead.contains("reverse, which is Freund's patch, was faster than forward"),
            "{email}"
        );
        assert!(
            email.lines().count() <= 38 && email.lines().all(|line| line.len() <= 72),
            "{email}"
        );
    }
}

#[test]
fn the_messages_report_with_counters_reads_well_in_an_email_and_in_markdown() {
    let plans =
        ["head", "david", "andres", "david+andres", "simd"].map(|name| strategy(name).into());
    let experiment = on_an_invented_machine(experiment(plans.into(), Design::Original));
    let results = invented(5, &[Policy::Local, Policy::Remote], 3);
    insta::assert_snapshot!("email", report(&experiment, &results, Style::Email));
    insta::assert_snapshot!("markdown", report(&experiment, &results, Style::Markdown));
    let data = Data { experiment: &experiment, results: &results, command: "" }.json(&[]);
    assert_eq!(data["totals"][2]["quoted"]["seconds"], 30.863);
    assert_eq!(data["results"][0]["counters"]["llc_miss_percent"].as_f64().unwrap().round(), 75.0);
}

#[test]
fn quoted_ratios_have_the_same_baseline_as_measured_ones() {
    let ratio = |baseline| {
        let [head, baseline] = ["head", baseline].map(|name| Plan::from(strategy(name)));
        freund::quoted(head, baseline, Policy::Remote).unwrap().ratio
    };
    assert_eq!(["head", "andres", "simd"].map(ratio), [Some(1.0), Some(33.350 / 30.907), None]);
}

#[test]
fn a_sweep_is_plotted() {
    let swept =
        (0..=16).map(|distance| Plan::from(strategy("next-page")).at_distance(Some(distance)));
    let plans: Vec<Plan> = [strategy("forward").into()].into_iter().chain(swept).collect();
    let results = invented(plans.len(), &[Policy::Default], 1);
    let experiment = on_an_invented_machine(experiment(plans, Design::Sweep));
    insta::assert_snapshot!(report(&experiment, &results, Style::Email));
}

#[test]
fn each_doubt_is_raised_with_its_remedy_and_only_when_it_applies() {
    let calm = invented(2, &[Policy::Default], 1);
    let loaded = |seconds, others, stolen| Results {
        load: Some(Load { seconds, others, stolen }),
        ..calm.clone()
    };
    assert!([loaded(9.0, 0.1, 0.0), loaded(0.1, 1.0, 1.0)].iter().all(|r| r.warnings().is_empty()));
    assert!(loaded(9.0, 0.9, 0.0).warnings()[0].to_string().contains("used 0.9 cores; stop them"));
    assert!(loaded(9.0, 0.0, 0.1).warnings()[0].to_string().contains("hypervisor took 10%"));
    let mut jumpy = calm.clone();
    jumpy.sites[0].by_query[0].as_mut().unwrap().references[0].measured.seconds_by_round[..2]
        .fill(9.0);
    assert!(jumpy.warnings()[0].to_string().starts_with("2 outliers among 84"));

    let mut small =
        on_an_invented_machine(experiment(vec![strategy("simd").into()], Design::Other));
    let says = |experiment: &Experiment, words| {
        sentences(&experiment.early_warnings()).concat().contains(words)
    };
    assert!(says(&small, "use one of 128 MiB or more"));
    small.setup.host.last_level_cache_bytes = Some(1024);
    assert!(!says(&small, "cache") && says(&small, "--release") == cfg!(debug_assertions));
}

#[test]
fn with_no_source_it_runs_the_three_queries_on_a_table_that_it_reuses_and_cleans() {
    let scratch = Scratch::new();
    let folder = ["--dir", &scratch.path("")];
    let first = bench("--rows 5000 --format json", &folder);
    first.assert_says(0, "wrote 5,000 rows");
    let report = first.json();
    let sites = report["sites"].as_array().unwrap();
    assert!(
        ["local", "remote", "interleave"]
            .iter()
            .all(|name| sites.iter().any(|site| site["memory"] == *name))
    );
    let measured = sites.iter().filter(|site| site["unavailable"].is_null());
    assert!(report["numa_nodes"] != 1 || measured.clone().count() == 1, "{sites:?}");
    let queries = ["count(*) where c is not null", "sum(a), sum(b), sum(c)", "sum(c)"];
    let interleavers: Vec<_> =
        measured.flat_map(|site| queries.map(|query| (&site["memory"], query))).collect();
    assert_eq!(rows(&report).len(), interleavers.len() * (STRATEGIES.len() + 1));
    for (rows, (memory, query)) in rows(&report).chunks(STRATEGIES.len() + 1).zip(interleavers) {
        let names = STRATEGIES.iter().map(|strategy| strategy.name).chain(["plain-read"]);
        for (row, name) in rows.iter().zip(names) {
            assert_eq!(
                [&row["strategy"], &row["query"], &row["placement"]],
                [name, query, "in-order"]
            );
            assert_eq!(&row["memory"], memory);
            let [seconds, ratio, low, high, _] =
                ["median_seconds", "ratio", "ratio_low", "ratio_high", "control_ratio"]
                    .map(|field| row[field].as_f64().unwrap());
            assert!(low <= ratio && ratio <= high);
            let verdict = match () {
                () if 0.97 <= low && high <= 1.03 => ["same", "no difference"],
                () if high < 1.0 => ["faster"; 2],
                () if low > 1.0 => ["slower"; 2],
                () => ["inconclusive", "no difference"],
            };
            assert_eq!([&row["verdict"], &row["difference"]], verdict);
            assert!(
                (ratio / (seconds / rows[0]["median_seconds"].as_f64().unwrap()) - 1.0).abs()
                    < 1e-9
            );
        }
    }
    assert!(report["format"] == 1 && report["machine"].is_object());
    assert!(!bench("--rows 5000 --strategies simd", &folder).stderr.contains("wrote"));

    scratch.write("large-7.heap", "the user's own");
    bench("--clean", &folder).assert_says(0, "removed 1 generated table");
    assert_eq!(scratch.names(), ["large-7.heap"]);
    assert!(bench("--rows 9 --strategies simd --clean", &folder).stdout.contains("plain-read"));
    assert_eq!(scratch.names(), ["large-7.heap"]);
}

#[test]
fn every_format_names_the_machine_the_version_the_command_and_the_placement() {
    let scratch = Scratch::new();
    let file = scratch.write("<b>a|b\x1b[2J", sample_bytes("large"));
    for format in ["table", "csv", "json", "markdown", "email"] {
        let options = ["--strategies", "andres, david", "--format", format, &file];
        let text = bench("--placement shuffled", &options).stdout;
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let cpu = Host::describe().cpu.unwrap_or_default();
        let cpu = cpu.split(' ').next().unwrap();
        for part in [
            cpu,
            env!("CARGO_PKG_VERSION"),
            "pgscanviz bench seq --rounds 3",
            "shuffled",
            "reconstruction",
        ] {
            assert!(words.contains(part), "{part} is not in {text}");
        }
        assert!(!text.contains('\x1b'));
        assert_eq!(words.matches("the buffer manager").count(), usize::from(format != "csv"));
        match format {
            "email" => {
                assert!(text.is_ascii() && text.lines().all(|line| line.len() <= 72), "{text}")
            }
            "markdown" => assert!(text.contains(r"\<b\>a\|b") && !text.contains("<b>"), "{text}"),
            "table" => {
                assert!(
                    ["measured", "Against reverse", "next-tuple *"]
                        .iter()
                        .all(|w| text.contains(w))
                )
            }
            "csv" => {
                let starts = [
                    "strategy,query,placement,memory,median_seconds,ratio,ratio_low,ratio_high,ratio_to_plain_read",
                    "reverse,count(*),shuffled,default,",
                    "next-tuple,",
                    "plain-read,",
                ];
                assert!(
                    text.lines().count() == 4
                        && text.lines().zip(starts).all(|(l, s)| l.starts_with(s))
                );
            }
            _ => {}
        }
    }
}

#[test]
fn a_sweep_has_a_row_for_each_distance_at_each_placement() {
    let words = "--sample large --strategies forward,simd --sweep distance=0..2 --placement file,shuffled --format json";
    let report = bench(words, &[]).json();
    let found: Vec<_> = rows(&report)
        .iter()
        .map(|row| json!([row["placement"], row["strategy"], row["distance"]]))
        .collect();
    let each = [
        ("forward", None),
        ("simd", Some(0)),
        ("simd", Some(1)),
        ("simd", Some(2)),
        ("plain-read", None),
    ];
    let expected = ["file", "shuffled"]
        .map(|placement| each.map(|(name, distance)| json!([placement, name, distance])));
    assert_eq!(found, expected.concat());
    if let Some(why) = report["latency"]["unavailable"].as_str() {
        return did_not_run("the test of a sweep's timed loads", why);
    }
    let histograms = report["latency"]["histograms"].as_array().unwrap();
    let loads = |histogram: &Value| {
        histogram["counts"].as_array().unwrap().iter().flat_map(Value::as_u64).sum::<u64>()
    };
    // Every header of twelve pages of 185 rows, and every one of their 128 lines.
    assert!(histograms.len() == 8 && histograms.iter().all(|h| loads(h) == 12 * 185));
    assert!(histograms.iter().all(|histogram| histogram["lines_read"] == 12 * 128));
    assert_eq!(report["latency"]["levels"], json!(["cache", "memory"]));
}

#[test]
fn only_the_private_copy_is_hinted_and_a_guess_is_still_reported() {
    let scratch = Scratch::new();
    let file = scratch.write("t", sample_bytes("churn"));
    let hinted = |hints| {
        let run = bench("--strategies simd --format json --hints", &[hints, &file]);
        run.assert_says(0, "may or may not be visible");
        run.json()["hinted_tuples"].as_u64().unwrap()
    };
    assert!(hinted("set") > 0 && hinted("as-stored") == 0);
    bench("--strategies simd --placement in-order,file", &[&file])
        .assert_says(0, "may or may not be visible");
    assert!(std::fs::read(&file).unwrap() == sample_bytes("churn"));
    let first_scan =
        bench("--rows 900 --strategies simd --hints as-stored --dir", &[&scratch.path("d")]);
    assert!(
        first_scan.stdout.contains("hint bits as stored") && !first_scan.stderr.contains("assumed")
    );
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    let refuses =
        |words, status, says| bench(words, &["--dir", &scratch.path("")]).assert_says(status, says);
    if has_linux("the test of a table larger than memory") {
        refuses("--rows 100,000,000,000", 1, "of memory is available");
    }
    refuses("--rows 100,000,000,000 --placement file", 1, "free");
    refuses("--select sum(z)", 2, "z");
    refuses("--strategies forward,fastest", 2, "early-prefetch");
    refuses("--memory near", 2, "interleave");
    refuses("--memory local --placement file", 2, "private copy");
    refuses("--strategies forward,batched --sweep distance=0..4", 2, "next-tuple");
    refuses("--cpu 60000", 1, "cannot run on CPU 60000");
    assert_eq!(scratch.names(), [""; 0]);
}

#[test]
fn a_table_that_is_timed_in_parts_is_still_scanned_whole() {
    let table = Table::large(2_000_000);
    for is_backward in [false, true] {
        let mut experiment =
            experiment(vec![Plan { is_backward, ..strategy("simd").into() }], Design::Other);
        (experiment.context, experiment.generated) =
            (ScanContext::new(table.blank().unwrap()), Some(table));
        experiment.setup.method.rounds = 3;
        let mut turns = Vec::new();
        let mut note = |update| {
            if let Update::Turn { candidate: 0, pages, .. } = update {
                turns.push(pages as u64);
            }
        };
        let results = experiment.run(&Progress::default(), &mut note).unwrap();
        let sums = results.outcome.unwrap().totals.values(&experiment.queries[0]);
        assert_eq!(sums, [Some((1_000_000_u64 * 2_000_001).to_string())]);
        assert_eq!((turns.len(), turns.iter().sum::<u64>()), (4 * 5, 4 * table.pages()));
    }
}

#[test]
fn a_cancelled_experiment_keeps_its_whole_rounds() {
    let experiment = experiment(vec![strategy("simd").into()], Design::Other);
    let progress = Progress::default();
    let mut stop_after_two = |update| {
        if matches!(update, Update::Partial(results) if results.rounds() == 2) {
            progress.cancel();
        }
    };
    let results = experiment.run(&progress, &mut stop_after_two).unwrap();
    let data = Data { experiment: &experiment, results: &results, command: "" }.json(&[]);
    assert_eq!([&data["interrupted"], &data["rounds"]], [&json!(true), &json!(2)]);
    assert!(rows(&data)[0]["median_seconds"].is_f64() && rows(&data)[0]["ratio_low"].is_null());
}

#[test]
fn ctrl_c_prints_the_results_so_far() {
    let mut child = Command::new(PROGRAM)
        .args("bench seq --sample large --rounds 1000 --format json".split(' '))
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_timing = |id: u32| {
        let threads = std::fs::read_dir(format!("/proc/{id}/task")).unwrap().flatten();
        threads
            .flat_map(|thread| std::fs::read_to_string(thread.path().join("comm")))
            .any(|name| name.trim() == "timing")
    };
    while !is_timing(child.id()) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["interrupted"], true);
}
