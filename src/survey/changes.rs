//! What differs on a page between two fetches of a table, or two snapshots.

use crate::heap::{BlockNumber, ItemNumber, LinePointer, Page, PointerState, Tuple};
use crate::mvcc::VisibilityChecker;
use crate::scan::ScanContext;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Added,
    NowVisible,
    NowHidden,
    Removed,
    /// The item's header or its pointer's state has changed, but not its verdict.
    Altered,
}

#[derive(Clone, Copy)]
struct ItemState<'a> {
    pointer: LinePointer,
    /// The tuple, and whether it is visible, if that is known.
    tuple: Option<(Tuple<'a>, Option<bool>)>,
}

impl<'a> ItemState<'a> {
    fn of(page: Option<Page<'a>>, item: ItemNumber, checker: &mut VisibilityChecker) -> Self {
        let pointer = page.and_then(|page| page.pointer(item)).unwrap_or(LinePointer(0));
        let tuple =
            page.filter(|_| pointer.is_normal()).and_then(|page| page.valid_tuple(pointer).ok());
        Self { pointer, tuple: tuple.map(|tuple| (tuple, checker.verdict(tuple).visibility())) }
    }

    /// How the item has changed. A tuple that has only been moved within its page has not.
    fn change_to(self, new: Self) -> Option<Change> {
        match (self.tuple, new.tuple) {
            (None, None) => (self.pointer != new.pointer).then_some(Change::Altered),
            (None, Some(_)) => Some(Change::Added),
            (Some(_), None) => Some(Change::Removed),
            (Some((old, _)), Some((new, _))) if old.xmin() != new.xmin() => Some(Change::Added),
            (Some((_, Some(false))), Some((_, Some(true)))) => Some(Change::NowVisible),
            (Some((_, Some(true))), Some((_, Some(false)))) => Some(Change::NowHidden),
            // Only the header ever changes, and a trace may hold no more than that.
            (Some((old, _)), Some((new, _))) => {
                (old.bytes()[..old.hoff()] != new.bytes()[..new.hoff()]).then_some(Change::Altered)
            }
        }
    }

    /// The differences in words, as in `t_xmax was 0`.
    fn differences(self, new: Self) -> Vec<String> {
        let (Some((old, _)), Some((new_tuple, _))) = (self.tuple, new.tuple) else {
            return vec![match self.pointer.state() {
                PointerState::Normal => "it had a tuple".into(),
                PointerState::Redirect => format!("it redirected to {}", self.pointer.offset()),
                state => format!("it was {}", state.name()),
            }];
        };
        let was =
            |name: &str, [old, new]: [String; 2]| (old != new).then(|| format!("{name} was {old}"));
        let both = [old, new_tuple];
        let only_in = |verb: &str, own: Tuple, other: Tuple| {
            let names = own.flag_names().filter(|name| !other.flag_names().any(|its| its == *name));
            let names = Vec::from_iter(names);
            (!names.is_empty()).then(|| format!("{verb} {}", names.join(" ")))
        };
        let differences = [
            was("t_xmin", both.map(|tuple| tuple.xmin().to_string())),
            was("t_xmax", both.map(|tuple| tuple.xmax().to_string())),
            was("t_ctid", both.map(|tuple| tuple.ctid().to_string())),
            was("lp_off", [self, new].map(|item| item.pointer.offset().to_string())),
            only_in("gained", new_tuple, old),
            only_in("lost", old, new_tuple),
        ];
        differences.into_iter().flatten().collect()
    }
}

/// Compares pages with those of an earlier fetch or snapshot.
pub struct Comparer<'a> {
    /// The earlier side, and then the later.
    sides: [(&'a ScanContext, VisibilityChecker<'a>); 2],
}

#[derive(Clone, Debug, Default)]
pub struct PageChanges {
    /// The changed items, in rising order. Some may now lie beyond the page's last line pointer.
    pub items: Vec<(ItemNumber, Change)>,
    /// The page's all-visible flag, if that has changed.
    pub all_visible: Option<bool>,
}

impl<'a> Comparer<'a> {
    pub fn new(earlier: &'a ScanContext, later: &'a ScanContext) -> Self {
        Self { sides: [earlier, later].map(|context| (context, context.checker())) }
    }

    fn pages(&self, block: BlockNumber) -> [Option<Page<'a>>; 2] {
        self.sides.each_ref().map(|(context, _)| context.source.relation.valid_page(block))
    }

    fn states(&mut self, pages: [Option<Page<'a>>; 2], item: ItemNumber) -> [ItemState<'a>; 2] {
        [0, 1].map(|side| ItemState::of(pages[side], item, &mut self.sides[side].1))
    }

    pub fn changes(&mut self, block: BlockNumber) -> PageChanges {
        let pages = self.pages(block);
        let lines = pages.iter().flatten().map(|page| page.lines()).max().unwrap_or(0);
        let items = (1..=lines as u16).map(ItemNumber).filter_map(|item| {
            let [old, new] = self.states(pages, item);
            Some((item, old.change_to(new)?))
        });
        let [was, is] = pages.map(|page| page.is_some_and(Page::is_all_visible));
        PageChanges { items: items.collect(), all_visible: (was != is).then_some(is) }
    }

    /// What is stored otherwise than it was, in words.
    pub fn differences(&mut self, block: BlockNumber, item: ItemNumber) -> Vec<String> {
        let [old, new] = self.states(self.pages(block), item);
        let is_same = old.tuple.is_none() && old.pointer == new.pointer;
        if is_same { Vec::new() } else { old.differences(new) }
    }
}

impl PageChanges {
    pub fn of(&self, item: ItemNumber) -> Option<Change> {
        Some(self.items[self.items.binary_search_by_key(&item, |&(item, _)| item).ok()?].1)
    }

    pub fn count(&self) -> usize {
        self.items.len() + usize::from(self.all_visible.is_some())
    }
}
