//! The Page screen: one page step, then its consumer, a step at a time.

mod array;
mod bytes;
mod code;
mod inspector;
mod plot;
mod pointers;
mod prefetches;
mod sentence;
mod timings;
mod view;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crossterm::event::KeyCode;

use super::Scene;
use super::keys::Action;
use super::playback::{Playback, neighbour};
use crate::bench::per_tuple::PerTuple;
use crate::heap::{BlockNumber, ItemNumber, LinePointer};
use crate::scan::seq::{STRATEGIES, Strategy};
use crate::trace::page::PageTrace;
use crate::trace::page_state::Access;

/// How many pages before the current one the address plot can show.
const EARLIER_PAGES: usize = 2;
/// Few, because on a cold disk each is a wait before the first frame.
const CANDIDATE_PAGES: usize = 12;
const STEPS_A_SECOND: u32 = 20;
const LONGEST_PROMPT: usize = 24;

pub(super) struct PageScreen {
    scene: Arc<Scene>,
    strategy: &'static Strategy,
    index: usize,
    /// `None` if the table has no pages.
    trace: Option<PageTrace>,
    /// The pages before this one, each with all of its reads.
    earlier: Vec<(BlockNumber, Vec<Access>)>,
    playback: Playback,
    selected: Option<ItemNumber>,
    prompt: Option<String>,
    /// Why the last key did nothing.
    refusal: Option<String>,
    timings: Option<PerTuple>,
}

impl PageScreen {
    pub fn new(scene: Arc<Scene>, strategy: &'static Strategy) -> Self {
        let mut screen = Self {
            scene,
            strategy,
            index: 0,
            trace: None,
            earlier: Vec::new(),
            playback: Playback::new(STEPS_A_SECOND),
            selected: None,
            prompt: None,
            refusal: None,
            timings: None,
        };
        if let Some(index) = screen.most_varied_page() {
            screen.open(index);
        }
        screen
    }

    fn record(&self, index: usize) -> PageTrace {
        PageTrace::record(&self.scene.subject, &self.scene.query, self.strategy, index)
    }

    /// Of a few pages, the first sound one with the most kinds of item and enough before it to plot.
    fn most_varied_page(&self) -> Option<usize> {
        let worth = |&index: &usize| {
            let trace = self.record(index);
            let kind = |(item, pointer): (ItemNumber, LinePointer)| {
                (pointer.state() as u8, trace.tuple(item).map(|(_, verdict)| verdict.is_visible()))
            };
            let kinds: HashSet<_> =
                trace.page().into_iter().flat_map(|page| page.pointers()).map(kind).collect();
            (
                trace.damage.is_none(),
                kinds.len(),
                index.min(EARLIER_PAGES),
                std::cmp::Reverse(index),
            )
        };
        self.scene.subject.source.relation.spread(CANDIDATE_PAGES).max_by_key(worth)
    }

    fn open(&mut self, index: usize) {
        let all_reads = |trace: PageTrace| (trace.block, trace.end.accesses);
        self.earlier = (index.saturating_sub(EARLIER_PAGES)..index)
            .map(|index| all_reads(self.record(index)))
            .collect();
        let trace = self.record(index);
        self.selected = self.selected.filter(|&item| trace.pointer(item).is_some());
        self.playback.seek(0);
        self.playback.set_last(trace.steps());
        (self.index, self.trace) = (index, Some(trace));
    }

    pub fn is_playing(&self) -> bool {
        self.playback.is_playing()
    }

    pub fn tick(&mut self, elapsed: Duration) {
        self.playback.tick(elapsed);
    }

    pub fn needs_timings(&self) -> bool {
        self.timings.is_none()
    }

    pub fn set_timings(&mut self, timings: PerTuple) {
        self.timings = Some(timings);
    }

    fn has_next_page(&self) -> bool {
        self.index + 1 < self.scene.subject.source.relation.pages()
    }

    fn strategy_position(&self) -> usize {
        STRATEGIES.iter().position(|strategy| strategy.name == self.strategy.name).unwrap_or(0)
    }

    pub fn update(&mut self, action: Action) {
        self.refusal = None;
        let Some(trace) = &self.trace else { return };
        let step = self.playback.step();
        let current = trace.item_at(step).or(trace.pointer(ItemNumber(1)).map(|_| ItemNumber(1)));
        match action {
            Action::PlayOrPause if self.playback.is_at_end() && self.has_next_page() => {
                self.open(self.index + 1);
                self.playback.play();
            }
            Action::Leap(direction) => {
                let starts = trace.passes().map(|(start, _)| start);
                let stops: Vec<usize> =
                    [0].into_iter().chain(starts).chain([trace.steps()]).collect();
                self.playback.seek(neighbour(&stops, step, direction));
            }
            Action::Block(by) => match self.index.checked_add_signed(by) {
                Some(index) if by < 0 || self.has_next_page() => self.open(index),
                _ => {
                    self.refusal =
                        Some(format!("There is no more: the table has {}.", self.extent()))
                }
            },
            Action::GoTo => self.prompt = Some(String::new()),
            Action::Strategy(by) => {
                let position = self.strategy_position().cast_signed() + by;
                self.strategy =
                    &STRATEGIES[position.rem_euclid(STRATEGIES.len().cast_signed()) as usize];
                // The same share of the way through, so that the pictures can be compared.
                let last = self.playback.last().max(1);
                self.open(self.index);
                self.playback.seek(step * self.playback.last() / last);
            }
            Action::Select(by) => {
                let moved = |item: ItemNumber| {
                    ItemNumber(
                        item.0.saturating_add_signed(by as i16).clamp(1, trace.lines() as u16),
                    )
                };
                self.selected = self.selected.map(moved).or(current);
            }
            Action::Explain if self.selected.is_none() => self.selected = current,
            Action::Explain | Action::Deselect => self.selected = None,
            _ => self.playback.update(action),
        }
    }

    fn extent(&self) -> String {
        self.scene.subject.source.relation.extent()
    }

    pub fn is_prompting(&self) -> bool {
        self.prompt.is_some()
    }

    pub fn type_key(&mut self, key: KeyCode) {
        let Some(mut typed) = self.prompt.take() else { return };
        match key {
            KeyCode::Esc | KeyCode::Char('q') => return,
            KeyCode::Enter => return self.refusal = self.go_to(&typed).err(),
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
