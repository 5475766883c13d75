//! What the Page screen's panels draw from.

use itertools::Itertools;

use super::PageScreen;
use crate::bench::cache::{CacheMap, Checkpoint, LINE_BYTES, Lead, Lookup};
use crate::heap::{ItemNumber, LinePointer, Tuple};
use crate::redaction::Redaction;
use crate::scan::seq::{Event, Prefetch};
use crate::timeline::page::PageTrace;
use crate::timeline::page_state::PageState;
use crate::ui::widgets::Density;

/// The most steps in one round of a loop. What is drawn for an item lasts a round, against flicker.
const ROUND: usize = 3;
/// The moves from tuple to tuple that must agree for the scan to have a direction.
const MOVES: usize = 8;

/// An item whose header the scan reads, with the wait that its first load had, if any.
type HeaderLoad<'a> = (ItemNumber, Option<&'a Lookup>);

pub struct View<'a> {
    pub screen: &'a PageScreen,
    pub trace: &'a PageTrace,
    pub map: Option<&'a CacheMap>,
    /// The headers' loads, if the user has asked to see them.
    pub header_loads: Option<Vec<HeaderLoad<'a>>>,
    pub step: usize,
    /// This step's events.
    pub events: &'a [Event],
    pub state: PageState,
    pub density: Density,
    pub redaction: Redaction,
}

/// Where the item in focus lies: the byte that the scan reads for it, and its slot in the array.
#[derive(Clone, Copy)]
pub struct Route {
    pub item: ItemNumber,
    pub address: usize,
    pub slot: Option<usize>,
}

impl<'a> View<'a> {
    pub fn is_at_end(&self) -> bool {
        self.step == self.trace.steps()
    }

    /// How many rows the query has found so far, unless that is a guess or the query is a server's.
    pub fn rows(&self) -> Option<u64> {
        let is_known =
            self.screen.server().is_none() && self.screen.input.is_exact(&self.trace.outcome);
        is_known.then_some(self.state.rows)
    }

    /// The selected item, or else the one being worked on.
    pub fn focus(&self) -> Option<ItemNumber> {
        self.screen.selected.or_else(|| self.trace.item_at(self.step))
    }

    /// The route of the selected item, or else of the current one through this round of the loop.
    pub fn route(&self) -> Option<Route> {
        let is_selected = self.screen.selected.is_some();
        let item = self.focus().filter(|_| is_selected || !self.is_at_end())?;
        let round = self.step.saturating_sub(ROUND)..=self.trace.steps().min(self.step + ROUND);
        let events =
            round.flat_map(|step| self.trace.step(step)).filter(|it| it.item() == Some(item));
        let reads_tuple = |event: &Event| event.tuple_address().is_some();
        let pointer = self.trace.pointer(item).filter(|pointer| pointer.is_normal());
        let tuple = pointer.filter(|_| is_selected || events.clone().any(reads_tuple));
        let stored = events.clone().filter(|_| !is_selected).find_map(Event::stored_slot);
        Some(Route {
            item,
            address: tuple.map_or(LinePointer::address(item), |it| it.offset() + Tuple::FLAGS_WORD),
            slot: self.state.slots.iter().position(|&slot| slot == Some(item)).or(stored),
        })
    }

    /// The latest prefetch of this pass, if it came in this round of the loop.
    pub fn latest_prefetch(&self) -> Option<Prefetch> {
        let round = (self.step.saturating_sub(ROUND)..=self.step).filter(|_| !self.is_at_end());
        let events = round.flat_map(|step| self.trace.step(step)).rev();
        events.take_while(|event| !matches!(event, Event::Begin(_))).find_map(|event| match event {
            Event::Prefetch(prefetch) => Some(*prefetch),
            _ => None,
        })
    }

    pub fn checkpoint(&self) -> Option<&'a Checkpoint> {
        self.map.filter(|map| map.is_full())?.checkpoint_at(self.step)
    }

    pub fn lead(&self) -> Option<Lead> {
        self.map.filter(|map| map.is_full())?.lead_at(self.step)
    }

    /// Whether the latest reads of tuples in this pass all rise, or all fall.
    pub fn is_rising(&self) -> Option<bool> {
        let events = (1..=self.step).rev().flat_map(|step| self.trace.step(step).iter().rev());
        let of_pass = events.take_while(|event| !matches!(event, Event::Begin(_)));
        let addresses = of_pass.filter_map(Event::tuple_address);
        let moves = addresses.dedup().tuple_windows().take(MOVES);
        let way = moves.map(|(later, earlier)| later > earlier).all_equal_value().ok();
        way.filter(|_| !self.is_at_end())
    }

    /// How many reads have found their line absent so far.
    pub fn waits(&self) -> Option<usize> {
        Some(self.map?.waits().filter(|wait| wait.step <= self.step).count())
    }
}

/// The first load of each header that the scan reads, with the wait that it had, if any.
fn header_loads<'a>(trace: &PageTrace, map: Option<&'a CacheMap>) -> Vec<HeaderLoad<'a>> {
    let Some(map) = map else { return Vec::new() };
    let mut loads = Vec::new();
    let mut waits = Vec::from_iter(map.waits());
    let mut is_loaded = vec![false; trace.lines()];
    for step in 1..=trace.steps() {
        for event in trace.step(step) {
            if let Event::Test { item, .. } | Event::Read { item, .. } = *event
                && let Some(pointer) = trace.pointer(item)
                && !std::mem::replace(&mut is_loaded[item.index()], true)
            {
                let line = (pointer.offset() + Tuple::FLAGS_WORD) / LINE_BYTES;
                let wait = waits.iter().position(|wait| (wait.step, wait.line) == (step, line));
                loads.push((item, wait.map(|position| waits.swap_remove(position))));
            }
        }
    }
    loads
}

impl PageScreen {
    /// The view at `step`, or at the last step if that is earlier. An empty table has none.
    pub fn view(&self, step: usize, density: Density, redaction: Redaction) -> Option<View<'_>> {
        let trace = self.trace.as_ref()?;
        let step = step.min(trace.steps());
        let (events, state, map) = (trace.step(step), trace.state_at(step), self.map());
        let header_loads =
            (self.shows_loads && self.stepped.is_none()).then(|| header_loads(trace, map));
        Some(View {
            screen: self,
            trace,
            map,
            header_loads,
            step,
            events,
            state,
            density,
            redaction,
        })
    }
}
