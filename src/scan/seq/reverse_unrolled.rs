//! `reverse`, with the two FIXMEs of Freund's patch done.
//!
//! 1. A cache line of 64 bytes holds 16 line pointers, so the patch asks for each line 16 times.
//!    Here the collecting loop is unrolled to 16 at a time, with one prefetch for each line. A line
//!    of 128 bytes gets it in its second half, from where 16 pointers ahead is the next line.
//! 2. The patch moves `rs_vistuples` to the first filled slot. Here it stays put, and `rs_cindex`
//!    starts at that slot instead. That is tidier, and costs the same.
//!
//! ```text
//! cache line   | header, 1 … 10 | 11 … 26 | 27 … 42 |
//! at item                1        11        27
//! prefetches             17       27        43
//! ```

use super::consumer::consume;
use super::forward::accept_all;
use super::prefetches::prefetch_pointer;
use super::reverse::{collect_item, test_backward};
use super::{Algorithm, Distance, Event, Op, Pass, ScanState};
use crate::heap::{Damaged, ItemNumber, LinePointer, Page};
use crate::machine::cpu::CacheLine;
use crate::scan::Probe;

const GROUP_BYTES: usize = CacheLine::Standard.bytes();
const GROUP: usize = GROUP_BYTES / LinePointer::SIZE;
/// The page header fills the rest of the first group.
const IN_FIRST_GROUP: usize = (GROUP_BYTES - Page::HEADER_SIZE) / LinePointer::SIZE;

pub struct ReverseUnrolled;

static COLLECTING: Pass = Pass {
    title: "collect",
    purpose: "The line pointers are read a cache line at a time, with one prefetch for each line.",
    code: &[
        (Op::Begin, "for each line of pointers"),
        (Op::Prefetch, "  prefetch a later pointer"),
        (Op::Pointer, "  each pointer: normal?"),
        (Op::Collect, "    add it to normoffsets"),
    ],
};

impl Algorithm for ReverseUnrolled {
    const NAME: &'static str = "reverse-unrolled";
    const SUMMARY: &'static str = "As reverse, with one prefetch for each cache line of pointers";
    const IS_RECONSTRUCTION: bool = true;
    const DISTANCE: Option<Distance> = Some(Distance { unit: "pointer", default: GROUP as u16 });
    const HAS_START_INDEX: bool = true;

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        if page.is_all_visible() {
            accept_all(state, page, probe)?;
        } else {
            probe.emit(Event::Begin(&COLLECTING));
            let (first, rest) = page.pointer_bytes().split_at(page.lines().min(IN_FIRST_GROUP));
            let (whole, last) = rest.as_chunks::<GROUP>();
            let mut counts = Counts { read: 0, normal: 0 };
            collect_group(state, page, first, &mut counts, probe);
            for group in whole {
                collect_group(state, page, group, &mut counts, probe);
            }
            collect_group(state, page, last, &mut counts, probe);
            test_backward::<false, P>(state, page, counts.normal, probe)?;
        }
        consume::<false, P>(state, page, probe)
    }
}

/// The numbers of the page's pointers that have been read so far, and that were normal.
struct Counts {
    read: u16,
    normal: usize,
}

#[inline(always)]
fn collect_group<P: Probe<Event> + ?Sized>(
    state: &mut ScanState,
    page: Page,
    group: &[[u8; LinePointer::SIZE]],
    counts: &mut Counts,
    probe: &mut P,
) {
    let first = ItemNumber(counts.read + 1);
    let ends_a_line =
        state.cache_line == GROUP_BYTES || LinePointer::address(first) & GROUP_BYTES != 0;
    if ends_a_line && !group.is_empty() {
        prefetch_pointer(page, first, state.distance, probe);
    }
    for &bytes in group {
        counts.read += 1;
        let (item, pointer) = (ItemNumber(counts.read), LinePointer(u32::from_le_bytes(bytes)));
        collect_item(state, item, pointer, &mut counts.normal, probe);
    }
}
