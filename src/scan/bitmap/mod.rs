//! The parallel bitmap heap scan.
//!
//! A *main* iterator hands out the bitmap's blocks. The variants differ in how they get the kernel
//! reading ahead of the workers: with a second iterator (`two_iterators`), or with a read stream
//! for each worker (`stream`). Either way the *lead* is how many blocks have been handed out for
//! prefetching beyond those claimed for reading.
//!
//! A worker is a series of resumable steps. A step takes at most one lock or makes one system
//! call, so real threads and a seeded schedule can drive the same code.

mod block;
mod blocks;
mod build;
mod counters;

mod finding;
mod hot;
mod instrument;
mod iterator;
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

pub use super::worker_event::{Event, Fault, Launch, Lock};
pub use block::replay_block;
pub use blocks::{BlockList, Entry, ListedBlocks};
pub use build::{BuiltBitmap, Selection, WorkMem};
pub use finding::Finding;
pub use instrument::Work;
pub use report::{Account, NO_ADVICE, Report, Statistics};
pub use settings::{
    Cache, MAX_EIC, MAX_IO_COMBINE_LIMIT, RecheckFlag, SIMULATED_READ_DELAY, Settings,
};
pub use shared::SharedScan;
pub use variant::{Stage, Variant};
