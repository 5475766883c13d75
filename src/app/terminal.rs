//! Taking over the terminal, and giving it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::mpsc::Sender;
use std::{panic, thread};

use crossterm::cursor::Show;
use crossterm::execute;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::Message;
use crate::machine::bus_error;
use crate::ui::Ui;

/// Ratatui's own clean-up is skipped: it prints when it fails, which panics once the terminal
/// has gone away.
pub(super) struct TakenTerminal(ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl TakenTerminal {
    /// A panic on another thread is sent to `messages`, since printing it would be drawn over.
    pub fn take(messages: Sender<Message>) -> io::Result<Self> {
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
        execute!(io::stdout(), EnterAlternateScreen)?;
        Ok(terminal)
    }

    pub fn draw(&mut self, ui: &Ui) -> io::Result<()> {
        self.0.draw(|frame| _ = ui.render(frame.buffer_mut(), &Default::default())).map(drop)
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
    let _ = execute!(io::stdout(), LeaveAlternateScreen, Show);
}
