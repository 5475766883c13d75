//! The batched visibility test of PostgreSQL 19's development code.
//!
//! One pass describes each normal item. A second, `HeapTupleSatisfiesMVCCBatch`, tests the whole
//! batch and packs the visible items into the array. Unlike in `reverse`, both run first to last,
//! so the headers are still read at falling addresses. The server also gains by writing hint bits
//! once for the batch, which a scan that never writes cannot show.
//!
//! With five items, of which 2 is dead and 4 is not visible:
//!
//! ```text
//! describe  1 3 4 5      pointers only
//! test      1 3 4 5      headers only
//! array     1 3 5
//! ```

use super::consumer::consume;
use super::forward::{accept_all, test};
use super::{Algorithm, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, Page};
use crate::scan::Probe;

pub struct Batched;

static DESCRIBING: Pass = Pass {
    title: "describe",
    purpose: "First the line pointers alone are read, to note where each tuple lies and how long it is.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Pointer, "  skip it unless normal"),
        (Op::Collect, "  describe it in the batch"),
    ],
};

static TESTING: Pass = Pass {
    title: "test",
    purpose: "The whole batch is tested in one tight loop, first to last, which reads memory downward.",
    code: &[
        (Op::Begin, "for batch, first to last"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    append it to the array"),
    ],
};

impl Algorithm for Batched {
    const NAME: &'static str = "batched";
    const SUMMARY: &'static str = "Describes the normal items, then tests them as one batch";
    const IS_RECONSTRUCTION: bool = true;

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        if page.is_all_visible() {
            accept_all(state, page, probe)?;
        } else {
            let size = describe(state, page, probe);
            test_batch(state, page, size, probe)?;
        }
        consume::<false, P>(state, page, probe)
    }
}

#[inline(always)]
fn describe<P: Probe<Event> + ?Sized>(state: &mut ScanState, page: Page, probe: &mut P) -> usize {
    probe.emit(Event::Begin(&DESCRIBING));
    let mut size = 0;
    for (item, pointer) in page.pointers() {
        probe.emit(Event::Pointer(item));
        if pointer.is_normal() {
            (state.scratch[size], state.batch[size]) = (item.0, pointer);
            probe.emit(Event::Collect(item));
            size += 1;
        }
    }
    size
}

#[inline(always)]
fn test_batch<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    size: usize,
    probe: &mut P,
) -> Result<(), Damaged> {
    probe.emit(Event::Begin(&TESTING));
    let mut slot = 0;
    for position in 0..size {
        let (item, pointer) = (ItemNumber(state.scratch[position]), state.batch[position]);
        if test(state, page, item, pointer, probe)? {
            state.array.slots[slot] = item.0;
            probe.emit(Event::Store { item, slot });
            slot += 1;
        }
    }
    state.array.filled = 0..slot;
    Ok(())
}
