//! Andres Freund's reordering of the page step.
//!
//! The last item usually has the lowest address, so testing last to first reads a page upward, and
//! one page's run of addresses leads on into the next. Whether that pays depends on the CPU's own
//! prefetcher, which `pgscanviz cache` maps.
//!
//! One pass collects the normal items, and a second tests them last to first. To keep the
//! rows in their normal order, the array is filled from its end.
//!
//! With five items, of which 2 is dead and 4 is not visible:
//!
//! ```text
//! collect  1 3 4 5        prefetching pointers 6 to 10
//! test     5 4 3 1
//! array    slot 288: 1,  slot 289: 3,  slot 290: 5
//! ```

use super::consumer::consume;
use super::forward::{accept_all, test};
use super::prefetches::{prefetch_pointer, prefetch_tuple};
use super::{Algorithm, Distance, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page};
use crate::scan::Probe;

/// How far ahead the patch's collecting pass prefetches.
pub(super) const POINTERS_AHEAD: u16 = 5;

pub struct Reverse;

impl Algorithm for Reverse {
    const NAME: &'static str = "reverse";
    const ALIAS: Option<&'static str> = Some("andres");
    const SUMMARY: &'static str =
        "Collects the normal pointers, then tests their tuples last to first";
    const DISTANCE: Option<Distance> = Some(Distance { unit: "pointer", default: POINTERS_AHEAD });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        page_step::<false, P>(state, page, state.distance, probe)?;
        consume::<false, P>(state, page, probe)
    }
}

static COLLECTING: Pass = Pass {
    title: "collect",
    purpose: "First the line pointers alone are read, to list the items that have a tuple.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch a later pointer"),
        (Op::Pointer, "  skip item unless normal"),
        (Op::Collect, "  add it to normoffsets"),
    ],
};

static TESTING: Pass = Pass {
    title: "test",
    purpose: "Testing the last item first usually reads memory upward, in a run that leads on into the next page.",
    code: &[
        (Op::Begin, "for normoffsets, backward"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    store it at the front"),
    ],
};

static TESTING_WITH_PREFETCH: Pass = Pass {
    title: "test",
    purpose: "Testing the last item first usually reads memory upward. Each test first prefetches a tuple due later.",
    code: &[
        (Op::Begin, "for normoffsets, backward"),
        (Op::Prefetch, "  prefetch a later tuple"),
        (Op::Test, "  is this tuple visible?"),
        (Op::Store, "    store it at the front"),
    ],
};

#[inline(always)]
pub(super) fn page_step<const PREFETCH_TUPLES: bool, P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    pointers_ahead: u16,
    probe: &mut P,
) -> Result<(), Damaged> {
    if page.is_all_visible() {
        return accept_all(state, page, probe);
    }
    let normal = collect(state, page, pointers_ahead, probe);
    test_backward::<PREFETCH_TUPLES, P>(state, page, normal, probe)
}

/// Lists the normal items in `state.scratch`, which is the patch's `normoffsets`, and counts them.
#[inline(always)]
pub(super) fn collect<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    pointers_ahead: u16,
    probe: &mut P,
) -> usize {
    probe.emit(Event::Begin(&COLLECTING));
    let mut normal = 0;
    for (item, pointer) in page.pointers() {
        prefetch_pointer(page, item, pointers_ahead, probe);
        collect_item(state, item, pointer, &mut normal, probe);
    }
    normal
}

#[inline(always)]
pub(super) fn collect_item<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    item: ItemNumber,
    pointer: LinePointer,
    normal: &mut usize,
    probe: &mut P,
) {
    probe.emit(Event::Pointer(item));
    if pointer.is_normal() {
        state.scratch[*normal] = item.0;
        probe.emit(Event::Collect(item));
        *normal += 1;
    }
}

/// Tests the `normal` collected items, last to first.
#[inline(always)]
pub(super) fn test_backward<const PREFETCH_TUPLES: bool, P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    normal: usize,
    probe: &mut P,
) -> Result<(), Damaged> {
    probe.emit(Event::Begin(if PREFETCH_TUPLES { &TESTING_WITH_PREFETCH } else { &TESTING }));
    let (end, ahead) = (page.max_items(), state.distance);
    let mut slot = end;
    for position in (0..normal).rev() {
        let item = ItemNumber(state.scratch[position]);
        let pointer = page.pointer(item).ok_or(Damaged)?;
        if PREFETCH_TUPLES
            && ahead > 0
            && let Some(later) = position.checked_sub(ahead.into())
        {
            prefetch_tuple(page, ItemNumber(state.scratch[later]), ahead, pointer.offset(), probe);
        }
        if test(state, page, item, pointer, probe)? {
            slot -= 1;
            state.array.slots[slot] = item.0;
            probe.emit(Event::Store { item, slot });
        }
    }
    state.array.filled = slot..end;
    Ok(())
}
