//! Long runs of random keys, clicks and sizes, on every screen.

use std::time::Duration;

use crossterm::event::KeyCode::{self, *};
use crossterm::event::{KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use fastrand::Rng;
use pgscanviz::internals::lesson::{self, App, EMBEDDED, Player};
use pgscanviz::internals::machine::lanes::Kernel;
use pgscanviz::internals::progress::Progress;
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::run::{Executor, Producer};
use pgscanviz::internals::scan::ScanInput;
use pgscanviz::internals::trace_file;
use pgscanviz::internals::ui::{Places, Setup, Start, Tab, Ui};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::bitmap_bench::default_grid;
use crate::driver::{Invented, setup, text_of, with_bytes};
use crate::fuzzed::screens::Quick;
use crate::model::table::Table;
use crate::support::{Scratch, in_repository, query, sample, seeds};
use crate::table_screens::{at_the_list, of_every_type};

const ACTIONS: usize = 400;
/// Keys that lead to each screen, and to each of its kinds.
const WAYS_IN: [&str; 12] = ["1", "1w", "3b", "3cl", "1i", "2", "3", "3c", "3m", "4", "4m", "5"];
const NAMED_KEYS: [KeyCode; 14] = [
    Left, Right, Right, Up, Down, Home, End, PageUp, PageDown, Enter, Esc, Tab, BackTab, Backspace,
];

fn random_key(rng: &mut Rng) -> KeyEvent {
    let code = match rng.u8(..10) {
        0..4 => rng.choice(NAMED_KEYS).unwrap(),
        4..8 => Char(rng.choice(Vec::from_iter("abcdefghiklmnoprstvwxz []<>+-".chars())).unwrap()),
        8 => Char(rng.char(' '..='~')),
        _ => rng.choice([Char('é'), Char('漢'), Char('\u{202e}'), Delete, F(1), Null]).unwrap(),
    };
    KeyEvent::new(code, if rng.u8(..40) == 0 { KeyModifiers::ALT } else { KeyModifiers::NONE })
}

/// Some fall outside the `area`, as just after a resize.
fn random_click(rng: &mut Rng, area: Rect) -> MouseEvent {
    use MouseEventKind::*;
    let left = MouseButton::Left;
    let kinds = [Down(left), Down(left), Down(left), Drag(left), Up(left), ScrollUp, ScrollDown];
    MouseEvent {
        kind: rng.choice(kinds).unwrap(),
        column: rng.u16(..area.width + 3),
        row: rng.u16(..area.height + 2),
        modifiers: KeyModifiers::NONE,
    }
}

fn random_area(rng: &mut Rng) -> Rect {
    let (width, height) = match rng.u8(..8) {
        0 => (rng.u16(1..4), rng.u16(1..4)),
        1 => (rng.u16(1..100), rng.u16(1..30)),
        2 => (130, 44),
        3..6 => (80, 24),
        _ => (rng.u16(80..250), rng.u16(24..70)),
    };
    Rect::new(0, 0, width, height)
}

/// Quitting is only a flag, so the run goes on past it.
fn abuse(mut app: App, producer: impl Producer + 'static, seed: u64) {
    let executor = &Executor::new(producer);
    let mut rng = Rng::with_seed(seed);
    let (mut area, mut places) = (random_area(&mut rng), Places::default());
    let mut waiting = Vec::new();
    for action in 0..ACTIONS {
        match rng.u8(..20) {
            0..11 => app.press(random_key(&mut rng)),
            11..16 => {
                if let Some(key) = app.mouse(random_click(&mut rng, area), &places) {
                    app.press(key.into());
                }
            }
            16..18 => area = random_area(&mut rng),
            _ => app.tick(Duration::from_millis(rng.u64(..3000))),
        }
        if let Some(job) = app.ui.next_job() {
            let id = job.id;
            job.wait(executor, &Progress::default(), |event| waiting.push((id, event))).unwrap();
        }
        // Events come late and in parts, so that input also meets a job under way.
        let arrived = rng.usize(..=waiting.len());
        waiting.drain(..arrived).for_each(|(job, event)| app.receive(job, event));

        let mut buffer = Buffer::empty(area);
        places = app.ui.render(&mut buffer, &app.overlay(Redaction::Off));
        let picture = text_of(&buffer);
        let is_whole = match (area.width, area.height) {
            (80.., 24..) => picture.lines().last().is_some_and(|line| !line.is_empty()),
            (20.., _) => picture.contains("Too small"),
            _ => true,
        };
        let is_text = !picture.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}'));
        assert!(is_whole && is_text, "seed {seed}, action {action}:\n{picture}");
    }
}

fn on_a_screen(ui: Ui, seed: u64) -> App {
    let mut app = App::new(ui);
    WAYS_IN[seed as usize % WAYS_IN.len()].chars().for_each(|key| app.press(Char(key).into()));
    app
}

#[test]
fn on_random_damaged_tables() {
    for seed in seeds(18) {
        let mut rng = Rng::with_seed(seed);
        let mut table = Table::random(&mut rng);
        table.damage(&mut rng);
        let context = table.context(Kernel::best());
        let input = ScanInput { query: table.query(&context), context };
        // A cell of the grid opens on Workers, which writes its table.
        let scratch = Scratch::new();
        let setup =
            Setup { grid: with_bytes(default_grid(&scratch.path(""), 2000)), ..setup(Tab::Page) };
        abuse(on_a_screen(Ui::new(input, &setup), seed), Invented, seed);
    }
}

#[test]
fn on_a_servers_list_and_on_values_of_every_type() {
    for seed in seeds(9) {
        let mut driver = at_the_list();
        if seed % 2 == 0 {
            driver.type_in("large\n");
        }
        abuse(App::new(driver.0), Quick(Invented), seed);
        abuse(on_a_screen(of_every_type().0, seed), Quick(Invented), seed);
    }
}

#[test]
fn on_traces() {
    for seed in seeds(4) {
        let kind = ["bitmap", "chunks", "bench", "grid"][seed as usize % 4];
        let trace =
            trace_file::read(&in_repository(&format!("tests/formats/trace-1-{kind}"))).unwrap();
        let start = Start::of_trace(&trace, None);
        abuse(App::new(Ui::new(start.input, &start.setup)), Quick(trace), seed);
    }
}

#[test]
fn on_lessons() {
    let context = sample("churn");
    let input = ScanInput { query: query(&context, "count(*), sum(a)", ""), context };
    let start = Start { input, setup: setup(Tab::Page) };
    for seed in seeds(10) {
        let lesson = lesson::parse(EMBEDDED[seed as usize % EMBEDDED.len()].text).unwrap();
        let starts = lesson.steps.iter().map(|step| step.open.as_ref().map(|_| start.clone()));
        let player = Player::new(lesson.clone(), starts.collect());
        abuse(App::of_lesson(player), Quick(Invented), seed);
    }
}
