//! The signals that end or pause the program. One thread receives them all. It passes each to the
//! current listener, and takes the signal's default action unless the listener handles it.

use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{mem, ptr, thread};

use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, raise};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    End(Termination),
    Pause,
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Termination(i32);

impl Termination {
    pub const HANG_UP: Self = Self(SIGHUP);

    /// Ends the program by the signal's default action, so that its parent sees the signal.
    pub fn terminate(self) {
        let _ = emulate_default_handler(self.0);
    }
}

/// A listener returns whether it has handled the signal.
type Listener = Box<dyn Fn(Signal) -> bool + Send>;

fn listener() -> MutexGuard<'static, Option<Listener>> {
    static LISTENER: Mutex<Option<Listener>> = Mutex::new(None);
    LISTENER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping this guard restores the previous listener.
#[must_use]
pub struct ListenerGuard(Option<Listener>);

impl Drop for ListenerGuard {
    fn drop(&mut self) {
        *listener() = self.0.take();
    }
}

pub fn listen(take: impl Fn(Signal) -> bool + Send + 'static) -> ListenerGuard {
    static RECEIVER: Once = Once::new();
    let guard = ListenerGuard(listener().replace(Box::new(take)));
    RECEIVER.call_once(|| {
        // SIGHUP stays ignored if nohup has set it so.
        let hang_up = (swap_action(SIGHUP, None).sa_sigaction != libc::SIG_IGN).then_some(SIGHUP);
        let numbers = [SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT].into_iter().chain(hang_up);
        // If registering fails, the signals still take their default actions, without cleanup.
        if let Ok(mut signals) = Signals::new(numbers) {
            thread::spawn(move || signals.forever().for_each(deliver));
        }
    });
    guard
}

fn deliver(number: i32) {
    let signal = match number {
        SIGTSTP => Signal::Pause,
        SIGCONT => Signal::Resume,
        _ => Signal::End(Termination(number)),
    };
    let is_taken = listener().as_ref().is_some_and(|take| take(signal));
    match signal {
        Signal::End(ending) if !is_taken => ending.terminate(),
        Signal::Pause if !is_taken => pause(),
        _ => {}
    }
}

/// Saves a terminal's modes, and restores them if a signal ends the program while the guard lives.
pub fn restore_modes_on_signal(terminal: impl AsFd + Send + 'static) -> ListenerGuard {
    let modes = tcgetattr(&terminal);
    listen(move |signal| {
        if let (Signal::End(_), Ok(modes)) = (signal, &modes) {
            let _ = tcsetattr(&terminal, OptionalActions::Now, modes);
        }
        false
    })
}

/// Pauses the program until it is resumed. Returns at once if no shell could resume it.
pub fn pause() {
    with_handler(SIGTSTP, libc::SIG_DFL, || _ = raise(SIGTSTP));
}

/// Pauses the rest of the shell's job, as Ctrl-Z does outside raw mode.
pub fn pause_process_group() {
    let pause = || rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    with_handler(SIGTSTP, libc::SIG_IGN, || _ = pause());
}

/// Makes a write past `ulimit -f` fail like one to a full disk, so that its file is cleaned up.
pub fn ignore_sigxfsz() {
    swap_action(SIGXFSZ, Some(action_of(libc::SIG_IGN)));
}

fn with_handler(number: i32, handler: libc::sighandler_t, work: impl FnOnce()) {
    let previous = swap_action(number, Some(action_of(handler)));
    work();
    swap_action(number, Some(previous));
}

fn action_of(handler: libc::sighandler_t) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, with no flags and an empty mask.
    let mut action: libc::sigaction = unsafe { mem::zeroed() };
    action.sa_sigaction = handler;
    action
}

fn swap_action(number: i32, new: Option<libc::sigaction>) -> libc::sigaction {
    let mut old = action_of(libc::SIG_DFL);
    // SAFETY: both pointers are valid or null. This file passes only SIG_DFL, SIG_IGN, and actions
    // that the same call has returned for that signal.
    unsafe { libc::sigaction(number, new.as_ref().map_or(ptr::null(), ptr::from_ref), &mut old) };
    old
}
