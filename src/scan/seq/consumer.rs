//! Walking `rs_vistuples` a tuple at a time, as `heapgettup_pagemode` and the executor do.

use super::{Aim, Event, Op, Pass, Prefetch, ScanState, VisTuples};
use crate::heap::{Damaged, ItemNumber, Page, Tuple};
use crate::machine::cpu::prefetch;
use crate::query::{Query, Row, Totals};
use crate::scan::Probe;

static PLAIN: Pass = Pass {
    title: "consume",
    purpose: "The page step is over. The query now takes the visible tuples from the array, first to last.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Evaluate, "  test WHERE, add it up"),
    ],
};

static PREFETCHING: Pass = Pass {
    title: "consume",
    purpose: "The page step is over. As the query takes each tuple from the array, the next one is prefetched.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Prefetch, "  prefetch the next tuple"),
        (Op::Evaluate, "  test WHERE, add it up"),
    ],
};

#[inline(always)]
pub(super) fn consume<const PREFETCH_NEXT: bool, P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    probe: &mut P,
) -> Result<(), Damaged> {
    probe.emit(Event::Begin(if PREFETCH_NEXT { &PREFETCHING } else { &PLAIN }));
    let ScanState { query, array, row, totals, .. } = state;
    walk::<PREFETCH_NEXT, P>(query, array, row, totals, page, probe)
}

/// A function of its own, because separate arguments tell the compiler that they do not overlap.
#[inline(never)]
fn walk<const PREFETCH_NEXT: bool, P: Probe<Event> + ?Sized>(
    query: &Query,
    array: &VisTuples,
    row: &mut Row,
    totals: &mut Totals,
    page: Page,
    probe: &mut P,
) -> Result<(), Damaged> {
    let items = array.items();
    for (position, &item) in items.iter().enumerate() {
        let item = ItemNumber(item);
        let pointer = page.pointer(item).ok_or(Damaged)?;
        let tuple = page.tuple(pointer)?;
        probe.emit(Event::Fetch { item, slot: array.filled.start + position });
        if PREFETCH_NEXT && let Some(&next) = items.get(position + 1) {
            let address = page.pointer(ItemNumber(next)).ok_or(Damaged)?.offset();
            prefetch(page.bytes(), address);
            let aim = Aim::Tuple { item: ItemNumber(next), items_ahead: 1 };
            probe.emit(Event::Prefetch(Prefetch { aim, address, from: pointer.offset() }));
        }
        let accepted = !query.reads_columns() || {
            row.locate(query, tuple)?;
            query.accepts(row, tuple)
        };
        if accepted {
            totals.add(query, row, tuple);
        }
        probe.emit(Event::Result { item, accepted });
        if query.reads_columns() {
            let (address, length) =
                (pointer.offset() + Tuple::FLAGS_WORD, row.end() - Tuple::FLAGS_WORD);
            probe.emit_also(Event::Read { item, address, length });
        }
    }
    Ok(())
}
