//! Starting a program that cannot outlive this one.

use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rustix::process::{Pid, Signal, geteuid, kill_process};

use super::system;

/// How long a program gets to end by itself, before it is told more firmly.
const MAX_WAIT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

impl User {
    /// The user `nobody` if this process is root's, since PostgreSQL refuses to run as root.
    pub fn in_place_of_root() -> Option<Self> {
        const USUAL: User = User { uid: 65534, gid: 65534 };
        // SAFETY: the name ends with a zero byte, and the entry is copied at once. No other code
        // of this program looks users up.
        let nobody = || unsafe {
            let entry = libc::getpwnam(c"nobody".as_ptr()).as_ref();
            entry.map_or(USUAL, |entry| Self { uid: entry.pw_uid, gid: entry.pw_gid })
        };
        geteuid().is_root().then(nobody)
    }
}

/// A running program. It gets SIGINT when this is dropped, or when this process ends in any way.
pub struct Child {
    process: process::Child,
    /// Keeps the thread that started the program, whose end the kernel watches for.
    _starter: Sender<()>,
}

impl Child {
    /// The program gets a process group of its own, so that the terminal's keys do not reach it.
    pub fn spawn(mut command: Command, user: Option<User>) -> io::Result<Self> {
        if let Some(User { uid, gid }) = user {
            command.uid(uid).gid(gid);
        }
        system::end_with_this_thread(command.process_group(0), Signal::INT);
        let ((started, process), (_starter, dropped)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let _ = started.send(command.spawn());
            drop(command);
            let _ = dropped.recv();
        })?;
        Ok(Self { process: process.recv().map_err(io::Error::other)??, _starter })
    }

    /// A process that only waits.
    pub fn idle(user: Option<User>) -> io::Result<Self> {
        let mut command = Command::new("/bin/sleep");
        command.arg("60");
        Self::spawn(command, user)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// How the program ended, if it has, after a short wait.
    pub fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        thread::sleep(POLL_INTERVAL);
        self.process.try_wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        for signal in [Signal::INT, Signal::QUIT, Signal::KILL] {
            let began = Instant::now();
            // Once the program has been waited for, its id may be another's.
            if let Ok(None) = self.process.try_wait() {
                let _ = kill_process(Pid::from_child(&self.process), signal);
                while matches!(self.poll(), Ok(None)) && began.elapsed() < MAX_WAIT {}
            }
        }
    }
}

/// Removes the variables whose names start with `prefix`. Call it before any thread is started.
pub fn forget_variables(prefix: &str) {
    let names = env::vars_os().map(|(name, _)| name);
    for name in
        Vec::from_iter(names.filter(|it| it.as_encoded_bytes().starts_with(prefix.as_bytes())))
    {
        // SAFETY: no other thread reads the environment yet.
        unsafe { env::remove_var(name) };
    }
}
