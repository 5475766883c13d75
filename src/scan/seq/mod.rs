//! Sequential scans, a page at a time.
//!
//! A *page step* settles visibility for the whole page and lists the visible items in
//! `rs_vistuples`. A *consumer* then walks that array. Strategies differ only in the order in
//! which they touch memory and in what they prefetch, never in their result.

mod array;
mod consumer;
mod event;
mod forward;
mod next_tuple;
mod reverse;
mod reverse_next_tuple;
mod scanner;
mod simd;

pub use array::VisTuples;
pub use event::{Aim, Event, Op, Pass, Prefetch};
pub use scanner::Scanner;

use self::scanner::ScanState;
use super::{NoProbe, Probe};
use crate::heap::{Damaged, Page};

/// Every strategy. One that is listed here appears in each command, screen and equivalence test.
pub static STRATEGIES: &[Strategy] = &[
    Strategy::of::<forward::Forward>(),
    Strategy::of::<next_tuple::NextTuple>(),
    Strategy::of::<reverse::Reverse>(),
    Strategy::of::<reverse_next_tuple::ReverseNextTuple>(),
    Strategy::of::<simd::Simd>(),
];

trait Algorithm {
    const NAME: &'static str;
    /// The branch's name in Freund's message.
    const ALIAS: Option<&'static str>;
    const SUMMARY: &'static str;
    /// The original code was not found, so this is our reading of its description.
    const IS_RECONSTRUCTION: bool = false;

    /// Fills `state.array` from `page`, and consumes it into `state.totals`.
    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged>;
}

type Bare = fn(&mut ScanState, Page) -> Result<(), Damaged>;
type Probed = fn(&mut ScanState, Page, &mut dyn Probe<Event>) -> Result<(), Damaged>;

/// An algorithm, compiled twice.
#[derive(Debug)]
pub struct Strategy {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub summary: &'static str,
    pub is_reconstruction: bool,
    bare: Bare,
    probed: Probed,
}

impl Strategy {
    const fn of<A: Algorithm>() -> Self {
        Self {
            name: A::NAME,
            alias: A::ALIAS,
            summary: A::SUMMARY,
            is_reconstruction: A::IS_RECONSTRUCTION,
            bare: |state, page| A::scan_page(state, page, &mut NoProbe),
            probed: |state, page, probe| A::scan_page(state, page, probe),
        }
    }
}
