//! Following a HOT chain, as `heap_hot_search_buffer` does.
//!
//! An update that changes no indexed column, and finds room on the page, adds no index entry. The
//! index keeps pointing at the chain's root, and the versions are linked by `t_ctid`:
//!
//! ```text
//! index → item 3 (redirect) → item 40 (old version) → item 52 (current version)
//! ```

use crate::heap::{Damage, ItemNumber, Page, PointerState, Tuple, Xid};
use crate::mvcc::VisibilityChecker;

pub(super) struct HotChain<'a> {
    page: Page<'a>,
    root: ItemNumber,
    /// The version last returned.
    current: Option<Tuple<'a>>,
    hops: usize,
}

impl<'a> HotChain<'a> {
    pub fn new(page: Page<'a>, root: ItemNumber) -> Self {
        Self { page, root, current: None, hops: 0 }
    }

    /// The next version, oldest first.
    #[inline(always)]
    pub fn next(
        &mut self,
        checker: &mut VisibilityChecker,
    ) -> Result<Option<(ItemNumber, Tuple<'a>)>, Damage> {
        let found = match self.current {
            None => self.first()?,
            Some(tuple) if tuple.is_hot_updated() => {
                self.successor(tuple, checker.updater(tuple))?
            }
            Some(_) => None,
        };
        if let Some((_, tuple)) = found {
            self.current = Some(tuple);
            self.hops += 1;
            if self.hops > self.page.lines() {
                return Err(Damage::ChainLoop(self.root));
            }
        }
        Ok(found)
    }

    #[inline(always)]
    fn first(&self) -> Result<Option<(ItemNumber, Tuple<'a>)>, Damage> {
        match self.page.pointer(self.root) {
            Some(pointer) if pointer.state() == PointerState::Redirect => {
                let target = self.version(ItemNumber(pointer.offset() as u16))?;
                target.map(Some).ok_or(Damage::Redirect(self.root))
            }
            // A heap-only tuple is the middle of some other root's chain.
            _ => Ok(self.version(self.root)?.filter(|(_, tuple)| !tuple.is_heap_only())),
        }
    }

    /// The slot may have been reused since, so its tuple must come from the same update.
    fn successor(
        &self,
        old: Tuple,
        updater: Option<Xid>,
    ) -> Result<Option<(ItemNumber, Tuple<'a>)>, Damage> {
        let follows = |new: &Tuple| updater.is_none_or(|updater| updater == new.xmin());
        Ok(self.version(old.ctid().item)?.filter(|(_, new)| follows(new)))
    }

    #[inline(always)]
    fn version(&self, item: ItemNumber) -> Result<Option<(ItemNumber, Tuple<'a>)>, Damage> {
        let Some(pointer) = self.page.pointer(item).filter(|pointer| pointer.is_normal()) else {
            return Ok(None);
        };
        Ok(Some((item, self.page.tuple_or_damage(pointer)?)))
    }
}
