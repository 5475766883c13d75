//! What the keys do in the item inspector. Much is passed on to the Page screen below it.

use std::sync::Arc;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use strum::VariantArray;

use super::snapshot::{SnapshotEditor, stepped};
use super::{ItemScreen, Pane};
use crate::heap::{BlockNumber, ItemNumber};
use crate::ui::widgets::{Canvas, Target, Typed};
use crate::ui::{Action, Request, Screen, ScreenId, ScreenText, Value};
use crate::warning::Warning;

const SCROLL_LINES: isize = 6;
const INTRODUCTION: &str = "\
    An update or a delete leaves the old row in place, marked with its transaction in t_xmax. A \
    snapshot, xmin:xmax:running, says which transactions had ended: all below xmin, none from xmax \
    on, and between them all but those listed. A tuple is visible if its inserter had committed \
    by then and no deleter had.";

impl Screen for ItemScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        let earlier = Arc::clone(&self.page.input);
        match action {
            Action::Back => return Some(Request::OpenPage(ScreenId::Page, None)),
            Action::EditSnapshot => {
                self.editor = Some(SnapshotEditor::new(earlier, self.page.trace()))
            }
            Action::StepSnapshot(by) => {
                return Some(match stepped(&earlier.context, self.page.trace(), by) {
                    Ok((snapshot, when)) => Request::ChangeSnapshot {
                        snapshot: Some(snapshot),
                        earlier,
                        when: Some(when),
                    },
                    Err(reason) => Request::Refuse(reason),
                });
            }
            Action::View => {
                let next = (self.pane as usize + 1) % Pane::VARIANTS.len();
                (self.pane, self.scroll) = (Pane::VARIANTS[next], 0);
            }
            Action::Leap(by) => {
                let from = self.scroll.min(self.scroll_limit.get());
                self.scroll = from.saturating_add_signed(by * SCROLL_LINES);
            }
            Action::Version(by) => self.page.go_to_version(by),
            _ => self.page.apply(action),
        }
        self.page.select_some_item();
        None
    }

    fn introduction(&self) -> &'static str {
        INTRODUCTION
    }

    fn enter(&mut self) {
        self.page.select_some_item();
    }

    fn is_typing(&self) -> bool {
        self.editor.is_some() || self.page.is_typing()
    }

    /// Asks for each valid snapshot as it is typed, so that the verdicts follow it.
    fn type_key(&mut self, key: KeyEvent) -> Option<Request> {
        let Some(editor) = &mut self.editor else {
            self.page.type_key(key);
            self.page.select_some_item();
            return None;
        };
        let (typed, earlier) = (editor.prompt.take(key), Arc::clone(&editor.input));
        let snapshot = editor.result(typed)?;
        self.editor.take_if(|_| typed != Typed::More);
        let has_changed = snapshot != self.page.context().snapshot;
        has_changed.then_some(Request::ChangeSnapshot { snapshot, earlier, when: None })
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        if let Target::Item(item) = target {
            self.page.select(item);
        }
        None
    }

    fn scroll_action(&self, by: isize) -> Action {
        if self.scroll_limit.get() > 0 { Action::Leap(by) } else { Action::Select(by) }
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        self.page.go_to_block(block).map(|()| self.page.select_some_item())
    }

    fn go_to_item(&mut self, item: ItemNumber) -> Result<(), String> {
        self.page.go_to_item(item)
    }

    fn figure(&self, name: &str, side: usize) -> Option<Value> {
        self.page.figure(name, side).filter(|_| name != "ns")
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        self.page.inexact_reasons()
    }
}
