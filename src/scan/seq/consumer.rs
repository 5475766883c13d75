//! Walking `rs_vistuples` a tuple at a time, as `heapgettup_pagemode` and the executor do.

use super::prefetches::prefetch_tuple;
use super::{Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, Page, Tuple};
use crate::query::{Query, Row, Totals};
use crate::scan::Probe;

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
    let (items, first_slot, is_backward) = (array.items(), array.filled.start, *is_backward);
    let ahead = if PREFETCH_NEXT { *distance } else { 0 };
    let walk = Walk { items, first_slot, is_backward, page, ahead };
    match (query.reads_columns(), ahead > 0) {
        (false, false) => walk.run::<false, false, P>(query, row, totals, probe),
        (false, true) => walk.run::<false, true, P>(query, row, totals, probe),
        (true, false) => walk.run::<true, false, P>(query, row, totals, probe),
        (true, true) => walk.run::<true, true, P>(query, row, totals, probe),
    }
}

struct Walk<'a> {
    items: &'a [u16],
    first_slot: usize,
    is_backward: bool,
    page: Page<'a>,
    ahead: u16,
}

impl Walk<'_> {
    /// Not inlined, because separate arguments tell the compiler that they do not overlap.
    #[inline(never)]
    fn run<const READS_COLUMNS: bool, const PREFETCH: bool, P: Probe<Event> + ?Sized>(
        self,
        query: &Query,
        row: &mut Row,
        totals: &mut Totals,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        let Self { items, page, ahead, .. } = self;
        // A position before the first wraps to one beyond the last.
        let (mut position, stride) =
            if self.is_backward { (items.len().wrapping_sub(1), -1) } else { (0, 1) };
        while let Some(&item) = items.get(position) {
            let item = ItemNumber(item);
            let pointer = page.pointer(item).ok_or(Damaged)?;
            probe.emit(Event::Fetch { item, slot: self.first_slot + position });
            let later = position.wrapping_add_signed(stride * ahead as isize);
            if PREFETCH && let Some(&later) = items.get(later) {
                prefetch_tuple(page, ItemNumber(later), ahead, pointer.offset(), probe);
            }
            if READS_COLUMNS {
                // Of the page step's checks, only those that keep a read inside the page are repeated.
                let (start, length) = (pointer.offset(), pointer.length());
                if length < Tuple::MIN_SIZE || start + length > page.bytes().len() {
                    return Err(Damaged);
                }
                let tuple = Tuple::new(&page.bytes()[start..][..length]).ok_or(Damaged)?;
                let accepted = row.take(query, tuple, totals)?;
                probe.emit(Event::Result { item, accepted });
                let address = pointer.offset() + Tuple::FLAGS_WORD;
                probe.emit_also(Event::Read {
                    item,
                    address,
                    length: row.end() - Tuple::FLAGS_WORD,
                });
            } else {
                totals.rows += 1;
                probe.emit(Event::Result { item, accepted: true });
            }
            position = position.wrapping_add_signed(stride);
        }
        Ok(())
    }
}
