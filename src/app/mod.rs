//! The event loop: it owns the terminal, the signals and the threads, and does what the UI asks.
//!
//! Keys, signals and the news of jobs all arrive on one channel. With nothing to animate, the
//! loop sleeps on that channel and uses no CPU.

pub mod jobs;
mod terminal;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use self::terminal::TakenTerminal;
use crate::ui::{News, Ui};

const FRAME: Duration = Duration::from_millis(33);

enum Message {
    Input(std::io::Result<Event>),
    Signal(i32),
    News(u64, News),
    JobPanicked(String),
}

/// Runs until the user quits or a signal arrives, and restores the terminal either way.
pub fn run(ui: Ui) -> Result<()> {
    let (sender, messages) = mpsc::channel();
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP]).context("cannot listen for signals")?;
    let mut terminal = TakenTerminal::take(sender.clone()).context("cannot set up the terminal")?;
    let (on_signal, on_input) = (sender.clone(), sender.clone());
    thread::spawn(move || {
        signals.forever().try_for_each(|signal| on_signal.send(Message::Signal(signal)).ok())
    });
    thread::spawn(move || while on_input.send(Message::Input(event::read())).is_ok() {});

    let signal = event_loop(ui, &mut terminal, &sender, &messages)?;
    drop(terminal);
    if let Some(signal) = signal {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    Ok(())
}

/// Returns the signal that ended it, if one did.
fn event_loop(
    mut ui: Ui,
    terminal: &mut TakenTerminal,
    sender: &Sender<Message>,
    messages: &Receiver<Message>,
) -> Result<Option<i32>> {
    let mut job_thread = None;
    loop {
        terminal.draw(&ui).context("cannot draw on the terminal")?;
        let (drawn, was_animating) = (Instant::now(), ui.is_animating());
        let mut wait = was_animating.then_some(FRAME);
        loop {
            if let Some(job) = ui.next_job() {
                job_thread = Some(jobs::start(job, job_thread, sender.clone()));
            }
            let message = match wait {
                Some(wait) => messages.recv_timeout(wait.saturating_sub(drawn.elapsed())).ok(),
                None => messages.recv().ok(),
            };
            // News is gathered until the frame is due. Input is answered at once.
            wait = wait.or(Some(FRAME));
            match message {
                None => break,
                Some(Message::News(job, news)) => ui.receive(job, news),
                Some(Message::Signal(signal)) => return Ok(Some(signal)),
                Some(Message::JobPanicked(panic)) => {
                    bail!("a background job failed, which is a bug; please report it: {panic}")
                }
                Some(Message::Input(input)) => {
                    if let Some(key) =
                        input.context("cannot read the terminal")?.as_key_press_event()
                    {
                        ui.press(key);
                    }
                    wait = Some(Duration::ZERO);
                }
            }
            if ui.has_quit() {
                return Ok(None);
            }
        }
        if was_animating {
            ui.tick(drawn.elapsed());
        }
    }
}
