//! The figures of one page's scan, and of one item.

use std::time::Duration;

use itertools::Itertools;

use super::PageScreen;
use super::instructions::page_step_share;
use crate::bench::cache::CacheMap;
use crate::capture::page::PageCapture;
use crate::heap::{LinePointer, PointerState, Tid, Tuple};
use crate::mvcc::Verdict;
use crate::query::Role;
use crate::redaction::Redaction;
use crate::scan::seq::{Aim, Event};
use crate::text::{duration, shortened};
use crate::timeline::page::PageTrace;
use crate::timeline::page_state::LineState;
use crate::ui::Value;
use crate::ui::figure::Figure;
use crate::ui::widgets::values::brief;

/// A value in a caption is cut to this many columns.
const VALUE_WIDTH: usize = 60;

#[rustfmt::skip]
pub static OF_PAGE: &[Figure<PageScreen>] = &[
    Figure("block", "the block in view", |it, _| Some(Value::label(it.trace()?.block.0))),
    Figure("items", "its line pointers", |it, _| Some(it.trace()?.lines().into())),
    Figure("normal", "those that point at a tuple", |it, _| pointers(it, PointerState::Normal)),
    Figure("redirects", "those that point at another item", |it, _| pointers(it, PointerState::Redirect)),
    Figure("dead", "those that are dead", |it, _| pointers(it, PointerState::Dead)),
    Figure("unused", "those that are unused", |it, _| pointers(it, PointerState::Unused)),
    Figure("free", "the bytes between the pointers and the tuples", |it, _| {
        Some(it.trace()?.page()?.free_space().len().into())
    }),
    Figure("all_visible", "yes or no", |it, _| Some(it.trace()?.is_all_visible().into())),
    Figure("strategy", "the strategy's name, or the server's", |it, _| {
        Some(it.server().map_or(it.plan().strategy.name.into(), |server| server.name.label(Redaction::On).into()))
    }),
    Figure("distance", "its prefetch distance", |it, _| {
        Some(Value::decimal(it.plan().distance.filter(|_| it.server().is_none()).map(f64::from), 0))
    }),
    Figure("steps", "the steps that it takes on this page", |it, _| Some(it.trace()?.steps().into())),
    Figure("tested", "the tuple headers that it tests", |it, _| Some(tested(it.trace()?).count().into())),
    Figure("falling", "the percentage of those that lie below the one before", |it, _| order(it, usize::gt)),
    Figure("rising", "the percentage that lie above it", |it, _| order(it, usize::lt)),
    Figure("visible", "the items that enter the array", |it, _| Some(Value::rows(it.trace()?.end.filled().len()))),
    Figure("slots", "the array's length", |it, _| Some(it.trace()?.end.slots.len().into())),
    Figure("first_slot", "the lowest slot that is filled", |it, _| Some(it.trace()?.end.filled().start.into())),
    Figure("rows", "the rows that meet the condition", |it, _| {
        Some(if it.server().is_some() { Value::missing() } else { Value::rows(it.trace()?.end.rows) })
    }),
    Figure("instructions", "a real server's instructions on this page, or n/a", |it, _| captured(it, |it| it.instructions().into())),
    Figure("step_share", "the percentage of those in its page step", |it, _| captured(it, |it| page_step_share(it).into())),
    Figure("busiest", "the function that has most of them", |it, _| {
        captured(it, |it| it.functions.first().map_or_else(Value::missing, |function| function.name.clone().into()))
    }),
    Figure("hops", "the steps along HOT chains, in a bitmap's block", |it, _| {
        Some(events(it.trace()?).filter(|event| matches!(event, Event::Hop { .. })).count().into())
    }),
    Figure("prefetches", "the prefetches issued", |it, _| Some(it.trace()?.end.prefetches.len().into())),
    Figure("new", "the percentage that ask for a new cache line", |it, _| found(it, LineState::Untouched)),
    Figure("repeated", "the percentage for a line asked for before", |it, _| found(it, LineState::Prefetched)),
    Figure("in_use", "the percentage for a line already read", |it, _| found(it, LineState::InUse)),
    Figure("beyond", "the percentage aimed past the last pointer", |it, _| {
        let trace = it.trace()?;
        let aims = trace.end.prefetches.iter().map(|issued| issued.prefetch.aim);
        let is_beyond = |aim: &Aim| matches!(*aim, Aim::Pointer { item, .. } if trace.pointer(item).is_none());
        Some(Value::percent(aims.filter(is_beyond).count(), trace.end.prefetches.len()))
    }),
    Figure("waits", "the reads that found their cache line absent, or n/a", |it, _| mapped(it, |map| Some(map.waits().count()))),
    Figure("fetched", "the prefetches that fetched a line from memory, or n/a", |it, _| mapped(it, |map| Some(map.fetches().count()))),
    Figure("at_start", "the lines that were cached when the page began, or n/a", |it, _| mapped(it, CacheMap::cached_at_start)),
    Figure("ahead", "on Page, the lines that the CPU keeps ahead by itself, or n/a", |it, _| {
        mapped(it, |map| map.typical_lead().filter(|_| map.is_full()))
    }),
    Figure("page_time", "the time that the page took from cold caches, or n/a", |it, _| {
        let nanos = it.map().and_then(|map| map.page_nanos);
        Some(nanos.map_or_else(Value::missing, |nanos| Value::number(duration(Duration::from_nanos(nanos as u64)), nanos)))
    }),
    Figure("cpu", "the CPU on which those five were measured, or n/a", |it, _| {
        Some(it.map().and(it.cache.maps.as_ref()).map_or_else(Value::missing, |maps| maps.cpu.clone().into()))
    }),
    Figure("ns", "on Page, its measured nanoseconds a tuple, or n/a", |it, _| {
        Some(Value::decimal(it.times().and_then(|times| Some(times.time_of(it.plan())?.0)), 1))
    }),
];

#[rustfmt::skip]
pub static OF_ITEM: &[Figure<PageScreen>] = &[
    Figure("item", "its number", |it, _| Some(Value::label(it.selected()?.0))),
    Figure("state", "normal, redirect, dead or unused", |it, _| Some(pointer(it)?.state().name().into())),
    Figure("offset", "where its tuple starts, or the item that it redirects to", |it, _| {
        Some(Value::label(pointer(it)?.offset() as u32))
    }),
    Figure("length", "its tuple's bytes", |it, _| Some(pointer(it)?.length().into())),
    Figure("xmin", "its tuple's t_xmin", |it, _| of_tuple(it, |tuple, _| Value::label(tuple.xmin().0))),
    Figure("xmax", "its t_xmax", |it, _| of_tuple(it, |tuple, _| Value::label(tuple.xmax().0))),
    Figure("ctid", "its t_ctid", |it, _| of_tuple(it, |tuple, _| tuple.ctid().to_string().into())),
    Figure("tid", "its address, as in (3,10)", |it, _| Some(Tid { block: it.trace()?.block, item: it.selected()? }.to_string().into())),
    Figure("row", "its values, with commas between them; value.NAME is that of one column", |it, _| {
        let tuple = it.trace()?.tuple(it.selected()?).filter(|_| !it.context().source.columns.list.is_empty());
        let cells = tuple.map(|(tuple, _)| it.context().source.columns.cells(tuple).filter(|cell| cell.column.role == Role::Ordinary));
        let text = cells.map(|cells| cells.map(|cell| brief(&cell, VALUE_WIDTH)).join(", "));
        Some(text.map_or_else(Value::missing, |text| Value::of_row(shortened(&text, 2 * VALUE_WIDTH))))
    }),
    Figure("is_visible", "yes, no or n/a", |it, _| of_tuple(it, |_, verdict| verdict.visibility().map_or_else(Value::missing, Value::from))),
    Figure("verdict", "whether it is visible, and why", |it, _| of_tuple(it, |_, verdict| verdict.to_string().into())),
];

/// One column of the selected row. A name that differs only in case will do, as in SQL.
pub fn column(it: &PageScreen, name: &str) -> Option<Value> {
    let columns = &it.context().source.columns;
    let names = || columns.list.iter().map(|column| &column.name);
    let like = || names().position(|own| own.to_lowercase() == name.to_lowercase());
    let position = names().position(|own| own == name).or_else(like)?;
    let tuple = it.trace()?.tuple(it.selected()?);
    let cell = tuple.and_then(|(tuple, _)| columns.cells(tuple).nth(position));
    Some(cell.map_or_else(Value::missing, |cell| Value::of_row(brief(&cell, VALUE_WIDTH))))
}

fn captured(it: &PageScreen, read: fn(&PageCapture) -> Value) -> Option<Value> {
    Some(it.captured().map_or_else(Value::missing, read))
}

fn mapped(it: &PageScreen, read: fn(&CacheMap) -> Option<usize>) -> Option<Value> {
    Some(it.map().and_then(read).map_or_else(Value::missing, Value::from))
}

fn events(trace: &PageTrace) -> impl Iterator<Item = &Event> {
    (1..=trace.steps()).flat_map(|step| trace.step(step))
}

fn pointers(it: &PageScreen, state: PointerState) -> Option<Value> {
    let all = it.trace()?.page().into_iter().flat_map(|page| page.pointers());
    Some(all.filter(|(_, pointer)| pointer.state() == state).count().into())
}

/// The addresses of the headers that are tested, in the order of their tests.
fn tested(trace: &PageTrace) -> impl Iterator<Item = usize> {
    events(trace).filter_map(|event| match *event {
        Event::Test { item, .. } => Some(trace.pointer(item)?.offset()),
        _ => None,
    })
}

fn order(it: &PageScreen, holds: fn(&usize, &usize) -> bool) -> Option<Value> {
    let pairs = Vec::from_iter(tested(it.trace()?).tuple_windows());
    Some(Value::percent(pairs.iter().filter(|(one, next)| holds(one, next)).count(), pairs.len()))
}

fn found(it: &PageScreen, state: LineState) -> Option<Value> {
    let issued = &it.trace()?.end.prefetches;
    Some(Value::percent(issued.iter().filter(|one| one.found == state).count(), issued.len()))
}

fn pointer(it: &PageScreen) -> Option<LinePointer> {
    it.trace()?.pointer(it.selected()?)
}

fn of_tuple(it: &PageScreen, read: fn(Tuple, Verdict) -> Value) -> Option<Value> {
    let tuple = it.trace()?.tuple(it.selected()?);
    Some(tuple.map_or_else(Value::missing, |(tuple, verdict)| read(tuple, verdict)))
}
