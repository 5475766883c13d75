//! The Page screen's jobs, clicks and help.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use super::PageScreen;
use super::figures::{OF_ITEM, OF_PAGE};
use crate::heap::{BlockNumber, ItemNumber};
use crate::progress::Progress;
use crate::run::{JobEvent, RunSpec, Task};
use crate::ui::screen::{NO_ITEMS, NO_SINGLE_BLOCK, index_of, inexact_reasons};
use crate::ui::widgets::{Canvas, Playback, Target};
use crate::ui::{Action, Request, Screen, ScreenId, ScreenText, Value, figure};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    A page holds rows (tuples) and a list of line pointers to them. A scan tests which tuples its \
    snapshot may see, and lists those in the array rs_vistuples for the query. Memory arrives in \
    whole cache lines, and a prefetch asks for one early. Strategies differ in their order and in \
    what they prefetch.";
const OF_BITMAP: &str = "\
    This is what a worker does with one block of a bitmap. An index points at a row's first \
    version, so on an exact page each listed item starts a search along its HOT chain of \
    updates. A lossy page has no list: every tuple is tested, and the condition is checked again.";

impl Screen for PageScreen {
    fn render(&self, area: Rect, canvas: &mut Canvas) -> ScreenText {
        self.draw(area, canvas)
    }

    fn update(&mut self, action: Action) -> Option<Request> {
        match action {
            Action::Inspect => return Some(Request::Show(ScreenId::Item)),
            Action::Deselect if self.bitmap.is_some() && self.selected.is_none() => {
                return Some(Request::Show(ScreenId::Bitmap));
            }
            _ => self.apply(action),
        }
        None
    }

    fn introduction(&self) -> &'static str {
        if self.bitmap.is_some() { OF_BITMAP } else { INTRODUCTION }
    }

    /// The strategies' times can wait until no other job is running.
    fn next_task(&mut self, progress: &Arc<Progress>, is_idle: bool) -> Option<Task> {
        if self.loads.start(progress) {
            return Some(Task::Run(RunSpec::HeaderLoads(self.plan(), self.index)));
        }
        let is_due = is_idle && self.bitmap.is_none() && self.timings.start(progress);
        is_due.then(|| Task::Run(RunSpec::StrategyTimes(self.plans.clone())))
    }

    fn receive(&mut self, event: JobEvent) {
        if self.loads.running().is_some() { &mut self.loads } else { &mut self.timings }
            .receive(event);
    }

    fn tick(&mut self, elapsed: Duration) {
        self.playback.tick(elapsed);
    }

    fn playback(&self) -> Option<&Playback> {
        Some(&self.playback)
    }

    fn stop_at(&mut self, step: usize) -> Option<&mut Playback> {
        (self.notice, self.has_just_asked) = (None, false);
        Some(self.playback.stop_at(step))
    }

    fn passes(&self) -> Vec<usize> {
        self.trace.iter().flat_map(|trace| trace.passes()).map(|(start, _)| start).collect()
    }

    fn is_typing(&self) -> bool {
        self.prompt.is_some()
    }

    fn type_key(&mut self, key: KeyEvent) -> Option<Request> {
        self.type_at_prompt(key);
        None
    }

    fn click(&mut self, target: Target) -> Option<Request> {
        match target {
            Target::Item(item) if self.selected == Some(item) => self.apply(Action::Deselect),
            Target::Item(item) => self.select(item),
            _ => {}
        }
        None
    }

    fn go_to_block(&mut self, block: BlockNumber) -> Result<(), String> {
        if self.bitmap.is_some() {
            return Err(NO_SINGLE_BLOCK.into());
        }
        index_of(block, &self.input).map(|index| self.open(index))
    }

    fn go_to_item(&mut self, item: ItemNumber) -> Result<(), String> {
        let trace = self.trace.as_ref().ok_or(NO_ITEMS)?;
        let (block, lines) = (trace.block, trace.lines());
        let missing = || format!("block {block} has no item {item}; choose from 1 to {lines}");
        trace.pointer(item).ok_or_else(missing).map(|_| self.select(item))
    }

    fn figure(&self, name: &str, side: usize) -> Option<Value> {
        // Only a sequential scan's own screen shows its time.
        let is_here = side == 0 && (name != "ns" || self.bitmap.is_none());
        let of_page = figure::read(OF_PAGE, name, self, 0).filter(|_| is_here);
        of_page.or_else(|| figure::read(OF_ITEM, name, self, 0))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        inexact_reasons(&self.input, self.trace.as_ref().map(|trace| &trace.outcome))
    }
}
