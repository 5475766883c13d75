//! What the mouse does. Tabs and hints stand for their keys, so whoever takes keys takes those.

use ratatui::layout::Rect;

use super::canvas::Target;
use super::keys::Action;
use super::{Mode, Ui};

impl Ui {
    /// While text is typed or a table is opened, the screen below must stay as it is.
    fn takes_mouse(&mut self) -> bool {
        self.notice = None;
        self.help.take().is_none()
            && self.opening.is_none()
            && (self.shows_list || !self.is_typing())
    }

    /// A click or a drag at `column`, on a target that fills `area`. `None` is a click on nothing.
    pub fn point(&mut self, target: Option<(Rect, Target)>, column: u16) {
        let (true, Some((area, target))) = (self.takes_mouse(), target) else { return };
        match (target, self.mode()) {
            (Target::Timeline, _) => {
                let span = usize::from(area.width.max(2) - 1);
                let offset = usize::from(column.saturating_sub(area.x)).min(span);
                let last = self.playback().map_or(0, |playback| playback.last());
                self.seek((last * offset).div_ceil(span));
            }
            (Target::Item(item), Mode::Page | Mode::Block)
                if self.page().selected() == Some(item) =>
            {
                self.update(Action::Deselect)
            }
            (Target::Item(item), _) => self.page_mut().select(item),
            (Target::Nth(lane), Mode::Race) => self.race.select(lane),
            (Target::Nth(index), Mode::Table) if index == self.table.index => {
                self.update(Action::Open)
            }
            (Target::Nth(index), Mode::Table) => self.table.point(index),
            (Target::Nth(row), _) => {
                if self.list.as_mut().is_some_and(|list| list.select(row)) {
                    self.update(Action::Open);
                }
            }
            (Target::Entry(side, entry), _) => self.workers.point(side, entry),
            (Target::Cell(row, column), _) => self.grid.point(row, column),
            (Target::Key(_), _) => {}
        }
    }

    /// `by` is 1 for the wheel's downward turn.
    pub fn scroll(&mut self, by: isize) {
        if !self.takes_mouse() {
            return;
        }
        self.update(match self.mode() {
            Mode::Item if self.item.as_ref().is_some_and(|item| item.can_scroll()) => {
                Action::Leap(by)
            }
            Mode::Item | Mode::List | Mode::Grid | Mode::Bench => Action::Select(by),
            Mode::Table | Mode::Page | Mode::Block | Mode::Race | Mode::Bitmap | Mode::Chunks => {
                Action::Step(by)
            }
        });
    }
}
