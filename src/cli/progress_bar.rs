//! Showing a long job's progress, and letting Ctrl-C stop it cleanly.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::progress::Progress;

const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// Handlers cannot be taken back, so between jobs they are told to do what the signal would.
struct Signals {
    between_jobs: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { between_jobs: Arc::new(true.into()), received: Arc::default() };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without a handler the signal still ends the program, only less tidily.
        let _ = signal_hook::flag::register_conditional_default(
            signal,
            Arc::clone(&signals.between_jobs),
        );
        let _ = signal_hook::flag::register(signal, Arc::clone(&signals.received));
    }
    signals
});

/// For a job that has to clean up: a signal asks it to stop.
pub fn with_progress_bar<T: Send>(
    label: &'static str,
    total: u64,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    SIGNALS.between_jobs.store(false, Relaxed);
    let result = run(label, total, || SIGNALS.received.load(Relaxed), job);
    SIGNALS.between_jobs.store(true, Relaxed);
    result
}

/// For a job that leaves nothing behind, and may be stuck waiting: a signal ends the program.
pub fn with_plain_progress_bar<T: Send>(
    label: &'static str,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    run(label, 0, || false, job)
}

/// Runs `job` on its own thread. The bar is drawn from this one, and only on a terminal.
fn run<T: Send>(
    label: &'static str,
    total: u64,
    is_interrupted: impl Fn() -> bool,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(total)
        .with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear);
    let progress = &Progress::default();
    progress.set_total(total);
    let (running, finished) = std::sync::mpsc::channel::<()>();
    thread::scope(|scope| {
        let job = thread::Builder::new().name(label.into()).spawn_scoped(scope, move || {
            let _running = running;
            job(progress)
        });
        let job = job.context("cannot start a thread")?;
        while finished.recv_timeout(REDRAW_EVERY) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            bar.set_length(progress.total().max(1));
            bar.set_position(progress.done());
            if is_interrupted() {
                progress.cancel();
            }
        }
        job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
