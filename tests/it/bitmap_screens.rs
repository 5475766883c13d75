//! The Workers screen's bitmap scans, the blocks that it opens, and the Bench screen's grid.

use crossterm::event::KeyCode::*;
use itertools::Itertools;
use pgscanviz::internals::bench::bitmap::Grid;
use pgscanviz::internals::capture::ScanKind;
use pgscanviz::internals::run::{RunSpec, Task};
use pgscanviz::internals::scan::io::{Cache, Variant};
use pgscanviz::internals::scan::{ScanContext, ScanInput};
use pgscanviz::internals::source::Source;
use pgscanviz::internals::ui::{Setup, Tab, Ui};

use crate::bitmap_bench::default_grid;
use crate::bitmap_runs::scheduled;
use crate::driver::{Driver, perform, setup, with_bytes};
use crate::exports::words;
use crate::support::{Scratch, has_linux, in_repository, query, sample};

#[test]
fn workers_at_both_sizes() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    assert!(driver.type_in("3").0.is_animating());
    insta::assert_snapshot!("workers_small", driver.type_in(" ]]]]").small());
    insta::assert_snapshot!("workers_large", driver.picture(160, 48));
    insta::assert_snapshot!("workers_sixteen", driver.type_in("wwwwIII ]]]]]]]]").small());
    insta::assert_snapshot!(
        "workers_no_condition",
        Driver::sample("churn", "").type_in("3").press(End, 1).small()
    );
}

#[test]
fn opening_on_workers_animates_from_the_first_frame_and_shows_progress() {
    let context = sample("large");
    let input = ScanInput { query: query(&context, "count(*)", ""), context };
    let mut driver = Driver(Ui::new(input, &setup(Tab::Workers)));
    assert!(driver.0.is_animating());
    let progress = driver.0.next_job().unwrap().progress;
    progress.set_total(44);
    progress.report(11).unwrap();
    driver.shows("as its indexes would give it: 25%");
}

#[test]
fn an_advising_lane_names_the_advised_block_and_not_the_one_that_it_holds() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    driver.type_in("3WWWW").press(Right, 7).shows("takes block 1 from").shows("leader advises 1");
}

#[test]
fn each_example_shows_its_regression_beside_the_fix() {
    let mut driver = Driver::sample("churn", "");
    driver.type_in("3e]]]").shows("Left: Blocks already claimed still count as prefetched");
    insta::assert_snapshot!("late_decrement", driver.small());
    insta::assert_snapshot!("late_decrement_large", driver.picture(160, 48));
    driver.type_in("e").shows("Left: The iterators were judged out of sync");
    insta::assert_snapshot!(
        "out_of_sync",
        driver.type_in("nn").shows("out of sync. A server").small()
    );
    driver.type_in("e").shows("Left: There should be no advice at eic 0");
    insta::assert_snapshot!(
        "advice_at_eic_0",
        driver.type_in("]n").shows("too late to help").type_in("n").shows("although eic 0").small()
    );
    driver.type_in("e").shows("Left: Going by another page's recheck flag");
    insta::assert_snapshot!("recheck_flag", driver.type_in("]n").small());
    driver
        .type_in("f")
        .shows("Left: The prefetcher really kept")
        .type_in("n")
        .shows("No advice in this run");
    driver.type_in("e").shows("Left: The prefetch iterator ran away");
    insta::assert_snapshot!("running_away", driver.type_in("]]]]]").small());
    driver.type_in("e").shows("Left: Hits took back what each read gained");
    insta::assert_snapshot!("alternating_hits", driver.type_in("]]").small());
    driver.type_in("e").shows("churn · leader + 4");
}

#[test]
fn each_change_of_a_streams_distance_is_told_with_its_cause() {
    let mut driver = Driver::sample("churn", "");
    driver.type_in("3eeeeee").press(Home, 1);
    let pictures = (0..240).map(|_| words(&driver.press(Right, 1).picture(160, 48))).join("\n");
    for told in [
        "Left: The leader had to read that block, so its distance rises from 1 to 2.",
        "Left: The leader found that block in shared_buffers, so its distance falls from 2 to 1.",
        "Right: The leader had to wait for that read, so its distance rises from 2 to 4.",
        "Right: The leader had a hit, but had to read not long ago, so its distance stays at 2.",
        "distance 2→1: after a hit",
        ": hit during a read",
    ] {
        assert!(pictures.contains(told), "{told}");
    }
}

#[test]
fn keys_choose_io_workers_hits_and_a_sequential_scan() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    driver.type_in("3a").shows("Only stream18 and stream19");
    driver.type_in("WWWVa").shows("stream19, worker").shows("io2");
    // Two streams start at a distance of 1, and the I/O workers add nothing to that.
    assert!(words(&driver.press(Home, 1).small()).contains("wanted 2 "));
    driver.press(End, 1);
    insta::assert_snapshot!(
        "io_workers",
        driver.type_in("VVh]]]]]]").shows("hits every:2").small()
    );
    driver.type_in("hhhs").shows("seq · leader + 1").type_in("k").shows("no bitmap");
    insta::assert_snapshot!("sequential_stream", driver.type_in("]]]]").picture(120, 36));
    driver.type_in("VV").shows("only the kernel reads ahead").type_in("s").shows("prefetch_target");
}

#[test]
fn every_number_of_workers_has_all_its_lanes_and_times_at_80_by_24() {
    for keys in ["", "c", "vvvvvvv", "vvvvvvvc"] {
        let mut driver = Driver::sample("bitmap", "a between 1 and 8");
        driver.type_in("3WWWW").type_in(keys);
        for workers in [1, 2, 3, 4, 6, 8, 12, 16] {
            for keys in ["w]]]", "t"] {
                let picture = driver.type_in(keys).small();
                let count = |worker| {
                    picture.split_whitespace().filter(|word| *word == format!("w{worker}")).count()
                };
                let sides = picture.matches("─ ▸").count() + 1;
                assert!((1..=workers).all(|worker| count(worker) >= sides), "{picture}");
            }
            driver.type_in("t");
        }
    }
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    insta::assert_snapshot!("sixteen_streams", driver.type_in("3wwwwvvvvvvvc]]]").small());
    insta::assert_snapshot!("times", driver.type_in("WWWt").small());
}

#[test]
fn n_visits_each_late_advice_on_either_side_in_turn() {
    let context = sample("bitmap");
    let query = query(&context, "count(*)", "a between 70 and 71");
    let mut setup = setup(Tab::Workers);
    setup.bitmap.sides = vec![scheduled(Variant::STREAM_DRAFT, 4, 1, 1); 2];
    let mut driver = Driver(Ui::new(ScanInput { context, query }, &setup));
    driver.run_jobs();
    driver.press(End, 1).press(Home, 1).press(Left, 1);
    let mut pictures = Vec::new();
    while !driver.type_in("n").small().contains("No later") {
        pictures.push(driver.shows("too late").small());
    }
    let summary = driver.picture(160, 48);
    let late = summary
        .split(" late ·")
        .filter_map(|before| before.rsplit(' ').next()?.parse::<usize>().ok());
    assert!(pictures.len() > 10 && pictures.len() == late.sum::<usize>(), "{summary}");
    assert!(
        ["Left:", "Right:"]
            .iter()
            .all(|side| pictures.iter().any(|picture| picture.contains(side)))
    );
    for earlier in pictures.iter().rev().skip(1) {
        assert_eq!(&driver.type_in("N").small(), earlier);
    }
}

#[test]
fn zooming_out_shows_the_whole_bitmap_and_zooming_back_restores_the_picture() {
    let mut driver = Driver::sample("bitmap", "a between 1 and 8");
    let near = driver.type_in("3 ]]]]]]]]]]").small();
    insta::assert_snapshot!("zoomed_out", driver.type_in("zz").small());
    assert_eq!(driver.type_in("ZZ").small(), near);
}

#[test]
fn a_selected_block_opens_with_its_chain_search_or_its_lossy_pass() {
    let mut driver = Driver::sample("churn", "b between 10 and 30");
    driver.type_in("3").press(Home, 1).press(Down, 4).shows("Block 3 (exact").type_in("\n");
    driver.shows("block 3/26 · bitmap scan").shows("rechecked after a HOT update");
    let steps = Vec::from_iter((0..120).map(|_| driver.press(Right, 1).small()));
    assert!(steps.iter().any(|picture| picture.contains("follows the redirect")));
    insta::assert_snapshot!(
        "hot_chain",
        steps.iter().find(|picture| picture.contains("follows its t_ctid")).unwrap()
    );
    driver
        .type_in("]")
        .shows("block 4/26")
        .press(Esc, 1)
        .shows("Block 3 (exact")
        .type_in("1")
        .shows("reverse");

    driver.type_in("3eeee").press(Down, 1);
    while !driver.small().contains("(lossy)") {
        driver.press(Down, 1);
    }
    driver
        .type_in("\n")
        .shows("It is lossy")
        .press(PageDown, 2)
        .shows("rs_ntuples 24")
        .press(Right, 2);
    insta::assert_snapshot!(
        "lossy_page",
        driver.shows("is dropped, because it fails").picture(160, 48)
    );
}

#[test]
fn no_key_drops_a_users_file_from_the_cache() {
    let context = ScanContext::new(
        Source::open(&in_repository("sample-data/bitmap.heap"), None, None).unwrap(),
    );
    let mut driver = Driver::new(context, "count(*)", "a = 1");
    driver.type_in("3");
    for _ in 0..4 {
        driver.0.press(Char('o').into());
        let Task::Run(RunSpec::Bitmap(spec)) = driver.0.next_job().unwrap().task else { panic!() };
        assert_ne!(spec.settings.cache, Cache::Cold);
    }
}

#[test]
fn the_grid_waits_to_be_asked_before_it_writes_its_tables() {
    let mut driver = Driver::sample("churn", "");
    driver
        .type_in("4m")
        .shows("Press r to start")
        .shows("651.05 MiB")
        .type_in("\n")
        .shows("[4 Bench]");
    insta::assert_snapshot!("grid_small", driver.type_in("r").small());
    insta::assert_snapshot!("grid_large", driver.picture(160, 48));
    driver
        .press(Right, 1)
        .type_in("c")
        .shows("early-decrement was faster than late-decrement")
        .shows("-23%");
}

#[test]
fn a_real_grid_fills_in_and_a_cell_opens_on_workers() {
    if !has_linux("the test of a real grid's screen") {
        return;
    }
    let (scratch, context) = (Scratch::on_disk(), sample("large"));
    let mut grid = Grid { rounds: 3, ..default_grid(&scratch.path(""), 3000) };
    grid.cells.retain(|cell| cell.eic == 8);
    grid.cells.iter_mut().for_each(|cell| cell.cache = Cache::Warm);
    let setup = Setup { grid: with_bytes(grid), scan: Some(ScanKind::Bitmap), ..setup(Tab::Bench) };
    let mut driver =
        Driver(Ui::new(ScanInput { query: query(&context, "count(*)", ""), context }, &setup));
    driver.0.press(Char('r').into());
    let (job, mut pictures) = (driver.0.next_job().unwrap(), Vec::new());
    let id = job.id;
    perform(job, |event| {
        driver.0.receive(id, event);
        pictures.push(driver.small());
    });
    assert!(pictures.iter().any(|picture| picture.contains("3 of 4 cells, about")));
    driver.shows("4 of 4 cells").press(Down, 3).press(Right, 1).type_in("\n");
    driver
        .shows("cyclic · warm · leader + 4 · eic 8")
        .shows("pg16")
        .shows(&Variant::LATE_DECREMENT.label())
        .shows("measured");
}

#[test]
fn a_bitmap_with_no_block_still_has_its_steps_told() {
    let mut driver = Driver::sample("bitmap", "a < 0");
    driver.type_in("3").shows("No row matches").press(End, 1).press(Left, 1).press(Right, 1);
    driver.shows("finds no block left");
}
