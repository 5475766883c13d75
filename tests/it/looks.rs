//! Themes, and what is left without colours or without Unicode.

use itertools::{Itertools, iproduct};
use pgscanviz::internals::look::{ColourRole, Palette};
use vt100::Color;

use crate::exports::{Cast, Picture, after_script, record};
use crate::support::Scratch;

fn linear(palette: &Palette, ink: ColourRole) -> [f64; 3] {
    palette.rgb(ink).map(|channel| match f64::from(channel) / 255.0 {
        low @ ..=0.04045 => low / 12.92,
        high => ((high + 0.055) / 1.055).powf(2.4),
    })
}

fn times(matrix: [[f64; 3]; 3], colour: [f64; 3]) -> [f64; 3] {
    matrix.map(|row| row.iter().zip(colour).map(|(weight, channel)| weight * channel).sum())
}

/// sRGB to CIE XYZ, over the white point.
const XYZ: [[f64; 3]; 3] =
    [[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8728]];

#[test]
fn every_ink_has_the_contrast_that_wcag_asks_of_text() {
    for (is_light, is_colour_blind) in iproduct!([false, true], [false, true]) {
        let palette = Palette::of(is_light, is_colour_blind);
        let luminance = |ink| times(XYZ, linear(palette, ink))[1] + 0.05;
        for &ink in &ColourRole::ALL[1..] {
            let ratio = luminance(ink) / luminance(ColourRole::Background);
            assert!(ratio.max(1.0 / ratio) >= 4.5, "{ink:?} {is_light} {is_colour_blind}: {ratio}");
        }
    }
}

#[test]
fn the_colour_blind_themes_keep_their_colours_apart_for_dichromats() {
    // Machado, Oliveira and Fernandes, 2009: protanopia and deuteranopia.
    let eyes = [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ];
    let least_difference = |palette| {
        let lab = |eye, ink| {
            let [x, y, z] =
                times(XYZ, times(eye, linear(palette, ink))).map(|it| it.max(0.009).cbrt());
            [116.0 * y, 500.0 * (x - y), 200.0 * (y - z)]
        };
        let pairs = iproduct!(eyes, ColourRole::ALL[3..].iter().tuple_combinations());
        let difference = |(eye, (&one, &other))| {
            let squares =
                lab(eye, one).into_iter().zip(lab(eye, other)).map(|(a, b)| (a - b).powi(2));
            squares.sum::<f64>().sqrt()
        };
        pairs.map(difference).fold(f64::MAX, f64::min)
    };
    for is_light in [false, true] {
        let [default, safe] = [false, true].map(|it| least_difference(Palette::of(is_light, it)));
        assert!(safe >= 20.0 && default < 20.0, "{is_light}: {default} {safe}");
    }
}

#[test]
fn a_theme_sets_a_pictures_background() {
    let corner =
        |theme| Picture::of_png(&record("png", &["--screen", "table", "--theme", theme])).pixels[0];
    assert!(corner("dark").iter().all(|&channel| channel < 40));
    assert_eq!(corner("Light"), [255; 3]);
}

#[test]
fn no_two_states_in_a_legend_share_an_ascii_character() {
    let legends = [
        ("[[step]]", "unread"),
        ("[[step]]\nkeys = 'i'", "selected"),
        ("[[step]]\nopen = '--example 1'", "advised"),
        ("[[step]]\nopen = '--example 2'", "advised"),
        ("[[step]]\nopen = '--example 3'", "advised"),
        ("[[step]]\nopen = '--example 4'", "advised"),
    ];
    for (script, word) in legends {
        let screen = after_script(script, &["--ascii", "--size", "129x43"]);
        let legend = screen.lines().find(|line| line.contains(word)).unwrap();
        let mark = |entry: &str| {
            entry.strip_prefix("- ").unwrap_or(entry).split_once(' ')?.0.chars().exactly_one().ok()
        };
        let marks = Vec::from_iter(legend.trim_start().split("  ").filter_map(mark));
        assert!(screen.is_ascii() && marks.len() >= 5 && marks.iter().all_unique(), "{legend}");
    }
    let screen = after_script("[[step]]", &["--ascii"]);
    let gutter = screen.lines().skip_while(|line| !line.contains("The page")).skip(1).take(7);
    assert_eq!(gutter.map(|line| line.as_bytes()[1]).unique().count(), 7, "{screen}");
}

#[test]
fn with_few_colours_or_none_only_those_are_sent_and_the_selection_shows() {
    let scratch = Scratch::new();
    let script = scratch.write("s.toml", "[[step]]\nseek = 'end'\nitem = 5");
    for depth in ["16", "none"] {
        let screen = Cast::play(&record("cast", &["--script", &script, "--colours", depth])).last;
        let cells =
            Vec::from_iter(iproduct!(0..24, 0..80).map(|(y, x)| screen.cell(y, x).unwrap()));
        for colour in cells.iter().flat_map(|cell| [cell.fgcolor(), cell.bgcolor()]) {
            assert!(
                matches!((depth, colour), (_, Color::Default) | ("16", Color::Idx(..16))),
                "{colour:?}"
            );
        }
        let selected = cells.iter().filter(|cell| cell.inverse() && cell.contents() == "✓");
        assert_eq!(selected.count(), 1, "{}", screen.contents());
    }
}
