//! The program's life in a terminal: starting, resizing, pausing, and every way to end.

use std::io::Read;

use std::time::{Duration, Instant};

use pgscanviz::internals::export::Format;
use pgscanviz::internals::lesson::App;
use pgscanviz::internals::look::{Depth, Look};
use pgscanviz::internals::redaction::Redaction;
use pgscanviz::internals::run::{
    EventLog, Execution, Executor, Producer, Record, Summary, ThisMachine, Update,
};
use pgscanviz::internals::scan::ScanInput;
use pgscanviz::internals::scan::io::Event;
use pgscanviz::internals::terminal::{Recorder, Session};
use pgscanviz::internals::ui::{Tab, Ui};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::Signal;

use crate::driver::setup;
use crate::support::{PROGRAM, in_repository, query, run, sample};
use crate::terminal::{BLACK, PATIENCE, Terminal};

#[test]
fn a_newcomers_first_minute() {
    let mut terminal = Terminal::start(&[]);
    terminal.after("", "L starts the lessons");
    terminal.after("", "came in");
    terminal.after("", "ns a tuple");
    terminal.after("L", "1/");
    terminal.after("q", "");
    assert!(terminal.ends_restored());

    let mut terminal = Terminal::start(&["--sample", "churn"]);
    terminal.after("", "Press space to play");
    terminal.after("\x1b[C\x1b[C\x1b[C", "5 items ahead");
    terminal.after("++++++ ", "Done:");
    terminal.after("s", "reverse+next-tuple");
    terminal.after("\x1b[B", "Item (");
    terminal.after("2", "Press space");
    terminal.after("r", "21 rounds, interleaved");
    terminal.after("3", "with tracing");
    terminal.after("w", "leader + 6");
    terminal.after("", "with tracing");
    terminal.after("\x1b[F", "‖");

    terminal.resize(160, 48);
    terminal.after("", "pending at once");
    terminal.after("m", "all workers ended");
    terminal.after("4", "Press r to start");
    terminal.after("v", "31.612");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

#[test]
fn any_size_will_do_at_any_moment() {
    let mut terminal = Terminal::start(&["--example", "1"]);
    terminal.after(" ", "quit");
    for (columns, rows) in [(79, 24), (30, 5), (200, 23)] {
        terminal.resize(1, 1);
        terminal.resize(columns, rows);
        terminal.after("", &format!("Too small: {columns}×{rows}"));
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        terminal.resize(rng.u16(1..200), rng.u16(1..60));
        std::thread::sleep(Duration::from_millis(rng.u64(..4)));
    }
    terminal.resize(81, 25);
    terminal.after("1", "Press space");
    // A key that comes together with a resize is not left waiting for the next.
    for round in 0..40 {
        terminal.signal(Signal::STOP);
        terminal.resize(90 + round, 25);
        terminal.after(["5", "1"][usize::from(round % 2)], "");
        terminal.signal(Signal::CONT);
        terminal.after("", ["[5 Table]", "[1 Page]"][usize::from(round % 2)]);
    }
    terminal.resize(1, 1);
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

#[test]
fn ctrl_c_and_every_ending_signal_restore_the_terminal() {
    let mut terminal = Terminal::start(&[]);
    terminal.after("", "quit");
    terminal.after("\x03", "");
    assert!(terminal.ends_restored());

    let pasted = in_repository("tests/recorded/wrapped.txt");
    let from_a_pipe = format!("exec {PROGRAM} - < {}", pasted.display());
    let without_a_core = format!("ulimit -c 0; exec {PROGRAM}");
    for (signal, name, line) in [
        (Signal::TERM, "Terminated", &from_a_pipe),
        (Signal::TERM, "Terminated", &without_a_core),
        (Signal::HUP, "Hangup", &without_a_core),
        (Signal::INT, "Interrupt", &without_a_core),
        (Signal::QUIT, "Quit", &without_a_core),
    ] {
        let mut terminal = Terminal::running(BLACK, &["sh", "-c", line], &[]);
        terminal.after("", "quit");
        assert!(terminal.screen().alternate_screen() && !terminal.is_in_line_mode());
        terminal.signal(signal);
        let status = terminal.ending();
        assert!(status.signal().is_some_and(|it| it.starts_with(name)), "{status}");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_to_the_shell_and_fg_takes_it_back() {
    let variables = [("PS1", "prompt> "), ("HISTFILE", "/dev/null")];
    let mut shell = Terminal::running(BLACK, &["bash", "--norc", "-i", "-b"], &variables);
    shell.after("", "prompt>");
    shell.after(&format!("{PROGRAM} --sample churn\n"), "Press space");
    shell.after("\x1b[C\x1b[C\x1b[C", "5 items ahead");
    for goes_to_background in [false, true] {
        shell.after("\x1a", "Stopped");
        shell.wait_until_restored();
        shell.after("printf '\\033[2J'; echo $((6 * 7))\n", "42");
        if goes_to_background {
            shell.after("bg\n", "Stopped");
        }
        shell.after("printf '\\033[2J'; fg\n", "5 items ahead");
        assert!(shell.screen().alternate_screen() && !shell.is_in_line_mode());
    }
    shell.after("\x1a", "Stopped");
    shell.after("kill %1\n", "Terminated");
    shell.wait_until_restored();
}

#[test]
fn it_ends_with_its_terminal_even_if_no_signal_comes() {
    let pair = native_pty_system().openpty(PtySize::default()).unwrap();
    let line = format!("trap '' HUP; exec {PROGRAM} --theme dark");
    let mut command = CommandBuilder::from_argv(["sh", "-c", &line].map(Into::into).into());
    command.env("TERM", "xterm");
    let mut child = pair.slave.spawn_command(command).unwrap();
    let (mut reader, mut output) = (pair.master.try_clone_reader().unwrap(), Vec::new());
    while !String::from_utf8_lossy(&output).contains("quit") {
        let mut bytes = [0; 4096];
        let count = reader.read(&mut bytes).unwrap();
        output.extend(&bytes[..count]);
    }
    drop((reader, pair));
    let began = Instant::now();
    while child.try_wait().unwrap().is_none() {
        if began.elapsed() > PATIENCE {
            child.kill().unwrap();
            panic!("it outlived its terminal");
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn with_no_terminal_it_names_the_commands_that_print_text() {
    for args in [&[][..], &["lesson", "1"]] {
        let run = run(args);
        ["terminal", "scan", "record"].iter().for_each(|word| run.assert_says(2, word));
        assert_eq!(run.stdout, "");
    }
}

struct Panicking;

impl Producer for Panicking {
    fn produce(&self, _: &mut Execution) -> anyhow::Result<Summary> {
        panic!("a planted fault");
    }
}

/// Sends an event of a worker that the scan does not have.
struct Misleading;

impl Producer for Misleading {
    fn produce(&self, execution: &mut Execution) -> anyhow::Result<Summary> {
        let record = Record { nanos: 0, worker: 99, event: Event::Exit };
        execution.send(Update::Events(EventLog::of(&[record])));
        ThisMachine.produce(execution)
    }
}

const PANIC_IN: &str = "PANIC_IN";

/// The test runs itself in a terminal, since no input makes the program panic.
#[test]
fn a_panic_restores_the_terminal_and_is_then_shown() {
    let Ok(place) = std::env::var(PANIC_IN) else {
        let (own, name) = (std::env::current_exe().unwrap(), "a_panic_restores_the_terminal");
        for (place, words) in [("a job", "a planted fault"), ("the screen", "out of bounds")] {
            let line = [own.to_str().unwrap(), name, "--nocapture"];
            let variables = [(PANIC_IN, place), ("RUST_BACKTRACE", "0")];
            let mut terminal = Terminal::running(BLACK, &line, &variables);
            terminal.after("", "test result: FAILED");
            terminal.after("", words);
            assert!(terminal.was_taken && !terminal.ends_restored());
        }
        return;
    };
    let context = sample("churn");
    let input = ScanInput { query: query(&context, "count(*)", ""), context };
    let app = App::new(Ui::new(input, &setup(Tab::Workers)));
    let executor =
        if place == "a job" { Executor::new(Panicking) } else { Executor::new(Misleading) };
    let look = Look {
        is_light: false,
        is_colour_blind: false,
        paints_background: false,
        depth: Depth::Full,
        is_ascii: false,
    };
    let mut recorder = Recorder::new(".".into(), Format::Gif, look, Redaction::Off);
    pgscanviz::internals::terminal::run(
        Session { app, executor, look, has_mouse: true },
        &mut recorder,
    )
    .unwrap();
}
