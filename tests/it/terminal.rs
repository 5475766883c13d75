//! The real program in a pseudo-terminal.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::PROGRAM;

/// Only a limit on hanging; nothing here is timed.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub const BLACK: Option<&str> = Some("0000/0000/0000");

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
    pub patience: Duration,
    /// Whether its alternate screen has ever been asked for.
    pub was_taken: bool,
}

impl Terminal {
    pub fn start(args: &[&str]) -> Self {
        Self::on_background(BLACK, args, &[])
    }

    /// With no `background`, it is a terminal that cannot tell its colours.
    pub fn on_background(
        background: Option<&str>,
        args: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        Self::running(background, &[&[PROGRAM], args].concat(), variables)
    }

    /// Of any program, which `words` begin with.
    pub fn running(background: Option<&str>, words: &[&str], variables: &[(&str, &str)]) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize { rows: 24, cols: 80, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::from_argv(words.iter().map(Into::into).collect());
        let servers = std::env::vars().filter(|(name, _)| name.starts_with("PG"));
        servers.for_each(|(name, _)| command.env_remove(name));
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
            // A read can report the end just ahead of the program's last bytes.
            for _ in 0..2 {
                while let Ok(count @ 1..) = reader.read(&mut bytes) {
                    let _ = sender.send(bytes[..count].to_vec());
                }
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self {
            pty: pair.master,
            child,
            keyboard,
            output,
            emulator: vt100::Parser::new(cells(24), cells(80), 0),
            patience: PATIENCE,
            was_taken: false,
            colours: background.map_or(String::new(), |it| {
                format!("\x1b]10;rgb:8888/8888/8888\x07\x1b]11;rgb:{it}\x07")
            }),
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, is_ready: impl Fn(&vt100::Screen) -> bool) {
        let deadline = Instant::now() + self.patience;
        while !is_ready(self.emulator.screen()) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => {
                    self.emulator.process(&bytes);
                    self.was_taken |= String::from_utf8_lossy(&bytes).contains("\x1b[?1049h");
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

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.emulator.screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        let id = Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap();
        kill_process(id, signal).unwrap();
    }

    pub fn is_in_line_mode(&self) -> bool {
        format!("{:?}", self.pty.get_termios().unwrap().local_flags).contains("ICANON")
    }

    #[track_caller]
    pub fn wait_until_restored(&mut self) {
        self.wait_until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(self.screen().mouse_protocol_mode(), vt100::MouseProtocolMode::None);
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

    #[track_caller]
    pub fn ending(mut self) -> ExitStatus {
        self.wait_until_restored();
        let status = self.child.wait().unwrap();
        assert!(self.is_in_line_mode());
        status
    }

    /// Returns whether the program exited with status 0.
    #[track_caller]
    pub fn ends_restored(self) -> bool {
        self.ending().success()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = self.child.kill();
        }
    }
}
