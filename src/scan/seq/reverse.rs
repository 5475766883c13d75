//! Andres Freund's reordering of the page step.
//!
//! Hardware prefetchers follow rising addresses best, and the last item usually has the lowest.
//! So one pass collects the normal items, and a second tests them last to first. To keep the
//! rows in their usual order, the array is filled from its end.
//!
//! With five items, of which 2 is dead and 4 is not visible:
//!
//! ```text
//! collect  1 3 4 5        prefetching pointers 6 to 10
//! test     5 4 3 1
//! array    slot 288: 1,  slot 289: 3,  slot 290: 5
//! ```

use super::consumer::consume;
use super::forward::{fill, test};
use super::{Aim, Algorithm, Event, Op, Pass, Prefetch, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page};
use crate::machine::cpu::prefetch;
use crate::scan::Probe;

/// How many line pointers ahead the collecting pass prefetches.
const DISTANCE: u16 = 5;

pub struct Reverse;

impl Algorithm for Reverse {
    const NAME: &'static str = "reverse";
    const ALIAS: Option<&'static str> = Some("andres");
    const SUMMARY: &'static str =
        "Collects the normal pointers, then tests their tuples last to first";

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        page_step(state, page, probe)?;
        consume::<false, P>(state, page, probe)
    }
}

static COLLECTING: Pass = Pass {
    title: "collect",
    purpose: "First the line pointers alone are read, to list the items that have a tuple.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch pointer item+5"),
        (Op::Pointer, "  skip it unless normal"),
        (Op::Collect, "  add it to normoffsets"),
    ],
};

static TESTING: Pass = Pass {
    title: "test",
    purpose: "Testing the last item first usually reads memory upward, which the CPU's own prefetcher follows best.",
    code: &[
        (Op::Begin, "for normoffsets, backward"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    store it at the front"),
    ],
};

#[inline(always)]
pub(super) fn page_step<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    probe: &mut P,
) -> Result<(), Damaged> {
    if page.is_all_visible() {
        return fill::<true, P>(state, page, probe);
    }

    probe.emit(Event::Begin(&COLLECTING));
    let mut normal = 0;
    for (item, pointer) in page.pointers() {
        // As in the patch, the last five aim beyond the array.
        let ahead = ItemNumber(item.0 + DISTANCE);
        let (address, from) = (LinePointer::address(ahead), LinePointer::address(item));
        prefetch(page.bytes(), address);
        let aim = Aim::Pointer { item: ahead, items_ahead: DISTANCE };
        probe.emit(Event::Prefetch(Prefetch { aim, address, from }));
        probe.emit(Event::Pointer(item));
        if pointer.is_normal() {
            state.scratch[normal] = item.0;
            probe.emit(Event::Collect(item));
            normal += 1;
        }
    }

    probe.emit(Event::Begin(&TESTING));
    let end = page.max_items();
    let mut slot = end;
    for position in (0..normal).rev() {
        let item = ItemNumber(state.scratch[position]);
        if test(state, page, item, page.pointer(item).ok_or(Damaged)?, probe)? {
            slot -= 1;
            state.array.slots[slot] = item.0;
            probe.emit(Event::Store { item, slot });
        }
    }
    state.array.filled = slot..end;
    Ok(())
}
