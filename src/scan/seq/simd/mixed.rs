//! The page step for any page, a vector of tuples at a time.
//!
//! One gather fetches each tuple's flags. Hint bits settle most tuples, in a few comparisons.
//! For the rest, one lane is checked by the full rules, and its verdict is copied to every lane
//! with the same xmin, xmax and flags.

use super::super::{Event, Op, Pass, ScanState};
use super::pointers::{Pointers, address, unaligned};
use super::{Lookahead, Shape};
use crate::heap::{Damaged, Infomask, LinePointer, Page, Tuple, Xid};
use crate::machine::lanes::{Lanes, Mask};
use crate::scan::{Probe, emit_step};

/// The cost of testing an item here, where one tight loop over the tuples costs 1.
pub(super) const WORK: usize = 6;

static TESTING: Pass = Pass {
    title: "test",
    purpose: "Vector instructions test several tuples at once, while later pages are prefetched bit by bit.",
    code: &[
        (Op::Begin, "for each vector of items"),
        (Op::Prefetch, "  prefetch later pages"),
        (Op::Pointer, "  load and check pointers"),
        (Op::Test, "  gather and test headers"),
        (Op::Store, "  append the visible ones"),
    ],
};

/// Fills the array and the batch's headers. Returns whether all visible tuples have `shape`.
#[inline(always)]
pub(super) fn fill<L: Lanes, P: Probe<Event> + ?Sized>(
    lanes: L,
    state: &mut ScanState,
    page: Page,
    shape: Option<Shape>,
    lookahead: &mut Lookahead,
    probe: &mut P,
) -> Result<bool, Damaged> {
    probe.emit(Event::Begin(&TESTING));
    let horizon = state.checker.snapshot().map(|snapshot| snapshot.xmin);
    let (wanted, reads_columns) = (shape.unwrap_or_default(), state.query.reads_columns());
    let mut last_verdict = None;
    let (mut count, mut misshapen) = (0, 0);

    for first in (1..page.lines() + 1).step_by(L::WIDTH) {
        lookahead.advance(L::WIDTH * WORK, address(first), probe);
        let pointers = Pointers::load(lanes, page, first);
        let Pointers { normal, offsets, lengths, .. } = pointers;
        emit_step(probe, pointers.items(pointers.present).map(|(_, item)| Event::Pointer(item)));

        // `natts` ends with t_infomask2; `flags` is t_infomask, t_hoff and the first null bits.
        let (natts, flags) = lanes.gather_pairs(&page.bytes()[Tuple::FLAGS_WORD..], offsets);
        let hoffs = lanes.and(lanes.shift_right(flags, 16), lanes.splat(0xFF));
        let bad_hoffs = lanes
            .or(lanes.sub(hoffs, lanes.splat(Tuple::MIN_SIZE as u32)), unaligned(lanes, hoffs));
        if normal & lanes.negative(lanes.or(pointers.faults(page, hoffs), bad_hoffs)) != 0 {
            return Err(Damaged);
        }

        let mut visible = normal;
        if !page.is_all_visible() {
            let settled = u32::from(Infomask::SETTLED.bits());
            visible &= lanes.has(flags, settled, settled);
            // Without a snapshot, hint bits need no transaction id beside them.
            let are_old = match horizon {
                None => [Mask::MAX; 2],
                Some(horizon) => {
                    let (xmins, xmaxes) = lanes.gather_pairs(page.bytes(), offsets);
                    [older_than(lanes, xmins, horizon), older_than(lanes, xmaxes, horizon)]
                }
            };
            let (inserted, gone) = by_hints(lanes, flags, are_old);
            visible &= inserted;
            let open = normal & !visible & !gone;
            if open != 0 {
                let (xmins, xmaxes) = lanes.gather_pairs(page.bytes(), offsets);
                let headers = Headers { xmins, xmaxes, flags };
                visible |=
                    check_rest(lanes, state, page, &pointers, &headers, open, &mut last_verdict)?;
            }
        }
        let test = |(lane, item)| Event::Test {
            item,
            address: page.pointer(item).map_or(0, LinePointer::offset),
            visible: visible >> lane & 1 == 1,
        };
        emit_step(probe, pointers.items(normal).map(test));

        misshapen |= visible & !has_shape(lanes, wanted, natts, flags, lengths);

        let store = |(slot, (_, item))| Event::Store { item, slot };
        emit_step(probe, (count..).zip(pointers.items(visible)).map(store));
        if reads_columns {
            let headers = state.rows.headers();
            let low_half = lanes.and(flags, lanes.splat(0xFFFF));
            lanes.compress(offsets, visible, &mut headers.starts[count..]);
            lanes.compress(lengths, visible, &mut headers.lengths[count..]);
            lanes.compress(lanes.shift_right(natts, 16), visible, &mut headers.infomask2[count..]);
            lanes.compress(low_half, visible, &mut headers.infomask[count..]);
            lanes.compress(
                lanes.shift_right(flags, 16),
                visible,
                &mut headers.hoff_and_bits[count..],
            );
        }
        count = pointers.append(visible, state, count);
    }
    state.array.filled = 0..count;
    Ok(shape.is_some() && misshapen == 0)
}

/// The lanes whose hint bits show an insertion that the snapshot sees, and those whose hint bits
/// show that the tuple is not visible.
#[inline(always)]
fn by_hints<L: Lanes>(
    lanes: L,
    flags: L::Vector,
    [old_xmins, old_xmaxes]: [Mask; 2],
) -> (Mask, Mask) {
    use Infomask as I;
    let [committed, failed, frozen, deleted] =
        [I::XMIN_COMMITTED, I::XMIN_INVALID, I::XMIN_FROZEN, I::XMAX_COMMITTED]
            .map(|bits| u32::from(bits.bits()));
    let not_deleted = I::XMAX_INVALID | I::XMAX_LOCK_ONLY | I::XMAX_EXCL_LOCK | I::XMAX_IS_MULTI;
    let inserted =
        lanes.has(flags, frozen, frozen) | (lanes.has(flags, frozen, committed) & old_xmins);
    let is_deleted =
        lanes.has(flags, deleted | u32::from(not_deleted.bits()), deleted) & old_xmaxes;
    (inserted, lanes.has(flags, frozen, failed) | (inserted & is_deleted))
}

/// The lanes that have the `wanted` shape, as `Tuple::shape` would find, and are long enough.
#[inline(always)]
fn has_shape<L: Lanes>(
    lanes: L,
    wanted: Shape,
    natts: L::Vector,
    flags: L::Vector,
    lengths: L::Vector,
) -> Mask {
    const HOFF: u32 = 0xFF << 16;
    let has_nulls =
        lanes.sub(lanes.splat(0), lanes.and(flags, lanes.splat(Infomask::HASNULL.bits().into())));
    let shapes = lanes
        .and(lanes.xor(flags, lanes.splat(0xFF << 24)), lanes.or(has_nulls, lanes.splat(HOFF)));
    let natts = lanes.and(lanes.shift_right(natts, 16), lanes.splat(Tuple::NATTS_MASK.into()));
    let shapes = lanes.and(shapes, lanes.splat(u32::from(wanted.columns) << 24 | HOFF));
    lanes.equal(lanes.or(shapes, natts), lanes.splat(wanted.bits))
        & !lanes.negative(lanes.sub(lengths, lanes.splat(wanted.min_length as u32)))
}

/// The lanes that certainly precede the snapshot's xmin. Other lanes get the full rules.
#[inline(always)]
fn older_than<L: Lanes>(lanes: L, xids: L::Vector, horizon: Xid) -> Mask {
    if horizon.is_normal() { lanes.negative(lanes.sub(xids, lanes.splat(horizon.0))) } else { 0 }
}

#[derive(Clone, Copy)]
struct Headers<V> {
    xmins: V,
    xmaxes: V,
    flags: V,
}

/// A verdict, and the header fields that decided it.
#[derive(Clone, Copy)]
struct LastVerdict {
    xmin: Xid,
    xmax: Xid,
    infomask: Infomask,
    visible: bool,
    assumed: u32,
}

/// Which of the `open` lanes are visible. `last_verdict` carries the last verdict between vectors.
#[inline(always)]
fn check_rest<L: Lanes>(
    lanes: L,
    state: &mut ScanState,
    page: Page,
    pointers: &Pointers<L>,
    headers: &Headers<L::Vector>,
    mut open: Mask,
    last_verdict: &mut Option<LastVerdict>,
) -> Result<Mask, Damaged> {
    let mut visible = 0;
    let mut checked = 0;
    while open != 0 {
        if let Some(last) = *last_verdict {
            // The verdict on a moved tuple also depends on t_field3, so it is not copied.
            let alike = if last.infomask.intersects(Infomask::MOVED) {
                0
            } else {
                lanes.equal(headers.xmins, lanes.splat(last.xmin.0))
                    & lanes.equal(headers.xmaxes, lanes.splat(last.xmax.0))
                    & lanes.has(headers.flags, 0xFFFF, last.infomask.bits().into())
            };
            let decided = open & (alike | checked);
            visible |= if last.visible { decided } else { 0 };
            state.assumed += last.assumed * decided.count_ones();
            open &= !decided;
        }
        if open != 0 {
            let lane = open.trailing_zeros();
            let tuple = page.tuple(page.pointer(pointers.item(lane)).ok_or(Damaged)?)?;
            let mut assumed = 0;
            let visible = state.checker.sees(tuple, &mut assumed);
            let (xmin, xmax, infomask) = (tuple.xmin(), tuple.xmax(), tuple.infomask());
            *last_verdict = Some(LastVerdict { xmin, xmax, infomask, visible, assumed });
            checked = 1 << lane;
        }
    }
    Ok(visible)
}
