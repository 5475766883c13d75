//! Finding a tuple's columns. A tuple does not describe them, so their storage must be given.

use std::ops::Range;

use super::{Damaged, Infomask, Tuple, u16_at, u32_at, u64_at};

/// A type's `typlen` and `typalign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// `None` for a varlena, which starts with its own length.
    pub length: Option<usize>,
    pub alignment: usize,
}

/// The widths of `int2`, `int4` and `int8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntWidth {
    Two = 2,
    Four = 4,
    Eight = 8,
}

impl IntWidth {
    /// The integer at `at`, which the caller knows to be in range.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], at: usize) -> i64 {
        match self {
            Self::Two => u16_at(bytes, at).cast_signed().into(),
            Self::Four => u32_at(bytes, at).cast_signed().into(),
            Self::Eight => u64_at(bytes, at).cast_signed(),
        }
    }
}

/// Steps over a tuple's columns, first to last.
pub struct ColumnWalk<'a> {
    tuple: Tuple<'a>,
    null_bitmap: Option<&'a [u8]>,
    column: usize,
    position: usize,
}

impl<'a> ColumnWalk<'a> {
    #[inline]
    pub fn new(tuple: Tuple<'a>) -> Result<Self, Damaged> {
        if !tuple.has_sound_header() {
            return Err(Damaged);
        }
        let header = tuple.bytes().get(Tuple::T_BITS..tuple.hoff());
        let null_bitmap = header.filter(|_| tuple.infomask().contains(Infomask::HASNULL));
        Ok(Self { tuple, null_bitmap, column: 0, position: tuple.hoff() })
    }

    /// The next column's bytes within the tuple, or `None` for NULL.
    #[inline]
    pub fn next(&mut self, storage: Storage) -> Result<Option<Range<usize>>, Damaged> {
        let column = self.column;
        self.column += 1;
        if column >= self.tuple.natts() {
            return Ok(None);
        }
        if let Some(bits) = self.null_bitmap
            && bits.get(column / 8).ok_or(Damaged)? >> (column % 8) & 1 == 0
        {
            return Ok(None);
        }
        let bytes = self.tuple.bytes();
        // Padding is always zero, and a varlena with a one-byte header is not padded.
        let unpadded =
            storage.length.is_none() && bytes.get(self.position).is_some_and(|&b| b != 0);
        let start = if unpadded {
            self.position
        } else {
            (self.position + storage.alignment - 1) & !(storage.alignment - 1)
        };
        let rest = bytes.get(start..).ok_or(Damaged)?;
        let length = storage.length.or_else(|| varlena_size(rest));
        self.position = start + length.filter(|&length| length <= rest.len()).ok_or(Damaged)?;
        Ok(Some(start..self.position))
    }

    /// Where the columns passed so far end.
    pub fn position(&self) -> usize {
        self.position
    }
}

/// The stored size of the varlena that starts `bytes`, header included.
fn varlena_size(bytes: &[u8]) -> Option<usize> {
    const ON_DISK_TOAST_TAG: u8 = 18;
    const TOAST_POINTER_SIZE: usize = 18;
    match *bytes {
        [0x01, ON_DISK_TOAST_TAG, ..] => Some(TOAST_POINTER_SIZE),
        [0x01, ..] => None,
        [short, ..] if short & 1 == 1 => Some(usize::from(short >> 1)),
        [_, _, _, _, ..] => Some(u32_at(bytes, 0) as usize >> 2).filter(|&size| size >= 4),
        _ => None,
    }
}
