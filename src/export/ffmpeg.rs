//! Running `ffmpeg`, which turns raw frames into an H.264 video.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Result, anyhow, bail, ensure};

use crate::text::printable;
use crate::writing::scratch_file;

const ENCODER: &str = "libx264";
const OTHER_FORMATS: &str = "or record a .gif, .svg or .html";
/// The frames' colours, which players would otherwise guess from the video's size.
const COLOURS: &str =
    "-pix_fmt yuv420p -color_range tv -colorspace bt709 -color_primaries bt709 -color_trc bt709";
/// Each thread and each frame that is held back takes memory, and a screen gains little from them.
/// A fixed count of threads also keeps the file the same on every machine.
const QUALITY: &str = "-preset veryfast -crf 18 -threads 2 -bf 0 \
    -x264-params rc-lookahead=0:sync-lookahead=0:mbtree=0";
/// The index goes first, so that a browser can play the video while it loads.
const CONTAINER: &str = "-fflags +bitexact -movflags +faststart -f mp4 -y";

fn command(arguments: &str) -> Command {
    let mut command = Command::new("ffmpeg");
    command
        .args("-hide_banner -nostdin -loglevel error".split(' '))
        .args(arguments.split_whitespace());
    command
}

fn not_started(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::NotFound => {
            anyhow!("an .mp4 needs ffmpeg, which is not on PATH; install it, {OTHER_FORMATS}")
        }
        _ => anyhow!("ffmpeg could not be started: {error}; install it again, {OTHER_FORMATS}"),
    }
}

fn failure(status: ExitStatus, log: &[u8]) -> String {
    let log = String::from_utf8_lossy(log);
    // The first complaint is the cause, and the rest follow from it.
    let cause = log.lines().find(|line| !line.trim().is_empty()).map(printable);
    let cause = cause.map_or(String::new(), |cause| format!(": {cause}"));
    format!("ffmpeg failed ({status}){cause}; put that right, {OTHER_FORMATS}")
}

/// Fails unless there is an ffmpeg that can make the video.
pub fn check() -> Result<()> {
    let listed = command("-encoders").stdin(Stdio::null()).output().map_err(not_started)?;
    if !listed.status.success() {
        bail!(failure(listed.status, &listed.stderr));
    }
    let list = String::from_utf8_lossy(&listed.stdout);
    ensure!(
        list.is_empty() || list.split_whitespace().any(|word| word == ENCODER),
        "this ffmpeg lacks the H.264 encoder {ENCODER}; install a build that has it, {OTHER_FORMATS}"
    );
    Ok(())
}

/// A running ffmpeg. It is killed if it is dropped before it has finished.
pub struct Ffmpeg {
    process: Child,
    /// What it prints. A pipe could fill, and stop it.
    log: File,
}

impl Ffmpeg {
    pub fn start(path: &Path, [width, height]: [usize; 2], frames_per_second: u32) -> Result<Self> {
        let input =
            format!("-f rawvideo {COLOURS} -s {width}x{height} -framerate {frames_per_second}");
        // With the protocol named, no part of the path is taken for one, or for an option.
        let mut output = OsString::from("file:");
        output.push(path);
        let log = scratch_file()?;
        let process =
            command(&format!("{input} -i pipe:0 -c:v {ENCODER} {COLOURS} {QUALITY} {CONTAINER}"))
                .arg(output)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(log.try_clone()?)
                .spawn();
        Ok(Self { process: process.map_err(not_started)?, log })
    }

    /// Sends one frame: its plane of brightness, and then its two of colour.
    pub fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        let sent = self.process.stdin.as_mut().map_or(Ok(()), |input| input.write_all(frame));
        // A broken pipe only means that ffmpeg has ended, and its log says why.
        sent.or_else(|_| {
            self.finish()?;
            Err(io::Error::other(format!("ffmpeg ended early; install it again, {OTHER_FORMATS}")))
        })
    }

    /// Ends the input, and waits until the file is written.
    pub fn finish(&mut self) -> io::Result<()> {
        const MAX_LOG_BYTES: u64 = 1000;
        let (status, mut log) = (self.process.wait()?, Vec::new());
        self.log.rewind()?;
        (&self.log).take(MAX_LOG_BYTES).read_to_end(&mut log)?;
        // Some versions report an error in writing the file's end, and still exit with 0.
        match status.success() && !String::from_utf8_lossy(&log).contains("Error ") {
            true => Ok(()),
            false => Err(io::Error::other(failure(status, &log))),
        }
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
