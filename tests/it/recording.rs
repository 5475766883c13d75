//! `record`, and the files that it writes.

use std::collections::BTreeSet;

use pgscanviz::internals::export::can_draw;

use crate::exports::{Cast, Picture, after_script, last_frame, record, try_record};
use crate::support::{Scratch, in_repository, run_with, sample_bytes};

const RUN: [&str; 4] = ["--example", "1", "--duration", "3s"];

#[test]
fn a_casts_last_frame_in_a_terminal_is_the_screen() {
    let others: [&[&str]; 5] = [
        &["--duration", "2s"],
        &["--screen", "race", "--size", "160x48", "--duration", "2s"],
        &["--screen", "table", "--ascii", "--colours", "none"],
        &["--screen", "bench", "--theme", "light", "--colours", "16"],
        &["--lesson", "9", "--speed", "30"],
    ];
    for args in others.into_iter().chain([&RUN[..]]) {
        let cast = Cast::play(&record("cast", args));
        assert_eq!(cast.screens.last().unwrap(), &last_frame(args), "{args:?}");
    }
}

#[test]
fn a_gif_lasts_as_asked_and_ends_on_the_png() {
    let (last, frames, hundredths) = Picture::of_gif(&record("gif", &RUN));
    assert!(last == Picture::of_png(&record("png", &RUN)));
    assert!(
        (20..=31).contains(&frames) && (295..=320).contains(&hundredths),
        "{frames} {hundredths}"
    );
    let (_, more_frames, _) =
        Picture::of_gif(&record("gif", &[&RUN[..], &["--fps", "25"]].concat()));
    assert!(more_frames > 2 * frames, "{more_frames}");
}

#[test]
fn speed_divides_a_lessons_length() {
    let [slow, fast] = ["10", "20"].map(|speed| {
        Cast::play(&record("cast", &["--lesson", "1", "--speed", speed, "--fps", "50"])).seconds
    });
    assert!((1.8..2.2).contains(&(slow / fast)), "{slow} {fast}");
}

#[test]
fn a_thirty_second_gif_is_under_two_megabytes() {
    // The second changes most of its text in every frame.
    for screen in [&["--screen", "page"][..], &["--screen", "workers", "--scan", "seq"]] {
        let args = [screen, &["--size", "100x30", "--duration", "30s"]].concat();
        let gif = record("gif", &args);
        let (last, frames, hundredths) = Picture::of_gif(&gif);
        assert!(gif.len() < 2_000_000 && frames > 250, "{screen:?}: {} in {frames}", gif.len());
        assert!(
            (2990..3030).contains(&hundredths) && last == Picture::of_png(&record("png", &args))
        );
    }
}

#[test]
fn a_recording_may_last_just_the_hour() {
    let cast = record("cast", &["--screen", "table", "--duration", "60min", "--fps", "1"]);
    assert!(Cast::play(&cast).seconds >= 3600.0);
}

#[test]
fn the_same_input_gives_the_same_bytes_in_any_environment() {
    let scratch = Scratch::new();
    let kinds: [(&str, &[&str]); 5] = [
        ("gif", &["--screen", "workers", "--sample", "bitmap"]),
        ("svg", &["--screen", "workers", "--scan", "seq"]),
        ("cast", &["--screen", "race"]),
        ("png", &["--size", "160x48"]),
        ("txt", &["--screen", "bench", "--scan", "bitmap"]),
    ];
    for (ending, args) in kinds {
        let out = scratch.path(&format!("again.{ending}"));
        let size: &[_] = if args.contains(&"--size") { &[] } else { &["--size", "80x24"] };
        let args = [args, size, &["--duration", "1s"]].concat();
        let elsewhere =
            [("NO_COLOR", "1"), ("TERM", "dumb"), ("LANG", "de_DE.ISO-8859-1"), ("HOME", "/")];
        run_with(&[&["record", "-o", &out], &args[..]].concat(), |command| command.envs(elsewhere))
            .assert_says(0, "saved");
        assert!(std::fs::read(out).unwrap() == record(ending, &args), "{ending}");
    }
}

#[test]
fn times_appear_only_on_request() {
    let timings = after_script("[[step]]\nhighlight = 'timings'", &[]);
    assert!(!timings.contains("n/a") && !timings.contains("ns a tuple"), "{timings}");
    assert!(!last_frame(&[]).contains("ns a tuple"));
    assert!(last_frame(&["--measure", "--duration", "1s"]).contains("ns a tuple"));
}

#[test]
fn an_svg_holds_a_users_text_as_text() {
    let scratch = Scratch::new();
    let caption = r#"<script>alert("x")</script> &amp; ]]> \u001b[31m"#;
    let script = scratch
        .write("s.toml", format!("title = '<b>'\n[[step]]\ncaption = \"\"\"{caption}\"\"\""));
    let svg = String::from_utf8(record("svg", &["--script", &script])).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let elements = document.descendants().filter(|node| node.is_element());
    let names = BTreeSet::from_iter(elements.map(|node| node.tag_name().name().to_owned()));
    assert_eq!(Vec::from_iter(&names), ["g", "path", "rect", "set", "style", "svg", "text"]);
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    let texts = String::from_iter(texts.filter_map(|node| node.text()));
    assert!(texts.contains(r#"<script>alert("x")</script> &amp; ]]>"#), "{texts}");
    assert!(!svg.contains('\x1b') && svg.contains("data:font/ttf;base64,"));
}

#[test]
fn the_rows_that_an_svg_ends_on_are_the_screens() {
    let svg = String::from_utf8(record("svg", &RUN)).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let groups = document.root_element().children().filter(|node| node.has_tag_name("g"));
    let (earlier, last): (Vec<_>, Vec<_>) =
        groups.partition(|group| group.has_attribute("display"));
    let texts = last.iter().flat_map(|group| group.children()).filter_map(|node| node.text());
    let letters = |text: String| String::from_iter(text.chars().filter(char::is_ascii_graphic));
    assert_eq!(letters(texts.collect()), letters(last_frame(&RUN)));
    assert!(earlier.len() > 100);
}

#[test]
fn every_glyph_in_the_interface_and_the_lessons_is_drawn_and_has_an_ascii_form() {
    let mut folders = ["src/ui", "src/lesson", "src/terminal", "src/text.rs", "assets/lessons"]
        .map(in_repository)
        .to_vec();
    let mut glyphs = BTreeSet::from_iter(ratatui::symbols::pixel::QUADRANTS);
    while let Some(path) = folders.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => folders.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let text = std::fs::read_to_string(path).unwrap();
                let code = text.lines().take_while(|&line| line != "#[cfg(test)]");
                let code = code.filter(|line| !line.trim_start().starts_with("//"));
                glyphs.extend(code.flat_map(str::chars).filter(|glyph| !glyph.is_ascii()));
            }
        }
    }
    assert!(glyphs.len() > 50);
    assert_eq!(String::from_iter(glyphs.iter().filter(|&&glyph| !can_draw(glyph))), "");
    let script = format!("[[step]]\ncaption = '{}'", String::from_iter(&glyphs));
    let plain = after_script(&script, &["--ascii"]);
    assert!(plain.is_ascii() && !plain.contains('?'), "{}\n{plain}", String::from_iter(&glyphs));
}

#[test]
fn box_lines_join_at_every_font_size() {
    for font_size in [8, 11, 15, 16, 23] {
        let args = ["--screen", "table", "--size", "160x48", "--font-size", &font_size.to_string()];
        let Picture { width, pixels } = Picture::of_png(&record("png", &args));
        let cell = width / 162;
        let is_ink = |x: usize, y: usize| pixels[y * width + x] != pixels[0];
        // The first panel's left side and its bottom, from the middle of one corner to the next.
        let text = last_frame(&args);
        let (bottom, row) = text.lines().enumerate().find(|(_, row)| row.starts_with('└')).unwrap();
        let right = row.chars().position(|glyph| glyph == '┘').unwrap();
        let (across, down) = (2 * cell..(right + 1) * cell, 5 * cell..(2 * bottom + 1) * cell);
        let x = (cell..2 * cell).find(|&x| down.clone().all(|y| is_ink(x, y))).unwrap();
        let y = (down.end..down.end + 2 * cell)
            .find(|&y| across.clone().all(|x| is_ink(x, y)))
            .unwrap();
        assert!((down.end..y).all(|y| is_ink(x, y)) && (x..across.start).all(|x| is_ink(x, y)));
    }
}

#[test]
fn paths_and_row_values_stay_out_unless_asked_for() {
    let scratch = Scratch::new();
    let heap = scratch.write("private-folder/orders", sample_bytes("large"));
    let steps = [
        "keys = 'end'",
        "item = 77",
        "keys = 'i'",
        "keys = 'tab'",
        "keys = 'tab'",
        "keys = 'esc 2 end'",
        "keys = '3'",
        "seek = 'end'",
        "keys = '5'",
        "keys = '4 m'",
    ];
    let script = String::from_iter(steps.map(|step| format!("[[step]]\nblock = 30\n{step}\n")));
    let script = script.replace("block = 30\nkeys = '4 m'", "keys = '4 m'");
    let script = scratch.write("s.toml", script);
    // Item 77 of block 30 has a = 5627, which is fb15.
    let secrets = ["5627", "fb15", "5500"];
    for size in ["80x24", "160x48"] {
        let args = [
            &heap,
            "--columns",
            "a int8",
            "--where",
            "a > 5500",
            "--script",
            &script,
            "--size",
            size,
        ];
        let discreet = Cast::play(&record("cast", &args));
        let frank = Cast::play(&record("cast", &[&args[..], &["--with-values"]].concat()));
        assert!(!discreet.ever_shows("private-folder") && !discreet.ever_shows("sum(a) ="));
        for secret in secrets {
            assert_eq!(
                (discreet.ever_shows(secret), frank.ever_shows(secret)),
                (false, true),
                "{secret} {size}"
            );
        }
    }
}

#[test]
fn a_file_appears_whole_or_not_at_all_and_is_replaced_only_by_force() {
    let scratch = Scratch::new();
    let out = scratch.write("demo.txt", "mine");
    try_record(&out, &[]).assert_says(1, "--force");
    let script = scratch.write("s.toml", "[[step]]\n[[step]]\nblock = 99");
    try_record(&out, &["--force", "--script", &script]).assert_says(1, "line 3");
    assert_eq!(std::fs::read_to_string(&out).unwrap(), "mine");
    try_record(&out, &["--force"]).assert_says(0, "saved");
    assert!(std::fs::read_to_string(&out).unwrap().contains("Line pointers"));

    let heap = scratch.write("table.png", sample_bytes("large"));
    assert_ne!(try_record(&heap, &[&heap, "--force"]).status, 0);
    assert_eq!(std::fs::read(&heap).unwrap(), sample_bytes("large"));
    try_record(&scratch.path("x.avi"), &[]).assert_says(2, "use .gif");
    assert_eq!(scratch.names(), ["demo.txt", "s.toml", "table.png"]);
}
