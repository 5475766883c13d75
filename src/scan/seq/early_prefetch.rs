//! The idea that Freund had not tried: move Rowley's prefetch to before the visibility test.
//!
//! The prefetch then comes before a header's *first* read, on all-visible pages and others alike.
//! There is no original code. Here each pointer prefetches the tuple of a later one, so the first
//! tuples of a page, which nothing precedes, are never prefetched.
//!
//! ```text
//! page step   prefetch 2, test 1;  prefetch 3, test 2;  test 3
//! ```

use super::consumer::consume;
use super::forward::page_step_with;
use super::prefetches::prefetch_tuple;
use super::{Algorithm, Distance, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page};
use crate::scan::Probe;

pub struct EarlyPrefetch;

static TESTING: Pass = Pass {
    title: "test",
    purpose: "Before each visibility test, a later item's tuple is prefetched, to arrive by its own turn.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch a later tuple"),
        (Op::Pointer, "  skip item unless normal"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    append it to the array"),
    ],
};

static ALL_VISIBLE: Pass = Pass {
    title: "all-visible",
    purpose: "This page is all-visible, so nothing is tested, but its tuples are prefetched for the query.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch a later tuple"),
        (Op::Pointer, "  skip item unless normal"),
        (Op::Store, "  append it to the array"),
    ],
};

impl Algorithm for EarlyPrefetch {
    const NAME: &'static str = "early-prefetch";
    const SUMMARY: &'static str = "As forward, but prefetches the next tuple before each test";
    const IS_RECONSTRUCTION: bool = true;
    const DISTANCE: Option<Distance> = Some(Distance { unit: "item", default: 1 });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        let distance = state.distance;
        let prefetch_later = |item: ItemNumber, pointer: LinePointer, probe: &mut P| {
            let later = ItemNumber(item.0 + distance);
            if distance > 0 && page.pointer(later).is_some_and(LinePointer::is_normal) {
                let from =
                    if pointer.is_normal() { pointer.offset() } else { LinePointer::address(item) };
                prefetch_tuple(page, later, distance, from, probe);
            }
        };
        page_step_with(state, page, [&ALL_VISIBLE, &TESTING], prefetch_later, probe)?;
        consume::<false, P>(state, page, probe)
    }
}
