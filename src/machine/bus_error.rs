//! Ending with a message when a mapped file shrinks.
//!
//! Touching a mapped page beyond its file's new end raises SIGBUS, in whichever thread did it. No
//! result could be trusted after that, so the handler restores the terminal, explains, and exits.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rustix::stdio;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

const MESSAGE: &str = "error: a file shrank while it was being read, as VACUUM or TRUNCATE makes it \
                       (or its disk failed); run the command again, or use --dsn or a copy\n";
/// Abandons any half-written sequence, then: plain colours, no mouse reports, the main screen, a
/// visible cursor.
const LEAVE_SCREEN: &str = "\x18\x1b[0m\x1b[?1006l\x1b[?1002l\x1b[?1049l\x1b[?25h";

static TERMINAL_MODES: OnceLock<Termios> = OnceLock::new();
static IS_ENDING: AtomicBool = AtomicBool::new(false);

pub fn install_handler() {
    // SAFETY: the handler makes only system calls, which are safe in one, and never returns.
    unsafe { libc::signal(libc::SIGBUS, end as extern "C" fn(i32) as libc::sighandler_t) };
}

/// Saves the terminal's modes for the handler. Call this just before taking over stdout.
pub fn remember_terminal() {
    if let Ok(modes) = tcgetattr(stdio::stdout()) {
        let _ = TERMINAL_MODES.set(modes);
    }
}

extern "C" fn end(_: i32) {
    // Several workers may fault at once. The first ends the process, and the others wait.
    while IS_ENDING.swap(true, SeqCst) {
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let write = |to: BorrowedFd, text: &str| _ = rustix::io::write(to, text.as_bytes());
    if let Some((modes, terminal)) = TERMINAL_MODES.get().zip(rustix::io::dup(stdio::stdout()).ok())
    {
        // Another thread may be drawing, which must not reach the restored screen.
        if let Ok(nowhere) = rustix::fs::open(c"/dev/null", rustix::fs::OFlags::WRONLY, 0.into()) {
            let _ = stdio::dup2_stdout(nowhere);
        }
        write(terminal.as_fd(), LEAVE_SCREEN);
        let _ = tcsetattr(&terminal, OptionalActions::Now, modes);
    }
    write(stdio::stderr(), MESSAGE);
    // SAFETY: `_exit` runs no destructor or exit handler, which is why it may be called here.
    unsafe { libc::_exit(1) }
}
