//! Taking over the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::Sender;
use std::{panic, thread};

use crossterm::cursor::Show;
use crossterm::execute;
use crossterm::style::{Print, force_color_output};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};

use super::Message;
use crate::machine::bus_error;

/// Asks for clicks and drags. Crossterm's own command asks for every movement, each a redraw.
const MOUSE_ON: &str = "\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(super) struct TakenTerminal {
    /// Ratatui's own clean-up is skipped: it prints when it fails, which panics once the terminal
    /// has gone away.
    screen: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_mouse: bool,
}

impl TakenTerminal {
    /// Takes the terminal. Other threads' panics go to `messages`, since print would be drawn over.
    pub fn take(messages: Sender<Message>, has_mouse: bool) -> io::Result<Self> {
        let (print_panic, drawing_thread) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            let is_drawing = thread::current().id() == drawing_thread;
            if is_drawing {
                give_back();
            }
            if is_drawing || messages.send(Message::JobPanicked(panic.to_string())).is_err() {
                print_panic(panic);
            }
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let mut terminal = Self { screen: ManuallyDrop::new(Terminal::new(backend)?), has_mouse };
        bus_error::remember_terminal();
        terminal.take_again()?;
        // The look has already decided about NO_COLOR, and --colours may overrule it.
        force_color_output(true);
        Ok(terminal)
    }

    /// Sets the terminal up, also after a pause in which a shell may have changed it.
    pub fn take_again(&mut self) -> io::Result<()> {
        if tcgetattr(io::stdout())?.local_modes.contains(LocalModes::ICANON) {
            disable_raw_mode()?;
        }
        enable_raw_mode()?;
        if !IS_TAKEN.swap(true, Relaxed) {
            execute!(io::stdout(), EnterAlternateScreen)?;
        }
        // This forgets the last frame, so that the next is drawn whole.
        self.screen.swap_buffers();
        execute!(
            io::stdout(),
            Clear(ClearType::All),
            Print(if self.has_mouse { MOUSE_ON } else { "" })
        )
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        self.screen.draw(|frame| draw(frame.buffer_mut())).map(drop)
    }
}

impl Drop for TakenTerminal {
    fn drop(&mut self) {
        give_back();
    }
}

/// Restores the terminal. Errors are ignored, since they mean that the terminal has gone.
pub(super) fn give_back() {
    if IS_TAKEN.swap(false, Relaxed) {
        let _ = disable_raw_mode();
        let _ = execute!(io::stdout(), Print(MOUSE_OFF), LeaveAlternateScreen, Show);
    }
}

pub(super) fn is_another_jobs() -> bool {
    tcgetpgrp(io::stdout()).is_ok_and(|group| group != rustix::process::getpgrp())
}

/// Waits for a hang-up, which under nohup sends no SIGHUP. Returns false if the system cannot tell.
pub(super) fn wait_for_hang_up() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::HUP)];
    let _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
    watched[0].revents().intersects(PollFlags::HUP | PollFlags::ERR)
}
