//! Running the UI's jobs, one after another, each on a thread of its own.

use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};

use super::Message;
use crate::ui::Job;
use crate::work::SharedRunner;

/// Waits for the `earlier` job, which has been cancelled, to let go of its memory and its CPU.
pub(super) fn start(
    job: Job,
    runner: SharedRunner,
    earlier: Option<JoinHandle<()>>,
    messages: Sender<Message>,
) -> JoinHandle<()> {
    thread::spawn(move || {
        // Its panic has been reported already, and sending fails only when the program is ending.
        earlier.map(JoinHandle::join);
        runner.run(&job, &mut |news| drop(messages.send(Message::News(job.id, news))));
    })
}
