//! The block that a worker is on: finding its visible tuples, and handing them to the query.

use std::ops::Range;

use anyhow::Result;

use super::hot::HotChain;
use super::{Report, SharedScan};
use crate::heap::{BlockNumber, Damage, ItemNumber, Page, Tid, Tuple};
use crate::mvcc::Judge;
use crate::query::Row;

pub(super) struct CurrentBlock<'a> {
    scan: &'a SharedScan<'a>,
    judge: Judge<'a>,
    row: Row,
    number: BlockNumber,
    recheck: bool,
    bytes: Vec<u8>,
    /// `rs_vistuples`, with each tuple's bytes. It follows the chains' roots, so need not rise.
    visible: Vec<(ItemNumber, Range<usize>)>,
    /// `rs_cindex`: the next position to return.
    position: usize,
}

impl<'a> CurrentBlock<'a> {
    pub fn new(scan: &'a SharedScan<'a>) -> Self {
        let geometry = scan.subject.source.relation.geometry();
        Self {
            scan,
            judge: scan.subject.judge(),
            row: Row::new(scan.query),
            number: BlockNumber(0),
            recheck: false,
            bytes: vec![0; geometry.page_size()],
            visible: Vec::with_capacity(geometry.max_items()),
            position: 0,
        }
    }

    /// Reads the entry's block and returns how many tuples are visible: none, if it is damaged.
    pub fn load(&mut self, entry: u32, report: &mut Report) -> Result<usize> {
        let bitmap = &self.scan.prepass.bitmap;
        self.scan.storage.read(entry, &mut self.bytes)?;
        self.number = self.scan.subject.source.relation.block(bitmap.page(entry));
        self.recheck = bitmap.needs_recheck(entry);
        self.visible.clear();
        self.position = 0;
        match self.search_chains(bitmap.items(entry)) {
            Ok(assumed) => report.outcome.assumed += u64::from(assumed),
            Err(damage) => {
                self.visible.clear();
                report.outcome.damage.add(self.number, damage);
            }
        }
        Ok(self.visible.len())
    }

    /// Lists each chain's visible version; there is no all-visible shortcut here. Returns how
    /// many verdicts were assumed.
    fn search_chains(&mut self, roots: impl Iterator<Item = ItemNumber>) -> Result<u32, Damage> {
        let (page, query) = (Page::new(&self.bytes)?, self.scan.query);
        let mut assumed = 0;
        for root in roots {
            let mut chain = HotChain::new(page, root);
            while let Some((item, tuple)) = chain.next(&mut self.judge)? {
                if self.judge.sees(tuple, &mut assumed) {
                    // Checked now, so that a page counts whole or not at all.
                    if query.reads_columns() && self.row.locate(query, tuple).is_err() {
                        return Err(Damage::Columns(item));
                    }
                    let start = page.pointer(item).ok_or(Damage::Changed)?.offset();
                    self.visible.push((item, start..start + tuple.bytes().len()));
                    break;
                }
            }
        }
        Ok(assumed)
    }

    /// Hands the next tuple to the query. Returns false if none is left.
    #[inline]
    pub fn fetch(&mut self, report: &mut Report) -> bool {
        let Some((item, bytes)) = self.visible.get(self.position).cloned() else {
            return false;
        };
        self.position += 1;
        let query = self.scan.query;
        let accepted = Tuple::new(&self.bytes[bytes]).filter(|&tuple| {
            !query.reads_columns()
                || self.row.locate(query, tuple).is_ok()
                    && (!self.recheck || query.accepts(&self.row, tuple))
        });
        if let Some(tuple) = accepted {
            report.outcome.totals.add(query, &self.row, tuple);
            if self.scan.keeps_tids {
                report.tids.push(Tid { block: self.number, item });
            }
        } else {
            report.statistics.removed_by_recheck += 1;
        }
        true
    }
}
