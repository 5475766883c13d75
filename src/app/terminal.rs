//! Taking over the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::{panic, thread};

use crossterm::cursor::Show;
use crossterm::execute;
use crossterm::style::{Print, force_color_output};
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;

use super::Message;
use crate::machine::bus_error;

/// Clicks and drags. Crossterm's own command also asks for every movement, each a redraw.
const MOUSE_ON: &str = "\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l";

/// Ratatui's own clean-up is skipped: it prints when it fails, which panics once the terminal
/// has gone away.
pub(super) struct TakenTerminal(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl TakenTerminal {
    /// A panic on another thread is sent to `messages`, since printing it would be drawn over.
    pub fn take(messages: Sender<Message>, has_mouse: bool) -> io::Result<Self> {
        let (print_panic, drawing_thread) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == drawing_thread {
                restore();
                print_panic(panic);
            } else {
                let _ = messages.send(Message::JobPanicked(panic.to_string()));
            }
        }));
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        let terminal = Self(ManuallyDrop::new(Terminal::new(backend)?));
        bus_error::remember_terminal();
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, Print(if has_mouse { MOUSE_ON } else { "" }))?;
        // The look has already decided about NO_COLOR, and --colours may overrule it.
        force_color_output(true);
        Ok(terminal)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        self.0.draw(|frame| draw(frame.buffer_mut())).map(drop)
    }
}

impl Drop for TakenTerminal {
    fn drop(&mut self) {
        if !thread::panicking() {
            restore();
        }
    }
}

/// Errors are ignored: they mean that there is no terminal left to restore.
fn restore() {
    let _ = disable_raw_mode();
    let _ = execute!(io::stdout(), Print(MOUSE_OFF), LeaveAlternateScreen, Show);
}
