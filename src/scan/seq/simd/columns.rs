//! Consuming `rs_vistuples` a column at a time.
//!
//! When all tuples have one shape, a column lies at the same place in each, or is NULL in each.
//! So a condition or a sum is one tight loop over a batch of tuples, or no loop at all.

use super::super::{Event, Op, Pass, ScanState};
use super::pointers::WORD;
use super::{BATCH, Lookahead, for_each_word};
use crate::heap::column::IntWidth;
use crate::heap::{ItemNumber, Page};
use crate::query::{Aggregate, Test};
use crate::scan::{Probe, emit_step};

/// One bit for each tuple of a batch.
type Chosen = u32;

static CONSUMING: Pass = Pass {
    title: "consume",
    purpose: "The query takes the array in batches, and works through one column of a batch at a time.",
    code: &[
        (Op::Begin, "for each batch of 32"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Fetch, "  take its tuples"),
        (Op::Evaluate, "  filter and add by column"),
    ],
};

/// `state.row` describes every tuple in the array, and `state.scratch` has their words.
#[inline(always)]
pub(super) fn consume<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    lookahead: &mut Lookahead,
    probe: &mut P,
) {
    probe.emit(Event::Begin(&CONSUMING));
    let ScanState { query, array, scratch, row, totals, .. } = state;
    let items = array.items();
    for (number, offsets) in scratch[..items.len()].chunks(BATCH).enumerate() {
        let first = number * BATCH;
        let item = |position: usize| ItemNumber(items[first + position]);
        let read = |place: usize, width: IntWidth, probe: &mut P| {
            let event = |(position, &offset)| Event::Read {
                item: item(position),
                address: usize::from(offset) * WORD + place,
                length: width as usize,
            };
            emit_step(probe, offsets.iter().enumerate().map(event));
        };
        lookahead.advance(BATCH, usize::from(offsets[0]) * WORD, probe);
        emit_step(
            probe,
            (0..offsets.len())
                .map(|position| Event::Fetch { item: item(position), slot: first + position }),
        );

        let all = Chosen::MAX >> (BATCH - offsets.len());
        let mut chosen = all;
        for condition in &query.conditions {
            chosen &= match (condition.test, row.place(condition.column)) {
                (Test::IsNull, None) | (Test::IsNotNull, Some(_)) => all,
                (Test::Range { width, low, high, inside }, Some(place)) => {
                    read(place, width, probe);
                    let within = Column::new(page, offsets, place, width).within(low, high);
                    if inside { within } else { !within }
                }
                _ => 0,
            };
        }
        let rows = u64::from(chosen.count_ones());
        totals.rows += rows;
        for (subtotal, aggregate) in totals.subtotals.iter_mut().zip(&query.aggregates) {
            match *aggregate {
                Aggregate::CountRows => {}
                Aggregate::Count { column } => {
                    subtotal.count += row.place(column).map_or(0, |_| rows)
                }
                Aggregate::Sum { column, width } => {
                    if let Some(place) = row.place(column).filter(|_| rows > 0) {
                        read(place, width, probe);
                        let column = Column::new(page, offsets, place, width);
                        subtotal.count += rows;
                        subtotal.sum += if chosen == all {
                            column.sum(Chosen::MAX)
                        } else {
                            column.sum(chosen)
                        };
                    }
                }
            }
        }
        let result = |position| Event::Result {
            item: item(position),
            accepted: chosen >> position & 1 == 1,
        };
        emit_step(probe, (0..offsets.len()).map(result));
    }
}

/// One column of a batch. Integers are aligned, so each lies within one 8-byte word.
#[derive(Clone, Copy)]
struct Column<'a> {
    /// The page's words, shifted so that a tuple's offset picks the one with its value.
    words: &'a [[u8; WORD]],
    offsets: &'a [u16],
    /// The bits of that word above the value, and the bits that are not the value's.
    above: u32,
    spare: u32,
}

impl<'a> Column<'a> {
    #[inline(always)]
    fn new(page: Page<'a>, offsets: &'a [u16], place: usize, width: IntWidth) -> Self {
        let spare = 64 - 8 * width as u32;
        let words = &page.bytes().as_chunks().0[place / WORD..];
        Self { words, offsets, above: spare - 8 * (place % WORD) as u32, spare }
    }

    /// Calls `visit` with each position and value.
    #[inline(always)]
    fn for_each(self, mut visit: impl FnMut(usize, i64)) {
        if self.spare == 0 {
            for_each_word(self.words, self.offsets, |position, word| {
                visit(position, word.cast_signed())
            });
        } else {
            for (position, &offset) in self.offsets.iter().enumerate() {
                visit(
                    position,
                    i64::from_le_bytes(self.words[usize::from(offset)]) << self.above >> self.spare,
                );
            }
        }
    }

    #[inline(always)]
    fn within(self, low: i64, high: i64) -> Chosen {
        let mut chosen = 0;
        self.for_each(|position, value| {
            chosen |= Chosen::from((low <= value) & (value <= high)) << position
        });
        chosen
    }

    /// Exact without 128-bit additions: the sum of the high halves tells how the total wrapped.
    #[inline(always)]
    fn sum(self, chosen: Chosen) -> i128 {
        let (mut wrapped, mut high_halves) = (0_i64, 0_i64);
        self.for_each(|position, value| {
            let value = if chosen == Chosen::MAX {
                value
            } else {
                value * i64::from(chosen >> position & 1)
            };
            wrapped = wrapped.wrapping_add(value);
            high_halves += value >> 32;
        });
        let low_halves = wrapped.wrapping_sub(high_halves << 32);
        (i128::from(high_halves) << 32) + i128::from(low_halves)
    }
}
