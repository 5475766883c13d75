//! `forward`, while prefetching the page that the scan will take next.
//!
//! The other prefetches stay within one page. In `shared_buffers` the next page can lie anywhere,
//! so the CPU cannot guess it, but the scan knows. A CPU tracks only a few dozen misses at once,
//! so the page's cache lines are dealt out over the loop rather than asked for in one burst.
//!
//! ```text
//! this page   item 1   item 2   item 3   …   item 185
//! next page   line 0   line 1   line 2   …   line 127
//! ```

use super::consumer::consume;
use super::forward::page_step_with;
use super::{Aim, Algorithm, Distance, Event, Op, Pass, Prefetch, ScanState};
use crate::heap::{Damaged, LinePointer, Page};
use crate::machine::cpu::prefetch;
use crate::scan::{Probe, emit_step};

pub struct NextPage;

static TESTING: Pass = Pass {
    title: "test",
    purpose: "This page is tested as forward tests it, while a later page is prefetched bit by bit.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch in a later page"),
        (Op::Pointer, "  skip item unless normal"),
        (Op::Test, "  is its tuple visible?"),
        (Op::Store, "    append it to the array"),
    ],
};

static ALL_VISIBLE: Pass = Pass {
    title: "all-visible",
    purpose: "This page is all-visible, so nothing is tested, but a later page is prefetched bit by bit.",
    code: &[
        (Op::Begin, "for item, first to last"),
        (Op::Prefetch, "  prefetch in a later page"),
        (Op::Pointer, "  skip item unless normal"),
        (Op::Store, "  append it to the array"),
    ],
};

impl Algorithm for NextPage {
    const NAME: &'static str = "next-page";
    const SUMMARY: &'static str = "As forward, while prefetching the following page";
    const DISTANCE: Option<Distance> = Some(Distance { unit: "page", default: 1 });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        let pages_ahead = usize::from(state.distance);
        let (later, line) = (state.page_ahead(pages_ahead), state.cache_line);
        let per_item = later.len().div_ceil(page.lines().max(1));
        let (mut issued, mut due) = (0, 0);
        let prefetch_share = |item, _, probe: &mut P| {
            let start = issued;
            due = later.len().min(due + per_item);
            while issued < due {
                prefetch(later, issued);
                issued += line;
            }
            let event = |at| {
                let (address, from) = (pages_ahead * later.len() + at, LinePointer::address(item));
                Event::Prefetch(Prefetch { aim: Aim::LaterPage, address, from })
            };
            emit_step(probe, (start..issued).step_by(line).map(event));
        };
        page_step_with(state, page, [&ALL_VISIBLE, &TESTING], prefetch_share, probe)?;
        consume::<false, P>(state, page, probe)
    }
}
