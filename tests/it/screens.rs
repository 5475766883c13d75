//! The screens, driven with no terminal, on a virtual clock and a seeded schedule.

use std::time::Duration;

use crossterm::event::KeyCode::*;
use pgscanviz::internals::run::{JobEvent, RunSpec, Task, Update};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::{Source, table};
use pgscanviz::internals::ui::{Setup, Tab, Ui};

use crate::driver::{Driver, perform, setup};
use crate::support::{Scratch, query, sample, sample_bytes};

#[test]
fn page_at_80_by_24() {
    let mut driver = Driver::sample("churn", "");
    assert!(!driver.0.is_animating());
    insta::assert_snapshot!("page_opening", driver.small());
    insta::assert_snapshot!("page_collecting", driver.press(Right, 139).small());
    insta::assert_snapshot!("page_testing", driver.press(PageDown, 1).press(Right, 150).small());
    insta::assert_snapshot!("page_item", driver.type_in("e").small());
    insta::assert_snapshot!(
        "page_consuming",
        driver.press(Esc, 1).press(PageDown, 1).press(Right, 100).small()
    );
    insta::assert_snapshot!(
        "page_simd",
        driver.type_in("SSS").press(Home, 1).press(Right, 40).small()
    );
    insta::assert_snapshot!("page_help", driver.type_in("?").small());
}

#[test]
fn page_at_160_by_48() {
    let mut driver = Driver::sample("vacuumed", "");
    insta::assert_snapshot!(
        driver.type_in("S").press(PageDown, 2).press(Right, 152).picture(160, 48)
    );
}

#[test]
fn race_at_both_sizes() {
    let mut driver = Driver::sample("large", "");
    insta::assert_snapshot!("race_small", driver.type_in("2").press(Right, 700).small());
    insta::assert_snapshot!("race_four_timed", driver.type_in("aSSSdr").small());
    insta::assert_snapshot!("race_large", driver.picture(160, 48));
    driver.type_in("a").shows("two to four lanes").type_in("x").shows("simd");
}

#[test]
fn race_bars_grow_with_the_time_that_each_strategy_has_used() {
    let mut driver = Driver::sample("large", "");
    driver.type_in("2").0.press(Char('r').into());
    let job = driver.0.next_job().unwrap();
    job.progress.set_total(100);
    for (candidate, seconds) in [(1, 0.001), (0, 0.002)] {
        driver.0.receive(job.id, JobEvent::Update(Update::Turn { candidate, pages: 22, seconds }));
    }
    let bars = |driver: &Driver| {
        driver
            .small()
            .lines()
            .map(|line| line.matches('━').count())
            .filter(|&n| n > 0)
            .collect::<Vec<_>>()
    };
    for (done, lengths) in [(25, [9, 5]), (50, [18, 9])] {
        job.progress.report(done).unwrap();
        assert_eq!(bars(&driver), lengths);
    }
    assert!(driver.shows("▶ forward ━").shows("4.00 ms").0.is_animating());
}

#[test]
fn chunks_at_both_sizes() {
    let mut driver = Driver::sample("churn", "");
    driver.type_in("3mn").shows("halves its chunks to 8 blocks");
    insta::assert_snapshot!("chunks_small", driver.type_in("nnnnnnnnnnn").small());
    insta::assert_snapshot!("chunks_large", driver.picture(160, 48));
    insta::assert_snapshot!("chunks_sixteen", driver.type_in("wwwwnn").small());
    driver.type_in("t").press(End, 1).shows("of 27 blocks").shows("no ramp-down");
}

#[test]
fn bench_at_both_sizes() {
    let mut driver = Driver::sample("churn", "");
    insta::assert_snapshot!("bench_waiting", driver.type_in("4").shows("Press r to start").small());
    insta::assert_snapshot!("bench_small", driver.type_in("r").small());
    insta::assert_snapshot!("bench_large", driver.picture(160, 48));
    insta::assert_snapshot!("bench_quoted", driver.type_in("v").shows("31.612").small());
    insta::assert_snapshot!("bench_strategies", driver.type_in("v").press(Down, 1).small());
    assert!(!driver.type_in("vvtrv").shows("this table").small().contains("31.612"));
}

#[test]
fn a_real_experiment_fills_the_bench_screen_in() {
    let context = sample("large");
    let input = ScanInput { query: query(&context, "count(*)", ""), context };
    let setup = Setup { large: table::Table::large(2000), ..setup(Tab::Bench) };
    let mut driver = Driver(Ui::new(input, &setup));
    assert!(driver.0.next_job().is_none(), "it waits for a key");
    ['v', 'r'].into_iter().for_each(|key| driver.0.press(Char(key).into()));
    let mut job = driver.0.next_job().unwrap();
    let Task::Run(RunSpec::SeqBench(spec)) = &mut job.task else { panic!("no benchmark began") };
    spec.method.rounds = 3;
    let mut pictures = Vec::new();
    let id = job.id;
    perform(job, |event| {
        driver.0.receive(id, event);
        pictures.push(driver.small());
    });
    let first = |words| pictures.iter().position(|picture| picture.contains(words)).unwrap();
    assert!(
        ["31.612", "1 round", "2 rounds", "3 rounds, interleaved"]
            .map(first)
            .is_sorted_by(|a, b| a < b)
    );
    assert!(
        !driver.type_in("vv").shows("Waits for memory").small().contains("after the last round")
    );
}

#[test]
fn another_screens_job_stops_an_experiment_but_only_postpones_a_scan() {
    let mut driver = Driver::sample("churn", "");
    let mut start = |keys: &str| {
        keys.chars().for_each(|key| driver.0.press(Char(key).into()));
        driver.0.next_job()
    };
    let [scan, experiment, again] = ["3", "4r", "3"].map(|keys| start(keys).unwrap());
    assert!(scan.progress.check().is_err() && experiment.progress.check().is_err());
    assert!(matches!(again.task, Task::Run(RunSpec::Bitmap(_))) && start("4").is_none());
    assert!(!driver.shows("stopped after 0 rounds").0.is_animating());
}

#[test]
fn keys_change_the_distance_and_the_direction() {
    let mut driver = Driver::sample("large", "");
    driver
        .type_in("dd")
        .shows("reverse: 8 pointers ahead")
        .press(Right, 3)
        .shows("the scan's own code prefetches 8 items ahead");
    driver.type_in("SS").shows("· forward").type_in("d").shows("no distance");
    driver.type_in("ss").shows("reverse@8");
    driver.type_in("b").press(Home, 1).press(PageDown, 3).press(Right, 1).shows("takes item 185");
    driver.press(End, 1).shows("block 4/43, backward").type_in(" ").shows("block 3/43");
}

#[test]
fn l_marks_the_headers_that_waited_and_takes_the_marks_off_again() {
    let mut driver = Driver::sample("large", "");
    let plain = driver.type_in("SS").press(Home, 1).small();
    let marked = driver.type_in("l").shows("of 185 headers waited for memory").small();
    let pointers = marked.split("The page").next().unwrap();
    // The legend has one of each mark.
    let [cached, waited] = ['▒', '!'].map(|mark| pointers.matches(mark).count() - 1);
    driver.shows(&format!("{waited} of 185 headers"));
    assert!(waited > 0 && cached + waited == 185, "{marked}");
    assert_eq!(driver.type_in("l").small(), plain);
}

#[test]
fn every_screens_help_fits_the_smallest_terminal() {
    for screen in ["1", "2", "3", "3\n\n", "3m", "4", "4m", "i", "5"] {
        Driver::sample("churn", "").type_in(screen).type_in("?").shows("Help").shows("q quit │ └");
    }
}

#[test]
fn stepping_back_restores_the_picture() {
    for screen in ["1", "2", "3", "3e", "3m"] {
        let mut driver = Driver::sample("churn", "");
        let before = driver.type_in(screen).press(Right, 30).small();
        assert_ne!(driver.press(Right, 25).small(), before);
        assert_eq!(driver.press(Left, 25).small(), before);
    }
}

#[test]
fn playing_follows_the_clock_and_stops_at_the_end() {
    let mut driver = Driver::sample("large", "");
    driver.type_in(" ").0.tick(Duration::from_secs(2));
    driver.shows("▶ 40/").type_in("+").0.tick(Duration::from_secs(1));
    driver.shows("▶ 90/").0.tick(Duration::from_secs(3600));
    assert!(!driver.0.is_animating());
    driver.shows("185 of 185 items visible").shows("block 4/").type_in(" ").shows("block 5/");
}

#[test]
fn go_to_takes_blocks_and_tids_and_explains_a_refusal() {
    let mut driver = Driver::sample("churn", "");
    driver
        .type_in("g12\n")
        .shows("block 12/26")
        .type_in("]]")
        .shows("block 14/26")
        .type_in("[")
        .shows("block 13/26");
    driver
        .type_in("g(0, 2)\n")
        .shows("Item (0,2)")
        .press(Down, 1)
        .shows("Item (0,3)")
        .type_in("[")
        .shows("no more");
    driver
        .type_in("g99\n")
        .shows("no block 99")
        .type_in("gx\n")
        .shows("neither a block")
        .type_in("g1,999\n")
        .shows("no item 999");
}

#[test]
fn empty_damaged_and_unhinted_files_say_what_they_are() {
    let scratch = Scratch::new();
    let open = |name, bytes: &[u8]| {
        Driver::new(
            ScanContext::new(
                Source::open(scratch.write(name, bytes).as_ref(), None, None).unwrap(),
            ),
            "count(*)",
            "",
        )
    };
    open("empty", &[])
        .shows("nothing to watch")
        .type_in("2sar")
        .shows("nothing to watch")
        .type_in("3")
        .shows("0 blocks")
        .type_in("m")
        .shows("of 0 blocks");
    let mut bytes = sample_bytes("churn");
    bytes[10] = 0xFF;
    let mut driver = open("odd\x1b[2Jname", &bytes);
    driver
        .shows(r"odd\u{1b}")
        .shows("may or may not be visible")
        .type_in("g0\n")
        .shows("damaged: pd_flags");
    driver.type_in("3").shows("1 damaged page skipped");
    assert!(driver.picture(79, 24).contains("Too small"));
}
