//! Showing a long job's progress, and letting Ctrl-C stop it cleanly.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::machine::signals::{self, Signal};
use crate::progress::Progress;

const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// Runs a job that has to clean up after itself, so that a signal only asks it to stop.
pub fn with_progress_bar<T: Send>(
    label: &'static str,
    total: u64,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    let progress = Arc::new(Progress::default());
    progress.set_total(total);
    let listened = Arc::clone(&progress);
    let _listening = signals::listen(move |signal| {
        matches!(signal, Signal::End(_)).then(|| listened.cancel()).is_some()
    });
    run(label, &progress, job)
}

/// Runs a job that leaves nothing behind and may be stuck waiting. A signal ends the program.
pub fn with_plain_progress_bar<T: Send>(
    label: &'static str,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    run(label, &Progress::default(), job)
}

/// Runs `job` on its own thread. The bar is drawn from this one, and only on a terminal.
fn run<T: Send>(
    label: &'static str,
    progress: &Progress,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%, {eta} left")?;
    let bar = ProgressBar::new(progress.total())
        .with_style(ProgressStyle::with_template("{msg}… {elapsed}")?)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear);
    let (running, finished) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let job = thread::Builder::new().name(label.into()).spawn_scoped(scope, move || {
            let _running = running;
            job(progress)
        });
        let job = job.context("cannot start a thread")?;
        while finished.recv_timeout(REDRAW_EVERY) == Err(RecvTimeoutError::Timeout) {
            if progress.total() > 0 {
                bar.set_style(style.clone());
            }
            bar.set_length(progress.total().max(1));
            bar.set_position(progress.done());
        }
        job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
