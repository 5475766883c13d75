//! Which tuples a snapshot sees, and why.

mod answers;
mod excerpt;
mod hints;
mod judge;
mod snapshot;
mod status;
mod steps;
mod verdict;

pub use answers::{Answers, FirstLook};
pub use excerpt::Excerpt;
pub use hints::Hinted;
pub use judge::Judge;
pub use snapshot::Snapshot;
pub use status::{Coverage, Description, Folder, NoSegments, Segments, StatusFiles};
pub use steps::Step;
pub use verdict::{Deletion, Fate, Insertion, KnownBy, Status, Verdict};
