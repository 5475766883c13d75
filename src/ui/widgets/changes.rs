//! How changes since an earlier fetch or snapshot are marked and described.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::text::Line;

use super::theme::{self, Mark, legend_within, mark};
use crate::scan::ScanInput;
use crate::survey::changes::{Change, PageChanges};
use crate::text::grouped;

/// The earlier fetch or snapshot that the table in view is compared with.
#[derive(Clone)]
pub struct Baseline {
    pub input: Arc<ScanInput>,
    /// True for an earlier fetch or saved stage, and false if only the snapshot differs.
    pub is_earlier_fetch: bool,
}

const KINDS: [Change; 5] =
    [Change::Added, Change::NowVisible, Change::NowHidden, Change::Removed, Change::Altered];

pub fn mark_of(change: Change) -> Mark {
    let (glyph, meaning) = match change {
        Change::Added => ("+", "new"),
        Change::NowVisible => ("▲", "now visible"),
        Change::NowHidden => ("▼", "no longer visible"),
        Change::Removed => ("-", "removed"),
        Change::Altered => ("~", "altered"),
    };
    mark(glyph, theme::NOW, meaning)
}

fn counts(changes: &PageChanges) -> impl Iterator<Item = (Mark, u64)> {
    let count = |kind| changes.items.iter().filter(|(_, change)| *change == kind).count() as u64;
    KINDS.map(|kind| (mark_of(kind), count(kind))).into_iter().filter(|&(_, count)| count > 0)
}

/// The marks that are in use, and then as many of the `default` ones as fit.
pub fn legend_with(changes: &PageChanges, default: &[Mark], width: u16) -> Line<'static> {
    legend_within(counts(changes).map(|(mark, _)| mark).chain(default.iter().copied()), width)
}

/// The changes in words, as in `2 new, 1 no longer visible`.
pub fn summary(changes: &PageChanges) -> Option<String> {
    let items = counts(changes).map(|(mark, count)| format!("{} {}", grouped(count), mark.meaning));
    let flag = changes
        .all_visible
        .map(|is| format!("{} all-visible", if is { "now" } else { "no longer" }));
    (changes.count() > 0).then(|| items.chain(flag).join(", "))
}
