//! Sequential scans, a page at a time.
//!
//! A *page step* settles visibility for the whole page and lists the visible items in
//! `rs_vistuples`. A *consumer* then walks that array. Strategies differ only in the order in
//! which they touch memory and in what they prefetch, never in their result.

mod array;
mod batched;
mod consumer;
mod early_prefetch;
mod forward;
mod next_page;
mod next_tuple;
pub mod parallel;
mod plan;
mod prefetches;
mod reverse;
mod reverse_next_tuple;
mod reverse_tuple_prefetch;
mod reverse_unrolled;
mod scanner;
mod simd;
mod stop;

pub use super::page_event::{Aim, Event, Op, Pass, Prefetch};
pub use array::VisTuples;
pub use plan::{Distance, MAX_DISTANCE, Plan};
pub use scanner::Scanner;
pub use stop::Stop;

use self::scanner::ScanState;
use super::{NoProbe, Probe};
use crate::heap::{Damaged, Page};

/// Every strategy. One that is listed here appears in each command, screen and equivalence test.
pub static STRATEGIES: &[Strategy] = &[
    Strategy::of::<forward::Forward>(),
    Strategy::of::<next_tuple::NextTuple>(),
    Strategy::of::<reverse::Reverse>(),
    Strategy::of::<reverse_next_tuple::ReverseNextTuple>(),
    Strategy::of::<reverse_tuple_prefetch::ReverseTuplePrefetch>(),
    Strategy::of::<early_prefetch::EarlyPrefetch>(),
    Strategy::of::<reverse_unrolled::ReverseUnrolled>(),
    Strategy::of::<batched::Batched>(),
    Strategy::of::<next_page::NextPage>(),
    Strategy::of::<simd::Simd>(),
];

trait Algorithm {
    const NAME: &'static str;
    /// The branch's name in Freund's message.
    const ALIAS: Option<&'static str> = None;
    const SUMMARY: &'static str;
    /// No original code was at hand, so this is our reading of a description.
    const IS_RECONSTRUCTION: bool = false;
    /// Present if the strategy takes `state.distance` into account.
    const DISTANCE: Option<Distance> = None;
    /// Whether `rs_cindex` counts from slot 0, rather than from the first slot in use.
    const HAS_START_INDEX: bool = false;

    /// Fills `state.array` from `page`, and consumes it into `state.totals`.
    fn scan_page<P: Probe<Event> + ?Sized>(
        state: &mut ScanState,
        page: Page,
        probe: &mut P,
    ) -> Result<(), Damaged>;
}

type Bare = fn(&mut ScanState, Page) -> Result<(), Damaged>;
type Probed = fn(&mut ScanState, Page, &mut dyn Probe<Event>) -> Result<(), Damaged>;
type Stopped = fn(&mut ScanState, Page, &mut Stop) -> Result<(), Damaged>;

/// An algorithm, compiled for each kind of probe.
#[derive(Debug)]
pub struct Strategy {
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub summary: &'static str,
    pub is_reconstruction: bool,
    pub distance: Option<Distance>,
    pub has_start_index: bool,
    bare: Bare,
    probed: Probed,
    stopped: Stopped,
}

impl Strategy {
    /// The one that the Page screen opens with, unless it is told another.
    pub fn initial() -> &'static Self {
        Self::named("reverse").unwrap_or(&STRATEGIES[0])
    }

    /// Those to race when `strategy` is the one in question.
    pub fn default_lanes(strategy: &Self) -> Vec<&'static Self> {
        let mut names = vec!["forward", strategy.name, "simd"];
        names.dedup();
        names.into_iter().filter_map(Self::named).collect()
    }

    /// By its name or its alias.
    pub fn named(name: &str) -> Option<&'static Self> {
        STRATEGIES.iter().find(|strategy| strategy.name == name || strategy.alias == Some(name))
    }

    /// A strategy that a trace names and this build lacks. It only labels a run, and never scans.
    pub fn unknown(name: String) -> &'static Self {
        let (name, alias, distance) = (name.leak(), None, None);
        Box::leak(Box::new(Self { name, alias, distance, ..STRATEGIES[0] }))
    }

    /// Its place in [`STRATEGIES`].
    pub fn position(&self) -> usize {
        STRATEGIES.iter().position(|strategy| strategy.name == self.name).unwrap_or(0)
    }

    const fn of<A: Algorithm>() -> Self {
        Self {
            name: A::NAME,
            alias: A::ALIAS,
            summary: A::SUMMARY,
            is_reconstruction: A::IS_RECONSTRUCTION,
            distance: A::DISTANCE,
            has_start_index: A::HAS_START_INDEX,
            stopped: |state, page, stop| A::scan_page(state, page, stop),
            bare: |state, page| A::scan_page(state, page, &mut NoProbe),
            probed: |state, page, probe| A::scan_page(state, page, probe),
        }
    }
}
