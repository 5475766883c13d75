//! What the main pictures must show, and that nothing on them is cut off.

use std::time::Duration;

use crossterm::event::KeyCode::{self, End, Home, PageDown, Right};
use itertools::{Itertools, iproduct};
use pgscanviz::internals::scan::ScanInput;
use pgscanviz::internals::scan::seq::STRATEGIES;
use pgscanviz::internals::ui::{Setup, Tab, Ui};

use crate::driver::{Driver, setup};
use crate::exports::{Cast, after_script, record, words};
use crate::support::{Scratch, query, sample, strategy};

const SIZES: [(u16, u16); 4] = [(80, 24), (120, 36), (200, 55), (240, 60)];

fn row<'a>(picture: &'a str, words: &str) -> &'a str {
    picture.lines().find(|row| row.contains(words)).unwrap_or_else(|| panic!("{words}\n{picture}"))
}

#[test]
fn the_array_fills_and_then_drains() {
    for name in ["forward", "reverse"] {
        let filled = |at: &str| {
            let script = format!("[[step]]\nseek = '{at}'");
            after_script(&script, &["--sample", "large", "--strategy", name]).matches('▊').count()
        };
        let last_pass = if name == "forward" { "pass 2" } else { "pass 3" };
        let [start, early, full, late, end] = ["start", "50%", last_pass, "90%", "end"].map(filled);
        assert!(start == 0 && 0 < early && early < full && full > late && late > 0 && end == 0);
        // 185 of 291 slots, on a gauge of 63 columns.
        assert!((40..=41).contains(&full), "{name}: {full}");
    }
}

#[test]
fn the_prefetch_span_ends_on_its_target_and_grows_with_the_distance() {
    for distance in ["4", "16"] {
        let options = ["--sample", "large", "--strategy", "early-prefetch", "--distance", distance];
        let picture = after_script("[[step]]\nseek = 275", &options);
        let (pointers, span) = (row(&picture, "of 185"), row(&picture, "items ahead"));
        let column = |row: &str, glyph| row.chars().position(|it| it == glyph).unwrap();
        let (now, target) = (column(pointers, '●'), column(pointers, '◆'));
        let between = pointers.chars().take(target).skip(now).filter(|&glyph| glyph != ' ');
        assert_eq!(between.count().to_string(), distance, "{picture}");
        assert_eq!(column(span, '▷'), target, "{picture}");
        assert!(span.contains(&format!("{distance} items ahead")), "{picture}");
    }
}

#[test]
fn the_page_says_which_way_it_is_read_and_grows_with_the_terminal() {
    let mut driver = Driver::sample("large", "");
    driver.press(PageDown, 2).press(Right, 100).shows("reading ─▷");
    driver.type_in("SS").press(Home, 1).press(Right, 200).shows("◁─ reading");
    let areas = SIZES.map(|(width, height)| driver.picture(width, height).matches('░').count());
    assert!(areas.is_sorted_by(|small, large| small < large), "{areas:?}");
}

#[test]
fn a_small_page_spells_its_items_out() {
    let script = "[[step]]\nblock = 43\nseek = 'end'";
    let screen = after_script(script, &["--sample", "large", "--size", "200x55"]);
    assert!(screen.contains("✓ 1 visible: 40 bytes at 8152"), "{screen}");
}

#[test]
fn the_faster_lane_finishes_first_though_it_has_more_steps() {
    let options = ["--screen", "race", "--sample", "large", "--strategies", "forward,reverse"];
    let finishers = |step: &str| {
        let screen = after_script(&format!("[[step]]\n{step}"), &options);
        let (forward, reverse) = screen.split_once("  reverse").unwrap();
        [forward, reverse]
            .map(|lane| ["1st:", "2nd:", " steps\n"].iter().position(|it| lane.contains(it)))
    };
    assert_eq!(finishers("seek = '40%'"), [None, None]);
    assert_eq!(finishers("seek = '80%'"), [None, Some(0)]);
    assert_eq!(finishers("seek = 'end'"), [Some(1), Some(0)]);
    // A step's number keeps its meaning, and a page with no times runs by steps.
    assert_eq!(finishers("seek = 1000"), [Some(2), None]);
    assert_eq!(finishers("block = 9\nseek = '80%'"), [Some(2), None]);
}

#[test]
fn the_boxes_are_the_counters_and_the_gap_is_their_difference() {
    let mut driver = Driver::sample("churn", "");
    driver.type_in("3e");
    let mut gaps = Vec::new();
    for _ in 0..8 {
        let picture = driver.type_in("]").picture(120, 36);
        let left = |words| String::from_iter(row(&picture, words).chars().take(60));
        let [believed, real] = ["believed", "real "].map(left);
        let figure = |row: &str| row.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap();
        let boxes = |row: &str, glyph| row.split(' ').filter(|it| it.starts_with(glyph)).count();
        assert_eq!(
            [boxes(&believed, '▇'), boxes(&real, '▇')],
            [&believed, &real].map(|it| figure(it))
        );
        assert_eq!(boxes(&real, '╳'), figure(&believed).saturating_sub(figure(&real)));
        gaps.push(boxes(&real, '╳'));
    }
    assert!(gaps.iter().sum::<usize>() >= 16, "{gaps:?}");
    driver.shows("Bug: late-decrement").shows("DECREMENT LAST").shows("DECREMENT FIRST");
    assert!(!driver.type_in("v").small().contains("Bug:"));
}

#[test]
fn the_opening_plays_on_from_page_to_page_until_a_key_is_pressed() {
    let context = sample("large");
    let input = ScanInput { query: query(&context, "count(*), sum(a)", ""), context };
    let setup = Setup { welcomes: true, strategy: strategy("forward"), ..setup(Tab::Page) };
    let mut driver = Driver(Ui::new(input, &setup));
    driver.shows("SELECT count(*), sum(a) FROM large").shows("rs_vistuples").shows("block 4/");
    for _ in 0..50 {
        driver.shows("L starts the lessons.").0.tick(Duration::from_secs(1));
    }
    assert!(driver.shows("block 5/").0.is_animating());
    assert!(!driver.press(Right, 1).0.is_animating() && !driver.small().contains("L starts"));
}

#[test]
fn a_highlight_reveals_a_panel_that_is_behind_a_key() {
    let plain = after_script("[[step]]\nseek = '50%'", &[]);
    for (panel, title) in [
        ("plot", "Address over time"),
        ("code", "Pass "),
        ("prefetch", "Prefetch"),
        ("timings", "ns a tuple"),
    ] {
        let args: &[_] = if panel == "timings" { &["--measure"] } else { &[] };
        let screen = after_script(&format!("[[step]]\nseek = '50%'\nhighlight = '{panel}'"), args);
        assert!(screen.contains(title) && !plain.contains(title), "{screen}");
    }
}

#[test]
fn a_presenter_sees_only_the_highlight_in_colour() {
    let scratch = Scratch::new();
    let script = scratch.write("s.toml", "[[step]]\nseek = '50%'\nhighlight = 'array'");
    let colours = |flag: &[&str], words: &str| {
        let screen = Cast::play(&record("cast", &[flag, &["--script", &script]].concat())).last;
        let y = screen.rows(0, 80).position(|row| row.contains(words)).unwrap() as u16;
        let cells = (0..80).flat_map(|x| screen.cell(y, x)).filter(|it| it.contents().trim() != "");
        cells.map(|cell| format!("{:?}", cell.fgcolor())).unique().count()
    };
    assert!(colours(&[], "Line pointers") > 2 && colours(&["--presenter"], "Line pointers") == 1);
    assert!(colours(&["--presenter"], "visible items  ") > 1);
}

#[track_caller]
fn assert_whole(picture: &str) {
    let sentence = words(&picture.lines().take(22).skip_while(|row| !row.contains('»')).join(" "));
    assert!(sentence.ends_with('.'), "{picture}");
    assert!(!picture.contains('…'), "{picture}");
}

#[test]
fn no_sentence_is_cut_off_on_the_smallest_terminal() {
    for (name, screen) in iproduct!(["churn", "large", "vacuumed"], ["1", "2\t"]) {
        let mut driver = Driver::sample(name, "");
        driver.type_in(&screen[..1]).press(KeyCode::Tab, screen.len() - 1);
        for _ in STRATEGIES {
            assert_whole(&driver.type_in("s").press(End, 1).small());
            driver.press(Home, 1);
            (0..60).for_each(|_| assert_whole(&driver.press(Right, 23).small()));
        }
    }
    let mut driver = Driver::sample("churn", "");
    driver.type_in("3");
    for _ in 0..6 {
        assert_whole(&driver.type_in("e").small());
        (0..150).for_each(|_| assert_whole(&driver.press(Right, 3).small()));
    }
}

#[test]
fn no_screen_leaves_a_large_terminal_mostly_blank() {
    let mut driver = Driver::sample("churn", "");
    for (keys, (width, height)) in iproduct!(["1", "2", "3", "4r", "5"], SIZES) {
        let picture =
            driver.type_in(keys).press(End, usize::from(keys < "4")).picture(width, height);
        let is_blank = |row: &&str| row.chars().all(|glyph| " │".contains(glyph));
        let runs = picture.lines().chunk_by(is_blank);
        let longest = runs.into_iter().filter(|run| run.0).map(|run| run.1.count()).max();
        assert!(longest.unwrap_or(0) <= usize::from(height) / 5, "{picture}");
    }
}
