//! A `numeric` as a machine integer: a count of units of 10^-20.
//!
//! That holds every value below 10^16 with at most 20 decimals, and sums far beyond that.

use bigdecimal::BigDecimal;

use super::numeric::{Numeric, Parts};
use crate::heap::{u16_at, u64_at};

const BASE: i64 = 10_000;
/// The weight of the digit that counts units, and that of the highest digit that is allowed.
const LOWEST_WEIGHT: i16 = -5;
const HIGHEST_WEIGHT: i16 = 3;

/// By its first byte, how many bytes a value lacks of having four digits. For any other first
/// byte, it is more than any offset in a page.
static BYTES_LACKING: [u16; 256] = {
    let (mut table, mut digits) = ([u16::MAX; 256], 0);
    while digits <= 4 {
        table[7 + 4 * digits] = 8 - 2 * digits as u16;
        digits += 1;
    }
    table
};

/// The signed worth in units of a value's fourth digit, or 0 if it is not a usual value. The index
/// has the header's weight, and below that its top three bits, which are the form and the sign.
static WORTHS: [i64; 1024] = {
    let (mut table, mut power) = ([0; 1024], 0);
    while power <= 4 {
        let weight = (LOWEST_WEIGHT + 3 + power) as usize & 0x7F;
        table[weight << 3 | 0b100] = BASE.pow(power as u32);
        table[weight << 3 | 0b101] = -BASE.pow(power as u32);
        power += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fixed {
    pub units: i128,
    /// The number of decimals that are printed.
    pub scale: u16,
}

impl Fixed {
    /// The decimals in a unit: five digits of base 10,000.
    pub const DECIMALS: i64 = 20;

    /// Reads the usual value, at `start` in a tuple: one below 10^12, with a one-byte varlena header
    /// and at most four digits. No branch depends on how many. `None` for any other, valid or not.
    #[inline(always)]
    pub fn of_short(bytes: &[u8], start: usize) -> Option<Self> {
        const EACH: u64 = 0x0001_0001_0001_0001;
        const EVEN: u64 = 0x0000_FFFF_0000_FFFF;
        let head = bytes.get(start..start + 3)?;
        let header = u16_at(head, 1);
        let lacking = usize::from(BYTES_LACKING[usize::from(head[0])]);
        let worth = WORTHS[usize::from(header.rotate_left(3) & 0x3FF)];
        // Reading back from the value's end never leaves the tuple. The shifts append zeros.
        let last_word = (start + 3).wrapping_sub(lacking);
        if last_word >= bytes.len().saturating_sub(7) || worth == 0 {
            return None;
        }
        let digits = u64_at(bytes, last_word) >> (4 * lacking) >> (4 * lacking);
        let too_large =
            (digits | digits.wrapping_add((0x8000 - BASE as u64) * EACH)) & (EACH << 15);
        if too_large != 0 {
            return None;
        }
        let pairs = (digits & EVEN) * BASE as u64 + (digits >> 16 & EVEN);
        let size = ((pairs & 0xFFFF_FFFF) * (BASE * BASE) as u64 + (pairs >> 32)).cast_signed();
        Some(Self { units: i128::from(size) * i128::from(worth), scale: header >> 7 & 0x3F })
    }

    /// Reads any payload that is valid and fits.
    pub fn of_payload(payload: &[u8]) -> Option<Self> {
        let parts = Parts::of(payload).ok()?.ok()?;
        let last_weight = i64::from(parts.weight) + 1 - parts.digits.len() as i64;
        let zeros = u32::try_from(last_weight - i64::from(LOWEST_WEIGHT)).ok()?;
        let mut digits = parts.digits().map(i128::from);
        let add = |sum: i128, digit| (digit < BASE.into()).then(|| sum * i128::from(BASE) + digit);
        (parts.weight <= HIGHEST_WEIGHT).then_some(())?;
        let size = digits.try_fold(0, add)? * i128::from(BASE).pow(zeros);
        Some(Self { units: if parts.is_negative { -size } else { size }, scale: parts.scale })
    }

    /// The sum, unless it overflows.
    #[inline(always)]
    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self {
            units: self.units.checked_add(other.units)?,
            scale: self.scale.max(other.scale),
        })
    }
}

impl From<Fixed> for Numeric {
    fn from(Fixed { units, scale }: Fixed) -> Self {
        Self::Finite(BigDecimal::new(units.into(), Fixed::DECIMALS).with_scale(scale.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_readers_agree_with_the_decoder_wherever_they_answer() {
        let (mut rng, mut answers) = (fastrand::Rng::with_seed(0), [0; 3]);
        for _ in 0..30_000 {
            let weight = rng.i16(-8..7).cast_unsigned() & 0x7F;
            let form = if rng.u8(..20) == 0 { rng.u16(..4) << 14 } else { 0x8000 };
            let mut words = vec![form | rng.u16(..2) << 13 | 63 << 7 | weight];
            let digit = |rng: &mut fastrand::Rng| match rng.u8(..40) {
                0 => rng.u16(9998..10_002),
                1 => rng.u16(..),
                _ => rng.u16(..10_000),
            };
            (0..rng.usize(..11)).for_each(|_| words.push(digit(&mut rng)));
            let payload = Vec::from_iter(words.into_iter().flat_map(u16::to_le_bytes));
            let mut tuple = Vec::from(rng.u64(..).to_le_bytes());
            tuple.push((payload.len() as u8 + 1) << 1 | 1);
            tuple.extend(&payload);
            let decoded = Numeric::decode(&payload).ok();
            let read = [Fixed::of_short(&tuple, 8), Fixed::of_payload(&payload)];
            for (count, fixed) in answers.iter_mut().zip(read) {
                *count += u32::from(fixed.is_some());
                assert!(fixed.is_none() || fixed.map(Numeric::from) == decoded, "{payload:?}");
            }
            assert!(read[0].is_none() || read[0] == read[1], "{payload:?}");
            answers[2] += u32::from(read[1].is_none());
        }
        assert!(answers.iter().all(|&count| count > 3000), "{answers:?}");
    }
}
