//! What the keys do on the Rows screen. Moving about is passed on to the Page screen below it.

use std::sync::Arc;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use super::{FIGURES, RowsScreen};
use crate::heap::{BlockNumber, ItemNumber};
use crate::ui::item::{SnapshotEditor, stepped};
use crate::ui::widgets::{Canvas, Target, Typed};
use crate::ui::{Action, Request, Screen, ScreenId, ScreenText, Value, figure};
use crate::warning::Warning;

/// The items that PgUp and PgDn move by.
const LEAP: isize = 10;
const INTRODUCTION: &str = "\
    Each line is one version of a row. An UPDATE leaves the old version in place, puts its own \
    transaction's number in that version's xmax, and writes a new version with the same number \
    in xmin. A DELETE only sets xmax. VACUUM later removes the versions that nobody can see.\n\n\
    A snapshot says which transactions had finished when a query began. A version is visible to \
    it if the xmin had committed by then, and the xmax had not.\n\n\
    Snapshot B is the one that the scans use. Snapshot A is there for comparison. Unless you \
    choose it, it is that of the previous fetch or stage, or else one from just before this \
    page's first update or delete.";

impl Screen for RowsScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        let page = &mut self.item.page;
        match action {
            Action::Back => return Some(Request::Show(ScreenId::Page)),
            Action::Inspect => return Some(Request::Show(ScreenId::Item)),
            Action::EditSnapshot => {
                self.editor = Some(SnapshotEditor::new(Arc::clone(&self.other), page.trace()))
            }
            Action::StepSnapshot(by) => match stepped(&self.other.context, page.trace(), by) {
                Ok((snapshot, _)) => self.chosen = Some(snapshot),
                Err(reason) => return Some(Request::Refuse(reason)),
            },
            Action::Step(by) => {
                let last = page.context().source.columns.list.len().saturating_sub(1);
                self.first_column = self.first_column.saturating_add_signed(by).min(last);
                return None;
            }
            Action::Leap(by) => page.apply(Action::Select(by * LEAP)),
            Action::Version(by) => page.go_to_version(by),
            _ => page.apply(action),
        }
        if !matches!(action, Action::Select(_) | Action::Leap(_)) {
            self.refresh();
        }
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn enter(&mut self) {
        self.refresh();
    }

    fn is_typing(&self) -> bool {
        self.editor.is_some() || self.page().is_typing()
    }

    /// Takes each valid snapshot as it is typed, so that the verdicts follow it.
    fn type_key(&mut self, key: KeyEvent) -> Option<Request> {
        match &mut self.editor {
            None => _ = self.item.page.type_key(key),
            Some(editor) => {
                let typed = editor.prompt.take(key);
                self.chosen = editor.result(typed)?;
                self.editor.take_if(|_| typed != Typed::More);
            }
        }
        self.refresh();
        None
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        self.item.page.click(target)
    }

    fn scroll_action(&self, by: isize) -> Action {
        Action::Select(by)
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        self.item.page.go_to_block(block).map(|()| self.refresh())
    }

    fn go_to_item(&mut self, item: ItemNumber) -> Result<(), String> {
        self.item.page.go_to_item(item)
    }

    fn figure(&self, name: &str, side: usize) -> Option<Value> {
        figure::read(FIGURES, name, self, side).or_else(|| self.item.figure(name, side))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        self.page().inexact_reasons()
    }
}
