//! A condition, compiled for its column's type, and the loop that tests values against it.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::hint::cold_path;
use std::sync::Arc;

use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive};

use super::cursors::NULL;
use super::field::{Field, Guesses, Key, Reader, Values, with_key};
use crate::heap::Damaged;
use crate::heap::value::{Fixed, Numeric, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    /// A position in the row, from 0.
    pub column: usize,
    pub test: Test,
    /// Whether the server compares the column as it is. One that it casts first can use no index.
    pub is_uncast: bool,
    /// The term of `--where` that it comes from, in its normalized spelling.
    pub text: String,
    pub(super) field: Arc<Field>,
    step: Step,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// The column must be NULL.
    IsNull,
    /// The column must not be NULL.
    IsNotNull,
    /// A comparison of stored integers, or both ends of their `between`.
    Range(KeyRange),
    /// The value must have one of these orderings against the constant.
    Compare(&'static [Ordering], Box<Value>),
    /// The value must be in the sorted `values` if `inside`, and otherwise must not be.
    List { values: Vec<Value>, inside: bool },
}

/// A [`Test`] as it runs on values that need no decoding.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Step {
    Null { is_wanted: bool },
    Range(KeyRange),
    Keys { sorted: Vec<i128>, inside: bool },
    Text,
}

/// A test that a key lies inside `low..=high`, or outside it if not `wants_inside`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyRange {
    low: i128,
    high: i128,
    wants_inside: bool,
    /// Whether it comes from `<>`, for which no index can search.
    pub is_negated: bool,
}

impl KeyRange {
    /// The one range that is the same as one comparison, or as the two ends of `between`.
    pub(super) fn new<'a>(
        field: &Field,
        bounds: impl IntoIterator<Item = (&'a [Ordering], &'a Value)>,
    ) -> Self {
        let (mut low, mut high, mut inside) = (Some(i128::MIN), Some(i128::MAX), true);
        for (accepted, constant) in bounds {
            let [floor, ceiling] = nearest_keys(field, constant);
            match accepted {
                [Less] => high = ceiling.checked_sub(1),
                [Less, Equal] => high = Some(floor),
                [Greater] => low = floor.checked_add(1),
                [Equal, Greater] => low = Some(ceiling),
                _ => (low, high, inside) = (Some(ceiling), Some(floor), accepted == [Equal]),
            }
        }
        let [min, max] = match field.has_narrow_keys() {
            true => [i64::MIN, i64::MAX].map(i128::from),
            false => [i128::MIN, i128::MAX],
        };
        match low.zip(high) {
            Some((low, high)) if low.max(min) <= high.min(max) => Self {
                low: low.max(min),
                high: high.min(max),
                wants_inside: inside,
                is_negated: !inside,
            },
            // To lie inside an empty range is to lie outside the whole one.
            _ => Self { low: min, high: max, wants_inside: !inside, is_negated: !inside },
        }
    }

    #[inline(always)]
    fn accepts<K: Key>(self, key: K) -> bool {
        key.is_within(K::truncated(self.low), K::truncated(self.high)) == self.wants_inside
    }
}

/// The nearest keys at or below a constant, and at or above it.
fn nearest_keys(field: &Field, constant: &Value) -> [i128; 2] {
    let decimals = if field.reader == Reader::Numeric { Fixed::DECIMALS } else { 0 };
    // No integer or numeric has a key as far out as these.
    let beyond = |is_negative| if is_negative { i128::MIN } else { i128::MAX };
    match constant {
        Value::Numeric(Numeric::Finite(number)) => [RoundingMode::Floor, RoundingMode::Ceiling]
            .map(|mode| number.with_scale_round(decimals, mode).into_bigint_and_scale().0)
            .map(|units| units.to_i128().unwrap_or(beyond(units.is_negative()))),
        Value::Numeric(special) => [beyond(*special == Numeric::MinusInfinity); 2],
        Value::Int(number) if decimals > 0 => {
            nearest_keys(field, &Value::Numeric(Numeric::Finite(BigDecimal::from(number))))
        }
        other => [other.key().unwrap_or_default(); 2],
    }
}

impl Condition {
    pub(super) fn new(field: Arc<Field>, test: Test, is_uncast: bool, text: String) -> Self {
        let step = match &test {
            Test::IsNull | Test::IsNotNull => Step::Null { is_wanted: test == Test::IsNull },
            _ if field.reader == Reader::Text => Step::Text,
            Test::Range(range) => Step::Range(*range),
            Test::Compare(orders, value) => {
                Step::Range(KeyRange::new(&field, [(*orders, &**value)]))
            }
            Test::List { values, inside } => {
                let nearest = values.iter().map(|value| nearest_keys(&field, value));
                let exact = nearest.filter(|[floor, ceiling]| floor == ceiling);
                Step::Keys { sorted: exact.map(|[key, _]| key).collect(), inside: *inside }
            }
        };
        Self { column: field.column, test, is_uncast, text, field, step }
    }

    /// Whether it looks at a value, and not only at whether there is one.
    #[inline(always)]
    pub(super) fn reads_values(&self) -> bool {
        !matches!(self.step, Step::Null { .. })
    }

    #[inline(always)]
    pub(super) fn accepts_only_null(&self) -> bool {
        matches!(self.step, Step::Null { is_wanted: true })
    }

    /// Clears `kept` for each of up to 32 rows that fails. One whose fate needs TOAST data passes.
    #[inline(always)]
    pub(super) fn filter(
        &self,
        bytes: &[u8],
        addresses: &[u16],
        kept: &mut [bool],
        guesses: &mut Guesses,
    ) -> Result<(), Damaged> {
        let values = Values { field: &self.field, bytes };
        let rows = Rows { condition: self, values, addresses, kept, guesses };
        match self.step {
            Step::Null { is_wanted } => rows.keep(|at| Some((at == NULL) == is_wanted)),
            Step::Range(range) => {
                with_key!(values, |key| rows.keep(
                    #[inline(always)]
                    |at| Some(range.accepts(key(at)?))
                ))
            }
            Step::Keys { ref sorted, inside } => rows.keep_listed(sorted, inside),
            Step::Text => rows.keep_text(),
        }
    }

    /// Tests a value that its loop could not.
    #[inline(never)]
    fn passes(&self, values: Values, at: u16, guesses: &mut Guesses) -> Result<bool, Damaged> {
        let by_key = match &self.step {
            Step::Range(range) => values.key(at).map(|key| range.accepts(key)),
            Step::Keys { sorted, inside } => {
                values.key(at).map(|key| sorted.binary_search(&key).is_ok() == *inside)
            }
            Step::Null { .. } | Step::Text => None,
        };
        match by_key {
            Some(passes) => Ok(passes),
            None => Ok(self.holds(&values.decode(at, guesses)?) != Some(false)),
        }
    }

    /// Whether a decoded value passes. `None` if that needs TOAST data.
    pub(super) fn holds(&self, value: &Value) -> Option<bool> {
        match &self.test {
            Test::IsNull => Some(false),
            Test::IsNotNull => Some(true),
            Test::Range(range) => value.key().map(|key| range.accepts(key)),
            Test::Compare(orders, constant) => compares(value, orders, constant),
            Test::List { values, inside } => is_in_list(value, values).map(|is| is == *inside),
        }
    }
}

/// The rows that one loop tests.
struct Rows<'a> {
    condition: &'a Condition,
    values: Values<'a>,
    addresses: &'a [u16],
    kept: &'a mut [bool],
    guesses: &'a mut Guesses,
}

impl Rows<'_> {
    /// Keeps the rows that pass `test`. Values for which it has no answer are tested after the
    /// loop, so that the loop itself calls no function.
    #[inline(always)]
    fn keep(self, test: impl Fn(u16) -> Option<bool>) -> Result<(), Damaged> {
        let Self { condition, values, addresses, kept, guesses } = self;
        let mut untested = 0_u32;
        for (row, (kept, &at)) in kept.iter_mut().zip(addresses).enumerate() {
            *kept &= match test(at) {
                Some(passes) => passes,
                None => {
                    cold_path();
                    untested |= u32::from(*kept && at != NULL) << row;
                    at != NULL
                }
            };
        }
        while untested != 0 {
            cold_path();
            let row = untested.trailing_zeros() as usize;
            kept[row] = condition.passes(values, addresses[row], guesses)?;
            untested &= untested - 1;
        }
        Ok(())
    }

    #[inline(never)]
    fn keep_listed(self, sorted: &[i128], inside: bool) -> Result<(), Damaged> {
        let values = self.values;
        with_key!(values, |key| self
            .keep(|at| Some(sorted.binary_search(&Key::widened(key(at)?)).is_ok() == inside)))
    }

    #[inline(never)]
    fn keep_text(self) -> Result<(), Damaged> {
        let values = self.values;
        match &self.condition.test {
            Test::Compare(orders @ ([Equal] | [Less, Greater]), constant) => {
                let (constant, inside) = (constant.text(), orders.len() == 1);
                self.keep(|at| Some((values.text(at)? == constant?) == inside))
            }
            Test::Compare(orders, constant) => {
                let (constant, accepted) =
                    (constant.text(), [Less, Equal, Greater].map(|order| orders.contains(&order)));
                self.keep(|at| Some(accepted[(values.text(at)?.cmp(constant?) as i8 + 1) as usize]))
            }
            Test::List { values: sorted, inside } => self.keep(|at| {
                let found = sorted.binary_search_by_key(&Some(values.text(at)?), Value::text);
                Some(found.is_ok() == *inside)
            }),
            _ => self.keep(|_| None),
        }
    }
}

/// Whether `value` compares with `constant` as `orders` allows. `None` if that needs TOAST data.
fn compares(value: &Value, orders: &[Ordering], constant: &Value) -> Option<bool> {
    match (value, constant) {
        // The out-of-line value's size is enough to show that it is not equal.
        (Value::OutOfLine(pointer), Value::Text(text))
            if !text.is_padded && pointer.size != text.bytes.len() =>
        {
            let [if_less, if_greater] = [Less, Greater].map(|order| orders.contains(&order));
            (if_less == if_greater).then_some(if_less)
        }
        _ => Some(orders.contains(&value.compare(constant)?)),
    }
}

/// Whether `value` is in the sorted `list`. `None` if that depends on an out-of-line value.
fn is_in_list(value: &Value, list: &[Value]) -> Option<bool> {
    if let Value::OutOfLine(_) = value {
        return list.iter().try_fold(false, |_, constant| compares(value, &[Equal], constant));
    }
    let order = |constant: &Value| value.compare(constant).unwrap_or(Less).reverse();
    Some(list.binary_search_by(order).is_ok())
}
