//! Walking `rs_vistuples` a tuple at a time, as `heapgettup_pagemode` and the executor do.

use super::prefetches::prefetch_tuple;
use super::{Event, Op, Pass, ScanState, VisTuples};
use crate::heap::{Damaged, ItemNumber, Page, Tuple};
use crate::query::{Query, Row, Totals};
use crate::scan::{Probe, before_headers};

static PLAIN: Pass = Pass {
    title: "consume",
    purpose: "The page step is over. The query now takes the visible tuples from the array, one by one.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Evaluate, "  test WHERE, add it up"),
    ],
};

static PREFETCHING: Pass = Pass {
    title: "consume",
    purpose: "The page step is over. As the query takes each tuple from the array, a later one is prefetched.",
    code: &[
        (Op::Begin, "for each array entry"),
        (Op::Fetch, "  take its tuple"),
        (Op::Prefetch, "  prefetch a later tuple"),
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
    let ScanState { query, array, row, totals, distance, is_backward, .. } = state;
    let ahead = if PREFETCH_NEXT { *distance } else { 0 };
    match (ahead > 0, *is_backward) {
        (false, false) => walk::<false, false, P>(query, array, row, totals, page, ahead, probe),
        (false, true) => walk::<false, true, P>(query, array, row, totals, page, ahead, probe),
        (true, false) => walk::<true, false, P>(query, array, row, totals, page, ahead, probe),
        (true, true) => walk::<true, true, P>(query, array, row, totals, page, ahead, probe),
    }
}

/// A function of its own, because separate arguments tell the compiler that they do not overlap.
#[inline(never)]
fn walk<const PREFETCH: bool, const BACKWARD: bool, P: Probe<Event> + ?Sized>(
    query: &Query,
    array: &VisTuples,
    row: &mut Row,
    totals: &mut Totals,
    page: Page,
    ahead: u16,
    probe: &mut P,
) -> Result<(), Damaged> {
    let items = array.items();
    // A position before the first wraps to one beyond the last.
    let position_of =
        |turn: usize| if BACKWARD { items.len().wrapping_sub(turn + 1) } else { turn };
    for turn in 0..items.len() {
        let position = position_of(turn);
        let item = ItemNumber(items[position]);
        let pointer = page.pointer(item).ok_or(Damaged)?;
        let tuple = page.tuple(pointer)?;
        probe.emit(Event::Fetch { item, slot: array.filled.start + position });
        if PREFETCH && let Some(&later) = items.get(position_of(turn + usize::from(ahead))) {
            prefetch_tuple(page, ItemNumber(later), ahead, pointer.offset(), probe);
        }
        if page.is_all_visible() && query.reads_columns() {
            before_headers(probe, page, 1, |_| pointer.offset());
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
