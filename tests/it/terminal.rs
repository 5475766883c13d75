//! The real program in a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::support::PROGRAM;

/// Only a limit on hanging; nothing here is timed.
const PATIENCE: Duration = Duration::from_secs(60);

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}

pub struct Terminal {
    pty: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    /// The answer to a question about them.
    colours: String,
}

impl Terminal {
    pub fn start(args: &[&str]) -> Self {
        Self::on_background(Some("0000/0000/0000"), args, &[])
    }

    /// With no `background`, it is a terminal that cannot tell its colours.
    pub fn on_background(
        background: Option<&str>,
        args: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(args);
        ["NO_COLOR", "COLORTERM", "COLORFGBG"]
            .into_iter()
            .for_each(|name| command.env_remove(name));
        for (name, value) in [("TERM", "xterm"), ("LC_ALL", "C.UTF-8")].iter().chain(variables) {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();
        let (sender, output) = channel();
        let mut reader = pair.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let _ = sender.send(bytes[..count].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self {
            pty: pair.master,
            child,
            keyboard,
            output,
            emulator: vt100::Parser::new(cells(24), cells(80), 0),
            colours: background.map_or(String::new(), |it| {
                format!("\x1b]10;rgb:8888/8888/8888\x07\x1b]11;rgb:{it}\x07")
            }),
        }
    }

    #[track_caller]
    fn wait_until(&mut self, is_ready: impl Fn(&vt100::Screen) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !is_ready(self.emulator.screen()) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => {
                    self.emulator.process(&bytes);
                    // The question ends by asking for the device's attributes.
                    if bytes.ends_with(b"\x1b[c") {
                        write!(self.keyboard, "{}\x1b[?62c", self.colours).unwrap();
                    }
                }
                Err(error) => panic!(
                    "{error}, with this on the screen:\n{}",
                    self.emulator.screen().contents()
                ),
            }
        }
    }

    #[track_caller]
    pub fn after(&mut self, keys: &str, expected: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self.wait_until(|screen| screen.contents().contains(expected));
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// The column and the row where it first is.
    #[track_caller]
    pub fn place_of(&self, text: &str) -> [usize; 2] {
        let mut rows = self.screen().rows(0, 80).enumerate();
        rows.find_map(|(y, row)| Some([row[..row.find(text)?].chars().count(), y])).unwrap()
    }

    /// Returns whether the program exited with status 0.
    pub fn ends_restored(mut self) -> bool {
        self.wait_until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(self.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        let succeeded = self.child.wait().unwrap().success();
        let modes = format!("{:?}", self.pty.get_termios().unwrap().local_flags);
        assert!(modes.contains("ICANON"), "{modes}");
        succeeded
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}

#[test]
fn a_newcomers_first_minute() {
    let mut terminal = Terminal::start(&[]);
    terminal.after("", "Press space to play");
    terminal.after("", "measured, untraced");
    terminal.after("\x1b[C\x1b[C", "5 items ahead, +20 B");
    terminal.after("++++++ ", "Done:");
    terminal.after("s", "reverse+next-tuple");
    terminal.after("\x1b[B", "Item (");
    terminal.after("2", "Press r");
    terminal.after("r", "11 rounds, interleaved");
    terminal.after("3", "with tracing");
    terminal.after("w", "leader + 6");
    terminal.after("", "with tracing");
    terminal.after("\x1b[F", "‖");

    terminal.emulator.screen_mut().set_size(cells(48), cells(160));
    terminal.pty.resize(PtySize { rows: 48, cols: 160, ..PtySize::default() }).unwrap();
    terminal.after("", "Latest steps");
    terminal.after("m", "all workers ended");
    terminal.after("4", "31.612");
    terminal.after("q", "");
    assert!(terminal.ends_restored());
}

#[test]
fn ctrl_c_and_sigterm_restore_the_terminal() {
    let mut terminal = Terminal::start(&[]);
    terminal.after("", "Press space");
    terminal.after("\x03", "");
    assert!(terminal.ends_restored());

    let mut terminal = Terminal::start(&[]);
    terminal.after("", "Press space");
    let kill = format!("kill -TERM {}", terminal.child.process_id().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(!terminal.ends_restored());
}
