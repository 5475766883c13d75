//! What a result says of the indexes that built its bitmap.

use super::WorkMem;

/// All text in it is safe to show, and none has a constant of the query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexUse {
    /// The real indexes, in the order of the BitmapAnd.
    pub names: Vec<String>,
    /// The index that stands in for them, as in `a B-tree on (a)`.
    pub imagined: Option<String>,
    /// The least `work_mem` under which no page is lossy.
    pub exact_work_mem: WorkMem,
    /// Where a server's bitmap may differ, each as a sentence without its capital and its full stop.
    pub notes: Vec<String>,
}

impl IndexUse {
    /// As in `t_a AND t_b`, or `a B-tree on (a), imagined`. Empty for a bitmap with no condition.
    pub fn text(&self) -> String {
        self.imagined
            .as_ref()
            .map_or_else(|| self.names.join(" AND "), |it| format!("{it}, imagined"))
    }
}
