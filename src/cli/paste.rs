//! Reading a page from standard input, also when that is the terminal.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::Result;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};

use super::output::notify;
use crate::machine::signals;
use crate::progress::Cancelled;
use crate::source::pasted::{MAX_BYTES, check_length, read_all};

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

pub fn read_standard_input() -> Result<Vec<u8>> {
    let input = io::stdin().lock();
    if !input.is_terminal() {
        return read_all(input);
    }
    // In canonical mode a terminal cuts lines at 4,096 bytes, which is a quarter of a page in hex.
    let _kept = signals::restore_modes_on_signal(io::stdin());
    enable_raw_mode()?;
    notify("Paste the output of get_raw_page, then press Ctrl-D. It is not echoed.");
    let mut pasted = Vec::new();
    let mut bytes = input.bytes().take(MAX_BYTES as usize + 1).map_while(Result::ok);
    let ending = bytes.find(|&byte| {
        pasted.push(byte);
        [CTRL_C, CTRL_D].contains(&byte)
    });
    disable_raw_mode()?;
    let _ = io::stderr().write_all(b"\r");
    check_length(pasted.len())?;
    pasted.pop_if(|_| ending.is_some());
    if ending == Some(CTRL_C) { Err(Cancelled.into()) } else { Ok(pasted) }
}
