//! A row's versions, oldest first, as `t_ctid` and redirects link them.
//!
//! Links lead only forward, so earlier versions are found only on the same page.

use crate::heap::{ItemNumber, LinePointer, Page, PointerState, Tid, Tuple};
use crate::mvcc::{Verdict, VisibilityChecker};
use crate::scan::ScanContext;

const MAX_VERSIONS: usize = 2000;
/// The item number in `t_ctid` of a row that an update took to another partition.
const MOVED_PARTITIONS: ItemNumber = ItemNumber(0xFFFD);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub tid: Tid,
    /// The version's verdict. A redirect has none.
    pub verdict: Option<Verdict>,
    /// Whether it is reached without an index entry of its own.
    pub is_heap_only: bool,
}

/// Why a chain goes no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Newest,
    OtherPartition,
    /// The next version's slot has been freed or reused.
    Gone(Tid),
    NotLoaded(Tid),
    Loop(Tid),
    TooLong,
}

struct Links<'a> {
    context: &'a ScanContext,
    checker: VisibilityChecker<'a>,
}

impl<'a> Links<'a> {
    fn page(&self, tid: Tid) -> Option<Page<'a>> {
        self.context.source.relation.valid_page(tid.block)
    }

    fn item(&self, tid: Tid) -> Option<(LinePointer, Option<Tuple<'a>>)> {
        let page = self.page(tid)?;
        let pointer = page.pointer(tid.item)?;
        Some((pointer, page.valid_tuple(pointer).ok().filter(|_| pointer.is_normal())))
    }

    fn next(&mut self, tid: Tid) -> Result<Tid, Ending> {
        let (next, updater) = match self.item(tid) {
            Some((pointer, _)) if pointer.state() == PointerState::Redirect => {
                (Tid { item: ItemNumber(pointer.offset() as u16), ..tid }, None)
            }
            Some((_, Some(tuple))) if tuple.ctid().item == MOVED_PARTITIONS => {
                return Err(Ending::OtherPartition);
            }
            // A page that is shown under another number still points at itself by its true one.
            Some((_, Some(tuple))) if tuple.is_hot_updated() => {
                (Tid { item: tuple.ctid().item, ..tid }, self.checker.updater(tuple))
            }
            Some((_, Some(tuple))) if tuple.was_updated() && tuple.ctid() != tid => {
                (tuple.ctid(), self.checker.updater(tuple))
            }
            _ => return Err(Ending::Newest),
        };
        match self.item(next) {
            Some((_, Some(new))) if updater.is_none_or(|updater| updater == new.xmin()) => Ok(next),
            None if self.page(next).is_none() => Err(Ending::NotLoaded(next)),
            _ => Err(Ending::Gone(next)),
        }
    }
}

/// Where the item's link to a newer version leads, even if that version is gone or not loaded.
pub fn next_version(context: &ScanContext, tid: Tid) -> Option<Tid> {
    match (Links { context, checker: context.checker() }).next(tid) {
        Ok(next) | Err(Ending::Gone(next) | Ending::NotLoaded(next)) => Some(next),
        Err(_) => None,
    }
}

/// The chain that passes through `tid`.
pub fn versions(context: &ScanContext, tid: Tid) -> (Vec<Version>, Ending) {
    let mut links = Links { context, checker: context.checker() };
    let neighbours =
        links.page(tid).into_iter().flat_map(Page::pointers).map(|(item, _)| Tid { item, ..tid });
    let hops = Vec::from_iter(neighbours.filter_map(|from| Some((from, links.next(from).ok()?))));
    let mut tids = vec![tid];
    while let Some(&(from, _)) =
        hops.iter().find(|(from, to)| *to == tids[0] && !tids.contains(from))
    {
        tids.insert(0, from);
    }
    let ending = loop {
        match links.next(tids[tids.len() - 1]) {
            Ok(next) if tids.contains(&next) => break Ending::Loop(next),
            Ok(_) if tids.len() >= MAX_VERSIONS => break Ending::TooLong,
            Ok(next) => tids.push(next),
            Err(ending) => break ending,
        }
    };
    let version = |tid| {
        let tuple = links.item(tid).and_then(|(_, tuple)| tuple);
        let verdict = tuple.map(|tuple| links.checker.verdict(tuple));
        Version { tid, verdict, is_heap_only: tuple.is_some_and(Tuple::is_heap_only) }
    };
    (tids.into_iter().map(version).collect(), ending)
}
