//! Building the bitmap that a table's indexes would give, in one pass over the heap.
//!
//! Each index has a bitmap of its own within `work_mem`, and BitmapAnd intersects them.

mod collector;
mod index_order;
mod index_use;
mod indexes;
mod lossy;
mod simplehash;
mod tidbitmap;

use anyhow::Result;
use itertools::{Itertools, chain};

use self::collector::Collector;
pub use self::index_use::IndexUse;
pub use self::indexes::IndexPlan;
pub use self::lossy::WorkMem;
pub use self::tidbitmap::TidBitmap;
use crate::heap::{Page, Tid, Tuple, visibility_map};
use crate::progress::Progress;
use crate::query::{Condition, Guesses, Query, Row};
use crate::scan::{DamageReport, ScanContext};
use crate::source::Relation;
use crate::text::counted;
use crate::warning::{Kind, Warning};

/// Which rows are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Those that meet the index conditions.
    Matching,
    /// For a query without conditions: a fixed, scattered one TID in this many.
    OneIn(u64),
}

impl Selection {
    /// Whether a tuple is wanted. `row` must have checked it.
    #[inline]
    pub(super) fn accepts(
        self,
        conditions: &[Condition],
        row: &mut Row,
        tid: Tid,
        tuple: Tuple,
    ) -> bool {
        match self {
            Self::Matching => row.meets(conditions, tuple) == Ok(true),
            Self::OneIn(share) => {
                let seed = u64::from(tid.block.0) << 16 | u64::from(tid.item.0);
                fastrand::Rng::with_seed(seed).u64(..) <= u64::MAX / share
            }
        }
    }
}

pub struct BuiltBitmap {
    pub bitmap: TidBitmap,
    pub selection: Selection,
    pub work_mem: WorkMem,
    /// The conditions that the indexes took, those that a recheck tests, and those that every row is
    /// tested against.
    pub index_conditions: Vec<Condition>,
    pub(super) rechecked: Vec<Condition>,
    pub filter: Vec<Condition>,
    pub indexes: IndexUse,
    /// The damaged pages, which were left out of the bitmap.
    pub damage: DamageReport,
    /// What the condition was tested on, which may have left rows out of the bitmap.
    pub guesses: Guesses,
    /// Pages that the visibility map calls all-visible while they themselves do not. The map is
    /// not believed for those.
    stale_map_bits: u64,
}

impl BuiltBitmap {
    /// Builds the bitmap, and reports its progress in pages.
    pub fn run(
        context: &ScanContext,
        query: &Query,
        work_mem: WorkMem,
        progress: &Progress,
    ) -> Result<Self> {
        let relation = &context.source.relation;
        let selection = if query.conditions.is_empty() {
            Selection::OneIn(scatter_for(relation))
        } else {
            Selection::Matching
        };
        let plan = IndexPlan::new(context, query)?;
        let collector = |scan| Collector::new(context, query, scan, selection, work_mem);
        let mut collectors = Vec::from_iter(plan.scans.iter().map(collector));
        let (mut damage, mut stale_map_bits) = (DamageReport::of(relation.faults()), 0);
        for index in relation.pass_from(0) {
            progress.report(index as u64)?;
            let block = relation.block(index);
            let picked = context.page(index).and_then(|page| {
                collectors.iter_mut().try_for_each(|it| it.pick(page, block)).map(|()| page)
            });
            match picked {
                Ok(page) => {
                    let map = &context.source.visibility_map;
                    let is_marked = visibility_map::is_all_visible(map, block, relation.geometry());
                    stale_map_bits += u64::from(is_marked && !page.is_all_visible());
                    let is_all_visible = is_marked && page.is_all_visible();
                    collectors
                        .iter_mut()
                        .try_for_each(|it| it.keep(index, block, is_all_visible))?;
                }
                Err(fault) => damage.add(block, fault),
            }
        }
        // The planner starts with the index that is cheapest to scan.
        if context.chosen_indexes.is_empty() {
            collectors.sort_by_key(|collector| collector.tids);
        }
        let (mut guesses, mut unordered) = (Guesses::default(), Vec::new());
        for collector in &mut collectors {
            guesses.add(collector.row.guesses);
            let is_lossy = collector.fit(relation, progress)?;
            unordered
                .extend(collector.scan.unordered_key(&context.source.columns).filter(|_| is_lossy));
        }
        let most_pages = collectors.iter().map(|it| it.bitmap.entries()).max().unwrap_or(0);
        let indexes = IndexUse {
            names: collectors.iter().filter_map(|it| it.scan.name.clone()).collect(),
            imagined: plan.imagined.clone().map(|(what, _)| what),
            exact_work_mem: WorkMem::for_entries(most_pages, relation.geometry()),
            notes: notes(&plan, &unordered),
        };
        let bitmap =
            collectors.into_iter().map(|it| it.bitmap).reduce(|so_far, next| so_far.and(&next));
        let index_conditions =
            Vec::from_iter(query.conditions.iter().filter(|it| plan.takes(it)).cloned());
        Ok(Self {
            bitmap: bitmap.unwrap_or_default(),
            selection,
            work_mem,
            rechecked: index_conditions
                .iter()
                .filter(|it| !plan.filter.contains(it))
                .cloned()
                .collect(),
            index_conditions,
            filter: plan.filter,
            indexes,
            damage,
            guesses,
            stale_map_bits,
        })
    }

    /// Why `--skip-fetch` will skip less than might be expected.
    pub fn skip_fetch_warning(&self, context: &ScanContext, query: &Query) -> Option<Warning> {
        let warning = |cause: &str, remedy| Some(Warning::new(Kind::UnusedOption, cause, remedy));
        if !query.only_counts_rows() {
            warning(
                "no page can be skipped, since the result needs its rows",
                "ask for count(*) alone",
            )
        } else if !self.filter.is_empty() {
            warning(
                "no page can be skipped, since a filter has to test its rows",
                "keep only the conditions that an index takes",
            )
        } else if context.source.visibility_map.is_empty() {
            warning(
                "no page can be skipped without a visibility map",
                "VACUUM writes one, as FILE_vm",
            )
        } else if self.stale_map_bits > 0 {
            let pages = counted(self.stale_map_bits, "page");
            let cause =
                format!("the visibility map disagrees with {pages}, which cannot be skipped");
            warning(&cause, "copy it together with its table")
        } else {
            None
        }
    }
}

/// A share that gives a small table enough blocks to watch, and a large one not too many.
fn scatter_for(relation: &Relation) -> u64 {
    const SAMPLED_PAGES: usize = 16;
    const WANTED_TIDS: std::ops::RangeInclusive<u64> = 60..=20_000;
    let lines = |index| Page::new(relation.page(index)).map_or(0, |page| page.lines() as u64);
    let sampled: Vec<u64> = relation.spread(SAMPLED_PAGES).map(lines).collect();
    let pages = relation.pages() as u64;
    let items = sampled.iter().sum::<u64>() * pages / sampled.len().max(1) as u64;
    (items / pages.clamp(*WANTED_TIDS.start(), *WANTED_TIDS.end())).max(1)
}

/// `unordered` names the keys of lossy bitmaps whose order is not known.
fn notes(plan: &IndexPlan, unordered: &[String]) -> Vec<String> {
    let imagined = plan.imagined.iter().map(|(what, why)| format!("{why}, so {what} is imagined"));
    let left_out = (!plan.left_out.is_empty()).then(|| {
        let names = plan.left_out.join(" or ");
        format!("a server might use {names}, which is not modelled; --sql shows what it does")
    });
    let unordered = unordered.iter().unique().map(|column| {
        format!("the order of {column} is not known here, so a server may make other pages lossy")
    });
    chain!(imagined, left_out, unordered).collect()
}
