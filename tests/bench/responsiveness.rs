//! Measures the visualizer from outside, in a 240×60 pseudo-terminal. Linux only.
//!
//!     cargo bench --bench responsiveness -- FILE --where 'a > 0'
//!
//! The arguments are passed to the program.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};

const PATIENCE: Duration = Duration::from_secs(300);
/// Output that pauses this long has ended its frame.
const QUIET: Duration = Duration::from_millis(20);

struct Session {
    pid: u32,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    emulator: vt100::Parser,
    peak_kibibytes: u64,
}

impl Session {
    fn wait_for(&mut self, text: &str) -> Result<()> {
        while !self.emulator.screen().contents().contains(text) {
            let (_, bytes) = self.output.recv_timeout(PATIENCE)?;
            self.emulator.process(&bytes);
            // The question about its background, answered as a real terminal would.
            if bytes.ends_with(b"\x1b[c") {
                let colours = "\x1b]10;rgb:ff/ff/ff\x07\x1b]11;rgb:00/00/00\x07";
                write!(self.keyboard, "{colours}\x1b[?62c")?;
            }
            self.note_memory()?;
        }
        Ok(())
    }

    /// From the key to the last byte of the frame that answers it.
    fn press(&mut self, key: &str) -> Result<Duration> {
        let start = Instant::now();
        self.keyboard.write_all(key.as_bytes())?;
        let mut chunks = vec![self.output.recv_timeout(PATIENCE)?];
        chunks.extend(std::iter::from_fn(|| self.output.recv_timeout(QUIET).ok()));
        chunks.iter().for_each(|(_, bytes)| self.emulator.process(bytes));
        self.note_memory()?;
        Ok(chunks[chunks.len() - 1].0 - start)
    }

    fn report_frames(&mut self, screen: &str, keys: &[&str]) -> Result<()> {
        let mut times =
            keys.iter().cycle().take(200).map(|key| self.press(key)).collect::<Result<Vec<_>>>()?;
        times.sort();
        println!(
            "{screen}, key to frame: median {:.1?}, slowest of 200 {:.1?}",
            times[100], times[199]
        );
        Ok(())
    }

    fn note_memory(&mut self) -> Result<()> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid))?;
        let field = status.split_whitespace().skip_while(|word| *word != "RssAnon:").nth(1);
        self.peak_kibibytes = self.peak_kibibytes.max(field.context("no RssAnon")?.parse()?);
        Ok(())
    }

    fn cpu_time(&self) -> Result<Duration> {
        let mut nanoseconds = 0;
        for task in std::fs::read_dir(format!("/proc/{}/task", self.pid))? {
            let figures = std::fs::read_to_string(task?.path().join("schedstat"))?;
            nanoseconds += figures.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

fn main() -> Result<()> {
    let (rows, cols) = (NonZeroU16::try_from(60)?, NonZeroU16::try_from(240)?);
    let pty = native_pty_system().openpty(PtySize {
        rows: rows.get(),
        cols: cols.get(),
        ..PtySize::default()
    })?;
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_pgscanviz"));
    command.args(std::env::args().skip(1).filter(|argument| argument != "--bench"));
    command.cwd(std::env::current_dir()?);
    let (sender, output) = channel();
    let mut reader = pty.master.try_clone_reader()?;
    std::thread::spawn(move || {
        let mut bytes = [0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut bytes) {
            let _ = sender.send((Instant::now(), bytes[..count].to_vec()));
        }
    });
    let start = Instant::now();
    let mut child = pty.slave.spawn_command(command)?;
    let (pid, keyboard) = (child.process_id().context("no pid")?, pty.master.take_writer()?);
    let mut session = Session {
        pid,
        keyboard,
        output,
        emulator: vt100::Parser::new(rows, cols, 0),
        peak_kibibytes: 0,
    };

    session.wait_for("q quit")?;
    println!("first frame: {:.1?}", start.elapsed());
    session.wait_for("in CPU cache")?;
    println!("first cache map: {:.1?}", start.elapsed());
    // The strategies are timed once the map is complete.
    session.wait_for("ns a tuple")?;
    println!("full cache map, and timings: {:.1?}", start.elapsed());
    session.report_frames("Page", &["\x1b[6~", "\x1b[C", "s", "]"])?;
    session.wait_for("in CPU cache")?;
    session.report_frames("Page, stepping", &["\x1b[C"])?;
    session.press("2")?;
    session.wait_for("is simulated")?;
    session.report_frames("Race", &["\x1b[F", "\x1b[H"])?;
    session.press("1")?;
    session.wait_for("ns a tuple")?;
    let before = session.cpu_time()?;
    std::thread::sleep(Duration::from_secs(2));
    println!("CPU in 2 s paused: {:.1?}", session.cpu_time()?.saturating_sub(before));

    for (keys, heading) in [("3", "leader + 4"), ("w", "leader + 6"), ("www", "leader + 16")] {
        session.keyboard.write_all(keys.as_bytes())?;
        session.wait_for(heading)?;
        session.wait_for("replay")?;
    }
    session.press("\x1b[F")?;
    session.report_frames("Workers", &["[", "\x1b[D", "]", "[", "]"])?;
    session.press(&"z".repeat(20))?;
    session.report_frames("Workers, zoomed out", &["[", "]"])?;
    println!("peak memory beyond the mapping: {} MiB", session.peak_kibibytes / 1024);
    session.keyboard.write_all(b"q")?;
    child.wait()?;
    Ok(())
}
