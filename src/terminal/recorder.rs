//! Recording the live screen, and saving screenshots of it.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use crate::export::{Fonts, Format, Geometry, MAX_LENGTH, MAX_SIZE, Recording, Style, frame_of};
use crate::lesson::App;
use crate::look::Look;
use crate::redaction::Redaction;
use crate::text::shown;
use crate::ui::{MIN_HEIGHT, MIN_WIDTH};
use crate::writing::WholeFile;

/// The most frames that wait to be encoded. With more, the screen waits.
const QUEUED_FRAMES: usize = 8;
/// The time between a recording's frames. The screen itself is drawn more often.
const FRAME: Duration = Duration::from_millis(95);

pub struct Recorder {
    pub folder: PathBuf,
    pub format: Format,
    pub look: Look,
    pub redaction: Redaction,
    active: Option<ActiveRecording>,
    /// The files made so far.
    pub saved: Vec<PathBuf>,
}

struct ActiveRecording {
    path: PathBuf,
    /// The recording's size, which stays the same if the terminal is resized.
    size: Size,
    began: Instant,
    last_frame: Option<Instant>,
    frames: SyncSender<(Buffer, Duration)>,
    writer: JoinHandle<Result<()>>,
}

impl Recorder {
    pub fn new(folder: PathBuf, format: Format, look: Look, redaction: Redaction) -> Self {
        Self { folder, format, look, redaction, active: None, saved: Vec::new() }
    }

    pub(super) fn is_recording(&self) -> bool {
        self.active.is_some()
    }

    /// Creates a recording under the first file name that is free.
    fn recording(&self, format: Format, terminal: Size) -> Result<(PathBuf, Recording)> {
        let named =
            |number: u32| self.folder.join(format!("pgscanviz-{number}.{}", format.ending()));
        let path = (1..u32::MAX).map(named).find(|path| path.symlink_metadata().is_err());
        let path = path.context("no name is free")?;
        let size = Size::new(
            terminal.width.clamp(MIN_WIDTH, MAX_SIZE.width),
            terminal.height.clamp(MIN_HEIGHT, MAX_SIZE.height),
        );
        let style = Style {
            look: self.look,
            geometry: Geometry::natural(size, None),
            fonts: Fonts::default(),
            frames_per_second: Duration::from_secs(1).div_duration_f32(FRAME) as u32,
            may_drop_frames: true,
            title: String::new(),
        };
        let recording = Recording::new(WholeFile::create(&path, false)?, format, style)?;
        Ok((path, recording))
    }

    fn note_saved(&mut self, path: PathBuf) -> String {
        let words = format!("Saved {}", shown(path.file_name().map_or(&path, Path::new)));
        self.saved.push(path);
        words
    }

    /// Saves a screenshot, and returns what to tell the user.
    pub(super) fn screenshot(&mut self, app: &App, terminal: Size) -> Result<String> {
        let (path, mut recording) = self.recording(Format::Png, terminal)?;
        recording
            .add(frame_of(app, recording.style.geometry.size, self.redaction), Duration::ZERO)?;
        recording.finish(Duration::ZERO)?;
        Ok(self.note_saved(path))
    }

    pub(super) fn start(&mut self, terminal: Size) -> Result<()> {
        let (path, mut recording) = self.recording(self.format, terminal)?;
        let (size, began) = (recording.style.geometry.size, Instant::now());
        let (frames, arriving) = mpsc::sync_channel(QUEUED_FRAMES);
        let writer = thread::spawn(move || {
            arriving.into_iter().try_for_each(|(frame, at)| recording.add(frame, at))?;
            recording.finish(began.elapsed().min(MAX_LENGTH)).map(drop)
        });
        self.active = Some(ActiveRecording { path, size, began, last_frame: None, frames, writer });
        Ok(())
    }

    /// Adds a frame. Returns whether the recording must stop: it is full, or cannot be written.
    pub(super) fn take_frame(&mut self, app: &App) -> bool {
        let Some(active) = &mut self.active else { return false };
        if app.is_animating() && active.last_frame.is_some_and(|last| last.elapsed() < FRAME) {
            return false;
        }
        active.last_frame = Some(Instant::now());
        let (frame, at) = (frame_of(app, active.size, self.redaction), active.began.elapsed());
        at > MAX_LENGTH || active.frames.send((frame, at)).is_err()
    }

    /// Finishes the recording, if there is one, and returns what to tell the user.
    pub(super) fn stop(&mut self) -> Result<Option<String>> {
        let Some(ActiveRecording { path, frames, writer, .. }) = self.active.take() else {
            return Ok(None);
        };
        drop(frames);
        writer.join().map_err(|_| anyhow!("the recording failed, which is a bug"))??;
        Ok(Some(self.note_saved(path)))
    }
}
