//! Saved traces: keeping a real run with its machine, and showing it anywhere.
//!
//! A trace answers the screens' jobs in place of this machine, so the screens that replay it
//! are the ones that showed it live. The names of the fields here, and of the types that they
//! hold, are the file's format: docs/formats.md.

mod excerpt;
mod file;
mod grid;
mod keeper;
mod packed;
mod replay;
mod runs;
mod times;
mod trial;

use serde::{Deserialize, Serialize};

use self::excerpt::TableExcerpt;
pub use self::file::{is_trace, read};
use self::grid::SavedGrid;
pub use self::keeper::Keeper;
pub use self::replay::Replay;
use self::runs::{SavedChunks, SavedWorkers};
use self::times::{SavedLoads, SavedTimings};
use self::trial::SavedTrial;

/// The latest run of each kind, all on one table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trace {
    /// The version of pgscanviz that saved it.
    program: String,
    pub machine: String,
    cores: Option<usize>,
    /// The strategy that the Page screen opens with.
    strategy: String,
    table: TableExcerpt,
    runs: Runs,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Runs {
    /// The one to open on.
    latest: Option<Kind>,
    timings: Option<SavedTimings>,
    loads: Option<SavedLoads>,
    workers: Option<SavedWorkers>,
    chunks: Option<SavedChunks>,
    trial: Option<SavedTrial>,
    grid: Option<SavedGrid>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Kind {
    Workers,
    Chunks,
    Trial,
    Grid,
}
