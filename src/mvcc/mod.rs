//! Which tuples a snapshot sees, and why.

mod answers;
mod checker;
mod excerpt;
mod hints;
mod snapshot;
mod status;
mod steps;
mod verdict;

pub use answers::{Answers, EarlyStatuses};
pub use checker::VisibilityChecker;
pub use excerpt::Excerpt;
pub use hints::Hinted;
pub use snapshot::Snapshot;
pub use status::{Coverage, Description, Folder, NoSegments, Segments, StatusFiles};
pub use steps::Step;
pub use verdict::{Deletion, Insertion, KnownBy, Status, Verdict, XactOutcome};
