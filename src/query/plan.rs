//! A query with its names resolved against a row layout.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive};
use itertools::Itertools;

use super::coerce::{Coercion, casts};
use super::columns::{Collation, Column, Role};
use super::parse::{Call, Function, Operator, Predicate};
use super::tokens::{QueryError, Result};
use super::{Columns, Select, Where};
use crate::heap::column::{IntWidth, Storage};
use crate::heap::types::Kind;
use crate::heap::value::{Numeric, Value};
use crate::text::printable;
use crate::warning::{self, Warning};

/// An aggregate to compute. Here and in [`Condition`], `column` is a position in the row, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    CountRows,
    Count { column: usize },
    Sum { column: usize, width: IntWidth },
    Fold { column: usize, fold: Fold },
}

/// An aggregate that needs each value decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    /// Keeps the current value if it has this ordering against the next: `Less` for `min`.
    Keep(Ordering),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: usize,
    pub test: Test,
    /// Whether the server compares the column as it is. One that it casts first can use no index.
    pub is_uncast: bool,
    /// The term of `--where` that it comes from, in its normalized spelling.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The column must be NULL.
    IsNull,
    /// The column must not be NULL.
    IsNotNull,
    /// Every comparison of stored integers becomes a test for lying inside, or outside, `low..=high`.
    Range { width: IntWidth, low: i64, high: i64, inside: bool },
    /// The decoded value must have one of these orderings against the constant.
    Compare(&'static [Ordering], Box<Value>),
    /// The decoded value must be in the sorted `values` if `inside`, and otherwise must not be.
    List { values: Vec<Value>, inside: bool },
}

#[derive(Clone)]
pub struct Query {
    /// The table's columns, up to the last one that the query names.
    pub(super) columns: Columns,
    /// The storage of each of `columns`, packed for the walk along a tuple.
    pub(super) storage: Vec<Storage>,
    /// The columns whose values must be decoded.
    pub(super) decoded: Vec<usize>,
    pub conditions: Vec<Condition>,
    pub aggregates: Vec<Aggregate>,
    /// A heading for each aggregate.
    pub labels: Vec<String>,
    /// The conditions in their normalized spelling, if there are any.
    pub filter_text: Option<String>,
    /// The warnings about where a server might give another answer.
    pub warnings: Vec<Warning>,
    /// The maximum number of columns that a tuple can have.
    pub(super) max_natts: usize,
}

impl Query {
    pub fn new(columns: &Columns, select: &Select, filter: &Where) -> Result<Self> {
        let mut resolver = Resolver { columns, needed: 0, decoded: vec![], warnings: vec![] };
        let aggregates =
            select.0.iter().map(|call| resolver.aggregate(call)).collect::<Result<_>>()?;
        let mut conditions = Vec::new();
        for (name, predicate) in &filter.0 {
            let column = resolver.column(name)?;
            let tests = resolver.tests(column, predicate)?;
            let is_uncast = !predicate.constants().any(|it| casts(&columns.list[column], it));
            let text = Where(vec![(name.clone(), predicate.clone())]).to_string();
            let condition = |test| Condition { column, test, is_uncast, text: text.clone() };
            conditions.extend(tests.into_iter().map(condition));
        }
        let list = columns.list[..resolver.needed].to_vec();
        Ok(Self {
            storage: list.iter().map(|column| column.data_type.storage).collect(),
            columns: Columns { list, session: None, ..*columns },
            max_natts: if columns.is_complete { columns.list.len() } else { usize::MAX },
            decoded: resolver.decoded.into_iter().unique().collect(),
            labels: select.0.iter().map(Call::to_string).collect(),
            filter_text: (!conditions.is_empty()).then(|| filter.to_string()),
            conditions,
            aggregates,
            warnings: resolver.warnings.into_iter().unique().collect(),
        })
    }

    /// The same query, which also finds the `wanted` of its table's `columns` for a sort key.
    pub fn sorting_by(
        &self,
        columns: &Columns,
        wanted: impl Iterator<Item = usize> + Clone,
    ) -> Self {
        let needed = wanted.clone().map(|column| column + 1).fold(self.storage.len(), usize::max);
        let list = columns.list[..needed].to_vec();
        let is_decoded = |&column: &usize| list[column].data_type.kind.stored_integer().is_none();
        let decoded =
            self.decoded.iter().copied().chain(wanted.filter(is_decoded)).unique().collect();
        let storage = list.iter().map(|column| column.data_type.storage).collect();
        let columns = Columns { list, ..self.columns.clone() };
        Self { storage, decoded, columns, ..self.clone() }
    }

    /// Whether the query reads any column. A bare `count(*)` never looks inside a tuple.
    #[inline(always)]
    pub fn reads_columns(&self) -> bool {
        !self.storage.is_empty()
    }

    /// Whether the result needs nothing from a row that has met the conditions.
    pub fn only_counts_rows(&self) -> bool {
        self.aggregates.iter().all(|aggregate| *aggregate == Aggregate::CountRows)
    }

    /// Whether this aggregate's result is a user's text.
    pub fn gives_text(&self, aggregate: usize) -> bool {
        matches!(self.aggregates[aggregate], Aggregate::Fold { column, .. }
            if self.columns.list[column].data_type.kind.is_user_text())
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
        let is_summed = |column: &&Column| {
            column.role == Role::Ordinary && matches!(column.data_type.kind, Kind::Int(_))
        };
        let sum = columns.list.iter().find(is_summed);
        let sum = sum.map(|column| Call::Of(Function::Sum, column.name.clone()));
        Self([Call::CountRows].into_iter().chain(sum).collect())
    }
}

struct Resolver<'a> {
    columns: &'a Columns,
    /// How many leading columns a tuple must be walked through.
    needed: usize,
    decoded: Vec<usize>,
    warnings: Vec<Warning>,
}

impl Resolver<'_> {
    fn column(&mut self, name: &str) -> Result<usize> {
        let index = self.columns.find(name)?;
        self.needed = self.needed.max(index + 1);
        Ok(index)
    }

    /// Refuses a type that has no order, and warns of text that the server compares otherwise.
    fn check_comparable(&mut self, column: usize, needs_order: bool) -> Result<()> {
        let column = &self.columns.list[column];
        if matches!(column.data_type.kind, Kind::Document | Kind::Other) {
            return Err(bad_type(column, "compared here"));
        }
        if let Some(collation) = &column.collation
            && (needs_order || !collation.is_deterministic)
        {
            let name = column.spelled();
            self.warnings.push(match *collation == Collation::unknown() {
                true => Warning::new(
                    warning::Kind::Collation,
                    format!("the order of {name} depends on its database's collation, which no catalog gives"),
                    "if that orders text by its bytes, write COLLATE \"C\" after its type in --columns",
                ),
                false => Warning::new(
                    warning::Kind::Collation,
                    format!("{name} has the collation {}, and only bytes can be compared here", printable(&collation.name)),
                    "ask the server, or add --inexact for the answer under COLLATE \"C\"",
                ),
            });
        }
        Ok(())
    }

    fn aggregate(&mut self, call: &Call) -> Result<Aggregate> {
        let Call::Of(function, name) = call else { return Ok(Aggregate::CountRows) };
        let column = self.column(name)?;
        let fold = match (function, self.columns.list[column].data_type.kind) {
            (Function::Count, _) => return Ok(Aggregate::Count { column }),
            (Function::Sum, Kind::Int(width)) => return Ok(Aggregate::Sum { column, width }),
            (Function::Sum, Kind::Float4 | Kind::Float8 | Kind::Numeric | Kind::Interval) => {
                Fold::Sum
            }
            (Function::Sum, _) => return Err(bad_type(&self.columns.list[column], "summed")),
            (Function::Min | Function::Max, _) => {
                self.check_comparable(column, true)?;
                if self.columns.list[column].data_type.is_one_byte_char() {
                    let cause = "the server takes min and max of a \"char\" as text, under its database's collation";
                    let remedy = "ask the server, or add --inexact for the order of the bytes";
                    self.warnings.push(Warning::new(warning::Kind::Collation, cause, remedy));
                }
                Fold::Keep(if *function == Function::Min { Less } else { Greater })
            }
        };
        self.decoded.push(column);
        Ok(Aggregate::Fold { column, fold })
    }

    fn tests(&mut self, index: usize, predicate: &Predicate) -> Result<Vec<Test>> {
        let bounds = match predicate {
            Predicate::IsNull => return Ok(vec![Test::IsNull]),
            Predicate::IsNotNull => return Ok(vec![Test::IsNotNull]),
            Predicate::List(inside, constants) => {
                self.check_comparable(index, false)?;
                self.decoded.push(index);
                let mut values = self.coercion(index).list(constants)?;
                values.sort_by(|a, b| a.compare(b).unwrap_or(Equal));
                return Ok(vec![Test::List { values, inside: *inside }]);
            }
            Predicate::Compare(operator, constant) => vec![(*operator, constant)],
            Predicate::Between(low, high) => {
                vec![(Operator::AT_LEAST, low), (Operator::AT_MOST, high)]
            }
        };
        self.check_comparable(index, bounds.iter().any(|(operator, _)| operator.needs_order()))?;
        let values = bounds.into_iter().map(|(operator, constant)| {
            Ok((operator.accepted, self.coercion(index).value(constant)?))
        });
        let bounds = values.collect::<Result<Vec<_>>>()?;
        if let Some(width) = self.columns.list[index].data_type.kind.stored_integer() {
            return Ok(vec![range(width, &bounds)]);
        }
        self.decoded.push(index);
        Ok(bounds.into_iter().map(|(orders, value)| Test::Compare(orders, value.into())).collect())
    }

    fn coercion(&mut self, column: usize) -> Coercion<'_> {
        let columns = self.columns;
        Coercion { column: &columns.list[column], columns, warnings: &mut self.warnings }
    }
}

/// The one range that is the same as one comparison, or as the two ends of `between`.
fn range(width: IntWidth, bounds: &[(&[Ordering], Value)]) -> Test {
    let (mut low, mut high, mut inside) = (i128::from(i64::MIN), i128::from(i64::MAX), true);
    for (accepted, value) in bounds {
        let exact = match value {
            Value::Numeric(Numeric::Finite(number)) => number.clone(),
            other => BigDecimal::from(other.integer().unwrap_or_default()),
        };
        // A number outside int8 is replaced by another on the same side, with room to add 1.
        let beyond = if exact.is_negative() { -1 << 100 } else { 1 << 100 };
        let [floor, ceiling] = [RoundingMode::Floor, RoundingMode::Ceiling]
            .map(|mode| exact.with_scale_round(0, mode).to_i64().map_or(beyond, i128::from));
        match accepted {
            [Less] => high = ceiling - 1,
            [Less, Equal] => high = floor,
            [Greater] => low = floor + 1,
            [Equal, Greater] => low = ceiling,
            _ => (low, high, inside) = (ceiling, floor, *accepted == [Equal]),
        }
    }
    let clamped = (low.max(i64::MIN.into()).try_into(), high.min(i64::MAX.into()).try_into());
    let (low, high) = match clamped {
        (Ok(low), Ok(high)) => (low, high),
        // The range lies wholly beyond int8, so it is empty.
        _ => (1, 0),
    };
    Test::Range { width, low, high, inside }
}

fn bad_type(column: &Column, verb: &str) -> QueryError {
    let remedy = "it can be counted, or tested with `is [not] null`";
    column.type_error(&format!("which cannot be {verb}; {remedy}"))
}
