//! Scans that get their blocks with system calls: every bitmap scan, and a sequential scan through
//! a read stream.
//!
//! A *main* iterator hands out the blocks. The variants differ in how they get the kernel reading
//! ahead of the workers: with a second iterator (`two_iterators`), or with a read stream for each
//! worker (`stream`). Either way the *lead* is how many blocks have been handed out for prefetching
//! beyond those claimed for reading.
//!
//! A worker is a series of resumable steps. A step takes at most one lock or makes one system
//! call, so real threads and a seeded schedule can drive the same code.

mod blocks;
mod counters;
mod finding;
mod instrument;
mod io_queue;
mod io_worker;
mod iterator;
mod latch;
mod pool;
mod report;
mod run;
mod settings;
mod shared;
mod stream;
mod two_iterators;
mod variant;
mod worker;
mod worker_state;

pub use super::worker_event::{Cause, Event, Fault, Launch, Lock};
pub use blocks::{BlockList, Entry, ListedBlocks};
pub use finding::Finding;
pub use instrument::Work;
pub use report::{Account, NO_ADVICE, Report, Statistics, StreamStatistics};
pub use settings::{
    Cache, Hits, MAX_EIC, MAX_IO_COMBINE_LIMIT, MAX_IO_WORKERS, MAX_PINS, RecheckFlag,
    SIMULATED_READ_DELAY, Settings,
};
pub use shared::{Access, SharedScan};
pub use variant::{IoMethod, Stage, VARIANTS, Variant};
