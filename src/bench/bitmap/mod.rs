//! The bitmap variants against each other, over the grid of Plageman's thread.
//!
//! A *cell* is one table, condition, cache state, number of workers and eic. In each, the
//! candidates and a second copy of the first, as a control, take turns.

pub mod data;
pub mod layout;
pub mod prose;
mod results;
mod run;
mod summary;
mod sweep;
mod workload;

use std::sync::Arc;
use std::time::Duration;

use itertools::{Itertools, iproduct};

pub use results::Results;
pub use summary::QUOTED;
pub use sweep::Candidate;
pub use workload::{Workload, plageman_matches};

use super::comparison::Comparison;
use super::interval::Family;
use crate::heap::dataset::{Dataset, Shape};
use crate::machine::host;
use crate::scan::ScanInput;
use crate::scan::bitmap::WorkMem;
use crate::scan::io::{Cache, Settings, Variant};
use crate::source::table::Table;
use crate::source::table_cache::TableCache;
use crate::text::shown;

pub const DEFAULT_VARIANTS: [Variant; 4] =
    [Variant::PG16, Variant::LATE_DECREMENT, Variant::EARLY_DECREMENT, Variant::STREAM18];
/// The default grid has only cells in which the variants can differ by more than the noise. A scan
/// of `linear` is too short, a warm one waits for no read, and at eic 0 three variants are alike.
pub const DEFAULT_DATASETS: [Dataset; 2] =
    [Dataset::plain(Shape::Uniform), Dataset::plain(Shape::Cyclic)];
pub const DEFAULT_ROWS: u64 = 1_000_000;
pub const DEFAULT_MATCHES: u64 = 16;
pub const DEFAULT_CACHE: Cache = Cache::Cold;
pub const DEFAULT_WORKERS: [usize; 2] = [0, 4];
pub const DEFAULT_EICS: [u16; 2] = [1, 8];
/// The most rounds of a cell in the default grid. Its time limit mostly ends the cell sooner.
const DEFAULT_GRID_ROUNDS: usize = 201;
/// The time limit that keeps a default run, with writing its tables, under three minutes.
pub const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(170);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Against {
    /// Compare each variant with the first in the list
    #[value(alias = "baseline")]
    First,
    /// Compare each variant with the one before it, as Tomas Vondra compared each patch
    #[value(alias = "preceding")]
    Previous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub workload: Workload,
    pub workers: usize,
    pub eic: u16,
    pub cache: Cache,
}

impl Cell {
    pub fn all(
        workloads: &[Workload],
        workers: &[usize],
        eics: &[u16],
        caches: &[Cache],
    ) -> Vec<Self> {
        iproduct!(workloads, caches, workers, eics)
            .map(|(&workload, &cache, &workers, &eic)| Self { workload, workers, eic, cache })
            .collect()
    }

    /// Whether these are the settings at which Plageman reproduced the slowdown.
    pub fn is_original(&self) -> bool {
        (self.cache, self.workers, self.eic) == (Cache::Cold, 4, 8)
    }
}

#[derive(Clone)]
pub struct Grid {
    pub cells: Vec<Cell>,
    pub candidates: Vec<Candidate>,
    /// Those that were asked for and cannot run here, with the reason.
    pub refused: Vec<(Candidate, String)>,
    pub against: Against,
    /// The settings that neither a cell nor a candidate decides.
    pub settings: Settings,
    pub work_mem: WorkMem,
    pub rounds: usize,
    /// With a time limit, slow cells get fewer rounds, and those not reached stay empty.
    pub time_limit: Option<Duration>,
    /// Where the tables come from. A saved grid has none, since it is never run.
    pub tables: Option<Tables>,
    /// The name of the user's table and its condition. `None` for generated tables.
    pub named: Option<(String, Option<String>)>,
    pub cores: Option<usize>,
}

/// Where the workloads come from.
#[derive(Clone)]
pub enum Tables {
    Generated(TableCache),
    Named(Arc<ScanInput>),
}

impl Grid {
    pub fn with_defaults(tables: Tables, rows: u64) -> Self {
        let workloads = DEFAULT_DATASETS.map(|dataset| Workload::Generated {
            dataset,
            rows,
            matches: DEFAULT_MATCHES,
        });
        Self {
            cells: Cell::all(&workloads, &DEFAULT_WORKERS, &DEFAULT_EICS, &[DEFAULT_CACHE]),
            candidates: DEFAULT_VARIANTS.map(Candidate::from).into(),
            refused: Vec::new(),
            against: Against::First,
            settings: Settings::default(),
            work_mem: WorkMem::DEFAULT,
            rounds: DEFAULT_GRID_ROUNDS,
            time_limit: Some(DEFAULT_TIME_LIMIT),
            named: match &tables {
                Tables::Named(input) => {
                    Some((input.context.source.name.clone(), input.query.filter_text.clone()))
                }
                Tables::Generated(_) => None,
            },
            tables: Some(tables),
            cores: host::cores(),
        }
    }

    /// Whether the candidates differ in their settings, and not only in their variants.
    pub fn is_sweep(&self) -> bool {
        self.candidates.iter().any(|&it| it != it.variant.into())
    }

    /// Whether the range of `a` is equally wide in every cell.
    fn has_one_width(&self) -> bool {
        self.cells.iter().map(|cell| cell.workload.matches()).all_equal()
    }

    /// The ratios that are judged. In each cell they are the control's and those of the later
    /// candidates, or in a sweep those of all pairs, since any may turn out to be the fastest.
    pub fn family(&self) -> Family {
        let count = self.candidates.len();
        Family(self.cells.len() * if self.is_sweep() { count * (count - 1) / 2 + 1 } else { count })
    }

    pub fn work_mem_of(&self, candidate: Candidate) -> WorkMem {
        candidate.work_mem.unwrap_or(self.work_mem)
    }

    pub fn settings_of(&self, cell: &Cell, candidate: Candidate) -> Settings {
        Settings {
            variant: candidate.variant,
            io_method: candidate.io_method.unwrap_or(self.settings.io_method),
            workers: cell.workers,
            eic: candidate.eic.unwrap_or(cell.eic),
            cache: cell.cache,
            ..self.settings
        }
    }

    /// The position of the candidate that the one at this position is compared with.
    pub fn baseline_of(&self, position: usize) -> usize {
        if self.against == Against::First { 0 } else { position.saturating_sub(1) }
    }

    pub fn generated_tables(&self) -> Vec<Table> {
        let mut tables = Vec::from_iter(self.cells.iter().filter_map(|cell| cell.workload.table()));
        tables.dedup();
        tables
    }

    /// The folder of the generated tables, safe to show.
    pub fn folder(&self) -> String {
        let Some(Tables::Generated(table_cache)) = &self.tables else { return String::new() };
        shown(table_cache.folder())
    }

    /// The bytes that the grid's tables would add to the disk.
    pub fn missing_bytes(&self) -> u64 {
        let Some(Tables::Generated(table_cache)) = &self.tables else { return 0 };
        table_cache.missing_bytes(&self.generated_tables())
    }

    pub fn condition_of(&self, cell: &Cell) -> Option<String> {
        self.named.as_ref().map_or_else(|| cell.workload.condition(), |named| named.1.clone())
    }

    /// The data set's or the table's name.
    pub fn name_of(&self, cell: &Cell) -> &str {
        match &self.named {
            Some((name, _)) => name,
            None => cell.workload.table().map_or("", |table| table.name()),
        }
    }
}
