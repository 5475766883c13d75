//! Recordings that need no editing: their size, their parts, their moment and their fonts.

use std::collections::BTreeSet;

use crate::exports::{Cast, Picture, after_script, last_frame, record, try_record, words};
use crate::support::{Run, Scratch, run_words};

fn split(words: &str) -> Vec<&str> {
    words.split(' ').collect()
}

fn refusal(name: &str, args: &[&str]) -> Run {
    let scratch = Scratch::new();
    let run = try_record(&scratch.path(name), args);
    assert_eq!(scratch.names(), [""; 0]);
    run
}

/// The shares of the width and of the height that lie between the first ink and the last.
fn filled(picture: &Picture) -> [f64; 2] {
    let ink = (0..picture.pixels.len()).filter(|&at| picture.pixels[at] != picture.pixels[0]);
    let places = Vec::from_iter(ink.map(|at| [at % picture.width, at / picture.width]));
    [0, 1].map(|side| {
        let along = || places.iter().map(|place| place[side]);
        (along().max().unwrap() - along().min().unwrap()) as f64 / picture.size()[side] as f64
    })
}

#[test]
fn a_picture_has_just_the_pixels_asked_for_and_is_filled() {
    let cases = [
        ([1920, 1080], "--screen page"),
        ([1001, 563], "--screen race --bare"),
        ([400, 241], "--screen table"),
        ([720, 1280], "--example 1"),
        ([1280, 720], "--size 160x48"),
        ([1280, 720], "--font-size 12"),
        ([1280, 720], "--size 80x24 --font-size 20"),
        ([1280, 720], "--example 1 --panel counters"),
        ([1280, 720], "--screen workers --panel lanes"),
        ([1280, 720], "--panel plot"),
        ([700, 700], "--panel bytes"),
    ];
    for ([width, height], more) in cases {
        let args = format!("--pixels {width}x{height} --duration 1s {more}");
        let picture = Picture::of_png(&record("png", &split(&args)));
        assert_eq!(picture.size(), [width, height], "{args}");
        assert!(
            filled(&picture).iter().all(|&share| share > 0.7),
            "{args}: {:?}",
            filled(&picture)
        );
    }
    let args = split("--pixels 701x399 --duration 1s --example 1");
    assert!(Picture::of_gif(&record("gif", &args)).0 == Picture::of_png(&record("png", &args)));
    let svg = String::from_utf8(record("svg", &args)).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let sides = ["width", "height"].map(|side| document.root_element().attribute(side).unwrap());
    assert_eq!(sides, ["701", "399"]);
}

#[test]
fn a_size_that_cannot_be_drawn_is_refused_with_one_that_can() {
    for (args, words) in [
        ("--pixels 320x200", "use --pixels 400x240 or more"),
        ("--pixels 800x600 --font-size 30", "or lower --font-size"),
        ("--pixels 800x600 --size 200x50", "or lower --size"),
        ("--pixels 16000x9000", "lower --pixels"),
        ("--pixels 1920", "such as 1920x1080"),
    ] {
        refusal("x.png", &split(args)).assert_says(2, words);
    }
}

#[test]
fn a_bare_recording_keeps_only_its_panels_its_label_and_its_caption() {
    for (args, label) in [
        ("--screen page", "measured"),
        ("--screen race", "measured"),
        ("--screen table", "measured"),
        ("--example 1", "simulated"),
        ("--screen workers --scan seq", "simulated"),
        ("--captured --screen workers", "captured"),
    ] {
        let args = format!("{args} --duration 1s");
        let [whole, bare] = [args.clone(), args + " --bare"].map(|args| last_frame(&split(&args)));
        for chrome in ["q quit", "»", whole.lines().next().unwrap()] {
            assert!(whole.contains(chrome) && !bare.contains(chrome), "{chrome}: {bare}");
        }
        assert!(bare.contains(label) && !bare.contains('‖'), "{bare}");
    }
    let lesson = after_script("[[step]]\nitem = 2\ncaption = 'Look here.'", &["--bare"]);
    assert!(lesson.contains("Look here.") && !lesson.contains("Esc"), "{lesson}");
}

#[test]
fn every_panel_that_a_screen_lists_can_be_shown_alone_with_its_label() {
    for (screen, label) in [
        ("--screen page", "measured"),
        ("--screen race", "measured"),
        ("--screen table", "measured"),
        ("--example 1", "simulated"),
    ] {
        let args = format!("{screen} --duration 1s --panel");
        let refused = refusal("x.txt", &split(&format!("{args} sizes")));
        refused.assert_says(2, "no panel sizes");
        let mut seen = BTreeSet::new();
        for panel in refused.stderr.trim().split_once("one of ").unwrap().1.split(", ") {
            let text = last_frame(&split(&format!("{args} {panel}")));
            assert!(text.contains(label) || panel == "status", "{panel}: {text}");
            assert!(!text.contains("q quit"), "{panel}: {text}");
            assert!(!text.contains("n/a") && seen.insert(text), "{panel}");
        }
        assert!(seen.len() > 1, "{screen}");
    }
    let values = after_script("[[step]]\nitem = 4\nkeys = 'i'", &["--panel", "values"]);
    assert!(values.contains("int8") && !values.contains("\n\n"), "{values}");
    let plot = last_frame(&["--panel", "plot"]);
    assert!(plot.contains("Address over time") && !plot.contains("Line pointers"), "{plot}");
    let counters = last_frame(&split("--example 1 --panel counters"));
    assert!(counters.contains("late-decrement") && counters.contains("early-decrement"));
    assert!(counters.contains("believed") && !counters.contains("pending"), "{counters}");
}

#[test]
fn a_panel_stays_in_its_place_and_is_cut_where_a_script_leaves_it() {
    let scratch = Scratch::new();
    let steps = "[[step]]\nwait = 5\n[[step]]\nkeys = '3'\nplay = 'end'\nseconds = 1\nwait = 1";
    let args = ["--script", &scratch.write("s.toml", steps), "--panel", "counters"];
    let cast = Cast::play(&record("cast", &args));
    assert!(cast.screens.len() > 5 && cast.seconds < 4.0, "{}", cast.seconds);
    let rows = |screen: &String| {
        ["believed", "simulated"]
            .map(|word| screen.lines().position(|it| it.contains(word)).unwrap())
    };
    assert_eq!(BTreeSet::from_iter(cast.screens.iter().map(rows)).len(), 1);
    refusal("x.txt", &[&args[..], &["--at", "1s"]].concat()).assert_says(2, "no panel counters");
}

#[test]
fn a_still_is_of_the_moment_asked_for() {
    for share in ["0%", "40%", "100%"] {
        let sought = after_script(&format!("[[step]]\nseek = '{share}'"), &["--bare"]);
        assert_eq!(last_frame(&["--bare", "--at", share]), sought, "{share}");
    }
    let steps =
        ["One.", "Two.", "Three."].map(|it| format!("[[step]]\ncaption = '{it}'\nwait = 2\n"));
    for (at, caption) in [("0", "One."), ("3s", "Two."), ("50%", "Two."), ("70%", "Three.")] {
        assert!(after_script(&steps.concat(), &["--at", at]).contains(caption), "{at}");
    }
    let cast = Cast::play(&record("cast", &["--duration", "2s"]));
    let [early, late] = ["0.5s", "1s"].map(|at| last_frame(&["--duration", "2s", "--at", at]));
    let place = |still: &String| cast.screens.iter().position(|it| it == still).unwrap();
    assert_eq!(place(&late) - place(&early), 5);
    refusal("x.png", &split("--duration 2s --at 9s")).assert_says(2, "lasts only 2.");
    refusal("x.gif", &["--at", "40%"]).assert_says(2, "write a .png or a .txt");
}

#[test]
fn a_traces_figure_says_where_it_was_saved() {
    let scratch = Scratch::new();
    let trace = scratch.path("run");
    run_words("bitmap --sample bitmap --workers 1 --where a<9 --save-trace", &[&trace])
        .assert_says(0, "");
    let text = words(&last_frame(&[&trace, "--panel", "reads", "--at", "50%"]));
    assert!(["pending", "measured", "Saved on"].iter().all(|it| text.contains(it)), "{text}");
}

#[test]
fn a_time_that_a_recording_lacks_is_left_out() {
    let scratch = Scratch::new();
    let steps = ["l", "v v v v", "2", "r", "3 v", "4", "r", "v", "v", "v", "m"];
    let script = steps.map(|keys| format!("[[step]]\nkeys = '{keys}'\nwait = 0.1\n")).concat();
    let script = scratch.write("s.toml", script);
    // No cache map is bundled for this query.
    for more in ["--size 80x24", "--size 160x48", "--presenter"] {
        let args = [&["--select", "max(a)", "--script", &script], &split(more)[..]].concat();
        for screen in Cast::play(&record("cast", &args)).screens {
            for placeholder in ["n/a", "not timed", "not measured"] {
                assert!(!words(&screen).contains(placeholder), "{screen}");
            }
        }
    }
    refusal("x.png", &["--panel", "timings"]).assert_says(2, "needs --measure");
}

#[test]
fn a_character_that_the_font_lacks_comes_from_a_named_font_or_is_reported() {
    let scratch = Scratch::new();
    // DejaVu Sans has this face, which is two cells wide. No DejaVu font has Chinese.
    let fonts = [("serif.ttf", dejavu::serif::regular()), ("sans.ttf", dejavu::sans::regular())];
    let [serif, sans] = fonts.map(|(name, bytes)| scratch.write(name, bytes));
    let attempt = |name: &str, captions: &[&str], fonts: &[&str]| {
        let steps = captions.iter().map(|it| format!("[[step]]\ncaption = '{it}'\n"));
        let script = scratch.write("s.toml", String::from_iter(steps));
        let mut args = vec!["--force", "--script", &script];
        args.extend(fonts.iter().flat_map(|font| ["--font", font]));
        let run = try_record(&scratch.path(name), &args);
        (run, std::fs::read(scratch.path(name)).unwrap_or_default())
    };
    let (run, boxed) = attempt("x.png", &["😀"], &[&serif]);
    run.assert_says(0, "lacks 😀 (U+1F600), so boxes are drawn instead; name a font");
    let (run, drawn) = attempt("x.png", &["😀"], &[&serif, &sans]);
    assert!(!run.stderr.contains("lacks") && drawn != boxed, "{}", run.stderr);
    let [drawn, blank] =
        [drawn, attempt("x.png", &["\u{a0}"], &[]).1].map(|it| Picture::of_png(&it));
    let changed = (0..drawn.pixels.len()).filter(|&at| drawn.pixels[at] != blank.pixels[at]);
    let cells = BTreeSet::from_iter(changed.map(|at| at % drawn.width / (drawn.width / 82)));
    assert_eq!(cells.len(), 2, "{cells:?}");

    for captions in [["😀", "a"], ["a", "😀"]] {
        let [gif, png] = ["x.gif", "x.png"].map(|name| attempt(name, &captions, &[&sans]).1);
        assert!(Picture::of_gif(&gif).0 == Picture::of_png(&png), "{captions:?}");
    }
    let (run, svg) = attempt("x.svg", &["😀表"], &[&sans]);
    run.assert_says(0, "lacks 表 (U+8868), so");
    assert_eq!(String::from_utf8(svg).unwrap().matches(r#" o" d="M"#).count(), 1);
    assert!(!attempt("x.txt", &["表"], &[]).0.stderr.contains("lacks"));

    let cut = scratch.write("cut.ttf", &dejavu::sans::regular()[..300]);
    for broken in [cut, scratch.write("empty.ttf", ""), scratch.path("")] {
        attempt("y.png", &["😀"], &[&broken]).0.assert_says(1, "give --font a .ttf");
    }
    attempt("y.png", &["😀"], &["absent.ttf"]).0.assert_says(1, "cannot read the font absent.ttf");
}
