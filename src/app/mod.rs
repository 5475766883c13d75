//! The event loop: it owns the terminal, the signals and the threads, and does what the UI asks.
//!
//! Keys, signals and the news of jobs all arrive on one channel. With nothing to animate, the
//! loop sleeps on that channel and uses no CPU.

mod camera;
mod console;
mod jobs;
mod terminal;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use self::camera::Camera;
use self::console::Console;
use self::terminal::TakenTerminal;
use crate::lesson::Stage;
use crate::look::Look;
use crate::ui::News;
use crate::work::SharedRunner;

const FRAME: Duration = Duration::from_millis(33);

enum Message {
    Input(std::io::Result<Event>),
    Signal(i32),
    News(u64, News),
    JobPanicked(String),
}

pub struct Session {
    pub stage: Stage,
    pub runner: SharedRunner,
    pub look: Look,
    pub has_mouse: bool,
}

/// Runs until the user quits or a signal arrives, and returns the signal. However it ends, the
/// terminal is restored and a recording is finished.
pub fn run(session: Session, camera: &mut Camera) -> Result<Option<i32>> {
    let (sender, messages) = mpsc::channel();
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot listen for signals")?;
    let mut terminal = TakenTerminal::take(sender.clone(), session.has_mouse)
        .context("cannot set up the terminal")?;
    let (on_signal, on_input) = (sender.clone(), sender.clone());
    thread::spawn(move || {
        signals.forever().try_for_each(|signal| on_signal.send(Message::Signal(signal)).ok())
    });
    thread::spawn(move || while on_input.send(Message::Input(event::read())).is_ok() {});

    let console = Console::new(session.stage, camera, session.look);
    let ending = event_loop(console, &session.runner, &mut terminal, &sender, &messages);
    drop(terminal);
    camera.stop().and(ending)
}

fn event_loop(
    mut console: Console,
    runner: &SharedRunner,
    terminal: &mut TakenTerminal,
    sender: &Sender<Message>,
    messages: &Receiver<Message>,
) -> Result<Option<i32>> {
    let mut job_thread = None;
    loop {
        console.draw(terminal).context("cannot draw on the terminal")?;
        let (drawn, was_animating) = (Instant::now(), console.stage.is_animating());
        let mut wait = was_animating.then_some(FRAME);
        loop {
            if let Some(job) = console.stage.ui.next_job() {
                job_thread = Some(jobs::start(job, runner.clone(), job_thread, sender.clone()));
            }
            let message = match wait {
                Some(wait) => messages.recv_timeout(wait.saturating_sub(drawn.elapsed())).ok(),
                None => messages.recv().ok(),
            };
            // News is gathered until the frame is due. Input is answered at once.
            wait = wait.or(Some(FRAME));
            match message {
                None => break,
                Some(Message::News(job, news)) => console.stage.receive(job, news),
                Some(Message::Signal(signal)) => return Ok(Some(signal)),
                Some(Message::JobPanicked(panic)) => {
                    bail!("a background job failed, which is a bug; please report it: {panic}")
                }
                Some(Message::Input(input)) => {
                    console.take(input.context("cannot read the terminal")?);
                    wait = Some(Duration::ZERO);
                }
            }
            if console.stage.ui.has_quit() {
                return Ok(None);
            }
        }
        if was_animating {
            console.stage.tick(drawn.elapsed());
        }
    }
}
