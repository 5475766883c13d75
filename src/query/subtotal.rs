//! One aggregate of a column, compiled for its type, and the loop that adds values to it.

use std::cmp::Ordering;
use std::hint::cold_path;
use std::ops::Add;
use std::sync::Arc;

use super::field::{Field, Guesses, Key, Reader, Values, with_key};
use super::parse::Function;
use crate::heap::Damaged;
use crate::heap::types::Kind;
use crate::heap::value::{Fixed, Numeric, Value};
use crate::machine::gather::each_at;

/// The part of an aggregate that needs no decoded value.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
enum Running {
    Count,
    /// These sums cannot overflow: a relation has under 2^43 rows, of under 2^63 each.
    Int2(i128),
    Int4(i128),
    Int8(i128),
    Float4(f32),
    Float8(f64),
    Numeric(Fixed),
    /// The maximum of some integers, after `flip` has been applied. All ones gives the minimum.
    Integer {
        flip: i64,
        max: Option<i64>,
    },
    /// Any other minimum or maximum. For any value but text, this is its key.
    Extreme(Option<i128>),
    /// A sum of intervals is kept among the earlier values, since they decode without allocating.
    Intervals,
}

#[derive(Clone, Debug)]
pub(super) struct Subtotal {
    pub column: usize,
    pub field: Arc<Field>,
    function: Function,
    /// The number of values that were not NULL.
    count: u64,
    /// The aggregate of the values that came before those in `running`.
    earlier: Option<Value>,
    running: Running,
    /// The stored bytes of a running extreme.
    extreme: Vec<u8>,
    pub is_out_of_range: bool,
}

impl Subtotal {
    pub fn new(field: Arc<Field>, function: Function) -> Self {
        let running = Running::start(&field, function);
        let (count, earlier, extreme, is_out_of_range) = Default::default();
        Self {
            column: field.column,
            field,
            function,
            count,
            earlier,
            running,
            extreme,
            is_out_of_range,
        }
    }

    /// Takes the state of another subtotal of the same aggregate.
    #[inline(always)]
    pub fn continue_from(&mut self, other: &Self) {
        (self.count, self.running) = (other.count, other.running);
        self.is_out_of_range = other.is_out_of_range;
        if self.earlier.is_some()
            || other.earlier.is_some()
            || matches!(self.running, Running::Extreme(_))
        {
            self.earlier.clone_from(&other.earlier);
            self.extreme.clone_from(&other.extreme);
        }
    }

    /// Whether it looks at values, and not only at how many there are.
    #[inline(always)]
    pub fn reads_values(&self) -> bool {
        self.function != Function::Count
    }

    #[inline(always)]
    pub fn is_extreme(&self) -> bool {
        matches!(self.function, Function::Min | Function::Max)
    }

    /// Counts values that a count need not see.
    #[inline(always)]
    pub fn add_count(&mut self, values: usize) {
        self.count += values as u64;
    }

    /// Adds the values at `addresses` in order, except for any that is out of line. None may be NULL.
    #[inline(always)]
    pub fn add(
        &mut self,
        bytes: &[u8],
        addresses: &[u16],
        guesses: &mut Guesses,
    ) -> Result<(), Damaged> {
        self.count += addresses.len() as u64;
        match self.add_together(bytes, addresses) {
            Some(()) => Ok(()),
            None => self.add_singly(bytes, addresses, guesses),
        }
    }

    /// Adds the values in one loop, or none of them if one is a default or is rare.
    #[inline(always)]
    fn add_together(&mut self, bytes: &[u8], addresses: &[u16]) -> Option<()> {
        let int2 = || Some(each_at(bytes, addresses)?.map(|it| i64::from(i16::from_le_bytes(it))));
        let int4 = || Some(each_at(bytes, addresses)?.map(|it| i64::from(i32::from_le_bytes(it))));
        let int8 = || Some(each_at(bytes, addresses)?.map(i64::from_le_bytes));
        match &mut self.running {
            Running::Count => {}
            // A page's worth of these cannot overflow 64 bits.
            Running::Int2(sum) => *sum += i128::from(total(0, int2()?)),
            Running::Int4(sum) => *sum += i128::from(total(0, int4()?)),
            Running::Int8(sum) => *sum = total(*sum, int8()?.map(i128::from)),
            Running::Float4(sum) => {
                self.is_out_of_range |=
                    add_floats(sum, each_at(bytes, addresses)?.map(f32::from_le_bytes))
            }
            Running::Float8(sum) => {
                self.is_out_of_range |=
                    add_floats(sum, each_at(bytes, addresses)?.map(f64::from_le_bytes))
            }
            Running::Numeric(running) => {
                let mut sum = *running;
                for &at in addresses {
                    sum = sum.plus(Fixed::of_short(bytes, at.into())?)?;
                }
                *running = sum;
            }
            Running::Integer { .. } if addresses.is_empty() => {}
            Running::Integer { flip, max } => {
                let kept = max.unwrap_or(i64::MIN);
                *max = Some(match self.field.reader {
                    Reader::Int2 => flipped_max(kept, *flip, int2()?),
                    Reader::Int4 => flipped_max(kept, *flip, int4()?),
                    _ => flipped_max(kept, *flip, int8()?),
                })
            }
            Running::Extreme(_) => self.keep_extreme(bytes, addresses)?,
            Running::Intervals => return None,
        }
        Some(())
    }

    /// Of equal values the last is kept, as in the server, since `1.0` and `1.00` print differently.
    #[inline(never)]
    fn keep_extreme(&mut self, bytes: &[u8], addresses: &[u16]) -> Option<()> {
        let (values, is_max) =
            (Values { field: &self.field, bytes }, self.function == Function::Max);
        let Running::Extreme(best) = self.running else { return None };
        let (key, place) = if self.field.reader == Reader::Text {
            let kept = Values { bytes: &self.extreme, ..values }.text(0).filter(|_| best.is_some());
            (0, last_extreme(addresses, kept, is_max, |at| values.text(at))?.1)
        } else {
            with_key!(values, |key| last_key(addresses, best, is_max, key))
                .or_else(|| last_key(addresses, best, is_max, |at| values.key(at)))?
        };
        if let Some(at) = place {
            let stored = values.stored(at).ok()?;
            self.extreme.clear();
            self.extreme.extend_from_slice(stored);
            self.running = Running::Extreme(Some(key));
        }
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn add_singly(
        &mut self,
        bytes: &[u8],
        addresses: &[u16],
        guesses: &mut Guesses,
    ) -> Result<(), Damaged> {
        let field = Arc::clone(&self.field);
        let values = Values { field: &field, bytes };
        for &at in addresses {
            if let Running::Numeric(sum) = &mut self.running
                && let Some(value) = values.fixed(at)
            {
                match sum.plus(value) {
                    Some(next) => *sum = next,
                    None => self.append(Value::Numeric(value.into())),
                }
            } else if self.add_together(values.onward(at), &[0]).is_none() {
                match values.decode(at, guesses)? {
                    Value::OutOfLine(_) => {}
                    value if self.is_extreme() => self.append(value),
                    value => self.fold(value),
                }
            }
        }
        Ok(())
    }

    /// Adds a value that comes after all so far.
    fn append(&mut self, value: Value) {
        let running = self.running_value();
        self.running = Running::start(&self.field, self.function);
        running.into_iter().chain([value]).for_each(|value| self.fold(value));
    }

    /// Adds a value to the earlier ones.
    fn fold(&mut self, next: Value) {
        self.earlier = self.folded(next);
        self.is_out_of_range |= self.earlier.is_none();
    }

    /// The aggregate of the earlier values and `next`, or `None` if that is out of range.
    fn folded(&self, next: Value) -> Option<Value> {
        let Some(earlier) = &self.earlier else { return Some(next) };
        let kept = match self.function {
            Function::Min => Ordering::Less,
            Function::Max => Ordering::Greater,
            Function::Count | Function::Sum => return earlier.plus(&next),
        };
        Some(if earlier.compare(&next) == Some(kept) { earlier.clone() } else { next })
    }

    fn running_value(&self) -> Option<Value> {
        match self.running {
            _ if self.count == 0 => None,
            Running::Count | Running::Intervals | Running::Extreme(None) => None,
            Running::Int2(sum) | Running::Int4(sum) | Running::Int8(sum) => {
                Some(Value::Numeric(Numeric::Finite(sum.into())))
            }
            Running::Float4(sum) => Some(Value::Float4(sum)),
            Running::Float8(sum) => Some(Value::Float8(sum)),
            Running::Numeric(sum) => Some(Value::Numeric(sum.into())),
            Running::Integer { flip, max } => self
                .field
                .decode(&(max? ^ flip).to_le_bytes()[..self.field.data_type.storage.length?])
                .ok(),
            Running::Extreme(Some(_)) => self.field.decode(&self.extreme).ok(),
        }
    }

    /// Adds another worker's subtotal.
    pub fn merge(&mut self, other: &Self) {
        if self.reads_values() {
            other.result().into_iter().for_each(|value| self.append(value));
        }
        self.count += other.count;
        self.is_out_of_range |= other.is_out_of_range;
    }

    /// The aggregate. Of no values, all but a count are NULL.
    pub fn result(&self) -> Option<Value> {
        match self.running_value() {
            _ if !self.reads_values() => Some(Value::Int(self.count.cast_signed())),
            Some(running) => self.folded(running),
            None => self.earlier.clone(),
        }
    }
}

impl PartialEq for Subtotal {
    fn eq(&self, other: &Self) -> bool {
        let summary = |it: &Self| (it.count, it.is_out_of_range, it.result());
        summary(self) == summary(other)
    }
}

impl Running {
    fn start(field: &Field, function: Function) -> Self {
        match (function, field.reader) {
            (Function::Count, _) => Self::Count,
            (Function::Min | Function::Max, Reader::Int2 | Reader::Int4 | Reader::Int8) => {
                Self::Integer { flip: -i64::from(function == Function::Min), max: None }
            }
            (Function::Min | Function::Max, _) => Self::Extreme(None),
            (_, Reader::Int2) => Self::Int2(0),
            (_, Reader::Int4) => Self::Int4(0),
            (_, Reader::Int8) => Self::Int8(0),
            // The server starts with the first value. Only minus zero leaves every value as it is.
            (_, Reader::Float8) => Self::Float8(-0.0),
            _ if field.data_type.kind == Kind::Float4 => Self::Float4(-0.0),
            (_, Reader::Numeric) => Self::Numeric(Fixed::default()),
            _ => Self::Intervals,
        }
    }
}

/// A plain loop, since the compiler does not always inline a fold and its closure.
#[inline(always)]
fn total<N: Add<Output = N>>(mut sum: N, values: impl Iterator<Item = N>) -> N {
    for value in values {
        sum = sum + value;
    }
    sum
}

#[inline(always)]
fn flipped_max(mut max: i64, flip: i64, values: impl Iterator<Item = i64>) -> i64 {
    for value in values {
        max = max.max(value ^ flip);
    }
    max
}

/// Adds floats one by one, so that they round as in the server. Returns whether the sum overflowed.
#[inline(always)]
fn add_floats<F: Copy + Add<Output = F> + Into<f64>>(
    sum: &mut F,
    values: impl Iterator<Item = F> + Clone,
) -> bool {
    let (start, is_finite) = (*sum, |&number: &F| number.into().is_finite());
    *sum = total(start, values.clone());
    if is_finite(sum) || !is_finite(&start) {
        return false;
    }
    cold_path();
    // It overflowed if the sum was infinite before any value was.
    !is_finite(&total(start, values.take_while(is_finite)))
}

/// The extreme among `best` and the values, and its address if it is one of those. `None` if some
/// value cannot be read.
#[inline(always)]
fn last_extreme<K: Copy + Ord>(
    addresses: &[u16],
    best: Option<K>,
    is_max: bool,
    read: impl Fn(u16) -> Option<K>,
) -> Option<(K, Option<u16>)> {
    let mut found = (best.or_else(|| read(*addresses.first()?))?, None);
    for &at in addresses {
        let key = read(at)?;
        if (is_max && key >= found.0) || (!is_max && key <= found.0) {
            found = (key, Some(at));
        }
    }
    Some(found)
}

#[inline(always)]
fn last_key<K: Key>(
    addresses: &[u16],
    best: Option<i128>,
    is_max: bool,
    read: impl Fn(u16) -> Option<K>,
) -> Option<(i128, Option<u16>)> {
    last_extreme(addresses, best.map(K::truncated), is_max, read)
        .map(|(key, at)| (key.widened(), at))
}
