//! A query's result so far.

use super::Query;
use super::subtotal::Subtotal;
use crate::heap::value::Value;
use crate::text::{counted, printable};

#[derive(Clone, Debug, PartialEq)]
pub struct Totals {
    pub rows: u64,
    /// One for each aggregate but `count(*)`.
    pub(super) subtotals: Vec<Subtotal>,
    /// The number of rows whose effect on the result depends on a value stored out of line.
    pub(super) undecided: u64,
    /// False if only the count of rows is known, as in a trace, which keeps no aggregates.
    pub has_values: bool,
}

impl Totals {
    /// A count with no aggregates, which is all that a trace keeps.
    pub fn of_count(rows: u64) -> Self {
        Self { rows, subtotals: Vec::new(), undecided: 0, has_values: false }
    }

    pub fn new(query: &Query) -> Self {
        let subtotals = query.aggregates.iter().flatten().cloned().collect();
        Self { rows: 0, subtotals, undecided: 0, has_values: true }
    }

    /// Takes the state of other totals of the same query. A page is added to such a copy, which is
    /// kept only if the page has no damage.
    #[inline(always)]
    pub fn continue_from(&mut self, other: &Self) {
        (self.rows, self.undecided) = (other.rows, other.undecided);
        for (mine, theirs) in self.subtotals.iter_mut().zip(&other.subtotals) {
            mine.continue_from(theirs);
        }
    }

    /// Adds another worker's totals.
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.undecided += other.undecided;
        for (mine, theirs) in self.subtotals.iter_mut().zip(&other.subtotals) {
            mine.merge(theirs);
        }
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
        let overflows = self.subtotals.iter().any(|subtotal| subtotal.is_out_of_range);
        overflows.then(|| "a sum is out of range for its type; sum fewer rows with --where".into())
    }

    /// Whether the server is sure to print each aggregate's text as [`Self::values`] does.
    pub fn is_text_exact(&self) -> bool {
        self.subtotals.iter().all(|subtotal| match subtotal.result() {
            Some(Value::Text(text)) => text.encoding.decodes_exactly(&text.bytes),
            _ => true,
        })
    }

    /// Each aggregate as psql prints it, not yet safe to show.
    pub fn values(&self, query: &Query) -> Vec<Option<String>> {
        let mut subtotals = self.subtotals.iter();
        let value = |aggregate: &Option<Subtotal>| match aggregate {
            None => Some(Some(self.rows.to_string())),
            Some(_) => Some(subtotals.next()?.result().map(|value| value.to_string())),
        };
        query.aggregates.iter().map_while(value).collect()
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
