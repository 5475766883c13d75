//! Undoing PostgreSQL's own compression.
//!
//! A control byte governs the next eight items, lowest bit first. A clear bit is a byte to copy.
//! A set bit repeats earlier output: `dddd llll  dddd dddd` gives the distance back and the length
//! less 3, and a third byte adds to a length of 18.

use super::Damaged;

pub(super) fn decompress(stream: &[u8], size: usize) -> Result<Vec<u8>, Damaged> {
    let mut input = stream.iter().copied();
    let mut output = Vec::with_capacity(size);
    // A sentinel bit above the eight control bits shows when they are used up.
    let mut control = 1_u16;
    while output.len() < size {
        let mut next = || input.next().ok_or(Damaged);
        if control == 1 {
            control = 0x100 | u16::from(next()?);
        }
        if control & 1 == 0 {
            output.push(next()?);
        } else {
            let [first, second] = [next()?, next()?].map(usize::from);
            let distance = first >> 4 << 8 | second;
            let length = match first & 0xF {
                0xF => 18 + usize::from(next()?),
                short => short + 3,
            };
            let start = output.len().checked_sub(distance).filter(|_| distance > 0);
            // A byte at a time, since a repeat may overlap its own output.
            for from in (start.ok_or(Damaged)?..).take(length.min(size - output.len())) {
                output.push(output[from]);
            }
        }
        control >>= 1;
    }
    if input.next().is_none() { Ok(output) } else { Err(Damaged) }
}
