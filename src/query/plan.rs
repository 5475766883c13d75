//! A query with its names resolved against a row layout.

use std::cmp::Ordering::Equal;
use std::sync::Arc;

use itertools::Itertools;

use super::coerce::{Coercion, casts};
use super::columns::{Collation, Column, Role};
use super::condition::{Condition, KeyRange, Test};
use super::field::{Field, Guesses, Values};
use super::layout::Layout;
use super::parse::{Call, Function, Operator, Predicate};
use super::subtotal::Subtotal;
use super::tokens::{QueryError, Result};
use super::{Columns, Select, Where};
use crate::heap::types::Kind;
use crate::text::printable;
use crate::warning::{self, Warning};

#[derive(Clone)]
pub struct Query {
    pub conditions: Vec<Condition>,
    /// Each aggregate's subtotal before any row is added, or `None` for `count(*)`.
    pub(super) aggregates: Vec<Option<Subtotal>>,
    pub(super) layout: Layout,
    /// The field of each condition and aggregate that reads values.
    pub(super) scanned: Vec<Arc<Field>>,
    /// The fields of the sort key.
    pub(super) sorted: Vec<Arc<Field>>,
    /// The fields in `scanned` and `sorted` that can hold a damaged value.
    pub(super) fallible: Vec<Arc<Field>>,
    /// A heading for each aggregate.
    pub labels: Vec<String>,
    /// The conditions in their normalized spelling, if there are any.
    pub filter_text: Option<String>,
    /// The warnings about where a server might give another answer.
    pub warnings: Vec<Warning>,
}

impl Query {
    pub fn new(columns: &Columns, select: &Select, filter: &Where) -> Result<Self> {
        let mut resolver = Resolver { columns, warnings: vec![] };
        let aggregates =
            select.0.iter().map(|call| resolver.aggregate(call)).collect::<Result<_>>()?;
        let mut conditions = Vec::new();
        for (name, predicate) in &filter.0 {
            let field = resolver.field(name)?;
            let is_uncast = !predicate.constants().any(|it| casts(&columns.list[field.column], it));
            let text = Where(vec![(name.clone(), predicate.clone())]).to_string();
            let condition =
                |test| Condition::new(Arc::clone(&field), test, is_uncast, text.clone());
            conditions.extend(resolver.tests(&field, predicate)?.into_iter().map(condition));
        }
        let query = Self {
            labels: select.0.iter().map(Call::to_string).collect(),
            filter_text: (!conditions.is_empty()).then(|| filter.to_string()),
            conditions,
            aggregates,
            layout: Layout::default(),
            scanned: Vec::new(),
            sorted: Vec::new(),
            fallible: Vec::new(),
            warnings: resolver.warnings.into_iter().unique().collect(),
        };
        Ok(query.sorting_by(columns, [].into_iter()))
    }

    /// The same query, which also finds the `wanted` of its table's `columns` for a sort key.
    pub fn sorting_by(&self, columns: &Columns, wanted: impl Iterator<Item = usize>) -> Self {
        let sorted = Vec::from_iter(wanted.map(|column| Arc::new(Field::new(columns, column))));
        let tested = self.conditions.iter().map(|it| (&it.field, it.reads_values()));
        let added = self.aggregates.iter().flatten().map(|it| (&it.field, it.reads_values()));
        let steps = Vec::from_iter(tested.chain(added));
        let scanned = Vec::from_iter(steps.iter().filter(|step| step.1).map(|step| step.0.clone()));
        let fields = steps.iter().map(|step| step.0).chain(&sorted);
        let layout = Layout::new(columns, &Vec::from_iter(fields.map(|field| field.column)));
        let fallible = scanned.iter().chain(&sorted).filter(|field| field.is_fallible());
        let fallible = fallible.unique_by(|field| field.column).cloned().collect();
        Self { layout, scanned, sorted, fallible, ..self.clone() }
    }

    /// Whether the query reads any column. A bare `count(*)` never looks inside a tuple.
    #[inline(always)]
    pub fn reads_columns(&self) -> bool {
        self.layout.columns() > 0
    }

    /// Whether it reads any value, and not only the null bitmap.
    #[inline(always)]
    pub fn reads_values(&self) -> bool {
        !self.scanned.is_empty()
    }

    /// The bits of the null bitmap that belong to a tuple's shape, if that locates every column.
    #[inline(always)]
    pub fn shape_columns(&self) -> Option<u8> {
        self.layout.shape_columns
    }

    /// Whether the result needs nothing from a row that has met the conditions.
    pub fn only_counts_rows(&self) -> bool {
        self.aggregates.iter().all(Option::is_none)
    }

    /// Whether this aggregate's result is a user's text.
    pub fn gives_text(&self, aggregate: usize) -> bool {
        (self.aggregates[aggregate].as_ref())
            .is_some_and(|it| it.is_extreme() && it.field.data_type.kind.is_user_text())
    }

    /// Whether the effect of an accepted row depends on a value that is stored out of line.
    #[cold]
    pub(super) fn is_undecided(&self, bytes: &[u8], address: &dyn Fn(usize) -> u16) -> bool {
        let pointer = |field: &Field| {
            let (values, at) = (Values { field, bytes }, address(field.column));
            values.is_out_of_line(at).then(|| values.decode(at, &mut Guesses::default()).ok())?
        };
        let is_open = |it: &Condition| pointer(&it.field).is_some_and(|at| it.holds(&at).is_none());
        let mut subtotals = self.aggregates.iter().flatten();
        self.conditions.iter().any(is_open)
            || subtotals.any(|it| it.reads_values() && pointer(&it.field).is_some())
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
    warnings: Vec<Warning>,
}

impl Resolver<'_> {
    fn field(&self, name: &str) -> Result<Arc<Field>> {
        Ok(Arc::new(Field::new(self.columns, self.columns.find(name)?)))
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

    fn aggregate(&mut self, call: &Call) -> Result<Option<Subtotal>> {
        let Call::Of(function, name) = call else { return Ok(None) };
        let field = self.field(name)?;
        let column = field.column;
        match (function, field.data_type.kind) {
            (Function::Count, _)
            | (
                Function::Sum,
                Kind::Int(_) | Kind::Float4 | Kind::Float8 | Kind::Numeric | Kind::Interval,
            ) => {}
            (Function::Sum, _) => return Err(bad_type(&self.columns.list[column], "summed")),
            (Function::Min | Function::Max, _) => {
                self.check_comparable(column, true)?;
                if self.columns.list[column].data_type.is_one_byte_char() {
                    let cause = "the server takes min and max of a \"char\" as text, under its database's collation";
                    let remedy = "ask the server, or add --inexact for the order of the bytes";
                    self.warnings.push(Warning::new(warning::Kind::Collation, cause, remedy));
                }
            }
        }
        Ok(Some(Subtotal::new(field, *function)))
    }

    fn tests(&mut self, field: &Field, predicate: &Predicate) -> Result<Vec<Test>> {
        let index = field.column;
        let bounds = match predicate {
            Predicate::IsNull => return Ok(vec![Test::IsNull]),
            Predicate::IsNotNull => return Ok(vec![Test::IsNotNull]),
            Predicate::List(inside, constants) => {
                self.check_comparable(index, false)?;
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
        if field.data_type.kind.stored_integer().is_some() {
            let bounds = bounds.iter().map(|(orders, value)| (*orders, value));
            return Ok(vec![Test::Range(KeyRange::new(field, bounds))]);
        }
        Ok(bounds.into_iter().map(|(orders, value)| Test::Compare(orders, value.into())).collect())
    }

    fn coercion(&mut self, column: usize) -> Coercion<'_> {
        let columns = self.columns;
        Coercion { column: &columns.list[column], columns, warnings: &mut self.warnings }
    }
}

fn bad_type(column: &Column, verb: &str) -> QueryError {
    let remedy = "it can be counted, or tested with `is [not] null`";
    column.type_error(&format!("which cannot be {verb}; {remedy}"))
}
