//! A query specialized for tuples of one shape.
//!
//! In such tuples each column lies at one offset, or is NULL in all. So tests for NULL are decided
//! beforehand, and only the integers that are there remain to be compared and added.

use super::{Aggregate, Query, Row, Test, Totals};
use crate::heap::column::IntWidth;
use crate::heap::{Damaged, Infomask, Tuple, u64_at};

/// An integer column. Integers are aligned, so each lies within one of the tuple's 8-byte words.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub word: usize,
    /// How many bits of that word lie above the value, and how many are not the value's.
    above: u8,
    spare: u8,
}

impl Field {
    fn new(offset: usize, width: IntWidth) -> Self {
        let spare = 64 - 8 * width as u8;
        let above = spare - 8 * (offset % Tuple::ALIGNMENT) as u8;
        Self { word: offset / Tuple::ALIGNMENT, above, spare }
    }

    #[inline(always)]
    pub fn value(self, word: u64) -> i64 {
        word.cast_signed() << self.above >> self.spare
    }

    #[inline(always)]
    pub fn fills_word(self) -> bool {
        self.spare == 0
    }

    /// The column's byte range within the tuple.
    pub fn bytes(self) -> std::ops::Range<usize> {
        let end = (self.word + 1) * Tuple::ALIGNMENT - usize::from(self.above / 8);
        end - usize::from(8 - self.spare / 8)..end
    }
}

/// A test that a field's value lies inside `low..=high`, or outside it if not `inside`.
#[derive(Clone, Copy, Debug)]
pub struct RangeTest {
    pub field: Field,
    pub low: i64,
    pub high: i64,
    pub inside: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub field: Field,
    pub total: i128,
}

#[derive(Debug, Default)]
pub struct Shaped {
    /// `Tuple::shape` of the tuple that the query was specialized for.
    shape: Option<u32>,
    /// A tuple has that shape if these bits of its flags word have these values: the first pair
    /// if it has a null bitmap, and the second if not.
    keys: [(u64, u64); 2],
    /// The end of the last column, which is the minimum length of a tuple.
    pub end: usize,
    /// Whether any tuple can pass. False if a NULL, or the lack of one, fails some condition.
    pub can_accept: bool,
    pub tests: Vec<RangeTest>,
    pub sums: Vec<Sum>,
    /// The aggregates whose column is not NULL, each with whether it is in `sums`.
    counted: Vec<(usize, bool)>,
}

impl Shaped {
    /// No flags word matches this.
    const NO_KEY: (u64, u64) = (0, 1);

    /// Starts a page whose tuples are expected to be like `model`. Returns false, and then fits no
    /// tuple, unless the model's shape is enough to locate all of the query's columns.
    #[inline(always)]
    pub fn begin(&mut self, query: &Query, row: &mut Row, model: Option<Tuple>) -> bool {
        let columns = row.shaped_columns().unwrap_or(usize::MAX);
        let Some(model) =
            model.filter(|model| (columns..=query.max_natts).contains(&model.natts()))
        else {
            return self.reset();
        };
        let shape = Some(model.shape(columns));
        if self.shape != shape && self.specialize(query, row, model).is_err() {
            return self.reset();
        }
        self.shape = shape;
        self.keys = Self::keys(model, columns);
        self.sums.iter_mut().for_each(|sum| sum.total = 0);
        true
    }

    fn reset(&mut self) -> bool {
        (self.shape, self.keys) = (None, [Self::NO_KEY; 2]);
        self.clear();
        false
    }

    /// Resets the tests and sums to those of a query that reads no column.
    fn clear(&mut self) {
        self.can_accept = true;
        self.tests.clear();
        self.sums.clear();
        self.counted.clear();
    }

    #[inline(always)]
    fn keys(model: Tuple, columns: usize) -> [(u64, u64); 2] {
        let at = |byte: usize, bits: u64| bits << (8 * (byte - Tuple::FLAGS_WORD));
        let has_nulls = at(Tuple::T_INFOMASK, Infomask::HASNULL.bits().into());
        let sizes = at(Tuple::T_INFOMASK2, Tuple::NATTS_MASK.into()) | at(Tuple::T_HOFF, 0xFF);
        let all_present = at(Tuple::T_BITS, (1 << columns) - 1);
        let flags = u64_at(model.bytes(), Tuple::FLAGS_WORD);
        let present = if flags & has_nulls == 0 { all_present } else { flags & all_present };
        let without = (sizes | has_nulls, flags & sizes);
        [
            (sizes | has_nulls | all_present, flags & sizes | has_nulls | present),
            if present == all_present { without } else { Self::NO_KEY },
        ]
    }

    #[inline(never)]
    fn specialize(&mut self, query: &Query, row: &mut Row, model: Tuple) -> Result<(), Damaged> {
        row.locate(query, model)?;
        self.clear();
        self.end = row.end();
        for condition in &query.conditions {
            match (&condition.test, row.offset(condition.column)) {
                (Test::IsNull, None) | (Test::IsNotNull, Some(_)) => {}
                (&Test::Range { width, low, high, inside }, Some(offset)) => self
                    .tests
                    .push(RangeTest { field: Field::new(offset, width), low, high, inside }),
                _ => self.can_accept = false,
            }
        }
        for (number, &aggregate) in query.aggregates.iter().enumerate() {
            let (column, width) = match aggregate {
                Aggregate::CountRows | Aggregate::Fold { .. } => continue,
                Aggregate::Count { column } => (column, None),
                Aggregate::Sum { column, width } => (column, Some(width)),
            };
            if let Some(offset) = row.offset(column) {
                self.counted.push((number, width.is_some()));
                self.sums
                    .extend(width.map(|width| Sum { field: Field::new(offset, width), total: 0 }));
            }
        }
        Ok(())
    }

    /// Whether a tuple with this flags word and length has the shape, and all of its columns.
    #[inline(always)]
    pub fn fits(&self, flags: u64, length: usize) -> bool {
        self.keys.iter().any(|&(bits, values)| flags & bits == values) && length >= self.end
    }

    /// Adds one tuple that fits, if it meets the conditions. `words` start where the tuple does.
    /// `None` if they end too soon, which happens only if the page has just changed.
    #[inline(always)]
    pub fn add(&mut self, words: &[[u8; Tuple::ALIGNMENT]]) -> Option<bool> {
        let value = |field: Field| Some(field.value(u64::from_le_bytes(*words.get(field.word)?)));
        if !self.can_accept {
            return Some(false);
        }
        for test in &self.tests {
            if (test.low..=test.high).contains(&value(test.field)?) != test.inside {
                return Some(false);
            }
        }
        for sum in &mut self.sums {
            sum.total += i128::from(value(sum.field)?);
        }
        Some(true)
    }

    /// Ends the page: adds its sums and its number of accepted `rows` to `totals`.
    #[inline(always)]
    pub fn finish(&self, rows: u64, totals: &mut Totals) {
        totals.rows += rows;
        let mut sums = self.sums.iter();
        for &(number, is_summed) in &self.counted {
            let subtotal = &mut totals.subtotals[number];
            subtotal.count += rows;
            subtotal.sum += if is_summed { sums.next().map_or(0, |sum| sum.total) } else { 0 };
        }
    }
}
