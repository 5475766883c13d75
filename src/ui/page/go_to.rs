//! The prompt that takes a block or an item to go to.

use crossterm::event::KeyCode;

use super::PageScreen;
use crate::heap::{BlockNumber, ItemNumber};

const LONGEST_PROMPT: usize = 24;

impl PageScreen {
    pub fn is_prompting(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn type_key(&mut self, key: KeyCode) {
        let Some(mut typed) = self.prompt.take() else { return };
        match key {
            KeyCode::Esc | KeyCode::Char('q') => return,
            KeyCode::Enter => {
                return self.go_to(&typed).unwrap_or_else(|reason| self.refuse(reason));
            }
            KeyCode::Backspace => drop(typed.pop()),
            KeyCode::Char(c)
                if (c.is_ascii_graphic() || c == ' ') && typed.len() < LONGEST_PROMPT =>
            {
                typed.push(c)
            }
            _ => {}
        }
        self.prompt = Some(typed);
    }

    /// Takes `12`, `12,46` or `(12,46)`.
    fn go_to(&mut self, typed: &str) -> Result<(), String> {
        let place = typed.trim_matches(|c| " ()'".contains(c));
        if place.is_empty() {
            return Ok(());
        }
        let unreadable =
            |_| format!("{typed} is neither a block, such as 12, nor an item, such as 12,46.");
        let (block, item) =
            place.split_once(',').map_or((place, None), |(block, item)| (block, Some(item)));
        let block = BlockNumber(block.trim().parse().map_err(unreadable)?);
        let item =
            item.map(|item| item.trim().parse().map(ItemNumber)).transpose().map_err(unreadable)?;
        let index = self.scene.subject.source.relation.index_of(block);
        let index = index.ok_or_else(|| {
            format!("There is no block {block}: the table has {}.", self.extent())
        })?;
        self.selected = item;
        self.open(index);
        match item {
            Some(item) if self.selected.is_none() => {
                Err(format!("Block {block} has no item {item}."))
            }
            _ => Ok(()),
        }
    }
}
