//! Reading one column's values without allocating.
//!
//! Text is read as its bytes. Any other value is read as its *key*: an integer that orders as the
//! value does. The rare values that have neither are decoded whole: those that are compressed or
//! out of line, numerics that do not fit a [`Fixed`], and whatever is damaged.

use super::Columns;
use super::cursors::{DEFAULT, NULL};
use crate::heap::column::IntWidth;
use crate::heap::encoding::Encoding;
use crate::heap::types::{Kind, Type};
use crate::heap::value::{Fixed, Value, compared_text, float_key, until_zero};
use crate::heap::{Damaged, varlena};

/// What had to be guessed to read some rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guesses {
    /// A row is older than a column, and was given NULL for its unknown default.
    pub default: bool,
    /// Some text is not UTF8, which was only assumed to be its encoding.
    pub encoding: bool,
}

impl Guesses {
    pub fn add(&mut self, other: Self) {
        self.default |= other.default;
        self.encoding |= other.encoding;
    }
}

/// Which loop reads a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reader {
    Int2,
    Int4,
    Int8,
    Float8,
    Numeric,
    Text,
    Other,
}

/// Evaluates `$body` with `$key` as a function from an address to a key, compiled for each
/// [`Reader`]. It makes no call, for the usual types, and so gives up on a default or a rare value.
macro_rules! with_key {
    ($values:expr, |$key:ident| $body:expr) => {
        with_key!(@ $values, $key, $body, Int2 int2, Int4 int4, Int8 int8, Float8 float8, Numeric numeric)
    };
    (@ $values:expr, $key:ident, $body:expr, $($reader:ident $method:ident),*) => {
        match $values.field.reader {
            $(Reader::$reader => {
                let $key = std::convert::identity(#[inline(always)] |at| $values.$method(at));
                $body
            })*
            Reader::Text | Reader::Other => {
                let $key = |at| $values.key(at);
                $body
            }
        }
    };
}
pub(super) use with_key;

/// An integer that sorts as a column's value does. It is an `i64` if that holds every value of the
/// type, since those compare in one instruction, and otherwise an `i128`.
pub(super) trait Key: Copy + Ord + Into<i128> {
    fn truncated(key: i128) -> Self;

    #[inline(always)]
    fn widened(self) -> i128 {
        self.into()
    }

    /// Whether it lies in `low..=high`, which is not empty.
    fn is_within(self, low: Self, high: Self) -> bool;
}

macro_rules! impl_key {
    ($($integer:ty),*) => {$(
        impl Key for $integer {
            #[inline(always)]
            fn truncated(key: i128) -> Self {
                key as Self
            }

            #[inline(always)]
            fn is_within(self, low: Self, high: Self) -> bool {
                self.wrapping_sub(low).cast_unsigned() <= high.wrapping_sub(low).cast_unsigned()
            }
        }
    )*};
}
impl_key!(i64, i128);

/// A column that a query reads.
#[derive(Debug, PartialEq)]
pub(super) struct Field {
    /// Its position in the row, from 0.
    pub column: usize,
    pub reader: Reader,
    pub data_type: Type,
    encoding: Encoding,
    is_encoding_known: bool,
    /// Its default as a tuple would store it, if it has one.
    default: Vec<u8>,
}

impl Field {
    pub fn new(columns: &Columns, column: usize) -> Self {
        let data_type = columns.list[column].data_type.clone();
        let reader = match (data_type.kind.stored_integer(), data_type.kind) {
            (Some(IntWidth::Two), _) => Reader::Int2,
            (Some(IntWidth::Four), _) => Reader::Int4,
            (Some(IntWidth::Eight), _) => Reader::Int8,
            (_, Kind::Float8) => Reader::Float8,
            (_, Kind::Numeric) => Reader::Numeric,
            (_, kind) if kind.is_text() => Reader::Text,
            _ => Reader::Other,
        };
        let default = columns.list[column].missing.clone().unwrap_or_default();
        let Columns { encoding, is_encoding_known, .. } = *columns;
        Self { column, reader, data_type, encoding, is_encoding_known, default }
    }

    /// What a loop over its values costs, where one that adds integers costs 1.
    pub fn work(&self) -> usize {
        if matches!(self.reader, Reader::Numeric | Reader::Text | Reader::Other) { 6 } else { 1 }
    }

    /// Whether its keys fit an `i64`.
    pub fn has_narrow_keys(&self) -> bool {
        matches!(self.reader, Reader::Int2 | Reader::Int4 | Reader::Int8 | Reader::Float8)
    }

    /// Whether some bytes are no value of its type, or leave its encoding in doubt.
    pub fn is_fallible(&self) -> bool {
        self.data_type.storage.length.is_none()
            || matches!(self.data_type.kind, Kind::Enum | Kind::Name)
    }

    /// Decodes the bytes of one value.
    pub fn decode(&self, stored: &[u8]) -> Result<Value, Damaged> {
        Value::decode(stored, &self.data_type, self.encoding)
    }
}

/// A field, and the bytes that its addresses count from. A NULL has no key, text or bytes.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub field: &'a Field,
    pub bytes: &'a [u8],
}

impl<'a> Values<'a> {
    /// The value's bytes and all that follow them.
    #[inline(always)]
    pub fn onward(self, at: u16) -> &'a [u8] {
        let default = || if at == DEFAULT { &self.field.default[..] } else { &[] };
        self.bytes.get(usize::from(at)..).unwrap_or_else(default)
    }

    /// The `N` bytes at an address in the page. The bounds check also finds NULLs and defaults.
    #[inline(always)]
    fn first<const N: usize>(self, at: u16) -> Option<[u8; N]> {
        self.bytes.get(usize::from(at)..usize::from(at) + N)?.try_into().ok()
    }

    pub fn stored(self, at: u16) -> Result<&'a [u8], Damaged> {
        self.field.data_type.storage.leading(self.onward(at))
    }

    #[inline(always)]
    pub fn int2(self, at: u16) -> Option<i64> {
        self.first(at).map(|bytes| i16::from_le_bytes(bytes).into())
    }

    #[inline(always)]
    pub fn int4(self, at: u16) -> Option<i64> {
        self.first(at).map(|bytes| i32::from_le_bytes(bytes).into())
    }

    #[inline(always)]
    pub fn int8(self, at: u16) -> Option<i64> {
        self.first(at).map(i64::from_le_bytes)
    }

    #[inline(always)]
    pub fn float8(self, at: u16) -> Option<i64> {
        self.first(at).map(|bytes| float_key(f64::from_le_bytes(bytes)))
    }

    #[inline(always)]
    pub fn numeric(self, at: u16) -> Option<i128> {
        Fixed::of_short(self.bytes, at.into()).map(|fixed| fixed.units)
    }

    /// Any numeric that fits.
    pub fn fixed(self, at: u16) -> Option<Fixed> {
        Fixed::of_short(self.bytes, at.into())
            .or_else(|| Fixed::of_payload(varlena::plain_payload(self.onward(at))?))
    }

    /// The key of any value that has one.
    #[inline(never)]
    pub fn key(self, at: u16) -> Option<i128> {
        let (data_type, onward) = (&self.field.data_type, self.onward(at));
        match data_type.kind {
            Kind::Numeric => self.fixed(at).map(|fixed| fixed.units),
            Kind::Bool => onward.first().map(|&byte| (byte != 0).into()),
            Kind::Float4 => {
                Some(float_key(f32::from_le_bytes(*onward.first_chunk()?).into()).into())
            }
            Kind::Enum => {
                let oid = u32::from_le_bytes(*onward.first_chunk()?);
                Some(data_type.labels.iter().position(|label| label.0 == oid)? as i128)
            }
            _ => self.field.decode(onward.get(..data_type.storage.length?)?).ok()?.key(),
        }
    }

    /// The bytes by which text compares. `None` too if its encoding is in doubt.
    #[inline(always)]
    pub fn text(self, at: u16) -> Option<&'a [u8]> {
        let text = match self.field.data_type.kind {
            Kind::Name => until_zero(self.stored(at).ok()?),
            kind => {
                compared_text(varlena::plain_payload(self.onward(at))?, kind == Kind::PaddedText)
            }
        };
        (self.field.is_encoding_known || text.is_ascii() || str::from_utf8(text).is_ok())
            .then_some(text)
    }

    /// Decodes a value that is not NULL.
    #[cold]
    #[inline(never)]
    pub fn decode(self, at: u16, guesses: &mut Guesses) -> Result<Value, Damaged> {
        let value = self.field.decode(self.stored(at)?)?;
        if let (Value::Text(text), false) = (&value, self.field.is_encoding_known) {
            guesses.encoding |= str::from_utf8(&text.bytes).is_err();
        }
        Ok(value)
    }

    /// Fails if any step would fail on this value.
    #[inline]
    pub fn check(self, at: u16, guesses: &mut Guesses) -> Result<(), Damaged> {
        let is_read = match self.field.reader {
            Reader::Text => self.text(at).is_some(),
            _ => self.key(at).is_some(),
        };
        if is_read || at == NULL { Ok(()) } else { self.decode(at, guesses).map(drop) }
    }

    pub fn is_out_of_line(self, at: u16) -> bool {
        self.field.data_type.storage.length.is_none() && varlena::is_out_of_line(self.onward(at))
    }
}
