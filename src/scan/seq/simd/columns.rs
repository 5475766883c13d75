//! Consuming `rs_vistuples` a column at a time.
//!
//! When all tuples have one shape, a column lies at the same place in each, or is NULL in each.
//! So a condition or a sum is one tight loop over the page's tuples, or no loop at all.
//!
//! ```text
//! a < 5       3  9  1  7      one loop
//! rejected    ·  ✗  ·  ✗
//! sum(b)     10  0 30  0      one loop, in which a rejected row adds 0
//! ```

use std::ops::Range;

use super::super::array::SLOTS;
use super::super::{Event, Op, Pass};
use super::Lookahead;
use super::offsets::{GROUP, Offsets, Sweep};
use crate::heap::{ItemNumber, Page};
use crate::query::{Field, RangeTest, Shaped};
use crate::scan::{Probe, emit_step};

/// A bit for each tuple that has failed some condition, by group.
type Rejected = [u16; SLOTS.div_ceil(GROUP)];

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

/// The number of loops that [`consume`] will run.
#[inline(always)]
pub(super) fn sweeps(shaped: &Shaped) -> usize {
    if shaped.can_accept { shaped.tests.len() + shaped.sums.len() } else { 0 }
}

/// `shaped` fits the tuples of all `items`, which lie at `offsets`. Returns the rows accepted.
#[inline(always)]
pub(super) fn consume<P: Probe<Event> + ?Sized>(
    shaped: &mut Shaped,
    page: Page,
    (items, offsets): (&[u16], Offsets),
    is_backward: bool,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> u64 {
    probe.emit(Event::Begin(&CONSUMING));
    let count = items.len();
    let slots = || (0..count).map(|turn| if is_backward { count - 1 - turn } else { turn });
    emit_step(probe, slots().map(|slot| Event::Fetch { item: ItemNumber(items[slot]), slot }));

    let mut rejected: Rejected = [0; _];
    let mut rows = if shaped.can_accept { count } else { 0 };
    for &test in &shaped.tests {
        if rows > 0 {
            let column = Column { items, offsets, field: test.field };
            let filter = Filter { column, test, rejected: &mut rejected };
            offsets.sweep(page, test.field.word, filter, lookahead, probe);
            let groups = &rejected[..count.div_ceil(GROUP)];
            rows = count - groups.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
        }
    }
    for sum in shaped.sums.iter_mut().filter(|_| rows > 0) {
        let (column, word) = (Column { items, offsets, field: sum.field }, sum.field.word);
        let rejected = &rejected;
        let running = if rows == count && sum.field.fills_word() {
            offsets.sweep(page, word, Adder::<true> { column, rejected }, lookahead, probe)
        } else {
            offsets.sweep(page, word, Adder::<false> { column, rejected }, lookahead, probe)
        };
        sum.total = running.total();
    }
    let result = |slot: usize| Event::Result {
        item: ItemNumber(items[slot]),
        accepted: shaped.can_accept && rejected[slot / GROUP] >> (slot % GROUP) & 1 == 0,
    };
    emit_step(probe, slots().map(result));
    rows as u64
}

#[derive(Clone, Copy)]
struct Column<'a> {
    items: &'a [u16],
    offsets: Offsets<'a>,
    field: Field,
}

impl Column<'_> {
    #[inline(always)]
    fn emit_reads<P: Probe<Event> + ?Sized>(&self, slots: Range<usize>, probe: &mut P) {
        let read = |slot: usize| Event::Read {
            item: ItemNumber(self.items[slot]),
            address: self.offsets.offset(slot) + self.field.bytes().start,
            length: self.field.bytes().len(),
        };
        emit_step(probe, slots.map(read));
    }
}

struct Filter<'a> {
    column: Column<'a>,
    test: RangeTest,
    rejected: &'a mut Rejected,
}

impl<P: Probe<Event> + ?Sized> Sweep<P> for Filter<'_> {
    /// The tuples of the current group that fail.
    type State = u16;

    #[inline(always)]
    fn begin(&self, fails: &mut u16, _: Range<usize>) {
        *fails = 0;
    }

    #[inline(always)]
    fn word(&self, fails: &mut u16, number: usize, word: u64) {
        let RangeTest { field, low, high, inside } = self.test;
        let value = field.value(word);
        *fails |= u16::from(((low <= value) & (value <= high)) != inside) << number;
    }

    #[inline(always)]
    fn end(&mut self, fails: &u16, slots: Range<usize>, probe: &mut P) -> bool {
        self.rejected[slots.start / GROUP] |= fails;
        self.column.emit_reads(slots, probe);
        true
    }
}

/// Sums a column. With `PLAIN`, the column is an `int8` and no tuple is rejected.
struct Adder<'a, const PLAIN: bool> {
    column: Column<'a>,
    rejected: &'a Rejected,
}

/// An exact sum without 128-bit additions: the sum of the high halves shows how the total wrapped.
#[derive(Default)]
struct RunningSum {
    wrapped: i64,
    high_halves: i64,
    /// The tuples of the current group that count.
    accepted: u16,
}

impl RunningSum {
    #[inline(always)]
    fn total(self) -> i128 {
        let low_halves = self.wrapped.wrapping_sub(self.high_halves << 32);
        (i128::from(self.high_halves) << 32) + i128::from(low_halves)
    }
}

impl<P: Probe<Event> + ?Sized, const PLAIN: bool> Sweep<P> for Adder<'_, PLAIN> {
    type State = RunningSum;

    #[inline(always)]
    fn begin(&self, sum: &mut RunningSum, slots: Range<usize>) {
        if !PLAIN {
            sum.accepted = !self.rejected[slots.start / GROUP];
        }
    }

    #[inline(always)]
    fn word(&self, sum: &mut RunningSum, number: usize, word: u64) {
        let value = if PLAIN {
            word.cast_signed()
        } else {
            self.column.field.value(word) * i64::from(sum.accepted >> number & 1)
        };
        sum.wrapped = sum.wrapped.wrapping_add(value);
        sum.high_halves += value >> 32;
    }

    #[inline(always)]
    fn end(&mut self, _: &RunningSum, slots: Range<usize>, probe: &mut P) -> bool {
        self.column.emit_reads(slots, probe);
        true
    }
}
