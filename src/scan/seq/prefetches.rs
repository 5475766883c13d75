//! Prefetches within the current page, each with its event.

use super::{Aim, Event, Prefetch};
use crate::heap::{ItemNumber, LinePointer, Page};
use crate::machine::cpu::prefetch;
use crate::scan::Probe;

/// Prefetches the pointer `items_ahead` after `item`'s. As in Freund's patch, the last few aim
/// beyond the array.
#[inline(always)]
pub(super) fn prefetch_pointer<P: Probe<Event> + ?Sized>(
    page: Page,
    item: ItemNumber,
    items_ahead: u16,
    probe: &mut P,
) {
    if items_ahead > 0 {
        let from = LinePointer::address(item);
        let address = from + usize::from(items_ahead) * LinePointer::SIZE;
        prefetch(page.bytes(), address);
        let aim = Aim::Pointer { item: ItemNumber(item.0 + items_ahead), items_ahead };
        probe.emit(Event::Prefetch(Prefetch { aim, address, from }));
    }
}

/// Prefetches the first byte of a normal item's tuple. `from` is the byte being worked on.
#[inline(always)]
pub(super) fn prefetch_tuple<P: Probe<Event> + ?Sized>(
    page: Page,
    item: ItemNumber,
    items_ahead: u16,
    from: usize,
    probe: &mut P,
) {
    if let Some(pointer) = page.pointer(item) {
        let address = pointer.offset();
        prefetch(page.bytes(), address);
        probe.emit(Event::Prefetch(Prefetch {
            aim: Aim::Tuple { item, items_ahead },
            address,
            from,
        }));
    }
}
