//! A query with its names resolved against a row layout.

use super::parse::{Call, Predicate};
use super::tokens::{QueryError, Result, spelled};
use super::{Columns, Select, Where};
use crate::heap::column::{IntWidth, Storage};

/// `column` is a position in the row, from 0, here and in [`Condition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    CountRows,
    Count { column: usize },
    Sum { column: usize, width: IntWidth },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub column: usize,
    pub test: Test,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    IsNull,
    IsNotNull,
    /// Every comparison becomes a test for lying inside, or outside, `low..=high`.
    Range {
        width: IntWidth,
        low: i64,
        high: i64,
        inside: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Query {
    /// Of each column up to the last that the query names.
    pub(super) storage: Vec<Storage>,
    pub conditions: Vec<Condition>,
    pub aggregates: Vec<Aggregate>,
    /// A heading for each aggregate.
    pub labels: Vec<String>,
    /// The conditions in their usual spelling, if there are any.
    pub filter_text: Option<String>,
}

impl Query {
    pub fn new(columns: &Columns, select: &Select, filter: &Where) -> Result<Self> {
        let mut resolver = Resolver { columns, needed: 0 };
        let aggregates =
            select.0.iter().map(|call| resolver.aggregate(call)).collect::<Result<_>>()?;
        let conditions = (filter.0.iter())
            .map(|(name, predicate)| resolver.condition(name, *predicate))
            .collect::<Result<Vec<_>>>()?;
        Ok(Self {
            storage: columns.0[..resolver.needed]
                .iter()
                .map(|column| column.kind.storage)
                .collect(),
            labels: select.0.iter().map(Call::to_string).collect(),
            filter_text: (!conditions.is_empty()).then(|| filter.to_string()),
            conditions,
            aggregates,
        })
    }

    /// False for a bare `count(*)`, which never looks inside a tuple.
    #[inline(always)]
    pub fn reads_columns(&self) -> bool {
        !self.storage.is_empty()
    }

    /// Whether the result needs nothing from a row that has met the conditions.
    pub fn only_counts_rows(&self) -> bool {
        self.aggregates.iter().all(|aggregate| *aggregate == Aggregate::CountRows)
    }

    /// The whole query, as in `count(*) where a = 1`.
    pub fn text(&self) -> String {
        let aggregates = self.labels.join(", ");
        match &self.filter_text {
            Some(filter) => format!("{aggregates} where {filter}"),
            None => aggregates,
        }
    }
}

impl Select {
    /// `count(*)`, and the sum of the first integer column if there is one.
    pub fn count_and_sum(columns: &Columns) -> Self {
        let integer = columns.0.iter().find(|column| column.kind.integer.is_some());
        Self(
            [Call::CountRows]
                .into_iter()
                .chain(integer.map(|c| Call::Sum(c.name.clone())))
                .collect(),
        )
    }
}

struct Resolver<'a> {
    columns: &'a Columns,
    /// How many leading columns a tuple must be walked through.
    needed: usize,
}

impl Resolver<'_> {
    fn column(&mut self, name: &str) -> Result<usize> {
        let index = self.columns.find(name)?;
        self.needed = self.needed.max(index + 1);
        Ok(index)
    }

    fn width(&self, column: usize) -> Result<IntWidth> {
        let column = &self.columns.0[column];
        column.kind.integer.ok_or_else(|| {
            QueryError(format!(
                "column {} is not an integer; it can be counted, or tested with `is [not] null`",
                spelled(&column.name)
            ))
        })
    }

    fn aggregate(&mut self, call: &Call) -> Result<Aggregate> {
        Ok(match call {
            Call::CountRows => Aggregate::CountRows,
            Call::Count(name) => Aggregate::Count { column: self.column(name)? },
            Call::Sum(name) => {
                let column = self.column(name)?;
                Aggregate::Sum { column, width: self.width(column)? }
            }
        })
    }

    fn condition(&mut self, name: &str, predicate: Predicate) -> Result<Condition> {
        let column = self.column(name)?;
        let (low, high, inside) = match predicate {
            Predicate::IsNull => return Ok(Condition { column, test: Test::IsNull }),
            Predicate::IsNotNull => return Ok(Condition { column, test: Test::IsNotNull }),
            Predicate::Equal(n) => (n, n, true),
            Predicate::NotEqual(n) => (n, n, false),
            Predicate::Less(n) => (n, i128::MAX, false),
            Predicate::AtLeast(n) => (n, i128::MAX, true),
            Predicate::Greater(n) => (i128::MIN, n, false),
            Predicate::AtMost(n) => (i128::MIN, n, true),
            Predicate::Between(low, high) => (low, high, true),
        };
        let clamped = (low.max(i64::MIN.into()).try_into(), high.min(i64::MAX.into()).try_into());
        let (low, high) = match clamped {
            (Ok(low), Ok(high)) => (low, high),
            // The range lies wholly beyond int8, so it is empty.
            _ => (1, 0),
        };
        Ok(Condition {
            column,
            test: Test::Range { width: self.width(column)?, low, high, inside },
        })
    }
}
