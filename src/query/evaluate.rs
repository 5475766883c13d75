//! Running a query on one tuple at a time.

use std::cmp::Ordering;

use super::{Aggregate, Condition, Fold, Query, Row, Test};
use crate::heap::Tuple;
use crate::heap::value::Value;
use crate::text::{counted, printable};

/// The running state of a count, or of a sum of integers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subtotal {
    /// The number of values that were not NULL.
    pub count: u64,
    /// The sum, which cannot overflow: a relation has under 2^43 rows, of under 2^63 each.
    pub sum: i128,
}

/// The running state of an [`Aggregate::Fold`].
#[derive(Clone, Debug, PartialEq)]
struct Folded {
    fold: Fold,
    value: Option<Value>,
    is_out_of_range: bool,
}

impl Folded {
    fn add(&mut self, next: &Value) {
        match (&self.value, self.fold) {
            (Some(so_far), Fold::Sum) => {
                self.value = so_far.plus(next);
                self.is_out_of_range |= self.value.is_none();
            }
            (Some(kept), Fold::Keep(order)) if kept.compare(next) == Some(order) => {}
            _ => self.value = Some(next.clone()),
        }
    }
}

/// A query's result so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Totals {
    pub rows: u64,
    /// A subtotal for each aggregate.
    pub subtotals: Vec<Subtotal>,
    /// A running state for each [`Aggregate::Fold`].
    folded: Vec<Folded>,
    /// The number of rows whose effect on the result depends on a value stored out of line.
    undecided: u64,
}

impl Totals {
    /// A count with no aggregates, which is all that a trace keeps.
    pub fn of_count(rows: u64) -> Self {
        Self { rows, subtotals: Vec::new(), folded: Vec::new(), undecided: 0 }
    }

    pub fn new(query: &Query) -> Self {
        let start = |aggregate: &Aggregate| match *aggregate {
            Aggregate::Fold { fold, .. } => {
                Some(Folded { fold, value: None, is_out_of_range: false })
            }
            _ => None,
        };
        Self {
            rows: 0,
            subtotals: vec![Subtotal::default(); query.aggregates.len()],
            folded: query.aggregates.iter().filter_map(start).collect(),
            undecided: 0,
        }
    }

    /// Starts a page's totals, which join `whole` only if the page has no damage. Folds continue
    /// from `whole`'s values, so that floats are added in the server's order and round alike.
    #[inline(always)]
    pub fn begin_page(&mut self, whole: &Self) {
        (self.rows, self.undecided) = (0, 0);
        self.subtotals.fill(Subtotal::default());
        if !whole.folded.is_empty() {
            self.folded.clone_from(&whole.folded);
        }
    }

    #[inline(always)]
    pub fn take_page(&mut self, page: &mut Self) {
        self.add_counts(page);
        std::mem::swap(&mut self.folded, &mut page.folded);
    }

    /// Adds another worker's totals.
    pub fn merge(&mut self, other: &Self) {
        self.add_counts(other);
        for (mine, theirs) in self.folded.iter_mut().zip(&other.folded) {
            mine.is_out_of_range |= theirs.is_out_of_range;
            theirs.value.iter().for_each(|value| mine.add(value));
        }
    }

    #[inline(always)]
    fn add_counts(&mut self, other: &Self) {
        self.rows += other.rows;
        self.undecided += other.undecided;
        for (mine, theirs) in self.subtotals.iter_mut().zip(&other.subtotals) {
            mine.count += theirs.count;
            mine.sum += theirs.sum;
        }
    }

    /// Adds the tuple that `row` has located.
    #[inline(always)]
    pub fn add(&mut self, query: &Query, row: &Row, tuple: Tuple) {
        self.rows += 1;
        for (subtotal, aggregate) in self.subtotals.iter_mut().zip(&query.aggregates) {
            match *aggregate {
                Aggregate::CountRows | Aggregate::Fold { .. } => {}
                Aggregate::Count { column } => subtotal.count += u64::from(!row.is_null(column)),
                Aggregate::Sum { column, width } => {
                    if let Some(number) = row.integer(query, tuple, column, width) {
                        subtotal.count += 1;
                        subtotal.sum += i128::from(number);
                    }
                }
            }
        }
        if !query.decoded.is_empty() {
            self.add_decoded(query, row);
        }
    }

    #[inline(never)]
    fn add_decoded(&mut self, query: &Query, row: &Row) {
        let mut is_decided = query.conditions.iter().all(|condition| match &condition.test {
            Test::Compare(orders, constant) => {
                holds(row.value(condition.column), orders, constant).is_some()
            }
            Test::List { values, .. } => is_in_list(row.value(condition.column), values).is_some(),
            _ => true,
        });
        let values = query.aggregates.iter().filter_map(|aggregate| match *aggregate {
            Aggregate::Fold { column, .. } => Some(row.value(column)),
            _ => None,
        });
        for (folded, value) in self.folded.iter_mut().zip(values) {
            match value {
                Some(Value::OutOfLine(_)) => is_decided = false,
                Some(value) => folded.add(value),
                None => {}
            }
        }
        self.undecided += u64::from(!is_decided);
    }

    /// The reason why the totals are not a correct result, if they are not.
    pub fn failure(&self) -> Option<String> {
        if self.undecided > 0 {
            return Some(format!(
                "the result depends on values stored out of line, which are not read, in {}; \
                 leave those rows out with a condition on another column",
                counted(self.undecided, "row")
            ));
        }
        let overflows = self.folded.iter().any(|folded| folded.is_out_of_range);
        overflows.then(|| "a sum is out of range for its type; sum fewer rows with --where".into())
    }

    /// Whether the server is sure to print each aggregate's text as [`Self::values`] does.
    pub fn is_text_exact(&self) -> bool {
        self.folded.iter().all(|folded| match &folded.value {
            Some(Value::Text(text)) => text.encoding.decodes_exactly(&text.bytes),
            _ => true,
        })
    }

    /// Each aggregate as psql prints it, not yet safe to show. A sum of nothing is NULL.
    pub fn values(&self, query: &Query) -> Vec<Option<String>> {
        let mut folded = self.folded.iter();
        let value = |(aggregate, subtotal): (&Aggregate, &Subtotal)| match aggregate {
            Aggregate::CountRows => Some(self.rows.to_string()),
            Aggregate::Count { .. } => Some(subtotal.count.to_string()),
            Aggregate::Sum { .. } => (subtotal.count > 0).then(|| subtotal.sum.to_string()),
            Aggregate::Fold { .. } => folded.next()?.value.as_ref().map(Value::to_string),
        };
        query.aggregates.iter().zip(&self.subtotals).map(value).collect()
    }

    /// As in `count(*) = 3, sum(c) = NULL`, safe to show.
    pub fn labelled(&self, query: &Query) -> String {
        let pair = |(label, value): (&String, Option<String>)| {
            format!("{label} = {}", printable(value.as_deref().unwrap_or("NULL")))
        };
        if let Some(failure) = self.failure() {
            return format!("n/a: {failure}");
        }
        query.labels.iter().zip(self.values(query)).map(pair).collect::<Vec<_>>().join(", ")
    }
}

impl Query {
    /// Whether the tuple that `row` has located meets every condition. A condition that depends on
    /// an out-of-line value passes, and [`Totals::add`] counts the row as undecided.
    #[inline(always)]
    pub fn accepts(&self, row: &Row, tuple: Tuple) -> bool {
        self.meets(&self.conditions, row, tuple)
    }

    /// As [`Self::accepts`], for some of the query's conditions.
    #[inline(always)]
    pub fn meets(&self, conditions: &[Condition], row: &Row, tuple: Tuple) -> bool {
        conditions.iter().all(|condition| {
            let column = condition.column;
            match condition.test {
                Test::IsNull => row.is_null(column),
                Test::IsNotNull => !row.is_null(column),
                Test::Range { width, low, high, inside } => row
                    .integer(self, tuple, column, width)
                    .is_some_and(|number| (low..=high).contains(&number) == inside),
                Test::Compare(orders, ref constant) => {
                    holds(row.value(column), orders, constant).unwrap_or(true)
                }
                Test::List { ref values, inside } => {
                    !row.is_null(column)
                        && is_in_list(row.value(column), values).is_none_or(|is| is == inside)
                }
            }
        })
    }
}

/// Whether `value` compares with `constant` as `orders` allows. `None` if that needs TOAST data.
#[inline(never)]
fn holds(value: Option<&Value>, orders: &[Ordering], constant: &Value) -> Option<bool> {
    match (value, constant) {
        (None, _) => Some(false),
        // The out-of-line value's size is enough to show that it is not equal.
        (Some(Value::OutOfLine(pointer)), Value::Text(text))
            if !text.is_padded && pointer.size != text.bytes.len() =>
        {
            let [if_less, if_greater] =
                [Ordering::Less, Ordering::Greater].map(|order| orders.contains(&order));
            (if_less == if_greater).then_some(if_less)
        }
        (Some(value), _) => Some(orders.contains(&value.compare(constant)?)),
    }
}

/// Whether `value` is in the sorted `list`. `None` if that depends on an out-of-line value.
#[inline(never)]
fn is_in_list(value: Option<&Value>, list: &[Value]) -> Option<bool> {
    match value {
        None => Some(false),
        Some(Value::OutOfLine(_)) => {
            list.iter().try_fold(false, |_, constant| holds(value, &[Ordering::Equal], constant))
        }
        Some(value) => {
            let order =
                |constant: &Value| value.compare(constant).unwrap_or(Ordering::Less).reverse();
            Some(list.binary_search_by(order).is_ok())
        }
    }
}
