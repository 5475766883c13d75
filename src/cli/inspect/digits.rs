//! Decimal digits without a loop. A long listing is nearly all numbers, and with `itoa` and its
//! copies of varying length it took more than twice as long.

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

#[inline(always)]
pub fn push_number(number: u32, out: &mut Vec<u8>) {
    let is_long = number >= EIGHT_DIGITS;
    let digits = spread(if is_long { number / EIGHT_DIGITS } else { number });
    let leading_zeros = (digits.trailing_zeros() / 8).min(7);
    out.extend_from_slice(&((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes());
    out.truncate(out.len() - leading_zeros as usize);
    if is_long {
        out.extend_from_slice(&(spread(number % EIGHT_DIGITS) | ZEROS).to_le_bytes());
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
            let mut out = b"x".to_vec();
            push_number(number, &mut out);
            assert_eq!(out, format!("x{number}").as_bytes());
        }
    }
}
