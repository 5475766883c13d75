//! What the screens are, and how they open.

use super::{Catalog, Lineup};
use crate::bench::bitmap::Grid;
use crate::scan::seq::{Plan, Strategy};
use crate::source::Placement;
use crate::source::table::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Screen {
    /// One page of a sequential scan, step by step
    Page,
    /// Two to four strategies, in lockstep and at full speed
    Race,
    /// A parallel scan: a bitmap's prefetch counters, or a sequential scan's chunks
    Workers,
    /// The two messages' experiments, beside the figures that they gave
    Bench,
    /// The whole table as a map, to find a page worth watching
    Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ScanKind {
    Bitmap,
    #[value(alias = "sequential")]
    Seq,
}

/// How the screens open.
#[derive(Clone)]
pub struct Setup {
    pub screen: Screen,
    /// One for each strategy, in their usual order.
    pub plans: Vec<Plan>,
    pub strategy: &'static Strategy,
    /// As many as [`super::LANES`] allows.
    pub racers: Vec<&'static Strategy>,
    /// For Workers and Bench. `None` gives the first a bitmap scan, and the second sequential ones.
    pub scan: Option<ScanKind>,
    pub bitmap: Lineup,
    /// Or why there can be none.
    pub grid: Result<Grid, String>,
    pub cores: Option<usize>,
    /// What the screens generate when they need a table that outgrows the CPU's cache.
    pub large: Table,
    pub huge_pages: bool,
    /// If it has no current table, its list opens first, and the scene is a stand-in.
    pub catalog: Option<Catalog>,
    /// The one of the Workers screen's examples that it opens on, from 0.
    pub example: Option<usize>,
    pub saved: Saved,
}

/// How the runs in a trace were made, so that the screens ask for just those.
#[derive(Clone, Default)]
pub struct Saved {
    pub chunks: Option<SavedChunks>,
    pub trial: Option<SavedTrial>,
}

#[derive(Clone, Copy)]
pub struct SavedChunks {
    pub workers: usize,
    pub is_generated: bool,
    pub seed: Option<u64>,
}

#[derive(Clone)]
pub struct SavedTrial {
    /// Race or Bench.
    pub screen: Screen,
    pub plans: Vec<Plan>,
    pub is_generated: bool,
    /// Whether it was the message's experiment, which alone may stand beside the quoted figures.
    pub is_the_messages: bool,
    pub placement: Placement,
}
