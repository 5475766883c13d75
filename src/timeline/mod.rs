//! Folding a scan's events into its state at any step, which is what the screens draw.
//!
//! A page step is deterministic, so [`page`] traces one page whenever it is wanted. A parallel
//! scan is not, so [`bitmap`] and [`chunks`] take the events of a run.

pub mod bitmap;
pub mod block_states;
pub mod chunks;
pub mod page;
pub mod page_state;
mod reads;
pub mod run_state;
