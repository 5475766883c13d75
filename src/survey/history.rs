//! What each transaction did to a page, as far as its tuples still show.

use itertools::Itertools;

use crate::heap::{BlockNumber, ItemNumber, Page, Tuple, Xid};
use crate::mvcc::{Deletion, Insertion, VisibilityChecker, XactOutcome};
use crate::source::Source;

/// One transaction's work on the page.
pub struct Work {
    pub xid: Xid,
    pub outcome: XactOutcome,
    pub inserted: Vec<ItemNumber>,
    /// For each updated row, its old version if that is here, and otherwise its new one.
    pub updated: Vec<ItemNumber>,
    pub deleted: Vec<ItemNumber>,
}

/// Whether the tuple's deleter, if it has one, wrote a newer version of its row.
pub fn has_successor(tuple: Tuple, block: BlockNumber, item: ItemNumber) -> bool {
    // A page that is shown under another number still points at itself by its true one.
    tuple.is_hot_updated() || tuple.ctid().item != item || tuple.ctid().block != block
}

/// The transactions that the page's tuples name, oldest first. Frozen tuples name no inserter.
pub fn history(source: &Source, block: BlockNumber, page: Page) -> Vec<Work> {
    let mut checker = VisibilityChecker::new(None, &source.status);
    let replaced = page.valid_tuples().filter(|&(item, tuple)| {
        tuple.was_updated() && tuple.ctid().block == block && tuple.ctid().item != item
    });
    let successors = Vec::from_iter(replaced.map(|(_, tuple)| tuple.ctid().item));
    let mut all: Vec<Work> = Vec::new();
    let mut add = |xid, outcome, list: fn(&mut Work) -> &mut Vec<ItemNumber>, item| {
        let position = all.iter().position(|work| work.xid == xid).unwrap_or_else(|| {
            let [inserted, updated, deleted] = Default::default();
            all.push(Work { xid, outcome, inserted, updated, deleted });
            all.len() - 1
        });
        list(&mut all[position]).push(item);
    };
    for (item, tuple) in page.valid_tuples() {
        let verdict = checker.verdict(tuple);
        match verdict.insertion {
            Insertion::By(..) if successors.contains(&item) => {}
            Insertion::By(xid, outcome) if tuple.came_from_update() => {
                add(xid, outcome, |work| &mut work.updated, item)
            }
            Insertion::By(xid, outcome) => add(xid, outcome, |work| &mut work.inserted, item),
            _ => {}
        }
        match verdict.deletion {
            Deletion::By(xid, outcome) | Deletion::ByMember(_, xid, outcome) => {
                match has_successor(tuple, block, item) {
                    true => add(xid, outcome, |work| &mut work.updated, item),
                    false => add(xid, outcome, |work| &mut work.deleted, item),
                }
            }
            _ => {}
        }
    }
    let any = all.first().map_or(0, |work| work.xid.0);
    all.into_iter().sorted_by_key(|work| work.xid.0.wrapping_sub(any).cast_signed()).collect()
}
