//! PostgreSQL 16's `heapgetpage`: one pass over the line pointers, first to last.
//!
//! Tuples are stacked from the end of the page, so this reads their headers at *falling*
//! addresses, and then jumps up to the end of the next page:
//!
//! ```text
//! address  \    \    \
//!           \    \    \
//!            \    \    \   time →
//! ```
//!
//! On an all-visible page no header is read at all.

use super::consumer::consume;
use super::{Algorithm, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page};
use crate::scan::Probe;

pub struct Forward;

impl Algorithm for Forward {
    const NAME: &'static str = "forward";
    const ALIAS: Option<&'static str> = Some("head");
    const SUMMARY: &'static str = "One pass in line-pointer order, as in PostgreSQL 16";

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        page_step(state, page, probe)?;
        consume::<false, P>(state, page, probe)
    }
}

static TESTING: Pass = Pass {
    title: "test",
    purpose: "Tuples are stacked from the page's end, so taking the pointers in order reads memory downward.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Pointer, "  skip it unless normal"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    append it to the array"),
    ],
};

static ALL_VISIBLE: Pass = Pass {
    title: "all-visible",
    purpose: "VACUUM marked this page all-visible, so every normal item is accepted without reading its tuple.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Pointer, "  skip it unless normal"),
        (Op::Store, "  append it to the array"),
    ],
};

#[inline(always)]
pub(super) fn page_step<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    probe: &mut P,
) -> Result<(), Damaged> {
    page_step_with(state, page, [&ALL_VISIBLE, &TESTING], |_, _, _| {}, probe)
}

/// The page step for a variant that prefetches in `before_item` and has its own passes to show.
#[inline(always)]
pub(super) fn page_step_with<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    [all_visible, testing]: [&'static Pass; 2],
    before_item: impl FnMut(ItemNumber, LinePointer, &mut P),
    probe: &mut P,
) -> Result<(), Damaged> {
    if page.is_all_visible() {
        fill::<true, P>(state, page, all_visible, before_item, probe)
    } else {
        fill::<false, P>(state, page, testing, before_item, probe)
    }
}

/// The page step for an all-visible page.
#[inline(always)]
pub(super) fn accept_all<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    probe: &mut P,
) -> Result<(), Damaged> {
    fill::<true, P>(state, page, &ALL_VISIBLE, |_, _, _| {}, probe)
}

#[inline(always)]
fn fill<const SKIP_TESTS: bool, P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    pass: &'static Pass,
    mut before_item: impl FnMut(ItemNumber, LinePointer, &mut P),
    probe: &mut P,
) -> Result<(), Damaged> {
    probe.emit(Event::Begin(pass));
    let mut slot = 0;
    for (item, pointer) in page.pointers() {
        before_item(item, pointer, probe);
        probe.emit(Event::Pointer(item));
        if !pointer.is_normal() {
            continue;
        }
        if SKIP_TESTS {
            page.tuple(pointer)?;
        } else if !test(state, page, item, pointer, probe)? {
            continue;
        }
        state.array.slots[slot] = item.0;
        probe.emit(Event::Store { item, slot });
        slot += 1;
    }
    state.array.filled = 0..slot;
    Ok(())
}

/// Reads one tuple's header, and returns whether the snapshot sees the tuple.
#[inline(always)]
pub(super) fn test<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    item: ItemNumber,
    pointer: LinePointer,
    probe: &mut P,
) -> Result<bool, Damaged> {
    let tuple = page.valid_tuple(pointer)?;
    let visible = state.checker.sees(tuple, &mut state.assumed);
    probe.emit(Event::Test { item, address: pointer.offset(), visible });
    Ok(visible)
}
