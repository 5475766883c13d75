//! Running a query on one tuple at a time.

use super::{Aggregate, Query, Test};
use crate::heap::column::ColumnWalk;
use crate::heap::{Damaged, Tuple};

/// Where the query's columns lie in the tuple last located.
#[derive(Debug)]
pub struct Row {
    /// An offset in the tuple for each column, or 0 for NULL.
    places: Vec<usize>,
    end: usize,
    /// How many columns a tuple's shape places, as PostgreSQL's `attcacheoff` does: all, or 0.
    shaped_columns: usize,
    /// The shape for which `places` holds.
    shape: u32,
}

impl Row {
    /// No tuple has this shape, since no shape counts so many columns.
    const NO_SHAPE: u32 = u32::MAX;

    pub fn new(query: &Query) -> Self {
        let columns = query.storage.len();
        let follows_shape =
            columns <= 8 && query.storage.iter().all(|column| column.length.is_some());
        let shaped_columns = if follows_shape { columns } else { 0 };
        Self { places: vec![0; columns], end: 0, shaped_columns, shape: Self::NO_SHAPE }
    }

    #[inline(always)]
    pub fn locate(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        if self.shaped_columns == 0 || tuple.shape(self.shaped_columns) != self.shape {
            self.walk(query, tuple)?;
        }
        if self.end <= tuple.bytes().len() { Ok(()) } else { Err(Damaged) }
    }

    #[inline(always)]
    fn walk(&mut self, query: &Query, tuple: Tuple) -> Result<(), Damaged> {
        self.shape = Self::NO_SHAPE;
        let mut walk = ColumnWalk::new(tuple)?;
        for (place, &storage) in self.places.iter_mut().zip(&query.storage) {
            *place = walk.next(storage)?.map_or(0, |bytes| bytes.start);
        }
        self.end = walk.position();
        if self.shaped_columns > 0 {
            self.shape = tuple.shape(self.shaped_columns);
        }
        Ok(())
    }

    /// The column's offset in the tuple, or `None` for NULL.
    #[inline(always)]
    pub fn place(&self, column: usize) -> Option<usize> {
        Some(self.places[column]).filter(|&place| place != 0)
    }

    /// The end of the last column, which is the least length that the tuple can have.
    pub fn end(&self) -> usize {
        self.end
    }

    /// How many leading columns the query needs, if a tuple's shape is enough to place them.
    pub fn shaped_columns(&self) -> Option<usize> {
        Some(self.shaped_columns).filter(|&columns| columns > 0)
    }
}

/// One aggregate's running state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subtotal {
    /// The values that were not NULL.
    pub count: u64,
    /// Cannot overflow: a relation has under 2^43 rows, of under 2^63 each.
    pub sum: i128,
}

/// A query's result so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Totals {
    pub rows: u64,
    pub subtotals: Vec<Subtotal>,
}

impl Totals {
    pub fn new(query: &Query) -> Self {
        Self { rows: 0, subtotals: vec![Subtotal::default(); query.aggregates.len()] }
    }

    pub fn clear(&mut self) {
        self.rows = 0;
        self.subtotals.fill(Subtotal::default());
    }

    pub fn absorb(&mut self, other: &Self) {
        self.rows += other.rows;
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
                Aggregate::CountRows => {}
                Aggregate::Count { column } => {
                    subtotal.count += u64::from(row.place(column).is_some())
                }
                Aggregate::Sum { column, width } => {
                    if let Some(place) = row.place(column) {
                        subtotal.count += 1;
                        subtotal.sum += i128::from(width.read(tuple.bytes(), place));
                    }
                }
            }
        }
    }

    /// Each aggregate as psql prints it. A sum of nothing is NULL.
    pub fn values(&self, query: &Query) -> Vec<Option<String>> {
        let value = |(aggregate, subtotal): (&Aggregate, &Subtotal)| match aggregate {
            Aggregate::CountRows => Some(self.rows.to_string()),
            Aggregate::Count { .. } => Some(subtotal.count.to_string()),
            Aggregate::Sum { .. } => (subtotal.count > 0).then(|| subtotal.sum.to_string()),
        };
        query.aggregates.iter().zip(&self.subtotals).map(value).collect()
    }

    /// As in `count(*) = 3, sum(c) = NULL`.
    pub fn labelled(&self, query: &Query) -> String {
        let pair = |(label, value): (&String, Option<String>)| {
            format!("{label} = {}", value.as_deref().unwrap_or("NULL"))
        };
        query.labels.iter().zip(self.values(query)).map(pair).collect::<Vec<_>>().join(", ")
    }
}

impl Query {
    /// Whether the tuple that `row` has located meets every condition.
    #[inline(always)]
    pub fn accepts(&self, row: &Row, tuple: Tuple) -> bool {
        for condition in &self.conditions {
            let holds = match (condition.test, row.place(condition.column)) {
                (test, None) => matches!(test, Test::IsNull),
                (Test::Range { width, low, high, inside }, Some(place)) => {
                    (low..=high).contains(&width.read(tuple.bytes(), place)) == inside
                }
                (test, Some(_)) => matches!(test, Test::IsNotNull),
            };
            if !holds {
                return false;
            }
        }
        true
    }
}
