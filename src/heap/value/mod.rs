//! A column's value: read from its bytes, then compared, added and printed as the server would.

mod fixed;
mod float;
mod numeric;
pub mod time;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use uuid::Uuid;

pub use self::fixed::Fixed;
pub use self::float::float_key;
pub use self::numeric::Numeric;
use self::time::Interval;
use super::encoding::Encoding;
use super::types::{Kind, Type};
use super::varlena::{ToastPointer, Varlena};
use super::{Damaged, u32_at, u64_at};

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Int(i64),
    Float4(f32),
    Float8(f64),
    Numeric(Numeric),
    Text(Text),
    Uuid(Uuid),
    Date(i32),
    Time(i64),
    /// A time of day, and its zone in seconds west of Greenwich.
    TimeTz(i64, i32),
    Timestamp(i64),
    TimestampTz(i64),
    Interval(Interval),
    /// An enum value: its position in the enum's order, and its label.
    Label(usize, String),
    /// The bytes of a value whose type is not decoded.
    Bytes(Vec<u8>),
    OutOfLine(ToastPointer),
}

/// A text value, kept in the database's encoding, since that decides the order of its bytes.
#[derive(Clone, Debug)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub encoding: Encoding,
    pub is_padded: bool,
}

impl Text {
    fn compared(&self) -> &[u8] {
        compared_text(&self.bytes, self.is_padded)
    }
}

/// The bytes by which text compares: those of a `char(n)` without its trailing spaces.
#[inline(always)]
pub fn compared_text(bytes: &[u8], is_padded: bool) -> &[u8] {
    let padding = bytes.iter().rev().take_while(|&&byte| is_padded && byte == b' ');
    &bytes[..bytes.len() - padding.count()]
}

impl Value {
    /// Decodes `stored`: all of a column's bytes in a tuple, including any varlena header.
    pub fn decode(stored: &[u8], of: &Type, encoding: Encoding) -> Result<Self, Damaged> {
        let bytes = match of.storage.length {
            Some(length) if length == stored.len() => Cow::from(stored),
            Some(_) => return Err(Damaged),
            None => match Varlena::new(stored)?.payload()? {
                Ok(payload) => payload,
                Err(pointer) => return Ok(Self::OutOfLine(pointer)),
            },
        };
        let (int4, int8) =
            (|at| u32_at(&bytes, at).cast_signed(), || u64_at(&bytes, 0).cast_signed());
        let text = |bytes: &[u8]| {
            let is_padded = of.kind == Kind::PaddedText;
            Self::Text(Text { bytes: bytes.to_vec(), encoding, is_padded })
        };
        Ok(match of.kind {
            Kind::Bool => Self::Bool(bytes[0] != 0),
            Kind::Int(width) => Self::Int(width.read(&bytes, 0)),
            Kind::Unsigned => Self::Int(u32_at(&bytes, 0).into()),
            Kind::Float4 => Self::Float4(f32::from_bits(u32_at(&bytes, 0))),
            Kind::Float8 => Self::Float8(f64::from_bits(u64_at(&bytes, 0))),
            Kind::Numeric => Self::Numeric(Numeric::decode(&bytes)?),
            Kind::Text | Kind::PaddedText | Kind::Document => text(&bytes),
            Kind::Name => text(until_zero(&bytes)),
            Kind::Uuid => Self::Uuid(Uuid::from_slice(&bytes).map_err(|_| Damaged)?),
            Kind::Date => Self::Date(int4(0)),
            Kind::Time => Self::Time(int8()),
            Kind::TimeTz => Self::TimeTz(int8(), int4(8)),
            Kind::Timestamp => Self::Timestamp(int8()),
            Kind::TimestampTz => Self::TimestampTz(int8()),
            Kind::Interval => {
                Self::Interval(Interval { micros: int8(), days: int4(8), months: int4(12) })
            }
            Kind::Enum => {
                let place = of.labels.iter().position(|label| label.0 == u32_at(&bytes, 0));
                place.map(|place| Self::Label(place, of.labels[place].1.clone())).ok_or(Damaged)?
            }
            Kind::Other => Self::Bytes(bytes.into_owned()),
        })
    }

    /// The integer by which the value is ordered, for the kinds that have one.
    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Int(n) | Self::Time(n) | Self::Timestamp(n) | Self::TimestampTz(n) => Some(n),
            Self::Date(days) => Some(days.into()),
            Self::Label(place, _) => Some(place as i64),
            _ => None,
        }
    }

    /// An integer that orders as the value does, for the kinds of fixed width.
    pub fn key(&self) -> Option<i128> {
        Some(match *self {
            Self::Bool(value) => value.into(),
            Self::Uuid(uuid) => uuid.as_u128().cast_signed() ^ i128::MIN,
            Self::TimeTz(time, zone) => {
                (i128::from(time::in_utc(time, zone)) << 32) + i128::from(zone)
            }
            Self::Interval(interval) => interval.span(),
            _ => self.float().map(float_key).or(self.integer())?.into(),
        })
    }

    /// The bytes by which it compares, if it is text.
    pub fn text(&self) -> Option<&[u8]> {
        if let Self::Text(text) = self { Some(text.compared()) } else { None }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Numeric(_) | Self::Float4(_) | Self::Float8(_))
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Bool(_))
    }

    pub fn float(&self) -> Option<f64> {
        match *self {
            Self::Float4(number) => Some(number.into()),
            Self::Float8(number) => Some(number),
            _ => None,
        }
    }

    /// Appends bytes that sort as the value does, text by its bytes. No key is another's prefix.
    pub fn append_sort_key(&self, key: &mut Vec<u8>) {
        match self {
            Self::Numeric(number) => number.append_sort_key(key),
            Self::Text(text) => key.extend(text.compared().iter().chain(&[0])),
            _ => {
                let number = self.key().unwrap_or(0);
                match self {
                    Self::Uuid(_) | Self::TimeTz(..) | Self::Interval(_) => {
                        key.extend((number ^ i128::MIN).to_be_bytes())
                    }
                    _ => key.extend((number as i64 ^ i64::MIN).to_be_bytes()),
                }
            }
        }
    }

    /// The sum of two values. `None` if their type has no sum, or the sum is out of range.
    pub fn plus(&self, other: &Self) -> Option<Self> {
        let sum = match (self, other) {
            (Self::Float4(a), Self::Float4(b)) => Self::Float4(a + b),
            (Self::Float8(a), Self::Float8(b)) => Self::Float8(a + b),
            (Self::Numeric(a), Self::Numeric(b)) => Self::Numeric(a.plus(b)),
            (Self::Interval(a), Self::Interval(b)) => Self::Interval(a.plus(*b)?),
            _ => return None,
        };
        let is_infinite = |value: &Self| value.float().is_some_and(f64::is_infinite);
        (!is_infinite(&sum) || is_infinite(self) || is_infinite(other)).then_some(sum)
    }

    /// Orders two values, text by its bytes. `None` for different types or an out-of-line value.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Numeric(a), Self::Numeric(b)) => a.cmp(b),
            (Self::Int(a), Self::Numeric(b)) => Numeric::Finite(a.into()).cmp(b),
            (Self::Text(a), Self::Text(b)) => a.compared().cmp(b.compared()),
            _ => self.key()?.cmp(&other.key()?),
        })
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }
}

/// The text in a `name`.
pub fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}

/// The value as the server prints it. Not yet safe to show: text may hold control characters.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(value) => f.write_str(if value { "t" } else { "f" }),
            Self::Int(number) => number.fmt(f),
            Self::Float4(number) => f.write_str(&float::float4_text(number)),
            Self::Float8(number) => f.write_str(&float::float8_text(number)),
            Self::Numeric(ref number) => number.fmt(f),
            Self::Text(ref text) => f.write_str(&text.encoding.decode(&text.bytes)),
            Self::Uuid(uuid) => uuid.fmt(f),
            Self::Date(days) => f.write_str(&time::date_text(days)),
            Self::Time(micros) => f.write_str(&time::time_text(micros)),
            Self::TimeTz(micros, zone) => {
                write!(f, "{}{}", time::time_text(micros), time::zone_text(zone))
            }
            Self::Timestamp(micros) => f.write_str(&time::timestamp_text(micros, "")),
            Self::TimestampTz(micros) => f.write_str(&time::timestamp_text(micros, "+00")),
            Self::Interval(interval) => interval.fmt(f),
            Self::Label(_, ref label) => f.write_str(label),
            Self::Bytes(ref bytes) => write!(f, "\\x{}", hex::encode(bytes)),
            Self::OutOfLine(pointer) => write!(f, "({pointer})"),
        }
    }
}
