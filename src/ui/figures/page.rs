//! The figures of one page's scan, of one item, and of a race.

use itertools::Itertools;

use super::{Figure, Value, figure};
use crate::bench::stats::Difference;
use crate::heap::{ItemNumber, LinePointer, PointerState, Tuple};
use crate::mvcc::Verdict;
use crate::scan::seq::{Aim, Event};
use crate::trace::page::PageTrace;
use crate::trace::page_state::LineState;
use crate::ui::{Mode, Ui};

#[rustfmt::skip]
pub static OF_PAGE: &[Figure] = &[
    figure("block", "the block in view", |ui, lane| Some(Value::label(trace(ui, lane)?.block.0))),
    figure("items", "its line pointers", |ui, lane| Some(trace(ui, lane)?.lines().into())),
    figure("normal", "those that point at a tuple", |ui, lane| pointers(ui, lane, PointerState::Normal)),
    figure("redirects", "those that point at another item", |ui, lane| pointers(ui, lane, PointerState::Redirect)),
    figure("dead", "those that are dead", |ui, lane| pointers(ui, lane, PointerState::Dead)),
    figure("unused", "those that are unused", |ui, lane| pointers(ui, lane, PointerState::Unused)),
    figure("free", "the bytes between the pointers and the tuples", |ui, lane| {
        let page = trace(ui, lane)?.page()?;
        let lower = LinePointer::address(ItemNumber(page.lines() as u16 + 1));
        Some(page.upper().saturating_sub(lower).into())
    }),
    figure("all_visible", "yes or no", |ui, lane| Some(trace(ui, lane)?.is_all_visible().into())),
    figure("strategy", "the strategy's name", |ui, lane| Some(ui.page_in(lane)?.plan().strategy.name.into())),
    figure("distance", "its prefetch distance", |ui, lane| {
        Some(Value::decimal(ui.page_in(lane)?.plan().distance.map(f64::from), 0))
    }),
    figure("steps", "the steps that it takes on this page", |ui, lane| Some(trace(ui, lane)?.steps().into())),
    figure("tested", "the tuple headers that it tests", |ui, lane| Some(tested(trace(ui, lane)?).count().into())),
    figure("falling", "the percentage of those that lie below the one before", |ui, lane| order(ui, lane, usize::gt)),
    figure("rising", "the percentage that lie above it", |ui, lane| order(ui, lane, usize::lt)),
    figure("visible", "the items that enter the array", |ui, lane| Some(Value::if_exact(ui, trace(ui, lane)?.end.filled().len()))),
    figure("slots", "the array's length", |ui, lane| Some(trace(ui, lane)?.end.slots.len().into())),
    figure("first_slot", "the lowest slot that is filled", |ui, lane| Some(trace(ui, lane)?.end.filled().start.into())),
    figure("rows", "the rows that meet the condition", |ui, lane| Some(Value::if_exact(ui, trace(ui, lane)?.end.rows))),
    figure("hops", "the steps along HOT chains, in a bitmap's block", |ui, lane| {
        Some(events(trace(ui, lane)?).filter(|event| matches!(event, Event::Hop { .. })).count().into())
    }),
    figure("prefetches", "the prefetches issued", |ui, lane| Some(trace(ui, lane)?.end.prefetches.len().into())),
    figure("new", "the percentage that ask for a new cache line", |ui, lane| found(ui, lane, LineState::Untouched)),
    figure("repeated", "the percentage for a line asked for before", |ui, lane| found(ui, lane, LineState::Prefetched)),
    figure("in_use", "the percentage for a line already read", |ui, lane| found(ui, lane, LineState::InUse)),
    figure("beyond", "the percentage aimed past the last pointer", |ui, lane| {
        let trace = trace(ui, lane)?;
        let aims = trace.end.prefetches.iter().map(|issued| issued.prefetch.aim);
        let is_beyond = |aim: &Aim| matches!(*aim, Aim::Pointer { item, .. } if trace.pointer(item).is_none());
        Some(Value::percent(aims.filter(is_beyond).count(), trace.end.prefetches.len()))
    }),
    figure("ns", "on Page, its measured nanoseconds a tuple, or n/a", |ui, lane| {
        let page = ui.page_in(lane).filter(|_| ui.mode() == Mode::Page)?;
        let time = page.timings.ended().and_then(|it| it.nanoseconds.get(page.plan().strategy.position()));
        Some(Value::decimal(time.map(|&(median, _)| median).filter(|ns| !ns.is_nan()), 1))
    }),
];

#[rustfmt::skip]
pub static OF_ITEM: &[Figure] = &[
    figure("item", "its number", |ui, _| Some(Value::label(ui.page_in(0)?.selected()?.0))),
    figure("state", "normal, redirect, dead or unused", |ui, _| Some(pointer(ui)?.state().name().into())),
    figure("offset", "where its tuple starts, or the item that it redirects to", |ui, _| {
        Some(Value::label(pointer(ui)?.offset() as u32))
    }),
    figure("length", "its tuple's bytes", |ui, _| Some(pointer(ui)?.length().into())),
    figure("xmin", "its tuple's t_xmin", |ui, _| of_tuple(ui, |tuple, _| Value::label(tuple.xmin().0))),
    figure("xmax", "its t_xmax", |ui, _| of_tuple(ui, |tuple, _| Value::label(tuple.xmax().0))),
    figure("ctid", "its t_ctid", |ui, _| of_tuple(ui, |tuple, _| tuple.ctid().to_string().into())),
    figure("is_visible", "yes, no or n/a", |ui, _| of_tuple(ui, |_, verdict| verdict.visibility().map_or_else(Value::missing, Value::from))),
    figure("verdict", "whether it is visible, and why", |ui, _| of_tuple(ui, |_, verdict| verdict.to_string().into())),
];

#[rustfmt::skip]
pub static OF_RACE: &[Figure] = &[
    figure("speed", "against the first lane: faster, slower or same; running; or n/a", |ui, lane| {
        ui.page_in(lane).filter(|_| ui.mode() == Mode::Race)?;
        let timing = ui.race.trial.comparison().map(|comparison| &comparison.timings[lane]);
        Some(match timing.and_then(|timing| timing.difference) {
            _ if ui.race.trial.is_animating() => "running".into(),
            Some(Difference::Faster) => "faster".into(),
            Some(Difference::Slower) => "slower".into(),
            Some(Difference::None) => "same".into(),
            None => Value::missing(),
        })
    }),
    figure("ratio", "its measured time over the first lane's, or n/a", |ui, lane| {
        ui.page_in(lane).filter(|_| ui.mode() == Mode::Race)?;
        Some(Value::decimal(ui.race.trial.comparison().map(|it| it.timings[lane].to_first.value), 2))
    }),
];

fn trace(ui: &Ui, lane: usize) -> Option<&PageTrace> {
    ui.page_in(lane)?.trace()
}

fn events(trace: &PageTrace) -> impl Iterator<Item = &Event> {
    (1..=trace.steps()).flat_map(|step| trace.step(step))
}

fn pointers(ui: &Ui, lane: usize, state: PointerState) -> Option<Value> {
    let all = trace(ui, lane)?.page().into_iter().flat_map(|page| page.pointers());
    Some(all.filter(|(_, pointer)| pointer.state() == state).count().into())
}

/// The addresses of the headers that are tested, in the order of their tests.
fn tested(trace: &PageTrace) -> impl Iterator<Item = usize> {
    events(trace).filter_map(|event| match *event {
        Event::Test { item, .. } => Some(trace.pointer(item)?.offset()),
        _ => None,
    })
}

fn order(ui: &Ui, lane: usize, holds: fn(&usize, &usize) -> bool) -> Option<Value> {
    let pairs = Vec::from_iter(tested(trace(ui, lane)?).tuple_windows());
    Some(Value::percent(pairs.iter().filter(|(one, next)| holds(one, next)).count(), pairs.len()))
}

fn found(ui: &Ui, lane: usize, state: LineState) -> Option<Value> {
    let issued = &trace(ui, lane)?.end.prefetches;
    Some(Value::percent(issued.iter().filter(|it| it.found == state).count(), issued.len()))
}

fn pointer(ui: &Ui) -> Option<LinePointer> {
    trace(ui, 0)?.pointer(ui.page_in(0)?.selected()?)
}

fn of_tuple(ui: &Ui, read: fn(Tuple, Verdict) -> Value) -> Option<Value> {
    let tuple = trace(ui, 0)?.tuple(ui.page_in(0)?.selected()?);
    Some(tuple.map_or_else(Value::missing, |(tuple, verdict)| read(tuple, verdict)))
}
