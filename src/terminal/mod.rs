//! The event loop: it owns the terminal, the signals and the threads, and does what the UI asks.
//!
//! Keys, signals and the events of jobs all arrive on one channel. With nothing to animate, the
//! loop sleeps on that channel and uses no CPU.

mod console;
mod recorder;

mod tty;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossterm::event::{self, Event};

use self::console::Console;
pub use self::recorder::Recorder;
use self::tty::TakenTerminal;
use crate::lesson::App;
use crate::look::Look;
use crate::machine::signals::{self, Signal, Termination};
use crate::progress::Progress;
use crate::run::{Executor, Job, JobEvent, RunSpec, Task};
use crate::ui;

const FRAME: Duration = Duration::from_millis(33);
/// A shell's `kill` wakes a paused job, whose signal needs a moment to come through.
const SIGNAL_DELAY: Duration = Duration::from_millis(100);

enum Message {
    Input(std::io::Result<Event>),
    Signal(Signal),
    Job(u64, JobEvent),
    JobPanicked(String),
}

pub struct Session {
    pub app: App,
    pub executor: Executor,
    pub look: Look,
    pub has_mouse: bool,
}

/// Runs until the user quits or a signal arrives, and returns the signal. However it ends, the
/// terminal is restored and a recording is finished.
pub fn run(session: Session, recorder: &mut Recorder) -> Result<Option<Termination>> {
    let (sender, messages) = mpsc::channel();
    let ending = Arc::new(OnceLock::new());
    let notify = {
        let (sender, ending) = (sender.clone(), Arc::clone(&ending));
        move |signal| {
            if let Signal::End(first) = signal {
                let _ = ending.set(first);
            }
            sender.send(Message::Signal(signal)).is_ok()
        }
    };
    let _listening = signals::listen(notify.clone());
    let terminal = TakenTerminal::take(sender.clone(), session.has_mouse)
        .context("cannot set up the terminal")?;
    thread::spawn(move || tty::wait_for_hang_up() && notify(Signal::End(Termination::HANG_UP)));
    let on_input = sender.clone();
    thread::spawn(move || while on_input.send(Message::Input(event::read())).is_ok() {});

    let console = Console::new(session.app, recorder, session.look);
    let event_loop = EventLoop { console, terminal, sender, messages: &messages, ending: &ending };
    let mut jobs = Jobs::default();
    let ended = event_loop.run(&session.executor, &mut jobs);
    jobs.end();
    recorder.stop().and(ended).map(|()| ending.get().copied())
}

/// The latest job, which waits for those before it.
#[derive(Default)]
struct Jobs {
    latest: Option<(JoinHandle<()>, Arc<Progress>)>,
    has_used_a_server: bool,
}

impl Jobs {
    fn start(&mut self, job: Job, executor: &Executor, sender: Sender<Message>) {
        let (id, progress) = (job.id, Arc::clone(&job.progress));
        self.has_used_a_server |= matches!(job.task, Task::Run(RunSpec::Capture(_)));
        // Sending fails only when the program is ending.
        let send = move |event| _ = sender.send(Message::Job(id, event));
        let earlier = self.latest.take().map(|(thread, _)| thread);
        self.latest = Some((job.spawn(executor.clone(), earlier, send), progress));
    }

    /// Waits until a server's query has been cancelled. Any other job can end with the program.
    fn end(self) {
        if let Some((thread, progress)) = self.latest.filter(|_| self.has_used_a_server) {
            progress.cancel();
            let _ = thread.join();
        }
    }
}

struct EventLoop<'a> {
    console: Console<'a>,
    terminal: TakenTerminal,
    sender: Sender<Message>,
    messages: &'a Receiver<Message>,
    /// The signal that ends the program. It is set at once, ahead of any waiting messages.
    ending: &'a OnceLock<Termination>,
}

impl EventLoop<'_> {
    fn run(mut self, executor: &Executor, jobs: &mut Jobs) -> Result<()> {
        loop {
            self.console.draw(&mut self.terminal).context("cannot draw on the terminal")?;
            let (mut drawn, was_animating) = (Instant::now(), self.console.app.is_animating());
            let mut wait = was_animating.then_some(FRAME);
            loop {
                if let Some(job) = self.console.app.ui.next_job() {
                    jobs.start(job, executor, self.sender.clone());
                }
                let message = match wait {
                    Some(wait) => {
                        self.messages.recv_timeout(wait.saturating_sub(drawn.elapsed())).ok()
                    }
                    None => self.messages.recv().ok(),
                };
                let Some(message) = message else { break };
                // A job's events are gathered until the frame is due. Input is answered at once.
                let can_wait = matches!(message, Message::Job(..));
                wait = if can_wait { wait.or(Some(FRAME)) } else { Some(Duration::ZERO) };
                if self.take(message)? {
                    drawn = Instant::now();
                }
                if self.console.app.ui.has_quit() || self.ending.get().is_some() {
                    return Ok(());
                }
            }
            if was_animating {
                self.console.app.tick(drawn.elapsed());
            }
        }
    }

    /// Returns whether the program has been paused.
    fn take(&mut self, message: Message) -> Result<bool> {
        match message {
            Message::Job(id, event) => self.console.app.receive(id, event),
            Message::JobPanicked(panic) => {
                bail!("a background job failed, which is a bug; please report it: {panic}")
            }
            Message::Input(Ok(Event::Key(key))) if ui::is_suspend(key) => {
                tty::give_back();
                signals::pause_process_group();
                return self.pause();
            }
            Message::Input(input) => self.console.take(input.context("cannot read the terminal")?),
            Message::Signal(Signal::Pause) => return self.pause(),
            Message::Signal(Signal::Resume) => return self.resume(),
            Message::Signal(Signal::End(_)) => {}
        }
        Ok(false)
    }

    fn pause(&mut self) -> Result<bool> {
        tty::give_back();
        signals::pause();
        self.resume()
    }

    /// Takes the terminal again. In the background there is nothing to do, so `bg` pauses again.
    fn resume(&mut self) -> Result<bool> {
        while tty::is_another_jobs() {
            thread::sleep(SIGNAL_DELAY);
            if self.ending.get().is_some() {
                return Ok(true);
            } else if tty::is_another_jobs() {
                signals::pause();
            }
        }
        self.terminal.take_again().context("cannot set up the terminal")?;
        Ok(true)
    }
}
