//! `numeric`: a header, then digits in base 10,000, the first worth 10,000^weight.

use std::fmt;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Signed, Zero};

use crate::heap::Damaged;

/// Allows 131,072 decimal digits before the point and 16,383 after. Decoding takes quadratic time.
const MAX_DIGITS: usize = 32_768 + 4096;

/// A `numeric` value. The variants are in PostgreSQL's sort order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Numeric {
    MinusInfinity,
    /// A finite number, whose scale is the number of decimals that are printed.
    Finite(BigDecimal),
    Infinity,
    NaN,
}

/// A finite number as it is stored.
pub(super) struct Parts<'a> {
    pub is_negative: bool,
    pub scale: u16,
    pub weight: i16,
    pub digits: &'a [[u8; 2]],
}

impl<'a> Parts<'a> {
    /// Reads a payload's header. The inner error is a value that is not finite.
    pub fn of(payload: &'a [u8]) -> Result<Result<Self, Numeric>, Damaged> {
        let ([header, rest @ ..], []) = payload.as_chunks() else { return Err(Damaged) };
        let header = u16::from_le_bytes(*header);
        Ok(match (header, rest) {
            (0xC000, _) => Err(Numeric::NaN),
            (0xD000, _) => Err(Numeric::Infinity),
            (0xF000, _) => Err(Numeric::MinusInfinity),
            // The short form has a signed weight in its low seven bits.
            (0x8000..0xC000, digits) => Ok(Self {
                is_negative: header & 0x2000 != 0,
                scale: header >> 7 & 0x3F,
                weight: header.cast_signed() << 9 >> 9,
                digits,
            }),
            (..0x8000, [weight, digits @ ..]) => Ok(Self {
                is_negative: header >= 0x4000,
                scale: header & 0x3FFF,
                weight: i16::from_le_bytes(*weight),
                digits,
            }),
            _ => return Err(Damaged),
        })
    }

    pub fn digits(&self) -> impl Iterator<Item = u16> {
        self.digits.iter().copied().map(u16::from_le_bytes)
    }
}

impl Numeric {
    pub(super) fn decode(payload: &[u8]) -> Result<Self, Damaged> {
        let parts = match Parts::of(payload)? {
            Ok(parts) if parts.digits.len() > MAX_DIGITS => return Err(Damaged),
            Ok(parts) => parts,
            Err(special) => return Ok(special),
        };
        let stored_scale = 4 * (parts.digits.len() as i64 - 1 - i64::from(parts.weight));
        let digits = parts.digits().try_fold(BigInt::ZERO, |sum, digit| {
            if digit < 10_000 { Ok(sum * 10_000 + digit) } else { Err(Damaged) }
        })?;
        let digits = if parts.is_negative { -digits } else { digits };
        Ok(Self::Finite(BigDecimal::new(digits, stored_scale).with_scale(parts.scale.into())))
    }

    /// Appends its class, and for a finite number its decimal exponent and its digits.
    pub(super) fn append_sort_key(&self, key: &mut Vec<u8>) {
        let number = match self {
            Self::MinusInfinity => return key.push(0),
            Self::Finite(number) if number.is_zero() => return key.push(2),
            Self::Finite(number) => number,
            Self::Infinity => return key.push(4),
            Self::NaN => return key.push(5),
        };
        let (digits, scale) = number.as_bigint_and_scale();
        let digits = digits.magnitude().to_string();
        let exponent = ((digits.len() as i64 - scale) as i32 ^ i32::MIN).to_be_bytes();
        let size = exponent.into_iter().chain(digits.trim_end_matches('0').bytes()).chain([0]);
        let (class, flip) = if number.is_negative() { (1, u8::MAX) } else { (3, 0) };
        key.extend([class].into_iter().chain(size.map(|byte| byte ^ flip)));
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Finite(a), Self::Finite(b)) => {
                let scale = a.fractional_digit_count().max(b.fractional_digit_count());
                Self::Finite((a + b).with_scale(scale))
            }
            (Self::Finite(_), special) | (special, Self::Finite(_)) => special.clone(),
            (a, b) if a == b => a.clone(),
            _ => Self::NaN,
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite(number) => number.write_plain_string(f),
            Self::MinusInfinity => f.write_str("-Infinity"),
            Self::Infinity => f.write_str("Infinity"),
            Self::NaN => f.write_str("NaN"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_digits_than_a_server_stores_are_damage() {
        let zeros = |digits: usize| Numeric::decode(&vec![0; 4 + 2 * digits]);
        assert!(zeros(MAX_DIGITS).is_ok() && zeros(MAX_DIGITS + 1).is_err());
    }
}
