//! The Page screen's jobs, clicks and help.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use super::figures::{OF_ITEM, OF_PAGE, column};
use super::{PageScreen, View};
use crate::bench::cache::{Detail, Lead};
use crate::heap::{BlockNumber, ItemNumber};
use crate::progress::Progress;
use crate::redaction::Redaction;
use crate::run::{CacheSpec, JobEvent, RunSpec, Task};
use crate::ui::screen::{NO_ITEMS, NO_SINGLE_BLOCK, index_of, inexact_reasons};
use crate::ui::widgets::{Canvas, Density, Headline, Playback, Target, theme};
use crate::ui::{Action, COLUMN_FIGURE, Request, Screen, ScreenId, ScreenText, Value, figure};
use crate::warning::Warning;

const INTRODUCTION: &str = "\
    A page holds rows (tuples) and a list of line pointers to them. A scan tests which tuples its \
    snapshot may see, and lists those in the array rs_vistuples for the query. The heavy line \
    follows one item from its pointer to its tuple and its slot.\n\n\
    The CPU works on copies of memory in its cache, which it loads a cache line at a time. A read \
    of a line that is only in RAM has to wait. The CPU guesses which lines come next and fetches \
    them early, and a strategy can ask for more with prefetch instructions.\n\n\
    The shading is measured: the scan was run thousands of times, and each time stopped to time \
    one load. Stopping takes a moment, so a line that was on its way may show as cached.";
const OF_BITMAP: &str = "\
    This is what a worker does with one block of a bitmap. An index points at a row's first \
    version, so on an exact page each listed item starts a search along its HOT chain of \
    updates. A lossy page has no list: every tuple is tested, and the condition is checked again.";
const OF_SERVER: &str = "\
    This is a real server's scan of one page. Its backend was stopped after each instruction, and \
    every load, store and prefetch that touched the page or the array rs_vistuples is a step here. \
    The page step lists the visible tuples in that array, and the query then takes them from it.\n\n\
    A server may first prune the page, and may note in a tuple's header how its transaction ended, \
    which is a hint bit. Both change the page, so they happen only the first time.\n\n\
    Stepping is thousands of times slower than the scan, so there are no times and no cache map. \
    v lists the functions that the instructions were in, and s turns to our own strategies.";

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
        match (&self.bitmap, self.stepped) {
            (Some(_), _) => OF_BITMAP,
            (_, Some(_)) => OF_SERVER,
            _ => INTRODUCTION,
        }
    }

    /// Both jobs wait while another screen's is running. The map may cancel the strategies' times.
    fn next_task(&mut self, progress: &Arc<Progress>, is_idle: bool) -> Option<Task> {
        if self.stepped.is_some() {
            return self.capture_task(progress);
        }
        (self.bitmap.is_none() && (is_idle || self.timings.running().is_some())).then_some(())?;
        let spec = CacheSpec { plans: vec![(self.plan(), Detail::Checkpoints)], index: self.index };
        let map = self.trace.as_ref().and_then(|_| self.cache.next_task(progress, spec));
        let times = || Task::Run(RunSpec::StrategyTimes(self.plans.clone()));
        map.or_else(|| (is_idle && self.timings.start(progress)).then(times))
    }

    fn receive(&mut self, event: JobEvent) {
        if self.is_capturing() {
            self.receive_capture(event);
        } else if self.cache.job.running().is_some() {
            self.cache.receive(event);
        } else {
            self.timings.receive(event);
        }
    }

    fn is_busy(&self) -> bool {
        self.awaits_capture()
    }

    fn tick(&mut self, elapsed: Duration) {
        self.playback.tick(elapsed);
        if self.is_welcoming && self.playback.is_at_end() {
            self.open(self.page_after(1).unwrap_or(0));
            self.playback.play();
        }
    }

    fn headlines(&self) -> Vec<Headline> {
        let view = self.view(self.playback.step(), Density::Compact, Redaction::On);
        let of = |view: View| {
            let lead = view.checkpoint().map(|_| view.lead().map_or(0, Lead::lines));
            let items = view.rows().or(view.instructions()).map(|_| view.state.waiting().count());
            let mut all = vec![Headline::new(items, "visible rows in the array", theme::PLAIN)];
            all.extend(match self.stepped {
                Some(_) => vec![Headline::new(view.instructions(), "instructions", theme::MEMORY)],
                None => vec![
                    Headline::new(lead, "lines that the CPU is ahead", theme::DONE),
                    Headline::new(view.waits(), "waits for memory", theme::BAD),
                ],
            });
            all
        };
        view.into_iter().flat_map(of).collect()
    }

    fn playback(&self) -> Option<&Playback> {
        Some(&self.playback)
    }

    fn stop_at(&mut self, step: usize) -> Option<&mut Playback> {
        (self.notice, self.has_just_asked, self.is_welcoming) = (None, false, false);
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
        if let Some(name) = name.strip_prefix(COLUMN_FIGURE) {
            return column(self, name);
        }
        // Only a sequential scan's own screen shows its time.
        let is_here = side == 0 && (name != "ns" || self.bitmap.is_none());
        let of_page = figure::read(OF_PAGE, name, self, 0).filter(|_| is_here);
        of_page.or_else(|| figure::read(OF_ITEM, name, self, 0))
    }

    fn inexact_reasons(&self) -> Vec<Warning> {
        inexact_reasons(&self.input, self.trace.as_ref().map(|trace| &trace.outcome))
    }
}
