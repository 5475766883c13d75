//! Freund's page step with Rowley's consumer.
//!
//! The two touch different loops, so they combine: `reverse` reads the headers upward, and the
//! consumer, which still goes down the page, prefetches its next tuple as in `next-tuple`. The
//! prefetch finds that header in the cache, except on an all-visible page.

use super::consumer::consume;
use super::{Algorithm, Distance, Event, ScanState, reverse};
use crate::heap::{Damaged, Page};
use crate::scan::Probe;

pub struct ReverseNextTuple;

impl Algorithm for ReverseNextTuple {
    const NAME: &'static str = "reverse+next-tuple";
    const ALIAS: Option<&'static str> = Some("david+andres");
    const SUMMARY: &'static str = "As reverse, but the query prefetches its next tuple";
    const IS_RECONSTRUCTION: bool = true;
    const DISTANCE: Option<Distance> = Some(Distance { unit: "tuple", default: 1 });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        reverse::page_step::<false, P>(state, page, reverse::POINTERS_AHEAD, probe)?;
        consume::<true, P>(state, page, probe)
    }
}
