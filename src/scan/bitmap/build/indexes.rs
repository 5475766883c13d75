//! Choosing the indexes that build a bitmap, and the conditions that each one takes.
//!
//! No server is asked to plan, since planning can run a table owner's functions.

use std::cmp::{Ordering, Reverse};

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use crate::heap::types::Kind;
use crate::query::{Columns, Condition, Query, Test, spelled};
use crate::scan::ScanContext;
use crate::source::{Index, Key};

const TRY_SQL: &str = "--sql shows what a real server does with it";

/// One input of the BitmapAnd.
#[derive(Clone)]
pub(super) struct IndexScan {
    /// Safe to show. `None` for an imagined index.
    pub name: Option<String>,
    /// The keys that order its entries, as far as the table's known columns have them.
    pub keys: Vec<Key>,
    pub conditions: Vec<Condition>,
}

pub struct IndexPlan {
    pub(super) scans: Vec<IndexScan>,
    /// The conditions that every row is tested against.
    pub(super) filter: Vec<Condition>,
    /// What the imagined index is, and why there is no real one.
    pub(super) imagined: Option<(String, String)>,
    /// Indexes that are not modelled, and that a server might use, as in `t_a (a hash index)`.
    pub(super) left_out: Vec<String>,
}

impl IndexPlan {
    pub(super) fn takes(&self, condition: &Condition) -> bool {
        is_taken(condition, &self.scans)
    }

    /// Fails if an index that the user chose cannot be used.
    pub fn new(context: &ScanContext, query: &Query) -> Result<Self> {
        let (source, chosen) = (&context.source, &context.chosen_indexes);
        let columns = &source.columns;
        let listed = source.indexes.as_deref().unwrap_or_default();
        let mut scans: Vec<_> = match source.indexes {
            _ if chosen.is_empty() => all_that_apply(listed, query, columns),
            Ok(_) => chosen.iter().map(|name| named(name, listed, query, columns)).try_collect()?,
            Err(why) => bail!(
                "--indexes cannot be followed, since {why}; name the table with --table, in its \
                 data directory or with --dsn"
            ),
        };
        let mut imagined = None;
        if scans.is_empty() {
            let (scan, what) = imagine(query, columns);
            let why =
                source.indexes.as_ref().err().unwrap_or(&"no B-tree index of the table applies");
            imagined = (!query.conditions.is_empty()).then(|| (what, why.to_string()));
            scans.push(scan);
        }
        let filters_booleans =
            imagined.is_none() && listed.iter().any(|index| index.filters_booleans);
        let is_filter = |condition: &&Condition| {
            !is_taken(condition, &scans)
                || filters_booleans
                    && matches!(&condition.test, Test::Compare(_, it) if it.is_boolean())
        };
        let filter = Vec::from_iter(query.conditions.iter().filter(is_filter).cloned());
        let unserved = if imagined.is_some() { &query.conditions } else { &filter };
        let left_out = |index: &Index| {
            let is_named = |key: &Key| unserved.iter().any(|it| it.column == key.column);
            let kind = index.other_kind.filter(|_| index.keys.iter().any(is_named))?;
            Some(format!("{} ({kind})", spelled(&index.name)))
        };
        let left_out = listed.iter().filter(|_| chosen.is_empty()).filter_map(left_out).collect();
        Ok(Self { scans, filter, imagined, left_out })
    }
}

impl IndexScan {
    fn new(name: Option<String>, keys: &[Key], query: &Query, columns: &Columns) -> Self {
        let is_served = |condition: &&Condition| keys.iter().any(|key| serves(key, condition));
        let conditions = query.conditions.iter().filter(is_served).cloned().collect();
        let keys = keys.iter().copied().take_while(|key| key.column < columns.list.len()).collect();
        Self { name, keys, conditions }
    }

    fn of(index: &Index, query: &Query, columns: &Columns) -> Self {
        Self::new(Some(spelled(&index.name)), &index.keys, query, columns)
    }

    /// A key whose order cannot be reproduced here, unless a condition leaves it only one value.
    pub fn unordered_key(&self, columns: &Columns) -> Option<String> {
        let is_fixed = |column| {
            self.conditions.iter().any(|it| {
                it.column == column
                    && matches!(it.test, Test::IsNull | Test::Compare([Ordering::Equal], _))
            })
        };
        let unordered = self.keys.iter().filter(|key| !is_fixed(key.column)).find_map(|key| {
            let column = &columns.list[key.column];
            let is_by_bytes =
                column.collation.is_none() || key.serves_equality && !key.serves_order;
            let is_decoded = !matches!(column.data_type.kind, Kind::Document | Kind::Other);
            (!is_by_bytes || !is_decoded).then_some(column)
        });
        unordered.map(|column| column.spelled())
    }
}

/// Whether a B-tree can search this key for the condition. It has no operator for `<>`.
fn serves(key: &Key, condition: &Condition) -> bool {
    use Ordering::{Equal, Greater, Less};
    let is_searchable = match &condition.test {
        Test::IsNull | Test::IsNotNull => true,
        // The planner rewrites `flag <> true` as `flag = false`.
        Test::Compare([Less, Greater], constant) => constant.is_boolean(),
        Test::Range(range) => !range.is_negated && key.serves_equality,
        Test::List { inside, .. } => *inside && key.serves_equality,
        Test::Compare([Equal], _) => key.serves_equality,
        Test::Compare(..) => key.serves_order,
    };
    condition.column == key.column && condition.is_uncast && is_searchable
}

fn is_taken(condition: &Condition, scans: &[IndexScan]) -> bool {
    scans.iter().any(|scan| scan.conditions.contains(condition))
}

/// Like the planner, this never takes two indexes for one condition. It prefers an index whose first
/// key is searched, then one that takes more conditions, and then one with fewer keys.
fn all_that_apply(listed: &[Index], query: &Query, columns: &Columns) -> Vec<IndexScan> {
    let modelled = listed.iter().filter(|index| index.other_kind.is_none());
    let candidates = modelled.map(|index| IndexScan::of(index, query, columns));
    let rank = |scan: &IndexScan| {
        let is_searched = |key: &Key| scan.conditions.iter().any(|it| it.column == key.column);
        (
            !scan.keys.first().is_some_and(is_searched),
            Reverse(scan.conditions.len()),
            scan.keys.len(),
        )
    };
    let mut scans = Vec::new();
    for scan in candidates.filter(|scan| !scan.conditions.is_empty()).sorted_by_key(rank) {
        if !scan.conditions.iter().any(|condition| is_taken(condition, &scans)) {
            scans.push(scan);
        }
    }
    scans
}

fn named(name: &str, listed: &[Index], query: &Query, columns: &Columns) -> Result<IndexScan> {
    let shown = spelled(name);
    let index = listed.iter().find(|index| index.name == name).ok_or_else(|| match listed {
        [] => anyhow!("the table has no index; leave --indexes out, and one is imagined"),
        _ => anyhow!(
            "the table has no index {shown}; it has {}",
            listed.iter().map(|index| spelled(&index.name)).join(", ")
        ),
    })?;
    if let Some(kind) = index.other_kind {
        bail!("{shown} is {kind}, and only plain B-trees are modelled; {TRY_SQL}");
    }
    let scan = IndexScan::of(index, query, columns);
    ensure!(
        !scan.conditions.is_empty(),
        "{shown}, on {}, can be searched for nothing in --where; leave it out of --indexes",
        column_list(&scan.keys, columns)
    );
    Ok(scan)
}

/// A B-tree on each column that one could be searched by. If there is none, only a partial index
/// could give a bitmap, and it lists its rows in the table's order.
fn imagine(query: &Query, columns: &Columns) -> (IndexScan, String) {
    let searched = query.conditions.iter().filter(|it| serves(&Key::plain(it.column), it));
    let keys = Vec::from_iter(searched.map(|it| it.column).unique().map(Key::plain));
    if keys.is_empty() {
        let scan = IndexScan { name: None, keys, conditions: query.conditions.clone() };
        return (scan, "a partial index of the matching rows".into());
    }
    let what = format!("a B-tree on {}", column_list(&keys, columns));
    (IndexScan::new(None, &keys, query, columns), what)
}

fn column_list(keys: &[Key], columns: &Columns) -> String {
    format!("({})", keys.iter().map(|key| columns.list[key.column].spelled()).join(", "))
}
