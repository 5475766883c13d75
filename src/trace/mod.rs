//! Recording a scan's events, and folding them into the state at any step.
//!
//! A page step is deterministic, so [`page`] traces one page whenever it is wanted. A parallel
//! run is not, so [`recorder`] captures it as it happens and [`timeline`] or [`chunks`] keeps it.
//! [`survey`], [`versions`] and [`changes`] look at the pages themselves, for the same screens.

pub mod changes;
pub mod chunks;
pub mod fates;
pub mod page;
pub mod page_state;
pub mod recorder;
pub mod run_state;
pub mod seeded_chunks;
pub mod survey;
pub mod timeline;
pub mod versions;
