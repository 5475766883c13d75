//! Going to a block or an item: one that is typed, or another version of a row.

use crossterm::event::KeyEvent;

use super::PageScreen;
use crate::heap::{BlockNumber, ItemNumber, Tid};
use crate::survey::versions::{Version, versions};
use crate::text::{printable, shortened};
use crate::ui::widgets::Typed;

impl PageScreen {
    pub(super) fn type_at_prompt(&mut self, key: KeyEvent) {
        let Some(mut prompt) = self.prompt.take() else { return };
        match prompt.take(key) {
            Typed::More => self.prompt = Some(prompt),
            Typed::Entered => {
                self.go_to(prompt.text()).unwrap_or_else(|reason| self.refuse(reason))
            }
            Typed::Cancelled => {}
        }
    }

    /// Selects the previous or the next version of the selected row.
    pub fn go_to_version(&mut self, by: isize) {
        let Some((trace, item)) = self.trace.as_ref().zip(self.selected) else { return };
        let tid = Tid { block: trace.block, item };
        let (versions, _) = versions(&self.input.context, tid);
        let own = versions.iter().position(|version| version.tid == tid).unwrap_or(0);
        let target = own.checked_add_signed(by).and_then(|position| versions.get(position));
        let side = if by < 0 { "earlier version on this page" } else { "later version" };
        let found = target.ok_or_else(|| format!("Item {item} has no {side}."));
        self.notice = None;
        let gone = found.and_then(|Version { tid, .. }| self.show(tid.block, Some(tid.item)));
        gone.unwrap_or_else(|reason| self.refuse(reason));
    }

    /// Goes to a place typed as `12`, `12,46` or `(12,46)`.
    fn go_to(&mut self, typed: &str) -> Result<(), String> {
        let place = typed.trim_matches(|c| " ()'".contains(c));
        if place.is_empty() {
            return Ok(());
        }
        let typed = shortened(&printable(typed), 24);
        match (Tid::parse(place), place.parse()) {
            (Some(tid), _) => self.show(tid.block, Some(tid.item)),
            (_, Ok(block)) => self.show(BlockNumber(block), None),
            _ => {
                Err(format!("{typed} is neither a block, such as 12, nor an item, such as 12,46."))
            }
        }
    }

    fn show(&mut self, block: BlockNumber, item: Option<ItemNumber>) -> Result<(), String> {
        let index = self.input.context.source.relation.index_of(block);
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
