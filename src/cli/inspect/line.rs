//! Writing a line of numbers. That is nearly all of a long listing's time, so digits are worked
//! out without a loop and stored eight at a time, which `itoa` and a `Vec` do not allow.

/// More than a line can take: its `t_bits` have at most 1,856 digits.
pub const LONGEST_LINE: usize = 2048;
const EIGHT_DIGITS: u32 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// A digit in each byte, the first in the lowest. Each step halves every group at once.
#[inline(always)]
fn spread(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    // These multiply and shift to divide by 100, and by 10.
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (twos - 10 * tens) << 8
}

pub struct Line<'a> {
    pub bytes: &'a mut [u8; LONGEST_LINE],
    pub length: usize,
}

impl Line<'_> {
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, bytes: [u8; N]) {
        self.bytes[self.length..][..N].copy_from_slice(&bytes);
        self.length += N;
    }

    #[inline(always)]
    pub fn push_number(&mut self, number: u32) {
        if number < 10 {
            return self.push([b'0' + number as u8]);
        }
        let is_long = number >= EIGHT_DIGITS;
        let digits = spread(if is_long { number / EIGHT_DIGITS } else { number });
        let leading_zeros = digits.trailing_zeros() / 8;
        self.push(((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes());
        self.length -= leading_zeros as usize;
        if is_long {
            self.push((spread(number % EIGHT_DIGITS) | ZEROS).to_le_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_equal_the_standard_librarys() {
        let mut rng = fastrand::Rng::with_seed(0);
        let edges = (0..10).flat_map(|power| [10_u32.pow(power) - 1, 10_u32.pow(power)]);
        let random = (0..100_000).map(|_| rng.u32(..) >> rng.u32(..32));
        for number in (0..20_000).chain(edges).chain([u32::MAX]).chain(random) {
            let mut line = Line { bytes: &mut [b'x'; LONGEST_LINE], length: 1 };
            line.push_number(number);
            assert_eq!(line.bytes[..line.length], *format!("x{number}").as_bytes());
        }
    }
}
