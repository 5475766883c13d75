//! Walking `rs_vistuples` a tuple at a time, as `heapgettup_pagemode` and the executor do.
//!
//! Neighbours mostly have one *shape*: the same columns are NULL, so the others lie at the same
//! offsets. The query is worked out for the first tuple's shape, and each later one needs only a
//! comparison of its flags. A tuple of another shape has its columns walked one by one.

use super::prefetches::prefetch_tuple;
use super::{Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page, Tuple};
use crate::query::{Query, Row, Shaped, Totals};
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
    let ScanState { query, array, row, shaped, totals, distance, is_backward, .. } = state;
    let (items, first_slot) = (array.items(), array.filled.start);
    // The tuple that is taken first serves as a guess at the others' shape.
    let first = if *is_backward { items.last() } else { items.first() };
    let first =
        first.filter(|_| query.reads_columns()).and_then(|&item| page.pointer(ItemNumber(item)));
    shaped.begin(query, row, first.and_then(|pointer| page.valid_tuple(pointer).ok()));

    let ahead = if PREFETCH_NEXT { *distance } else { 0 };
    let walk = Walk { items, first_slot, page, ahead };
    let slow_path = &mut SlowPath { query, row, totals, page };
    let rows = match (ahead > 0, *is_backward) {
        (false, false) => walk.run::<false, false, P>(shaped, slow_path, probe),
        (false, true) => walk.run::<false, true, P>(shaped, slow_path, probe),
        (true, false) => walk.run::<true, false, P>(shaped, slow_path, probe),
        (true, true) => walk.run::<true, true, P>(shaped, slow_path, probe),
    }?;
    shaped.finish(rows, totals);
    Ok(())
}

struct Walk<'a> {
    items: &'a [u16],
    first_slot: usize,
    page: Page<'a>,
    ahead: u16,
}

impl Walk<'_> {
    /// Returns the rows that were accepted but not yet added to the totals. Not inlined, because
    /// separate arguments tell the compiler that they do not overlap.
    #[inline(never)]
    fn run<const PREFETCH: bool, const BACKWARD: bool, P: Probe<Event> + ?Sized>(
        self,
        shaped: &mut Shaped,
        slow_path: &mut SlowPath,
        probe: &mut P,
    ) -> Result<u64, Damaged> {
        let Self { items, page, ahead, .. } = self;
        let reads_columns = slow_path.query.reads_columns();
        let (page_words, _) = page.bytes().as_chunks();
        // A position before the first wraps to one beyond the last.
        let position_of =
            |turn: usize| if BACKWARD { items.len().wrapping_sub(turn + 1) } else { turn };
        let mut rows = 0;
        for turn in 0..items.len() {
            let position = position_of(turn);
            let item = ItemNumber(items[position]);
            let pointer = page.pointer(item).ok_or(Damaged)?;
            probe.emit(Event::Fetch { item, slot: self.first_slot + position });
            if PREFETCH && let Some(&later) = items.get(position_of(turn + usize::from(ahead))) {
                prefetch_tuple(page, ItemNumber(later), ahead, pointer.offset(), probe);
            }
            if !reads_columns {
                rows += 1;
                probe.emit(Event::Result { item, accepted: true });
                continue;
            }
            // The page step has checked the pointer.
            let words = page_words.get(pointer.offset() / Tuple::ALIGNMENT..).ok_or(Damaged)?;
            let flags = words.get(Tuple::FLAGS_WORD / Tuple::ALIGNMENT).ok_or(Damaged)?;
            let (accepted, end) = if shaped.fits(u64::from_le_bytes(*flags), pointer.length()) {
                let accepted = shaped.add(words).ok_or(Damaged)?;
                rows += u64::from(accepted);
                (accepted, shaped.end)
            } else {
                (slow_path.add(pointer)?, slow_path.row.end())
            };
            probe.emit(Event::Result { item, accepted });
            let address = pointer.offset() + Tuple::FLAGS_WORD;
            probe.emit_also(Event::Read { item, address, length: end - Tuple::FLAGS_WORD });
        }
        Ok(rows)
    }
}

/// Evaluates the query on tuples that are not shaped like the page's first tuple.
struct SlowPath<'a> {
    query: &'a Query,
    row: &'a mut Row,
    totals: &'a mut Totals,
    page: Page<'a>,
}

impl SlowPath<'_> {
    /// Returns whether the tuple met the conditions.
    #[inline(never)]
    fn add(&mut self, pointer: LinePointer) -> Result<bool, Damaged> {
        let tuple = self.page.tuple(pointer)?;
        self.row.locate(self.query, tuple)?;
        let accepted = self.query.accepts(self.row, tuple);
        if accepted {
            self.totals.add(self.query, self.row, tuple);
        }
        Ok(accepted)
    }
}
