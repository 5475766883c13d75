//! What to run. A spec runs on the table in view, unless it names a generated one.

use std::sync::Arc;

use super::{Bitmap, CaptureSpec, ServerRef};
use crate::bench::bitmap::{Grid, Tables, Workload};
use crate::bench::cache::Detail;
use crate::bench::seq::{Design, Experiment, Method};
use crate::scan::Provenance;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{ListedBlocks, Settings};
use crate::scan::seq::{Plan, STRATEGIES};
use crate::source::table::Table;

#[derive(Clone, strum::EnumTryAs)]
pub enum RunSpec {
    /// A quick time per tuple for each plan.
    StrategyTimes(Vec<Plan>),
    Cache(CacheSpec),
    /// A scan that reads its blocks: a bitmap's, or all of them.
    Bitmap(BitmapSpec),
    Seq(SeqSpec),
    SeqBench(SeqBenchSpec),
    BitmapBench(Box<Grid>),
    Capture(CaptureSpec),
    /// One of our variants, on the blocks of a capture. Its summary is a bitmap scan's.
    Model(ListedBlocks, Settings),
}

/// Cache maps of one page, which are measured in turns.
#[derive(Clone)]
pub struct CacheSpec {
    pub plans: Vec<(Plan, Detail)>,
    /// The page's index.
    pub index: usize,
}

#[derive(Clone)]
pub struct BitmapSpec {
    pub table: BitmapTable,
    pub work_mem: WorkMem,
    pub settings: Settings,
    /// The page step, if the settings are of a sequential scan.
    pub plan: Plan,
    /// The bitmap, if it has been built already.
    pub bitmap: Option<Arc<Bitmap>>,
    /// Whether the run is shown beside the one before it.
    pub is_second_side: bool,
    pub is_traced: bool,
    /// Whether the report lists the result's TIDs.
    pub keeps_tids: bool,
}

#[derive(Clone)]
pub enum BitmapTable {
    /// The table and the query that the user gave.
    Own,
    /// A position in [`super::EXAMPLES`].
    Example(usize),
    /// The table of a benchmark's cell.
    Cell(Option<Tables>, Workload),
    /// Whatever these servers scan. Each is a side, and any further side is a model of the first.
    Captured(Vec<ServerRef>),
}

#[derive(Clone, Copy)]
pub struct SeqSpec {
    pub plan: Plan,
    /// The workers besides the leader.
    pub workers: usize,
    pub generated: Option<Table>,
    /// With a seed, the workers take seeded turns on a virtual clock.
    pub seed: Option<u64>,
    pub is_traced: bool,
}

#[derive(Clone)]
pub struct SeqBenchSpec {
    pub plans: Vec<Plan>,
    pub method: Method,
    pub design: Design,
    pub generated: Option<Table>,
    /// The experiment, if it has been set up already.
    pub experiment: Option<Arc<Experiment>>,
}

impl BitmapSpec {
    /// A traced scan of the user's own table.
    pub fn new(work_mem: WorkMem, settings: Settings) -> Self {
        let (table, is_second_side, keeps_tids) = (BitmapTable::Own, false, false);
        Self {
            table,
            work_mem,
            settings,
            plan: Plan::from(&STRATEGIES[0]),
            bitmap: None,
            is_second_side,
            is_traced: true,
            keeps_tids,
        }
    }
}

impl RunSpec {
    pub fn provenance(&self) -> Provenance {
        match self {
            Self::Bitmap(spec) => spec.settings.provenance(),
            Self::BitmapBench(grid) => grid.settings.provenance(),
            Self::Seq(SeqSpec { seed: Some(_), .. }) | Self::Model(..) => Provenance::Simulated,
            Self::Capture(_) => Provenance::Captured,
            _ => Provenance::Measured,
        }
    }

    /// Whether the run is an example or a model, which is the same on any machine and is never saved.
    pub fn needs_no_table(&self) -> bool {
        matches!(
            self,
            Self::Bitmap(BitmapSpec { table: BitmapTable::Example(_), .. }) | Self::Model(..)
        )
    }

    /// A spec that asks for less, but whose run is still worth showing for this one.
    pub fn reduced(&self) -> Option<Self> {
        let CacheSpec { plans, index } = self.try_as_cache_ref()?;
        let plans = plans.iter().map(|&(plan, _)| (plan, Detail::Lookups)).collect();
        Some(Self::Cache(CacheSpec { plans, index: *index }))
    }

    /// Whether a saved run of this spec can be shown to a screen that `asked` for another.
    pub fn answers(&self, asked: &Self) -> bool {
        match (self, asked) {
            (Self::StrategyTimes(_), Self::StrategyTimes(_))
            | (Self::BitmapBench(_), Self::BitmapBench(_)) => true,
            (Self::Cache(own), Self::Cache(asked)) => {
                let has = |asked: &(Plan, Detail)| {
                    own.plans.iter().any(|own| own.0 == asked.0 && own.1 >= asked.1)
                };
                own.index == asked.index && asked.plans.iter().all(has)
            }
            (Self::Bitmap(own), Self::Bitmap(asked)) => {
                let key = |it: &BitmapSpec| (it.settings, it.work_mem, it.is_second_side);
                key(own) == key(asked) && matches!(asked.table, BitmapTable::Own)
            }
            (Self::Capture(own), Self::Capture(asked)) => {
                (own.server.number, own.block) == (asked.server.number, asked.block)
            }
            (Self::Seq(own), Self::Seq(asked)) => {
                (own.workers, own.generated.is_some()) == (asked.workers, asked.generated.is_some())
            }
            (Self::SeqBench(own), Self::SeqBench(asked)) => {
                let key = |it: &SeqBenchSpec| (it.generated.is_some(), it.method.placements[0]);
                own.plans == asked.plans && key(own) == key(asked)
            }
            _ => false,
        }
    }
}
