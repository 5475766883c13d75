//! `reverse`, with the tuple prefetch that Freund's patch leaves under `#if 0` switched on.
//!
//! While one tuple is tested, the one due next is prefetched. He saw no gain from it, and a
//! cache map shows why: the CPU's own prefetcher is usually many lines ahead of this one.
//!
//! ```text
//! test   prefetch 4, test 5;  prefetch 3, test 4;  …  test 1
//! ```

use super::consumer::consume;
use super::{Algorithm, Distance, Event, ScanState, reverse};
use crate::heap::{Damaged, Page};
use crate::scan::Probe;

pub struct ReverseTuplePrefetch;

impl Algorithm for ReverseTuplePrefetch {
    const NAME: &'static str = "reverse+tuple-prefetch";
    const SUMMARY: &'static str = "As reverse, but each test first prefetches the tuple due next";
    const DISTANCE: Option<Distance> = Some(Distance { unit: "tuple", default: 1 });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        reverse::page_step::<true, P>(state, page, reverse::POINTERS_AHEAD, probe)?;
        consume::<false, P>(state, page, probe)
    }
}
