//! David Rowley's idea: on handing out a tuple, prefetch the next visible one.
//!
//! It can only help on all-visible pages. Elsewhere the visibility test has just read every
//! header, so each prefetch names a line that is already in the cache.
//!
//! ```text
//! page step   test 1, test 3, test 5
//! consumer    take 1, prefetch 3;  take 3, prefetch 5;  take 5
//! ```

use super::consumer::consume;
use super::{Algorithm, Distance, Event, ScanState, forward};
use crate::heap::{Damaged, Page};
use crate::scan::Probe;

pub struct NextTuple;

impl Algorithm for NextTuple {
    const NAME: &'static str = "next-tuple";
    const ALIAS: Option<&'static str> = Some("david");
    const SUMMARY: &'static str = "As forward, but the query prefetches its next tuple";
    const IS_RECONSTRUCTION: bool = true;
    const DISTANCE: Option<Distance> = Some(Distance { unit: "tuple", default: 1 });

    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged> {
        forward::page_step(state, page, probe)?;
        consume::<true, P>(state, page, probe)
    }
}
