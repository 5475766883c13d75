//! Lessons, the mouse, the camera and the background's colour, in a pseudo-terminal.

use vt100::{Color, MouseProtocolMode};

use crate::exports::{Cast, Picture, last_frame};
use crate::support::Scratch;
use crate::terminal::Terminal;

/// In SGR's encoding. Button 0 is the left, 32 drags it, and 65 scrolls down.
fn mouse(button: u8, [x, y]: [usize; 2]) -> String {
    format!("\x1b[<{button};{};{}M", x + 1, y + 1)
}

#[test]
fn a_student_guesses_takes_the_controls_and_resumes() {
    let mut terminal = Terminal::start(&["lesson", "forward"]);
    terminal.after("", "1/9 Why order matters");
    terminal.after(" ", "predict");
    terminal.after("1", "no, it is: From right");
    terminal.after("t", "resume lesson");
    terminal.after("s", "next-tuple");
    terminal.after("L", "2/9");
    terminal.after("\x1b[D", "1/9");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

#[test]
fn the_mouse_selects_scrolls_drags_and_presses() {
    let mut terminal = Terminal::start(&["--sample", "churn"]);
    terminal.after("", "Press space");
    let [x, y] = terminal.place_of("▫†");
    terminal.after(&mouse(0, [x + 1, y]), "Item (3,22)");
    terminal.after(&mouse(65, [40, 10]), " 1/949");
    terminal.after(&mouse(0, terminal.place_of("2 Race")), "‖ 0/949");
    let row = terminal.place_of("0/949")[1];
    terminal.after(&(mouse(0, [50, row]) + &mouse(32, [79, 3])), "949/949");
    terminal.after(&mouse(0, terminal.place_of("q quit")), "");
    assert!(terminal.ends_restored());

    let mut terminal = Terminal::start(&["--no-mouse"]);
    terminal.after("", "Press space");
    assert_eq!(terminal.screen().mouse_protocol_mode(), MouseProtocolMode::None);
}

#[test]
fn one_key_records_another_takes_a_picture_and_the_run_is_kept() {
    let scratch = Scratch::new();
    let (folder, trace) = (scratch.path(""), scratch.path("trace"));
    scratch.write("pgscanviz-1.png", "mine");
    let mut terminal =
        Terminal::start(&["--record-as", "cast", "--record-in", &folder, "--save-trace", &trace]);
    terminal.after("", "Press space");
    terminal.after("R", "stop recording");
    terminal.after("\x1b[F", "Done:");
    terminal.after("R", "Saved pgscanviz-1.cast");
    terminal.after("P", "Saved pgscanviz-2.png");
    terminal.after("3", "with tracing");
    terminal.after("R", "stop recording");
    terminal.after("q", "");
    assert!(terminal.ends_restored());

    let read = |name| std::fs::read(scratch.path(name)).unwrap();
    let cast = Cast::play(&read("pgscanviz-1.cast"));
    assert!(cast.screens.last().unwrap().contains("Done:") && !cast.ever_shows("stop recording"));
    assert!(Cast::play(&read("pgscanviz-2.cast")).ever_shows("[3 Workers]"));
    assert_eq!(Picture::of_png(&read("pgscanviz-2.png")).width, 82 * 9);
    assert_eq!(read("pgscanviz-1.png"), b"mine");
    assert!(last_frame(&[&trace, "--duration", "1s"]).contains("advice calls"));
}

#[test]
fn colours_suit_the_background_that_the_terminal_reports() {
    let key_colour = |background: Option<&str>, variables: &[(&str, &str)]| {
        let mut terminal = Terminal::on_background(background, &[], variables);
        terminal.after("", "quit");
        let [x, y] = terminal.place_of("[1 Page]").map(|it| it as u16);
        terminal.screen().cell(y, x).unwrap().fgcolor()
    };
    let full = [("COLORTERM", "truecolor")];
    let (black, white) = (Some("0000/0000/0000"), Some("ffff/ffff/ffff"));
    assert!(matches!(key_colour(black, &full), Color::Rgb(_, 160.., _)));
    assert!(matches!(key_colour(white, &full), Color::Rgb(_, ..130, _)));
    assert!(matches!(key_colour(None, &full), Color::Idx(..16)));
    assert_eq!(key_colour(black, &[("NO_COLOR", "1")]), Color::Default);
}
