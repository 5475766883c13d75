//! Consuming `rs_vistuples` a column at a time, while the prefetching goes on.

use std::ops::Range;

use super::super::{Event, Op, Pass, ScanState};
use super::Lookahead;
use super::offsets::Offsets;
use crate::heap::{Damaged, ItemNumber, Page};
use crate::query::Observer;
use crate::scan::{Probe, emit_step};

static CONSUMING: Pass = Pass {
    title: "consume",
    purpose: "The query takes the whole array at once, and works through it one column at a time.",
    code: &[
        (Op::Begin, "for the whole array"),
        (Op::Fetch, "  take its tuples"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Evaluate, "  filter and add by column"),
    ],
};

/// What the page step found. A shape is the one that `state.row` has located.
#[derive(Clone, Copy)]
pub(super) enum Tuples {
    /// They have one shape. They are stacked, or else listed in `state.scratch`.
    Uniform { stacked: Option<Offsets<'static>> },
    /// They are listed in the batch's headers.
    Mixed { has_one_shape: bool },
}

#[inline(always)]
pub(super) fn consume<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    tuples: Tuples,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> Result<(), Damaged> {
    probe.emit(Event::Begin(&CONSUMING));
    let ScanState { query, array, scratch, row, rows, totals, is_backward, .. } = state;
    let (items, is_backward) = (array.items(), *is_backward);
    let count = items.len();
    // The rows are numbered in the order in which they are taken, since floats must add in that.
    let slot = move |row: usize| if is_backward { count - 1 - row } else { row };
    let item = |row: usize| ItemNumber(items[slot(row)]);
    emit_step(probe, (0..count).map(|row| Event::Fetch { item: item(row), slot: slot(row) }));

    let observer = &mut Prefetcher { lookahead, probe, item };
    if let Tuples::Uniform { stacked } = tuples
        && query.reads_values()
    {
        let offsets = stacked.unwrap_or(Offsets::Listed(&scratch[..count]));
        offsets.copy_to(&mut rows.headers().starts[..count]);
    }
    if is_backward {
        rows.headers().lists().into_iter().for_each(|list| list[..count].reverse());
    }
    match tuples {
        Tuples::Mixed { has_one_shape: false } if query.reads_columns() => {
            rows.begin(query, page, count, &mut row.guesses, observer)?
        }
        _ => rows.begin_with_one_shape(count),
    }
    rows.run(query, page, row, totals, observer)?;
    let result = |row| Event::Result { item: item(row), accepted: rows.is_kept(row) };
    emit_step(probe, (0..count).map(result));
    Ok(())
}

struct Prefetcher<'p, 'a, P: ?Sized, I> {
    lookahead: &'p mut Lookahead<'a>,
    probe: &'p mut P,
    item: I,
}

impl<P: Probe<Event> + ?Sized, I: Fn(usize) -> ItemNumber> Observer for Prefetcher<'_, '_, P, I> {
    #[inline(always)]
    fn before(&mut self, work: usize, address: usize) {
        self.lookahead.advance(work, address, self.probe);
    }

    #[inline(always)]
    fn read(&mut self, reads: impl Iterator<Item = (usize, Range<usize>)>) {
        let event = |(row, bytes): (usize, Range<usize>)| Event::Read {
            item: (self.item)(row),
            address: bytes.start,
            length: bytes.len(),
        };
        emit_step(self.probe, reads.map(event));
    }
}
