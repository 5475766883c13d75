//! Recording a scan's events, and folding them into the state at any step.
//!
//! A page step is deterministic, so [`page`] traces one page whenever it is wanted. A parallel
//! run is not, so [`recorder`] captures it as it happens and [`timeline`] or [`chunks`] keeps it.

pub mod chunks;
pub mod fates;
pub mod page;
pub mod page_state;
pub mod recorder;
pub mod run_state;
pub mod timeline;
