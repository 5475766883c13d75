//! A bitmap of TIDs: building it as indexes would, and searching one of its pages.

mod block;
mod build;
mod hot;

pub use block::replay_block;
pub(super) use block::{CurrentBlock, Removal};
pub use build::{BuiltBitmap, IndexPlan, IndexUse, Selection, WorkMem};
