//! Passing over the columns of any number of tuples.
//!
//! Each method is a loop over the tuples with no branch on a NULL or a length, which the compiler
//! turns into vector instructions. For one tuple, the loops vanish.

use std::hint::{cold_path, select_unpredictable};

use crate::heap::{Damaged, Infomask, Tuple, u16_at, varlena};
use crate::machine::gather::bytes_or_last;

/// Addresses that lie beyond every page: of a NULL, and of a value that is the column's default.
pub(super) const NULL: u16 = u16::MAX;
pub(super) const DEFAULT: u16 = u16::MAX - 1;

/// A column, or a run of fixed-width ones.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    /// The columns' bits in their byte of the null bitmap.
    pub bits: u16,
    /// The alignment less one.
    pub alignment_mask: u16,
    pub length: u16,
}

impl Extent {
    /// Where it ends, if what is before it ends at `position`, which is not 0. The sum saturates,
    /// so that a position past a tuple's end stays past it.
    #[inline(always)]
    pub fn end(self, position: u16) -> u16 {
        (position.wrapping_sub(1) | self.alignment_mask).saturating_add(self.length + 1)
    }
}

/// The places and headers of up to `N` tuples.
pub struct Headers<const N: usize> {
    pub starts: [u16; N],
    pub lengths: [u16; N],
    pub infomask2: [u16; N],
    pub infomask: [u16; N],
    /// `t_hoff`, and above it the first byte of the null bitmap.
    pub hoff_and_bits: [u16; N],
}

impl<const N: usize> Headers<N> {
    #[inline(always)]
    pub fn lists(&mut self) -> [&mut [u16; N]; 5] {
        [
            &mut self.starts,
            &mut self.lengths,
            &mut self.infomask2,
            &mut self.infomask,
            &mut self.hoff_and_bits,
        ]
    }
}

/// Some tuples, and how far the steps have come in each.
pub(super) struct Cursors<const N: usize> {
    pub headers: Headers<N>,
    /// The end of the columns that have been passed.
    pub positions: [u16; N],
    /// A bit for each NULL among the current eight columns.
    nulls: [u16; N],
}

impl<const N: usize> Cursors<N> {
    /// Each cursor is at this tuple, whose addresses count from its start.
    #[inline(always)]
    pub fn at(tuple: &[u8]) -> Self {
        let half = |at: usize| [u16_at(tuple, at); N];
        let headers = Headers {
            starts: [0; N],
            lengths: [tuple.len() as u16; N],
            infomask2: half(Tuple::T_INFOMASK2),
            infomask: half(Tuple::T_INFOMASK),
            hoff_and_bits: half(Tuple::T_HOFF),
        };
        Self { headers, positions: [0; N], nulls: [0; N] }
    }

    #[inline(always)]
    pub fn natts(&self, row: usize) -> u16 {
        self.headers.infomask2[row] & Tuple::NATTS_MASK
    }

    #[inline(always)]
    fn hoff(&self, row: usize) -> u16 {
        self.headers.hoff_and_bits[row] & 0xFF
    }

    /// All bits if the tuple has a null bitmap, and else none.
    #[inline(always)]
    fn bitmap_mask(&self, row: usize) -> u16 {
        (self.headers.infomask[row] & Infomask::HASNULL.bits()).wrapping_neg()
    }

    /// Moves to each tuple's first column. Returns whether any has fewer than `columns` columns.
    #[inline(always)]
    pub fn pass_header(
        &mut self,
        count: usize,
        columns: u16,
        max_natts: u16,
    ) -> Result<bool, Damaged> {
        // Each bound is a difference whose top bit is set when the bound is broken.
        let (mut faults, mut spare_columns) = (0, 0);
        for row in 0..count {
            let (hoff, natts) = (self.hoff(row), self.natts(row));
            faults |= hoff.wrapping_sub(Tuple::MIN_SIZE as u16)
                | (hoff % Tuple::ALIGNMENT as u16).wrapping_neg()
                | max_natts.wrapping_sub(natts);
            spare_columns |= natts.wrapping_sub(columns);
            self.positions[row] = self.headers.starts[row].wrapping_add(hoff);
            self.nulls[row] = !self.headers.hoff_and_bits[row] >> 8 & self.bitmap_mask(row);
        }
        if faults.cast_signed() < 0 { Err(Damaged) } else { Ok(spare_columns.cast_signed() < 0) }
    }

    /// Takes for NULL those of the eight columns from `first` that are newer than their tuple.
    #[inline(always)]
    pub fn mark_unstored(&mut self, count: usize, first: u16) {
        for row in 0..count {
            self.nulls[row] |= u16::MAX << self.natts(row).saturating_sub(first).min(8);
        }
    }

    #[inline(always)]
    pub fn load_bitmap(&mut self, count: usize, bytes: &[u8], byte: u16) -> Result<(), Damaged> {
        let (within, mut is_cut_off) = (Tuple::T_BITS as u16 + byte, false);
        for row in 0..count {
            let bits = bytes.get(usize::from(self.headers.starts[row]) + usize::from(within));
            self.nulls[row] = u16::from(!bits.unwrap_or(&0)) & self.bitmap_mask(row);
            let is_needed = (self.bitmap_mask(row) != 0) & (self.natts(row) > 8 * byte);
            is_cut_off |= is_needed & (within >= self.hoff(row));
        }
        if is_cut_off { Err(Damaged) } else { Ok(()) }
    }

    /// Whether any of these columns is NULL in any tuple.
    #[inline(always)]
    pub fn has_nulls(&self, count: usize, bits: u16) -> bool {
        let mut nulls = 0;
        for row in 0..count {
            nulls |= self.nulls[row];
        }
        nulls & bits != 0
    }

    #[inline(always)]
    pub fn pass_fixed(&mut self, count: usize, extent: Extent) {
        for row in 0..count {
            let (position, is_stored) = (self.positions[row], self.nulls[row] & extent.bits == 0);
            self.positions[row] = select_unpredictable(is_stored, extent.end(position), position);
        }
    }

    /// Writes the addresses of the fixed-width column that has just been passed.
    #[inline(always)]
    pub fn note_fixed(&self, count: usize, extent: Extent, addresses: &mut [u16; N]) {
        for (row, address) in addresses[..count].iter_mut().enumerate() {
            let start = self.positions[row].wrapping_sub(extent.length);
            *address = select_unpredictable(self.nulls[row] & extent.bits == 0, start, NULL);
        }
    }

    /// Passes a varlena and writes its addresses. Sets `has_out_of_line` if any is a TOAST pointer.
    #[inline(always)]
    pub fn pass_varlena(
        &mut self,
        count: usize,
        bytes: &[u8],
        extent: Extent,
        addresses: &mut [u16; N],
        has_out_of_line: &mut bool,
    ) -> Result<(), Damaged> {
        // The addresses hold each value's first byte for a moment. A wrong one, from past the end,
        // leaves the position past the end too.
        bytes_or_last(bytes, &self.positions[..count], addresses);
        let mut has_others = false;
        for (row, address) in addresses[..count].iter_mut().enumerate() {
            let (position, size) =
                (self.positions[row], *address >> 1 & (*address & 1).wrapping_neg());
            let is_stored = self.nulls[row] & extent.bits == 0;
            has_others |= is_stored & (size == 0);
            *address = select_unpredictable(is_stored, position, NULL);
            self.positions[row] =
                select_unpredictable(is_stored, position.saturating_add(size), position);
        }
        if has_others {
            cold_path();
            // A value with any header but the one-byte one has not been passed yet.
            for (row, address) in addresses[..count].iter_mut().enumerate() {
                if *address == self.positions[row] {
                    (*address, self.positions[row]) = long_varlena(bytes, *address, extent)?;
                    *has_out_of_line |= varlena::is_out_of_line(&bytes[usize::from(*address)..]);
                }
            }
        }
        Ok(())
    }

    /// Fails if the columns that have been passed do not fit their tuple.
    #[inline(always)]
    pub fn check_ends(&self, count: usize) -> Result<(), Damaged> {
        let mut excess = 0;
        for row in 0..count {
            let end = self.headers.starts[row].wrapping_add(self.headers.lengths[row]);
            excess |= self.positions[row].saturating_sub(end);
        }
        if excess == 0 { Ok(()) } else { Err(Damaged) }
    }
}

/// The start and the end of a varlena of any form, which follows `position`.
#[inline(always)]
fn long_varlena(bytes: &[u8], position: u16, extent: Extent) -> Result<(u16, u16), Damaged> {
    // Padding is always zero, and the first byte of a value that is not padded never is.
    let is_padded = bytes.get(usize::from(position)) == Some(&0);
    let start = if is_padded { extent.end(position) } else { position };
    let size = bytes.get(usize::from(start)..).and_then(varlena::size).ok_or(Damaged)?;
    Ok((start, start.saturating_add(size.try_into().map_err(|_| Damaged)?)))
}
