//! Stepping a backend through a page, against the server's own answers and against a stand-in.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use pgscanviz::internals::capture::Backend;
use pgscanviz::internals::capture::page::PageCapture;
use pgscanviz::internals::capture::page::stepper::{Target, step_through};
use pgscanviz::internals::capture::run::{Limits, News};
use pgscanviz::internals::heap::{BlockNumber, Geometry, ItemNumber, Page};
use pgscanviz::internals::machine::process::{Image, Process, Tracee};
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::scan::seq::{Aim, Event};

use crate::postgres::{Postgres, succeed};
use crate::private_server::{IN_PARALLEL, Private, builds, can_trace, numbers};
use crate::support::{PAGE, Scratch, has_linux, in_repository, sample, sample_bytes};

#[test]
fn the_array_holds_the_servers_own_ctids_and_pruning_and_hints_are_no_tests() {
    for (major, bin) in builds("stepping a page") {
        let (private, oracle) = (Private::of(&bin), Postgres::start_from(&bin, &[]));
        oracle.run_script("postgres", "capture.sql");
        let mut session = oracle.session("postgres");
        let mut ctids = |table: &str, block: &str| {
            let sql = format!(
                "select (ctid::text::point)[1] from {table} where (ctid::text::point)[0] = {block}"
            );
            Vec::from_iter(session.column(&sql).iter().map(|item| item.parse::<u64>().unwrap()))
        };
        let page = |sql: &str, block| private.capture(sql, &["--page", block])["page"].clone();

        let hinted = page("select sum(a) from fresh", "0");
        assert_eq!(numbers(&hinted["vistuples"]), ctids("fresh", "0"), "{major}");
        assert_eq!(numbers(&hinted["prefetches"]), [0; 0]);
        let [in_step, all] =
            ["page_step_instructions", "instructions"].map(|it| hinted[it].as_u64().unwrap());
        assert!(in_step > 5000 && all > in_step + 20_000, "{major}: {hinted}");
        let functions = hinted["functions"].as_array().unwrap();
        assert!(functions.iter().any(|it| it["name"] == "int8_avg_accum" && it["page_step"] == 0));
        // From 19 a plain SELECT prunes such a page, which sets the hint bits before any test.
        if major < 19 {
            let items = Vec::from_iter(1..=226);
            assert_eq!(
                (numbers(&hinted["tested"]), numbers(&hinted["hinted"])),
                (items.clone(), items)
            );
            assert_eq!(page("select sum(a) from fresh", "0")["hinted"], serde_json::json!([]));
        }

        // The blocks come in order, so each is pruned by the capture that steps it, and none before.
        for block in ["1", "2"] {
            let pruned = page("select sum(a), max(b) from churn", block);
            let (array, tested) = (numbers(&pruned["vistuples"]), numbers(&pruned["tested"]));
            assert!(pruned["pruned"].as_u64().unwrap() > 50, "{major}: {pruned}");
            assert_eq!(array, ctids("churn", block), "{major}");
            assert!(tested == array || major >= 19 && tested.is_empty(), "{major}: {tested:?}");
        }
        // A sort copies each row and lets its pin go, a join interleaves two scans, and a LIMIT stops early.
        for (sql, block) in [
            ("select * from churn order by b", "5"),
            ("select count(*) from churn one join churn two using (a)", "3"),
            ("select * from churn limit 2", "0"),
        ] {
            assert_eq!(
                numbers(&page(sql, block)["vistuples"]),
                ctids("churn", block),
                "{major}: {sql}"
            );
        }
        let all_visible = page("select sum(a + n) from spread", "700");
        assert_eq!(
            (numbers(&all_visible["vistuples"]), numbers(&all_visible["tested"])),
            (ctids("spread", "700"), vec![])
        );
    }
}

/// Each step's events, with the instructions since the step before.
fn spaced(capture: &PageCapture) -> Vec<(u32, &[Event])> {
    let pairs = capture.steps.iter().tuple_windows();
    pairs.map(|(one, next)| (next.instructions - one.instructions, &next.events[..])).collect()
}

#[test]
fn predicted_instructions_are_those_of_a_stop_after_each() {
    for (major, bin) in builds("predicting instructions") {
        let private = Private::of(&bin);
        let server = private
            .open("select sum(a), max(words::text), avg(n::float8) from spread", &["jit=off"]);
        let step = |predicts| server.step(BlockNumber(1), predicts, &Progress::default()).unwrap();
        // Each capture has its own backend, and now and then one takes a few more instructions for
        // every row. A wrong prediction would part every pair.
        let pairs = (0..3).map(|_| (step(true), step(false)));
        let (predicted, stopped) =
            pairs.find_or_last(|(one, other)| spaced(one) == spaced(other)).unwrap();
        assert!(predicted.instructions() > 10_000);
        assert_eq!(spaced(&predicted), spaced(&stopped), "{major}");
    }
}

#[test]
fn a_page_step_waits_until_a_traced_run_of_the_same_program_has_ended() {
    let test = "stepping after a run";
    let Some(private) = Private::with_defaults(test).filter(|_| can_trace(test)) else {
        return;
    };
    let sql = "select sum(a + n) from spread";
    let (stepped, traced) = (private.open(sql, &[]), private.open(sql, &IN_PARALLEL));
    let step = || stepped.step(BlockNumber(3), true, &Progress::default()).unwrap().vistuples();
    thread::scope(|scope| {
        let (alone, mut waiting) = (scope.spawn(step).join().unwrap(), None);
        // The subject is sent once the probes are set.
        let mut meanwhile = |news| {
            if let News::Subject(_) = news {
                let waiting = waiting.insert(scope.spawn(step));
                thread::sleep(Duration::from_secs(2));
                assert!(!waiting.is_finished());
            }
        };
        traced.run(Limits::keeping(0), &Progress::default(), &mut meanwhile).unwrap();
        assert_eq!(waiting.unwrap().join().unwrap(), alone);
    });
}

fn step_stand_in(program: &str, predicts: bool) -> PageCapture {
    let mut command = Command::new(program);
    let command = command
        .arg(in_repository("sample-data/large.heap"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let backend = Backend::of(Image::of(Process(child.id())).unwrap()).unwrap();
    let (tracee, block) = (Tracee::stop(child.id()).unwrap(), BlockNumber(2));
    writeln!(child.stdin.take().unwrap()).unwrap();
    let target = Target { filenode: 16384, block, geometry: Geometry::DEFAULT, predicts };
    let stepped = step_through(&backend, tracee, target, &Progress::default()).unwrap().unwrap();
    child.wait().unwrap();
    PageCapture::of(stepped, sample("large").source, block, String::new()).unwrap()
}

#[test]
fn a_stand_ins_own_order_prefetches_and_array_are_followed() {
    if !has_linux("stepping a stand-in") {
        return;
    }
    let (scratch, bytes) = (Scratch::on_disk(), sample_bytes("large"));
    let page = Page::new(&bytes[2 * PAGE..][..PAGE]).unwrap();
    let in_turn = |turn: usize| ItemNumber((turn * 7 % page.lines() + 1) as u16);
    let tested = Vec::from_iter((0..page.lines()).map(in_turn));
    let prefetched = Vec::from_iter(
        (2..page.lines() + 2).map(|turn| page.pointer(in_turn(turn)).unwrap().offset()),
    );
    let stored = Vec::from_iter(tested.iter().copied().filter(|item| item.0 % 5 != 0));
    let taken = Vec::from_iter(
        stored.iter().skip(1).step_by(2).chain(stored.iter().step_by(2).rev()).copied(),
    );
    assert_eq!((tested.iter().unique().count(), taken.len()), (185, 148));

    for level in ["-O0", "-O2"] {
        let (program, source) = (scratch.path(level), in_repository("tests/scripts/stand_in.c"));
        let options = [
            level,
            "-Wall",
            "-Wextra",
            "-Wno-attributes",
            "-Werror",
            "-rdynamic",
            "-s",
            "-o",
            &program,
        ];
        succeed(Command::new("cc").args(options).arg(source));
        let [predicted, stopped] = [true, false].map(|predicts| step_stand_in(&program, predicts));
        assert_eq!(Vec::from_iter(predicted.tested()), tested, "{level}");
        assert_eq!(Vec::from_iter(predicted.prefetches()), prefetched, "{level}");
        assert_eq!(predicted.vistuples(), taken, "{level}");
        let stores = predicted.events().filter(|event| event.stored_slot().is_some());
        assert!(
            stores.eq((0..).zip(&stored).map(|(slot, &item)| Event::Store { item, slot })),
            "{level}"
        );
        assert!(
            predicted.events().all(
                |it| !matches!(it, Event::Prefetch(it) if !matches!(it.aim, Aim::Tuple { .. }))
            )
        );
        assert_eq!(
            predicted.events().filter(|event| matches!(event, Event::Prune(_))).count(),
            185
        );
        assert_eq!(
            (spaced(&predicted), predicted.instructions()),
            (spaced(&stopped), stopped.instructions())
        );
    }
}

#[test]
fn a_page_that_takes_too_long_is_cut_short_and_says_so() {
    let Some(private) = Private::with_defaults("a long page") else { return };
    let sql = "select (select count(*) from generate_series(1, 20000 + a % 2)) from fresh";
    let page = &private.capture(sql, &["--page", "1"])["page"];
    assert_eq!(
        (&page["cut_short"], numbers(&page["vistuples"])),
        (&true.into(), Vec::from_iter(1..=226))
    );
}
